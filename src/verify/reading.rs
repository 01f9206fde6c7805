//! From a code object to the instructions that the analysis takes, and back to findings.

use super::report::{Finding, Lost, Place, Setting, Verification};
use crate::amdgpu::analysis::program::Program;
use crate::amdgpu::analysis::{Analysis, Code, Entry, EntryKind, Fault, INDEXED, Line};
use crate::amdgpu::descriptor;
use crate::amdgpu::object::{Kernel, Object, Section, SymbolKind};
use crate::engine::Session;
use crate::error::{Error, Result};
use crate::target::{Config, Targets};
use crate::toolchain::disassembler::Decoded;
use crate::toolchain::{Job, Tool, Want};
use indexmap::IndexMap;
use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

/// A label of ours after a source's last statement. rustc's LLVM pads the code from there on.
pub(super) const END: &str = "asmcaps.end";
/// From this release on, LLVM can read every instruction in terms of the halves of registers.
const READS_HALVES: u32 = 21;

/// Bytes that start with an instruction, as far as is known.
pub(super) struct Piece<'a> {
    pub address: u64,
    pub bytes: &'a [u8],
    section: &'a Section<'a>,
}

/// The code as the kernels of one wave size see it.
pub(super) struct Reading {
    config: Config,
    decoded: Decoded,
    /// Indices into the object's kernels.
    kernels: Vec<usize>,
    /// Whether it is also the one for code that no descriptor speaks for.
    is_first: bool,
}

/// The code from each symbol to the next, without the symbols that are data.
fn pieces<'a>(object: &'a Object) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    for section in &object.code {
        let before = |address| object.symbols.partition_point(|it| it.address < address);
        let (mut at, mut end) = (section.address, section.addresses().end);
        let symbols = &object.symbols[before(at)..before(end)];
        if let Some(label) = symbols.iter().find(|symbol| symbol.name == END) {
            end = label.address;
        }
        let gaps = symbols.iter().map(|symbol| match symbol.kind {
            SymbolKind::Data => (symbol.address, symbol.size),
            _ => (symbol.address, 0),
        });
        for (start, size) in gaps.chain([(end, 0)]) {
            let offset = |address: u64| (address - section.address) as usize;
            if at < start.min(end) {
                pieces.push(Piece {
                    address: at,
                    bytes: &section.bytes[offset(at)..offset(start.min(end))],
                    section,
                });
            }
            at = at.max(start + size);
        }
    }
    pieces
}

/// One reading for each wave size and CU mode among the kernels. With no kernel, those of `asked`.
pub(super) fn all(
    object: &Object,
    targets: &Targets,
    asked: Option<&Config>,
    decode: impl Fn(&Config, &[Piece]) -> Result<Decoded>,
) -> Result<Vec<Reading>> {
    let mut groups = IndexMap::<_, Vec<usize>>::new();
    for (index, kernel) in object.kernels.iter().enumerate() {
        let mode = (kernel.descriptor.wave_size, kernel.descriptor.is_cu_mode);
        groups.entry(mode).or_default().push(index);
    }
    let groups = match groups.is_empty() {
        true => vec![Vec::new()],
        false => groups.into_values().collect(),
    };
    let pieces = pieces(object);
    let read = |(index, kernels): (usize, Vec<usize>)| {
        let kernel = kernels.first().map(|&kernel| &object.kernels[kernel]);
        let mut config = object.config(targets, kernel)?;
        for axis in ["wave", "cumode"].into_iter().filter(|_| kernel.is_none()) {
            let value = asked.and_then(|asked| asked.flag(axis));
            config = (value.and_then(|value| config.with_flag(axis, value).ok())).unwrap_or(config);
        }
        Ok(Reading {
            decoded: decode(&config, &pieces)?,
            config,
            kernels,
            is_first: index == 0,
        })
    };
    groups.into_iter().enumerate().map(read).collect()
}

