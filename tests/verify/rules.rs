//! The cases of rules.txt, which need no more than rustc's LLVM.

use asmcaps::Prober;
use asmcaps::query::{Input, Verifier};

#[test]
fn each_case_gets_just_the_lines_that_it_lacks() {
    let prober = Prober::new().toolchain("rustc");
    let verifier = Verifier::new(&prober);
    let mut wrong = Vec::new();
    for case in include_str!("rules.txt").split("\n== ").skip(1) {
        let (title, body) = case.split_once('\n').unwrap();
        let config = prober
            .target_database()
            .config(title.split_once(": ").unwrap().0)
            .unwrap();
        let (mut given, mut expected, mut lost) = (String::new(), String::new(), Vec::new());
        for line in body.trim_end().lines() {
            match line.split_at(2) {
                ("+ ", line) => expected += &format!("{}\n", line.replace("; ", "; asmcaps: ")),
                ("? ", message) => lost.push(message),
                _ => {
                    given += &format!("{line}\n");
                    expected += &format!("{line}\n");
                }
            }
        }
        let mended = verifier.mend(&Input::from_bytes("case.s", given), &[config]);
        let mended = mended.unwrap_or_else(|error| panic!("{title}: {error}"));
        let (text, left) = (
            String::from_utf8_lossy(mended.bytes()),
            &mended.verifications[0],
        );
        let is_as_lost = left.lost.len() == lost.len()
            && (left.lost.iter().zip(lost)).all(|(lost, part)| lost.message.contains(part));
        if text != expected || !left.findings.is_empty() || !is_as_lost {
            wrong.push(format!(
                "{title}\n{text}{:?}\n{:?}",
                left.findings, left.lost
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
