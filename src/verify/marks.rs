//! Has the assembler say which statement gave each instruction.
//!
//! A copy of the source defines a numbered label before and after each statement that is executed.
//! The labels' order tells which statements are inside which, and their addresses what each wrote.

use super::reading::Piece;
use crate::amdgpu::elf::Elf;
use crate::amdgpu::listing::Listed;
use crate::amdgpu::object::Object;
use crate::amdgpu::statement::{Statement, is_listed, without_comments};
use crate::toolchain::disassembler::Decoded;
use crate::toolchain::llvm::markers::LineMarkers;
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

const LABEL: &str = "asmcaps.mark.";
/// `\@` counts the macros that have been executed.
const MACRO: &str = ".macro asmcaps_mark asmcaps_id\nasmcaps.mark.\\@.\\asmcaps_id:\n.endm\n";
/// Directives that write nothing, or after which the next line may not be executed.
const UNMARKED: &str = ".macro .endm .endmacro .exitm .purgem .else .elseif .endif .end .altmacro \
    .noaltmacro .loc .file .globl .global .type .size .error .err";
/// Their lines are not statements. Each ends with a directive that starts with `.end_amd`.
const BLOCKS: &str = ".amdhsa_kernel .amd_kernel_code_t .amdgpu_metadata .amdgpu_pal_metadata \
    .amd_amdgpu_hsa_metadata";
/// What `.p2align` fills code with.
const PADDING: (u32, &str) = (0xbf80_0000, "s_nop 0");

/// A line of an included file or, with no file, of the assembler's input.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Spot {
    pub file: Option<Arc<Path>>,
    pub line: usize,
}

enum Mark {
    Start(Spot),
    /// It holds the number of its start.
    End(usize),
    Label,
    Descriptor(Spot),
}

/// The marks that have been put in a source, by number.
#[derive(Default)]
pub(super) struct Marks(RefCell<Vec<Mark>>);

/// One execution of a statement.
pub(super) struct Step {
    pub spot: Spot,
    pub address: u64,
    /// The invocation, repeat or include that it is part of.
    outer: Option<usize>,
    /// Whether a label within it comes before its first instruction.
    starts_with_label: bool,
}

/// Which statements gave which addresses.
#[derive(Default)]
pub(super) struct Map {
    steps: Vec<Step>,
    /// The innermost step from each address on.
    by_address: BTreeMap<u64, Option<usize>>,
    /// By kernel.
    pub descriptors: HashMap<String, Spot>,
    /// The instructions in the assembler's listing, with their bytes.
    listed: HashMap<u64, (String, Vec<Option<u8>>)>,
}

impl Marks {
    /// The text with marks. `is_preprocessed` says that its line markers count.
    pub(super) fn put_in(&self, file: Option<&Path>, text: &str, is_preprocessed: bool) -> String {
        let markers = is_preprocessed.then(|| LineMarkers::of(text));
        let own: Option<Arc<Path>> = file.map(Into::into);
        let spot = |line| match markers.as_ref().and_then(|markers| markers.origin(line)) {
            Some((file, line)) => Spot {
                file: file.map(|file| Path::new(file).into()),
                line,
            },
            None => Spot {
                file: own.clone(),
                line,
            },
        };
        let mut marks = self.0.borrow_mut();
        let mut mark = |marked: &mut String, mark| {
            let _ = writeln!(marked, "asmcaps_mark {}", marks.len());
            marks.push(mark);
            marks.len() - 1
        };
        let mut marked = String::from(if file.is_none() { MACRO } else { "" });
        let (mut repeats, mut in_block) = (Vec::new(), false);
        for (line, number) in without_comments(text).lines().zip(1..) {
            let statement = Statement::parse(line);
            let head = statement.head.to_ascii_lowercase();
            if in_block {
                in_block = !head.starts_with(".end_amd");
                marked.extend([line, "\n"]);
                continue;
            }
            if statement.labels().next().is_some() {
                let line = line.trim_end();
                marked.extend([&line[..line.len() - statement.text.len()], "\n"]);
                mark(&mut marked, Mark::Label);
            }
            in_block = is_listed(BLOCKS, &head);
            let is_quiet = head.is_empty()
                || statement.assigned().is_some()
                || is_listed(UNMARKED, &head)
                || [".if", ".amd", ".cfi_"]
                    .iter()
                    .any(|it| head.starts_with(it));
            let start = match &*head {
                ".amdhsa_kernel" => {
                    mark(&mut marked, Mark::Descriptor(spot(number)));
                    None
                }
                ".rep" | ".rept" | ".irp" | ".irpc" => {
                    repeats.push(mark(&mut marked, Mark::Start(spot(number))));
                    None
                }
                ".endr" => repeats.pop(),
                _ if is_quiet => None,
                _ => Some(mark(&mut marked, Mark::Start(spot(number)))),
            };
            marked.extend([statement.text, "\n"]);
            if let Some(start) = start {
                mark(&mut marked, Mark::End(start));
            }
        }
        marked
    }

