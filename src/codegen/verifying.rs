//! Puts the waits and wait states into generated AMD code, and lets only verified code through.

use super::overwrites::{self, Owner};
use super::render::Renderer;
use super::template::MAX_QUOTED;
use crate::amdgpu::analysis::{self, Code, EntryKind};
use crate::engine::Session;
use crate::error::{Error, Result};
use crate::probe::Probe;
use crate::verify::finder::Finder;
use crate::verify::program::Program;
use crate::verify::source::Source;
use crate::verify::{Change, Finding, Lost, Place, Position, Verification, Verifier, mend};
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

/// What can be allowed besides the rules of `verify`.
const UNFOLLOWED: &str = "unfollowed";
const OVERWRITE: &str = "overwrite";

/// An unknown rule is an error, whatever the template's language.
pub(super) fn check_allowed(allowed: &[String]) -> Result<()> {
    let rules = || {
        Verifier::rules()
            .map(|rule| rule.0)
            .chain([UNFOLLOWED, OVERWRITE, super::kernel::UNSET])
    };
    match allowed
        .iter()
        .find(|name| rules().all(|rule| rule != *name))
    {
        Some(name) => Err(Error::unknown("rule", name, rules())),
        None => Ok(()),
    }
}

pub(super) enum Verified {
    /// The renderer has learnt something, and will give another text.
    Again,
    /// That is allowed, and nothing is wrong in what can be followed.
    Unfollowed,
    AsItIs,
    Mended(String),
}

/// A generated text that the tool has accepted.
pub(super) struct Candidate<'a> {
    pub session: &'a Session<'a>,
    pub renderer: &'a Renderer,
    /// It holds the text.
    pub probe: &'a Probe,
    /// The renderer's part of it, and the lines that come before that.
    pub text: &'a str,
    pub banner_lines: usize,
    pub template_lines: OnceCell<BTreeMap<usize, String>>,
}

