//! Writes one use of an operation, in the best variant that takes its operands.

use super::context::{Call, Context, Use};
use super::kernel::unmarked;
use super::operands::{self, Checks};
use super::{operation, placement};
use crate::error::{Error, Result};
use crate::probe::Probe;
use crate::probe::definition::Variant;
use crate::probe::jinja::Variables;
use crate::target::Lang;
use minijinja::Value;
use std::sync::Arc;

impl Context {
    pub(super) fn emit(&self, probe: &Arc<Probe>, args: &[Value]) -> Result<Value> {
        let invalid = |why: String| Error::Invalid(format!("`{}`: {why}", probe.id));
        let number = self.attempt().uses.len();
        let is_this = |(at, _): &mut (usize, String)| *at == number;
        if let Some((_, why)) = self.refused.lock().unwrap().take_if(is_this) {
            return Err(invalid(why));
        }
        self.check_lanes(probe)?;
        let lang = match (probe.lang, self.template.lang) {
            (Lang::Amdgcn, Lang::AmdgcnCpp) => Lang::AmdgcnCpp,
            (own, _) => own,
        };
        let mut operands = operation::bind(probe, args)?;
        let marked = take_marks(&mut operands);
        let mut call = format!("{}{operands:?}", probe.id);
        let checks = match Checks::of_use(probe, lang, &mut operands) {
            Ok(checks) => checks,
            Err(_) if self.is_survey() => Checks::default(),
            Err(why) => return Err(invalid(why)),
        };
        // A symbol may have another value at each use.
        if !checks.lines.is_empty() {
            call += &number.to_string();
        }
        let call = Call::from(call);
        let mut reasons = String::new();
        let candidates = self.candidates(probe)?;
        let mut chosen = None;
        for &variant in &candidates {
            let label = variant.label();
            let rejected = self
                .rejected
                .lock()
                .unwrap()
                .get(&(call.clone(), label.into()))
                .cloned();
            let misplaced = || {
                self.misplaced
                    .lock()
                    .unwrap()
                    .get(&(number, label.into()))
                    .cloned()
            };
            let fitted = match rejected.or_else(misplaced) {
                Some(why) => Err(why),
                None => checks.with_variant(probe, variant, &self.config, lang, &operands),
            };
            let missing =
                || operation::missing_scratch(variant, &operands).filter(|_| !self.has_pool());
            match fitted.and_then(|checks| missing().map_or(Ok(checks), Err)) {
                Ok(checks) => {
                    chosen = Some((variant, checks));
                    break;
                }
                Err(why) => reasons += &format!("\n  {label}: {why}"),
            }
        }
        let Some((variant, checks)) =
            chosen.or_else(|| self.is_survey().then(|| (candidates[0], checks)))
        else {
            let tried = Vec::from_iter(candidates.iter().map(|variant| variant.label()));
            let labels = probe.variants().iter().map(Variant::label);
            for other in labels.filter(|label| !tried.contains(label)) {
                let best = tried[0];
                reasons +=
                    &format!("\n  {other}: it is unsupported here, or is no stand-in for `{best}`");
            }
            return Err(Error::Unsupported(format!(
                "no variant of `{}` fits these operands on {}:{reasons}",
                probe.id, self.config
            )));
        };
        operands.extend(marked);
        operands.extend(self.lend_scratch(probe, variant, &operands)?);
        if let Some(why) = operation::missing_scratch(variant, &operands) {
            return Err(invalid(why));
        }
        operands::to_first_numbers(probe, &mut operands);
        self.write(Use {
            probe: probe.clone(),
            operands,
            origin: (call, variant.label().into()),
            checks,
        })
    }

    fn write(&self, each: Use) -> Result<Value> {
        let Use {
            probe,
            operands,
            origin,
            checks,
        } = &each;
        let (variant, number) = (each.variant(), self.attempt().uses.len());
        let invalid = |why: String| Error::Invalid(format!("`{}`: {why}", probe.id));
        let emit = |operands| probe.emit(variant, &self.config, operands);
        let (mut code, declarations) = emit(operands.clone()).map_err(invalid)?;
        if probe.lang == Lang::Ptx {
            code = operands::without_shadows(code, operands, |marked| Ok(emit(marked)?.0))
                .map_err(invalid)?;
        }
        let padded = self.padded.lock().unwrap();
        if padded.all || padded.uses.contains(&number) {
            let padding = self.padding(probe, variant, operands, padded.waits)?;
            code = padding.around(&code, operands);
        }
        let attempt = &mut *self.attempt();
        let plain = unmarked(&code);
        let lines = plain.lines().map(|line| self.code_of(line));
        for line in lines.filter(|line| !line.is_empty()) {
            let origins = attempt.origins.entry(line.into()).or_default();
            origins.insert(origin.clone());
        }
        attempt.declarations.extend(separate(&declarations));
        let emitted = attempt.rendering.variants.entry(probe.id().into());
        emitted.or_default().insert(origin.1.clone());
        attempt.rendering.libraries.extend(probe.libraries());
        // In AMD assembly, each instruction has to be traced back to its use.
        let is_traced = self.template.lang.is_amd_assembly() && !code.is_empty();
        if is_traced || !placement::is_plain(&code, checks) {
            code = placement::marked(number, &code);
        }
        attempt.uses.push(each);
        Ok(code.into())
    }
}

/// Leaves named registers as the assembler will see them, and gives them back with their marks.
fn take_marks(operands: &mut Variables) -> Variables {
    let mut marked = Variables::new();
    for (name, value) in operands {
        if let Some(std::borrow::Cow::Owned(plain)) = value.as_str().map(unmarked) {
            marked.insert(name.clone(), std::mem::replace(value, plain.into()));
        }
    }
    marked
}

/// The parts of a variant's declarations that another operation could share. LLVM IR refuses a second
/// declaration of a name, so each of its functions and variables is a part.
fn separate(declarations: &str) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    let starts = |line: &str| {
        ["declare ", "define ", "@"]
            .iter()
            .any(|start| line.starts_with(start))
    };
    let is_ir = starts(declarations.trim());
    for line in declarations.trim().lines() {
        match parts.last_mut() {
            Some(part) if !(is_ir && starts(line)) => *part += &format!("\n{line}"),
            _ => parts.push(line.into()),
        }
    }
    parts.iter().map(|part| part.trim_end().into()).collect()
}
