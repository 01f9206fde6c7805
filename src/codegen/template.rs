//! From a template to checked source, and on to a code object.

use super::render::{Renderer, Rendering};
use super::verifying::{self, Candidate, Verified};
use crate::error::{Error, Result};
use crate::matrix::Diagnostic;
use crate::probe::Probe;
use crate::query::Oracle;
use crate::target::{Config, Fact, Family, Lang};
use crate::toolchain::language::syntax_of;
use crate::toolchain::llvm::device_c::listing::inline_assembly;
use crate::toolchain::{Output, Want};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// How many of a tool's errors are quoted.
pub(super) const MAX_QUOTED: usize = 10;

const NO_WAITS_PLACED: &str =
    "With no tool, waits are neither placed nor checked: run `asmcaps verify --fix` on this text";
const NOT_FOLLOWED: &str =
    "Some of this code cannot be followed, so it is not verified and no waits are placed";

/// A kernel with operations and queries in it. docs/templates.md describes the language.
///
/// ```
/// use asmcaps::{Catalogue, Lang, Oracle, Prober, Targets, Template};
///
/// let oracle = Oracle::live(Prober::new().toolchain("rustc"), Catalogue::builtin());
/// let template = Template::from_text("add", Lang::Amdgcn, r#"{{ op.add_u32("v0", "v1", "v2") }}"#);
/// let generated = oracle.generate(&template, &Targets::builtin().config("gfx1100")?)?;
/// assert!(generated.source.contains("v_add_nc_u32 v0, v1, v2"));
/// # Ok::<(), asmcaps::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Template {
    pub(super) name: String,
    pub(super) path: Option<PathBuf>,
    pub(super) source: String,
    pub(super) lang: Lang,
    pub(super) values: BTreeMap<String, Fact>,
    /// The variant to use, by operation id.
    pub(super) forced: BTreeMap<String, String>,
    libraries: Vec<PathBuf>,
    requirements: Vec<String>,
    pub(super) allowed: Vec<String>,
}

/// What a template gave for one config.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Generated {
    /// The source.
    pub source: String,
    /// The loadable code object, cubin or SPIR-V module, if it was asked for.
    pub object: Option<Vec<u8>>,
    /// The tool that checked the source, or `None` if the answers came from a saved matrix.
    pub toolchain: Option<String>,
    /// Each operation that was emitted, with the variants that were.
    pub variants: BTreeMap<String, BTreeSet<String>>,
    /// Every file that went into it.
    pub files: BTreeSet<PathBuf>,
    /// What the tool warned about, each with the template, the config and the generated line.
    pub warnings: Vec<String>,
}

impl Template {
    /// A template in a file. Its name gives the language unless `lang` does.
    pub fn from_file(path: impl AsRef<Path>, lang: Option<Lang>) -> Result<Self> {
        let probe = Probe::from_file(&path, lang)?;
        Ok(Self {
            path: Some(path.as_ref().into()),
            ..Self::from_text(probe.id(), probe.lang, probe.source())
        })
    }

    /// A template in a string. `name` stands for it in errors.
    pub fn from_text(name: &str, lang: Lang, source: impl Into<String>) -> Self {
        let (values, forced, libraries, requirements, allowed) = Default::default();
        Self {
            name: name.into(),
            path: None,
            source: source.into(),
            lang,
            values,
            forced,
            libraries,
            requirements,
            allowed,
        }
    }

    /// Its language.
    pub fn lang(&self) -> Lang {
        self.lang
    }

