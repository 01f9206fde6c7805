//! Times emulated instructions beside native ones, and prints each one's mark with its speed.
//! Nothing is asserted of a time.

use crate::cuda::Gpu;
use asmcaps::matrix::{Cell, Lowering};
use asmcaps::{Config, Lang, Oracle, Template};
use regex::{Captures, Regex};
use std::collections::BTreeSet;
use std::time::Instant;

/// A probe, the values that one use of it works out in a warp (for a matrix, its multiply-adds), and
/// its operands. `D0` is a result, and `A0` and `B0` are earlier results, so that no part of the
/// work can leave the loop. `H` makes a register 16 bits wide, and `W` 64.
type Timed = (&'static str, u32, &'static str);

const MMA_4_4_2: &str = "{D0, D1, D2, D3}, {A0, A1, A2, A3}, {B0, B1}, {D0, D1, D2, D3}";
const MMA_4_2_1: &str = "{D0, D1, D2, D3}, {A0, A1}, {B0}, {D0, D1, D2, D3}";
const MMA_2_1_1: &str = "{D0, D1}, {A0}, {B0}, {D0, D1}";
const MMA_8_2_2: &str =
    "{D0, D1, D2, D3, D4, D5, D6, D7}, {A0, A1}, {B0, B1}, {D0, D1, D2, D3, D4, D5, D6, D7}";
const SPARSE_4: &str =
    "{D0, D1, D2, D3}, {A0, A1, A2, A3}, {B0, B1, B2, B3}, {D0, D1, D2, D3}, %order, 0";
const SPARSE_2: &str = "{D0, D1, D2, D3}, {A0, A1}, {B0, B1}, {D0, D1, D2, D3}, %order, 0";

/// Each native instruction, with those that an H100 emulates and that it can stand in for.
#[rustfmt::skip]
const GROUPS: &[(Timed, &[Timed])] = &[
    (("mma.m16n8k32.s8", 4096, MMA_4_4_2), &[
        ("mma.m16n8k64.s4", 8192, MMA_4_4_2),
        ("mma.m16n8k32.e4m3", 4096, MMA_4_4_2),
        ("mma.m16n8k32.e5m2", 4096, MMA_4_4_2),
    ]),
    (("mma.m16n8k16.f16", 2048, MMA_4_4_2), &[
        ("mma.m16n8k16.e4m3", 2048, MMA_4_2_1),
        ("mma.m8n8k4.f16", 1024, MMA_8_2_2),
    ]),
    (("mma.m8n8k16.s8", 1024, MMA_2_1_1), &[("mma.m8n8k32.s4", 2048, MMA_2_1_1)]),
    (("mma.m8n8k128.b1.and", 8192, MMA_2_1_1), &[("mma.m8n8k128.b1.xor", 8192, MMA_2_1_1)]),
    (("mma_sparse.m16n8k64.s8", 8192, SPARSE_4), &[
        ("mma_sparse.m16n8k64.e4m3", 8192, SPARSE_4),
        ("mma_sparse.m16n8k64.s4", 8192, SPARSE_2),
    ]),
    (("cvt.tf32.f32", 32, "D0, A0"), &[("cvt.tf32.f32.rna", 32, "D0, A0")]),
    (("math.tanh.f32", 32, "D0, A0"), &[
        ("math.tanh.f16x2", 64, "D0, A0"),
        ("math.ex2.bf16x2", 64, "D0, A0"),
    ]),
    (("math.add.s16x2", 64, "D0, A0, B0"), &[("math.vadd2", 64, "D0, A0, B0, D0")]),
    (("math.vabsdiff4", 128, "D0, A0, B0, D0"), &[("math.vadd4", 128, "D0, A0, B0, D0")]),
    (("atom.add.f16x2", 64, "D0, [%global], A0"), &[("atom.add.f16", 32, "HD0, [%global], HA0")]),
    (("atom.add.bf16x2", 64, "D0, [%global], A0"), &[("atom.add.bf16", 32, "HD0, [%global], HA0")]),
    (("atom.shared.add.u32", 32, "D0, [%shared], A0"), &[
        ("atom.shared.add.f32", 32, "D0, [%shared], A0"),
        ("atom.shared.add.u64", 32, "WD0, [%shared], WA0"),
    ]),
];

/// The uses in one turn of the loop, each with registers of its own.
const USES: usize = 4;
const BLOCKS: u32 = 2112;
const THREADS: u32 = 256;
/// How long a run has to take for its start not to matter, in seconds.
const LONG_ENOUGH: f64 = 0.05;

/// The product's cell for a probe, and a kernel that repeats the probe's instruction.
fn prepare(oracle: &Oracle, config: &Config, timed: &[&Timed]) -> Vec<(Cell, Vec<u8>)> {
    let ids = Vec::from_iter(timed.iter().map(|(name, ..)| format!("ptx.{name}")));
    let prober = oracle.prober().clone().lowerings(true);
    let probes = oracle.catalogue().only(&ids).unwrap();
    let matrix = prober.probe(&probes, std::slice::from_ref(config)).unwrap();
    let prepared = timed.iter().zip(&ids).map(|((_, _, operands), id)| {
        let cell = matrix.configs[0].answer(id).unwrap().clone();
        assert!(cell.lowering.is_some(), "{id}: {cell:?}");
        let line = matrix.probes[&**id].snippets[0].source.lines().nth(1);
        let instruction = line.unwrap().split(' ').next().unwrap();
        let template = Template::from_text(id, Lang::Ptx, kernel(instruction, operands));
        let cubin = oracle.compile(&template, config).unwrap().object.unwrap();
        (cell, cubin)
    });
    prepared.collect()
}

