//! `verify` against LLVM: on kernels that clang compiles, and on random ones that llc mends.
//!
//! A seeded share of the work is done by default. These variables change that:
//!
//! | Variable | Meaning |
//! |---|---|
//! | `ASMCAPS_TEST_ALL=1` | Every kernel on every current chip, and more of everything else |
//! | `ASMCAPS_TEST_CHIPS="gfx942 gfx1100/64"` | Only these |
//! | `ASMCAPS_TEST_DRAWS=500` | So many random sequences for each |

mod chip;
mod corpus;
mod differences;
mod draw;
mod gaps;
mod kernels;
mod llc;
mod ours;
mod program;
mod sequences;

use proptest::test_runner::{RngAlgorithm, TestRng};

fn runs_all() -> bool {
    std::env::var_os("ASMCAPS_TEST_ALL").is_some()
}

/// The same numbers for a chip, whichever others are tested.
fn seeded(chip: chip::Chip) -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, format!("{chip:<32}").as_bytes())
}

/// The standard output and standard error of a tool that must succeed.
fn run(program: &str, options: &str, input: &str) -> (String, String) {
    let command = duct::cmd(program, options.split_whitespace()).stdin_bytes(input);
    let ran = command.stdout_capture().stderr_capture().unchecked().run();
    let ran = ran.unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    let [stdout, stderr] = [ran.stdout, ran.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(ran.status.success(), "{program} {options}: {stderr:.6000}");
    (stdout, stderr)
}
