//! Which builds a device can run, and which is best.

use crate::common::{Sandbox, cuda12, cuda13};
use asmcaps::target::{Family, Fit};
use asmcaps::{Flags, Targets};

/// The choice, with `*` if it is PTX; `-` for none; `?` if that cannot be told.
fn selected(targets: &Targets, device: &str, list: &str) -> String {
    let built = targets.select(list, &Flags::default()).unwrap();
    match targets.device(device).unwrap().select(&built) {
        Ok(Some(choice)) => format!("{}{}", choice.config, if choice.is_ptx { "*" } else { "" }),
        Ok(None) => "-".into(),
        Err(_) => "?".into(),
    }
}

#[test]
fn a_device_gets_the_best_build_that_it_surely_runs() {
    let cases = "
        gfx942:sramecc+:xnack-  | gfx90a gfx942 gfx9-4-generic       | gfx942
        gfx942:xnack-:sramecc+  | gfx942 gfx942:xnack-               | gfx942:xnack-
        gfx942:sramecc+:xnack-  | gfx942:xnack+ gfx9-4-generic       | gfx9-4-generic
        gfx942:sramecc+:xnack-  | gfx942 gfx9-4-generic:xnack-       | gfx942
        gfx942:sramecc+:xnack-  | gfx942:sramecc- gfx940 gfx950      | -
        amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack+ | gfx90a:xnack+,gfx90a:xnack- | gfx90a:xnack+
        gfx90a                  | gfx90a:xnack+ gfx90a:xnack-        | ?
        gfx90a                  | gfx90a:xnack+ gfx90a               | gfx90a
        gfx90a:xnack-           | gfx90a:sramecc+:xnack+             | -
        gfx906:sramecc+:xnack-  | gfx9-generic                       | gfx9-generic
        gfx908                  | gfx9-generic gfx9-4-generic        | -
        gfx1151                 | gfx1100 gfx11-generic              | gfx11-generic
        gfx1031                 | gfx1030                            | -
        gfx1201                 | gfx1201:wave=64 gfx1201            | gfx1201
        gfx1250                 | gfx12-generic gfx1250-strict       | -
        gfx1250:xnack+          | gfx12-5-generic                    | gfx12-5-generic
        gfx1202                 | gfx12-generic                      | ?
        gfx1202                 | gfx1202                            | gfx1202
        gfx943                  | gfx942                             | ?
        gfx1400                 | gfx12-generic                      | -
        RX 7900 XTX             | MI 300X, RX 7900 XT gfx1030        | gfx1100
        RX 7900 XT              | MI 300X:xnack+ RX 7600:wave=64     | -
        MI 300X:xnack+          | MI 300X:xnack+ gfx90a              | gfx942:xnack+
        RTX 4060 Ti             | A100 8.6                           | sm_86
        mi300x                  | sm_90                              | -
        sm_89                   | 7.5 8.0 8.6 9.0                    | sm_86
        8.6                     | 7.5 8.9 9.0+PTX                    | -
        sm_89                   | 8.0 89-virtual                     | sm_80
        sm_90                   | 8.0 8.9                            | -
        h100                    | 9.0 9.0a                           | sm_90a
        sm_90                   | 90-real 90a-virtual                | sm_90
        sm_90                   | 80 89-virtual                      | sm_89*
        sm_120                  | 8.0+PTX 9.0a+PTX 10.0f+PTX         | sm_80*
        sm_103                  | 10.0a 10.0f                        | sm_100f
        sm_103                  | 10.0f 10.3                         | sm_103
        sm_103                  | 10.0a+PTX                          | -
        sm_100                  | 10.3f+PTX                          | -
        sm_121                  | compute_120f                       | sm_120f*
        sm_130                  | 12.0+PTX 12.1f+PTX                 | sm_120*
        sm_130                  | 12.0                               | -
        sm_72                   | 7.0                                | -
        sm_75                   | 7.0 7.2                            | sm_70
        sm_87                   | 8.0 8.6                            | ?
        sm_87                   | 8.0 8.7                            | sm_87
        sm_87                   | 8.0+PTX                            | sm_80*
        sm_89                   | 8.7                                | -
        sm_110                  | 10.0f+PTX 10.1a                    | sm_101a
        sm_101                  | 10.0 10.0f+PTX                     | -
        sm_101                  | 11.0                               | ?
        sm_103                  | 10.1 10.1f+PTX                     | -
        sm_120                  | Ampere                             | sm_86*
        sm_130                  | all-major                          | sm_120*";
    let targets = Targets::builtin();
    for case in cases.trim().lines() {
        let [device, list, expected] = Vec::from_iter(case.split('|').map(str::trim))[..] else {
            panic!("{case}");
        };
        assert_eq!(selected(&targets, device, list), expected, "{case}");
    }
}

#[test]
fn a_generic_object_covers_a_chip_from_the_version_that_added_it() {
    let sandbox = Sandbox::new();
    let file = "[target.gfx1202]\ninherits = 'gfx1201'\nfacts.generic = { source = 'test', min_generic_version = 2 }\n\
        [target.gfx12-generic]\ncovers = ['gfx1201', 'gfx1202']";
    let targets = Targets::builtin()
        .with_file(sandbox.write("t.toml", file))
        .unwrap();
    let runs = |device, version| {
        let object = targets
            .built_for("amdgcn-amd-amdhsa--gfx12-generic")
            .unwrap();
        let fit = targets
            .device(device)
            .unwrap()
            .fit(&object.with_generic_version(version));
        matches!(fit, Fit::Runs(_))
    };
    assert!(runs("gfx1201", 1) && runs("gfx1202", 2));
    assert!(!runs("gfx1201", 0) && !runs("gfx1202", 1));
}

