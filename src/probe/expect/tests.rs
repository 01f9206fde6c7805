use std::process::Command;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::Expectations;

fn in_order(patterns: &[&str]) -> Expectations {
    Expectations {
        in_order: patterns.iter().map(|&text| text.into()).collect(),
        ..Expectations::default()
    }
}

/// Patterns in order, an output, and whether FileCheck passes it.
const VERDICTS: &[(&[&str], &str, bool)] = &[
    (&["  a \t b "], "xa\t\tb", true),
    (&["a b"], "ab", false),
    (&["a.c"], "abc", false),
    (&["a", "b"], "b a", false),
    (&["ab", "b"], "ab", false),
    (&["a{{$}}"], "a\r\nb", true),
    (&["a{{[^x]}}b"], "a\nb", false),
    (&["a{{.*}}b"], "a\nb", false),
    (&["a{{[[:space:]]}}b"], "a\nb", true),
    (&["a{{x|y}}b"], "ax yb", false),
    (&[r"{{[\.]}}a"], r"\a", true),
    (&["{{[]a-]+}}b"], "]-b", true),
    (&["{{{a}}"], "{a", true),
    (&["{{(a{2,3})}}b"], "ab", false),
    (&["{{[[:<:]]add[[:>:]]}}"], "fadd add_u32", false),
    (&["{{[[:<:]]add[[:>:]]}}"], "fadd add.u32", true),
    (&["[[[R:v[0-9]+]]]", "[[R]],"], "[v12] v1, v12,", true),
    (&["[[X:a|ab]]", "b"], "ab", false),
    (&["[[X:a|ab]]{{b?}}", "=[[X]];"], "ab =ab;", true),
    (&["a", "{{^}}b"], "ab", true),
    (&["[[X:.+]];", "[[X]]"], "a.c;\nabc", false),
    (&["[[R:v[0-9]+]], [[R]]"], "v1, v2\nv3, v4", false),
    (&["[[R:v[0-9]+]], [[R]]", "[[R]]!"], "v1, v2, v2 v2!", true),
    (&["[[X:a+]]a[[X]]b"], "aaaaab", true),
    (&["[[X:a]]", "[[X]] [[X:b]] [[X]]"], "a a b b", true),
    (&["a[[X:b*]]", "[[X]]"], "a c", false),
    (&["é{{..}}é"], "ééé", true),
];

#[test]
fn patterns_match_as_recorded() {
    for (patterns, output, passes) in VERDICTS {
        let expectations = in_order(patterns);
        assert_eq!(expectations.validate(), Ok(()));
        assert_eq!(expectations.check(output).is_ok(), *passes, "{patterns:?}");
    }
}

#[test]
fn faults_are_refused_with_their_cause() {
    for (pattern, cause) in [
        (" ", "empty"),
        ("a\nb", "several lines"),
        ("{{a", "no `}}`"),
        ("{{}}", "empty"),
        ("[[A", "no `]]`"),
        ("[[A B]]", "neither `[[NAME]]`"),
        ("[[A]]", "neither a parameter"),
        ("[[A]] [[A:x]]", "neither a parameter"),
        ("[[#N+1]]", "numeric"),
        ("[[@LINE]]", "pseudo"),
        (r"{{\d+}}", "POSIX lacks"),
        (r"{{[\w]}}", "POSIX lacks"),
        ("{{.*?}}", "repeat"),
        ("{{(?i)a}}", "repeat"),
        ("{{a|}}", "empty alternative"),
        ("{{a{2}}}", "(x{2})"),
        ("{{(a{3,2})}}", "bad count"),
        ("{{a[[:>:]]$}}", "never matches"),
        ("{{a[[:>:]][[:>:]]}}", "never matches"),
        ("{{(a}}", "no `)`"),
        ("{{[a}}", "no `]`"),
        ("{{[[:word:]]}}", "unknown character class"),
        ("{{(((a{255}){255}){255})}}", "too large"),
    ] {
        let message = in_order(&[pattern]).validate().unwrap_err();
        assert!(message.contains(cause), "{pattern}: {message}");
    }
}

#[test]
fn a_miss_names_its_pattern_and_values() {
    let expectations = Expectations {
        in_order: vec![
            "load [[R:v[0-9]+]]".into(),
            "add.[[type.name]] [[R]]".into(),
        ],
        anywhere: vec!["declare [[R]]".into()],
        forbidden: vec!["spill [[R]]".into()],
        defined: [("type.name".into(), "f.2".into())].into(),
    };
    assert_eq!(expectations.validate(), Ok(()));
    let miss = |output| expectations.check(output).err().unwrap_or_default();
    assert_eq!(miss("declare v1\nspill v2\nload v1\nadd.f.2 v1"), "");
    assert_eq!(
        miss("load v1\nadd.f32 v1"),
        "the output lacks `add.[[type.name]] [[R]]` (where R is `v1`, type.name is `f.2`) \
         after `load [[R:v[0-9]+]]`"
    );
    assert_eq!(
        miss("load v1\nadd.f.2 v1"),
        "the output lacks `declare [[R]]` (where R is `v1`)"
    );
    assert_eq!(
        miss("declare v1\n\tspill v1, 4\nload v1\nadd.f.2 v1"),
        "the output has the forbidden `spill [[R]]` (where R is `v1`): spill v1, 4"
    );
}