pub(super) fn disassemble(
    session: &Session,
    tool: &Tool,
    config: &Config,
    pieces: &[Piece],
) -> Result<Decoded> {
    // Otherwise the high half of v1 is read as v129, or as no instruction.
    let halves = config.with_flag("true16", "on").ok();
    let halves = halves.filter(|_| tool.major() >= READS_HALVES);
    // The user's arguments are for the assembler.
    let options = session.prober.options.without_args();
    let job = Job {
        tool,
        config: halves.as_ref().unwrap_or(config),
        options: &options,
        ..session.job(Want::Text)
    };
    let mut bytes = Vec::from_iter(pieces.iter().map(|piece| Cow::from(piece.bytes)));
    let failure = |why: &str| Error::NoVerdict(format!("the disassembler, {}, {why}", tool.name()));
    let decoded = loop {
        let decoded = tool
            .backend
            .decode(&job, &Vec::from_iter(bytes.iter().map(Cow::as_ref)));
        let decoded = decoded.map_err(|finished| failure(&finished.describe()))?;
        if !respell_comparisons(&mut bytes, &decoded) {
            break decoded;
        }
    };
    let read: usize = decoded.lengths.iter().copied().map(usize::from).sum();
    match read == bytes.iter().map(|bytes| bytes.len()).sum::<usize>() {
        true => Ok(decoded),
        false => Err(failure("did not read all of the code")),
    }
}

/// From gfx10 the long form of `v_cmpx` ignores its destination field. LLVM 15 and older left 0 there,
/// and a later libLLVM reads only EXEC. This puts EXEC where that stopped it, and says if it did.
fn respell_comparisons(pieces: &mut [Cow<[u8]>], decoded: &Decoded) -> bool {
    const LONG_COMPARISON: u8 = 0xd4;
    const EXEC: u8 = 0x7e;
    let (mut instructions, mut has_changed) = (decoded.instructions(), false);
    for piece in pieces {
        let mut at = 0;
        while at < piece.len()
            && let Some((text, length)) = instructions.next()
        {
            if text.is_empty() && matches!(piece[at..], [0, _, _, LONG_COMPARISON, ..]) {
                (piece.to_mut()[at], has_changed) = (EXEC, true);
            }
            at += length;
        }
    }
    has_changed
}

impl Reading {
    /// Code that has no kernel starts as a `fragment`.
    pub(super) fn code<'a>(&'a self, object: &'a Object, fragment: EntryKind) -> Code<'a> {
        let mut lines = Vec::with_capacity(self.decoded.lengths.len());
        let mut instructions = self.decoded.instructions();
        for piece in pieces(object) {
            let (mut address, mut rest) = (piece.address, piece.bytes);
            let unresolved = &piece.section.unresolved;
            while !rest.is_empty()
                && let Some((text, length)) = instructions.next()
            {
                let (bytes, after) = rest.split_at(length.min(rest.len()));
                let end = address + bytes.len() as u64;
                let next = unresolved.get(unresolved.partition_point(|&at| at < address));
                lines.push(Line {
                    address,
                    bytes,
                    text,
                    is_unresolved: next.is_some_and(|&at| at < end),
                });
                (address, rest) = (end, after);
            }
        }
        let kernels = self.kernels.iter().map(|&index| &object.kernels[index]);
        let mut entries = Vec::from_iter(kernels.filter_map(|kernel| {
            Some(Entry {
                name: kernel.name,
                address: kernel.entry?,
                kind: EntryKind::Kernel,
            })
        }));
        if self.is_first {
            entries.extend(other_entries(object, &lines, fragment));
        }
        Code {
            config: &self.config,
            lines,
            entries,
            has_imports: !object.imports.is_empty(),
        }
    }
}

