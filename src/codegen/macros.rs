//! An include file with an assembler macro for each AMD operation.

mod body;

use super::operands::RESOLVER;
use super::{inert, operation};
use crate::error::{Error, Result};
use crate::matrix::{Row, Status};
use crate::probe::jinja::Variables;
use crate::probe::{Catalogue, Probe};
use crate::query::Oracle;
use crate::target::{Config, Lang};
use crate::text::{is_name_char, version_numbers};
use body::{Case, SEPARATOR, bodies, error_line};
use indexmap::IndexSet;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

struct Macro<'a> {
    name: String,
    probe: &'a Probe,
    /// `None` if the macro only raises an error.
    best: Option<Case<'a>>,
    definition: String,
    /// The same without the lines that check operands, so that it can share a run with others.
    unchecked: String,
}

impl Oracle {
    /// An assembler include file with a `.macro` for each AMD operation: `op.add_u32` is
    /// `op_add_u32`. One that the config lacks raises `.error` when it is invoked.
    ///
    /// The toolchain checks the file, and that each macro gives the bytes that its probe gave.
    pub fn macros(&self, config: &Config) -> Result<String> {
        let mut probes = self.catalogue.probes();
        probes.retain(|probe| {
            probe.is_operation()
                && probe.lang == Lang::Amdgcn
                && probe.applies_to(config.target().family)
        });
        if probes.is_empty() {
            return Err(Error::Invalid(format!(
                "there are no AMD assembly operations to write for {config}"
            )));
        }
        let ids = Vec::from_iter(probes.iter().map(|probe| probe.id()));
        let row = self.row(&ids, config)?;
        let mut macros: BTreeMap<String, Macro> = BTreeMap::new();
        for probe in &probes {
            let made = Macro::new(probe, &row, config)?;
            if let Some(other) = macros.insert(made.name.clone(), made) {
                return Err(Error::Invalid(format!(
                    "`{}` and `{}` would both be the macro {}; rename one",
                    other.probe.id, probe.id, other.name
                )));
            }
        }

        let body: String = macros
            .values()
            .map(|made| format!("\n; {}\n{}", inert(made.probe.doc()), made.definition))
            .collect();
        let guard = format!(".Lasmcaps_{:08x}", crate::text::digest(&body) as u32);
        let tool = self.is_live().then_some(&*row.toolchain);
        let banner = super::banner(Lang::Amdgcn, "its operations", config, tool);
        let file = format!(
            "{banner}.ifndef {guard}\n.set {guard}, 1\n{}{RESOLVER}{body}.endif\n",
            chip_check(config)
        );
        if self.is_live() {
            self.check_macros(&file, &macros, config)?;
        }
        Ok(file)
    }

    fn check_macros(
        &self,
        file: &str,
        macros: &BTreeMap<String, Macro>,
        config: &Config,
    ) -> Result<()> {
        let examples: String = macros
            .values()
            .filter_map(|it| it.checked_example(config))
            .collect();
        let text = |id: String, source: String| Probe::from_text(&id, Lang::Amdgcn, source);
        let mut checks = vec![text("file".into(), format!("{file}{examples}"))];
        for (name, made) in macros {
            let texts = made.texts_to_compare(config);
            let (direct, invoked) = texts.map_err(|why| made.probe.fault(why))?;
            checks.push(text(format!("direct {name}"), direct));
            checks.push(text(format!("invoked {name}"), invoked));
        }
        let checks = Vec::from_iter(checks.into_iter().map(Arc::new));
        let sources = Vec::from_iter(checks.iter().map(|check| check.source()));
        let compare = || self.compare_macros(&checks.iter().cloned().collect(), macros, config);
        if sources.iter().any(|source| source.contains(".inc")) {
            return compare();
        }
        // The verdicts themselves are not kept, since a macro in general could include any file.
        let session = self.prober.session(config, Lang::Amdgcn)?;
        let key = ("macros checked", session.cache_key(), &sources);
        self.prober.cache.remember(&key, compare)
    }

    fn compare_macros(
        &self,
        checks: &Catalogue,
        macros: &BTreeMap<String, Macro>,
        config: &Config,
    ) -> Result<()> {
        let prober = self.prober.clone().encodings(true);
        let row = &prober.probe(checks, std::slice::from_ref(config))?.configs[0];
        if let Some(why) = &row.answer("file")?.diagnostic {
            return Err(Error::Invalid(format!(
                "{} rejects the macro file for {config}: {why}",
                row.toolchain
            )));
        }
        for (name, made) in macros {
            let direct = row.answer(&format!("direct {name}"))?;
            let invoked = row.answer(&format!("invoked {name}"))?;
            if (invoked.status == Status::Supported) != made.best.is_some()
                || invoked.encoding != direct.encoding
            {
                let why = invoked
                    .diagnostic
                    .as_deref()
                    .unwrap_or("it gives other code");
                return Err(made.probe.fault(format!("as a macro it fails on {config} ({why}); a variant must not compute on its operands or test them in Jinja")));
            }
        }
        Ok(())
    }
}

