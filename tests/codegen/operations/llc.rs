//! Variants mean what LLVM's back end means. The cases are in tests/fixtures/operations, where
//! case.j2 explains their form.

use super::listing::{Instruction, Listing, assemble, texts};
use super::wave::Wave;
use super::{CHIPS, Chip, output, quoted};
use crate::common::Sandbox;
use regex::Regex;
use std::cell::LazyCell;
use std::collections::BTreeSet;

/// These turn off only what merges or moves work, so that one operation stays one instruction.
const LLC_OPTIONS: [&str; 5] = [
    "-mtriple=amdgcn-amd-amdpal",
    "-amdgpu-atomic-optimizer-strategy=None",
    "-amdgpu-enable-delay-alu=0",
    "-amdgpu-enable-vopd=0",
    "-amdgpu-mfma-vgpr-form",
];

/// The rest of each line that starts with `prefix`.
fn comments<'a>(source: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    source
        .lines()
        .filter_map(move |line| line.trim().strip_prefix(prefix))
}

fn compile(chip: Chip, source: &str) -> Listing {
    let module = comments(source, "//ir ").collect::<Vec<_>>().join("\n");
    let mut arguments = LLC_OPTIONS.map(String::from).to_vec();
    arguments.extend(chip.llvm_options());
    let assembly = output("llc-22", &arguments, &module);
    let code = Regex::new(r"(?m)^((same|gap)_\w+:|\t[a-z].*)").unwrap();
    let lines: Vec<_> = code
        .find_iter(&assembly)
        .map(|line| line.as_str())
        .collect();
    // The cases clamp their dot products only to keep llc from the two-operand encoding.
    assemble(chip, &lines.join("\n").replace(" clamp", ""))
}

/// The instructions that do the work: no waits, padding, prologue or copies to accumulators.
fn work(instructions: &[Instruction]) -> Vec<&Instruction> {
    let other = [
        "s_nop",
        "v_nop",
        "s_wait",
        "s_endpgm",
        "s_setreg",
        "s_sendmsg",
        "v_accvgpr",
    ];
    let works = |each: &&Instruction| !other.iter().any(|start| each.text.starts_with(start));
    instructions.iter().filter(works).collect()
}

/// One instruction must have llc's encoding. A sequence is right only if llc needs one too.
fn same(ours: &[Instruction], theirs: &[Instruction]) -> Result<(), String> {
    let (ours, theirs) = (work(ours), work(theirs));
    let is_sequence = |code: &[&Instruction]| {
        code.iter()
            .filter(|each| !each.text.starts_with("s_mov_b32 m0"))
            .count()
            > 1
    };
    let equal = ours
        .iter()
        .map(|each| &each.encoding)
        .eq(theirs.iter().map(|each| &each.encoding));
    if equal || is_sequence(&ours) && is_sequence(&theirs) {
        return Ok(());
    }
    Err(format!("ours {:?}, llc {:?}", texts(ours), texts(theirs)))
}

/// The bits of `sa_sdst`, `va_vcc`, `vm_vsrc`, `va_sdst` and `va_vdst`.
const DEPENDENCY_FIELDS: [u16; 5] = [0x0001, 0x0002, 0x001c, 0x0e00, 0xf000];

/// What separates two instructions.
#[derive(Debug, Default)]
struct Gap {
    wait_states: u32,
    counters: Vec<String>,
    dependencies: BTreeSet<u16>,
}

impl Gap {
    /// From the last `first` before the first `second` that follows one.
    fn measure(code: &[Instruction], first: &Regex, second: &Regex) -> Result<Self, String> {
        let mut gap: Option<Self> = None;
        for Instruction { text, encoding } in code {
            if let Some(gap) = gap.take_if(|_| second.is_match(text)) {
                return Ok(gap);
            } else if first.is_match(text) {
                gap = Some(Self::default());
            } else if let Some(gap) = &mut gap {
                gap.add(text, encoding);
            }
        }
        Err(format!("no {first} and then {second} in {:?}", texts(code)))
    }

    fn add(&mut self, text: &str, encoding: &str) {
        if text.starts_with("s_waitcnt_depctr") || text.starts_with("s_wait_alu") {
            // A number is printed as it is written, so the fields are read from the bytes.
            let bytes = encoding.trim_start_matches([' ', '[']).split(',');
            let byte = |text: &str| u16::from_str_radix(&text[2..], 16).unwrap();
            let value = (bytes.zip([0, 8])).fold(0, |all, (it, shift)| all | byte(it) << shift);
            let fields = DEPENDENCY_FIELDS.into_iter();
            self.dependencies
                .extend(fields.filter(|bits| value & bits == 0));
        } else if text.starts_with("s_wait") {
            self.counters.push(text.into());
        } else {
            self.wait_states += 1 + text
                .strip_prefix("s_nop ")
                .map_or(0, |n| n.parse::<u32>().unwrap());
        }
    }
}

