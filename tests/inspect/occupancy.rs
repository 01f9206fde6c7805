//! Occupancy, against clang's remarks and NVIDIA's own calculator.

use crate::binaries::{inspector, kernels, tool, toolkit};
use crate::common::{Sandbox, repo};
use asmcaps::matrix::{Limit, Resources};
use asmcaps::target::Family;
use asmcaps::{Config, Flags, Sweep, Targets};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::collections::BTreeSet;

pub fn seeded() -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &[14; 32])
}

/// `ASMCAPS_CASES=10` makes each random test of `inspect` ten times as long.
pub fn scale() -> usize {
    std::env::var("ASMCAPS_CASES").map_or(1, |times| times.parse().unwrap())
}

pub fn one_of<T: Copy>(random: &mut TestRng, values: &[T]) -> T {
    values[random.random_range(0..values.len())]
}

/// OpenCL kernels that touch some registers and some LDS.
fn amd_kernels(config: &Config, random: &mut TestRng) -> String {
    let fact = |name: &str| config.target().facts[name].as_int().unwrap();
    let kernel = |index: usize| {
        let threads = one_of(random, &[32, 64, 96, 128, 192, 256, 320, 512, 704, 1024]);
        let bounds = match index % 5 {
            0 => format!("reqd_work_group_size({threads}, 1, 1)"),
            1 => "amdgpu_waves_per_eu(1, 3), amdgpu_flat_work_group_size(1, 64)".into(),
            _ => format!("amdgpu_flat_work_group_size(1, {threads})"),
        };
        let most = one_of(
            random,
            &[20, 64, 128, if threads <= 256 { 256 } else { 64 }],
        );
        let mut clobbers = format!(
            "\"v{}\", \"s{}\"",
            random.random_range(0..most),
            one_of(random, &[10, 10, 78, 85, 92, 95])
        );
        if fact("agprs") > 0 && index.is_multiple_of(3) {
            clobbers += &format!(", \"a{}\"", random.random_range(0..most));
        }
        let most = one_of(random, &[16, 16, 4096, 16384, fact("lds_bytes")]);
        let lds = random.random_range(1..=most);
        format!(
            "kernel __attribute__(({bounds})) void k{index:03}(int i) {{ local volatile char s[{lds}]; s[i] = 1; __asm volatile(\"\" ::: {clobbers}); }}\n"
        )
    };
    (0..30 * scale()).map(kernel).collect()
}

#[test]
#[ignore = "needs clang-22"]
fn amd_resources_and_occupancy_are_those_of_clangs_remarks() {
    let (sandbox, targets, mut random) = (Sandbox::new(), Targets::builtin(), seeded());
    let current = targets
        .iter()
        .filter(|target| target.current && target.family == Family::Amdgpu);
    let list = Vec::from_iter(current.map(|target| target.name.as_str())).join(",");
    let others = "gfx803,gfx1010,gfx11-generic,gfx9-4-generic,gfx1030:cumode=on,gfx1201:cumode=on";
    let configs = targets
        .select(&format!("{list},{others}"), &Flags::new(Sweep::Waves))
        .unwrap();
    let (mut limits, mut compared) = (BTreeSet::new(), 0);
    for config in &configs {
        sandbox.write("k.cl", amd_kernels(config, &mut random));
        let wave = if config.flag("wave") == Some("64") {
            "-mwavefrontsize64"
        } else {
            ""
        };
        let mode = if config.flag("cumode") == Some("on") {
            "-mcumode"
        } else {
            ""
        };
        let line = format!(
            "clang-22 --target=amdgcn-amd-amdhsa -mcpu={} {wave} {mode} -nogpulib -cl-no-stdinc -O1 -c k.cl -Wno-inline-asm -Wno-pass-failed -Rpass-analysis=kernel-resource-usage",
            config.target().name
        );
        let remarks = tool(&sandbox, &line).stderr;
        let found = inspector().inspect(sandbox.path("k.o")).unwrap();
        for ours in kernels(&found).map(|kernel| kernel.resources().unwrap()) {
            let own = remarks
                .split_once(&format!("Function Name: {} ", ours.name))
                .unwrap()
                .1;
            let told = |name: &str| {
                let rest = own.split_once(&format!(" {name}: ")).unwrap().1;
                rest.split(' ').next().unwrap().parse::<u32>().unwrap()
            };
            let occupancy = ours.occupancy.as_ref().unwrap();
            assert_eq!(
                [
                    occupancy.waves,
                    ours.shared_bytes,
                    ours.scratch_bytes,
                    ours.sgprs.unwrap(),
                    ours.spills.unwrap()
                ],
                [
                    "Occupancy [waves/SIMD]",
                    "LDS Size [bytes/block]",
                    "ScratchSize [bytes/lane]",
                    "TotalSGPRs",
                    "VGPRs Spill"
                ]
                .map(told),
                "{config} {ours:?}"
            );
            assert!(ours.registers == told("VGPRs") || ours.agprs == Some(told("AGPRs")));
            assert_eq!(
                occupancy.limited_by.is_empty(),
                occupancy.waves == occupancy.max_waves
            );
            limits.extend(occupancy.limited_by.iter().copied());
            compared += 1;
        }
    }
    println!("{compared} kernels agree, on {} configs", configs.len());
    assert_eq!(compared, configs.len() * 30 * scale());
    assert_eq!(
        limits,
        [
            Limit::Registers,
            Limit::Sgprs,
            Limit::SharedMemory,
            Limit::BlockSize
        ]
        .into()
    );
}

