//! What the example kernels cost, beside clang's code for the same algorithms.

use super::{EXAMPLES, field};
use crate::common::{repo, sharing_prober};
use crate::operations::{CHIPS, Chip};
use crate::placing::{idle_states, loops};
use asmcaps::{Catalogue, Oracle, Template};

/// Vector registers, and the instructions and idle states of all the loops together.
fn costs(assembly: &str, kernel: &str) -> [u32; 3] {
    let name = regex::Regex::new(&format!(r"\.name: +(!str )?{kernel}\n")).unwrap();
    let metadata = &assembly[name.find(assembly).unwrap().end()..];
    let lines = loops(assembly, kernel).concat();
    // These are hints to the scheduler, which only clang writes.
    let is_hint = |line: &str| line.starts_with("s_delay_alu") || line.starts_with("s_clause");
    let instructions = lines.iter().filter(|line| !is_hint(line)).count();
    [
        field(metadata, ".vgpr_count"),
        instructions as u32,
        idle_states(lines),
    ]
}

#[test]
#[ignore = "needs clang-22"]
fn the_examples_cost_no_more_than_clangs_code_as_the_manual_says() {
    let oracle = Oracle::live(sharing_prober("clang-22"), Catalogue::builtin());
    let mut table = format!(
        "| Target | `{}` |\n|{}\n",
        EXAMPLES.join("` | `"),
        "---|".repeat(7)
    );
    let mut worse = Vec::new();
    for Chip { name, wave } in Chip::each(&CHIPS[1..]) {
        let mode = if wave == 64 {
            "-mwavefrontsize64"
        } else {
            "-mno-wavefrontsize64"
        };
        let options = format!(
            "-x hip --cuda-device-only -nogpulib -nogpuinc -O3 -S -o - --offload-arch={name} {mode} -DWAVE={wave} -"
        );
        let source = repo("tests/fixtures/kernel/examples.hip");
        let compiled = duct::cmd("clang-22", options.split(' '))
            .stdin_path(source)
            .read()
            .unwrap();
        let config = oracle
            .prober()
            .target_database()
            .config(&format!("{name}:wave={wave}"))
            .unwrap();
        table += &format!("| {config} |");
        for kernel in EXAMPLES {
            let template =
                Template::from_file(repo(&format!("examples/kernels/{kernel}.s.j2")), None);
            let generated = oracle.generate(&template.unwrap(), &config).unwrap().source;
            let [ours, theirs] = [&generated, &compiled].map(|it| costs(it, kernel));
            let cell = [0, 1, 2]
                .map(|at| format!("{}/{}", ours[at], theirs[at]))
                .join(", ");
            table += &format!(" {cell} |");
            if (0..3).any(|at| ours[at] > theirs[at]) {
                worse.push(format!("{kernel} on {config}: {cell}"));
            }
        }
        table += "\n";
    }
    assert!(worse.is_empty(), "{}\n{table}", worse.join("\n"));
    let manual = std::fs::read_to_string(repo("docs/evidence.md")).unwrap();
    assert!(
        manual.contains(&table),
        "docs/evidence.md should have\n{table}"
    );
}
