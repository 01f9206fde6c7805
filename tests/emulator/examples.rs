//! The example kernels against references that are computed here.

use crate::chip::{CHIPS, Chip};
use crate::code_object::CodeObject;
use crate::common::repo;
use crate::launch::{input, output, value};
use crate::numbers::{F16, floats, seeded};
use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

fn build(chip: Chip, kernel: &str, options: &str) -> CodeObject {
    let path = repo(&format!("examples/kernels/{kernel}.s.j2"));
    chip.build_file(&path, options)
}

/// A gemm with the fallback, and with each form of matrix instruction that the emulator can run.
fn gemms(kernel: &str) -> Vec<(String, CodeObject)> {
    let mut built = Vec::new();
    for chip in CHIPS {
        let mut forms = vec!["--set matrix=false"];
        if chip.runs_matrix_instructions() {
            forms.push("");
        }
        if chip.has_unified_registers() {
            // It is the one that gfx908 gets.
            forms.push("--variant op.mma_f16=mfma_agpr");
        }
        let build = |form| (format!("{chip} {form}"), build(chip, kernel, form));
        built.extend(forms.into_iter().map(build));
    }
    built
}

/// Lengths that end just before, at and just after a wave and a work-group, and some that end nowhere near.
fn awkward_lengths(object: &CodeObject, kernel: &str) -> Vec<usize> {
    let (wave, group) = (object.chip.wave, object.group_size(kernel)[0]);
    let mut lengths = vec![1, 2, 7, 3 * group + 37];
    lengths.extend([wave, group].iter().flat_map(|it| [it - 1, *it, it + 1]));
    lengths.sort();
    lengths.dedup();
    lengths
}

fn halves(random: &mut TestRng, count: usize, limit: f32) -> Vec<u16> {
    let floats = floats(random, count, limit).into_iter();
    floats.map(|it| F16.encode(it.into()) as u16).collect()
}

fn widened(halves: &[u16]) -> Vec<f64> {
    Vec::from_iter(halves.iter().map(|&half| F16.decode(half.into())))
}

/// Each result must be within `relative` of its reference's size, plus `absolute`.
#[track_caller]
fn assert_close<T: Copy + Into<f64>>(
    got: &[T],
    wanted: &[f64],
    [relative, absolute]: [f64; 2],
    what: &str,
) {
    assert_eq!(got.len(), wanted.len());
    for (index, (&got, wanted)) in got.iter().zip(wanted).enumerate() {
        let got: f64 = got.into();
        assert!(
            (got - wanted).abs() <= relative * wanted.abs() + absolute,
            "{what}: element {index} is {got}, and should be {wanted}"
        );
    }
}

fn bits(floats: &[f32]) -> Vec<u32> {
    Vec::from_iter(floats.iter().map(|it| it.to_bits()))
}

fn singles(bits: &[u32]) -> Vec<f32> {
    Vec::from_iter(bits.iter().map(|&it| f32::from_bits(it)))
}

