//! The rules of the descriptor: each finds its fault, and leaves the right twin alone.

use crate::common::sharing_prober;
use asmcaps::query::{Input, Verification, Verifier};
use asmcaps::{Config, Lang, Prober};

/// A kernel's source. Lines of the body, and settings, are divided by `;`.
struct Kernel {
    target: &'static str,
    body: String,
    descriptor: String,
    metadata: Option<String>,
}

fn kernel(target: &'static str, body: &str) -> Kernel {
    let offset = if target.starts_with("gfx90a") || target.starts_with("gfx94") {
        "; accum_offset 8"
    } else {
        ""
    };
    Kernel {
        target,
        body: body.into(),
        descriptor: format!(
            "user_sgpr_kernarg_segment_ptr 1; next_free_vgpr 8; next_free_sgpr 16{offset}"
        ),
        metadata: None,
    }
}

/// One line for each key, with the last of its values.
fn lines(prefix: &str, settings: &str) -> String {
    let pairs = settings
        .split(';')
        .filter_map(|it| it.trim().split_once(' '));
    let pairs = indexmap::IndexMap::<_, _>::from_iter(pairs);
    pairs
        .iter()
        .map(|(key, value)| format!("{prefix}{key} {value}\n"))
        .collect()
}

impl Kernel {
    fn with(mut self, settings: &str) -> Self {
        self.descriptor += &format!("; {settings}");
        self
    }

    fn described(mut self, keys: &str) -> Self {
        self.metadata = Some(format!(
            "symbol: k.kd; kernarg_segment_size: 8; kernarg_segment_align: 8; group_segment_fixed_size: 0;
             private_segment_fixed_size: 0; wavefront_size: 64; sgpr_count: 16; vgpr_count: 8;
             max_flat_workgroup_size: 256; {keys}"
        ));
        self
    }

    fn compiled(self) -> Self {
        self.described("vgpr_spill_count: 0; sgpr_spill_count: 0")
    }

    fn input(&self) -> Input {
        let (body, descriptor) = (
            self.body.replace(';', "\n"),
            lines(".amdhsa_", &self.descriptor),
        );
        let mut text = format!(
            ".text\n.globl k\n.p2align 8\n.type k,@function\nk:\n{body}\ns_endpgm\n\
             .rodata\n.p2align 6\n.amdhsa_kernel k\n{descriptor}.end_amdhsa_kernel\n"
        );
        if let Some(keys) = &self.metadata {
            let keys = lines("    .", keys);
            text += &format!(
                ".amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.kernels:\n  - .name: k\n{keys}...\n.end_amdgpu_metadata\n"
            );
        }
        Input::from_bytes("k.s", text).lang(Lang::Amdgcn)
    }

    fn run<T>(&self, work: impl FnOnce(Verifier, Config) -> T) -> T {
        static PROBER: std::sync::LazyLock<Prober> =
            std::sync::LazyLock::new(|| sharing_prober("rustc"));
        let config = PROBER.target_database().config(self.target).unwrap();
        work(Verifier::new(&PROBER), config)
    }

    /// Asserts the findings, each as its rule, a colon, and some words of its instruction or message.
    #[track_caller]
    fn finds(self, expected: &[&str]) -> Self {
        let verification =
            self.run(|verifier, config| verifier.verify(&self.input(), Some(&config)));
        let found = of_descriptors(&verification.unwrap());
        let fits = |(found, expected): (&String, &&str)| {
            let (rule, words) = expected.split_once(": ").unwrap();
            found.contains(&format!("[{rule}]")) && found.contains(words)
        };
        let all_fit = found.len() == expected.len() && found.iter().zip(expected).all(fits);
        assert!(all_fit, "{} `{}`: {found:#?}", self.target, self.body);
        self
    }

    #[track_caller]
    fn mends(self) {
        let mended = self.run(|verifier, config| verifier.mend(&self.input(), &[config]));
        let left = of_descriptors(&mended.unwrap().verifications[0]);
        assert_eq!(left, [""; 0], "{} `{}`", self.target, self.body);
    }
}

