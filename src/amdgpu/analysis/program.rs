//! Code with the flow of each of its entries.

use super::chip::Chip;
use super::classes::Class;
use super::code::{Code, EntryKind, Line, Lost};
use super::flow::Flow;
use super::op::Op;
use super::search::Search;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

/// Code with its control flow.
pub(crate) struct Program<'a> {
    pub code: &'a Code<'a>,
    pub chip: Chip,
    /// One for each entry, but for a function that is only followed as a subroutine of its callers.
    pub flows: Vec<Flow>,
    /// The places past which code could not be followed. The flows stop there.
    pub lost: Vec<Lost>,
}

impl<'a> Program<'a> {
    /// The error is for a chip whose rules are not known.
    pub(crate) fn new(code: &'a Code<'a>) -> Result<Self, Lost> {
        let chip = Chip::of(code.config).map_err(|why| Lost {
            line: None,
            entry: None,
            why,
        })?;
        let mut map = Map::new(code, &chip);
        let mut found =
            Vec::from_iter((0..code.entries.len()).map(|entry| Search::run(&mut map, entry)));
        // A call through a pointer could reach any function.
        if !found.iter().any(|(flow, _)| flow.calls_unknown) {
            let callees =
                BTreeSet::from_iter(found.iter().flat_map(|(flow, _)| flow.callees.clone()));
            found.retain(|(flow, _)| {
                callees.contains(&flow.entry) || !map.subroutines.contains(&flow.entry)
            });
        }
        let (flows, lost): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        Ok(Self {
            code,
            chip,
            flows,
            lost: lost.concat(),
        })
    }
}

/// What the searches from all entries share.
pub(super) struct Map<'a> {
    pub code: &'a Code<'a>,
    pub chip: &'a Chip,
    ops: HashMap<(&'a str, u8), Rc<Op>>,
    /// For each line, whether a branch goes there.
    pub is_target: Vec<bool>,
    /// Kernels and functions by their first lines.
    pub entries: HashMap<usize, usize>,
    /// The functions that a call has been followed into.
    pub subroutines: BTreeSet<usize>,
    /// Whether a call through a pointer has anywhere to go.
    pub has_functions: bool,
    /// Whether registers need following at all.
    pub has_jumps: bool,
}

impl<'a> Map<'a> {
    fn new(code: &'a Code<'a>, chip: &'a Chip) -> Self {
        let is_function = |entry: &super::Entry| entry.kind == EntryKind::Function;
        let mut map = Self {
            code,
            chip,
            ops: HashMap::new(),
            is_target: vec![false; code.lines.len()],
            entries: HashMap::new(),
            subroutines: BTreeSet::new(),
            has_functions: code.has_imports || code.entries.iter().any(is_function),
            has_jumps: false,
        };
        for line in code.lines.iter().filter(|line| line.text.starts_with("s_")) {
            let classes = Class::of(line.mnemonic());
            map.has_jumps |= classes.any(Class::JUMP | Class::CALL);
            if let Some(target) = classes
                .any(Class::BRANCH)
                .then(|| map.line_at(line.target()))
                .flatten()
            {
                map.is_target[target] = true;
            }
        }
        for (at, entry) in code.entries.iter().enumerate() {
            if let Some(line) = map.line_at(entry.address) {
                map.entries.insert(line, at);
            }
        }
        map
    }

    pub(super) fn line_at(&self, address: u64) -> Option<usize> {
        self.code
            .lines
            .binary_search_by_key(&address, |line| line.address)
            .ok()
    }

    pub(super) fn op(&mut self, line: usize, banks: u8) -> Rc<Op> {
        let Line { text, bytes, .. } = self.code.lines[line];
        let decode = || Rc::new(Op::decode(text, bytes, banks, self.chip));
        self.ops.entry((text, banks)).or_insert_with(decode).clone()
    }

    pub(super) fn function_at(&self, address: u64) -> Option<usize> {
        self.entry_at(self.line_at(address)?, EntryKind::Function)
    }

    pub(super) fn entry_at(&self, line: usize, kind: EntryKind) -> Option<usize> {
        self.entries
            .get(&line)
            .copied()
            .filter(|entry| self.code.entries[*entry].kind == kind)
    }
}
