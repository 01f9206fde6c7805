//! `lint`.

use crate::common::{PROBE, Sandbox, cuda13};

#[test]
fn lint_finds_dead_probes_dead_variants_and_duplicates() {
    let sandbox = Sandbox::sharing();
    sandbox.write("good.toml", PROBE);
    sandbox.write(
        "bad.toml",
        "lang = 'amdgcn'\n[[probe]]\nid = 'typo'\nsource = 'v_fmac_f16 v0, v1'\n[[probe]]\nid = 'shadowed'\n\
         variant = [{ source = 's_nop 0' }, { name = 'late', source = 's_nop 1' }]\n[[probe]]\nid = 'mine.nop'\nsource = 's_nop 0'",
    );
    let lint =
        |files: &str| sandbox.run(&format!("lint {files} -t gfx900,gfx1100 --toolchain rustc"));
    lint("good.toml").exits(0);
    lint("good.toml -t gfx940").exits(2).says("gfx940");
    sandbox.write(
        "fact.toml",
        "[[probe]]\nid = 'a'\nlang = 'amdgcn'\noperands = {}\nsource = 's_nop {{ target.nope }}'",
    );
    lint("fact.toml")
        .exits(1)
        .says("`target.nope`, which no target has");
    lint("good.toml bad.toml")
        .exits(1)
        .says("bad.toml:2:1: `typo`: no target accepts it")
        .says("variant `late` is never chosen")
        .says("duplicate id");
}

#[test]
#[ignore = "needs every toolchain"]
fn lint_is_clean_on_the_built_in_catalogue() {
    // Named as the other tests name them, since answers are kept by a tool's path.
    let tools = ["clang-22", "llc-22", "mlir-opt-22", &cuda13(), "spirv-val"];
    let count = asmcaps::Catalogue::builtin().probes().len();
    Sandbox::sharing()
        .run(&format!("lint --toolchain {}", tools.join(" --toolchain ")))
        .exits(0)
        .says(&format!("probes checked: {count}, findings: 0"));
}

/// A sandbox whose `./clang` logs the arguments of each compilation in `runs`.
pub fn logging_clang() -> Sandbox {
    let sandbox = Sandbox::new();
    let log = sandbox.path("runs");
    let log = format!("echo \"$*\" >>'{}'", log.display());
    let body = format!("case \"$*\" in *-O2*) {log};; esac; exec clang-22 \"$@\"");
    sandbox.script("clang", &body);
    sandbox
}

#[test]
#[ignore = "needs clang-22"]
fn lint_stops_asking_once_a_probe_has_its_witness() {
    let sandbox = logging_clang();
    sandbox
        .run("lint --only hip.kernel -t 'gfx10*' --toolchain ./clang")
        .exits(0)
        .says("probes checked: 1, findings: 0");
    assert_eq!(sandbox.read("runs").lines().count(), 2);
}

#[test]
fn lint_looks_at_every_target_that_could_change_a_finding() {
    let sandbox = Sandbox::sharing();
    let lint = |probe: &str| {
        sandbox.write(
            "p.toml",
            format!("lang = 'amdgcn'\n[[probe]]\nid = 'p'\n{probe}"),
        );
        sandbox.run("lint p.toml -t 'gfx9*' --toolchain rustc")
    };
    let first =
        "{ name = 'rare', source = 'v_mfma_f32_16x16x8_xf32 a[0:3], v[0:1], v[2:3], a[0:3]' }";
    let common = "{ name = 'common', source = 's_nop 0' }";
    lint(&format!("variant = [{first}, {common}]")).exits(0);
    lint(&format!("variant = [{common}, {first}]"))
        .exits(1)
        .says("variant `rare` is never chosen");
    lint("operands = {}\nsource = '''s_nop {{ nothing if target.name == 'gfx906' else 0 }}'''")
        .exits(2)
        .says("nothing");
}