    /// Gives the template a variable. One that looks like a whole number or a boolean is one.
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        let text = value.to_string();
        let parsed = text.parse().map(Fact::Int).or(text.parse().map(Fact::Bool));
        self.values
            .insert(name.into(), parsed.unwrap_or(Fact::Text(text)));
        self
    }

    /// Uses this variant of an operation and not the best one, as when testing each of them.
    pub fn variant(mut self, operation: &str, variant: &str) -> Self {
        self.forced.insert(operation.into(), variant.into());
        self
    }

    /// Adds a condition, as `require` in the template itself would.
    pub fn require(mut self, expression: &str) -> Self {
        self.requirements.push(expression.into());
        self
    }

    /// Sets aside a rule of `asmcaps verify`, so that nothing is inserted or refused for it.
    /// `unfollowed` lets through code that cannot be followed, such as a jump table, and
    /// `overwrite` an operation that overwrites a live VCC, SCC or M0.
    pub fn allow(mut self, rule: &str) -> Self {
        self.allowed.push(rule.into());
        self
    }

    /// Links a bitcode library: `libdevice`, or a path. Those that its operations need are linked anyway.
    pub fn link(mut self, library: impl Into<PathBuf>) -> Self {
        self.libraries.push(library.into());
        self
    }

    /// Its own file, and those that it names in quotes on a line with `include` or `import`, at any depth.
    pub fn files(&self) -> BTreeSet<PathBuf> {
        let mut files = BTreeSet::new();
        let mut waiting = Vec::from_iter(self.path.clone());
        while let Some(file) = waiting.pop() {
            if let Ok(file) = file.canonicalize()
                && file.is_file()
                && files.insert(file.clone())
            {
                let text = crate::text::read_source(&file).unwrap_or_default();
                for line in text.lines() {
                    if ["include", "import", "extends"]
                        .iter()
                        .any(|word| line.contains(word))
                    {
                        let name = line.split(['"', '\'']).nth(1);
                        waiting.extend(name.map(|name| file.with_file_name(name)));
                    }
                }
            }
        }
        files
    }
}

impl Oracle {
    /// Expands a template for a config, and has the toolchain check the result.
    ///
    /// A variant that rejects the template's operands gives way to the next. AMD code gets the waits
    /// and wait states that it lacks, and is verified. If no variant fits, a `require` is not met,
    /// or the result is rejected or would run wrongly, the error is [`Error::Unsupported`].
    pub fn generate(&self, template: &Template, config: &Config) -> Result<Generated> {
        self.expand(template, config, Want::Verdict)
    }

    /// As [`Oracle::generate`], and also assembles and links the result.
    pub fn compile(&self, template: &Template, config: &Config) -> Result<Generated> {
        if !self.is_live() {
            return Err(Error::Invalid(
                "a code object needs a toolchain, and a saved matrix runs none".into(),
            ));
        }
        self.expand(template, config, Want::Object)
    }

