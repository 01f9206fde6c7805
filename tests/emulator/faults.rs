//! Wrong kernels must show as wrong, or the other tests would prove little.

use crate::chip::{Chip, GFX942, GFX1100, GFX1201};
use crate::launch::{output, value};
use crate::machine::POISON;

/// Runs BODY, and then each lane stores v1 at out[lane]. There is a gap before its last argument.
const KERNEL: &str = r#"
.amdgcn_target "amdgcn-amd-amdhsa--{{ target.id }}"
.text
.globl test
.p2align 8
.type test, @function
test:
  {{ op.s_load_b128("s[8:11]", "s[0:1]", 0) }}
  v_lshlrev_b32 v2, 2, v0
  BODY
  {{ op.global_store_b32("v1", "v2", "s[8:9]") }}
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel test
  .amdhsa_kernarg_size 16
  .amdhsa_group_segment_fixed_size {{ 4 * wave }}
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_system_sgpr_workgroup_id_x 1
  {{ ".amdhsa_accum_offset 4" if has("kernel.accum_offset") else "" }}
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 16
  .amdhsa_float_denorm_mode_32 3
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: test
    .symbol: test.kd
    .args:
      - { .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .offset: 12, .size: 4, .value_kind: by_value }
    .kernarg_segment_size: 16
    .kernarg_segment_align: 8
    .group_segment_fixed_size: {{ 4 * wave }}
    .private_segment_fixed_size: 0
    .wavefront_size: {{ wave }}
    .max_flat_workgroup_size: {{ wave }}
    .reqd_workgroup_size: [{{ wave }}, 1, 1]
    .sgpr_count: 22
    .vgpr_count: 4
.end_amdgpu_metadata
"#;

/// What the last of 3 × 2 work-groups stores, given the argument 77.
fn stored(chip: Chip, body: &str) -> Result<u32, String> {
    // Some of these are faults that `gen` would not let through.
    let object = chip.build(
        &KERNEL.replace("BODY", body),
        "--allow unset-input --allow vgpr-count --allow lds-size --allow metadata",
    );
    let mut out = vec![0; chip.wave];
    object.try_launch("test", [3, 2, 1], &mut [output(&mut out), value(77_u32)])?;
    Ok(out[0])
}

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_an_id_from_the_wrong_place_is_poison() {
    for (chip, right, wrong) in [(GFX942, "s2", "ttmp9"), (GFX1201, "ttmp9", "s2")] {
        let read = |register| stored(chip, &format!("v_mov_b32 v1, {register}")).unwrap();
        assert_eq!(read(right), 2, "{chip}");
        // The others would hold y, which the descriptor does not enable.
        assert_eq!(
            [wrong, "s3", "ttmp7", "v1"].map(read),
            [POISON; 4],
            "{chip}"
        );
    }
}

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_an_argument_from_the_wrong_offset_and_fresh_lds_are_poison() {
    assert_eq!(stored(GFX942, "v_mov_b32 v1, s11"), Ok(77));
    assert_eq!(stored(GFX942, "v_mov_b32 v1, s10"), Ok(POISON));
    // The work-group before this one left a value there.
    let reused = "ds_read_b32 v1, v2\nds_write_b32 v2, v0";
    assert_eq!(stored(GFX942, reused), Ok(POISON));
}

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_an_access_out_of_bounds_is_a_fault() {
    let descriptor = "{{ op.buffer_descriptor(12, 8, 4096) }}\n";
    let unchecked = format!("{descriptor}buffer_store_dword v0, v2, s[12:15], 0 offen offset:4");
    for (chip, body, fault) in [
        (
            GFX942,
            "global_load_dword v1, v2, s[8:9] offset:4",
            "outside every buffer",
        ),
        (
            GFX1201,
            "global_store_b32 v2, v0, s[8:9] offset:-4",
            "outside every buffer",
        ),
        (
            GFX1100,
            "s_load_b32 s12, s[0:1], 16",
            "outside every buffer",
        ),
        (
            GFX942,
            "ds_read_b32 v1, v2 offset:4",
            "outside the 256 bytes of LDS",
        ),
        (GFX942, &unchecked, "guard zone"),
        (GFX942, "v_mov_b32 v4, 0", "beyond the descriptor's count"),
        (GFX1100, "again: s_cbranch_execnz again", "does not end"),
    ] {
        let outcome = stored(chip, body);
        assert!(
            outcome.as_ref().is_err_and(|it| it.contains(fault)),
            "{body}: {outcome:?}"
        );
    }
}

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_a_lost_carry_is_a_fault() {
    let there_and_back = |carry: &str| {
        let back = "s_sub_u32 s8, s8, 256\ns_subb_u32 s9, s9, 0\nv_mov_b32 v1, 5";
        stored(GFX942, &format!("s_add_u32 s8, s8, 256\n{carry}\n{back}"))
    };
    assert_eq!(there_and_back("s_addc_u32 s9, s9, 0"), Ok(5));
    assert!(there_and_back("").is_err());
}
