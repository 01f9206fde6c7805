//! A run of a tool together with the second opinion on its output.

use super::{ConfigFault, Job, KINDS, Output, Run};
use crate::target::Family;

impl Job<'_> {
    /// One run of the tool, and of the confirmer if there is one.
    pub(crate) fn run(&self, input: &str) -> Run {
        match self.tool.backend.run(self, input) {
            Run::Accepted(mut output) => {
                if self.config.target().family == Family::Amdgpu && output.kernels.is_none() {
                    let object = std::mem::take(&mut output.object);
                    output.measure(self, &object);
                    output.object = object;
                }
                self.confirmed(output)
            }
            other => other,
        }
    }

    /// Records the kernels of an output whose text is about to be replaced by one with more code.
    pub(super) fn measure_before_change(&self, output: &mut Output) {
        if let Some(confirmer) = self.confirmer.filter(|_| self.measures)
            && let Run::Accepted(second) = confirmer.backend.confirm(self, output)
        {
            output.kernels = second.kernels;
        }
    }

    /// What the confirmer has against an output that is made only to be judged.
    pub(super) fn objection(&self, output: Output) -> Option<Run> {
        Some(self.confirmed(output)).filter(|run| !matches!(run, Run::Accepted(_)))
    }

    fn confirmed(&self, mut output: Output) -> Run {
        let family = self.config.target().family;
        let kind = KINDS.iter().find(|kind| kind.confirms(self.lang, family));
        // nvcc runs its own ptxas.
        let Some(kind) = kind.filter(|_| output.confirmed.is_none()) else {
            return Run::Accepted(output);
        };
        let second =
            (self.confirmer).map(|tool| (tool.name(), tool.backend.confirm(self, &output)));
        let why = match second {
            Some((_, Run::Accepted(second))) => {
                output.confirmed = Some(true);
                output.kernels = output.kernels.or(second.kernels);
                if !second.object.is_empty() {
                    output.object = second.object;
                }
                if !second.text.is_empty() {
                    output.text = second.text;
                }
                return Run::Accepted(output);
            }
            None => format!("no {} was found", kind.name()),
            Some((name, Run::Config(ConfigFault::UnknownFlag(why)))) => {
                format!("{name} says: {why}")
            }
            Some((name, Run::Failed(why) | Run::TimedOut(why))) => {
                return Run::Failed(format!("was being confirmed by {name}, which {why}"));
            }
            Some((_, other)) => return other.having_read(output.reads),
        };
        if let Some(gap) = kind.must_see(&output) {
            let hint = kind.install_hint();
            return Run::Failed(format!(
                "{gap}, and nothing else could judge it: {why}; {hint}"
            ));
        }
        output.confirmed = Some(false);
        Run::Accepted(output)
    }
}
