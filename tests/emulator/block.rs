//! The kernel block: what it brings in, and the code that it writes.

use crate::chip::{CHIPS, Chip};
use crate::code_object::CodeObject;
use crate::common::repo;
use crate::launch::{Argument, input, output, places, value};
use crate::machine::POISON;
use crate::numbers::{F16, floats, seeded};
use crate::operations::lanes::combiner;
use proptest::prelude::RngExt;

fn build(chip: Chip, template: &str, options: &str) -> CodeObject {
    chip.build_file(
        &repo(&format!("tests/emulator/block/{template}.s.j2")),
        options,
    )
}

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_arguments_of_every_type_arrive_in_any_order() {
    let mut random = seeded();
    let kernels = [
        (
            "narrow_first",
            "u8 i64 i8 i16 f32 u16 f64 f16 bf16 i32 u8 i8 u64 u32 i16",
        ),
        ("bytes", "i8 u8 i8 i8 u8"),
        ("many", &"u32 i64 ".repeat(9)),
    ];
    for chip in CHIPS {
        let object = build(chip, "arguments", "");
        for (kernel, types) in kernels {
            let (mut arguments, mut wanted) = (Vec::new(), Vec::<u32>::new());
            for kind in types.split_whitespace() {
                let bits: u32 = kind
                    .trim_start_matches(char::is_alphabetic)
                    .parse()
                    .unwrap();
                // With its top bit set, a narrow one shows how it was widened.
                let top = random.random::<u64>() | 1 << 63;
                let widened = match kind.starts_with('i') {
                    true => (top as i64 >> (64 - bits)) as u64,
                    false => top >> (64 - bits),
                };
                arguments.push(Argument::Value(
                    widened.to_le_bytes()[..bits as usize / 8].into(),
                ));
                wanted.extend(
                    [widened as u32, (widened >> 32) as u32]
                        .iter()
                        .take(bits.div_ceil(32) as usize),
                );
            }
            let mut out = vec![0_u32; wanted.len()];
            arguments.insert(1, output(&mut out));
            object.launch(kernel, [1, 1, 1], &mut arguments);
            assert_eq!(out, wanted, "{kernel} on {chip}");
        }
        // It uses only the last two of its arguments, and the next kernel has none.
        let (unused, mut out) = ([0_u8], [0_u32]);
        let arguments = &mut [
            input(&unused),
            value(1_u8),
            value(2_u64),
            value(77_u16),
            output(&mut out),
        ];
        object.launch("sparse", [1, 1, 1], arguments);
        assert_eq!(out, [77], "{chip}");
        object.launch("nothing", [2, 1, 1], &mut []);
    }
}

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_every_work_item_has_its_ids() {
    let forms = ["--flag cov=4", "--flag cov=6 --set overwrite=true"];
    for (chip, options) in CHIPS
        .into_iter()
        .flat_map(|chip| forms.map(|it| (chip, it)))
    {
        let object = build(chip, "ids", options);
        for (kernel, size) in [
            ("line", [200, 1, 1]),
            ("sheet", [16, 9, 1]),
            ("slab", [1, 3, 50]),
            ("cube", [7, 5, 3]),
            ("full", [8, 8, 16]),
        ] {
            assert_eq!(object.group_size(kernel), size);
            let (grid, mut wanted) = ([2, 3, 2], Vec::new());
            for group in places(grid) {
                for (index, item) in places(size).enumerate() {
                    wanted.extend([&item[..], &group, &[(index / chip.wave) as u32]].concat());
                }
            }
            let mut out = vec![0_u32; wanted.len()];
            object.launch(kernel, grid, &mut [output(&mut out)]);
            assert!(
                out == wanted,
                "{kernel} on {chip} {options}: {:?}",
                out.chunks(7).zip(wanted.chunks(7)).find(|(a, b)| a != b)
            );
        }
    }
}

