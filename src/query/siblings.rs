//! Tells a "no" on a plain NVIDIA target from one on the chip itself.

use super::{Answer, Oracle};
use crate::expr::Resolved;
use crate::target::Config;

impl Oracle {
    /// Fills in [`Answer::siblings`] wherever the expression does not hold. A sibling
    /// that cannot be asked about is left out.
    pub(crate) fn add_siblings<'a>(
        &self,
        resolved: &Resolved,
        configs: &[Config],
        answers: impl Iterator<Item = &'a mut Answer>,
    ) {
        let refusals = answers.filter(|answer| !answer.holds);
        let refusals = Vec::from_iter(refusals);
        let targets = self.prober.target_database();
        let siblings = |answer: &Answer| {
            let config = configs.iter().find(|config| config.name() == answer.config);
            config.map_or(Vec::new(), |config| config.siblings(&targets))
        };
        let mut asked: Vec<Config> = Vec::new();
        for sibling in refusals.iter().flat_map(|answer| siblings(answer)) {
            if !asked.contains(&sibling) {
                asked.push(sibling);
            }
        }
        let there = self.answers(resolved, &asked, false).unwrap_or_default();
        for answer in refusals {
            let holds = |name: &String| {
                there.iter().flatten().any(|other| {
                    other.holds && other.config == *name && other.toolchain == answer.toolchain
                })
            };
            answer.siblings = siblings(answer)
                .iter()
                .map(Config::name)
                .filter(holds)
                .collect();
        }
    }
}
