//! Tensile's table on its own targets, against Tensile's way of filling it.

use crate::command::{CLANG, Project, floor, run};
use crate::common::{print_ratio, seconds};
use asmcaps::{Catalogue, Flags, Prober};
use criterion::Criterion;
use std::process::Command;
use std::time::Instant;

const ISAS: &str = "[[8,0,3], [9,0,0], [9,0,6], [9,0,8], [9,0,10], [9,4,2], [10,1,0], [10,1,1], [10,1,2], \
    [10,3,0], [10,3,1], [11,0,0], [11,0,1], [11,0,2], [11,5,1], [12,0,0], [12,0,1]]";

/// For each name that Tensile probes, the snippets to try until one assembles. They are our own,
/// and like Tensile's at most two.
fn questions() -> Vec<Vec<String>> {
    let table: toml::Table = include_str!("../../src/query/tensile.toml")
        .parse()
        .unwrap();
    let probed = table
        .values()
        .filter(|entry| entry.get("at_most").is_none());
    let ids = Vec::from_iter(probed.map(|entry| entry["probe"].as_str().unwrap()));
    let prober = Prober::new().toolchain(CLANG);
    let configs = prober.configs("gfx942", &Flags::default()).unwrap();
    let matrix = prober.probe(&Catalogue::builtin().only(&ids).unwrap(), &configs);
    let probes = matrix.unwrap().probes;
    let tries = |id: &&str| match &probes[*id].snippets[..] {
        [limit] if limit.source.contains("{{ n }}") => {
            Vec::from(["63", "15"].map(|count| limit.source.replace("{{ n }}", count)))
        }
        variants => Vec::from_iter(variants.iter().take(2).map(|it| it.source.clone())),
    };
    // An empty file asks whether the chip is supported.
    ids.iter().map(tries).chain([vec![String::new()]]).collect()
}

/// One linking clang for each snippet, in series. Each iteration takes the next target, and their
/// mean is scaled up.
fn by_tensiles_method(criterion: &mut Criterion, targets: &[String]) -> f64 {
    let (project, questions) = (Project::new(), std::cell::LazyCell::new(questions));
    let mut times = Vec::new();
    let mut turns = targets.iter().cycle();
    let name = "one linking clang a snippet, one target";
    seconds(criterion, "tensile", name, || {
        let (questions, target) = (&*questions, format!("-mcpu={}", turns.next().unwrap()));
        let assembles = |snippet: &String| {
            project.write("try.s", &format!("{snippet}\n"));
            let mut clang = Command::new(CLANG);
            clang.args([
                "-target",
                "amdgcn-amdhsa",
                &target,
                "-mwavefrontsize64",
                "try.s",
            ]);
            run(clang.current_dir(&project.0))
        };
        let start = Instant::now();
        let found = questions.iter().filter(|it| it.iter().any(assembles));
        assert!(found.count() > 0, "clang needs ld.lld");
        times.push(start.elapsed().as_secs_f64());
    });
    times.iter().sum::<f64>() / times.len() as f64 * targets.len() as f64
}

pub fn table(criterion: &mut Criterion) {
    let isas: Vec<[u32; 3]> = serde_json::from_str(ISAS).unwrap();
    let name = |[major, minor, stepping]: [u32; 3]| format!("gfx{major}{minor}{stepping:x}");
    let targets = Vec::from_iter(isas.into_iter().map(name));
    let baseline = by_tensiles_method(criterion, &targets);
    let floor = seconds(criterion, "tensile", "floor", || floor(&targets));
    print_ratio("Tensile's method to the floor", baseline, floor);

    let project = Project::new();
    project.write("isas.json", ISAS);
    for toolchain in [CLANG, "rustc"] {
        let command = format!("batch tensile --toolchain {toolchain} < isas.json");
        let cold = project.time_cold(criterion, "tensile", toolchain, &command);
        let warm = project.time_warm(criterion, "tensile", toolchain, &command);
        for (state, time) in [("cold", cold), ("warm", warm)] {
            let what = format!("Tensile's method to its table through {toolchain}, {state}");
            print_ratio(&what, baseline, time);
        }
    }
}
