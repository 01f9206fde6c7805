//! nvcc: which sources it gets, and what its answers mean.

use super::KERNEL;
use crate::common::{Ran, Sandbox, cuda12, cuda13};
use asmcaps::matrix::Diagnostic;

const WGMMA: &str = "asm volatile(\"wgmma.fence.sync.aligned;\");";

fn check(sandbox: &Sandbox, source: &str, rest: &str) -> Ran {
    sandbox.write("src/k.cu", source);
    again(sandbox, rest)
}

fn again(sandbox: &Sandbox, rest: &str) -> Ran {
    let nvcc = cuda13() + "/bin/nvcc";
    sandbox.run(&format!(
        "check src/k.cu --no-hints --toolchain {nvcc} {rest}"
    ))
}

fn errors(sandbox: &Sandbox, source: &str) -> Vec<Diagnostic> {
    let matrix = check(sandbox, source, "-t sm_80 --format json")
        .exits(1)
        .matrix();
    matrix.configs[0].results["src/k.cu"].errors.clone()
}

#[test]
#[ignore = "needs clang-22, g++, and CUDA 12.9 and 13.5"]
fn a_source_gets_nvcc_and_a_probe_gets_clang() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL);
    let (old, new) = (cuda12(), cuda13());
    let tools = |arguments: &str, toolkit: &str| {
        let mut command = sandbox.command(&format!("{arguments} -t sm_80 --format json"));
        let matrix = Ran::of(command.env("CUDA_HOME", toolkit)).exits(0).matrix();
        let kinds = (matrix.configs.iter()).map(|row| &*matrix.toolchains[&row.toolchain].kind);
        Vec::from_iter(kinds).join(" ")
    };
    assert_eq!(tools("check k.cu", &new), "nvcc");
    assert_eq!(tools("report --only cuda.kernel", &new), "clang");
    // CUDA 12's wheels have no nvcc.
    assert_eq!(tools("check k.cu", &old), "clang");
    for (named, expected) in [
        (vec!["clang-22"], "clang"),
        (vec!["nvcc"], "nvcc"),
        (vec![&new], "nvcc"),
        (vec!["clang-22", &new], "clang"),
        (vec!["clang-22", "nvcc"], "clang nvcc"),
    ] {
        let arguments = format!("check k.cu --toolchain {}", named.join(" --toolchain "));
        assert_eq!(tools(&arguments, &new), expected, "{named:?}");
    }
    Ran::of(sandbox.command("toolchains").env("CUDA_HOME", &new)).says("cuda files on nvidia");
}

#[test]
#[ignore = "needs clang-22 and CUDA 13.5"]
fn a_broken_nvcc_is_an_error_only_for_a_source() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL);
    sandbox.script(
        "cuda/bin/ptxas",
        &format!("exec {}/bin/ptxas \"$@\"", cuda13()),
    );
    sandbox.script("cuda/bin/nvcc", "touch ran; exit 3");
    let run = |arguments: &str| {
        let mut command = sandbox.command(&format!("{arguments} -t sm_80"));
        Ran::of(command.env("CUDA_HOME", sandbox.path("cuda")))
    };
    for toolchain in ["", "--toolchain ./cuda"] {
        run(&format!("check -e 'ret;' {toolchain}")).exits(0);
    }
    run("query cuda.kernel").exits(0);
    assert!(!sandbox.path("ran").exists());
    for toolchain in ["", "--toolchain ./cuda"] {
        run(&format!("check k.cu {toolchain}"))
            .exits(2)
            .says("status 3");
    }
}

#[test]
#[ignore = "needs g++ and CUDA 13.5"]
fn each_steps_errors_are_placed_in_the_source() {
    let sandbox = Sandbox::new();
    let header = format!(
        "template <class T> __device__ void set(T t) {{ t.x = 1; }}\n\
        inline __device__ void inner() {{ {WGMMA} }}\ninline __device__ void outer() {{ inner(); }}"
    );
    sandbox.write("src/a.h", header);
    for (line, message) in [
        ("#error no", "#error no"),
        ("__global__ void k() { nonsense(); }", "\"nonsense\""),
        ("__global__ void k() { set(1); }", "src/a.h:1)"),
        (
            "__global__ void k() { outer(); }",
            "ptxas: Instruction 'wgmma.fence' not supported",
        ),
    ] {
        let source = format!("\u{feff}#include \"a.h\"\r\n\r\n{line}\r\n{KERNEL}");
        let error = &errors(&sandbox, &source.replace("k(int", "k2(int"))[0];
        assert_eq!((&error.file, error.line), (&None, Some(3)), "{error:?}");
        assert!(error.message.contains(message), "{error:?}");
    }
    again(&sandbox, "-t sm_90a")
        .exits(0)
        .says("accepted by nvcc-13.5");
}

