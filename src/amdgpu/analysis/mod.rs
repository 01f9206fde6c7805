//! Whether machine code runs rightly: its waits, its wait states and its descriptors.

mod code;

pub(crate) use code::{Analysis, Code, Entry, EntryKind, Fault, Line, Lost, Rule};

/// Every rule, by name.
pub(crate) fn rules() -> Vec<Rule> {
    Vec::new()
}

/// The rules in `allowed` are set aside: they give no faults, and their remedies are not counted on.
pub(crate) fn analyse(code: &Code, allowed: &[&str]) -> Analysis {
    let _ = (code, allowed);
    let why = "no rules are known".into();
    let lost = Lost {
        line: None,
        entry: None,
        why,
    };
    Analysis {
        faults: Vec::new(),
        lost: vec![lost],
    }
}