/// The bodies here leave out waits.
fn of_descriptors(verification: &Verification) -> Vec<String> {
    assert!(verification.lost.is_empty(), "{:?}", verification.lost);
    let own = verification
        .findings
        .iter()
        .filter(|it| it.insert.is_empty());
    own.map(ToString::to_string).collect()
}

#[test]
#[ignore = "needs a Rust whose LLVM knows gfx1250"]
fn vector_registers_are_counted_in_each_generations_blocks() {
    for (target, last) in [
        ("gfx900", 11),
        ("gfx1030", 15),
        ("gfx1201:wave=64", 11),
        ("gfx1250", 15),
    ] {
        let naming =
            |number| kernel(target, &format!("v_mov_b32 v{number}, 0")).with("next_free_vgpr 9");
        naming(last).finds(&[]);
        naming(last + 1)
            .finds(&[&format!("vgpr-count: asks for {} VGPRs", last + 1)])
            .mends();
    }
    kernel("gfx942", "v_mov_b32 v40, 0")
        .finds(&["vgpr-count: v40 is used"])
        .mends();
    kernel("gfx1250", "s_set_vgpr_msb 0x40; v_mov_b32 v1, 0")
        .finds(&["vgpr-count: v257"])
        .mends();
    kernel("gfx1030:wave=64", "v_mov_b32 v15, 0")
        .with("shared_vgpr_count 1")
        .finds(&[]);
    kernel("gfx900", "s_endpgm; v_mov_b32 v40, 0").finds(&[]);
}

#[test]
#[ignore = "needs a Rust whose LLVM knows gfx942"]
fn agprs_start_at_the_offset() {
    let both = |v, a| format!("v_mov_b32 v{v}, 0; v_accvgpr_write_b32 a{a}, 0");
    let shared = |v, a| kernel("gfx942", &both(v, a)).with("next_free_vgpr 16");
    shared(7, 7).finds(&[]);
    shared(7, 8)
        .finds(&["vgpr-count: asks for 8 AGPRs"])
        .mends();
    shared(8, 7)
        .finds(&["accum-offset: starts the AGPRs at 8"])
        .mends();
    shared(20, 9)
        .finds(&["vgpr-count: v20", "vgpr-count: a9"])
        .mends();
    kernel("gfx942", "v_mov_b32 v15, 0")
        .with("next_free_vgpr 16")
        .finds(&[]);
    kernel("gfx908", &both(7, 7)).finds(&[]);
    kernel("gfx908", &both(7, 8))
        .finds(&["vgpr-count: a8"])
        .mends();

    let shift = "v_mov_b32 v7, 1; v_lshlrev_b64 v[4:5], v7, 1";
    kernel("gfx90a", shift)
        .finds(&["last-vgpr-shift: v7"])
        .mends();
    kernel("gfx942", shift).finds(&[]);
}

#[test]
#[ignore = "needs a Rust whose LLVM knows gfx942"]
fn vcc_and_its_kin_take_the_last_sgprs() {
    let bare = |target, body| {
        kernel(target, body).with("reserve_vcc 0; reserve_flat_scratch 0; next_free_sgpr 12")
    };
    bare("gfx803", "s_mov_b32 s15, 0").finds(&[]);
    bare("gfx803", "s_mov_b32 s16, 0")
        .finds(&["sgpr-count: s16"])
        .mends();
    bare("gfx803", "s_mov_b32 s13, 0; v_cmp_eq_u32 vcc, 0, v0").finds(&[]);
    for register in ["s14", "s15", "s23"] {
        let body = format!("s_mov_b32 {register}, 0; v_cmp_eq_u32 vcc, 0, v0");
        for count in [12, 16] {
            let settings = format!("reserve_vcc 0; reserve_flat_scratch 0; next_free_sgpr {count}");
            (kernel("gfx803", &body).with(&settings))
                .finds(&["sgpr-count: VCC takes"])
                .mends();
        }
    }
    bare("gfx803", "s_mov_b32 s10, 0; s_mov_b64 flat_scratch, 0")
        .finds(&["sgpr-count: the last 6"])
        .mends();
    bare("gfx900:xnack+", "s_mov_b32 s12, 0")
        .finds(&["sgpr-count: the last 4"])
        .mends();
    kernel("gfx942", "s_mov_b32 s17, 0").finds(&[]);
    kernel("gfx942", "s_mov_b32 s18, 0")
        .finds(&["sgpr-count: the last 6"])
        .mends();
    kernel("gfx1030", "s_mov_b32 s105, 0").finds(&[]);
}