    /// Reads what the assembler made of the marked text. `None` unless its code is `original`'s.
    pub(super) fn map(self, bytes: &[u8], listing: &str, original: &Object) -> Option<Map> {
        let object = Object::read(bytes).ok()?;
        let mut pairs = object.code.iter().zip(&original.code);
        if object.code.len() != original.code.len()
            || pairs.any(|(a, b)| a.address != b.address || a.bytes != b.bytes)
        {
            return None;
        }
        let addresses: HashMap<&str, u64> =
            (object.symbols.iter().map(|it| (it.name, it.address))).collect();
        // Those in sections that are not loaded have no address, but may still end a step.
        let symbols = Elf::read(bytes).ok()?.symbols().ok()?;
        let mut events = Vec::from_iter(symbols.iter().filter_map(|symbol| {
            let (order, number) = symbol.name.strip_prefix(LABEL)?.split_once('.')?;
            let address = addresses.get(symbol.name).copied().unwrap_or(u64::MAX);
            Some((order.parse::<usize>().ok()?, number.parse().ok()?, address))
        }));
        events.sort_unstable();
        let kernels = object.kernels.iter();
        let kernels: HashMap<_, _> = kernels.map(|it| (it.descriptor_address, it.name)).collect();
        let (marks, mut map) = (self.0.into_inner(), Map::default());
        // The steps that have not ended, each after the number of its mark.
        let mut open: Vec<(usize, usize)> = Vec::new();
        for (_, number, address) in events {
            match marks.get::<usize>(number)? {
                Mark::Start(spot) => {
                    map.steps.push(Step {
                        spot: spot.clone(),
                        address,
                        outer: open.last().map(|&(_, step)| step),
                        starts_with_label: false,
                    });
                    open.push((number, map.steps.len() - 1));
                }
                Mark::End(start) => {
                    let depth = open.iter().rposition(|(number, _)| number == start);
                    open.truncate(depth.unwrap_or(open.len()));
                }
                Mark::Label => (open.iter()).for_each(|&(_, step)| {
                    map.steps[step].starts_with_label |= map.steps[step].address == address;
                }),
                Mark::Descriptor(spot) => {
                    let kernel = kernels.get(&address);
                    (map.descriptors).extend(kernel.map(|name| (name.to_string(), spot.clone())));
                }
            }
            (map.by_address).insert(address, open.last().map(|&(_, step)| step));
        }
        map.read_listing(listing, &addresses);
        Some(map)
    }
}

impl Map {
    /// The step that gave an address, and then those that it is part of.
    pub(super) fn steps_at(&self, address: u64) -> impl Iterator<Item = &Step> {
        let innermost = self.by_address.range(..=address).next_back();
        let step = |index: Option<usize>| Some(&self.steps[index?]);
        let innermost = innermost.and_then(|(_, index)| step(*index));
        std::iter::successors(innermost, move |inner| step(inner.outer))
    }

    /// The steps before which a new line would come just before the instruction at an address,
    /// and after its labels. The innermost is first.
    pub(super) fn steps_starting(&self, address: u64) -> impl Iterator<Item = &Step> {
        let steps = self.steps_at(address);
        steps.take_while(move |step| step.address == address && !step.starts_with_label)
    }

    /// Each mark gives the address of the instructions that follow it.
    fn read_listing(&mut self, listing: &str, addresses: &HashMap<&str, u64>) {
        let mut address = None;
        for line in listing.lines() {
            if let Some(listed) = Listed::parse(line) {
                let bytes = Vec::from_iter(listed.bytes());
                let start = address;
                address = start.map(|start| start + bytes.len() as u64);
                (self.listed).extend(start.map(|start| (start, (listed.text.into(), bytes))));
            } else if let Some(label) = line.trim().strip_suffix(':')
                && label.starts_with(LABEL)
            {
                address = addresses.get(label).copied();
            }
        }
    }

    /// The code as the assembler listed it, for want of a disassembler. Data is no instruction.
    pub(super) fn as_listed(&self, pieces: &[Piece]) -> Decoded {
        let mut decoded = Decoded::default();
        for piece in pieces {
            let mut at = 0;
            while let rest @ [_, ..] = &piece.bytes[at..] {
                let agrees = |(_, listed): &&(String, Vec<Option<u8>>)| {
                    let mut pairs = listed.iter().zip(rest);
                    listed.len() <= rest.len()
                        && pairs.all(|(listed, real)| listed.is_none_or(|byte| byte == *real))
                };
                let listed = self.listed.get(&(piece.address + at as u64));
                let (text, length) = match listed.filter(agrees) {
                    Some((text, bytes)) => (text.as_str(), bytes.len()),
                    None if rest.starts_with(&PADDING.0.to_le_bytes()) => (PADDING.1, 4),
                    None => ("", rest.len().min(4)),
                };
                decoded.push(text, length);
                at += length;
            }
        }
        decoded
    }
}
