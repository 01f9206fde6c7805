//! Ratios between criterion benchmarks of one run.

use criterion::{Criterion, SamplingMode};
use std::time::{Duration, Instant};

/// Benchmarks slow work, and returns its median time in seconds, or NaN if a filter left it out.
pub fn seconds<T>(
    criterion: &mut Criterion,
    group: &str,
    name: &str,
    mut work: impl FnMut() -> T,
) -> f64 {
    let mut times = Vec::new();
    criterion
        .benchmark_group(group)
        .sampling_mode(SamplingMode::Flat)
        .sample_size(10)
        .warm_up_time(Duration::from_millis(1))
        .measurement_time(Duration::from_secs(1))
        .bench_function(name, |bencher| {
            bencher.iter_custom(|iterations| {
                let time = |_| {
                    let start = Instant::now();
                    // Clearing up is not part of the work.
                    let _kept = work();
                    start.elapsed()
                };
                let first = times.len();
                times.extend((0..iterations).map(time));
                times[first..].iter().sum()
            });
        });
    times.sort();
    times
        .get(times.len() / 2)
        .map_or(f64::NAN, Duration::as_secs_f64)
}

/// Prints `numerator / denominator`, if both were measured.
pub fn print_ratio(what: &str, numerator: f64, denominator: f64) {
    let ratio = numerator / denominator;
    if ratio.is_finite() {
        println!("RATIO {what}: {ratio:.1} ({numerator:.4} s / {denominator:.4} s)");
    }
}
