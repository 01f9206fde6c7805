//! What the functions of a kernel template do, and what they remember between attempts.

use super::kernel::{Kernels, Needs};
use super::operands::{Checks, Line};
use super::padding::{self, Padding, Waits};
use super::render::Rendering;
use super::template_lines::TemplateLines;
use super::{Template, operation, placement};
use crate::error::{Error, Result};
use crate::matrix::Row;
use crate::probe::definition::Variant;
use crate::probe::jinja::Variables;
use crate::probe::{Probe, flag_uses, jinja};
use crate::query::Oracle;
use crate::target::{Config, Lang};
use crate::toolchain::Want;
use crate::toolchain::language::syntax_of;
use indexmap::IndexSet;
use minijinja::Value;
use minijinja::value::Serde;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

/// An operation with its operands. Uses that look alike fare alike.
pub(super) type Call = Arc<str>;

pub(super) struct Context {
    pub oracle: Oracle,
    pub template: Template,
    pub config: Config,
    pub header: Option<String>,
    pub row: Mutex<Row>,
    /// Why the tool rejected a variant for a call, in an earlier attempt.
    pub rejected: Mutex<HashMap<(Call, String), String>>,
    /// Why a variant cannot stand where one use does, by its number.
    pub misplaced: Mutex<HashMap<(usize, String), String>>,
    pub padded: Mutex<Padded>,
    pub paddings: Mutex<HashMap<(String, Waits), Arc<Padding>>>,
    /// The number of a use that an earlier attempt found fault with, and why. The next attempt stops
    /// there, which gives the error its place in the template.
    pub refused: Mutex<Option<(usize, String)>>,
    /// What each kernel block was seen to use, by its name.
    pub needs: Mutex<HashMap<String, Needs>>,
    pub attempt: Mutex<Attempt>,
}

/// Which uses of AMD operations carry their own padding, since nothing sees their neighbours.
#[derive(Default)]
pub(super) struct Padded {
    pub all: bool,
    pub uses: BTreeSet<usize>,
    pub waits: Waits,
}

/// An operation that has been emitted.
pub(super) struct Use {
    pub probe: Arc<Probe>,
    pub operands: Variables,
    pub origin: (Call, String),
    pub checks: Checks,
}

impl Use {
    pub(super) fn variant(&self) -> &Variant {
        let mut variants = self.probe.variants().iter();
        let own = variants.find(|variant| variant.label() == self.origin.1);
        own.expect("it was emitted")
    }
}

#[derive(Default)]
pub(super) struct Attempt {
    pub rendering: Rendering,
    pub declarations: IndexSet<String>,
    /// The calls and variants behind each emitted line.
    pub origins: HashMap<String, BTreeSet<(Call, String)>>,
    pub uses: Vec<Use>,
    /// The lines that check operands, by their index in the text, each with its use's number.
    pub checks: HashMap<usize, (usize, Line)>,
    pub spans: Vec<placement::Span>,
    pub kernels: Kernels,
    /// Present in an attempt that only looks for the template's lines.
    pub template_lines: Option<TemplateLines>,
    /// The error that stopped the template, with its kind, which minijinja would lose.
    pub failure: Option<Error>,
}

