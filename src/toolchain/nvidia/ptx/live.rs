//! Makes a snippet's operands live, so that ptxas can fold none of its work away.
//!
//! Each register is loaded from an address that differs by thread, and each result is stored there.
//! That takes no arithmetic, and [`is_harness`] knows the loads and stores by their offsets.

use super::scan::{self, Shape};
use crate::toolchain::lowering::Subject;
use crate::toolchain::nvidia::roles::ROLES;
use indexmap::IndexSet;
use regex::regex;

/// Every offset and constant of the harness has this start in hexadecimal, and four more digits.
const MARK: usize = 0x7a_0000;
/// The widest register has this many bytes.
const SLOT: usize = 16;
const SLOTS: usize = 0x1_0000 / SLOT;

const START: &str = ".reg .b32 %asmcaps_lane, %asmcaps_bit; .reg .b64 %asmcaps_at;
mov.u32 %asmcaps_lane, %tid.x; cvt.u64.u32 %asmcaps_at, %asmcaps_lane;\n";

/// Whether the operands of a machine instruction show that it is the harness's own.
pub(crate) fn is_harness(operands: &str) -> bool {
    regex!(r"(?-u)\b0x7a[0-9a-f]{4}\b|SR_TID").is_match(operands)
}

/// A snippet as a kernel with live operands.
pub(crate) struct Live {
    /// All that follows the kernel's name.
    rest: String,
    pub subject: Subject,
    /// False where the rule could only say native, or nothing.
    pub may_be_emulated: bool,
}

enum Item<'a> {
    Open,
    Close,
    /// A label, or a declaration of memory.
    Other(&'a str),
    Registers(Declaration<'a>),
    Instruction(Instruction<'a>),
}

struct Declaration<'a> {
    text: &'a str,
    /// `None` for predicates.
    bits: Option<usize>,
    /// `%r<4>` has a count too.
    names: Vec<(&'a str, Option<usize>)>,
}

struct Instruction<'a> {
    text: &'a str,
    /// The first part of its name.
    opcode: &'a str,
    /// The first operand, unless that is an address.
    result: &'a str,
    sources: &'a str,
}

impl Live {
    /// `is_one_operation` vouches for a snippet of several instructions. The error says why its
    /// lowering cannot be told.
    pub(crate) fn of(source: &str, is_one_operation: bool) -> Result<Self, &'static str> {
        let code = scan::without_comments(source);
        let (head, body) = kernel_of(&code).ok_or("it is not one kernel")?;
        let mut items = items(body).ok_or("its operands cannot be made live")?;
        let declarations = Vec::from_iter(items.iter().filter_map(|item| match item {
            Item::Registers(declaration) => Some(declaration),
            _ => None,
        }));
        let has_register =
            |text: &str| words(text).any(|word| declarations.iter().any(|it| it.declares(word)));
        let is_plain = |it: &Instruction| ROLES.ptx.plain.has(it.opcode);
        let all = || items.iter().filter_map(Item::instruction);
        let working = all().filter(|it| !is_plain(it) && (has_register(it.text) || it.branches()));
        let working = Vec::from_iter(working);
        let subject = match working[..] {
            _ if working.iter().all(|it| it.transfers()) => Subject::Transfer,
            [only] if !has_register(only.sources) => Subject::Unstated,
            [only] if ROLES.ptx.masked.has(only.opcode) && has_register(only.last_operand()) => {
                Subject::Unstated
            }
            _ if is_one_operation => Subject::Operation,
            [only] if !only.text.starts_with('@') && !only.branches() => Subject::Operation,
            _ => Subject::Unstated,
        };
        let may_be_emulated = subject == Subject::Operation
            || (working.iter()).any(|it| matches!(it.opcode, "atom" | "red"));
        // The probe's own loads and stores may need arithmetic, which is not the instruction's.
        let is_single = working.len() == 1 && !is_one_operation;
        let is_needless = |it: &Instruction| is_single && is_plain(it) && !it.sets_constant();
        items.retain(|item| !item.instruction().is_some_and(is_needless));
        let ends = |it: &Instruction| matches!(it.opcode, "ret" | "exit");
        items.pop_if(|item| item.instruction().is_some_and(ends));
        let body = with_harness(&items).ok_or("it has too many registers to be made live")?;
        Ok(Self {
            rest: format!("{head} {{\n{START}{body}}}\n"),
            subject,
            may_be_emulated,
        })
    }

    pub(crate) fn kernel(&self, name: &str) -> String {
        format!(".visible .entry {name}{}", self.rest)
    }
}