/// The descriptor and the entry sequence differ with each set of ids that is used.
#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_an_id_arrives_without_the_others() {
    for chip in CHIPS {
        let object = build(chip, "one_id", "");
        let (size, grid) = ([9, 5, 3], [2, 3, 4]);
        let ids = [
            "item_x", "item_y", "item_z", "group_x", "group_y", "group_z", "wave",
        ];
        let counts = [&size[..], &grid, &[135_usize.div_ceil(chip.wave)]].concat();
        for (kernel, count) in ids.into_iter().zip(counts) {
            let mut out = vec![0_u32; count];
            object.launch(kernel, grid, &mut [output(&mut out)]);
            assert_eq!(out, Vec::from_iter(0..count as u32), "{kernel} on {chip}");
        }
    }
}

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_regions_nest_and_give_their_lanes_back() {
    for chip in CHIPS {
        let object = build(chip, "control", "");
        for (low, high) in [(0, 0), (3, 70), (40, 41), (0, 1000), (90, 20)] {
            let mut out = [0_u32; 100];
            object.launch(
                "regions",
                [1, 1, 1],
                &mut [output(&mut out), value(low), value(high)],
            );
            let wanted = (0..100_u32).map(|id| {
                let (outer, inner) = (id >= low, id >= low && id < high);
                let reached = [
                    outer,
                    inner,
                    inner && id % 2 == 1,
                    inner && low == 3,
                    outer,
                    low < high,
                    low < high && id > 80,
                    true,
                ];
                reached
                    .into_iter()
                    .zip(0..)
                    .map(|(it, bit)| u32::from(it) << bit)
                    .sum::<u32>()
            });
            assert_eq!(out[..], Vec::from_iter(wanted), "{chip}, {low} to {high}");
        }
    }
}

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_loops_make_their_trips() {
    let sum = |start: u32, end: u32, step: u32| {
        (start..end)
            .step_by(step as usize)
            .map(|it| it + 1)
            .sum::<u32>()
    };
    for chip in CHIPS {
        let object = build(chip, "control", "");
        for (start, end, step) in [
            (0, 0, 1),
            (5, 2, 1),
            (0, 1, 1),
            (3, 50, 7),
            (1, 65, 32),
            (0, 130, 64),
        ] {
            let mut out = [0_u32; 400];
            let arguments = &mut [output(&mut out), value(start), value(end), value(step)];
            object.launch("loops", [1, 1, 1], arguments);
            let wanted = (0..100).flat_map(|id| {
                let nested =
                    (0..3).flat_map(|outer| (outer..id % 8).map(|inner| sum(start, inner, 1)));
                [
                    sum(start, end, step),
                    sum(id, end, step),
                    if id < end { sum(start, id, 9) } else { 0 },
                    nested.sum(),
                ]
            });
            assert_eq!(
                out[..],
                Vec::from_iter(wanted),
                "{chip}, {start} to {end} by {step}"
            );
        }
    }
}

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_a_reduction_gives_every_work_item_the_groups_result() {
    let kinds = "sum_f32 min_f32 max_f32 sum_u32 min_u32 max_u32 min_i32 max_i32".split(' ');
    let mut random = seeded();
    for chip in CHIPS {
        let object = build(chip, "reduce", "");
        let mut out = [0_u32; 192];
        object.launch("again", [1, 1, 1], &mut [output(&mut out)]);
        let wanted = (0..3).fold(0, |value, _| (0..192).map(|index| index + value).sum());
        assert_eq!(out, [wanted; 192], "{chip}");

        for waves in [1, 3, 16] {
            let items = waves * chip.wave;
            // Sums of these are exact. The groups have positive, negative and mixed ones.
            let mut whole = |range| {
                Vec::from_iter((0..items).map(|_| {
                    (random.random_range(std::ops::Range::<i16>::clone(&range)) as f32).to_bits()
                }))
            };
            let values = [1..9999, -9999..-1, -9999..9999].map(&mut whole).concat();
            let mut out = vec![0_u32; 8 * values.len()];
            object.launch(
                &format!("waves_{waves}"),
                [3, 1, 1],
                &mut [input(&values), output(&mut out)],
            );
            for (values, out) in values.chunks(items).zip(out.chunks(8 * items)) {
                let reduce = |kind| {
                    values
                        .iter()
                        .copied()
                        .reduce(combiner(kind).unwrap())
                        .unwrap()
                };
                let wanted = Vec::from_iter(kinds.clone().map(reduce));
                out.chunks(8)
                    .for_each(|got| assert_eq!(got, wanted, "{waves} waves on {chip}"));
            }
        }
    }
}

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_a_matrix_layout_places_every_element() {
    const K: usize = 32;
    let mut random = seeded();
    let [a, b] = [(); 2]
        .map(|()| Vec::from_iter(floats(&mut random, 16 * K, 9.0).iter().map(|it| it.round())));
    let dot = |index: usize| {
        (0..K)
            .map(|k| a[index / 16 * K + k] * b[index % 16 * K + k])
            .sum::<f32>()
    };
    let wanted = Vec::from_iter((0..256).map(dot));

    type Encode = fn(f32) -> Vec<u8>;
    let half: Encode = |it| F16.encode(it.into()).to_le_bytes()[..2].into();
    let single: Encode = |it| it.to_le_bytes().into();
    for chip in CHIPS
        .into_iter()
        .filter(|chip| chip.runs_matrix_instructions())
    {
        let mut forms = vec![("--set type=f16", half)];
        if chip.has_unified_registers() {
            forms.push(("--set type=f16 --variant op.mma_f16=mfma_agpr", half));
            forms.push(("--set type=f32", single));
        }
        for (options, encode) in forms {
            let [a, b] = [&a, &b].map(|it| Vec::from_iter(it.iter().copied().flat_map(encode)));
            let mut c = [0; 256];
            build(chip, "matrix", options).launch(
                "tile",
                [1, 1, 1],
                &mut [input(&a), input(&b), output(&mut c)],
            );
            assert_eq!(c.map(f32::from_bits)[..], wanted, "{chip} {options}");
        }
    }
}

