//! Whether AMD code will run rightly. Whatever is given becomes a code object, whose instructions
//! go to [`analysis`]. What that finds is traced back to the source, and can be mended there.

mod document;
pub(crate) mod finder;
pub(crate) mod inline;
mod input;
mod marks;
#[cfg(feature = "inspect")]
mod members;
pub(crate) mod mend;
pub(crate) mod program;
mod reading;
mod report;
mod setting;
pub(crate) mod source;

pub use input::Input;
pub use mend::Mended;
pub use report::{Change, Finding, Lost, Place, Position, Setting, Verification};

use crate::amdgpu::analysis::{self, EntryKind};
use crate::amdgpu::descriptor;
use crate::amdgpu::object::Object;
use crate::engine::{Prober, Session};
use crate::error::{Error, Result};
use crate::target::{Config, Family, ID_AXES, Lang};
use crate::toolchain::{Tool, disassembler};
use program::Program;
use source::Source;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

/// Checks the waits, wait states and descriptors of AMD code, and mends its source.
///
/// ```
/// use asmcaps::query::{Input, Verifier};
/// use asmcaps::{Lang, Prober};
///
/// let prober = Prober::new().toolchain("rustc");
/// let config = prober.target_database().config("gfx942")?;
/// let text = "global_load_dword v1, v[2:3], off\nv_add_f32 v0, v1, v1\n";
/// let input = Input::from_bytes("load.s", text).lang(Lang::Amdgcn);
///
/// let verifier = Verifier::new(&prober);
/// let verification = verifier.verify(&input, Some(&config))?;
/// assert_eq!(verification.findings[0].insert, ["s_waitcnt vmcnt(0)"]);
///
/// let mended = verifier.mend(&input, &[config])?;
/// assert!(mended.verifications[0].is_clean());
/// # Ok::<(), asmcaps::Error>(())
/// ```
pub struct Verifier<'a> {
    prober: &'a Prober,
    allowed: Vec<&'static str>,
    mends_includes: bool,
    /// By chip.
    disassemblers: Mutex<HashMap<String, Arc<Tool>>>,
}

/// The rule of that name. An unknown one is an error with a suggestion.
pub(crate) fn rule(name: &str) -> Result<&'static str> {
    let names = || Verifier::rules().map(|(name, _)| name);
    (names().find(|known| *known == name)).ok_or_else(|| Error::unknown("rule", name, names()))
}

impl<'a> Verifier<'a> {
    /// A verifier that runs the prober's tools, with its include folders and definitions.
    pub fn new(prober: &'a Prober) -> Self {
        Self {
            prober,
            allowed: Vec::new(),
            mends_includes: false,
            disassemblers: Mutex::default(),
        }
    }

    /// The name of each rule, with a sentence about it.
    pub fn rules() -> impl Iterator<Item = (&'static str, &'static str)> {
        let rules = analysis::rules().into_iter().chain(descriptor::rules());
        rules.map(|rule| (rule.name, rule.summary))
    }

    /// Sets a rule aside.
    pub fn allow(mut self, name: &str) -> Result<Self> {
        self.allowed.push(rule(name)?);
        Ok(self)
    }

    /// Lets [`Self::mend`] change included files too.
    pub fn mend_includes(self, mends_includes: bool) -> Self {
        Self {
            mends_includes,
            ..self
        }
    }

    /// Source needs a config. A code object has its own, and one that disagrees with it is an
    /// error. So is source that does not assemble.
    pub fn verify(&self, input: &Input, config: Option<&Config>) -> Result<Verification> {
        self.verify_for(input, config.map_or(&[], std::slice::from_ref))
    }

    /// Verifies in parallel: each source for each config, and each code object once. If there are
    /// configs, a code object has to agree with one of them.
    pub fn verify_all(&self, inputs: &[Input], configs: &[Config]) -> Vec<Result<Verification>> {
        let mut tasks = Vec::new();
        for input in inputs {
            match input.is_code_object() || configs.is_empty() {
                true => tasks.push((input, configs)),
                false => tasks.extend(configs.chunks(1).map(|config| (input, config))),
            }
        }
        let pool = self.prober.pool();
        pool.map(&tasks, |(input, configs)| self.verify_for(input, configs))
    }