#[test]
fn parameters_stay_literal_when_they_are_filled_in() {
    for value in ["v[0:1]", "{%r0, %r1}", "{{.*}}", "[[A]]", " a\\d|", "é["] {
        let expectations = Expectations {
            defined: [("p.q".into(), value.into())].into(),
            ..in_order(&["<[[p.q]]{{x?}}>"])
        };
        let filled = expectations.with_parameters_filled_in();
        assert_eq!(filled.validate(), Ok(()));
        assert_eq!(filled.check(&format!("<{value}>")), Ok(()));
        assert!(filled.check("<other>").is_err());
    }
}

#[test]
fn many_wildcards_do_not_take_exponential_time() {
    let pattern = "a{{.*}}".repeat(12) + "b";
    let output = format!("b{}", "a".repeat(200));
    assert!(in_order(&[&pattern]).check(&output).is_err());
}

/// FileCheck's verdict, or `None` if it finds fault with the patterns.
fn filecheck(directives: &str, output: &str) -> Option<bool> {
    let program = [
        "FileCheck-22",
        "/usr/lib/llvm-22/bin/FileCheck",
        "FileCheck",
    ]
    .into_iter()
    .find_map(|name| which::which(name).ok())
    .expect("FileCheck is not installed");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("checks"), directives).unwrap();
    std::fs::write(folder.path().join("output"), output).unwrap();
    let run = Command::new(program)
        .args(["checks", "--input-file=output", "--allow-empty", "-DP=a.b"])
        .current_dir(&folder)
        .output()
        .unwrap();
    let undefined = String::from_utf8_lossy(&run.stderr).contains("undefined variable");
    match run.status.code().expect("FileCheck crashed") {
        0 => Some(true),
        1 if !undefined => Some(false),
        _ => None,
    }
}

fn directives(name: &str, patterns: &[impl AsRef<str>]) -> String {
    let lines = patterns.iter().map(|p| format!("{name}: {}\n", p.as_ref()));
    lines.collect()
}

#[test]
#[ignore = "needs FileCheck"]
fn recorded_verdicts_are_filechecks() {
    for (patterns, output, passes) in VERDICTS {
        let verdict = filecheck(&directives("CHECK", patterns), output);
        assert_eq!(verdict, Some(*passes), "{patterns:?}");
    }
}

fn joined(parts: &'static [&str], most: usize) -> impl Strategy<Value = String> {
    vec(select(parts), 1..=most).prop_map(|parts| parts.concat())
}

fn outputs() -> impl Strategy<Value = String> {
    const PARTS: &[&str] = &[
        "a", "a", "b", "b", "ab", "1", "12", " ", " \t", "\n", "\r\n", "a.b", "[", "]", "\\", "-",
    ];
    joined(PARTS, 60)
}

fn patterns() -> impl Strategy<Value = String> {
    const PARTS: &[&str] = &[
        "a",
        "b",
        "1",
        " ",
        "\t ",
        ".",
        "[[P]]",
        "[[X]]",
        "[[Y]]",
        "{{.*}}",
        "{{^}}",
        "{{$}}",
        "{{a|ab}}",
        "{{[^a]}}",
        "{{b?}}",
        "{{[[:space:]]+}}",
        "{{(a{1,2})}}",
        "[[X:[ab]+]]",
        "[[X:[0-9]+]]",
        "[[Y:.]]",
        "[[Y:[a-z]*]]",
    ];
    joined(PARTS, 3).prop_filter("blank", |pattern| !pattern.trim().is_empty())
}

proptest! {
    #![proptest_config(Config {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    #[ignore = "needs FileCheck"]
    fn ordered_patterns_agree_with_filecheck(
        first in select(&["[[X:a|ab|b]][[Y:.?]]", "[[Y:[^ ]]][[X:[ab1]*]]"][..]),
        rest in vec(patterns(), 1..3),
        output in outputs(),
    ) {
        let expectations = Expectations {
            in_order: [vec![first.to_owned()], rest].concat(),
            defined: [("P".into(), "a.b".into())].into(),
            ..Expectations::default()
        };
        prop_assert_eq!(expectations.validate(), Ok(()));
        let verdict = filecheck(&directives("CHECK", &expectations.in_order), &output);
        prop_assert_eq!(Some(expectations.check(&output).is_ok()), verdict);
    }

    /// Any text at all: what is not refused means what it does to FileCheck.
    #[test]
    #[ignore = "needs FileCheck"]
    fn accepted_syntax_agrees_with_filecheck(
        inside in joined(&[
            "a", "a", "b", "1", ".", "*", "+", "?", "|", "(", ")", "(a|b)", "[", "]", "[^", "[a-",
            "-", "^", "$", "\\", "{", "}", "{1,2}", "[:digit:]", "[[:>:]]", " ", "}}{{", "]]",
        ], 4),
        (open, close) in select(&[("{{", "}}"), ("[[X:", "]]"), ("a", "")][..]),
        output in outputs(),
    ) {
        let expectations = Expectations {
            forbidden: vec![format!("{open}{inside}{close}")],
            ..Expectations::default()
        };
        if expectations.validate().is_ok() {
            let verdict = filecheck(&directives("CHECK-NOT", &expectations.forbidden), &output);
            prop_assert_eq!(Some(expectations.check(&output).is_ok()), verdict);
        }
    }
}