    fn expand(&self, template: &Template, config: &Config, want: Want) -> Result<Generated> {
        let (name, lang) = (&template.name, template.lang);
        if !lang.families().contains(&config.target().family) {
            return Err(Error::Invalid(format!(
                "{name} is {lang} and does not apply to {config}"
            )));
        }
        verifying::check_allowed(&template.allowed)?;
        let mut session = self
            .is_live()
            .then(|| self.prober.session(config, lang))
            .transpose()?;
        let toolchain = session.as_ref().map(|session| session.tool.name());
        let file_name = Path::new(name)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let mut banner = super::banner(lang, &file_name, config, toolchain.as_deref());
        let remark = |text: &str| format!("{} {text}.\n", syntax_of(lang).comment());
        let mut unverified = None;
        if session.is_none() && lang.is_amd_assembly() {
            unverified = Some(NO_WAITS_PLACED);
            banner += &remark(NO_WAITS_PLACED);
        }
        let tool = session
            .as_ref()
            .map(|session| session.tool.info(&self.prober.options))
            .or_else(|| self.saved_tool(config));
        let header = tool.and_then(|tool| syntax_of(lang).header(config, &tool));
        let renderer = Renderer::new(self, template, config, header)?;
        for expression in &template.requirements {
            renderer.require(expression)?;
        }
        let warning = |text: &str| format!("{name} for {config}: {text}");
        loop {
            let Rendering {
                text,
                variants,
                mut files,
                libraries,
            } = renderer.render()?;
            let source = banner.clone() + text.trim_end_matches('\n') + "\n";
            let libraries = BTreeSet::from_iter(template.libraries.iter().chain(&libraries));
            let probe_of = |source: &str| -> Result<Probe> {
                let probe = Probe::from_text(name, lang, source).with_libraries(&libraries)?;
                Ok((template.path.iter()).fold(probe, |probe, path| probe.beside(path)))
            };
            let probe = probe_of(&source)?;
            files.extend(probe.libraries().into_iter().filter(|file| file.is_file()));
            let mut generated = Generated {
                source,
                object: None,
                toolchain: toolchain.clone(),
                variants,
                files,
                warnings: Vec::from_iter(unverified.map(warning)),
            };
            let Some(session) = &mut session else {
                if lang.is_amd_assembly() && renderer.wait_at_once_if_none_in(&text) {
                    continue;
                }
                return Ok(generated);
            };
            let mut compiled = session.compile(&probe, want)?;
            // A warning about an operation's line means that it may not do what it promises.
            let (mut gave_way, banner_lines) = (false, banner.lines().count());
            for (finding, line) in findings(&compiled, &generated.source) {
                let index = finding.line.and_then(|it| it.checked_sub(1 + banner_lines));
                if let Some((index, line)) = index.zip(line) {
                    gave_way |= renderer.reject(index, line, &finding.message)?;
                }
            }
            if gave_way {
                continue;
            }
            // What a compiler writes alone is the compiler's affair.
            let is_written =
                |it: &Output| lang.is_amd_assembly() || !inline_assembly(&it.text).is_empty();
            if config.target().family == Family::Amdgpu && compiled.as_ref().is_ok_and(is_written) {
                let candidate = Candidate {
                    session,
                    renderer: &renderer,
                    probe: &probe,
                    text: &text,
                    banner_lines,
                    template_lines: Default::default(),
                };
                match candidate.verify(&template.allowed)? {
                    Verified::Again => continue,
                    Verified::Unfollowed if unverified.is_none() => {
                        banner += &remark(NOT_FOLLOWED);
                        unverified = Some(NOT_FOLLOWED);
                        continue;
                    }
                    Verified::Unfollowed | Verified::AsItIs => {}
                    Verified::Mended(source) => {
                        // The object is of the old text, and so are the lines of any warnings.
                        if want == Want::Object || findings(&compiled, "").next().is_some() {
                            compiled = session.compile(&probe_of(&source)?, want)?;
                        }
                        generated.source = source;
                    }
                }
            }
            // With errors, nothing has been inserted.
            let origins = match compiled {
                Ok(_) => BTreeMap::new(),
                Err(_) => renderer.template_lines(&text),
            };
            let origin = |line: usize| origins.get(&line.checked_sub(1 + banner_lines)?).cloned();
            let quoted = findings(&compiled, &generated.source).map(|it| quote(it, origin));
            let quoted = Vec::from_iter(quoted);
            let Ok(output) = compiled else {
                return Err(Error::Unsupported(format!(
                    "{} rejects what {name} gives for {config}:\n  {}",
                    session.tool.name(),
                    quoted[..quoted.len().min(MAX_QUOTED)].join("\n  ")
                )));
            };
            let read = output.reads.files.iter();
            (generated.files).extend(read.flat_map(|file| file.canonicalize()));
            generated
                .warnings
                .extend(quoted.iter().map(|it| warning(it)));
            generated.object = (want == Want::Object)
                .then(|| session.link(output.object))
                .transpose()?;
            return Ok(generated);
        }
    }
}

/// The tool's errors or else its warnings, each with its line of the source.
fn findings<'a>(
    compiled: &'a Result<Output, Vec<Diagnostic>>,
    source: &'a str,
) -> impl Iterator<Item = (&'a Diagnostic, Option<&'a str>)> {
    let lines = Vec::from_iter(source.lines());
    let findings = (compiled.as_ref()).map_or_else(|errors| errors, |output| &output.warnings);
    findings.iter().map(move |finding| {
        let number = finding.line.filter(|_| finding.file.is_none());
        let line = number.and_then(|number| lines.get(number.checked_sub(1)?));
        (finding, line.copied())
    })
}

/// `origin` gives the template's own place for a line of its output.
fn quote(
    (error, text): (&Diagnostic, Option<&str>),
    origin: impl Fn(usize) -> Option<String>,
) -> String {
    let place = match (&error.file, error.line) {
        (Some(file), Some(line)) => format!("{file}:{line}: "),
        (None, Some(line)) => origin(line).unwrap_or(format!("generated line {line}")) + ": ",
        _ => String::new(),
    };
    let text = text.map_or(String::new(), |text| format!("\n    {}", text.trim()));
    format!("{place}{}{text}", error.message)
}
