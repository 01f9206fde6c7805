//! Whether each kernel's descriptor suits its code, its chip and its metadata.

mod held;
mod inputs;
mod limits;
mod memory;
mod metadata;
mod registers;
mod usage;
mod wave;

pub(crate) use usage::WIDE_SHIFTS;

use super::analysis::program::Program;
use super::analysis::{EntryKind, Fault, Rule};
use super::object::{Descriptor, Kernel, Object, Trait, Traits};
use std::collections::HashMap;
use usage::Usage;

const VGPR_COUNT: Rule = Rule::new(
    "vgpr-count",
    "A VGPR or AGPR lies past those that the descriptor asks for",
);
const SGPR_COUNT: Rule = Rule::new(
    "sgpr-count",
    "An SGPR lies past those that the descriptor asks for, or under VCC",
);
const ACCUM_OFFSET: Rule = Rule::new("accum-offset", "A VGPR lies where the AGPRs start");
const LAST_VGPR_SHIFT: Rule = Rule::new(
    "last-vgpr-shift",
    "A 64-bit shift takes its amount from the last VGPR, which gfx90a misreads",
);
const LDS_SIZE: Rule = Rule::new(
    "lds-size",
    "The code uses LDS that the descriptor does not ask for",
);
const SCRATCH_SIZE: Rule = Rule::new(
    "scratch-size",
    "The code uses scratch that the descriptor does not ask for",
);
const UNSET_INPUT: Rule = Rule::new(
    "unset-input",
    "The code reads an id or a pointer that the descriptor does not put there",
);
const WAVE_SIZE: Rule = Rule::new(
    "wave-size",
    "The descriptor's wave size is not that of the code or the target",
);
const CHIP_LIMIT: Rule = Rule::new(
    "chip-limit",
    "The descriptor asks for more than the chip has",
);
const ALIGNMENT: Rule = Rule::new(
    "alignment",
    "A kernel or its descriptor is not aligned as the chip needs",
);
const METADATA: Rule = Rule::new(
    "metadata",
    "The metadata contradicts the descriptor or the code",
);

pub(crate) fn rules() -> Vec<Rule> {
    vec![
        VGPR_COUNT,
        SGPR_COUNT,
        ACCUM_OFFSET,
        LAST_VGPR_SHIFT,
        LDS_SIZE,
        SCRATCH_SIZE,
        UNSET_INPUT,
        WAVE_SIZE,
        CHIP_LIMIT,
        ALIGNMENT,
        METADATA,
    ]
}

/// A fault, with the line of its kernel's descriptor or metadata that causes it.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub fault: Fault,
    pub setting: Option<Setting>,
    /// What must change along with it.
    pub also: Option<Setting>,
    /// A directive that the setting counts on being 1, as it is by default. No object shows it.
    pub reservation: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Setting {
    /// A directive such as `.amdhsa_next_free_vgpr`, or a key of the metadata such as `.vgpr_count`.
    pub key: &'static str,
    /// The number that mends the fault, if one is sure to.
    pub value: Option<u32>,
}

impl Finding {
    fn at(&mut self, line: usize) -> &mut Self {
        self.fault.effect = Some(line);
        self
    }

    fn because_of(&mut self, key: &'static str) -> &mut Self {
        self.setting = Some(Setting { key, value: None });
        self
    }

    fn mended_by(&mut self, key: &'static str, value: u32) -> &mut Self {
        let value = Some(value);
        self.setting = Some(Setting { key, value });
        self
    }
}

/// The findings for the object's kernels that are entries of the program, less the `allowed` rules.
pub(crate) fn check(object: &Object, program: &Program, allowed: &[&str]) -> Vec<Finding> {
    let kernels: HashMap<_, _> = object.kernels.iter().map(|it| (it.name, it)).collect();
    let traits = Traits::of(&object.header.chip);
    let mut functions = usage::Functions::new(program, traits);
    let mut findings = Vec::new();
    for flow in &program.flows {
        let entry = &program.code.entries[flow.entry];
        let Some(&kernel) = (kernels.get(entry.name)).filter(|_| entry.kind == EntryKind::Kernel)
        else {
            continue;
        };
        let subject = Subject {
            object,
            program,
            kernel,
            descriptor: &kernel.descriptor,
            traits,
        };
        let mut usage = Usage::of(program, flow, inputs::at_start(&subject));
        functions.add_callees(flow, &mut usage);
        let mut found = Found {
            entry: flow.entry,
            findings: &mut findings,
        };
        registers::check(&subject, &usage, &mut found);
        memory::check(&subject, &usage, &mut found);
        inputs::check(&subject, &usage, &mut found);
        wave::check(&subject, &usage, &mut found);
        limits::check(&subject, &mut found);
        metadata::check(&subject, &usage, &mut found);
    }
    findings.retain(|finding| !allowed.contains(&finding.fault.rule));
    findings
}

/// The kernel that is being judged.
struct Subject<'a> {
    object: &'a Object<'a>,
    program: &'a Program<'a>,
    kernel: &'a Kernel<'a>,
    descriptor: &'a Descriptor,
    traits: Traits,
}

impl Subject<'_> {
    fn has(&self, it: Trait) -> bool {
        self.traits.has(it)
    }

    fn chip(&self) -> &str {
        &self.object.header.chip
    }

    fn fact(&self, name: &str) -> Option<u32> {
        let fact = self.program.code.config.target().facts.get(name)?;
        u32::try_from(fact.as_int()?).ok()
    }
}

struct Found<'a> {
    entry: usize,
    findings: &'a mut Vec<Finding>,
}

impl Found<'_> {
    fn add(&mut self, rule: Rule, message: String) -> &mut Finding {
        let fault = Fault {
            rule: rule.name,
            effect: None,
            cause: None,
            entry: self.entry,
            message,
            remedy: Vec::new(),
        };
        let index = self.findings.len();
        self.findings.push(Finding {
            fault,
            setting: None,
            also: None,
            reservation: None,
        });
        &mut self.findings[index]
    }
}
