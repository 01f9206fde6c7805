//! Plain names for what a chip can do.

use crate::common::{Sandbox, cuda13, repo, sharing_prober};
use asmcaps::query::Feature;
use asmcaps::{Catalogue, Oracle};

#[test]
fn a_feature_holds_on_the_amd_chips_that_have_it() {
    let oracle = Oracle::live(sharing_prober("rustc"), Catalogue::builtin());
    let targets = "gfx900,gfx908,gfx942,gfx950,gfx1100,gfx1201,gfx1250";
    for (name, expected) in [
        ("mfma", "gfx908 gfx942 gfx950"),
        ("native(wmma)", "gfx1100 gfx1201 gfx1250"),
        ("wgmma or tma", "gfx1250"),
        ("dot4", "gfx908 gfx942 gfx950 gfx1100 gfx1201 gfx1250"),
        ("fp8_fnuz", "gfx942"),
        ("matrix_fp8_ocp", "gfx950 gfx1201 gfx1250"),
        ("matrix_sparse", "gfx942 gfx950 gfx1201 gfx1250"),
    ] {
        assert_eq!(
            oracle.qualifying(name, targets).unwrap().join(" "),
            expected,
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs CUDA 13.5"]
fn a_feature_holds_on_the_nvidia_chips_that_have_it() {
    let oracle = Oracle::live(sharing_prober(&cuda13()), Catalogue::builtin());
    let targets = "sm_75,sm_80,sm_89,sm_90a,sm_100a,sm_120a";
    for (name, expected) in [
        ("wgmma", "sm_90a"),
        ("tma", "sm_90a sm_100a sm_120a"),
        ("matrix_fp4", "sm_100a sm_120a"),
        ("native(matrix_i4)", "sm_75 sm_80 sm_89"),
        ("native(matrix_fp8_ocp)", "sm_89 sm_90a sm_100a sm_120a"),
    ] {
        assert_eq!(
            oracle.qualifying(name, targets).unwrap().join(" "),
            expected,
            "{name}"
        );
    }
    let by_tool = oracle.qualifying("fp8_ocp", "sm_*").unwrap();
    let known = oracle.qualifying("ptx.kernel.nanosleep and fp8 == 'ocp'", "sm_*");
    assert_eq!(known.unwrap(), by_tool);
}

#[test]
fn a_query_says_what_answered_and_a_released_name_keeps_its_meaning() {
    let sandbox = Sandbox::sharing();
    let run = |line: &str| sandbox.run(&format!("{line} --toolchain rustc"));
    run("query mfma -t gfx942")
        .exits(0)
        .says("answered by `mfma.f32_16x16x4_f32`");
    run("query wgmma -t gfx942").exits(2).says("does not apply");
    run("query wgmmma -t gfx942").exits(2).says("`wgmma`");
    run("query fp8 -t gfx942").exits(0).says("fnuz");
    run("explain dot4 -t gfx900").exits(1).says("v_dot4_u32_u8");
    run("report --only wmma -t gfx1100 -o wmma.json").exits(0);
    assert!(sandbox.read("wmma.json").contains("wmma.i32_16x16x16_iu8"));
    sandbox
        .run("query wmma --matrix wmma.json -t gfx1100")
        .exits(0);
    sandbox
        .run("query mfma --matrix wmma.json -t gfx1100")
        .exits(2);

    sandbox.write(
        "mine.toml",
        "[[probe]]\nid = 'mfma'\nlang = 'amdgcn'\nsource = 's_nop 0'\n",
    );
    run("query mfma --probes mine.toml -t gfx900").exits(0);
    let fact = "[target.gfx900]\nfacts.mine = { source = 'us', tma = true }";
    sandbox.write("targets.toml", fact);
    run("query tma --targets-file targets.toml -t gfx900").exits(0);
}

#[test]
fn the_command_and_the_manual_list_every_feature() {
    let listed = Sandbox::new().run("features").exits(0).stdout;
    let manual = std::fs::read_to_string(repo("docs/asking.md")).unwrap();
    for Feature { name, doc, .. } in Feature::all() {
        assert!(listed.contains(&format!("{name}: {doc}\n")), "{name}");
        assert!(manual.contains(&format!("| `{name}` | {doc} |")), "{name}");
    }
}
