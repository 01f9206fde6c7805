//! A source that has been assembled or compiled for one config.

use super::finder::Finder;
use super::marks::{Map, Marks};
use super::reading::{self, END, Reading};
use super::report::{Finding, Place, Setting, Verification};
use super::source::{Source, shortened};
use crate::amdgpu::analysis::{Code, EntryKind};
use crate::amdgpu::number::integer;
use crate::amdgpu::object::Object;
use crate::engine::Session;
use crate::error::{Error, Result};
use crate::target::Lang;
use crate::toolchain::language::{Joined, syntax_of};
use crate::toolchain::{ConfigFault, Job, Output, Run, Want, disassembler};
use std::cell::OnceCell;
use std::path::Path;

/// How many of a tool's errors are passed on.
const MAX_ERRORS: usize = 20;

/// With a reservation turned off, no count of numbered SGPRs leaves room for the special ones.
fn add_reservation(finding: &mut Finding, finder: &Finder) {
    let kernel = finding.kernel.as_deref().unwrap_or_default();
    let written = |key| {
        let (document, field) = finder.field(kernel, key)?;
        integer(&document.text[field.value?])
    };
    if let Some(key) = finding.reservation.filter(|key| written(key) == Some(0)) {
        (finding.settings).retain(|it| written(it.key) < it.value.map(i64::from));
        finding.settings.push(Setting {
            key,
            value: Some(1),
            position: None,
        });
    }
}

pub(crate) struct Program<'a> {
    pub(super) session: &'a Session<'a>,
    pub(crate) source: Source,
    pub(super) fragment: EntryKind,
    joined: Joined,
    /// The object and, for a compiled language, the listing.
    output: Output,
    readings: Vec<Reading>,
    /// It takes a run of the assembler, so it is made only if it is needed.
    map: OnceCell<Option<Map>>,
}

impl<'a> Program<'a> {
    /// The session has passed its controls. Code with no kernel starts as a `fragment`. Source
    /// that the tool rejects is an error.
    pub(crate) fn build(session: &'a Session, source: Source, fragment: EntryKind) -> Result<Self> {
        let joined = syntax_of(source.lang()).join(&session.job(Want::Object), &[source.text()]);
        let mut program = Self {
            session,
            source,
            fragment,
            joined,
            output: Output::default(),
            readings: Vec::new(),
            map: OnceCell::new(),
        };
        program.output = program.accepted(program.run(None, Want::Object)?)?;
        program.readings = program.read().map_err(|error| program.failure(error))?;
        Ok(program)
    }

    /// Gives the source to the tool or, with `marks`, its assembly to the assembler.
    fn run(&self, marks: Option<&Marks>, want: Want) -> Result<Run> {
        let (source, probe) = (&self.source, &self.source.probe);
        let (mut options, _copies) = source.options(self.session)?;
        let libraries = self.session.libraries(probe).map_err(Error::MissingTool)?;
        let job = Job {
            options: &options.clone(),
            probe_args: &probe.args,
            libraries: &libraries,
            folder: probe.place.folder.as_deref(),
            ..self.session.job(want)
        };
        let edit = |file: Option<&Path>, text: &str| {
            let mended = file.and_then(|file| source.mended(file));
            let text = mended.as_deref().unwrap_or(text);
            let is_preprocessed = file.is_none() && source.lang() == Lang::AmdgcnCpp;
            let marked = marks.map(|marks| marks.put_in(file, text, is_preprocessed));
            match file {
                Some(_) => marked.or(mended.as_deref().map(Into::into)),
                None if !source.is_assembly() => marked,
                None => Some(format!(
                    "{}\n\n.text\n{END}:\n",
                    marked.as_deref().unwrap_or(text)
                )),
            }
        };
        let backend = &job.tool.backend;
        Ok(if source.is_assembly() {
            backend.run_edited(&job, &self.joined.text, &edit)
        } else if marks.is_none() {
            job.run(&self.joined.text)
        } else {
            options.args.clear();
            let as_assembly = Job {
                lang: Lang::Amdgcn,
                options: &options,
                probe_args: &[],
                libraries: &[],
                ..job
            };
            backend.run_edited(&as_assembly, &self.output.text, &edit)
        })
    }

