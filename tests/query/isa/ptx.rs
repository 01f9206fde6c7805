//! PTX instructions by name, and NVIDIA's census.

use super::{agree, ask, configs};
use crate::common::{Sandbox, cuda12, cuda13, sharing_prober};
use asmcaps::{Catalogue, Lang, Oracle};

const REGISTERS: &str = ".reg .pred p<3>; .reg .b8 b0; .reg .b16 h<3>; .reg .b32 r<8>; \
    .reg .f32 f<8>; .reg .b64 l<3>; .reg .f64 d<2>;";

fn uses() -> Vec<(&'static str, String)> {
    let lines = include_str!("ptx-uses.txt").lines();
    let one = |line: &'static str| {
        let name = line.split([' ', ';']).next().unwrap();
        let code = line.rsplit("=> ").next().unwrap();
        (name, format!("{REGISTERS}\n{code}"))
    };
    (lines.filter(|line| !line.starts_with('#')).map(one)).collect()
}

#[test]
#[ignore = "needs CUDA 12.9 and 13.5"]
fn a_name_has_the_answer_of_a_valid_use_of_it() {
    let newer = "sm_75,sm_80,sm_89,sm_90:ptx=8.1,sm_90a,sm_100a,sm_120a";
    let older = "sm_70,sm_90a,sm_100a,sm_120a";
    for (toolkit, targets) in [(cuda13(), newer), (cuda12(), older)] {
        assert!(agree(&sharing_prober(&toolkit), Lang::Ptx, &uses(), targets) > 50);
    }
}

/// This is what makes the rejection of a listed form a no.
#[test]
#[ignore = "needs CUDA 13.5"]
fn every_listed_form_is_accepted_on_some_target() {
    let prober = sharing_prober(&cuda13());
    let census = prober.census(&configs(&prober, "sm_107a"), &[]).unwrap();
    let row = &census.configs[0];
    assert!(row.results.len() > 2000);
    let mut left = Vec::from_iter(row.results.keys().map(|name| &**name));
    left.retain(|name| !row.supports(name).unwrap());
    for target in ["sm_90a", "sm_100a", "sm_120a"] {
        let matrix = ask(&prober, &left, target).unwrap();
        left.retain(|name| !matrix.configs[0].supports(name).unwrap());
    }
    assert!(left.is_empty(), "{left:?}");
}

#[test]
#[ignore = "needs CUDA 13.5"]
fn what_is_no_instruction_is_never_no() {
    let sandbox = Sandbox::sharing();
    for (name, said) in [
        ("cp.asyn", "did you mean `cp.async`"),
        ("cpp.async", "`cp.async`"),
        ("ld.globl", "`ld.global`"),
        ("wgmma.fence.sync.alinged", "`wgmma.fence.sync.aligned`"),
        ("add.s32.shared", "no valid use"),
        ("cvt.f32_fp", "`cvt.f32_fp8`"),
    ] {
        let line = format!("query 'not {name}' -t sm_75 --toolchain '{}'", cuda13());
        sandbox.run(&line).exits(2).says(said);
    }
}

#[test]
#[ignore = "needs CUDA 13.5"]
fn names_work_wherever_a_probe_does() {
    let sandbox = Sandbox::sharing();
    let run = |line: &str| sandbox.run(&format!("{line} --toolchain '{}'", cuda13()));
    run("query redux.sync -t sm_80")
        .exits(0)
        .says("answered by `redux.sync.add.s32`");
    run("query wgmma.fence -t sm_90")
        .exits(1)
        .says("sm_90a has it");
    run("query setmaxnreg -t sm_90a").exits(0);
    run("query and -t sm_90a").exits(0);
    // No listed form starts so.
    run("query ld.volatile.global.L2::256B -t sm_80").exits(0);
    run("query ld.volatile.global.L2::256B -t sm_75").exits(1);
    let archs = run("archs 'cp.async and not ld.shared::cluster.u32' -t sm_75,sm_80,sm_90");
    assert_eq!(archs.exits(0).stdout.trim(), "sm_80");
    run("explain cp.async.cg -t sm_75")
        .exits(1)
        .says("cp.async.cg.shared.global [")
        .says("sm_80");
    sandbox.write(
        "k.ptx.j2",
        "{% if has('cp.async') %}cp.async.wait_all;{% else %}ret;{% endif %}\n",
    );
    run("gen k.ptx.j2 -t sm_80")
        .exits(0)
        .says("cp.async.wait_all");
    run("gen k.ptx.j2 -t sm_75").exits(0).says("ret;");

    let int4 = "mma.sync.aligned.m16n8k64.row.col.s32";
    run(&format!("query 'native({int4})' -t sm_80")).exits(0);
    run(&format!("query 'native({int4})' -t sm_90a"))
        .exits(1)
        .says("emulated");
    run("query 'native(wgmma.mma_async.sync.aligned.m64n8k16)' -t sm_90a").exits(0);
    run(&format!("isa {int4} -t sm_90a"))
        .exits(0)
        .says("emulated");
    run(&format!("diff sm_80 sm_90a --isa --only '{int4}*,elect*'"))
        .exits(1)
        .says("emulated")
        .says("elect.sync");
}

#[test]
#[ignore = "needs CUDA 13.5"]
fn a_saved_census_answers_for_forms_and_their_prefixes() {
    let sandbox = Sandbox::sharing();
    let only = "'redux*' 'cp.async.ca*' tma";
    let line = format!(
        "isa {only} -t sm_75,sm_90 -o isa.json --toolchain '{}'",
        cuda13()
    );
    sandbox.run(&line).exits(0);
    let query = |arguments: &str| sandbox.run(&format!("query --matrix isa.json {arguments}"));
    query("'native(redux.sync.add) and tma' -t sm_90").exits(0);
    query("redux.sync -t sm_75").exits(1);
    query("cp.async -t sm_90").exits(0);
    // Most of its forms were not saved, and one of those could be supported.
    query("cp.async -t sm_75").exits(2).says("saved without");
    query("ldmatrix -t sm_90").exits(2).says("asmcaps isa");
    let header = sandbox.run("gen --emit c --matrix isa.json -t sm_90");
    header
        .exits(0)
        .says("HAS_TMA")
        .says("HAS_REDUX_SYNC_ADD_S32");
}

#[test]
fn an_instruction_of_the_other_vendor_needs_none_of_its_tools() {
    let oracle = Oracle::live(sharing_prober("rustc"), Catalogue::builtin());
    let either = "ld.global.nc.v4.u32 or cp.async or __nvvm_redux_sync_add or v_mov_b64";
    assert_eq!(
        oracle.qualifying(either, "gfx90a,gfx942").unwrap(),
        ["gfx942"]
    );
    assert!(oracle.holds("cp.asyn or v_mov_b64", "gfx942").is_err());
}