    /// Inserts what a source needs on all of the configs, and verifies the result. No file is
    /// written until [`Mended::save`].
    pub fn mend(&self, input: &Input, configs: &[Config]) -> Result<Mended> {
        if input.is_code_object() {
            return Err(input.fault("a code object cannot be mended; give its source"));
        }
        let source = input.source()?;
        let sessions = self.sessions(&source, configs)?;
        mend::for_all(&sessions, source, &self.allowed, self.mends_includes)
    }

    fn sessions<'s>(&'s self, source: &Source, configs: &'s [Config]) -> Result<Vec<Session<'s>>> {
        let (name, lang) = (source.name(), source.lang());
        if configs.is_empty() {
            return Err(Error::Invalid(format!(
                "{name} is not a code object, so it needs a target: give --target"
            )));
        }
        let session = |config: &'s Config| {
            if config.target().family != Family::Amdgpu
                || !lang.families().contains(&Family::Amdgpu)
            {
                return Err(Error::Invalid(format!(
                    "only AMD code can be verified, and {name} is {lang} for {config}"
                )));
            }
            let mut session = self.prober.session(config, lang)?;
            match session.ask(&[]) {
                Ok(_) => Ok(session),
                Err(fault) => Err(session.no_verdict(&fault)),
            }
        };
        configs.iter().map(session).collect()
    }

    fn verify_for(&self, input: &Input, configs: &[Config]) -> Result<Verification> {
        let verification = if input.is_code_object() {
            let verification = self.verify_object(input, configs);
            verification.map_err(|error| input.fault(error))?
        } else {
            let source = input.source()?;
            let sessions = self.sessions(&source, configs)?;
            Program::build(&sessions[0], source, EntryKind::Fragment)?.verify(&self.allowed)?
        };
        Ok(verification.insisting_on_code())
    }

    fn verify_object(&self, input: &Input, configs: &[Config]) -> Result<Verification> {
        let object = Object::read(&input.bytes).map_err(Error::Invalid)?;
        let targets = self.prober.target_database();
        let own = object.config(&targets, None)?;
        let asked = configs.iter().find(|asked| agrees(&own, asked));
        if asked.is_none() && !configs.is_empty() {
            let asked = Vec::from_iter(configs.iter().map(Config::name));
            return Err(Error::Invalid(format!(
                "it is for {own}, and not for {}; leave --target out",
                crate::text::some_of(&asked)
            )));
        }
        let session = self.prober.session(&own, Lang::Amdgcn)?;
        let tool = self.disassembler(&session)?;
        let readings = reading::all(&object, &targets, asked, |config, pieces| {
            reading::disassemble(&session, &tool, config, pieces)
        })?;
        Ok(Verification {
            input: input.name.clone(),
            object: input.member.clone(),
            target: own.name(),
            ..reading::analyse(&object, &readings, EntryKind::Fragment, &self.allowed)
        })
    }

    /// One that knows the session's chip. For any other it would print nonsense.
    fn disassembler(&self, session: &Session) -> Result<Arc<Tool>> {
        let chip = &session.config.target().name;
        let mut known = self.disassemblers.lock().unwrap();
        if let Some(tool) = known.get(chip) {
            return Ok(tool.clone());
        }
        let tool = disassembler::fastest_of(self.prober.toolchains(), &session.tool)?;
        let tool = tool.ok_or_else(|| {
            let lack = disassembler::lack(&session.tool);
            Error::MissingTool(format!("a code object needs a disassembler, and {lack}"))
        })?;
        if !(tool.chips(Family::Amdgpu)).is_some_and(|chips| chips.contains(chip)) {
            return Err(Error::NoVerdict(format!(
                "{} does not know {chip}; name a newer LLVM with --toolchain",
                tool.name()
            )));
        }
        known.insert(chip.clone(), tool.clone());
        Ok(tool)
    }
}

/// Whether a code object for `own` is one for `asked`.
fn agrees(own: &Config, asked: &Config) -> bool {
    let chip = &asked.target().name;
    let fits = |axis| (own.chosen(axis).zip(asked.chosen(axis))).is_none_or(|(a, b)| a == b);
    (own.target().name == *chip || own.target().covers.contains(chip))
        && ID_AXES.into_iter().all(fits)
}
