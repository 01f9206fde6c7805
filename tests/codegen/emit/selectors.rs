//! The generated look-ups from a device's name, against the library.

use super::shell;
use crate::common::Sandbox;
use asmcaps::target::Family;
use asmcaps::{Catalogue, Config, FactsForm, Flags, Matrix, Oracle, Targets};
use serde_json::json;

/// Every name of a chip, listed or not, with every way to state its features, and some that are none.
fn device_names(targets: &Targets) -> Vec<String> {
    let mut names = Vec::from_iter(
        (48..=142)
            .chain([999, 1000])
            .map(|number| format!("sm_{number}")),
    );
    let others = targets
        .iter()
        .filter(|target| target.family != Family::Nvidia);
    for chip in others
        .map(|target| &*target.name)
        .chain(["gfx1202", "gfx1400", "sm_90"])
    {
        for sramecc in ["", ":sramecc+", ":sramecc-"] {
            names.extend(["", ":xnack+", ":xnack-"].map(|xnack| format!("{chip}{sramecc}{xnack}")));
        }
    }
    let odd = "sm_90a sm_103f sm_ sm_a sm_90aa sm_+90 sm_99999999999 gfx gfx9422 gfx942: gfx942:xnack \
        gfx90a:xnack+:sramecc- gfx942:xnack+:xnack+ amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-";
    names.extend(odd.split_whitespace().map(String::from));
    names
}

/// Every target on its own, NVIDIA's also as PTX, and lists in which there is a choice.
fn lists(targets: &Targets) -> Vec<String> {
    let mut lists = Vec::from_iter(targets.iter().map(|target| target.name.clone()));
    let nvidia = targets
        .iter()
        .filter(|target| target.family == Family::Nvidia);
    lists.extend(nvidia.map(|target| target.name.replace("sm", "compute")));
    lists.extend(
        [
            "all",
            "gfx90a:xnack+ gfx90a:xnack- gfx942:sramecc+:xnack- gfx942:sramecc- gfx9-4-generic:xnack+ gfx1202",
            "gfx9-generic gfx906:sramecc+ gfx11-generic gfx1100:wave=64 gfx1201 gfx1201:wave=64 sm_89",
            "7.0 8.0+PTX 8.6 9.0a+PTX 10.0f 10.1a 12.0+PTX",
            "75-virtual 80-real 90 100a 110f 120f-virtual 131-real",
        ]
        .map(String::from),
    );
    lists
}

/// Facts for any config, whatever the installed tools know.
fn facts(form: FactsForm, configs: &[Config]) -> String {
    let row = |config: &Config| {
        let (name, target) = (config.name(), config.target());
        json!({ "name": name, "target": target.name, "family": target.family, "flags": config.flags(), "status": "ok" })
    };
    let matrix = json!({ "format": 2, "configs": Vec::from_iter(configs.iter().map(row)) });
    let oracle = Oracle::saved(
        Matrix::from_json(&matrix.to_string()).unwrap(),
        Catalogue::default(),
    );
    oracle.facts(form, configs).unwrap()
}

#[test]
#[ignore = "needs cc and python3"]
fn every_selector_agrees_with_the_library_on_every_pair() {
    let (sandbox, targets) = (Sandbox::new(), Targets::builtin());
    let (names, lists) = (device_names(&targets), lists(&targets));
    let devices = Vec::from_iter(names.iter().map(|name| targets.device(name).ok()));
    let (mut expected, mut c, mut rust) = (Vec::new(), String::new(), String::new());
    for (number, list) in lists.iter().enumerate() {
        let configs = targets.select(list, &Flags::default()).unwrap();
        expected.extend(devices.iter().map(|device| {
            let choice = device
                .as_ref()
                .and_then(|device| device.select(&configs).ok()?);
            choice.map_or("-".into(), |choice| choice.config.name())
        }));
        let pick = format!("const char *pick{number}(const char *device)");
        let body = "const asmcaps_config *config = asmcaps_select(device); return config ? config->name : \"-\";";
        sandbox.write(
            &format!("l{number}.c"),
            format!("{}{pick} {{ {body} }}\n", facts(FactsForm::C, &configs)),
        );
        c += &format!(
            "{{ {pick}; for (at = 1; at < count; ++at) puts(pick{number}(devices[at])); }}\n"
        );
        sandbox.write(&format!("l{number}.py"), facts(FactsForm::Python, &configs));
        sandbox.write(&format!("l{number}.rs"), facts(FactsForm::Rust, &configs));
        rust += &format!(
            "{{ mod list {{ include!(\"l{number}.rs\"); }} show(|device| Some(list::Config::select(device)?.name)); }}\n"
        );
    }
    sandbox.write(
        "main.c",
        format!(
            "#include <stdio.h>\nint main(int count, char **devices) {{ int at;\n{c}return 0; }}\n"
        ),
    );
    let show = "fn show(select: fn(&str) -> Option<&'static str>) { for device in std::env::args().skip(1) { println!(\"{}\", select(&device).unwrap_or(\"-\")); } }";
    sandbox.write("main.rs", format!("{show}\nfn main() {{\n{rust}}}\n"));
    let python = "import sys\nfor number in range(COUNT):\n  select = __import__(f'l{number}').select\n  for device in sys.argv[1:]:\n    print(getattr(select(device), 'name', '-'))";
    sandbox.write("main.py", python.replace("COUNT", &lists.len().to_string()));

    for program in [
        "cc -std=c99 -pedantic -Wall -Wextra -Wconversion -Werror *.c -o c && ./c",
        "rustc -D warnings --edition 2021 main.rs && ./main",
        "python3 -W error main.py",
    ] {
        let ran = shell(&sandbox, &format!("{program} {}", names.join(" "))).exits(0);
        assert_eq!(ran.stdout.lines().count(), expected.len());
        for (at, (found, expected)) in ran.stdout.lines().zip(&expected).enumerate() {
            let (device, list) = (&names[at % names.len()], &lists[at / names.len()]);
            assert_eq!(found, expected, "{device} from {list} by {program}");
        }
    }
    let found = expected.iter().filter(|name| *name != "-").count();
    println!(
        "{} devices, {} lists, {found} choices",
        names.len(),
        lists.len()
    );
    assert!(found > 2000);
}

