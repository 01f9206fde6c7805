//! The kernel block of AMD templates, which docs/kernels.md describes.
//!
//! The entry sequence and the choice of registers depend on what the block goes on to ask for. So a
//! template is rendered until no kernel's [`Needs`] change, which mostly takes two attempts.

mod blocks;
mod chip;
mod entry;
mod frame;
mod handle;
mod matrix;
mod named;
mod operations;
mod pool;
mod reduce;
mod scan;
mod signature;
mod unset;

pub(super) use named::{joined, unmarked};
pub(super) use unset::UNSET;

use super::context::Context;
use super::operation::invalid;
use crate::amdgpu::statement::{Statement, without_comments};
use crate::error::{Error, Result};
use crate::target::Lang;
use chip::Chip;
use handle::Handle;
use minijinja::value::Kwargs;
use minijinja::{State, Value};
use pool::{Pool, Span};
use signature::Signature;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The operations that a block may emit of itself.
const OPERATIONS: &str = "op.s_load_b32 op.s_load_b64 op.s_load_b128 op.s_load_b256 op.code_end \
    op.compare op.copy_b32 op.mask_lanes op.keep_lanes op.restore_lanes op.branch_if op.branch_unless \
    op.s_copy_b32 op.s_add_u32 op.add_u32 op.lane_id op.barrier op.lds_load_b32 op.lds_store_b32";

/// Those that a template's kernel blocks seem to need, for asking about in one batch.
pub(super) fn operations_in(source: &str) -> Vec<String> {
    if !source.contains("kernel(") {
        return Vec::new();
    }
    let kinds = reduce::KINDS.iter().filter(|kind| source.contains(kind.0));
    let reductions = kinds.map(|kind| format!("op.wave_{}", kind.0));
    (OPERATIONS.split_whitespace().map(String::from))
        .chain(reductions)
        .collect()
}

/// Each of these can put registers into a kernel that its text does not show.
const HIDING: [&str; 4] = [".macro", ".include", "#define", "#include"];

/// What a kernel's block was seen to use.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Needs {
    /// Arguments and ids, by the names that the template knows them by.
    inputs: BTreeSet<String>,
    reduces: bool,
    numbered: BTreeSet<Span>,
}

/// The kernels of one attempt.
#[derive(Default)]
pub(super) struct Kernels {
    open: Option<Open>,
    closed: Vec<Closed>,
    /// How many allocations the closed ones made.
    allocations: usize,
    /// Whether the attempt went by needs that have since grown.
    pub is_stale: bool,
}

/// A kernel whose block is being rendered.
struct Open {
    signature: Signature,
    chip: Chip,
    needs: Needs,
    /// This is the first look at it, when a named register may still be a numbered one too.
    is_survey: bool,
    pool: Pool,
    /// The allocations that the author made, which start with no value.
    declared: Vec<usize>,
    /// The LDS arrays with their sizes in bytes, in the order of their addresses.
    lds: Vec<(String, u32)>,
    labels: usize,
    /// How many masked regions the text is in.
    masks: usize,
}

struct Closed {
    name: String,
    metadata: String,
    lists_numbered: bool,
}

impl Open {
    fn lds_bytes(&self) -> u32 {
        let end = |end: u32, (_, bytes): &(_, u32)| end.next_multiple_of(16) + bytes;
        self.lds.iter().fold(0, end)
    }

    /// The address of a new array, which suits the widest access.
    fn add_lds(&mut self, name: &str, bytes: u64) -> Result<u32> {
        let (address, most) = (self.lds_bytes().next_multiple_of(16), self.chip.lds_bytes);
        if bytes > most.saturating_sub(address).into() {
            let arrays = (self.lds.iter()).map(|(name, bytes)| format!("\n  {name}: {bytes}"));
            return Err(Error::Unsupported(format!(
                "`{name}` takes {bytes} bytes of LDS, and {} has {most}, of which {address} are taken{}",
                self.chip.name,
                String::from_iter(arrays)
            )));
        }
        self.lds.push((name.into(), bytes as u32));
        Ok(address)
    }

    fn label(&mut self, purpose: &str) -> String {
        self.labels += 1;
        format!(".L{}.{purpose}{}", self.signature.name, self.labels)
    }
}

/// Instructions and labels, each on a line.
#[derive(Default)]
struct Text(String);

impl Text {
    fn line(&mut self, instruction: impl std::fmt::Display) {
        self.0 += &format!("  {instruction}\n");
    }

    fn label(&mut self, label: &str) {
        self.0 += &format!("{label}:\n");
    }
}

/// What a template's functions return. [`Context::stop_on`] makes one from an error of ours.
type Rendered<T> = Result<T, minijinja::Error>;

impl Context {
    fn with_open<T>(&self, act: impl FnOnce(&mut Open) -> Result<T>) -> Result<T> {
        match &mut self.attempt().kernels.open {
            Some(open) => act(open),
            None => Err(Error::Invalid("the kernel's block has ended".into())),
        }
    }

    /// `{% call(k) kernel(NAME, ARGUMENTS, group_size=…) %}`
    pub(super) fn kernel(
        self: &Arc<Self>,
        state: &mut State,
        name: &str,
        arguments: Option<&str>,
        options: &Kwargs,
    ) -> Rendered<String> {
        let usage = "{% call(k) kernel(NAME, ARGUMENTS, group_size=SIZE) %}";
        let caller = self.stop_on(blocks::caller(options, 1, usage))?;
        let (size, listed) = (options.get("group_size")?, options.get("numbered")?);
        options.assert_all_used()?;
        let signature = Signature::parse(name, arguments.unwrap_or_default(), size);
        let (entry, handle) =
            self.stop_on(signature.and_then(|signature| self.open(signature, listed)))?;
        let body = caller.call(state, &[Value::from_object(handle)])?;
        self.stop_on(self.close(&entry, &body.to_string(), listed))
    }

