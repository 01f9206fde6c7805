//! Compiled code in two forms at once, assembly for `verify` and machine IR for llc, so that both
//! can be asked about the same edit.

use super::chip::Chip;
use super::gaps::{Spaced, instruction, is_wait_or_nop};
use regex::{Captures, Regex};
use std::sync::LazyLock;

/// Either form may be empty: a directive has no machine IR, and the start of a block no assembly.
#[derive(Clone, Debug, Default)]
pub struct Line {
    pub assembly: String,
    pub machine: String,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    /// Whether clang says that it has a barrier, or an access that is atomic or volatile.
    pub orders_memory: bool,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub chip: Chip,
    /// The directives before the first function, and those after the last without the metadata.
    ends: [String; 2],
    pub functions: Vec<Function>,
}

/// An address that is counted from the `s_getpc` before it, as in `f@rel32@lo+8`.
static RELATIVE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(@[a-z]*rel[0-9]+(?:@lo|@hi)?\+)([0-9]+)").unwrap());

/// The name and the lines of each function that LLVM printed, and the text at both ends.
fn split(assembly: &str) -> (Vec<(&str, Vec<&str>)>, [String; 2]) {
    let code = assembly.split("\t.amdgpu_metadata").next().unwrap();
    let (code, tail) = code.split_at(code.find("\t.section\t.AMDGPU.gpr_maximums").unwrap());
    let (mut head, mut functions) = (String::new(), Vec::new());
    for line in code.lines() {
        if let Some((_, name)) = line.split_once("; -- Begin function ") {
            functions.push((name, vec!["\t.text"]));
        }
        let line = line.split(';').next().unwrap().trim_end();
        match functions.last_mut() {
            _ if line.is_empty() => {}
            Some((_, lines)) => lines.push(line),
            None => head += &format!("{line}\n"),
        }
    }
    (functions, [head, tail.into()])
}

/// Pairs the instructions of the two forms, which are in the same order.
fn pair(name: &str, assembly: Vec<Line>, machine: Vec<String>) -> Vec<Line> {
    let (mut lines, mut machine) = (Vec::new(), machine.into_iter().peekable());
    for mut line in assembly {
        while let Some(start) =
            machine.next_if(|line| line.starts_with("bb.") || line.starts_with("successors"))
        {
            lines.push(Line {
                assembly: String::new(),
                machine: start,
            });
        }
        // llc adds the changes of register bank itself.
        if let Some(text) =
            instruction(&line.assembly).filter(|text| !text.starts_with("s_set_vgpr_msb"))
        {
            line.machine = machine
                .next()
                .unwrap_or_else(|| panic!("{name}: no machine IR for {text}"));
        }
        lines.push(line);
    }
    assert_eq!(machine.next(), None, "{name}: machine IR is left over");
    lines
}

impl Function {
    pub fn spaced(&self) -> Spaced {
        Spaced::new(self.lines.iter().map(|line| line.assembly.as_str()))
    }

    /// The step of [`Self::spaced`] that a line is, or that it stands before.
    pub fn step_of(&self, line: usize) -> usize {
        Spaced::new(self.lines[..line].iter().map(|line| line.assembly.as_str()))
            .0
            .len()
    }

    /// The numbers that would be added to symbols after `s_getpc` if there were no waits. No edit
    /// of waits may change them.
    pub fn relative_addresses(&self) -> Vec<String> {
        let bare = self.without(|_, text| is_wait_or_nop(text));
        bare.lines
            .iter()
            .filter_map(|line| Some(RELATIVE.find(&line.assembly)?.as_str().into()))
            .collect()
    }

    /// Without the instructions that `drops` picks by their index and text.
    pub fn without(&self, drops: impl Fn(usize, &str) -> bool) -> Self {
        let (mut lines, mut bytes_dropped) = (Vec::new(), 0);
        for (at, line) in self.lines.iter().enumerate() {
            let text = instruction(&line.assembly).unwrap_or_default();
            if !text.is_empty() && drops(at, text) {
                bytes_dropped += 4;
                continue;
            }
            let mut line = line.clone();
            if text.starts_with("s_getpc") || text.starts_with("s_get_pc") {
                bytes_dropped = 0;
            } else if text.contains('@') {
                let nearer = |found: &Captures| {
                    format!(
                        "{}{}",
                        &found[1],
                        found[2].parse::<u32>().unwrap() - bytes_dropped
                    )
                };
                line.assembly = RELATIVE.replace(&line.assembly, nearer).into();
            }
            lines.push(line);
        }
        Self {
            name: self.name.clone(),
            lines,
            ..*self
        }
    }
}

impl Program {
    /// `machine` has the lines of machine IR for each function of the assembly.
    pub fn new(chip: Chip, assembly: &str, machine: impl Fn(&str) -> Vec<String>) -> Self {
        let mut program = Self::without_machine_ir(chip, assembly);
        for Function { name, lines, .. } in &mut program.functions {
            *lines = pair(name, std::mem::take(lines), machine(name));
        }
        program
    }

    pub fn without_machine_ir(chip: Chip, assembly: &str) -> Self {
        let (functions, ends) = split(assembly);
        let line = |text: &&str| Line {
            assembly: text.to_string(),
            machine: String::new(),
        };
        let functions = functions.iter().map(|(name, lines)| Function {
            name: name.to_string(),
            is_kernel: lines.iter().any(|line| line.contains(".amdhsa_kernel")),
            orders_memory: false,
            lines: lines.iter().map(line).collect(),
        });
        Self {
            chip,
            ends,
            functions: functions.collect(),
        }
    }

    pub fn with(&self, functions: Vec<Function>) -> Self {
        Self {
            chip: self.chip,
            ends: self.ends.clone(),
            functions,
        }
    }

    /// The text, and for each of its lines the indices of the function and of the line in it.
    pub fn assembly(&self) -> (String, Vec<Option<(usize, usize)>>) {
        let (mut text, mut places) = (
            self.ends[0].clone(),
            vec![None; self.ends[0].lines().count()],
        );
        for (index, function) in self.functions.iter().enumerate() {
            for (at, line) in function
                .lines
                .iter()
                .enumerate()
                .filter(|(_, line)| !line.assembly.is_empty())
            {
                text.extend([&line.assembly, "\n"]);
                places.push(Some((index, at)));
            }
        }
        (text + &self.ends[1], places)
    }

    /// The indices of the functions, in sets that no call joins.
    pub fn independent_sets(&self) -> Vec<Vec<usize>> {
        let mut sets: Vec<Vec<usize>> =
            (0..self.functions.len()).map(|index| vec![index]).collect();
        for (caller, function) in self.functions.iter().enumerate() {
            let symbols = function
                .lines
                .iter()
                .filter_map(|line| line.assembly.split_once("@rel")?.0.rsplit(' ').next());
            for callee in
                symbols.filter_map(|name| self.functions.iter().position(|each| each.name == name))
            {
                let joined: Vec<_> = sets
                    .extract_if(.., |set| set.contains(&caller) || set.contains(&callee))
                    .collect();
                sets.push(joined.concat());
            }
        }
        sets
    }
}
