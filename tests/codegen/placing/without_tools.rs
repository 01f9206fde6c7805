//! Operations in the macro file and from a saved matrix, where nothing sees their neighbours.

use super::{idle_states, kernel};
use crate::common::{Sandbox, repo, sharing_prober};
use asmcaps::query::{Input, Verifier};
use asmcaps::{Catalogue, Lang, Oracle, Template};

/// Between them they make and meet each kind of hazard, on the same registers.
const CALLS: &str = "\
    add_u32('v0', 'v0', 's0')
    add_f32('v0', 'v0', 'v0', dpp='row_mirror')
    add_co_u32('v0', 'v0', 'v8')
    addc_u32('v8', 'v0', 'v8')
    add_u32('v0', 'vcc_lo', 'v0')
    s_mul_hi_u32('s0', 's0', 's1', tmp='v0')
    cmpx('lt_u32', 'v0', 'v8')
    all_lanes()
    read_lane('s0', 'v0', 's0')
    lane_xor_4('v0', 'v0')
    lane_xor_16('v0', 'v8', stmp='s0', stmp2='s1', tmp='v1', tmp2='v2')
    lane_xor_32('v8', 'v0', tmp='v1', tmp2='v2')
    lane_xor('v0', 'v8', 21, stmp='s0')
    wave_max_f32('v0', 'v0', tmp='v1', stmp='s0', stmp2='s1')
    broadcast('v0', 'v0', 's0', stmp='s1')
    exp2_f32('v0', 'v0')
    cvt_f32_f16_hi('v0', 'v0')
    pack_bf16x2('v0', 'v0', 'v8', tmp='v1', tmp2='v2')
    mad_u64_u32('v[0:1]', 'v8', 1, 's[0:1]')
    add_u64(0, 0, 8)
    s_mad_u64_u32(0, 's4', 's4', 0, stmp='s2', stmp2='s3', tmp='v0')
    buffer_descriptor(0, 4, 's6')
    fmac_pk_f16('v0', 'v0', 'v8')
    fmac_f64('v[0:1]', 'v[8:9]', 'v[8:9]')
    dot2_f32_f16('v0', 'v0', 'v8', 'v0')
    mma_f16(0, 8, 16)
    mma_i8(8, 0, 16)
    mma_f32(0, 8, 16)
    mma_f64(0, 8, 16)
    agpr_read('v0', 'a0')
    agpr_write('a0', 'v0')
    s_load_b32('s0', 's[0:1]', 0)
    global_load_b32('v0', 'v0', 's[0:1]')
    global_store_b128('v[0:3]', 'v8', 's[0:1]')
    buffer_store_b128('v[0:3]', 'v8', 's[0:3]', 'SOFFSET')
    buffer_to_lds_b32('s4', 'v0', 's[0:3]', 's4')
    lds_load_b32('v0', 'v0')
    lds_store_b32('v0', 'v8')
    barrier()";

#[test]
fn any_operation_may_follow_any_other() {
    let prober = sharing_prober("rustc");
    let chips = "gfx803,gfx908,gfx90a,gfx942,gfx950,gfx1010,gfx1100:wave=64,gfx1201,gfx1250";
    let operations = Catalogue::builtin().only(["op.*"]).unwrap();
    let matrix = crate::common::probe(&prober, &operations, chips);
    let saved = Oracle::saved(matrix, Catalogue::builtin());
    for chip in chips.split(',') {
        let config = prober.target_database().config(chip).unwrap();
        let soffset = if chip.starts_with("gfx12") {
            "null"
        } else {
            "0"
        };
        let code = |call: &str| {
            let text = format!("{{{{ op.{} }}}}", call.trim().replace("SOFFSET", soffset));
            match saved.generate(&Template::from_text("k", Lang::Amdgcn, text), &config) {
                Err(asmcaps::Error::Unsupported(_)) => None,
                result => Some(
                    result
                        .unwrap()
                        .source
                        .splitn(4, '\n')
                        .last()
                        .unwrap()
                        .to_owned(),
                ),
            }
        };
        let codes = Vec::from_iter(CALLS.lines().filter_map(code));
        assert!(codes.len() > 15, "{chip}");
        let pairs = codes
            .iter()
            .flat_map(|a| codes.iter().map(move |b| format!("{a}{b}")));
        let input = Input::from_bytes("pairs.s", String::from_iter(pairs));
        let found = Verifier::new(&prober)
            .verify(&input, Some(&config))
            .unwrap();
        assert!(
            found.is_clean(),
            "{chip}: {:#?}",
            (found.findings.first(), found.lost)
        );
    }
}

