//! Every variant of each operation gives what `meanings` expects, on edge and random inputs.

use crate::cuda::Gpu;
use crate::meanings::{Case, Expected, Reach, Words, cases};
use crate::{every_variant, random};
use asmcaps::{Catalogue, Lang, Template};
use std::collections::BTreeSet;

/// Each block takes `rounds` sets of inputs in turn, so that one use of shared memory follows
/// another closely. A result replaces the first two words of its inputs.
const KERNEL: &str = "{{ header() }}
{% set operands = operands | split %}
.visible .entry each_thread(.param .u64 words, .param .u32 rounds) {
  .reg .b32 %x<4>, %thread, %threads, %rounds; .reg .b64 %w<2>, %at; .reg .pred %p;
  ld.param.u64 %at, [words];
  ld.param.u32 %rounds, [rounds];
  mov.u32 %thread, %ctaid.x;
  mul.lo.u32 %thread, %thread, %rounds;
  mov.u32 %threads, 1;
{% for axis in ['z', 'y', 'x'] %}
  mov.u32 %x0, %ntid.{{ axis }};
  mov.u32 %x1, %tid.{{ axis }};
  mad.lo.u32 %thread, %thread, %x0, %x1;
  mul.lo.u32 %threads, %threads, %x0;
{% endfor %}
  mad.wide.u32 %at, %thread, 16, %at;
again:
  ld.v4.b32 {%x0, %x1, %x2, %x3}, [%at];
  ld.v2.b64 {%w0, %w1}, [%at];
  and.b32 %thread, %x3, 1;
  setp.eq.u32 %p, %thread, 1;
  {{ emit(id, *operands) }}
{% if operands[0] == '%p' %}
  selp.b64 %w0, 1, 0, %p;
{% elif 'w' in operands[0] %}
  mov.b64 %w0, {{ operands[0] }};
{% else %}
  cvt.u64.u32 %w0, {{ operands[0] }};
{% endif %}
  st.b64 [%at], %w0;
  mad.wide.u32 %at, %threads, 16, %at;
  sub.u32 %rounds, %rounds, 1;
  setp.ne.u32 %p, %rounds, 0;
  @%p bra.uni again;
}";

const ROUNDS: usize = 4;

/// The largest error of an approximation.
const TOLERANCE: f64 = 1.0 / (1 << 21) as f64;

/// Zero, the ends of the denormal and normal f32, infinity and NaNs; ties and limits of f16 and
/// bf16; the limits of exp2 and of the reciprocal. Each is used with both signs.
const EDGES: [u32; 24] = [
    0,
    1,
    0x7f_ffff,
    0x80_0000,
    0x7f7f_ffff,
    0x7f80_0000,
    0x7f80_0001,
    0x7fc0_0000,
    0x7fff_ffff,
    0x3f80_0000,
    0x3f7f_ffff,
    0x3f80_1000,
    0x3f80_3000,
    0x3f80_8000,
    0x3f81_8000,
    0x3300_0000,
    0x3300_0001,
    0x387f_e000,
    0x477f_efff,
    0x477f_f000,
    0x7f7f_8000,
    0x42fc_0000,
    0x4300_0000,
    0x7e80_0000,
];

fn edge(number: u32) -> u32 {
    EDGES[number as usize / 2 % EDGES.len()] | number << 31
}

/// Long runs of each kind of value, so that whole blocks see only that kind.
fn runs() -> Vec<Words> {
    fn moderate(bits: u32) -> u32 {
        (bits as i32 as f32 / 1e7).to_bits()
    }
    let kinds: [fn(u32) -> u32; 10] = [
        |bits| bits,
        moderate,
        |bits| moderate(bits) | 1 << 31,
        |bits| moderate(bits) & !(1 << 31),
        |bits| bits & 1 << 31,
        |_| 1 << 31,
        |bits| bits & 0x807f_ffff,
        |bits| bits | 0x7f80_0001,
        |bits| {
            if bits.is_multiple_of(32) {
                moderate(bits)
            } else {
                bits | 0x7f80_0001
            }
        },
        edge,
    ];
    let run = |(seed, kind)| random(seed, 4 * 4096).map(kind);
    let words = Vec::from_iter((10..).zip(kinds).flat_map(run));
    words.chunks(4).map(|x| x.try_into().unwrap()).collect()
}

