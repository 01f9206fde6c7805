//! Tells a target on which an expression fails from one that the toolchain does not know.

use crate::error::Result;
use crate::expr::Resolved;
use crate::query::{Oracle, evaluate};
use crate::target::Config;
use std::collections::BTreeSet;

#[derive(PartialEq)]
pub(super) enum Standing {
    Holds,
    Fails,
    /// The toolchain does not know the target, and how it said so.
    Unknown(String),
}

impl Oracle {
    pub(super) fn standing(&self, resolved: &Resolved, config: &Config) -> Result<Standing> {
        let family = config.target().family;
        let words = Vec::from_iter(resolved.words_for(family));
        let row = (!words.is_empty()).then(|| {
            self.lowering_if(resolved.wants_native())
                .row(&words, config)
        });
        let answer = (row.transpose()).and_then(|row| evaluate(resolved, config, row.as_ref()));
        // A probe's verdict shows that the tools know the target. Facts alone do not.
        if answer.is_err() || words.is_empty() {
            let lang = |word: &&str| self.lang_of(word, family);
            let mut langs = BTreeSet::from_iter(words.iter().filter_map(lang));
            if langs.is_empty() {
                langs.insert(family.main_lang());
            }
            for lang in langs {
                match self.why_unknown(lang, config) {
                    Ok(Some(why)) => return Ok(Standing::Unknown(why)),
                    Err(error) if answer.is_ok() => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(match answer?.holds {
            true => Standing::Holds,
            false => Standing::Fails,
        })
    }
}