impl Context {
    pub(super) fn attempt(&self) -> MutexGuard<'_, Attempt> {
        self.attempt.lock().unwrap()
    }

    pub(super) fn stop_on<T>(&self, result: Result<T>) -> Result<T, minijinja::Error> {
        result.map_err(|error| {
            let stop = jinja::invalid(&error);
            self.attempt().failure = Some(error);
            stop
        })
    }

    /// A line without its comment.
    pub(super) fn code_of<'a>(&self, line: &'a str) -> &'a str {
        line.split(syntax_of(self.template.lang).comment())
            .next()
            .and_then(|code| code.split("//").next())
            .unwrap_or_default()
            .trim()
    }

    pub(super) fn load(&self, path: &Path) -> Result<Option<String>> {
        if !path.exists() {
            return Ok(None);
        }
        let source = crate::text::read_source(path)?;
        self.attempt().rendering.files.insert(path.into());
        self.prefetch(&source);
        self.prepare(&path.to_string_lossy(), &source).map(Some)
    }

    pub(super) fn prepare(&self, name: &str, source: &str) -> Result<String> {
        let invalid = |why: String| Error::Invalid(format!("{name}: {why}"));
        flag_uses::check(source, &self.config).map_err(invalid)?;
        flag_uses::check_literals(source, &self.oracle.prober.target_database())
            .map_err(|error| invalid(error.to_string()))?;
        let source = super::closures::widened(jinja::prepare(source));
        Ok(match &mut self.attempt().template_lines {
            Some(lines) => lines.mark(name, &source),
            None => source,
        })
    }

    /// `op.NAME` means the operation of that name in the template's own language.
    pub(super) fn find_operation(&self, name: &str) -> Option<Arc<Probe>> {
        let lang = match self.template.lang {
            Lang::AmdgcnCpp => Lang::Amdgcn,
            lang => lang,
        };
        let prefix = lang.name().split('-').next().unwrap_or_default();
        let find = |id: String| {
            self.oracle
                .catalogue
                .find(&id)
                .filter(|probe| probe.lang == lang)
        };
        find(format!("{prefix}.op.{name}")).or_else(|| find(format!("op.{name}")))
    }

    pub(super) fn operation(&self, name: &str) -> Result<Arc<Probe>> {
        self.find_operation(name).ok_or_else(|| {
            let mut probes = self.oracle.catalogue.probes();
            probes.retain(|probe| probe.applies_to(self.config.target().family));
            let names = probes.iter().filter_map(|probe| probe.id.split_once("op."));
            Error::unknown("operation", name, names.map(|(_, name)| name))
        })
    }

    /// Whether a lowering could decide between an operation's variants.
    pub(super) fn has_choice(&self, probe: &Probe) -> bool {
        let count = || -> Result<usize> {
            let row = self.row_with(&[probe.id()])?;
            Ok(operation::candidates(probe, row.answer(probe.id())?, None, &self.config)?.len())
        };
        probe.lang.has_lowering()
            && !self.template.forced.contains_key(probe.id())
            && count().is_ok_and(|count| count > 1)
    }

    pub(super) fn candidates<'a>(&self, probe: &'a Probe) -> Result<Vec<&'a Variant>> {
        let forced = self.template.forced.get(probe.id());
        let row = match self.has_choice(probe) {
            true => self.row_with_lowerings(&[probe.id()])?,
            false => self.row_with(&[probe.id()])?,
        };
        operation::candidates(probe, row.answer(probe.id())?, forced, &self.config)
    }

    pub(super) fn padding(
        &self,
        probe: &Probe,
        variant: &Variant,
        operands: &Variables,
        waits: Waits,
    ) -> Result<Arc<Padding>> {
        let named = padding::named_registers(operands);
        let key = (format!("{} {} {named:?}", probe.id, variant.label()), waits);
        let mut known = self.paddings.lock().unwrap();
        if !known.contains_key(&key) {
            let padding = Padding::of(probe, variant, &self.config, &named, waits)?;
            known.insert(key.clone(), Arc::new(padding));
        }
        Ok(known[&key].clone())
    }

    pub(super) fn needs_padding(&self, each: &Use) -> Result<bool> {
        let padding = self.padding(&each.probe, each.variant(), &each.operands, Waits::Left)?;
        Ok(!padding.is_empty())
    }

    pub(super) fn variant(&self, id: &str) -> Result<Value> {
        let probe = self.oracle.catalogue.get(id)?;
        let candidates = self.candidates(&probe)?;
        // Any of them may be emitted, so the template has to allow for all.
        let all = || candidates.iter();
        let clobbers: IndexSet<_> = all().flat_map(|variant| &variant.clobbers).collect();
        let scratch: BTreeMap<_, _> = all().rev().flat_map(|variant| &variant.scratch).collect();
        let best = candidates[0];
        Ok(Serde(serde_json::json!({ "name": best.label(), "facts": best.facts, "clobbers": clobbers, "scratch": scratch })).into())
    }

    /// The version that the tool writes into an AMD object, which by default depends on its release.
    /// With a saved matrix there is none to ask.
    pub(super) fn code_object_version(&self) -> Result<Value> {
        if !self.oracle.is_live() {
            return Ok(().into());
        }
        let mut session = self.oracle.prober.session(&self.config, Lang::Amdgcn)?;
        let key = ("code object version", session.cache_key());
        let version = self.oracle.prober.cache.remember(&key, || {
            let probe = Probe::from_text("version", Lang::Amdgcn, "s_nop 0");
            let object = session
                .compile(&probe, Want::Object)?
                .map_err(|errors| Error::Unsupported(errors[0].message.clone()))?
                .object;
            crate::amdgpu::elf::version(&object)
                .ok_or_else(|| Error::NoVerdict(format!("{} wrote no object", session.tool.name())))
        });
        version.map(Value::from)
    }

    pub(super) fn header(&self) -> Result<Value> {
        self.header.as_deref().map(Value::from).ok_or_else(|| {
            Error::NoVerdict(format!(
                "the matrix does not hold what `header()` needs for {}",
                self.config
            ))
        })
    }
}
