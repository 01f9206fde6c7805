//! The reader against LLVM's own, and against damage.

use super::{Header, Object, SymbolKind};
use crate::amdgpu::elf;
use crate::sys::Command;
use crate::target::{Family, Targets};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};
use std::collections::HashMap;
use std::time::Duration;

const KERNELS: &str = r#"
kernel void small(global int *out) { out[__builtin_amdgcn_workitem_id_x()] = 1; }

__attribute__((reqd_work_group_size(16, 4, 2)))
kernel void large(global int *out, short n, long m) {
    local volatile int tile[300];
    volatile int stack[50];
    stack[n] = __builtin_amdgcn_workitem_id_z() + __builtin_amdgcn_workgroup_id_y();
    tile[n] = stack[m];
#if __has_builtin(__builtin_amdgcn_mfma_f32_4x4x1f32)
    __asm volatile("" ::: "a20");
#endif
    __asm volatile("" ::: "v41", "s50");
    out[m] = tile[m];
}
"#;

const CALLS: &str = "
.text
.p2align 8
k:  s_getpc_b64 s[0:1]
    s_add_u32 s0, s0, far@rel32@lo+4
    s_add_u32 s0, s0, absent@rel32@lo+4
    s_branch far
.section .text.far,\"ax\"
    s_nop 0
.type far,@function
far: s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 2
.end_amdhsa_kernel
.amdhsa_kernel codeless
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 2
.end_amdhsa_kernel
";

fn run(line: &str, input: &[u8]) -> Vec<u8> {
    let mut words = line.split_whitespace();
    let command = Command::new(words.next().unwrap()).args(words);
    let finished = command.run_on(input, Duration::from_secs(120));
    assert_eq!(finished.ending.code(), Some(0), "{line}: {finished:?}");
    finished.stdout
}

fn compile(clang: &str, options: &str) -> Vec<u8> {
    let line = format!("{clang} --target=amdgcn-amd-amdhsa -nogpulib -x cl -cl-no-stdinc -O1");
    run(&format!("{line} {options} -c -o - -"), KERNELS.as_bytes())
}

fn assemble(target: &str, source: &str) -> Vec<u8> {
    let line = format!("clang-22 --target=amdgcn-amd-amdhsa -mcpu={target} -x assembler -c -o - -");
    run(&line, source.as_bytes())
}

fn link(object: &[u8], options: &str) -> Vec<u8> {
    run(
        &format!("ld.lld-22 -shared {options} /dev/stdin -o -"),
        object,
    )
}

/// The first number that follows each key in a tool's output.
fn numbers(text: &str) -> HashMap<&str, u32> {
    let pairs = text.lines().rev().filter_map(|line| {
        let mut words = line.split_whitespace().filter(|word| *word != "-");
        let key = words.next()?.trim_end_matches(':');
        Some((key, words.next()?.parse().ok()?))
    });
    pairs.collect()
}