#[test]
#[ignore = "needs clang-22 and CUDA 13.5's headers"]
fn nvidia_occupancy_is_that_of_cuda_occupancy_h() {
    let (sandbox, targets, mut random) = (Sandbox::new(), Targets::builtin(), seeded());
    let (include, source) = (
        toolkit().join("include"),
        repo("tests/fixtures/inspect/occupancy.cpp"),
    );
    let (include, source) = (include.display(), source.display());
    tool(
        &sandbox,
        &format!("clang++-22 -std=c++17 -w  -I{include} -I{include}/cccl {source} -o oracle"),
    );
    let (mut input, mut ours) = (String::new(), Vec::new());
    // The header knows sm_101 as sm_110.
    for target in targets
        .iter()
        .filter(|it| it.facts.contains_key("sm_warps") && it.name != "sm_101")
    {
        let Ok(sm) = target.name["sm_".len()..].parse::<u32>() else {
            continue;
        };
        for _ in 0..2000 * scale() {
            let mut below = |limits: &[u32]| {
                let most = one_of(&mut random, limits);
                random.random_range(0..=most)
            };
            let mut kernel = Resources::default();
            (kernel.wave_size, kernel.registers) = (32, below(&[32, 80, 255]));
            (kernel.shared_bytes, kernel.barriers) =
                (below(&[0, 4096, 49152]), Some(below(&[1, 16])));
            let (threads, dynamic) = (1 + below(&[127, 1023]), below(&[0, 0, 20_000, 240_000]));
            let (registers, shared, barriers) = (
                kernel.registers,
                kernel.shared_bytes,
                kernel.barriers.unwrap(),
            );
            input += &format!("{sm} {registers} {shared} {barriers} {threads} {dynamic}\n");
            ours.push(kernel.occupancy_on(target, Some(threads), dynamic).unwrap());
        }
    }
    let theirs = duct::cmd!(sandbox.path("oracle"))
        .stdin_bytes(&*input)
        .read()
        .unwrap();
    assert_eq!(theirs.lines().count(), ours.len());
    for ((case, theirs), ours) in input.lines().zip(theirs.lines()).zip(&ours) {
        let (blocks, factors) = theirs.split_once(' ').unwrap();
        let [blocks, factors] = [blocks, factors].map(|number| number.parse::<u32>().unwrap());
        assert_eq!(ours.waves, blocks * ours.threads.div_ceil(32), "{case}");
        let bits = [
            (Limit::Registers, 2),
            (Limit::SharedMemory, 4),
            (Limit::BlockSize, 1 | 8),
        ];
        // The header keeps the factors that it found before it looked at barriers.
        if factors & 16 != 0 && ours.waves < ours.max_waves {
            assert!(ours.limited_by.contains(&Limit::Barriers), "{case}");
            continue;
        }
        let limits = bits
            .iter()
            .filter(|(_, bit)| factors & bit != 0 && ours.waves < ours.max_waves);
        assert_eq!(
            ours.limited_by,
            Vec::from_iter(limits.map(|(limit, _)| *limit)),
            "{case}"
        );
    }
    println!("{} launches agree", ours.len());
}

#[test]
fn the_block_size_is_the_kernels_own_unless_one_is_given() {
    let targets = Targets::builtin();
    let on = |target, kernel: &Resources, threads| {
        let occupancy = kernel.occupancy_on(targets.config(target).unwrap().target(), threads, 0);
        occupancy.map(|it| (it.threads, it.waves))
    };
    let mut kernel = Resources::default();
    (kernel.wave_size, kernel.registers) = (32, 168);
    assert_eq!(on("sm_90", &kernel, None), Some((384, 12)));
    kernel.max_threads = Some(256);
    assert_eq!(on("sm_90", &kernel, None), Some((256, 8)));
    assert_eq!(on("sm_90", &kernel, Some(128)), Some((128, 12)));
    assert_eq!(on("sm_90", &kernel, Some(384)), Some((384, 0)));
    kernel.required_threads = Some(64);
    assert_eq!(on("sm_90", &kernel, None), Some((64, 12)));
    assert_eq!(on("gfx1100", &kernel, Some(128)), Some((128, 0)));
    assert_eq!(on("gfx1310", &kernel, None), None);
}