/// a × bᵀ, for rows of `k`.
fn product(a: &[u16], b: &[u16], k: usize) -> Vec<f64> {
    let (a, b) = (widened(a), widened(b));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum();
    let rows = a
        .chunks(k)
        .flat_map(|a| b.chunks(k).map(move |b| dot(a, b)));
    rows.collect()
}

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_softmax() {
    let mut random = seeded();
    for chip in CHIPS {
        let object = build(chip, "softmax", "");
        for n in awkward_lengths(&object, "softmax") {
            // The exponential of all but the first row overflows or vanishes without its maximum.
            let shapes = [
                (0.0, 4.0),
                (1000.0, 8.0),
                (-1000.0, 8.0),
                (0.0, 300.0),
                (0.0, 4.0),
            ];
            let mut x = Vec::new();
            for (middle, spread) in shapes {
                x.extend(floats(&mut random, n, spread).iter().map(|it| middle + it));
            }
            // The last row is masked, but for its end.
            x[4 * n..][..n * 2 / 3].fill(f32::NEG_INFINITY);
            let (words, mut y) = (bits(&x), vec![0; x.len()]);
            let arguments = &mut [input(&words), output(&mut y), value(n as u32)];
            object.launch("softmax", [shapes.len(), 1, 1], arguments);

            let wanted = x.chunks(n).flat_map(|row| {
                let top = f64::from(row.iter().copied().fold(f32::MIN, f32::max));
                let powers = row.iter().map(move |&it| (f64::from(it) - top).exp());
                let sum: f64 = powers.clone().sum();
                powers.map(move |it| it / sum)
            });
            let what = format!("{chip}, n = {n}");
            assert_close(&singles(&y), &Vec::from_iter(wanted), [2e-5, 1e-37], &what);
        }
    }
}

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_rmsnorm() {
    let mut random = seeded();
    let epsilon = 1e-3_f32;
    for chip in CHIPS {
        let object = build(chip, "rmsnorm", "");
        for n in awkward_lengths(&object, "rmsnorm") {
            // Epsilon decides the second row, and the squares of the third are beyond an f16.
            let rows = [2.0, 0.01, 30000.0].map(|limit| halves(&mut random, n, limit));
            let (x, weight) = (rows.concat(), halves(&mut random, n, 2.0));
            let mut y = vec![0_u16; x.len()];
            let arguments = &mut [
                input(&x),
                input(&weight),
                output(&mut y),
                value(n as u32),
                value(epsilon.to_bits()),
            ];
            object.launch("rmsnorm", [rows.len(), 1, 1], arguments);

            let wanted = rows.iter().map(|row| widened(row)).flat_map(|row| {
                let mean = row.iter().map(|it| it * it).sum::<f64>() / n as f64;
                let root = (mean + f64::from(epsilon)).sqrt();
                let pairs = row.into_iter().zip(widened(&weight));
                pairs.map(move |(x, weight)| x * weight / root)
            });
            // Half an f16's last place, and a little for the f32 arithmetic.
            let (tolerance, what) = ([4.9e-4, 3.1e-8], format!("{chip}, n = {n}"));
            assert_close(&widened(&y), &Vec::from_iter(wanted), tolerance, &what);
        }
    }
}

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_gemm_tiled() {
    let (mut random, gemms) = (seeded(), gemms("gemm_tiled"));
    for (m, n, k) in [(64, 64, 32), (128, 192, 96), (192, 64, 160)] {
        let [a, b] = [m, n].map(|rows| halves(&mut random, rows * k, 1.0));
        let wanted = product(&a, &b, k);
        for (form, object) in &gemms {
            let mut c = vec![0; m * n];
            let arguments = &mut [
                input(&a),
                input(&b),
                output(&mut c),
                value(n as u32),
                value(k as u32),
            ];
            object.launch("gemm_tiled", [n / 64, m / 64, 1], arguments);
            assert_close(
                &singles(&c),
                &wanted,
                GEMM_TOLERANCE,
                &format!("{form}, {m}×{n}×{k}"),
            );
        }
    }
}

/// The emulator's MFMA takes an f16 denormal, which is below 6.2e-5, for zero.
const GEMM_TOLERANCE: [f64; 2] = [1e-5, 2e-4];

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_gemm_f16() {
    let (mut random, gemms) = (seeded(), gemms("gemm_f16"));
    for k in [32, 96, 224] {
        let [a, b] = [(); 2].map(|()| halves(&mut random, 16 * k, 1.0));
        let wanted = product(&a, &b, k);
        for (form, object) in &gemms {
            let mut c = [0; 256];
            let arguments = &mut [input(&a), input(&b), output(&mut c), value(k as u32)];
            object.launch("gemm_f16", [1, 1, 1], arguments);
            assert_close(
                &singles(&c),
                &wanted,
                GEMM_TOLERANCE,
                &format!("{form}, k = {k}"),
            );
        }
    }
}

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_wave_sum() {
    let mut random = seeded();
    for chip in CHIPS {
        let object = build(chip, "wave_sum", "");
        for count in [0].into_iter().chain(awkward_lengths(&object, "wave_sum")) {
            let (values, mut total) = (floats(&mut random, count, 1.0), [0]);
            let words = bits(&values);
            let arguments = &mut [input(&words), output(&mut total), value(count as u32)];
            object.launch("wave_sum", [1, 1, 1], arguments);
            let wanted = values.into_iter().map(f64::from).sum();
            assert_close(
                &singles(&total),
                &[wanted],
                [0.0, 1e-5],
                &format!("{chip}, {count}"),
            );
        }
    }
}

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_dot_i8() {
    let mut random = seeded();
    for chip in CHIPS {
        let object = build(chip, "dot_i8", "");
        for words in [0].into_iter().chain(awkward_lengths(&object, "dot_i8")) {
            let count = 4 * words;
            let [a, b] =
                [(); 2].map(|()| Vec::from_iter((0..count).map(|_| random.random::<u8>())));
            let mut total = [0_u32];
            let arguments = &mut [
                input(&a),
                input(&b),
                output(&mut total),
                value(count as u32),
            ];
            object.launch("dot_i8", [1, 1, 1], arguments);
            let signed = |byte: &u8| i32::from(*byte as i8);
            let wanted: i32 = a.iter().zip(&b).map(|(a, b)| signed(a) * signed(b)).sum();
            assert_eq!(total[0] as i32, wanted, "{chip}, {count}");
        }
    }
}