#[test]
fn a_matrix_of_release_0_1_still_gives_operations() {
    let sandbox = Sandbox::sharing();
    let matrix = repo("tests/fixtures/placing/released-operations.json");
    let run = |what: &str| {
        sandbox.run(&format!(
            "gen {what} -t gfx942 --matrix {}",
            matrix.display()
        ))
    };
    run("--emit asm").exits(0).says(".macro op_mma_f16");
    for (chain, states) in [("false", [2, 7]), ("true", [2, 0])] {
        sandbox.write(
            "k.s.j2",
            format!("{{{{ op.mma_f16(0, 8, 16, chain={chain}) }}}}"),
        );
        let ran = run("k.s.j2").exits(0).says("unchecked");
        assert!(ran.stderr.contains("waits are neither placed nor checked"));
        let found = ran
            .stdout
            .split("v_mfma")
            .map(|part| idle_states(part.lines()));
        assert_eq!(Vec::from_iter(found), states);
    }
}

#[test]
fn loads_wait_at_once_unless_the_template_has_waits_of_its_own() {
    let sandbox = Sandbox::sharing();
    (sandbox.run("report --only op,kernel -t gfx942,gfx1100,gfx1250 --toolchain rustc -o m.json"))
        .exits(0);
    let load = "{{ op.global_load_b32('v1', 'v[2:3]', 'off') }}";
    for (rest, waits) in [
        ("", 2),
        ("{{ op.barrier() }}", 2),
        ("{{ op.wait_load(0) }}", 1),
        ("s_waitcnt vmcnt(0)", 1),
    ] {
        sandbox.write("k.s.j2", kernel(&format!("{load}\n{load}\n{rest}")));
        let source = sandbox
            .run("gen k.s.j2 -t gfx942 --matrix m.json")
            .exits(0)
            .stdout;
        assert_eq!(source.matches("vmcnt(0)").count(), waits, "{source}");
    }
    for name in ["gemm_f16", "wave_sum", "dot_i8", "softmax"] {
        let template = repo(&format!("examples/kernels/{name}.s.j2"));
        for chip in ["gfx942", "gfx1100", "gfx1250"] {
            let options = format!("-t {chip} --matrix m.json -o k.s");
            sandbox
                .run(&format!("gen {} {options}", template.display()))
                .exits(0);
            sandbox
                .run(&format!("verify k.s -t {chip} --toolchain rustc"))
                .exits(0);
        }
    }
}

#[test]
fn a_users_operation_gets_the_padding_that_it_lacks() {
    let sandbox = Sandbox::sharing();
    let mirror = "v_mov_b32_dpp {{ dst }}, {{ dst }} row_mirror";
    for own in ["", "s_nop 0", "{{ nops(target.dpp_wait_states) }}"] {
        let probe = format!(
            "[[probe]]\nid = 'op.mirror'\nlang = 'amdgcn'\noperands = {{ dst = 'v0' }}\nsource = '''{own}\n{mirror}'''"
        );
        sandbox.write("p.toml", probe);
        let ran =
            sandbox.run("gen --emit asm --no-builtin --probes p.toml -t gfx900 --toolchain rustc");
        assert_eq!(idle_states(ran.exits(0).stdout.lines()), 2, "{own}");
    }
}