impl Candidate<'_> {
    pub(super) fn verify(&self, allowed: &[String]) -> Result<Verified> {
        let allowed = Vec::from_iter(allowed.iter().map(String::as_str));
        // LLVM cannot even disassemble for some of these.
        if let Err(why) = analysis::chip::Chip::of(self.session.config) {
            return self.unfollowed(&[Lost::of(None, &why)], &[], &allowed);
        }
        let source = Source::of(self.probe)?;
        let fragment = match self.renderer.pads_all() {
            true => EntryKind::Fragment,
            false => EntryKind::OpenFragment,
        };
        let program = Program::build(self.session, source, fragment)?;
        let Verification {
            findings, mut lost, ..
        } = program.verify(&allowed)?;
        let has_uses = self.renderer.with_uses(|_, spans| !spans.is_empty());
        if lost.is_empty() && has_uses && self.probe.lang.is_amd_assembly() {
            match program.finder()? {
                Some(finder) if self.revise(&program, &finder, &allowed)? => {
                    return Ok(Verified::Again);
                }
                Some(_) => {}
                None => lost.push(Lost::of(
                    None,
                    "its code depends on `\\@`, so its lines cannot be told",
                )),
            }
        }
        if !lost.is_empty() {
            return self.unfollowed(&lost, &findings, &allowed);
        }
        // Mending could raise a count in a descriptor, but that is the author's to change.
        let unmendable = findings.iter().filter(|finding| finding.insert.is_empty());
        self.ensure_none(&Vec::from_iter(unmendable.cloned()), &[])?;
        if findings.is_empty() {
            return Ok(Verified::AsItIs);
        }
        let mended = mend::mend(program, &allowed)?;
        self.ensure_none(&mended.verifications[0].findings, &mended.changes())?;
        Ok(Verified::Mended(
            String::from_utf8_lossy(mended.bytes()).into(),
        ))
    }

    /// The index of a position's line in the renderer's text, as it was before these changes.
    fn index(&self, position: &Position, changes: &[Change]) -> Option<usize> {
        let inserted = changes.iter().filter(|it| it.line < position.line).count();
        let line = (*position.file == *self.probe.id()).then_some(position.line)?;
        line.checked_sub(1 + inserted + self.banner_lines)
    }

    /// Pads the operations whose neighbours are not known, and rules out each variant that
    /// overwrites a live register. Says whether there were any.
    fn revise(&self, program: &Program, finder: &Finder, allowed: &[&str]) -> Result<bool> {
        let (mut reached, mut misfits) = (BTreeSet::new(), Vec::new());
        program.with_code(|codes| {
            for code in codes {
                misfits.extend(self.follow(code, finder, &mut reached));
            }
        })?;
        misfits.retain(|_| !allowed.contains(&OVERWRITE));
        let gave_way = !misfits.is_empty();
        self.renderer.reject_uses(misfits);
        Ok(self.renderer.pad_all_but(&reached)? || gave_way)
    }

    /// Notes the lines of the renderer's text that the code reaches. Gives each use that
    /// overwrites a live register, with the reason.
    fn follow(
        &self,
        code: &Code,
        finder: &Finder,
        reached: &mut BTreeSet<usize>,
    ) -> Vec<(usize, String)> {
        let Ok(program) = analysis::program::Program::new(code) else {
            return Vec::new();
        };
        let positions = |line: usize| finder.positions(code.lines[line].address);
        let blocks = program.flows.iter().flat_map(|flow| &flow.blocks);
        let lines = BTreeSet::from_iter(blocks.flat_map(|block| block.first..block.end()));
        let found = self.renderer.with_uses(|uses, spans| {
            let owner = |index: usize| {
                let (span, number) = spans.get(spans.partition_point(|it| *it.0.end() < index))?;
                span.contains(&index).then(|| Owner {
                    number: *number,
                    gives: &uses[*number].probe.definition.gives,
                    clobbers: &uses[*number].variant().clobbers,
                })
            };
            let mut owners = vec![None; code.lines.len()];
            for line in lines {
                for index in positions(line).iter().filter_map(|it| self.index(it, &[])) {
                    reached.insert(index);
                    owners[line] = owners[line].or_else(|| owner(index));
                }
            }
            overwrites::find(&program, &owners)
        });
        let misfits = found.into_iter().map(|(number, (register, reader))| {
            let (name, text) = (register.name(), code.lines[reader].text);
            let place = self.place(positions(reader).first(), &[]);
            let why = format!(
                "it overwrites {name}, which `{text}` at {place} goes on to read [{OVERWRITE}]"
            );
            (number, why)
        });
        misfits.collect()
    }

    /// The template's own file and line, as far as they can be told.
    fn place(&self, position: Option<&Position>, changes: &[Change]) -> String {
        let Some(position) = position else {
            return self.probe.id().into();
        };
        match self.index(position, changes) {
            Some(index) => {
                let lines =
                    (self.template_lines).get_or_init(|| self.renderer.template_lines(self.text));
                (lines.get(&index).cloned()).unwrap_or(format!("generated line {}", position.line))
            }
            None => format!("{}:{}", position.file, position.line),
        }
    }

    fn unfollowed(
        &self,
        lost: &[Lost],
        findings: &[Finding],
        allowed: &[&str],
    ) -> Result<Verified> {
        if allowed.contains(&UNFOLLOWED) {
            // Such code may jump by a count of bytes, which an insertion would make wrong.
            return match self.renderer.pad_all() {
                true => Ok(Verified::Again),
                false => self
                    .ensure_none(findings, &[])
                    .map(|()| Verified::Unfollowed),
            };
        }
        let describe = |lost: &Lost| {
            let position = lost.place.as_ref().and_then(|it| it.position.as_ref());
            let place = self.place(position, &[]);
            format!("\n  {place}: {}{}", lost.message, quoted(&lost.place))
        };
        Err(Error::NoVerdict(format!(
            "cannot verify what {} gives for {}:{}\n`--allow {UNFOLLOWED}` writes it with operations padded for the worst case, and no waits placed",
            self.probe.id(),
            self.session.config,
            String::from_iter(lost.iter().take(MAX_QUOTED).map(describe))
        )))
    }

    fn ensure_none(&self, findings: &[Finding], changes: &[Change]) -> Result<()> {
        let describe = |finding: &Finding| {
            let effect = finding.effect.as_ref().and_then(|it| it.position.as_ref());
            let field = finding.settings.first().and_then(|it| it.position.as_ref());
            let (place, rule) = (self.place(effect.or(field), changes), finding.rule);
            let (message, code) = (&finding.message, quoted(&finding.effect));
            let mut text = format!("\n  {place}: {message} [{rule}]{code}");
            if let Some(cause) = &finding.cause {
                let place = self.place(cause.position.as_ref(), changes);
                text += &format!("\n    after `{}` at {place}", cause.instruction);
            }
            for setting in &finding.settings {
                let (key, place) = (setting.key, self.place(setting.position.as_ref(), changes));
                text.extend(
                    (setting.value).map(|it| format!("\n    make `{key}` {it}, at {place}")),
                );
            }
            if !finding.insert.is_empty() {
                let why = finding.unmended.as_deref();
                let why = why.unwrap_or("nothing is inserted into code that cannot be followed");
                let lines = finding.insert.join("` and `");
                text += &format!("\n    it needs `{lines}` before it, but {why}");
            }
            text
        };
        match findings {
            [] => Ok(()),
            _ => Err(Error::Unsupported(format!(
                "what {} gives for {} would run wrongly:{}\nIf a rule does not apply here, `--allow RULE` sets it aside",
                self.probe.id(),
                self.session.config,
                String::from_iter(findings.iter().take(MAX_QUOTED).map(describe))
            ))),
        }
    }
}

/// An instruction on a line of its own.
fn quoted(place: &Option<Place>) -> String {
    let place = place.as_ref().filter(|it| !it.instruction.is_empty());
    place.map_or(String::new(), |it| format!("\n    {}", it.instruction))
}
