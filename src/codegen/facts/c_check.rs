//! Has the probed clang read a header's guards, once for each config.

use super::{ConfigFacts, Facts, c, c_guards};
use crate::engine::Prober;
use crate::error::{Error, Result};
use crate::sys::Command;
use crate::target::{Family, Lang};
use crate::toolchain::{ConfigFault, Want};

/// An error unless each device pass gets the macros of its own config. The answers are left out:
/// they are only literals, and most of the text.
pub(super) fn check(prober: &Prober, facts: &Facts) -> Result<()> {
    let guards = c::passes(facts, &[])?;
    let check = |own: &ConfigFacts| check_pass(prober, facts, own, &guards);
    let results = prober.pool().map(&facts.configs, check);
    results.into_iter().collect()
}

fn check_pass(prober: &Prober, facts: &Facts, own: &ConfigFacts, guards: &str) -> Result<()> {
    let config = own.config;
    let family = config.target().family;
    let lang = match family {
        Family::Amdgpu => Lang::Hip,
        Family::Nvidia => Lang::Cuda,
        Family::Spirv => return Ok(()),
    };
    let was_probed = |name: String| c_guards::tools(facts, own.row).contains(&*name);
    if !prober
        .tool(lang, family)
        .is_ok_and(|clang| was_probed(clang.name()))
    {
        return Ok(());
    }
    let mut session = prober.session(config, lang)?;
    let defines = c_guards::statements(facts, own);
    let name = c::string(&own.row.name);
    let source = format!(
        "{defines}{guards}static_assert(__builtin_strcmp(ASMCAPS_CONFIG, {name}) == 0, \"the header chose another config\");\n"
    );
    let key = ("header checked", session.cache_key(), &source);
    prober.cache.remember(&key, || {
        // The guards hold no code, so there is nothing to review beyond the exit status.
        let job = session.job(Want::Verdict);
        let run = |command: Command| command.run_on(source.as_bytes(), job.options.timeout);
        let finished = session.tool.backend.command(&job).map(run);
        let Some(failed) = finished.filter(|it| it.ending.code() != Some(0)) else {
            return Ok(());
        };
        match session.ask(&[]) {
            // Where clang compiles no kernel at all, the header says so, and no pass can read it.
            Err(ConfigFault::Refused(_)) => Ok(()),
            Err(fault) => Err(session.no_verdict(&fault)),
            Ok(_) => Err(Error::NoVerdict(format!(
                "{} rejects the header for {config}: it {}",
                session.tool.name(),
                failed.describe()
            ))),
        }
    })
}