/// What lies between the only kernel's name and its body, and that body.
fn kernel_of(code: &str) -> Option<(&str, &str)> {
    if scan::shape(code) == Shape::Body {
        return Some(("()", code));
    }
    let (_, named) = code.split_once(".entry")?;
    let after_name = named.trim_start().trim_start_matches(is_in_word);
    let (head, rest) = after_name.split_once('{')?;
    let mut ends = rest.match_indices('}').map(|(at, _)| at);
    let end = ends.find(|&at| scan::depth(&rest[..at]) == Some(0))?;
    (!named.contains(".entry")).then_some((head, &rest[..end]))
}

/// `None` for a body that has more than labels, instructions, scalar registers and memory of its own.
fn items(body: &str) -> Option<Vec<Item<'_>>> {
    if body.contains(['"', '#']) || body.contains("asmcaps_") || scan::depth(body) != Some(0) {
        return None;
    }
    let (mut items, mut rest) = (Vec::new(), body.trim_start());
    while !rest.is_empty() {
        let label = regex!(r"(?-u)^[\w$%]+\s*:").find(rest);
        let length = match (rest.as_bytes()[0], label) {
            (b'{' | b'}' | b';', _) => 1,
            (_, Some(label)) => label.end(),
            _ => rest.find(';')? + 1,
        };
        let (text, after) = rest.split_at(length);
        rest = after.trim_start();
        items.push(match text {
            "{" => Item::Open,
            "}" => Item::Close,
            ";" => continue,
            _ if label.is_some() || text.starts_with(".shared") || text.starts_with(".local") => {
                Item::Other(text)
            }
            _ if text.starts_with('.') => Item::Registers(Declaration::parse(text)?),
            _ => Item::Instruction(Instruction::parse(text)?),
        });
    }
    Some(items)
}

/// The items, with loads after each declaration and stores at the end of its scope.
fn with_harness(items: &[Item]) -> Option<String> {
    let (mut named, mut results) = (IndexSet::new(), IndexSet::new());
    for instruction in items.iter().filter_map(Item::instruction) {
        for word in words(instruction.text) {
            named.insert(word);
            results.swap_remove(word);
        }
        // What a later instruction reads is no result, and storing it could keep the two apart.
        results.extend(words(instruction.result));
    }
    let mut slots = (0..SLOTS).map(|slot| format!("[%asmcaps_at+{:#x}]", MARK + slot * SLOT));
    let (mut text, mut stores) = (String::new(), vec![String::new()]);
    for item in items {
        match item {
            Item::Open => {
                stores.push(String::new());
                text += "{";
            }
            Item::Close => text += &(stores.pop()? + "}"),
            Item::Other(line) => text += line,
            Item::Instruction(instruction) => text += instruction.text,
            Item::Registers(declaration) => {
                text += declaration.text;
                for name in named.iter().filter(|name| declaration.declares(name)) {
                    let (from, to) = (slots.next()?, slots.next()?);
                    let (load, store) = match declaration.bits {
                        Some(bits) => (
                            format!("ld.global.b{bits} {name}, {from};"),
                            format!("st.global.b{bits} {to}, {name};"),
                        ),
                        None => (
                            format!(
                                "ld.global.b32 %asmcaps_bit, {from}; setp.eq.u32 {name}, %asmcaps_bit, {MARK:#x};"
                            ),
                            format!("@{name} st.global.b32 {to}, %asmcaps_lane;"),
                        ),
                    };
                    text += &load;
                    if results.contains(name) {
                        *stores.last_mut()? += &store;
                    }
                }
            }
        }
        text.push('\n');
    }
    Some(text + &stores.pop()?)
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_$%".contains(c)
}