#[test]
fn select_prints_a_name_or_nothing() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run("select gfx942:sramecc+:xnack- --from 'gfx90a;gfx942'");
    assert_eq!(ran.exits(0).stdout, "gfx942\n");
    let ran = sandbox.run("select 'RTX 4090' --target 8.0");
    assert_eq!(ran.exits(0).stdout, "sm_80\n");
    let ran = sandbox.run("select b200 --from '8.0 9.0a+PTX'").exits(1);
    assert_eq!(ran.says("only on compute capability 9.0").stdout, "");
    let mut from_variable = sandbox.command("select 12.0 --format json");
    let ran = crate::common::Ran::of(from_variable.env("CUDAARCHS", "80;90-real")).exits(0);
    let json: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert!(json["target"] == "sm_80" && json["ptx"] == true, "{json}");
    for (arguments, why) in [
        ("gfx90a --from gfx90a:xnack+", "add :xnack+ or :xnack-"),
        ("gfx11-generic --from gfx1100", "no device"),
        ("ampere --from 8.0", "where one device is needed"),
        ("gfx942:xnack --from gfx942", "is no device's name"),
        ("gfx942:xnack+:xnack- --from gfx942", "is no device's name"),
        ("sm_90:xnack+ --from 9.0", "only an AMD device"),
        ("gfx943 --from gfx942", "did you mean"),
        ("gfx942 --from gfx94", "unknown target"),
        ("'' --from gfx942", "names no device"),
        ("gfx942", "give --from"),
    ] {
        let ran = sandbox.run(&format!("select {arguments}")).exits(2);
        assert_eq!(ran.says(why).stdout, "");
    }
}

/// ptxas compiles PTX for a chip as the driver would, and nvlink takes only cubins that suit it.
#[test]
#[ignore = "needs CUDA 12.9 and 13.5"]
fn nvidias_tools_agree_on_every_pair() {
    let (sandbox, targets) = (Sandbox::new(), Targets::builtin());
    let succeeds = |toolkit: &str, line: String| {
        let (tool, arguments) = line.split_once(' ').unwrap();
        let run = duct::cmd(format!("{toolkit}/bin/{tool}"), arguments.split(' '));
        let run = run.dir(sandbox.path("")).stderr_capture().unchecked();
        let output = run.run().unwrap();
        output.status.success() && output.stderr.is_empty()
    };
    let has = |name: &str, version: &str| {
        let config = targets.config(name).unwrap();
        config.target().listed && config.with_flag("ptx", version).is_ok()
    };
    let mut devices = targets.devices("sm_*").unwrap();
    devices.retain(|device| has(&device.chip().name, "9.5"));
    let mut pairs = 0;
    for target in targets
        .iter()
        .filter(|target| target.family == Family::Nvidia)
    {
        let name = &target.name;
        let (toolkit, version) = match has(name, "9.5") {
            true => (cuda13(), "9.5"),
            false if name.starts_with("sm_101") => (cuda12(), "8.8"),
            false => continue,
        };
        let header = format!(".version {version}\n.target {name}\n.address_size 64\n");
        sandbox.write("k.ptx", header + ".visible .entry k() { ret; }\n");
        assert!(succeeds(
            &toolkit,
            format!("ptxas -c -arch={name} k.ptx -o k.cubin")
        ));
        for device in &devices {
            let whole = format!("{device}a");
            let whole = if has(&whole, "9.5") {
                whole
            } else {
                device.to_string()
            };
            let runs =
                |id: &str| matches!(device.fit(&targets.built_for(id).unwrap()), Fit::Runs(_));
            let compiles = succeeds(&cuda13(), format!("ptxas -arch={whole} k.ptx -o out"));
            assert_eq!(
                runs(&name.replace("sm", "compute")),
                compiles,
                "PTX for {name} on {device}"
            );
            let links = succeeds(&cuda13(), format!("nvlink -arch={whole} k.cubin -o out"));
            // nvlink does not keep Tegra apart, as drivers do.
            if target.tegra == device.chip().tegra || runs(name) {
                assert_eq!(runs(name), links, "a cubin for {name} on {device}");
            }
            pairs += 1;
        }
    }
    assert!(pairs > 350, "{pairs}");
}

#[test]
#[ignore = "needs clang-tools-22"]
fn clangs_bundler_agrees_on_every_target_id() {
    let (sandbox, targets) = (Sandbox::new(), Targets::builtin());
    sandbox.write("code", "x");
    let bundler = |id: &str, arguments: &str| {
        let line = format!("-type=bc -targets=hipv4-amdgcn-amd-amdhsa--{id} {arguments}");
        let run = duct::cmd("clang-offload-bundler-22", line.split(' ')).dir(sandbox.path(""));
        run.stderr_null()
            .unchecked()
            .run()
            .unwrap()
            .status
            .success()
    };
    let devices = targets.devices(
        "gfx90a:sramecc+:xnack+ gfx90a:sramecc+:xnack- gfx90a:sramecc-:xnack+ gfx90a:sramecc-:xnack- gfx908:sramecc+:xnack-",
    );
    let flags = Flags::default().with("xnack=any,on,off").unwrap();
    for build in targets
        .select("gfx90a", &flags.with("sramecc=any,on,off").unwrap())
        .unwrap()
    {
        assert!(bundler(&build.target_id(), "-input=code -output=bundle"));
        for device in devices.as_ref().unwrap() {
            let is_found = bundler(&device.to_string(), "-unbundle -input=bundle -output=out");
            assert_eq!(
                matches!(device.fit(&build), Fit::Runs(_)),
                is_found,
                "{build} on {device}"
            );
        }
    }
}