/// `rule` is a case's `//between` comment. Unless it `is_exact`, ours may be more than llc's.
fn gap(
    ours: &[Instruction],
    theirs: &[Instruction],
    rule: &str,
    is_exact: bool,
) -> Result<(), String> {
    let rule: Vec<_> = rule.split(' ').collect();
    let [first, second] = [0, 1].map(|at| Regex::new(&format!("^({})", rule[at])).unwrap());
    let ours = Gap::measure(ours, &first, &second)?;
    let theirs = Gap::measure(theirs, &first, &second)?;
    let padded = match is_exact {
        true => ours.wait_states == theirs.wait_states && ours.dependencies == theirs.dependencies,
        false => ours.wait_states >= theirs.wait_states,
    };
    if padded
        && ours.counters == theirs.counters
        && ours.dependencies.is_superset(&theirs.dependencies)
    {
        return Ok(());
    }
    Err(format!("ours {ours:?}, llc {theirs:?}"))
}

/// Compares every case of a fixture on every kind of chip: as `gen` places its wait states, and as
/// it pads it from a saved matrix. `least` guards against a fixture whose cases drop out unnoticed.
fn agrees(fixture: &str, least: usize) {
    let sandbox = Sandbox::sharing();
    let template = quoted(&format!("tests/fixtures/operations/{fixture}.s.j2"));
    let label = Regex::new(r"(?m)^\s*((?:same|gap)_\w+):").unwrap();
    let (mut compared, mut faults) = (0, Vec::new());
    let chips = [&CHIPS[..], &["gfx803", "gfx1010", "gfx9-4-generic"]].concat();
    let report = "report --only op --toolchain rustc -o m.json";
    (sandbox.run(&format!("{report} -t {}", chips.join(",")))).exits(0);
    for chip in Chip::each(&chips) {
        let generate = |how: &str| {
            let command = format!("gen {template} {how} {}", chip.options());
            sandbox.run(&command).exits(0).stdout
        };
        let source = generate("--toolchain rustc");
        let placed = assemble(chip, &source);
        let padded = LazyCell::new(|| assemble(chip, &generate("--matrix m.json")));
        let theirs = compile(chip, &source);
        // For a generic target, llc times only the oldest chip.
        let is_exact = !chip.name.ends_with("generic");
        let mut rules = comments(&source, "//between ");
        for case in label.captures_iter(&source) {
            let name = &case[1];
            let verdict = if name.starts_with("same") {
                same(&placed[name], &theirs[name])
            } else {
                let rule = rules.next().unwrap();
                let alone = gap(&padded[name], &theirs[name], rule, false);
                gap(&placed[name], &theirs[name], rule, is_exact)
                    .and(alone.map_err(|fault| format!("from a matrix, {fault}")))
            };
            faults.extend(
                verdict
                    .err()
                    .map(|fault| format!("{chip:?} {name}: {fault}")),
            );
            compared += 1;
        }
    }
    println!("{fixture}: {compared} cases compared");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(compared >= least, "only {compared} cases");
}

#[test]
#[ignore = "needs llc-22 and llvm-mc-22"]
fn arithmetic_is_what_llc_selects() {
    agrees("arithmetic", 1506);
}

#[test]
#[ignore = "needs llc-22 and llvm-mc-22"]
fn memory_accesses_and_cache_bits_are_what_llc_selects() {
    agrees("memory", 905);
}

#[test]
#[ignore = "needs llc-22 and llvm-mc-22"]
fn matrix_instructions_and_their_padding_are_what_llc_selects() {
    agrees("matrix", 149);
}

#[test]
#[ignore = "needs llc-22 and llvm-mc-22"]
fn wait_states_are_what_llc_inserts() {
    agrees("hazards", 529);
}

#[test]
#[ignore = "needs llc-22 and llvm-mc-22"]
fn waits_are_what_llc_inserts() {
    agrees("waits", 170);
}

/// llc folds a descriptor of constants into four moves. The last word's flags are an input to it.
#[test]
#[ignore = "needs llc-22 and llvm-mc-22"]
fn a_buffer_descriptor_has_the_words_that_llc_gives() {
    let sandbox = Sandbox::sharing();
    let template = quoted("tests/fixtures/operations/descriptor.s.j2");
    for name in [
        "gfx803", "gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250",
    ] {
        let chip = Chip::each(&[name])[0];
        let command = format!("gen {template} --toolchain rustc {}", chip.options());
        let source = sandbox.run(&command).exits(0).stdout;
        let [ours, theirs] = [assemble(chip, &source), compile(chip, &source)].map(|listing| {
            let mut wave = Wave::new(1);
            wave.run(&listing["same_descriptor"]);
            ["s0", "s1", "s2", "s3"].map(|word| wave.get(word))
        });
        assert_eq!(ours, theirs, "{name}");
    }
}