    fn accepted(&self, run: Run) -> Result<Output> {
        let (session, name) = (self.session, self.source.name());
        let errors = match run {
            Run::Accepted(output) => return Ok(output),
            Run::Rejected { errors, .. } => errors,
            Run::Failed(why) | Run::TimedOut(why) => {
                return Err(self.failure(session.describe(&ConfigFault::Broken(why))));
            }
            Run::Config(fault) => return Err(self.failure(session.describe(&fault))),
        };
        let mut all = vec![self.failure(format!("{} rejects it", session.tool.name()))];
        all.extend(errors.into_iter().take(MAX_ERRORS).map(|error| {
            let error = self.joined.localise(0, error.diagnostic, session.lang);
            let file = error.file.map(|file| shortened(Path::new(&file)));
            let file = file.unwrap_or(name.into());
            match error.line {
                Some(line) => Error::At {
                    file,
                    line,
                    column: error.column.unwrap_or(1),
                    message: error.message,
                },
                None => Error::Invalid(format!("{file}: {}", error.message)),
            }
        }));
        Err(Error::Several(all))
    }

    fn failure(&self, why: impl std::fmt::Display) -> Error {
        let (name, config) = (self.source.name(), self.session.config);
        Error::NoVerdict(format!("cannot verify {name} for {config}: {why}"))
    }

    fn object(&self) -> Result<Object<'_>> {
        let object = Object::read(&self.output.object);
        object.map_err(|why| Error::NoVerdict(format!("its object cannot be read: {why}")))
    }

    fn read(&self) -> Result<Vec<Reading>> {
        let (session, object) = (self.session, self.object()?);
        let (chip, asked) = (&object.header.chip, session.config);
        if *chip != asked.target().name {
            return Err(Error::NoVerdict(format!(
                "it was built for {chip}; choose the chip with --target, and in no other argument"
            )));
        }
        let targets = session.prober.target_database();
        let tool = disassembler::fastest_of(session.prober.toolchains(), &session.tool)?;
        reading::all(&object, &targets, Some(asked), |config, pieces| {
            if let Some(tool) = &tool {
                return reading::disassemble(session, tool, config, pieces);
            }
            let map = match self.map_with(Want::Text) {
                // llc cannot assemble its own listing.
                Err(_) if self.source.is_ir() => None,
                map => map?,
            };
            let map = map.ok_or_else(|| {
                let lack = disassembler::lack(&session.tool);
                Error::MissingTool(format!("it needs a disassembler, and {lack}"))
            })?;
            Ok(map.as_listed(pieces))
        })
    }

    /// `None` if the marks change the code, as they do if that depends on `\@`.
    fn map(&self) -> Result<Option<&Map>> {
        self.map_with(Want::Object)
    }

    fn map_with(&self, want: Want) -> Result<Option<&Map>> {
        if self.map.get().is_none() {
            let marks = Marks::default();
            let map = match self.run(Some(&marks), want)? {
                Run::Accepted(marked) => marks.map(&marked.object, &marked.text, &self.object()?),
                // A source need not assemble with marks in it.
                Run::Rejected { .. } => None,
                failure => return self.accepted(failure).map(|_| None),
            };
            self.map.get_or_init(|| map);
        }
        Ok(self.map.get().and_then(Option::as_ref))
    }

    /// Shows the instructions, once for each wave size among the kernels.
    pub(crate) fn with_code<T>(&self, look: impl FnOnce(&[Code]) -> T) -> Result<T> {
        let object = self.object()?;
        let codes = (self.readings.iter()).map(|reading| reading.code(&object, self.fragment));
        Ok(look(&Vec::from_iter(codes)))
    }

    pub(crate) fn verify(&self, allowed: &[&str]) -> Result<Verification> {
        let mut verification = Verification {
            input: self.source.name().into(),
            target: self.session.config.name(),
            ..reading::analyse(&self.object()?, &self.readings, self.fragment, allowed)
        };
        if verification.is_clean() {
            return Ok(verification);
        }
        let Some(finder) = self.finder()? else {
            return Ok(verification);
        };
        let locate = |place: &mut Place| {
            let mut positions = finder.positions(place.address).into_iter();
            (place.position, place.via) = (positions.next(), positions.collect());
        };
        for finding in &mut verification.findings {
            (finding.effect.iter_mut().chain(&mut finding.cause)).for_each(locate);
            add_reservation(finding, &finder);
            for setting in &mut finding.settings {
                let field =
                    finder.field(finding.kernel.as_deref().unwrap_or_default(), setting.key);
                setting.position = field.map(|(document, field)| document.position(field.span));
            }
        }
        let lost = verification.lost.iter_mut();
        lost.flat_map(|lost| &mut lost.place).for_each(locate);
        Ok(verification)
    }

    /// `None` if the source of an instruction cannot be told.
    pub(crate) fn finder(&self) -> Result<Option<Finder<'_>>> {
        if self.source.is_ir() {
            return Ok(None);
        }
        let listing = (!self.source.is_assembly()).then_some(&*self.output.text);
        Ok((self.map()?).map(|map| Finder::new(&self.source, &self.joined, map, listing)))
    }
}
