//! The part of a target list on which an expression holds.

mod form;
mod reach;
mod standing;

pub use form::ArchForm;

use super::Oracle;
use crate::error::{Error, Result};
use crate::expr::Resolved;
use crate::target::{Config, Family, Origin, merge_repeats};
use standing::Standing;

/// What [`Oracle::archs`] is to find.
#[derive(Clone, Debug)]
pub struct ArchQuery {
    expression: String,
    form: ArchForm,
    family: Option<Family>,
    raises_to_family: Option<bool>,
    drops_unknown: bool,
    allows_foreign_list: bool,
}

impl ArchQuery {
    /// The names of the targets on which an expression holds.
    pub fn new(expression: &str) -> Self {
        Self {
            expression: expression.into(),
            form: ArchForm::Names,
            family: None,
            raises_to_family: None,
            drops_unknown: false,
            allows_foreign_list: false,
        }
    }

    /// Spells them for a tool, and leaves out the families that it does not compile for.
    pub fn form(self, form: ArchForm) -> Self {
        Self { form, ..self }
    }

    /// Takes only one family's targets.
    pub fn family(self, family: Family) -> Self {
        Self {
            family: Some(family),
            ..self
        }
    }

    /// Whether a target may be raised to its `f` target, which is then preferred to its `a` target.
    /// Unless this says, it may in the forms whose tools all take `f`: names and nvcc.
    pub fn raise_to_family(self, may: bool) -> Self {
        Self {
            raises_to_family: Some(may),
            ..self
        }
    }

    /// Leaves out, with a note, a target that the toolchain does not know. Otherwise that is an error.
    pub fn drop_unknown(self) -> Self {
        Self {
            drops_unknown: true,
            ..self
        }
    }

    /// Gives an empty result, not an error, where the list has no target of the expression's family.
    pub fn where_it_applies(self) -> Self {
        Self {
            allows_foreign_list: true,
            ..self
        }
    }
}

/// The targets to build some code for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Archs {
    /// The targets, each of which remembers whether its list asked for machine code and for PTX.
    pub configs: Vec<Config>,
    /// Their spelling: compiler arguments, or the items of a list. With no target, every form but
    /// names has a word that its tool refuses, since given nothing it would choose targets itself.
    pub words: Vec<String>,
    /// The words, joined as their tool wants them.
    pub text: String,
    /// What was raised or dropped, and which devices gain or lose the code by it.
    pub notes: Vec<String>,
}

impl Oracle {
    /// The part of a target list on which an expression holds. An NVIDIA target on which it does not
    /// is raised to the `f` or `a` target of the same chip, if it holds there.
    ///
    /// ```
    /// use asmcaps::query::{ArchForm, ArchQuery};
    /// use asmcaps::{Catalogue, Flags, Oracle, Prober};
    ///
    /// let oracle = Oracle::live(Prober::new().toolchain("rustc"), Catalogue::builtin());
    /// let list = oracle.configs("gfx90a:xnack+;gfx942;gfx1100", &Flags::default())?;
    /// let archs = oracle.archs(&ArchQuery::new("dpp.row_bcast").form(ArchForm::Clang), &list)?;
    /// assert_eq!(archs.words, ["--offload-arch=gfx90a:xnack+", "--offload-arch=gfx942"]);
    /// # Ok::<(), asmcaps::Error>(())
    /// ```
    pub fn archs(&self, query: &ArchQuery, configs: &[Config]) -> Result<Archs> {
        let resolved = self.resolve(&query.expression, configs)?;
        let mut asked = resolved.applicable(configs);
        asked.retain(|config| {
            let family = config.target().family;
            query.form.takes(family) && query.family.is_none_or(|only| only == family)
        });
        let mut notes = Vec::new();
        if asked.is_empty() {
            let why = format!(
                "the list has no target that `{}` applies to{}",
                query.expression,
                match (query.family, query.form) {
                    (Some(family), _) => format!(" in the family {family}"),
                    (None, ArchForm::Names) => String::new(),
                    (None, form) => format!(" and {form} compiles for"),
                }
            );
            if !query.allows_foreign_list {
                return Err(Error::Invalid(why));
            }
            notes.push(why);
        }

        let outcomes = self.for_each(&asked, |config| self.outcome(query, &resolved, config))?;
        let (mut kept, mut raised, mut failed) = (Vec::new(), Vec::new(), Vec::new());
        for (config, outcome) in asked.iter().zip(outcomes) {
            match outcome {
                Outcome::Kept => kept.push(config.clone()),
                Outcome::Raised(to) => {
                    kept.push(to.clone());
                    raised.push((config, to));
                }
                Outcome::Fails => failed.push(config),
                Outcome::Dropped(why) => notes.push(format!("dropped {config}: {why}")),
            }
        }
        if kept.is_empty() && failed.is_empty() && !asked.is_empty() && !query.drops_unknown {
            return Err(Error::NoVerdict(format!(
                "no target is left to ask about: {}",
                notes.join("; ")
            )));
        }
        if query.form != ArchForm::Names {
            // A list of architectures has no place for a flag such as the wave size.
            kept.retain(|config| {
                let is_twin = |other: &&&Config| other.target_id() == config.target_id();
                let twin = failed.iter().find(is_twin);
                notes.extend(twin.map(|twin| {
                    format!("dropped {config}: it is spelled like {twin}, where this does not hold")
                }));
                twin.is_none()
            });
        }
        merge_repeats(&mut kept);
        let targets = self.prober.target_database();
        for (from, to) in &raised {
            notes.push(reach::raised(&targets, from, to, &kept));
        }
        notes.extend(self.overreach(&resolved, &kept));
        let words = query.form.words(&kept, &mut notes)?;
        if kept.is_empty() && !failed.is_empty() {
            notes.push(format!(
                "`{}` holds on no target of the list",
                query.expression
            ));
        }
        Ok(Archs {
            text: words.join(query.form.separator()),
            configs: kept,
            words,
            notes,
        })
    }

    fn outcome(&self, query: &ArchQuery, resolved: &Resolved, config: &Config) -> Result<Outcome> {
        match self.standing(resolved, config)? {
            Standing::Holds => return Ok(Outcome::Kept),
            Standing::Unknown(why) if query.drops_unknown || config.origin != Origin::Named => {
                return Ok(Outcome::Dropped(why));
            }
            Standing::Unknown(why) => {
                return Err(Error::NoVerdict(format!(
                    "cannot answer for {config}: {why}. Take it off the list, or ask to drop unknown targets"
                )));
            }
            Standing::Fails => {}
        }
        let may_be_family = (query.raises_to_family).unwrap_or(query.form.takes_family_targets());
        let siblings = config.siblings(&self.prober.target_database());
        for mut sibling in siblings.into_iter().rev() {
            if !sibling.target().name.ends_with('f') {
                // Only this one's answer can show that the chip lacks it, so it may not go missing.
                sibling.origin = Origin::Named;
            } else if !may_be_family {
                continue;
            }
            let standing = self.standing(resolved, &sibling).map_err(|why| {
                Error::NoVerdict(format!("cannot tell whether to raise {config}: {why}"))
            })?;
            if standing == Standing::Holds {
                return Ok(Outcome::Raised(sibling));
            }
        }
        Ok(Outcome::Fails)
    }
}

/// What becomes of one config of the list.
enum Outcome {
    Kept,
    Raised(Config),
    Fails,
    /// The toolchain does not know it.
    Dropped(String),
}
