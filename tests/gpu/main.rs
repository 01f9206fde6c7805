//! Runs generated PTX on the first NVIDIA GPU. The templates are compiled in, so that the test
//! program can be copied to a machine that has a CUDA toolkit and no Rust.

#[path = "../common/mod.rs"]
mod common;
#[path = "../cuda/mod.rs"]
mod cuda;
mod floats;
mod kernels;
mod meanings;
mod operations;
mod speed;

use asmcaps::{Cache, Catalogue, Config, Oracle, Prober, Template};
use std::path::Path;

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

/// A cubin for each combination of the variants that a target accepts.
fn every_variant(target: &str, template: Template) -> Vec<(String, Vec<u8>)> {
    let oracle = oracle();
    let config = config(&oracle, target);
    let mut templates = vec![template];
    let best = oracle.generate(&templates[0], &config).unwrap();
    for id in best.variants.keys() {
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