fn agrees_with_llvm(bytes: &[u8], config: &str) {
    let text = |line| String::from_utf8(run(line, bytes)).unwrap();
    let object = Object::read(bytes).unwrap();
    let names = Vec::from_iter(object.kernels.iter().map(|kernel| kernel.name));
    assert_eq!(names, ["small", "large"], "{config}");
    let listing = text("llvm-objdump-22 -D -j .rodata /dev/stdin");
    let notes = text("llvm-readelf-22 --notes /dev/stdin");
    let descriptors = listing.split(".amdhsa_kernel ").skip(1);
    let metadata = notes.split("\n  - .a").skip(1);
    assert_eq!(
        [descriptors.clone().count(), metadata.clone().count()],
        [2; 2]
    );
    for ((kernel, descriptor), metadata) in object.kernels.iter().zip(descriptors).zip(metadata) {
        let read = object.config(&Targets::builtin(), Some(kernel)).unwrap();
        assert_eq!(read.name(), config);
        let symbol = (object.symbols.iter()).find(|symbol| symbol.name == kernel.name);
        assert_eq!(kernel.entry, Some(symbol.unwrap().address), "{config}");

        let (ours, theirs) = (&kernel.descriptor, numbers(descriptor));
        let of = |name: &str| theirs.get(&*format!(".amdhsa_{name}")).copied();
        let scratch = of("system_sgpr_private_segment_wavefront_offset");
        assert_eq!(
            scratch.or(of("enable_private_segment")),
            Some(ours.has_scratch.into())
        );
        assert_eq!(of("accum_offset"), ours.accum_offset, "{config}");
        let is_wave32 = of("wavefront_size32").map(|bit| bit == 1);
        assert!(
            is_wave32.is_none_or(|it| it == (ours.wave_size == 32)),
            "{config}"
        );
        for (name, value) in [
            ("group_segment_fixed_size", ours.lds_bytes),
            ("private_segment_fixed_size", ours.scratch_bytes),
            ("kernarg_size", ours.kernarg_bytes),
            ("next_free_vgpr", ours.vector_registers),
            ("next_free_sgpr", ours.sgprs.unwrap_or(8)),
            ("system_sgpr_workgroup_id_y", ours.group_ids[1].into()),
            ("system_vgpr_workitem_id", ours.item_ids - 1),
            ("uses_dynamic_stack", ours.has_dynamic_stack.into()),
        ] {
            assert_eq!(of(name), Some(value), "{config}: {name}");
        }
        let is_user = |name: &&str| name.starts_with("user_sgpr_");
        let mut enabled =
            Vec::from_iter(theirs.iter().filter(|it| *it.1 != 0).map(|it| &it.0[8..]));
        enabled.retain(|name| is_user(name) && *name != "user_sgpr_count");
        let mut inputs = Vec::from_iter(ours.inputs.iter().map(|it| it.name).filter(is_user));
        enabled.sort_unstable();
        inputs.sort_unstable();
        assert_eq!(inputs, enabled, "{config}");

        let metadata = format!(".a{metadata}");
        let (ours, theirs) = (kernel.metadata.as_ref().unwrap(), numbers(&metadata));
        assert_eq!(
            ours.arguments.len(),
            metadata.matches(".value_kind").count()
        );
        for (key, value) in [
            (".vgpr_count", ours.vgprs),
            (".agpr_count", ours.agprs),
            (".sgpr_count", ours.sgprs),
            (".vgpr_spill_count", ours.vgpr_spills),
            (".sgpr_spill_count", ours.sgpr_spills),
            (".group_segment_fixed_size", ours.lds_bytes),
            (".private_segment_fixed_size", ours.scratch_bytes),
            (".kernarg_segment_size", ours.kernarg_bytes),
            (".wavefront_size", ours.wave_size),
            (".max_flat_workgroup_size", ours.max_group_size),
        ] {
            assert_eq!(theirs.get(key).copied(), value, "{config}: {key}");
        }
    }
    let large = object.kernels[1].metadata.as_ref().unwrap();
    assert_eq!(large.required_group_size, Some([16, 4, 2]));
    let arguments = large.arguments.iter().map(|it| (it.offset, it.size));
    assert_eq!(Vec::from_iter(arguments)[..3], [(0, 8), (8, 2), (16, 8)]);
}

#[test]
#[ignore = "needs clang-22, lld-22 and llvm-22"]
fn descriptors_and_metadata_are_what_llvm_reads() {
    let targets = Targets::builtin();
    let current = (targets.iter()).filter(|it| it.family == Family::Amdgpu && it.current);
    for name in current
        .map(|target| &*target.name)
        .chain(["gfx803", "gfx11-generic"])
    {
        agrees_with_llvm(&compile("clang-22", &format!("-mcpu={name}")), name);
    }
    for (options, config) in [
        ("-mcpu=gfx90a:sramecc-:xnack+", "gfx90a:sramecc-:xnack+"),
        (
            "-mcpu=gfx942 -mllvm -amdgpu-kernarg-preload-count=2",
            "gfx942",
        ),
        (
            "-mcpu=gfx1100 -mwavefrontsize64 -mcumode",
            "gfx1100:cumode=on:wave=64",
        ),
    ] {
        agrees_with_llvm(
            &link(&compile("clang-22", options), "--strip-debug"),
            config,
        );
    }
}

#[test]
#[ignore = "needs clang-22"]
fn the_header_names_every_chip_that_clang_knows() {
    let list = Command::new("clang-22").args(["--target=amdgcn-amd-amdhsa", "-mcpu=help"]);
    let list = list.run(Duration::from_secs(60)).stderr;
    let chips = Vec::from_iter(list.split_whitespace().filter(|it| it.starts_with("gfx")));
    assert!(chips.len() > 40, "{list}");
    for chip in chips {
        let header = Header::read(&assemble(chip, "")[..elf::HEADER_BYTES]).unwrap();
        assert_eq!(header.target_id(), chip);
        assert_eq!(header.generic_version > 0, chip.ends_with("generic"));
    }
}

#[test]
#[ignore = "needs clang-14"]
fn old_versions_give_the_same_kernels() {
    let [v2, v3, v4] = [2, 3, 4].map(|version| {
        let options = format!("-mcpu=gfx906:sramecc-:xnack+ -mcode-object-version={version}");
        compile("clang-14", &options)
    });
    let newest = Object::read(&v4).unwrap();
    for (version, bytes) in [(2, &v2), (3, &v3)] {
        let old = Object::read(bytes).unwrap();
        assert_eq!(old.header.version, Some(version));
        assert_eq!(old.header.target_id(), "gfx906:sramecc-:xnack+");
        assert_eq!(old.kernels.len(), 2);
        for (own, new) in old.kernels.iter().zip(&newest.kernels) {
            assert_eq!((own.name, &own.descriptor), (new.name, &new.descriptor));
            let start =
                |object: &Object, at: u64| object.code[0].bytes[at as usize..][..16].to_vec();
            assert_eq!(
                start(&old, own.entry.unwrap()),
                start(&newest, new.entry.unwrap())
            );
        }
    }
}