/// The names and numbers in a text, less the parts that follow a dot.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let dotted = text.split(|c| !is_in_word(c) && c != '.');
    (dotted.filter_map(|word| word.split('.').next())).filter(|word| !word.is_empty())
}

impl Item<'_> {
    fn instruction(&self) -> Option<&Instruction<'_>> {
        match self {
            Self::Instruction(instruction) => Some(instruction),
            _ => None,
        }
    }
}

impl<'a> Declaration<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let parts = regex!(r"(?-u)^\.reg\s*\.(?:pred|[a-z]+(\d+)(x2)?)\s+([\w$%<>,\s]+);$");
        let parts = parts.captures(text)?;
        let bits = parts
            .get(1)
            .and_then(|it| it.as_str().parse::<usize>().ok());
        let names = parts.get(3)?.as_str().split(',').map(str::trim);
        let names = names.map(|name| match name.split_once('<') {
            Some((stem, count)) => {
                let count = count.strip_suffix('>')?.trim().parse().ok()?;
                Some((stem.trim(), Some(count)))
            }
            None => Some((name, None)),
        });
        Some(Self {
            text,
            bits: bits.map(|bits| bits << usize::from(parts.get(2).is_some())),
            names: names.collect::<Option<_>>()?,
        })
    }

    fn declares(&self, word: &str) -> bool {
        self.names.iter().any(|&(name, count)| match count {
            None => word == name,
            Some(count) => (word.strip_prefix(name).and_then(|it| it.parse().ok()))
                .is_some_and(|index: usize| index < count),
        })
    }
}

impl<'a> Instruction<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let parts =
            regex!(r"(?-u)^(?:@\s*!?\s*[\w$%]+\s+)?(\w+)[\w.:]*\s*(\{[\w$%,\s]*\}|[\w$%|]*)");
        let parts = parts.captures(text)?;
        Some(Self {
            text,
            opcode: parts.get(1)?.as_str(),
            result: parts.get(2)?.as_str(),
            sources: &text[parts.get(0)?.end()..],
        })
    }

    fn transfers(&self) -> bool {
        self.text.contains('[') || ROLES.ptx.synchronising.has(self.opcode)
    }

    fn branches(&self) -> bool {
        ROLES.ptx.branching.has(self.opcode)
    }

    fn last_operand(&self) -> &str {
        self.sources.rsplit(',').next().unwrap_or_default()
    }

    fn sets_constant(&self) -> bool {
        let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
        self.opcode == "mov" && words(self.sources).all(is_number)
    }
}

#[test]
fn every_operand_is_loaded_and_every_result_stored() {
    let source = ".reg .f16x2 %a<4>, d; .reg .b64 %out; // mul\n\
        { .reg .pred p; setp.lt.f16 p, %a1, %a3; } st.global.b32 [%out], d; ret;";
    let live = Live::of(source, false).unwrap();
    assert_eq!(live.subject, Subject::Operation);
    let kernel = live.kernel("k");
    for part in ["ld.global.b32 %a1,", "ld.global.b32 %a3,", "@p st.global"] {
        assert!(kernel.contains(part), "{kernel}");
    }
    for part in ["%a0", "[%out]", "ret", "], %a1"] {
        assert!(!kernel.contains(part), "{kernel}");
    }
    let subject = |source, is_one| Live::of(source, is_one).map(|live| live.subject).ok();
    let two = ".reg .b32 a, b; add.s32 a, a, b; mul.lo.s32 a, a, b;";
    assert_eq!(subject(two, false), Some(Subject::Unstated));
    assert_eq!(subject(two, true), Some(Subject::Operation));
    let copy = ".entry k(.param .u64 p) { .reg .b64 a; prefetch.L2 [a]; }";
    assert_eq!(subject(copy, false), Some(Subject::Transfer));
    assert_eq!(subject(".entry a() {} .entry b() {}", false), None);
    assert_eq!(subject(".reg .v2 .b32 v;", false), None);
}
