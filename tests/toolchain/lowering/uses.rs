//! Lowerings in expressions, reports, diffs, headers, templates and CMake.

use crate::common::{Ran, Sandbox, cuda13, repo, without_ambient_settings};
use serde_json::json;

const S4: &str = "ptx.mma.m16n8k64.s4";

fn shell(sandbox: &Sandbox, line: &str) -> Ran {
    let mut command = without_ambient_settings(std::process::Command::new("sh"));
    Ran::of(command.args(["-c", line]).current_dir(sandbox.path("")))
}

/// A sandbox with `m.json`: `x.it` is native on sm_80 and emulated on sm_90, and nothing is known of `x.dim`.
fn saved() -> Sandbox {
    let row = |target: &str, lowering: &str, instructions| {
        json!({ "name": target, "target": target, "family": "nvidia", "status": "ok", "results": {
            "x.it": { "status": "supported", "lowering": lowering, "instructions": instructions },
            "x.dim": { "status": "supported", "lowering_unknown": "it is foggy" },
            "x.old": { "status": "supported" },
            "x.no": { "status": "unsupported" },
        } })
    };
    let probes = ["x.it", "x.dim", "x.old", "x.no"].map(|id| (id.into(), json!({ "lang": "ptx" })));
    let rows = [
        row("sm_80", "native", json!({ "IMMA": 1 })),
        row("sm_90", "emulated", json!({ "IMMA": 2, "LOP3": 9 })),
    ];
    let probes = serde_json::Map::from_iter(probes);
    let matrix = json!({ "format": 2, "probes": probes, "configs": rows });
    let sandbox = Sandbox::new();
    sandbox.write("m.json", matrix.to_string());
    sandbox
}

#[test]
fn native_is_yes_no_or_an_error() {
    let sandbox = saved();
    let query = |expression: &str, target: &str| {
        sandbox.run(&format!("query '{expression}' -t {target} --matrix m.json"))
    };
    let code = "emulated with 11 machine instructions: 9 LOP3, 2 IMMA";
    assert_eq!(query("native(x.it)", "sm_80").exits(0).stderr, "");
    query("native(x.it)", "sm_90").exits(1).says(code);
    query("x.it", "sm_90").exits(0).says(code);
    query("x.it and not native( \"x.it\" )", "sm_90").exits(0);
    query("native(x.it) == true", "sm_80").exits(0);
    query("native(x.no)", "sm_80").exits(1);
    query("native(x.dim)", "sm_80").exits(2).says("foggy");
    query("x.it or native(x.old)", "sm_80").exits(2);
    for slip in [
        "native()",
        "native(x.it",
        "native(x.it or x.no)",
        "native(1)",
    ] {
        query(slip, "sm_80").exits(2).says("takes one probe");
    }
    query("native(x.itt)", "sm_80").exits(2).says("unknown");
    query("native(wave)", "gfx942")
        .exits(2)
        .says("flag or fact");
    let archs = sandbox.run("archs 'native(x.it)' -t sm_80 --matrix m.json");
    assert_eq!(archs.exits(0).stdout.trim(), "sm_80");
}

#[test]
fn amd_assembly_is_native_but_an_operation_may_be_an_emulation() {
    let sandbox = Sandbox::sharing();
    let query = |rest: &str| sandbox.run(&format!("query {rest} --toolchain rustc"));
    query("'native(dpp.row_share)' -t gfx1100").exits(0);
    query("'native(dpp.row_share)' -t gfx942").exits(1);
    query("'native(op.dot4_i32_i8)' -t gfx900").exits(2);
    let when = "[[probe]]\nid = 'a.b'\nlang = 'amdgcn'\nparams.p = [1]\nvariant = [{ source = 's_nop 0', when = 'native(p)' }]";
    sandbox.write("p.toml", when);
    query("a.b.1 --probes p.toml -t gfx942")
        .exits(2)
        .says("`when`");
}

#[test]
fn reports_mark_what_is_emulated_and_a_diff_shows_the_change() {
    let sandbox = saved();
    let report = |options: &str| {
        sandbox
            .run(&format!("report --matrix m.json {options}"))
            .exits(0)
    };
    report("").says(" 3/4").says("~3/4").says("~ some");
    report("--only x.it").says("yes  emulated");
    report("--format csv").says("x.it,,yes,yes (emulated)");
    report("--format md")
        .says("| ✓ | ✓ (emulated) |")
        .says("| 3/4 | ~3/4 |");
    assert_eq!(
        report("--format json").matrix().configs[1].results["x.it"].instructions["LOP3"],
        9
    );

    let diff = |options: &str| sandbox.run(&format!("diff sm_80 sm_90 --matrix m.json {options}"));
    diff("")
        .exits(1)
        .says("Changed lowering (1)")
        .says("native -> emulated");
    diff("--format json").says("\"kind\":\"lowering\"");
    diff("--fail-on loss").exits(0);
    sandbox.write(
        "old.json",
        sandbox
            .read("m.json")
            .replace("\"lowering\":", "\"other\":"),
    );
    sandbox
        .run("diff old.json m.json")
        .exits(0)
        .says("lowerings were not compared");
}