#[test]
#[ignore = "needs a Rust whose LLVM knows gfx942"]
fn what_a_callee_uses_counts() {
    for start in ["s_waitcnt 0", "s_nop 0"] {
        let body = format!(
            "s_call_b64 s[30:31], f; s_endpgm; .type f,@function; f: {start}; v_mov_b32 v40, 0
             scratch_store_dword off, v0, s32 offset:16; s_waitcnt 0; s_setpc_b64 s[30:31]"
        );
        let caller = kernel("gfx942", &body)
            .with("next_free_sgpr 33; enable_private_segment 1; private_segment_fixed_size 16");
        caller.finds(&["vgpr-count: v40", "scratch-size: at least 20 bytes"]);
    }
}

#[test]
#[ignore = "needs a Rust whose LLVM knows gfx1201"]
fn lds_is_short_unless_a_launch_is_expected_to_add_it() {
    let sized = |target, body| kernel(target, body).with("group_segment_fixed_size 1024");
    sized("gfx942", "ds_read_b128 v[4:7], v0 offset:1008").finds(&[]);
    sized("gfx942", "ds_read_b128 v[4:7], v0 offset:1012").finds(&["lds-size: at least 1028"]);
    sized("gfx942", "ds_write2st64_b32 v0, v0, v0 offset1:4").finds(&["lds-size: at least 1028"]);
    sized("gfx1201", "v_mov_b32 v3, 1024; ds_load_u8 v4, v3").finds(&["lds-size: at least 1025"]);
    sized(
        "gfx1201",
        "v_mov_b32 v3, -8; ds_load_b32 v4, v3 offset:1028",
    )
    .finds(&[]);

    let store = || kernel("gfx942", "ds_write_b32 v0, v0");
    store()
        .finds(&["lds-size: asks for none"])
        .compiled()
        .finds(&[]);
    store()
        .described("args: [{.offset: 0, .size: 4, .value_kind: dynamic_shared_pointer}]")
        .finds(&[]);
    kernel(
        "gfx942",
        "ds_bpermute_b32 v3, v0, v0; ds_swizzle_b32 v4, v0",
    )
    .finds(&[]);
    kernel("gfx942", "v_mov_b32 v3, 0x10000; ds_write_b32 v3, v0")
        .compiled()
        .finds(&["chip-limit: has 65536"]);
}

#[test]
#[ignore = "needs a Rust whose LLVM knows gfx1201"]
fn scratch_has_to_be_enabled_and_large_enough() {
    let at = |offset| {
        kernel(
            "gfx1201",
            &format!("scratch_store_b64 off, v[4:5], off offset:{offset}"),
        )
    };
    let sixteen = "private_segment_fixed_size 16; enable_private_segment 1";
    at(8).with(sixteen).finds(&[]);
    at(12)
        .with(sixteen)
        .finds(&["scratch-size: at least 20"])
        .with("uses_dynamic_stack 1")
        .finds(&[]);
    at(8)
        .with("private_segment_fixed_size 16")
        .finds(&["scratch-size: does not enable"])
        .mends();
    at(0)
        .with("enable_private_segment 1")
        .finds(&["scratch-size: asks for none"]);

    let older =
        "user_sgpr_private_segment_buffer 1; system_sgpr_private_segment_wavefront_offset 1";
    let store = "buffer_store_dword v0, off, s[0:3], s7 offset:16";
    kernel("gfx900", store)
        .with(older)
        .finds(&["scratch-size: asks for none"]);
    kernel(
        "gfx900",
        &format!("s_load_dwordx4 s[0:3], s[4:5], 0; {store}"),
    )
    .with(older)
    .finds(&[]);
}

