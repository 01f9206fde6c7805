//! Many expressions or snippets at once, for the runs of a tool that one would take.

use super::{Answer, Oracle};
use crate::engine::Prober;
use crate::error::{Error, Result};
use crate::expr::Resolved;
use crate::matrix::{Cell, Matrix};
use crate::probe::{Catalogue, Probe};
use crate::target::{Config, Family, Lang};
use indexmap::IndexMap;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

/// What the toolchain says of one input.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Checked {
    /// Whether it is accepted on every config of its family.
    pub holds: bool,
    /// Its cell on each of them, with the config's name.
    pub cells: Vec<(String, Arc<Cell>)>,
}

impl Prober {
    /// Checks each input on the configs of its family. The inner errors are those of single inputs,
    /// such as a misleading instruction.
    ///
    /// ```
    /// use asmcaps::{Flags, Lang, Probe, Prober};
    ///
    /// let prober = Prober::new().toolchain("rustc");
    /// let lines = ["s_nop 0", "v_mov_b64 v[0:1], 0"];
    /// let inputs = lines.map(|line| Probe::from_text(line, Lang::Amdgcn, line));
    /// let checked = prober.check_each(inputs, &prober.configs("gfx900", &Flags::default())?)?;
    /// assert!(checked[0].as_ref().is_ok_and(|nop| nop.holds));
    /// assert!(checked[1].as_ref().is_ok_and(|mov| !mov.holds));
    /// # Ok::<(), asmcaps::Error>(())
    /// ```
    pub fn check_each(
        &self,
        inputs: impl IntoIterator<Item = Probe>,
        configs: &[Config],
    ) -> Result<Vec<Result<Checked>>> {
        let inputs = Vec::from_iter(inputs);
        if inputs.is_empty() {
            return Ok(Vec::new());
        }
        let mut catalogue = Catalogue::default();
        // A repeat is asked once. Two that share only a name are an error.
        let mut seen = HashSet::new();
        let distinct = (inputs.iter()).filter(|it| seen.insert((it.id(), it.lang, it.source())));
        catalogue.add(distinct.cloned())?;
        let matrix = self.probe(&catalogue, configs)?;
        Ok(Vec::from_iter(
            inputs.iter().map(|input| checked(input, &matrix)),
        ))
    }
}

fn checked(input: &Probe, matrix: &Matrix) -> Result<Checked> {
    let (id, mut holds, mut cells) = (input.id(), true, Vec::new());
    for row in (matrix.configs.iter()).filter(|row| input.applies_to(row.family)) {
        holds &= row.supports(id)?;
        cells.push((row.name.clone(), row.results[id].clone()));
    }
    if cells.is_empty() {
        let lang = input.lang();
        return Err(Error::Invalid(format!(
            "{id} is {lang}, which none of the targets takes"
        )));
    }
    Ok(Checked { holds, cells })
}

/// The languages and families of a matrix decide its rows, and the tool that names each.
type Shape = (BTreeSet<Lang>, BTreeSet<Family>);

impl Oracle {
    /// [`Oracle::query`] for each expression, less the hints of `aliases`, `emulated` and `siblings`. An
    /// expression that cannot be told on some config is an error, and spoils no other.
    ///
    /// ```
    /// use asmcaps::{Catalogue, Flags, Oracle, Prober};
    ///
    /// let oracle = Oracle::live(Prober::new().toolchain("rustc"), Catalogue::builtin());
    /// let configs = oracle.configs("gfx942", &Flags::default())?;
    /// let answers = oracle.query_each(&["dpp.row_bcast", "dpp.row_shar"], &configs);
    /// assert!(answers[0].as_ref().is_ok_and(|on_each| on_each[0].holds));
    /// assert!(answers[1].is_err());
    /// # Ok::<(), asmcaps::Error>(())
    /// ```
    pub fn query_each(
        &self,
        expressions: &[impl AsRef<str>],
        configs: &[Config],
    ) -> Vec<Result<Vec<Answer>>> {
        let mut results = Vec::new();
        let mut groups: IndexMap<Shape, Vec<(usize, Resolved)>> = IndexMap::new();
        for (index, expression) in expressions.iter().enumerate() {
            match self.resolve(expression.as_ref(), configs) {
                Ok(resolved) => {
                    let group = groups.entry(self.shape(&resolved, configs));
                    group.or_default().push((index, resolved));
                }
                Err(error) => results.push((index, Err(error))),
            }
        }
        for group in groups.values() {
            self.answer_together(group, configs, &mut results);
        }
        results.sort_by_key(|(index, _)| *index);
        Vec::from_iter(results.into_iter().map(|(_, result)| result))
    }

    fn shape(&self, resolved: &Resolved, configs: &[Config]) -> Shape {
        let relevant = resolved.applicable(configs);
        let families = BTreeSet::from_iter(relevant.iter().map(|config| config.target().family));
        let langs =
            |&family| (resolved.words_for(family)).filter_map(move |it| self.lang_of(it, family));
        (families.iter().flat_map(langs).collect(), families)
    }

    /// One unknown mnemonic fails a whole matrix, so a group that fails is asked again in halves.
    fn answer_together(
        &self,
        group: &[(usize, Resolved)],
        configs: &[Config],
        results: &mut Vec<(usize, Result<Vec<Answer>>)>,
    ) {
        let relevant = group[0].1.applicable(configs);
        let all = group.iter().flat_map(|(_, one)| words(one, &relevant));
        let oracle = self.lowering_if(group.iter().any(|(_, one)| one.wants_native()));
        match (oracle.ask_if_any(all.collect(), &relevant, false), group) {
            (Ok(matrix), _) => results.extend(group.iter().map(|(index, resolved)| {
                let answers = super::evaluate::answers_in(matrix.as_ref(), resolved, configs);
                (*index, answers.and_then(Result::from_iter))
            })),
            (Err(error), [(index, _)]) => results.push((*index, Err(error))),
            (Err(_), _) => {
                for half in group.chunks(group.len().div_ceil(2)) {
                    self.answer_together(half, configs, results);
                }
            }
        }
    }
}

/// The probes and mnemonics that an expression asks of some configs.
pub(super) fn words<'a>(
    resolved: &'a Resolved,
    configs: &[Config],
) -> impl Iterator<Item = &'a str> + use<'a> {
    let families = BTreeSet::from_iter(configs.iter().map(|config| config.target().family));
    (families.into_iter()).flat_map(|family| resolved.words_for(family))
}