#[test]
#[ignore = "needs clang-22"]
fn relocations_join_the_sections_and_list_what_is_missing() {
    let bytes = assemble("gfx900", CALLS);
    let object = Object::read(&bytes).unwrap();
    let far = (object.symbols.iter()).find(|symbol| symbol.kind == SymbolKind::Function);
    let far = far.unwrap().address;
    assert_eq!(object.code_at(far).unwrap().address + 4, far);
    let text = &object.code[0];
    assert!(object.code_at(text.addresses().end).is_none());
    assert_eq!(4 + elf::field(&text.bytes, 8, 4) as u64, far);
    assert_eq!(24 + 4 * elf::field(&text.bytes, 20, 2) as u64, far);
    assert_eq!(text.unresolved, [16]);
    assert_eq!(object.imports, ["absent", "codeless"]);
    let entries = Vec::from_iter(object.kernels.iter().map(|it| (it.name, it.entry)));
    assert_eq!(entries, [("codeless", None), ("k", Some(0))]);
}

#[test]
#[ignore = "needs clang-22 and lld-22"]
fn a_stripped_object_keeps_its_kernels_and_a_new_chip_is_read_from_the_metadata() {
    let mut bytes = link(&compile("clang-22", "-mcpu=gfx1201"), "--strip-all");
    bytes[0x30] = 0xfe;
    let object = Object::read(&bytes).unwrap();
    assert_eq!(object.header.chip, "gfx1201");
    let is_whole = |kernel: &&super::Kernel| kernel.entry.is_some() && kernel.metadata.is_some();
    assert_eq!(object.kernels.iter().filter(is_whole).count(), 2);
}

/// `PROPTEST_CASES` sets the number of cases.
#[test]
#[ignore = "needs clang-22 and lld-22"]
fn a_cut_or_damaged_object_is_an_error_or_stays_within_itself() {
    let relocatable = compile("clang-22", "-mcpu=gfx90a");
    for whole in [
        link(&relocatable, ""),
        assemble("gfx900", CALLS),
        relocatable,
    ] {
        for length in (0..whole.len()).step_by(7) {
            let table = elf::field(&whole, 0x28, 8) + 64 * elf::field(&whole, 0x3c, 2);
            if length < table {
                let error = Object::read(&whole[..length]).err().unwrap();
                assert!(error.contains("cut short or damaged"), "{length}: {error}");
            }
        }
        let value = prop_oneof![
            any::<u64>(),
            0..300u64,
            Just(u64::MAX),
            Just(i64::MAX as u64)
        ];
        // Most of what is interpreted is in the tables at the two ends.
        let place = prop_oneof![0..whole.len(), 0..64usize, whole.len() - 800..whole.len()];
        let changes = prop::collection::vec((place, value, 0..4u32), 1..5);
        let mut settings = ProptestConfig::default();
        (settings.cases, settings.failure_persistence) = (settings.cases * 8, None);
        let seeded = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        let damage = |changes: Vec<(usize, u64, u32)>| {
            let mut bytes = whole.clone();
            for &(at, value, size) in &changes {
                let width = 1 << size;
                let place = bytes[at / width * width..].iter_mut().take(width);
                place
                    .zip(value.to_le_bytes())
                    .for_each(|(old, new)| *old = new);
            }
            match Object::read(&bytes) {
                Err(error) => prop_assert!(error.contains("code object"), "{error}"),
                Ok(object) => {
                    let mut entries = object.kernels.iter().filter_map(|kernel| kernel.entry);
                    prop_assert!(entries.all(|entry| object.code_at(entry).is_some()));
                    let code = object.code.iter().map(|section| section.bytes.len());
                    prop_assert!(code.sum::<usize>() <= bytes.len());
                }
            }
            Ok(())
        };
        TestRunner::new_with_rng(settings, seeded)
            .run(&changes, damage)
            .unwrap();
    }
}

#[test]
fn a_header_that_cannot_be_read_says_why() {
    let mut good = [0; elf::HEADER_BYTES];
    good[..9].copy_from_slice(b"\x7fELF\x02\x01\x01\x40\x03");
    (good[0x12], good[0x30], good[0x31]) = (224, 0x4c, 0x0e);
    assert_eq!(
        Header::read(&good).unwrap().target_id(),
        "gfx942:sramecc+:xnack-"
    );
    for (at, byte, why) in [
        (0x12, 62, "not an AMD code object"),
        (4, 1, "not 64-bit"),
        (8, 5, "has version 7"),
        (0x30, 0, "names no chip"),
        (0x30, 0xfe, "number 0xfe"),
        (0x3c, 0, "lists no sections"),
        (0x3c, 1, "table of sections does not fit"),
    ] {
        let mut bad = good;
        bad[at] = byte;
        let error = Object::read(&bad).err().unwrap();
        assert!(error.contains(why), "{error}");
    }
}