#[test]
#[ignore = "needs a Rust whose LLVM knows gfx1201"]
fn the_group_id_is_only_where_the_chip_puts_it() {
    let from = |target, id: &str| {
        let body = format!(
            "s_mov_b32 s8, {id}; v_lshl_or_b32 v3, s8, 8, v0; global_store_dword v3, v0, s[0:1]"
        );
        kernel(target, &body)
    };
    from("gfx942", "s2").finds(&[]);
    from("gfx942", "s3")
        .finds(&["unset-input: workgroup_id_x in s2"])
        .compiled()
        .finds(&["unset-input: s3 is read"]);
    from("gfx1100", "s2")
        .finds(&[])
        .with("user_sgpr_count 15")
        .finds(&["unset-input: workgroup_id_x in s15"]);
    from("gfx1100", "ttmp9").finds(&["unset-input: ttmp9 is read"]);
    from("gfx1201", "s2").finds(&["unset-input: ids in ttmp9"]);
    from("gfx1201", "ttmp9")
        .finds(&[])
        .with("system_sgpr_workgroup_id_x 0")
        .finds(&["unset-input: id in x"])
        .mends();
    from("gfx1201", "ttmp7")
        .finds(&["unset-input: id in y or z"])
        .with("system_sgpr_workgroup_id_y 1")
        .finds(&[]);
    let z = kernel("gfx1201", "s_lshr_b32 s4, ttmp7, 16; s_cmp_eq_u32 s4, 0")
        .with("system_sgpr_workgroup_id_y 1");
    z.finds(&["unset-input: id in z"]).mends();

    let dual = "v_dual_mov_b32 v4, 0 :: v_dual_mov_b32 v3, s2; global_store_b32 v4, v3, s[0:1]";
    kernel("gfx1201", dual).finds(&["unset-input: s2 is read"]);
    let load = || kernel("gfx942", "s_load_dword s8, s[4:5], 0");
    load().finds(&["unset-input: kernarg_segment_ptr in s[0:1]"]);
    load().with("user_sgpr_kernarg_preload_length 4").finds(&[]);
}

#[test]
#[ignore = "needs a Rust whose LLVM knows gfx942"]
fn the_item_ids_are_packed_or_apart_as_the_chip_has_them() {
    let apart = |target| kernel(target, "v_cmp_eq_u32 vcc, 0, v1");
    let packed = |target| kernel(target, "v_bfe_u32 v3, v0, 10, 10; v_cmp_eq_u32 vcc, 0, v3");
    let y = "system_vgpr_workitem_id 1";
    apart("gfx908")
        .finds(&["unset-input: id in y"])
        .with(y)
        .finds(&[]);
    apart("gfx942")
        .with(y)
        .finds(&["unset-input: packs the work-item's ids"]);
    packed("gfx942").finds(&["unset-input: id in y"]).mends();
    packed("gfx908")
        .with(y)
        .finds(&["unset-input: passes it in v1"]);
}

#[test]
#[ignore = "needs a Rust whose LLVM knows gfx942"]
fn unset_registers_may_be_moved_about_or_set_on_one_path() {
    for body in [
        "v_mov_b32 v3, s9; v_writelane_b32 v1, s8, 0; v_mov_b32_dpp v2, v0 row_shr:1; v_cmp_eq_u32 vcc, v1, v2",
        "s_cmp_eq_u32 s2, 0; s_cbranch_scc1 join; s_mov_b32 s8, 0; join: s_cmp_eq_u32 s8, 0",
        "again: s_cmp_eq_u32 s8, 0; s_mov_b32 s8, 1; s_cbranch_scc1 again",
        "s_andn2_b64 s[8:9], s[8:9], exec; s_or_b64 s[8:9], s[8:9], vcc; s_cmp_eq_u64 s[8:9], 0",
        "v_mad_u64_u32 v[4:5], vcc, v0, 3, v[0:1]; v_cmp_eq_u32 vcc, 0, v4",
        "v_xor_b32 v1, v1, v1; v_cmp_eq_u32 vcc, 0, v1",
    ] {
        kernel("gfx942", body).finds(&[]);
    }
    let idle = kernel("gfx942", "s_lshl_b32 s8, s3, 8");
    idle.finds(&["unset-input: s3 is read"])
        .compiled()
        .finds(&[]);
    kernel("gfx900", "s_add_u32 s0, s0, s7")
        .with("user_sgpr_private_segment_buffer 1")
        .finds(&[]);
}

