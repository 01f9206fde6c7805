//! HIP, OpenCL C and CUDA through clang.

mod batches;
mod cuda;

use crate::common::{Sandbox, catalogue, probe, prober, repo, sharing_prober};
use asmcaps::{Catalogue, Flags, Prober, Row, Sweep, Targets};
use std::collections::BTreeSet;

const CLANG: &str = "clang-22";

fn builtin(patterns: &str) -> Catalogue {
    Catalogue::builtin().only(patterns.split(' ')).unwrap()
}

/// The cell's diagnostic, which must be that of a rejection.
#[track_caller]
fn rejection<'a>(row: &'a Row, id: &str) -> &'a str {
    assert!(
        !row.supports(id).unwrap(),
        "{id} is supported on {}",
        row.name
    );
    row.results[id].diagnostic.as_deref().unwrap()
}

fn one_probe(lang: &str, keys: &str, source: &str) -> Catalogue {
    catalogue(&format!(
        "[[probe]]\nid = \"it\"\nlang = \"{lang}\"\n{keys}\nsource = '''\n{source}'''"
    ))
}

/// The table of each built-in HIP and OpenCL probe.
fn definitions() -> Vec<toml::Value> {
    let folders =
        ["probes/hip", "probes/opencl"].map(|folder| std::fs::read_dir(repo(folder)).unwrap());
    let files = folders
        .into_iter()
        .flatten()
        .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    let tables = files.map(|text| toml::from_str::<toml::Table>(&text).unwrap());
    tables
        .flat_map(|table| table["probe"].as_array().unwrap().clone())
        .collect()
}

