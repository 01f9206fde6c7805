//! Has the probed clang read a header's guards, once for each config.

use super::{ConfigFacts, Facts, c, c_guards};
use crate::engine::Prober;
use crate::error::{Error, Result};
use crate::probe::Probe;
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
    // Where clang compiles no kernel at all, the header says so, and no pass can read it.
    if let Err(ConfigFault::Refused(_)) = session.ask(&[]) {
        return Ok(());
    }
    let defines = c_guards::statements(facts, own);
    let name = c::string(&own.row.name);
    let source = format!(
        "{defines}{guards}static_assert(__builtin_strcmp(ASMCAPS_CONFIG, {name}) == 0, \"the header chose another config\");\n"
    );
    let key = ("header checked", session.cache_key(), &source);
    prober.cache.remember(&key, || {
        let compiled =
            session.compile(&Probe::from_text("header", lang, &source), Want::Verdict)?;
        compiled.map(drop).map_err(|errors| {
            let (tool, why) = (session.tool.name(), &errors[0].message);
            Error::NoVerdict(format!("{tool} rejects the header for {config}: {why}"))
        })
    })
}