#[test]
#[ignore = "needs cc, c++ and python3"]
fn host_code_reads_the_selected_configs_capabilities() {
    let sandbox = Sandbox::sharing();
    let options = "--toolchain rustc -t gfx942,gfx1100,gfx1100:wave=64 --only dpp.row_share,dot.dot4_i32_i8,waitcnt.lgkmcnt_max";
    for (form, file) in [("c", "caps.h"), ("rust", "caps.rs"), ("python", "caps.py")] {
        sandbox
            .run(&format!("gen --emit {form} {options} -o {file}"))
            .exits(0);
    }
    let run = |compiler: &str, dot: &str| {
        let values = [
            "FLAG_WAVE",
            "HAS_DPP_ROW_SHARE",
            "LIMIT_WAITCNT_LGKMCNT_MAX",
            "TARGET_GENERATION_IS_CDNA3",
            "TARGET_FP8",
        ];
        let values = values
            .map(|name| format!("ASMCAPS_OF(config, {name})"))
            .join(", ");
        let body = format!(
            "const asmcaps_config *config = asmcaps_select(names[count - 1]);\nprintf(\"%d %d %d %d %s %d,\", {values}, {dot});"
        );
        sandbox.write("main.c", format!("#include \"caps.h\"\n#include <stdio.h>\nint main(int count, char **names) {{\n{body}\nreturn 0; }}\n"));
        let runs = "./main gfx942:sramecc+:xnack- && ./main gfx1100";
        shell(
            &sandbox,
            &format!("{compiler} -pedantic -Wall -Wextra -Wundef -Werror main.c -o main && {runs}"),
        )
    };
    // That instruction is misleading on gfx1100, which is neither yes nor no.
    let dot = "ASMCAPS_OF_OR(config, HAS_DOT_DOT4_I32_I8, -1)";
    assert_eq!(
        run("cc -std=c99", dot).exits(0).stdout,
        "64 0 15 1 fnuz 1,32 1 63 0 none -1,"
    );
    let wide = run(
        "c++ -x c++ -Wzero-as-null-pointer-constant -DASMCAPS_WAVE_SIZE=64",
        dot,
    );
    assert_eq!(wide.exits(0).stdout, "64 0 15 1 fnuz 1,64 1 63 0 none -1,");
    run("cc", "ASMCAPS_OF(config, HAS_DOT_DOT4_I32_I8)")
        .exits(1)
        .says("every_config_has_HAS_DOT");
    run("cc", "ASMCAPS_OF_OR(config, HAS_TYPO, 0)").exits(1);

    let rust = r#"include!("caps.rs"); fn main() {
        let config = Config::select("gfx942:sramecc+:xnack-").unwrap();
        let numbers = ["wave", "lds_bytes", "waitcnt.lgkmcnt_max", "typo"].map(|name| config.number(name));
        assert_eq!(numbers, [Some(64), Some(65536), Some(15), None]);
        assert_eq!((config.text("generation"), config.supports("dpp.row_share")), (Some("cdna3"), Some(false)));
    }"#;
    sandbox.write("main.rs", rust);
    shell(&sandbox, "rustc -D warnings main.rs && ./main").exits(0);
    let python = "import caps; print(caps.select('gfx1100').facts['generation'])";
    assert_eq!(
        shell(&sandbox, &format!("python3 -c \"{python}\"")).stdout,
        "rdna3\n"
    );
}