/// This reaches the chips whose matrix instructions the emulator cannot run.
#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_matrix_coordinates_are_those_of_each_generation() {
    let has_matrices = |chip: &Chip| !["gfx900", "gfx906"].contains(&chip.name);
    for chip in CHIPS.into_iter().filter(has_matrices) {
        let (elements, quarters) = (256 / chip.wave as u32, chip.wave as u32 / 16);
        let wanted = (0..chip.wave as u32).flat_map(|lane| {
            let quarter = lane / 16;
            let (first_k, first_row, step) = match chip.model() {
                "rdna3" => (0, quarter, quarters),
                "rdna4" => (quarter * elements, quarter % 2 * 8 + quarter / 2 * 4, 1),
                _ => (
                    quarter * if chip.name == "gfx950" { 8 } else { 4 },
                    quarter * 4,
                    1,
                ),
            };
            let rows = (0..elements).map(move |element| first_row + element * step);
            [lane % 16, first_k].into_iter().chain(rows)
        });
        let wanted = Vec::from_iter(wanted);
        let mut out = vec![0_u32; wanted.len()];
        build(chip, "coordinates", "").launch("coordinates", [1, 1, 1], &mut [output(&mut out)]);
        assert_eq!(out, wanted, "{chip}");
    }
}

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_registers_and_lds_arrays_keep_their_values() {
    for chip in CHIPS {
        let object = build(chip, "storage", "");
        let mut out = [0_u32; 16];
        object.launch(
            "registers",
            [1, 1, 1],
            &mut [output(&mut out), value(115_u32)],
        );
        assert_eq!(out[..], Vec::from_iter(100..116), "{chip}");

        // Each work-item reads what the one at the other end wrote, so the barrier matters.
        let wanted = Vec::from_iter((0..192).rev().flat_map(|id| [id, id + 1000, 191]));
        let mut out = [0_u32; 3 * 192];
        object.launch("arrays", [2, 1, 1], &mut [output(&mut out)]);
        assert_eq!(out[..], wanted, "{chip}");
        object.launch("arrays_unguarded", [1, 1, 1], &mut [output(&mut out)]);
        assert!(out.contains(&POISON), "{chip}");
    }
}