/// Its functions and, if it has no kernel, its global labels and the start of each section.
fn other_entries<'a>(object: &'a Object, lines: &[Line], fragment: EntryKind) -> Vec<Entry<'a>> {
    let from = |address| &lines[lines.partition_point(|line| line.address < address)..];
    let is_fragment = object.kernels.is_empty();
    let symbols = |kind| object.symbols.iter().filter(move |it| it.kind == kind);
    let starts = Vec::from_iter(symbols(SymbolKind::Function).map(|symbol| symbol.address));
    let functions = symbols(SymbolKind::Function).map(|symbol| {
        let next = starts.get(starts.partition_point(|&start| start <= symbol.address));
        let mut body = (from(symbol.address).iter())
            .take_while(|line| next.is_none_or(|&next| line.address < next));
        // What never returns is a kernel whose descriptor is elsewhere.
        let returns =
            |line: &Line| line.text.starts_with("s_setpc") || line.text.starts_with("s_set_pc");
        match is_fragment && !body.any(returns) {
            true => (symbol.name, symbol.address, EntryKind::Fragment),
            false => (symbol.name, symbol.address, EntryKind::Function),
        }
    });
    let sections = object.code.iter().map(|it| ("", it.address, fragment));
    let labels = symbols(SymbolKind::Label).filter(|symbol| symbol.is_global);
    let labels = labels.map(|symbol| (symbol.name, symbol.address, fragment));
    let fragments = labels.chain(sections).filter(|_| is_fragment);
    let mut taken: HashSet<u64> = object.kernels.iter().filter_map(|it| it.entry).collect();
    let entry = |(name, address, kind)| {
        let is_code = from(address).first()?.address == address;
        (is_code && taken.insert(address)).then_some(Entry {
            name,
            address,
            kind,
        })
    };
    functions.chain(fragments).filter_map(entry).collect()
}

/// Its findings have no positions. The caller names the input and the target.
pub(super) fn analyse(
    object: &Object,
    readings: &[Reading],
    fragment: EntryKind,
    allowed: &[&str],
) -> Verification {
    let mut verification = Verification {
        kernels: object.kernels.len(),
        ..Verification::default()
    };
    let is_compiled = !object.kernels.is_empty() && object.kernels.iter().all(Kernel::is_compiled);
    let allowed = &[allowed, is_compiled.then_some(INDEXED.name).as_slice()].concat();
    let astray = object.kernels.iter().filter(|it| it.entry.is_none());
    let astray = astray.map(|it| Lost::of(Some(it.name), "the descriptor points at no code"));
    let missing = object.missing_descriptors.iter().map(|name| {
        let why = format!("the metadata names the descriptor {name}, and there is none");
        Lost::of(None, &why)
    });
    verification.lost.extend(astray.chain(missing));
    for reading in readings {
        let code = reading.code(object, fragment);
        verification.instructions = code.lines.iter().filter(|it| !it.text.is_empty()).count();
        if code.entries.is_empty() {
            if !code.lines.is_empty() && object.kernels.is_empty() {
                let why = "no kernel, function or global label says where the code starts";
                verification.lost.push(Lost::of(None, why));
            }
            continue;
        }
        let name = |entry: &Entry| (!entry.name.is_empty()).then(|| Arc::<str>::from(entry.name));
        let names = Vec::from_iter(code.entries.iter().map(name));
        let place = |index: Option<usize>| place_of(&code.lines, index?);
        let finding = |fault: Fault| Finding {
            rule: fault.rule,
            message: fault.message,
            kernel: names[fault.entry].clone(),
            effect: place(fault.effect),
            cause: place(fault.cause),
            insert: fault.remedy,
            settings: Vec::new(),
            unmended: None,
            reservation: None,
        };
        let (analysis, of_descriptors) = match Program::new(&code) {
            Ok(program) => (
                program.analyse(allowed),
                descriptor::check(object, &program, allowed),
            ),
            Err(lost) => (Analysis::from(lost), Vec::new()),
        };
        let setting = |descriptor::Setting { key, value }| Setting {
            key,
            value,
            position: None,
        };
        (verification.findings).extend(of_descriptors.into_iter().map(|found| {
            Finding {
                settings: found
                    .setting
                    .into_iter()
                    .chain(found.also)
                    .map(setting)
                    .collect(),
                reservation: found.reservation,
                ..finding(found.fault)
            }
        }));
        (verification.findings).extend(analysis.faults.into_iter().map(finding));
        (verification.lost).extend(analysis.lost.into_iter().map(|lost| Lost {
            message: lost.why,
            kernel: lost.entry.and_then(|entry| names[entry].clone()),
            place: place(lost.line),
        }));
    }
    verification
}

fn place_of(lines: &[Line], index: usize) -> Option<Place> {
    let (address, instruction) = match (lines.get(index), lines.last()?) {
        (Some(line), _) => (line.address, line.text),
        (None, last) => (last.end(), ""),
    };
    Some(Place {
        address,
        instruction: instruction.into(),
        position: None,
        via: Vec::new(),
    })
}
