//! What is offered in place of a rejected AMD instruction.

use crate::common::sharing_prober;
use asmcaps::matrix::Status;
use asmcaps::report::{Hint, causes};
use asmcaps::{Catalogue, Lang, Probe};
use std::sync::Arc;

/// A target, an instruction, and parts of its hints. `=` says that there is one replacement, which
/// means the same. `-` says that there is none.
const CASES: &str = "
gfx942  | v_mac_f32 v8, v0, s0 | write `v_fmac_f32 v8, v0, s0` | rounds once | `v_mul_f32 v255, v0, s0`, then `v_add_f32 v8, v255, v8` | keeps denormals
gfx942  | v_mac_f32 v255, v0, v1 | `v_mul_f32 v254, v0, v1` | a free register in place of v254
gfx942  | v_mad_f32 v1, -v2, |v3|, v4 clamp | `v_fma_f32 v1, -v2, |v3|, v4 clamp` | rounds once
gfx1201 | v_madmk_f32 v1, v2, 0x41200000, v3 | `v_fmamk_f32 v1, v2, 0x41200000, v3` | rounds once
gfx1201 | v_mad_f16 v1, v2, v3, v4 | `v_fma_f16 v1, v2, v3, v4` | high half
gfx900  | v_fmaak_f32 v1, v2, v3, 0x41200000 | `v_madak_f32 v1, v2, v3, 0x41200000` | rounds twice
gfx900  | v_fmac_f32 v1, v2, v3 | = | `v_fma_f32 v1, v2, v3, v1`
gfx900  | v_max_num_f32 v1, v2, v3 | `v_max_f32 v1, v2, v3` | NaN
gfx1201 | s_barrier | = | `s_barrier_signal -1`, then `s_barrier_wait -1`
gfx942  | s_barrier_wait -1 | - | s_barrier in place of the wait
gfx1201 | s_cmpk_eq_u32 s4, 0xffff | = | `s_cmp_eq_u32 s4, 0xffff`
gfx1201 | s_cmpk_lt_i32 s4, -3 | = | `s_cmp_lt_i32 s4, -3`
gfx1201 | s_cmpk_lt_i32 s4, 0xffff | = | `s_cmp_lt_i32 s4, (((0xffff) & 0xffff) ^ 0x8000) - 0x8000`
gfx942  | s_wait_loadcnt 2 | = | `s_waitcnt vmcnt(2)`
gfx1100 | s_wait_dscnt 1 | = | `s_waitcnt lgkmcnt(1)`
gfx1100 | s_wait_storecnt 0 | = | `s_waitcnt_vscnt null, 0`
gfx1201 | s_waitcnt_vscnt null, 3 | = | `s_wait_storecnt 3`
gfx942  | s_waitcnt_vscnt null, 3 | = | `s_waitcnt vmcnt(3)`
gfx942  | s_wait_kmcnt 0 | = | `s_waitcnt lgkmcnt(0)`
gfx942  | s_clause 3 | - | remove it
gfx1201 | v_add_f32 v1, v1, v1 row_bcast:15 row_mask:0xa | - | v_permlanex16_b32
gfx1201 | v_mov_b32 v1, v2 wave_shr:1 | - | v_writelane_b32
gfx942  | v_mov_b32 v1, v2 dpp8:[0,0,0,0,0,0,0,0] | - | came with RDNA
gfx942  | v_mov_b32_dpp v1, v2 row_xmask:4 | row_half_mirror | every lane must be active
gfx1201 | v_mov_b32_dpp v1, v2 row_newbcast:3 bound_ctrl:0 | `v_mov_b32_dpp v1, v2 row_share:3 bound_ctrl:0` | as off from gfx11
gfx1201 | v_cvt_f32_fp8 v1, v2 op_sel:[1,0] | `v_cvt_f32_fp8 v1, v2 byte_sel:2` | OCP
gfx942  | v_cvt_f32_fp8 v1, v2 op_sel:[0,1] | `v_cvt_f32_fp8_sdwa v1, v2 src0_sel:BYTE_1` | FNUZ
gfx950  | v_cvt_f32_bf8 v1, v2 byte_sel:3 | src0_sel:BYTE_3` | OCP
gfx1201 | v_cvt_pk_f32_fp8_sdwa v[2:3], v1 src0_sel:WORD_1 | `v_cvt_pk_f32_fp8 v[2:3], v1 op_sel:[1,0]`
gfx942  | v_cvt_pk_f32_fp8 v[2:3], v1 op_sel:[1,0] | src0_sel:WORD_1`
gfx1201 | v_cvt_f16_f32_sdwa v1, v2 dst_sel:WORD_1 | - | SDWA ended
gfx1201 | buffer_load_dword v1, v2, s[0:3], 0, offen | = | `buffer_load_dword v1, v2, s[0:3], null offen`
gfx1201 | buffer_load_dword v1, v2, s[0:3], 16 offen | `s_mov_b32 s95, 16` | in place of s95
gfx1201 | buffer_load_dword v1, v2, s[0:3], 0 offen glc | = | null offen scope:SCOPE_DEV` (op.buffer_load_b32_coherent)
gfx942  | global_load_dwordx3 v[2:4], v1, s[0:1] glc | - | its own cache bits
gfx942  | global_atomic_add_u32 v1, v2, v3, s[0:1] glc | = | `global_atomic_add v1, v2, v3, s[0:1] sc0`
gfx1201 | global_atomic_add v1, v2, v3, s[0:1] sc0 | = | th:TH_ATOMIC_RETURN scope:SCOPE_DEV`
gfx90a  | global_atomic_add v1, v2, v3, s[0:1] sc0 | = | s[0:1] glc`
gfx942  | s_load_b512 s[8:23], s[2:3], null | = | `s_load_dwordx16 s[8:23], s[2:3], 0`
gfx942  | buffer_load_d16_hi_b16 v1, v2, s[0:3], 0 idxen | buffer_load_short_d16_hi | other half
gfx803  | ds_load_b32 v1, v2 | M0 must hold | `s_mov_b32 m0, -1` | it overwrites M0
gfx942  | ds_read_b64 v[3:4], v1 | - | an even register
gfx803  | v_add_nc_u32 v1, v2, v3 | `v_add_u32 v1, vcc, v2, v3` | it overwrites VCC
gfx942  | v_add_u32 v1, vcc, v2, v3 | = | `v_add_co_u32 v1, vcc, v2, v3`
gfx1201 | v_addc_co_u32 v1, vcc, 0, v2, vcc | `v_add_co_ci_u32 v1, vcc_lo, 0, v2, vcc_lo` | wave=64
gfx1201:wave=64 | v_cmpx_eq_u32 vcc, 1, v2 | `v_cmpx_eq_u32 1, v2` | no longer written
gfx942  | v_cmpx_eq_u32_e64 1, v2 | `v_cmpx_eq_u32 1, v2` | it overwrites VCC
gfx942  | v_cndmask_b32 v1, 0, 1 | = | `v_cndmask_b32 v1, 0, 1, vcc`
gfx942  | v_mul_f16_e64 v1, 0x3dc5, v4 | = | `v_mul_f16 v1, 0x3dc5, v4`
gfx942  | v_mad_u32_u24 v1, v2, 512, v1 | `v_mov_b32 v255, 512`, then `v_mad_u32_u24 v1, v2, v255, v1`
gfx900  | v_mov_b64 v[4:5], v[8:9] | = | `v_mov_b32 v[4], v[8]`, then `v_mov_b32 v[4+1], v[8+1]`
gfx900  | v_mov_b64 v[5:6], v[4:5] | -
gfx1100 | v_dot4_i32_i8 v1, v2, v3, v4 | = | `v_dot4_i32_iu8 v1, v2, v3, v4 neg_lo:[1,1,0]`
gfx1100 | v_dot4c_i32_i8 v1, v2, v3 | = | `v_dot4_i32_iu8 v1, v2, v3, v1 neg_lo:[1,1,0]`
gfx942  | v_dot4_i32_iu8 v1, v2, v3, v4 | -
gfx1201 | v_dot2c_f32_f16 v1, v2, v3 | = | `v_dot2_f32_f16 v1, v2, v3, v1`
gfx1201 | v_mfma_f32_16x16x16f16 v[0:3], v[4:5], v[6:7], v[0:3] | - | lane layouts
gfx942  | v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7] | - | lane layouts
gfx1201 | s_cmp_eq_u32 1, src_vccz | - | overwrites SCC
gfx942  | v_mac_f32 v1, v2 | -
";

#[test]
fn each_instruction_gets_the_text_or_the_words_that_are_right() {
    let (prober, operations) = (sharing_prober("rustc"), Catalogue::builtin());
    let mut faults = Vec::new();
    for case in CASES.trim().lines() {
        let fields = Vec::from_iter(case.split(" | ").map(str::trim));
        let configs = [prober.target_database().config(fields[0]).unwrap()];
        let check = |text: &str| {
            let input = Arc::new(Probe::from_text("k", Lang::Amdgcn, text));
            let catalogue = Catalogue::from_iter([input.clone()]);
            (input, prober.probe(&catalogue, &configs).unwrap())
        };
        let (input, matrix) = check(fields[1]);
        let causes = causes(&input, &matrix, Some((&prober, &configs, &operations)));
        let hints = Vec::from_iter(causes.iter().flat_map(|cause| &cause.hints));
        let replacements = Vec::from_iter(hints.iter().filter_map(|hint| match hint {
            Hint::Replacement { text, differs, .. } => Some((text, differs)),
            _ => None,
        }));
        for (text, _) in &replacements {
            let status = check(text).1.configs[0].results["k"].status;
            assert_eq!(status, Status::Supported, "{case}: {text}");
        }
        let said = String::from_iter(hints.iter().map(|hint| format!("{hint}\n")));
        let holds = |part: &&str| match *part {
            "=" => matches!(replacements[..], [(_, differs)] if differs.is_empty()),
            "-" => replacements.is_empty(),
            part => said.contains(part),
        };
        if causes.len() != 1 || !fields[2..].iter().all(holds) {
            faults.push(format!("{case}\n{said}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The assembler reads an old name on a new chip, and tells which instruction that is.
#[test]
#[ignore = "needs llvm-mc 22"]
fn measured_renames_are_the_assemblers_own_aliases() {
    let data = std::fs::read_to_string(crate::common::repo("src/report/explain/renames.toml"));
    let data: toml::Table = toml::from_str(&data.unwrap()).unwrap();
    let texts = |list: &toml::Value| {
        Vec::from_iter(
            list.as_array()
                .unwrap()
                .iter()
                .map(|it| it.as_str().unwrap().to_owned()),
        )
    };
    let mut pairs = Vec::new();
    let families = data["family"].as_array().unwrap().iter();
    for family in families.filter(|it| it["source"].as_str().unwrap().starts_with("Measured")) {
        for prefix in texts(&family["prefixes"]) {
            for names in texts(&family["names"]) {
                let (new, old) = names.split_once(' ').unwrap();
                pairs.push((format!("{prefix}{new}"), format!("{prefix}{old}")));
            }
        }
    }
    let prober = sharing_prober("llvm-mc-22").encodings(true);
    let configs = ["gfx1100", "gfx1201"].map(|it| prober.target_database().config(it).unwrap());
    let old = Vec::from_iter(pairs.iter().map(|(_, old)| old.as_str()));
    let matrix = prober
        .mnemonics(&Catalogue::builtin(), &old, &configs)
        .unwrap();
    pairs.retain(|(new, old)| {
        let mut cells = matrix.configs.iter().map(|row| &row.results[old.as_str()]);
        !cells.any(|cell| cell.alias_of.as_deref() == Some(new))
    });
    assert_eq!(pairs, []);
}