#[test]
fn every_builtin_probe_expects_its_instruction() {
    let calls_builtin = |probe: &toml::Value| {
        let source = probe.get("source").and_then(toml::Value::as_str);
        let source = source.map(|it| it.replace("__builtin_amdgcn_workitem_id_x", ""));
        source.is_some_and(|source| source.contains("__builtin_amdgcn_"))
    };
    let builtins: Vec<_> = definitions().into_iter().filter(calls_builtin).collect();
    assert!(builtins.len() >= 70, "{}", builtins.len());
    for probe in builtins {
        assert!(probe.get("expect").is_some(), "{:?}", probe["id"]);
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_builtin_that_the_back_end_cannot_select_is_unsupported() {
    let id = "hip.smfmac.f32_16x16x32_f16";
    let matrix = probe(
        &prober(CLANG),
        &builtin("hip.smfmac hip.kernel"),
        "gfx90a,gfx942",
    );
    assert_eq!(
        rejection(&matrix.configs[0], id),
        "Cannot select: intrinsic %llvm.amdgcn.smfmac.f32.16x16x32.f16"
    );
    assert!(matrix.configs[0].supports("hip.kernel").unwrap());
    assert!(matrix.configs[1].supports(id).unwrap());
}

#[test]
#[ignore = "needs clang-22"]
fn a_generic_target_compiles_no_kernel_for_code_object_version_5() {
    let sandbox = Sandbox::new();
    let query = |rest: &str| {
        sandbox.run(&format!(
            "query --toolchain {CLANG} --target gfx12-generic {rest}"
        ))
    };
    query("hip.kernel").exits(0);
    query("hip.cov.v5").exits(1);
    query("--flag cov=5 hip.kernel")
        .exits(2)
        .says("has no cov=5");
}

#[test]
#[ignore = "needs clang-22"]
fn builtins_differ_from_assembly_only_where_the_data_says_why() {
    let pairs: Vec<_> = definitions()
        .into_iter()
        .filter(|probe| probe.get("same_as").is_some())
        .collect();
    assert!(pairs.len() >= 70);
    let text = |value: &toml::Value, key: &str| value[key].as_str().unwrap().to_owned();
    let ids = pairs
        .iter()
        .flat_map(|probe| [text(probe, "id"), text(probe, "same_as")]);
    let matrix = probe(
        &sharing_prober(CLANG),
        &Catalogue::builtin().only(ids).unwrap(),
        "gfx*",
    );
    matrix.ensure_no_errors().unwrap();
    assert!(matrix.configs.len() > 60);

    let mut faults = Vec::new();
    for probe in &pairs {
        let (id, twin) = (text(probe, "id"), text(probe, "same_as"));
        let names = |keep: &dyn Fn(&Row) -> bool| -> BTreeSet<String> {
            matrix
                .configs
                .iter()
                .filter(|row| keep(row))
                .map(|row| row.name.clone())
                .collect()
        };
        if names(&|row| row.supports(&id).unwrap()).is_empty() {
            faults.push(format!("{id} is supported nowhere, so it may be mistyped"));
        }
        let mut unexplained = names(&|row| row.results[&*id].status != row.results[&*twin].status);
        for difference in probe
            .get("differs")
            .and_then(toml::Value::as_array)
            .into_iter()
            .flatten()
        {
            let configs = Targets::builtin()
                .select(&text(difference, "targets"), &Flags::new(Sweep::Waves))
                .unwrap();
            for name in names(&|row| configs.iter().any(|config| config.name() == row.name)) {
                if !unexplained.remove(&name) {
                    faults.push(format!(
                        "{id} on {name}: \"{}\" is stale",
                        text(difference, "why")
                    ));
                }
            }
        }
        faults.extend(
            unexplained
                .iter()
                .map(|name| format!("{id} and {twin} differ on {name}")),
        );
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs clang-22"]
fn a_call_left_undefined_is_not_support() {
    let call = "__device__ int elsewhere(int);\n__global__ void k(int *d) { *d = elsewhere(*d); }";
    let defined = "__attribute__((noinline)) __device__ int here(int a) { return a * a; }\n__device__ int g;\n\
        __global__ void k(int *d) { d[threadIdx.x] = here(*d) + g + blockIdx.y * blockDim.x; }";
    for (lang, target, source, name) in [
        ("hip", "gfx942", call, "elsewhere"),
        ("hip", "gfx1250", call, "elsewhere"),
        ("cuda", "sm_80", call, "elsewhere"),
        (
            "opencl",
            "gfx1100",
            "int elsewhere(int);\nkernel void k(global int *d) { *d = elsewhere(*d); }",
            "elsewhere",
        ),
    ] {
        let matrix = probe(&prober(CLANG), &one_probe(lang, "", source), target);
        let why = rejection(&matrix.configs[0], "it");
        assert!(why.contains(name) && why.contains("undefined"), "{why}");
        if lang != "opencl" {
            let matrix = probe(&prober(CLANG), &one_probe(lang, "", defined), target);
            assert!(
                matrix.configs[0].supports("it").unwrap(),
                "{:?}",
                matrix.configs[0]
            );
        }
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_flag_that_is_refused_or_ignored_is_unsupported() {
    let kernel = "__global__ void k(int *d) { *d = 1; }";
    let ask = |prober: &Prober, args: &str| {
        let matrix = probe(
            prober,
            &one_probe("hip", &format!("args = {args}"), kernel),
            "gfx942",
        );
        matrix.configs[0].supports("it").unwrap()
    };
    for args in [
        "['-fno-such-flag']",
        "['-mllvm', '-amdgpu-no-such-option=1']",
        "['-Xclang', '-no-such-option']",
        "['-Xclang', '-target-feature', '-Xclang', '+no-such-feature']",
        "['-mcode-object-version=99']",
        "['-Wno-such-warning-at-all']",
        "['-fno-branch-count-reg']",
        "['-rdynamic']",
        "['-mllvm', '-amdgpu-kernarg-preload-count=many']",
    ] {
        assert!(!ask(&prober(CLANG), args), "{args}");
    }
    assert!(ask(
        &prober(CLANG),
        "['-mllvm', '-amdgpu-early-inline-all=true']"
    ));
    // The user's own unused argument says nothing about the one under test.
    assert!(ask(&prober(CLANG).args(["-rdynamic"]), "['-g']"));
    assert!(ask(
        &prober(CLANG).args(["-rdynamic"]),
        "['-fno-offload-uniform-block']"
    ));
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn a_broken_setup_is_never_a_no() {
    let sandbox = Sandbox::new();
    let query = |rest: &str| sandbox.run(&format!("query hip.dot.sudot4 {rest}"));
    query("--toolchain clang-19 --target gfx950")
        .exits(2)
        .says("does not know");
    query("--toolchain clang-22 --target gfx9999").exits(2);
    query("--toolchain clang-22 --target gfx942 -- -fno-such-flag").exits(2);
    // This stops before the back end.
    query("--toolchain clang-22 --target gfx1100 -- -fgpu-rdc")
        .exits(2)
        .says("no assembly");
    query("--toolchain clang-22 --target gfx942 -- -include missing.h").exits(2);
    sandbox.write("k.hip", "#include <no/such/header.h>\n");
    sandbox
        .run("check k.hip --toolchain clang-22 --target gfx942")
        .exits(2)
        .says("file not found");
    sandbox
        .run("query cuda.kernel --toolchain clang-22 --target sm_90:ptx=9.4")
        .exits(2)
        .says("ptx94");
    sandbox
        .run("query cuda.kernel --toolchain clang-19 --target sm_120")
        .exits(2)
        .says("does not know");
}

#[test]
#[ignore = "needs clang-22"]
fn check_names_the_users_lines() {
    let sandbox = Sandbox::new();
    sandbox.write("src/factor.h", "#define FACTOR 3\n");
    sandbox.write(
        "src/k.hip",
        "#include \"factor.h\"\n__global__ void k(int *d) {\n  d[threadIdx.x] = __builtin_amdgcn_permlane64(*d) * FACTOR;\n}\n",
    );
    let check =
        format!("check src/k.hip --toolchain {CLANG} --target gfx942,gfx1100 --format json");
    let matrix = sandbox.run(&check).exits(1).matrix();
    assert_eq!(
        matrix.configs[0].results["src/k.hip"].errors[0].line,
        Some(3)
    );
    assert!(matrix.configs[1].supports("src/k.hip").unwrap());
}

#[test]
#[ignore = "needs clang 14, 16, 19 and 22"]
fn a_device_function_is_compiled_though_no_kernel_calls_it() {
    let sandbox = Sandbox::new();
    let check = |clang: &str, target: &str, source: &str| {
        sandbox.run(&format!(
            "check --no-hints --lang hip --toolchain {clang} -t {target} -e '{source}'"
        ))
    };
    let function = |text: &str| format!("__device__ void k() {{ asm volatile(\"{text}\"); }}");
    for clang in ["clang-14", "clang-16", "clang-19", CLANG] {
        check(clang, "gfx90a", &function("s_nop 0")).exits(0);
        check(clang, "gfx90a", &function("bogus"))
            .exits(1)
            .says("invalid instruction");
        check(clang, "gfx90a", &format!("inline {}", function("bogus"))).exits(1);
    }
    let sparse = "typedef _Float16 h4 __attribute__((ext_vector_type(4))); \
        typedef _Float16 h8 __attribute__((ext_vector_type(8))); \
        typedef float f4 __attribute__((ext_vector_type(4))); \
        __device__ f4 k(h4 a, h8 b, f4 c, int i) { \
        return __builtin_amdgcn_smfmac_f32_16x16x32_f16(a, b, c, i, 0, 0); }";
    check(CLANG, "gfx942", sparse).exits(0);
    check(CLANG, "gfx90a", sparse).exits(1);
}
