//! Exchanges and reductions give each lane the right value, as templates and as macros.

use super::listing::{Listing, assemble};
use super::wave::{Wave, combined};
use super::{CHIPS, Chip};
use crate::common::sharing_prober;
use asmcaps::query::{Input, Verifier};
use asmcaps::{Catalogue, Config, Error, Lang, Oracle, Template};

const SCRATCH: &str = "tmp='v8', stmp='s8', stmp2='s9'";

/// A use on `v1`, and what it must leave in each lane of its destination.
struct Case {
    operation: String,
    dst: &'static str,
    others: String,
    expected: Vec<String>,
}

fn input(lane: usize) -> String {
    format!("x{lane}")
}

/// Neighbours first, then neighbouring pairs, and so on.
fn tree(step: &str, first: usize, count: usize) -> String {
    let half = |first| tree(step, first, count / 2);
    match count {
        1 => input(first),
        _ => combined(step, &half(first), &half(first + count / 2)),
    }
}

fn cases(size: usize) -> Vec<Case> {
    let mut cases = Vec::new();
    for dst in ["v0", "v1"] {
        let mut add = |operation: &str, others: String, expected: Vec<String>| {
            let operation = operation.into();
            cases.push(Case {
                operation,
                dst,
                others,
                expected,
            });
        };
        for distance in 0..size {
            let expected = (0..size).map(|lane| input(lane ^ distance)).collect();
            add(
                "lane_xor",
                format!("{distance}, tmp2='v9', {SCRATCH}"),
                expected,
            );
        }
        let kinds = "sum_f32 sum_u32 min_f32 min_i32 min_u32 max_f32 max_i32 max_u32";
        for kind in kinds.split(' ') {
            let all = tree(&format!("v_{}", kind.replace("sum", "add")), 0, size);
            add(&format!("wave_{kind}"), SCRATCH.into(), vec![all; size]);
        }
        let last = size - 1;
        add(
            "broadcast",
            format!("{last}, stmp='s8'"),
            vec![input(last); size],
        );
    }
    cases
}

fn config(oracle: &Oracle, chip: Chip) -> Config {
    let name = format!("{}:wave={}", chip.name, chip.wave);
    oracle.prober().target_database().config(&name).unwrap()
}

fn assert_right(cases: &[Case], listing: &Listing, chip: Chip, form: &str) {
    for (index, case) in cases.iter().enumerate() {
        let mut wave = Wave::new(chip.wave as usize);
        wave.set("v1", input);
        wave.run(&listing[&format!("case_{index}")]);
        let what = format!(
            "{chip:?} {form} {} {}, {}",
            case.operation, case.dst, case.others
        );
        assert_eq!(wave.get(case.dst), case.expected, "{what}");
        assert!(case.dst == "v1" || wave.get("v1")[1] == input(1), "{what}");
    }
}

#[test]
#[ignore = "needs llvm-mc-22 and a rustc with the AMDGPU back end"]
fn each_lane_gets_the_right_value_and_a_sum_has_one_order() {
    let oracle = Oracle::live(sharing_prober("rustc"), Catalogue::builtin());
    let chips = [&CHIPS[..], &["gfx803", "gfx1010"]].concat();
    super::probe_operations("rustc", &chips);
    for chip in Chip::each(&chips) {
        let (config, cases) = (config(&oracle, chip), cases(chip.wave as usize));
        let text = |spell: &dyn Fn(&Case) -> String| -> String {
            let each = cases.iter().enumerate();
            each.map(|(index, case)| format!("case_{index}:\n{}\n", spell(case)))
                .collect()
        };
        let calls = text(&|it| {
            format!(
                "{{{{ op.{}('{}', 'v1', {}) }}}}",
                it.operation, it.dst, it.others
            )
        });
        let template = Template::from_text("cases", Lang::Amdgcn, calls);
        let source = oracle.generate(&template, &config).unwrap().source;
        assert_right(&cases, &assemble(chip, &source), chip, "template");

        let invocations = text(&|it| format!("op_{} {}, v1, {}", it.operation, it.dst, it.others));
        let source = oracle.macros(&config).unwrap() + &invocations.replace('\'', "");
        assert_right(&cases, &assemble(chip, &source), chip, "macro");
        let input = Input::from_bytes("macros.s", source);
        let found = Verifier::new(oracle.prober())
            .verify(&input, Some(&config))
            .unwrap();
        assert!(
            found.is_clean(),
            "{chip:?}: {:#?}",
            (found.findings.first(), found.lost)
        );
    }
}

#[test]
#[ignore = "needs a rustc with the AMDGPU back end"]
fn a_distance_beyond_the_wave_or_with_no_scratch_is_refused() {
    let oracle = Oracle::live(sharing_prober("rustc"), Catalogue::builtin());
    let config = config(
        &oracle,
        Chip {
            name: "gfx1100",
            wave: 32,
        },
    );
    let generate =
        |text: String| oracle.generate(&Template::from_text("use", Lang::Amdgcn, text), &config);
    let macros = oracle.macros(&config).unwrap();
    let invoke = |distance| {
        let source = format!("{macros}op_lane_xor v0, v1, {distance}\n");
        let input = Input::from_bytes("use.s", source);
        Verifier::new(oracle.prober()).verify(&input, Some(&config))
    };
    let call = |distance| generate(format!("{{{{ op.lane_xor('v0', 'v1', {distance}) }}}}"));
    assert!(call(15).is_ok() && invoke(15).is_ok());
    for (distance, why) in [
        (16, "scratch register"),
        (32, "no variant"),
        (64, "from 0 to 63"),
    ] {
        let error = call(distance).unwrap_err();
        assert_eq!(
            matches!(error, Error::Unsupported(_)),
            distance < 64,
            "{error}"
        );
        for message in [error.to_string(), invoke(distance).unwrap_err().to_string()] {
            assert!(message.contains(why), "{message}");
        }
    }
}