#[test]
#[ignore = "needs clang-22, cmake and python3"]
fn each_form_of_header_has_it_and_refuses_what_is_unknown() {
    let sandbox = saved();
    let read = |form: &str, file: &str, targets: &str, program: &str, command: &str| {
        let options = format!("-t {targets} --matrix m.json --no-builtin -o {file}");
        sandbox
            .run(&format!("gen --emit {form} {options}"))
            .exits(0);
        let run = |name: &str| {
            let (id, macro_name) = (format!("x.{name}"), format!("X_{}", name.to_uppercase()));
            sandbox.write(
                "main",
                program.replace("ID", &id).replace("NAME", &macro_name),
            );
            shell(&sandbox, command)
        };
        run("it").exits(0);
        assert_ne!(run("dim").code, 0, "{form}");
    };
    let both = "sm_80,sm_90";
    let rust = "include!(\"c.rs\"); fn main() { assert!(sm_80::NATIVE_NAME && !sm_90::NATIVE_NAME);
        assert_eq!(CONFIGS[1].native(\"ID\"), Some(false)); assert_eq!(CONFIGS[1].native(\"x.old\"), None); }";
    read(
        "rust",
        "c.rs",
        both,
        rust,
        "rustc -D warnings main -o built && ./built",
    );
    let python = "from c import CONFIGS as C\nassert C['sm_80'].native('ID') and not C['sm_90'].native('ID')";
    read("python", "c.py", both, python, "python3 main");
    let cmake = "include(c.cmake)\nasmcaps_native(a sm_80 ID)\nasmcaps_native(b sm_90 ID)\nasmcaps_has(c sm_90 ID)
        if(b OR NOT a OR NOT c)\nmessage(FATAL_ERROR wrong)\nendif()";
    read("cmake", "c.cmake", both, cmake, "cmake -P main");
    let c =
        "#include \"c.h\"\n#if ASMCAPS_NATIVE(NAME) || !ASMCAPS_HAS(NAME)\n#error wrong\n#endif";
    read("c", "c.h", "sm_90", c, "clang-22 -fsyntax-only -xc main");
}

/// Both variants turn an f32 into a tf32, and the first is emulated.
const OPERATION: &str = r#"
[[probe]]
id = "ptx.op.narrow"
lang = "ptx"
operands = { dst = "%d", src = "%a" }
harness = ".reg .b32 %a, %d;\n{{ body }}"
variant = [
  { name = "away", source = "cvt.rna.tf32.f32 {{ dst }}, {{ src }};" },
  { name = "other", source = "cvt.rz.tf32.f32 {{ dst }}, {{ src }};", facts = { rounding = "zero" } },
  { name = "even", source = "cvt.rn.tf32.f32 {{ dst }}, {{ src }};" },
]"#;

#[test]
#[ignore = "needs CUDA 13"]
fn the_generator_prefers_a_native_variant_with_the_same_facts() {
    let sandbox = Sandbox::sharing();
    sandbox.write("p.toml", OPERATION);
    let template = format!(
        ".reg .b32 %x;\n{{{{ op.narrow('%x', '%x') }}}}\n// {{{{ variant('ptx.op.narrow').name }}}} \
         {{{{ has('{S4}') }}}} {{{{ native('{S4}') }}}} {{{{ query('not native({S4})') }}}}"
    );
    sandbox.write("k.ptx.j2", template);
    let live = format!("--toolchain {}", cuda13());
    let report = format!("report --probes p.toml --only ptx.op.narrow,{S4} -t sm_80,sm_90");
    sandbox.run(&format!("{report} {live} -o m.json")).exits(0);
    for source in [&*live, "--matrix m.json"] {
        let generate = |options: &str| {
            let ran = sandbox.run(&format!("gen k.ptx.j2 --probes p.toml {source} {options}"));
            ran.exits(0).stdout.to_lowercase()
        };
        let (old, new) = (generate("-t sm_80"), generate("-t sm_90"));
        assert!(
            old.contains("cvt.rna.") && old.contains("away true true false"),
            "{old}"
        );
        assert!(
            new.contains("cvt.rn.") && new.contains("even true false true"),
            "{new}"
        );
        assert!(generate("-t sm_90 --variant ptx.op.narrow=away").contains("cvt.rna."));
    }
}

#[test]
#[ignore = "needs cmake and CUDA 13"]
fn cmake_gates_on_it() {
    let sandbox = Sandbox::sharing();
    let project = format!(
        "cmake_minimum_required(VERSION 3.21)\nproject(p NONE)\ninclude({})\n\
         asmcaps_query(IT \"native({S4})\" ANY)\nmessage(\"${{IT}} on ${{IT_TARGETS}}.\")\n\
         asmcaps_require(\"native({S4})\")",
        repo("cmake/Asmcaps.cmake").display()
    );
    sandbox.write("CMakeLists.txt", project);
    let line = format!(
        "CUDA_HOME={} ASMCAPS_CACHE_DIR=$PWD/cache cmake -S . -B build -DASMCAPS_TARGETS='sm_80;sm_90a' -DASMCAPS_EXECUTABLE={}",
        cuda13(),
        env!("CARGO_BIN_EXE_asmcaps")
    );
    shell(&sandbox, &line)
        .exits(1)
        .says("TRUE on sm_80.")
        .says("emulated with 187");
}