/// Each thread has its own word of global and of shared memory, so no atomic has to try twice.
fn kernel(instruction: &str, operands: &str) -> String {
    let register = Regex::new(r"(?-u)\b([HW]?)([DAB])(\d)\b").unwrap();
    let (mut registers, mut body) = (BTreeSet::new(), String::new());
    for index in 0..USES {
        let operands = register.replace_all(operands, |found: &Captures| {
            let bits = match &found[1] {
                "H" => 16,
                "W" => 64,
                _ => 32,
            };
            let group = (index + "DAB".find(&found[2]).unwrap()) % USES;
            let name = format!("%r{group}_{}", &found[3]);
            registers.insert((name.clone(), bits));
            name
        });
        body += &format!("{instruction} {operands};\n");
    }
    let (mut loads, mut stores) = (String::new(), String::new());
    for (index, (name, bits)) in registers.iter().enumerate() {
        let place = format!("[%global+{}]", 8 * index);
        loads += &format!(".reg .b{bits} {name}; ld.global.b{bits} {name}, {place};\n");
        stores += &format!("st.global.b{bits} {place}, {name};\n");
    }
    let stride = if operands.contains('W') { 8 } else { 4 };
    format!(
        "{{{{ header() }}}}
.visible .entry repeat(.param .u64 zeros, .param .u32 turns) {{
.shared .align 8 .b64 words[{THREADS}];
.reg .b32 %thread, %block, %turns, %order, %shared; .reg .b64 %global; .reg .pred %more;
ld.param.u64 %global, [zeros]; ld.param.u32 %turns, [turns];
mov.u32 %thread, %tid.x; mov.u32 %block, %ctaid.x; mov.u32 %shared, words;
mad.lo.u32 %shared, %thread, {stride}, %shared; st.shared.b{bits} [%shared], 0;
mad.lo.u32 %thread, %block, {THREADS}, %thread; mad.wide.u32 %global, %thread, 8, %global;
mov.b32 %order, 0x44444444;
{loads}turn:
{body}sub.u32 %turns, %turns, 1; setp.ne.u32 %more, %turns, 0; @%more bra.uni turn;
{stores}}}",
        bits = 8 * stride
    )
}

/// How many times a second the whole GPU runs the instruction for a warp.
fn rate(gpu: &Gpu, cubin: &[u8]) -> f64 {
    let module = gpu.load(cubin);
    let zeros = gpu.upload(&vec![0u64; (BLOCKS * THREADS) as usize + 64]);
    let time = |turns: u64| {
        let start = Instant::now();
        gpu.run(module, "repeat", [BLOCKS, THREADS], &[zeros.address, turns]);
        start.elapsed().as_secs_f64()
    };
    time(1);
    let mut turns = (4..24).map(|bits| 1 << bits);
    let turns = turns.find(|&turns| time(turns) > LONG_ENOUGH);
    let turns = turns.expect("the loop does its work");
    let best = (0..3).map(|_| time(turns)).fold(f64::MAX, f64::min);
    (turns * USES as u64 * u64::from(BLOCKS * THREADS / 32)) as f64 / best
}

/// Every instruction, each native one before its group, and whether it is the native one.
fn all() -> (Vec<&'static Timed>, Vec<bool>) {
    let groups = GROUPS.iter().flat_map(|(native, emulated)| {
        std::iter::once((native, true)).chain(emulated.iter().map(|it| (it, false)))
    });
    groups.unzip()
}

#[test]
#[ignore = "needs CUDA 13"]
fn the_timed_instructions_are_of_both_kinds_on_an_h100() {
    let (oracle, (timed, are_native)) = (crate::oracle(), all());
    let prepared = prepare(&oracle, &crate::config(&oracle, "sm_90a"), &timed);
    for (((name, ..), is_native), (cell, _)) in timed.iter().zip(are_native).zip(prepared) {
        assert_eq!(cell.lowering == Some(Lowering::Native), is_native, "{name}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU from sm_90 up, and nvdisasm"]
fn on_gpu_marks_beside_speeds() {
    let (gpu, oracle, (timed, are_native)) = (Gpu::open(), crate::oracle(), all());
    let config = crate::config(&oracle, &gpu.target());
    let prepared = prepare(&oracle, &config, &timed);
    let ptxas = oracle.prober().tool(Lang::Ptx, config.target().family);
    println!("{config} with {}\n", ptxas.unwrap().name());
    println!("| Probe | Mark | Machine instructions | 10⁹ uses/s | Time a use | Time a value |");
    println!("|---|---|---|--:|--:|--:|");
    let mut first = (0.0, 0.0);
    for ((&&(name, values, _), leads), (cell, cubin)) in timed.iter().zip(are_native).zip(prepared)
    {
        let uses = rate(&gpu, &cubin);
        let values = uses * f64::from(values);
        if leads {
            first = (uses, values);
        }
        let code = match &cell.counted_instructions()[..] {
            [only] => only.clone(),
            all => format!("{}: {}, …", cell.instructions.values().sum::<u32>(), all[0]),
        };
        println!(
            "| `{name}` | {} | {code} | {:.1} | {:.1} | {:.1} |",
            cell.lowering.unwrap(),
            uses / 1e9,
            first.0 / uses,
            first.1 / values
        );
    }
}
