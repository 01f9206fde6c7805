//! An include file with an assembler macro for each AMD operation.

use super::{inert, operation};
use crate::probe::definition::Variant;
use crate::probe::jinja::Scope;
use crate::{Catalogue, Config, Error, Lang, Oracle, Probe, Result, Row, Status};
use std::collections::BTreeMap;
use std::fmt::Write;

/// Ends an argument's name where text follows it directly.
const SEPARATOR: &str = "\\()";

struct Macro<'a> {
    name: String,
    probe: &'a Probe,
    /// `None` if the macro only raises an error.
    variant: Option<&'a Variant>,
    definition: String,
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
        let row = self.row(
            &probes.iter().map(|probe| probe.id()).collect::<Vec<_>>(),
            config,
        )?;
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
        let banner = super::banner(
            Lang::Amdgcn,
            "its operations",
            config,
            self.is_live().then_some(&row.toolchain),
        );
        let file = format!(
            "{banner}.ifndef {guard}\n.set {guard}, 1\n{}{body}.endif\n",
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
        let mut checks = vec![Probe::from_text("file", Lang::Amdgcn, file)];
        for (name, made) in macros {
            let (direct, invoked) = made
                .texts_to_compare(config)
                .map_err(|why| made.probe.fault(why))?;
            checks.push(Probe::from_text(
                &format!("direct {name}"),
                Lang::Amdgcn,
                direct,
            ));
            checks.push(Probe::from_text(
                &format!("invoked {name}"),
                Lang::Amdgcn,
                invoked,
            ));
        }
        let mut catalogue = Catalogue::default();
        catalogue.add(checks)?;
        let row = self
            .prober
            .clone()
            .encodings(true)
            .probe(&catalogue, std::slice::from_ref(config))?
            .configs
            .remove(0);
        if let Some(why) = &row.answer("file")?.diagnostic {
            return Err(Error::Invalid(format!(
                "{} rejects the macro file for {config}: {why}",
                row.toolchain
            )));
        }
        for (name, made) in macros {
            let (direct, invoked) = (
                row.answer(&format!("direct {name}"))?,
                row.answer(&format!("invoked {name}"))?,
            );
            if (invoked.status == Status::Supported) != made.variant.is_some()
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
    let numbers: Vec<u8> = config
        .target()
        .isa
        .iter()
        .flat_map(|isa| isa.split('.'))
        .filter_map(|part| part.parse().ok())
        .collect();
    let [major, minor, stepping] = numbers[..] else {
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
    if text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        text
    } else {
        format!("\"{text}\"")
    }
}

impl<'a> Macro<'a> {
    fn new(probe: &'a Probe, row: &Row, config: &Config) -> Result<Self> {
        let name = probe.id.replace(['.', '-'], "_");
        let name = if name.starts_with(|c: char| c.is_ascii_digit()) {
            format!("_{name}")
        } else {
            name
        };
        let chosen = match row.results.get(&probe.id) {
            None => Err(format!("`{}` has no answer on {config}", probe.id)),
            Some(_) => operation::candidates(probe, row.answer(probe.id())?, None, config)
                .map(|candidates| candidates[0])
                .map_err(|error| error.to_string()),
        };
        let variant = chosen.as_ref().ok().copied();

        let names = operation::parameters(probe);
        let parameters = names
            .iter()
            .map(|&name| match probe.definition.optional.get(name) {
                Some(default) if !default.to_string().is_empty() => {
                    format!(" {name}={}", argument(default))
                }
                None if variant.is_some_and(|variant| {
                    variant.scratch.contains_key(name)
                        || probe
                            .definition
                            .operands
                            .iter()
                            .any(|operands| operands.contains_key(name))
                }) =>
                {
                    format!(" {name}:req")
                }
                _ => format!(" {name}"),
            });
        let mut definition = format!(
            ".macro {name}{}\n",
            parameters.collect::<Vec<_>>().join(",")
        );
        match chosen {
            Err(why) => _ = writeln!(definition, "  .error \"{}\"", inert(&why)),
            Ok(variant) => {
                let operands: Scope = names
                    .iter()
                    .map(|&name| (name.clone(), format!("\\{name}{SEPARATOR}").into()))
                    .collect();
                let (code, _) = probe
                    .emit(variant, config, operands)
                    .map_err(|why| probe.fault(format!("it cannot be a macro: {why}")))?;
                if !variant.clobbers.is_empty() {
                    let _ = writeln!(
                        definition,
                        "  ; clobbers {}",
                        inert(&variant.clobbers.join(", "))
                    );
                }
                definition.extend(
                    without_needless_separators(&code)
                        .lines()
                        .map(|line| format!("  {}\n", line.trim())),
                );
            }
        }
        definition += ".endm\n";
        if let Some(declarations) = variant.and_then(|variant| variant.declarations.as_ref()) {
            definition = format!("{}\n{definition}", declarations.trim());
        }
        Ok(Self {
            name,
            probe,
            variant,
            definition,
        })
    }

    /// The probe's own text, and the same with the macro invoked in the variant's place.
    fn texts_to_compare(&self, config: &Config) -> Result<(String, String), String> {
        let Some(variant) = self.variant else {
            return Ok((String::new(), format!("{}{}", self.definition, self.name)));
        };
        let examples = self.probe.examples(variant)?;
        let arguments = examples
            .iter()
            .filter(|(_, value)| value.as_str() != Some(""))
            .map(|(name, value)| format!(" {name}={}", argument(value)));
        let invocation = format!("{}{}", self.name, arguments.collect::<Vec<_>>().join(","));
        let (code, declarations) = self.probe.emit(variant, config, examples.clone())?;
        let direct = self
            .probe
            .in_harness(config, examples.clone(), code, declarations)?;
        Ok((
            direct,
            self.definition.clone()
                + &self
                    .probe
                    .in_harness(config, examples, invocation, String::new())?,
        ))
    }
}

fn without_needless_separators(code: &str) -> String {
    let mut pieces = code.split(SEPARATOR);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        let joins = piece.starts_with(|c: char| c.is_ascii_alphanumeric() || "_.$".contains(c));
        text + if joins { SEPARATOR } else { "" } + piece
    })
}