#[test]
#[ignore = "needs g++ and CUDA 13.5"]
fn what_is_not_the_sources_fault_is_never_a_no() {
    let sandbox = Sandbox::new();
    let future = sandbox.script("future/gcc", "exec gcc \"$@\" -U__GNUC__ -D__GNUC__=99");
    sandbox.write("library.bc", "");
    sandbox.write("src/k.cu", KERNEL);
    for (rest, reason) in [
        ("-t sm_70", "does not know the target"),
        ("-t sm_80 -- -ccbin /nonexistent/gcc", "host compiler"),
        (
            &format!("-t sm_80 -- -ccbin {}", future.display()),
            "unsupported GNU version",
        ),
        ("-t sm_80 -- --bogus", "Unknown option"),
        ("-t sm_80 -- -std=c++23", "will be ignored"),
        ("-t sm_80 -- -arch=sm_90", "sm_90"),
        ("-t sm_80 -- -Xptxas -arch=sm_86", "sm_86"),
        ("-t sm_80 -- -fdevice-syntax-only", "nvcc-13.5"),
        ("-t sm_80 --flag ptx=8.0", "no option for ptx=8.0"),
        ("-t sm_80 --link library.bc", "cannot link"),
    ] {
        again(&sandbox, rest).exits(2).says(reason);
    }
    check(&sandbox, "#include <cublas_v2.h>", "-t sm_80")
        .exits(2)
        .says("with -I");
}

#[test]
#[ignore = "needs g++ and CUDA 13.5"]
fn a_verdict_follows_its_headers_and_variables() {
    let sandbox = Sandbox::new();
    let rest = "-t sm_80 -I 'a, $b' -D 'TEXT=\"$(x), `y`\"'";
    sandbox.write("a, $b/size.h", "#define SIZE 10");
    let source =
        format!("#include \"size.h\"\nstatic_assert(sizeof TEXT == SIZE + 0, \"\");\n{KERNEL}");
    check(&sandbox, &source, rest).exits(0);
    let entries = || std::fs::metadata(sandbox.path("runs")).map_or(0, |it| it.len());
    let counting = sandbox.script("counting/gcc", "echo >> runs; exec gcc \"$@\"");
    let rest = format!("{rest} -- -ccbin {}", counting.display());
    again(&sandbox, &rest).exits(0);
    let runs = entries();
    again(&sandbox, &rest).exits(0);
    assert!(runs > 0 && entries() == runs, "the verdict was not cached");
    sandbox.write("src/size.h", "#define SIZE 9");
    again(&sandbox, &rest).exits(1);
    sandbox.write("src/size.h", "#ifndef SIZE\n#define SIZE 10\n#endif");
    again(&sandbox, &rest).exits(0);
    let arguments = format!("check src/k.cu --no-hints --toolchain {} {rest}", cuda13());
    Ran::of(
        sandbox
            .command(&arguments)
            .env("NVCC_APPEND_FLAGS", "-DSIZE=1"),
    )
    .exits(1);
}

#[test]
#[ignore = "needs g++ and CUDA 13.5"]
fn a_function_that_nothing_calls_is_judged() {
    let sandbox = Sandbox::new();
    let forms = [
        "__device__ void a() { WGMMA }",
        "static __device__ void b() { WGMMA } __global__ void same_line() {}",
        "struct S { int i; __device__ S() : i{1} { WGMMA } };",
        "#define DEFINE(name) __forceinline__ __device__ void name() { WGMMA }\nDEFINE(c)",
        "template <int> __device__ void d() { WGMMA } inline __device__ void e() { d<1>(); }",
        "inline __host__ __device__ void f() { WGMMA }",
    ];
    let source = forms.join("\n").replace("WGMMA", WGMMA);
    let mut lines = Vec::from_iter(errors(&sandbox, &source).iter().map(|it| it.line.unwrap()));
    lines.sort();
    assert_eq!(lines, [1, 2, 3, 5, 6, 7]);
    again(&sandbox, "-t sm_90a").exits(0);

    sandbox.write(
        "src/a.h",
        format!("inline __device__ void wrap() {{ {WGMMA} }}"),
    );
    for source in [
        "template <int> __global__ void k() { WGMMA }",
        "template <class T> struct S { __device__ void f() { WGMMA } }; __device__ S<int> s;",
        "#include \"a.h\"\ntemplate <int> __device__ void f() { wrap(); }",
        "__global__ void k() { auto f = [] { WGMMA }; }",
    ] {
        let source = source.replace("WGMMA", WGMMA);
        check(&sandbox, &source, "-t sm_80")
            .exits(2)
            .says("cannot judge");
    }
    let harmless = "#include \"a.h\"\nvoid host();\ninline __host__ __device__ void f() { host(); }\n\
        template <class T> __global__ void unused(T *d) { *d = 1; }\n\
        template <int N> __device__ void g() { asm(\"nanosleep.u32 %0;\" :: \"n\"(N)); }\n\
        template __device__ void g<1>();\n\
        #line 40 \"made.in\"\n__global__ void k() { asm(\"nanosleep.u32 1;\"); }";
    check(&sandbox, harmless, "-t sm_80")
        .exits(0)
        .says("`unused` is never instantiated");
}