#[test]
#[ignore = "needs a Rust whose LLVM knows gfx1100"]
fn the_wave_size_has_to_suit_the_masks() {
    let (narrow, wide) = (
        "s_and_saveexec_b32 s8, vcc_lo",
        "s_and_saveexec_b64 s[8:9], vcc",
    );
    kernel("gfx1100", narrow)
        .finds(&[])
        .with("wavefront_size32 0")
        .finds(&["wave-size: waves of 64"]);
    kernel("gfx1100:wave=64", wide)
        .finds(&[])
        .with("wavefront_size32 1")
        .finds(&["wave-size: waves of 32"]);
    kernel("gfx1100:wave=64", narrow).finds(&["wave-size: only 32 lanes"]);
    kernel("gfx1100", wide).finds(&["wave-size: 64 lanes"]);
    kernel("gfx1100", "s_mov_b64 exec, -1").finds(&[]);
    kernel("gfx900", "s_and_b32 exec_lo, exec_lo, s2").finds(&[]);
}

#[test]
#[ignore = "needs a Rust whose LLVM knows gfx950"]
fn the_chip_has_limits() {
    let empty = |target, settings| kernel(target, "").with(settings);
    empty("gfx942", "group_segment_fixed_size 65540").finds(&["chip-limit: allows 65536"]);
    empty(
        "gfx950",
        "group_segment_fixed_size 65540; accum_offset 4; next_free_vgpr 512",
    )
    .finds(&[]);
    empty("gfx1100", "next_free_vgpr 257").finds(&["chip-limit: allows 256"]);
    empty("gfx942", "user_sgpr_count 17").finds(&["chip-limit: allows 16"]);
    empty("gfx942", "private_segment_fixed_size 131057").finds(&["chip-limit: allows 131056"]);
    let second = "s_endpgm; other: s_endpgm; .rodata; .p2align 6; .amdhsa_kernel other
        .amdhsa_next_free_vgpr 1; .amdhsa_next_free_sgpr 1; .end_amdhsa_kernel; .text";
    let elsewhere = second.replace("other:", ".section .text.other,\"ax\"; other:");
    kernel("gfx900", &elsewhere).finds(&["alignment: .p2align 8"]);
    kernel("gfx900", second).finds(&["alignment: .p2align 8"]);
}

#[test]
#[ignore = "needs a Rust whose LLVM knows gfx942"]
fn metadata_has_to_agree_where_there_is_any() {
    let with = |keys| kernel("gfx942", "v_mov_b32 v7, 0; s_mov_b32 s9, 0").described(keys);
    with("").finds(&[]);
    with("")
        .with("group_segment_fixed_size 64")
        .finds(&["metadata: says 0 bytes of LDS"])
        .mends();
    with("")
        .with("kernarg_size 16")
        .finds(&["metadata: says 8 bytes of arguments"])
        .mends();
    with("wavefront_size: 32").finds(&["metadata: says 32 lanes"]);
    for (keys, words) in [
        ("group_segment_fixed_size: 64", "asks for 0"),
        ("private_segment_fixed_size: 64", "bytes of scratch"),
        ("vgpr_count: 7", "the code uses 8"),
        ("vgpr_count: 9", "asks for 8"),
        ("sgpr_count: 9", "the code uses 10"),
        (
            "args: [{.offset: 8, .size: 4, .value_kind: by_value}]",
            "ends at 12",
        ),
    ] {
        with(keys).finds(&[&format!("metadata: {words}")]).mends();
    }
}