/// Every pair of edges, and every 16-bit pattern in each half of the first word.
fn sweep() -> Vec<Words> {
    let count = 2 * EDGES.len() as u32;
    let pair = |at| [at % count, at / count, at / 5, at / 7].map(edge);
    // Low halves at and beside the ties of bf16 and f16.
    let tails = [0x8000, 0x7fff, 0x8001, 0x1000, 0x3000, 0x0fff, 0x1001];
    let halves = (0..).zip(random(8, 1 << 16)).flat_map(|(half, bits)| {
        let (high, low) = (half << 16 | tails[bits as usize % 7], bits << 16 | half);
        [[high, low, bits, half], [low, high, half, bits]]
    });
    (0..count * count).map(pair).chain(halves).collect()
}

/// The shapes of the blocks to run, and their inputs.
fn launches(reach: Reach) -> (Vec<[u32; 3]>, Vec<Words>) {
    let sizes = [1, 2, 17, 31, 32, 33, 64, 100, 256, 545, 993, 1023, 1024];
    let shapes = [[16, 16, 1], [7, 5, 3], [1, 3, 64]];
    match reach {
        Reach::Thread => (vec![[64, 1, 1]], [sweep(), runs()].concat()),
        Reach::Warp => (vec![[96, 1, 1]], runs()),
        Reach::Block => ([&sizes.map(|x| [x, 1, 1])[..], &shapes].concat(), runs()),
    }
}

/// Zero if it is exact, and infinite if it had to be and is not.
fn error(found: u64, expected: Expected) -> f64 {
    let value = f32::from_bits(found as u32);
    match expected {
        Expected::Bits(bits) if found == bits => 0.0,
        Expected::Float(wanted) if wanted.is_nan() && value.is_nan() => 0.0,
        Expected::Float(wanted) if wanted.to_bits() == value.to_bits() => 0.0,
        Expected::Near(exact, scale) if !value.is_nan() => (f64::from(value) - exact).abs() / scale,
        _ => f64::INFINITY,
    }
}

fn template(case: &Case) -> Template {
    Template::from_text(&case.name, Lang::Ptx, KERNEL)
        .set("id", format!("ptx.op.{}", case.name))
        .set("operands", case.operands.as_str())
}

/// The largest error, or the first wrong result.
fn run(gpu: &Gpu, case: &Case, cubin: &[u8]) -> Result<f64, String> {
    let (module, (shapes, inputs)) = (gpu.load(cubin), launches(case.reach));
    let mut worst = 0f64;
    for shape in shapes {
        let threads = shape.iter().product::<u32>() as usize;
        let blocks = inputs.len() / (threads * ROUNDS);
        let inputs = &inputs[..blocks * threads * ROUNDS];
        let buffer = gpu.upload(inputs);
        let arguments = [buffer.address, ROUNDS as u64];
        gpu.run_shaped(module, "each_thread", blocks as u32, shape, &arguments);
        let together = if case.reach == Reach::Warp {
            32
        } else {
            threads
        };
        let expected = inputs.chunks(together).flat_map(&case.meaning);
        let found = gpu.download::<[u64; 2]>(&buffer);
        for (at, (expected, [found, _])) in expected.zip(found).enumerate() {
            worst = worst.max(error(found, expected));
            if worst > TOLERANCE {
                return Err(format!(
                    "{found:#x} for {expected:x?}, from input {at}, {:x?}, in blocks of {shape:?}",
                    inputs[at]
                ));
            }
        }
    }
    Ok(worst)
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn on_gpu_every_variant_of_every_operation() {
    let gpu = Gpu::open();
    let (mut faults, mut variants) = (Vec::new(), BTreeSet::new());
    for case in cases() {
        for (label, cubin) in every_variant(&gpu.target(), template(&case)) {
            match run(&gpu, &case, &cubin) {
                Ok(0.0) => {}
                Ok(worst) => println!("  the largest error is 2^{:.1}", worst.log2()),
                Err(why) => faults.push(format!("{label} of {}: {why}", case.operands)),
            }
            variants.insert(label);
        }
    }
    println!("{} variants ran", variants.len());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs CUDA 13"]
fn every_case_compiles() {
    let oracle = crate::oracle();
    let config = crate::config(&oracle, "sm_90a");
    for case in cases() {
        let compiled = oracle.compile(&template(&case), &config);
        compiled.unwrap_or_else(|error| panic!("{} of {}: {error}", case.name, case.operands));
    }
}

#[test]
fn every_operation_has_a_case() {
    let probes = Catalogue::builtin().only(["ptx.op"]).unwrap().probes();
    let mut names = BTreeSet::from_iter(probes.iter().map(|probe| &probe.id()["ptx.op.".len()..]));
    // `on_gpu_gemm_f16` runs it.
    names.remove("mma_f16");
    let cases = cases();
    assert_eq!(names, cases.iter().map(|case| &*case.name).collect());
}