/// Stops the file from being used for another chip, where the same text can mean something else.
fn chip_check(config: &Config) -> String {
    let isa = config.target().isa.as_deref().unwrap_or_default();
    let [major, minor, stepping] = version_numbers(isa)[..] else {
        return String::new();
    };
    let (symbol, name) = (".amdgcn.gfx_generation_", &config.target().name);
    format!(
        ".ifdef {symbol}number\n.if {symbol}number != {major} || {symbol}minor != {minor} || {symbol}stepping != {stepping}\n\
         .error \"these macros were generated for {name}\"\n.endif\n.endif\n"
    )
}

/// An argument in quotes may hold spaces and commas.
fn argument(text: impl ToString) -> String {
    let text = text.to_string();
    if text.chars().all(is_name_char) {
        text
    } else {
        format!("\"{text}\"")
    }
}

impl<'a> Macro<'a> {
    fn new(probe: &'a Probe, row: &Row, config: &Config) -> Result<Self> {
        let mut name = probe.id.replace(['.', '-'], "_");
        if name.starts_with(|c: char| c.is_ascii_digit()) {
            name.insert(0, '_');
        }
        let chosen = match row.results.get(&probe.id) {
            None => Err(format!("`{}` has no answer on {config}", probe.id)),
            Some(_) => operation::candidates(probe, row.answer(probe.id())?, None, config)
                .and_then(|candidates| Case::all(probe, &candidates, config))
                .map_err(|error| error.to_string()),
        };
        let cases = chosen.as_deref().unwrap_or_default();

        let names = probe.definition.parameters();
        let parameter = |&name: &&String| match probe.definition.optional.get(name) {
            Some(default) if !default.to_string().is_empty() => {
                format!(" {name}={}", argument(default))
            }
            None if !cases.is_empty() && cases.iter().all(|case| case.needs(probe, name)) => {
                format!(" {name}:req")
            }
            _ => format!(" {name}"),
        };
        let parameters = Vec::from_iter(names.iter().map(parameter)).join(",");
        let mut head = format!(".macro {name}{parameters}\n");
        let variants = || cases.iter().map(|case| case.variant);
        let clobbers =
            IndexSet::<&str>::from_iter(variants().flat_map(|it| &it.clobbers).map(|it| &**it));
        if !clobbers.is_empty() {
            let _ = writeln!(
                head,
                "  ; clobbers {}",
                inert(&Vec::from_iter(clobbers).join(", "))
            );
        }
        for declarations in variants().filter_map(|it| it.declarations.as_ref()) {
            head = format!("{}\n{head}", declarations.trim());
        }
        let bodies = match &chosen {
            Err(why) => Ok([error_line(why), error_line(why)]),
            Ok(cases) => bodies(probe, cases, config),
        };
        let bodies = bodies.map_err(|why| probe.fault(format!("it cannot be a macro: {why}")))?;
        let [definition, unchecked] = bodies.map(|body| {
            let body = without_needless_separators(&body);
            let lines = body.lines().map(|line| format!("  {}\n", line.trim()));
            format!("{head}{}.endm\n", String::from_iter(lines))
        });
        Ok(Self {
            name,
            probe,
            best: chosen.into_iter().flatten().next(),
            definition,
            unchecked,
        })
    }

    fn invocation(&self, examples: &Variables) -> String {
        let arguments = examples
            .iter()
            .filter(|(_, value)| value.as_str() != Some(""))
            .map(|(name, value)| format!(" {name}={}", argument(value)));
        format!("{}{}", self.name, arguments.collect::<Vec<_>>().join(","))
    }

    /// An invocation that has to pass the checks of its operands, if it has any and needs no harness.
    fn checked_example(&self, config: &Config) -> Option<String> {
        let is_wanted =
            self.definition != self.unchecked && self.probe.definition.harness.is_none();
        let variant = self.best.as_ref().filter(|_| is_wanted)?.variant;
        let examples = self.probe.examples(variant, config).ok()?;
        Some(self.invocation(&examples) + "\n")
    }

    /// The probe's own text, and the same with the macro invoked in the variant's place.
    fn texts_to_compare(&self, config: &Config) -> Result<(String, String), String> {
        let Some(Case {
            variant, padding, ..
        }) = &self.best
        else {
            return Ok((String::new(), format!("{}{}", self.unchecked, self.name)));
        };
        let examples = self.probe.examples(variant, config)?;
        let invocation = self.invocation(&examples);
        let (code, declarations) = self.probe.emit(variant, config, examples.clone())?;
        let complete = |code, declarations| {
            self.probe
                .in_harness(config, examples.clone(), code, declarations)
        };
        let direct = complete(padding.around(&code, &examples), declarations)?;
        let invoked = complete(invocation, String::new())?;
        Ok((direct, self.unchecked.clone() + &invoked))
    }
}

fn without_needless_separators(code: &str) -> String {
    let mut pieces = code.split(SEPARATOR);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        let joins = piece.starts_with(crate::amdgpu::statement::is_word);
        text + if joins { SEPARATOR } else { "" } + piece
    })
}
