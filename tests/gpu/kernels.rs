//! The example kernels give the host's results.

use crate::cuda::Gpu;
use crate::floats::F16;
use crate::{config, every_variant, oracle, random};
use asmcaps::{Lang, Template};

/// Fills outputs beforehand, so that a store that is missing shows.
const UNWRITTEN: u32 = 0xdead_beef;

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn on_gpu_gemm_f16() {
    let gpu = Gpu::open();
    let template = Template::from_text(
        "gemm_f16",
        Lang::Ptx,
        include_str!("../../examples/kernels/gemm_f16.ptx.j2"),
    );
    for (label, cubin) in every_variant(&gpu.target(), template) {
        for k in [0, 16, 48, 256] {
            // Sums of products of these are exact in f32 in any order, and not in f16.
            let [a, b] = [1, 2].map(|seed| {
                random(seed, 16 * k)
                    .map(|bits| f32::from(bits as i8) / 8.0)
                    .collect::<Vec<_>>()
            });
            let element = |at: usize| {
                (0..k)
                    .map(|i| a[at / 16 * k + i] * b[at % 16 * k + i])
                    .sum()
            };
            let expected: Vec<f32> = (0..256).map(element).collect();
            let [a, b] = [&a, &b].map(|values| {
                gpu.upload(
                    &values
                        .iter()
                        .copied()
                        .map(|value| F16.nearest(value))
                        .collect::<Vec<_>>(),
                )
            });
            let c = gpu.upload(&[UNWRITTEN; 256]);
            gpu.run_warp(
                &cubin,
                "gemm_f16",
                &[a.address, b.address, c.address, k as u64],
            );
            assert_eq!(gpu.download::<f32>(&c), expected, "k = {k}, {label}");
        }
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn on_gpu_wave_sum() {
    let gpu = Gpu::open();
    let template = Template::from_text(
        "wave_sum",
        Lang::Ptx,
        include_str!("../../examples/kernels/wave_sum.ptx.j2"),
    );
    for (label, cubin) in every_variant(&gpu.target(), template) {
        for count in [0, 1, 31, 32, 33, 1000] {
            let values: Vec<f32> = random(3, count)
                .map(|bits| bits as i32 as f32 / 1e6)
                .collect();
            // These sums round, so the order of the additions is tested too.
            let mut lanes: [f32; 32] =
                std::array::from_fn(|lane| values.iter().skip(lane).step_by(32).sum());
            for distance in [16, 8, 4, 2, 1] {
                lanes = std::array::from_fn(|lane| lanes[lane] + lanes[lane ^ distance]);
            }
            let total = gpu.upload(&[UNWRITTEN]);
            gpu.run_warp(
                &cubin,
                "wave_sum",
                &[gpu.upload(&values).address, total.address, count as u64],
            );
            assert_eq!(
                gpu.download::<f32>(&total),
                [lanes[0]],
                "{count} values, {label}"
            );
        }
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn on_gpu_dot_i8() {
    let gpu = Gpu::open();
    let template = Template::from_text(
        "dot_i8",
        Lang::Ptx,
        include_str!("../../examples/kernels/dot_i8.ptx.j2"),
    );
    let mixed = |count| {
        [4, 5].map(|seed| {
            random(seed, count)
                .map(|bits| bits as i8)
                .collect::<Vec<_>>()
        })
    };
    let inputs = [
        mixed(0),
        mixed(124),
        mixed(132),
        mixed(4096),
        [vec![-1; 4], vec![1; 4]],
        [vec![-128; 256], vec![-128; 256]],
    ];
    for (label, cubin) in every_variant(&gpu.target(), template) {
        for [a, b] in &inputs {
            let expected: i32 = a
                .iter()
                .zip(b)
                .map(|(&a, &b)| i32::from(a) * i32::from(b))
                .sum();
            let total = gpu.upload(&[UNWRITTEN]);
            gpu.run_warp(
                &cubin,
                "dot_i8",
                &[
                    gpu.upload(a).address,
                    gpu.upload(b).address,
                    total.address,
                    a.len() as u64,
                ],
            );
            assert_eq!(
                gpu.download::<i32>(&total),
                [expected],
                "{} bytes, {label}",
                a.len()
            );
        }
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn on_gpu_softmax() {
    const ROWS: usize = 5;
    let gpu = Gpu::open();
    let template = Template::from_text(
        "softmax",
        Lang::Ptx,
        include_str!("../../examples/kernels/softmax.ptx.j2"),
    );
    let mut worst = 0f64;
    for (label, cubin) in every_variant(&gpu.target(), template) {
        let module = gpu.load(&cubin);
        for n in [1, 2, 31, 33, 255, 256, 257, 1000, 5003] {
            // The outer rows overflow or vanish unless their own maximum is taken off first.
            let value = |(at, bits)| bits as i32 as f32 / 2e8 + 200.0 * ((at / n) as f32 - 2.0);
            let mut x = Vec::from_iter(random(7, ROWS * n).enumerate().map(value));
            if n > 1 {
                x[n] = f32::NEG_INFINITY;
            }
            let expected = Vec::from_iter(x.chunks(n).flat_map(|row| {
                let sum: f64 = row.iter().map(|&x| f64::from(x).exp()).sum();
                row.iter().map(move |&x| f64::from(x).exp() / sum)
            }));
            for threads in [1, 32, 100, 256, 1024] {
                let y = gpu.upload(&vec![UNWRITTEN; x.len() + 1]);
                let arguments = [gpu.upload(&x).address, y.address, n as u64];
                gpu.run(module, "softmax", [ROWS as u32, threads], &arguments);
                let mut y = gpu.download::<f32>(&y);
                assert_eq!(y.pop().map(f32::to_bits), Some(UNWRITTEN));
                for (&found, &expected) in y.iter().zip(&expected) {
                    let error = (f64::from(found) - expected).abs() / expected.max(1e-30);
                    assert!(
                        error < 2e-5,
                        "{found} for {expected}: n = {n}, {threads} threads, {label}"
                    );
                    worst = worst.max(error);
                }
            }
        }
    }
    println!("softmax: the largest relative error is {worst:.1e}");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn on_gpu_only_debug_without_fast_math_reports_a_zero_divisor() {
    let (gpu, oracle) = (Gpu::open(), oracle());
    let template = Template::from_text(
        "divide",
        Lang::NvvmIr,
        include_str!("../../examples/kernels/divide.nvvm.ll.j2"),
    );
    let a = [1.0f32, -7.0, 0.1, 3.0];
    for (debug, fastmath) in [("off", "off"), ("on", "off"), ("off", "on"), ("on", "on")] {
        let config = config(
            &oracle,
            &format!("{}:debug={debug}:fastmath={fastmath}", gpu.target()),
        );
        let generated = oracle.compile(&template, &config).unwrap();
        println!(
            "{config} {} {:?}",
            generated.toolchain.unwrap(),
            generated.variants
        );
        let cubin = generated.object.unwrap();
        for last in [-0.7, 0.0, -0.0] {
            let b = [3.0f32, 1.1, -9.0, last];
            let (out, status) = (gpu.upload(&[UNWRITTEN; 4]), gpu.upload(&[0]));
            gpu.run_warp(
                &cubin,
                "divide",
                &[
                    out.address,
                    gpu.upload(&a).address,
                    gpu.upload(&b).address,
                    status.address,
                    4,
                ],
            );
            let reports = last == 0.0 && (debug, fastmath) == ("on", "off");
            assert_eq!(
                gpu.download::<i32>(&status),
                [i32::from(reports)],
                "{config}, dividing by {last}"
            );
            // div.approx is within two units in the last place.
            let slack = if fastmath == "on" { 2 } else { 0 };
            for ((a, b), quotient) in a.iter().zip(b).zip(gpu.download::<u32>(&out)) {
                assert!(
                    (a / b).to_bits().abs_diff(quotient) <= slack,
                    "{config}: {a} / {b} gave {}",
                    f32::from_bits(quotient)
                );
            }
        }
    }
}
