//! Runs generated PTX on the first NVIDIA GPU. The templates are compiled in, so that the test
//! program can be copied to a machine that has a CUDA toolkit and no Rust.

mod common;
mod cuda;
mod speed;

use asmcaps::{Cache, Catalogue, Config, Lang, Oracle, Prober, Template};
use cuda::Gpu;
use std::path::Path;

/// Fills outputs beforehand, so that a store that is missing shows.
const UNWRITTEN: u32 = 0xdead_beef;

/// Applies an operation in each lane, with the result in place of the first input.
const EACH_LANE: &str = "{{ header() }}
.visible .entry each_lane(.param .u64 lanes) {
  .reg .b32 %x<4>, %lane; .reg .b64 %address;
  ld.param.u64 %address, [lanes];
  mov.u32 %lane, %tid.x;
  mad.wide.u32 %address, %lane, 16, %address;
  ld.v4.b32 {%x0, %x1, %x2, %x3}, [%address];
  {{ emit(id, '%x0', *['%x0', '%x1', '%x2'][:inputs]) }}
  st.b32 [%address], %x0;
}";

/// The toolkit that `scripts/test` installs, unless there is none or another is named.
fn oracle() -> Oracle {
    let installed = common::cuda13();
    let prober =
        if Path::new(&installed).exists() && std::env::var_os("ASMCAPS_TOOLCHAIN").is_none() {
            common::prober(&installed)
        } else {
            Prober::new().cache(Cache::off())
        };
    Oracle::live(prober, Catalogue::builtin())
}

fn config(oracle: &Oracle, target: &str) -> Config {
    oracle.prober().target_database().config(target).unwrap()
}

/// A cubin for each combination of the variants that the GPU's target accepts.
fn every_variant(gpu: &Gpu, template: Template) -> Vec<(String, Vec<u8>)> {
    let oracle = oracle();
    let config = config(&oracle, &gpu.target());
    let mut templates = vec![template];
    for id in oracle
        .generate(&templates[0], &config)
        .unwrap()
        .variants
        .keys()
    {
        let operation = oracle.catalogue().only([id]).unwrap();
        let matrix = oracle
            .prober()
            .probe(&operation, std::slice::from_ref(&config))
            .unwrap();
        let cell = matrix.configs[0].answer(id).unwrap();
        let names = || cell.variant.iter().chain(&cell.fallbacks);
        templates = templates
            .iter()
            .flat_map(|template| names().map(move |name| template.clone().variant(id, name)))
            .collect();
    }
    let built = templates.iter().map(|template| {
        let generated = oracle.compile(template, &config).unwrap();
        let label = format!(
            "{config} {} {:?}",
            generated.toolchain.unwrap(),
            generated.variants
        );
        println!("{label}");
        (label, generated.object.unwrap())
    });
    built.collect()
}

/// The same numbers in every run.
fn random(seed: u32, count: usize) -> impl Iterator<Item = u32> {
    let next = |state: &u64| {
        Some(
            state
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407),
        )
    };
    std::iter::successors(Some(u64::from(seed)), next)
        .skip(2)
        .map(|state| (state >> 32) as u32)
        .take(count)
}

/// The nearest f16, ties to even, for zero or a value in its normal range.
fn half(value: f32) -> u16 {
    let (sign, magnitude) = ((value.to_bits() >> 16) & 0x8000, value.abs().to_bits());
    let rounded = (magnitude + 0xfff + ((magnitude >> 13) & 1)) >> 13;
    (sign | rounded.saturating_sub((127 - 15) << 10)) as u16
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn on_gpu_gemm_f16() {
    let gpu = Gpu::open();
    let template = Template::from_text(
        "gemm_f16",
        Lang::Ptx,
        include_str!("../examples/kernels/gemm_f16.ptx.j2"),
    );
    for (label, cubin) in every_variant(&gpu, template) {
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
            let [a, b] = [&a, &b]
                .map(|values| gpu.upload(&values.iter().copied().map(half).collect::<Vec<_>>()));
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
        include_str!("../examples/kernels/wave_sum.ptx.j2"),
    );
    for (label, cubin) in every_variant(&gpu, template) {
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
        include_str!("../examples/kernels/dot_i8.ptx.j2"),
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
    for (label, cubin) in every_variant(&gpu, template) {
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
fn on_gpu_other_operations() {
    let gpu = Gpu::open();
    let integers: Vec<u32> = random(6, 128).collect();
    let floats: Vec<u32> = integers
        .iter()
        .map(|&bits| (bits as i32 as f32 / 1e5).to_bits())
        .collect();
    let mut with_nan = floats.clone();
    with_nan[0] = f32::NAN.to_bits();
    // `expected` gets each lane's inputs, and the first input of every lane.
    let check = |name: &str, inputs: usize, lanes: &[u32], expected: fn(&[u32], &[u32]) -> u32| {
        let template = Template::from_text(name, Lang::Ptx, EACH_LANE)
            .set("id", format!("ptx.op.{name}"))
            .set("inputs", inputs);
        let firsts = |lanes: &[u32]| lanes.iter().copied().step_by(4).collect::<Vec<_>>();
        let expected: Vec<u32> = lanes
            .chunks(4)
            .map(|lane| expected(lane, &firsts(lanes)))
            .collect();
        for (label, cubin) in every_variant(&gpu, template) {
            let buffer = gpu.upload(lanes);
            gpu.run_warp(&cubin, "each_lane", &[buffer.address]);
            assert_eq!(firsts(&gpu.download(&buffer)), expected, "{label}");
        }
    };
    check("warp_sum_s32", 1, &integers, |_, all| {
        all.iter().fold(0, |sum, &x| x.wrapping_add(sum))
    });
    check("warp_min_s32", 1, &integers, |_, all| {
        *all.iter().min_by_key(|&&x| x as i32).unwrap()
    });
    check("warp_max_s32", 1, &integers, |_, all| {
        *all.iter().max_by_key(|&&x| x as i32).unwrap()
    });
    check("warp_min_f32", 1, &with_nan, |_, all| {
        all.iter()
            .map(|&x| f32::from_bits(x))
            .fold(f32::NAN, f32::min)
            .to_bits()
    });
    check("warp_max_f32", 1, &with_nan, |_, all| {
        all.iter()
            .map(|&x| f32::from_bits(x))
            .fold(f32::NAN, f32::max)
            .to_bits()
    });
    check("dot4_u32_u8", 3, &integers, |x, _| {
        let products = [0, 8, 16, 24].map(|bit| ((x[0] >> bit) & 255) * ((x[1] >> bit) & 255));
        x[2].wrapping_add(products.iter().sum())
    });
    check("pack_f16x2", 2, &floats, |x, _| {
        let [low, high] = [x[0], x[1]].map(|bits| u32::from(half(f32::from_bits(bits))));
        low | (high << 16)
    });
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn on_gpu_only_debug_without_fast_math_reports_a_zero_divisor() {
    let (gpu, oracle) = (Gpu::open(), oracle());
    let template = Template::from_text(
        "divide",
        Lang::NvvmIr,
        include_str!("../examples/kernels/divide.nvvm.ll.j2"),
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