    fn open(
        self: &Arc<Self>,
        signature: Signature,
        listed: Option<&str>,
    ) -> Result<(entry::Entry, Handle)> {
        let refuse = |why: String| Err(Error::Invalid(why));
        if !self.template.lang.is_amd_assembly() {
            let lang = self.template.lang;
            return refuse(format!(
                "a kernel block is for AMD assembly, and this is {lang}"
            ));
        }
        let chip = Chip::of(&self.config, signature.items())?;
        let mut attempt = self.attempt();
        let kernels = &mut attempt.kernels;
        if let Some(outer) = &kernels.open {
            return refuse(format!(
                "the block of `{}` has not ended",
                outer.signature.name
            ));
        } else if kernels.closed.iter().any(|it| it.name == signature.name) {
            return refuse(format!("there is a kernel `{}` already", signature.name));
        }
        let known = self.needs.lock().unwrap().get(&signature.name).cloned();
        let mut needs = known.clone().unwrap_or_default();
        needs
            .numbered
            .extend(scan::listed(listed.unwrap_or_default())?);
        kernels.open = Some(Open {
            pool: Pool::new(chip.clone(), &needs.numbered, kernels.allocations),
            is_survey: known.is_none(),
            declared: Vec::new(),
            lds: Vec::new(),
            labels: 0,
            masks: 0,
            signature,
            chip,
            needs,
        });
        drop(attempt);
        let entry = self.enter()?;
        let handle = Handle::new(self, &entry)?;
        Ok((entry, handle))
    }

    fn close(&self, entry: &entry::Entry, body: &str, listed: Option<&str>) -> Result<String> {
        let mut open = self.attempt().kernels.open.take().expect("it was opened");
        let (numbered, hidden) = scan::registers(body);
        if let Some(hidden) = hidden.filter(|_| listed.is_none()) {
            return Err(unlisted(&format!("`{hidden}`"), &open.signature.name));
        }
        open.needs.numbered.extend(numbered);
        let name = open.signature.name.clone();
        let before = (self.needs.lock().unwrap()).insert(name.clone(), open.needs.clone());
        let code = format!("{}{}{}", entry.code, blocks::lines(body), open.pool.end(0));
        let (mut text, mut metadata) = Default::default();
        let is_stale = before.as_ref() != Some(&open.needs);
        if !is_stale {
            scan::check_lives(&code, &open.pool)?;
            // Where some text hides its registers, it may be what sets them.
            if listed.is_none()
                && !self.template.allowed.iter().any(|rule| rule == UNSET)
                && let Ok(chip) = crate::amdgpu::analysis::chip::Chip::of(&self.config)
            {
                unset::check(&code, &open.pool, &open.declared, &chip)?;
            }
            let frame = frame::Frame::of(&open, entry, unmarked(&code).into())?;
            (text, metadata) = (frame.text(&self.config), frame.metadata());
        }
        let kernels = &mut self.attempt().kernels;
        kernels.is_stale |= is_stale;
        kernels.allocations = open.pool.next_id();
        kernels.closed.push(Closed {
            name,
            metadata,
            lists_numbered: listed.is_some(),
        });
        Ok(text)
    }

    /// Adds what a file with kernel blocks has only once.
    pub(super) fn close_file(&self, text: String) -> Result<String> {
        let kernels = std::mem::take(&mut self.attempt().kernels.closed);
        if kernels.is_empty() || self.attempt().kernels.is_stale {
            return Ok(text);
        }
        let refuse = |why: &str| Err(Error::Invalid(format!("{}: {why}", self.template.name)));
        if unmarked(&text) != text {
            return refuse("a named register is used outside its kernel's block");
        }
        let is_preprocessed = self.template.lang == Lang::AmdgcnCpp;
        let code = without_comments(&text);
        for (line, written) in code.lines().zip(text.lines()) {
            let directive = (written.trim_start().strip_prefix('#'))
                .filter(|_| is_preprocessed)
                .map(|rest| format!("#{}", rest.trim_start()));
            let statement = Statement::parse(directive.as_deref().unwrap_or(line));
            if statement.is_one_of(&[".amdgpu_metadata"]) {
                return refuse(
                    "kernel blocks write the file's metadata, so it can have none of its own",
                );
            } else if statement.is_one_of(&HIDING)
                && let Some(kernel) = kernels.iter().find(|kernel| !kernel.lists_numbered)
            {
                let cause = format!("`{}`", statement.head);
                return refuse(&unlisted(&cause, &kernel.name).to_string());
            }
        }
        let padding = self.op("code_end", &[])?;
        let version = self.code_object_version()?.as_i64();
        let text = blocks::lines(&text);
        Ok(frame::file(
            &text,
            &padding,
            &kernels,
            version,
            &self.config,
        ))
    }
}

fn unlisted(cause: &str, kernel: &str) -> Error {
    Error::Invalid(format!(
        "because of {cause}, the text of `{kernel}` does not show which registers it uses by number, so named ones \
         could be given the same. List them, as in kernel(…, numbered=\"v[8:15], s20\"), or write numbered=\"\" for none"
    ))
}
