//! Gets each snippet the verdict that it would get alone, in as few runs as possible.

use super::Session;
use crate::matrix::Diagnostic;
use crate::toolchain::language::Joined;
use crate::toolchain::language::syntax_of;
use crate::toolchain::{Blame, ConfigFault, Job, Output, Reads, Run, Want};
use std::sync::OnceLock;

/// If a syntax error leaves more snippets than this unread, they go on in halves. Otherwise each
/// further error would have all of them joined and sent again.
const LONG_TAIL: usize = 32;

/// What the tool says about one snippet.
#[derive(Clone, Debug)]
pub(crate) enum Outcome {
    /// With the snippet's share of the output.
    Accepted(Output),
    Rejected(Vec<Diagnostic>, Reads),
    Failed(String),
}

struct Batcher<'a> {
    session: &'a Session<'a>,
    job: &'a Job<'a>,
    sources: Vec<&'a str>,
    outcomes: Vec<OnceLock<Outcome>>,
    /// The index of the control that must pass. The one that must fail follows it, last of all.
    first_control: usize,
    /// What the tool has against the config itself, once that has been asked.
    config_fault: OnceLock<Option<ConfigFault>>,
}

/// The outcome of each source. With `controls`, a tool that gets either wrong gives none at all.
pub(super) fn outcomes(
    session: &Session,
    job: &Job,
    sources: &[&str],
    controls: Option<[&str; 2]>,
) -> Result<Vec<Outcome>, ConfigFault> {
    let first_control = sources.len();
    let sources: Vec<&str> = sources
        .iter()
        .copied()
        .chain(controls.into_iter().flatten())
        .collect();
    let outcomes = sources.iter().map(|_| OnceLock::new()).collect();
    let batches = if session.batches() {
        syntax_of(job.lang).batches(job, &sources)
    } else {
        (0..sources.len()).map(|index| vec![index]).collect()
    };
    let batcher = Batcher {
        session,
        job,
        sources,
        outcomes,
        first_control,
        config_fault: OnceLock::new(),
    };

    let (with_controls, others): (Vec<_>, Vec<_>) = batches
        .into_iter()
        .partition(|batch| batch.last().is_some_and(|&last| last >= first_control));
    for groups in [with_controls, others] {
        let solved = (session.pool()).map(&groups, |group| batcher.solve_group(group));
        solved.into_iter().collect::<Result<(), _>>()?;
    }
    Ok(batcher
        .outcomes
        .into_iter()
        .take(first_control)
        .map(|outcome| outcome.into_inner().expect("every batch was solved"))
        .collect())
}

impl Batcher<'_> {
    /// Solves a group, and then together all of it that was put off.
    fn solve_group(&self, group: &[usize]) -> Result<(), ConfigFault> {
        let mut open = group.to_vec();
        while !open.is_empty() {
            self.solve(&open)?;
            open.retain(|&index| self.outcomes[index].get().is_none());
        }
        Ok(())
    }

    fn solve_all(&self, batches: &[Vec<usize>]) -> Result<(), ConfigFault> {
        self.session
            .pool()
            .map(batches, |batch| self.solve(batch))
            .into_iter()
            .collect()
    }

    fn settle(&self, index: usize, outcome: Outcome) -> Result<(), ConfigFault> {
        let broken = |why: String| Err(ConfigFault::Broken(why));
        match (index.checked_sub(self.first_control), &outcome) {
            (Some(_), Outcome::Failed(why)) => return broken(why.clone()),
            (Some(0), Outcome::Rejected(errors, _)) => {
                return broken(format!(
                    "rejects a control that is valid: {}",
                    errors[0].message
                ));
            }
            (Some(1), Outcome::Accepted(_)) => {
                return broken("accepts a control that is invalid".into());
            }
            _ => {}
        }
        let _ = self.outcomes[index].set(outcome);
        Ok(())
    }

    fn solve(&self, batch: &[usize]) -> Result<(), ConfigFault> {
        if batch.is_empty() {
            return Ok(());
        }
        let syntax = syntax_of(self.job.lang);
        let joined = syntax.join(
            self.job,
            &batch
                .iter()
                .map(|&index| self.sources[index])
                .collect::<Vec<_>>(),
        );
        let run = match self.job.run(&joined.text) {
            Run::Config(fault) if batch[0] < self.first_control => {
                self.blame_config_or_input(fault)
            }
            run => run,
        };
        match (run, batch) {
            (Run::Config(fault), _) => Err(fault),
            (Run::Accepted(output), _) => self.share_out(batch, &joined, output),
            (Run::TimedOut(why), &[index]) if index >= self.first_control => {
                Err(self.session.prober.note_hung(self.job.tool, why))
            }
            (Run::Failed(why) | Run::TimedOut(why), &[index]) => {
                self.settle(index, Outcome::Failed(why))
            }
            (Run::Failed(_) | Run::TimedOut(_), _) => self.divide(batch),
            (Run::Rejected { errors, reads, .. }, &[index]) => {
                self.settle(index, self.rejection(errors, &joined, 0, reads))
            }
            (
                Run::Rejected {
                    errors,
                    complete,
                    reads,
                },
                _,
            ) => self.sort_out(batch, &joined, errors, complete, reads),
        }
    }

    /// After a run with no errors: gives each snippet its text, and what was said of its lines.
    fn share_out(
        &self,
        batch: &[usize],
        joined: &Joined,
        output: Output,
    ) -> Result<(), ConfigFault> {
        let lang = self.job.lang;
        // A kernel that only holds a snippet is ours, and not the user's.
        let is_ours = |name: &String| joined.parts.iter().any(|it| it.symbols.contains(name));
        let mut kernels = output.kernels;
        (kernels.iter_mut()).for_each(|all| all.retain(|kernel| !is_ours(&kernel.name)));
        let are_none = kernels.as_ref().is_some_and(Vec::is_empty);
        if self.job.measures && batch.len() > 1 && !are_none {
            return self.divide(batch);
        }
        let texts = syntax_of(lang).split(&output.text, joined).into_iter();
        let mut shares: Vec<Output> = texts
            .map(|text| Output {
                text,
                confirmed: output.confirmed,
                kernels: kernels.clone(),
                reads: output.reads.clone(),
                ..Output::default()
            })
            .collect();
        let warnings = output.warnings.into_iter().map(|said| (said, false));
        let remarks = warnings.chain(output.misleading.into_iter().map(|said| (said, true)));
        for (said, misleads) in remarks.filter(|_| self.job.reviews) {
            let part = match owner(joined, &said.clone().into()) {
                _ if batch.len() == 1 => 0,
                Some(part) => part,
                None => return self.divide(batch),
            };
            let share = &mut shares[part];
            let list = if misleads {
                &mut share.misleading
            } else {
                &mut share.warnings
            };
            list.push(joined.localise(part, said, lang));
        }
        let mut shares = batch.iter().zip(shares);
        shares.try_for_each(|(&index, share)| self.settle(index, Outcome::Accepted(share)))
    }

    /// A snippet can draw the same complaint as a bad config, by naming a version for instance.
    /// Only the control that must pass tells the two apart.
    fn blame_config_or_input(&self, fault: ConfigFault) -> Run {
        let own = self.config_fault.get_or_init(|| {
            let syntax = syntax_of(self.job.lang);
            let [pass, _] = syntax.controls(self.job);
            match self.job.run(&syntax.join(self.job, &[&pass]).text) {
                Run::Config(fault) => Some(fault),
                _ => None,
            }
        });
        match (own, fault) {
            (Some(own), _) => Run::Config(own.clone()),
            (None, ConfigFault::Refused(why)) => Run::rejected(why),
            (
                None,
                ConfigFault::UnknownTarget(why)
                | ConfigFault::UnknownFlag(why)
                | ConfigFault::Broken(why),
            ) => Run::Failed(format!("gave up: {why}")),
        }
    }

    /// After a run with errors: settles what that run proves, and runs the rest again.
    fn sort_out(
        &self,
        batch: &[usize],
        joined: &Joined,
        errors: Vec<Blame>,
        complete: bool,
        reads: Reads,
    ) -> Result<(), ConfigFault> {
        let mut blamed: Vec<Vec<Blame>> = vec![Vec::new(); batch.len()];
        // An error that belongs to nobody shows that the tool lost its place.
        let mut is_orderly = true;
        // A compiler that gave up in a function got through those before it. Putting them off
        // saves compiling them again for each later one that it gives up in.
        let last_function = errors
            .last()
            .filter(|error| !complete && error.symbol.is_some());
        let stopped_at = last_function.and_then(|error| owner(joined, error));
        let is_hint = |error: &&Blame| !error.sure && error.diagnostic.line.is_some();
        let read_up_to = (errors.last().filter(is_hint)).and_then(|error| owner(joined, error));
        for error in errors {
            match owner(joined, &error) {
                Some(part) => blamed[part].push(error),
                None => is_orderly = false,
            }
        }
        if blamed.iter().all(Vec::is_empty) {
            return self.divide(batch);
        }
        // Silence counts only if the tool is known to have read to the end.
        let read_all = complete
            && is_orderly
            && !blamed[batch.len() - 1].is_empty()
            && self.job.want == Want::Verdict;
        let (mut survivors, mut again) = (Vec::new(), Vec::new());
        for (part, (&index, errors)) in batch.iter().zip(blamed).enumerate() {
            if errors.is_empty() {
                let awaits_review = self.job.reviews && index < self.first_control;
                let can_fail_late = || syntax_of(self.job.lang).can_fail_late(self.sources[index]);
                if read_all && !awaits_review && !can_fail_late() {
                    let output = Output {
                        reads: reads.clone(),
                        ..Output::default()
                    };
                    self.settle(index, Outcome::Accepted(output))?;
                } else {
                    survivors.push(index);
                }
            } else if is_orderly && errors.iter().all(|error| error.sure) {
                self.settle(index, self.rejection(errors, joined, part, reads.clone()))?;
            } else {
                again.push(vec![index]);
            }
        }
        if let Some(part) = read_up_to {
            let read = survivors.partition_point(|&index| index < batch[part]);
            if read == 0 {
                survivors.drain(..self.solve_alone_while_rejected(&survivors)?);
            }
            let unread = survivors.len() - read;
            if unread > LONG_TAIL {
                again.push(survivors.split_off(read + unread / 2));
            }
            if read > LONG_TAIL {
                again.push(survivors.drain(..read).collect());
            }
        } else if let Some(part) = stopped_at {
            survivors.retain(|&index| index > batch[part]);
            // A control needs no run to itself.
            if survivors.iter().all(|&index| index >= self.first_control) {
                survivors.clear();
            }
        }
        again.push(survivors);
        self.solve_all(&again)
    }

    /// Where errors are dense, a batch only adds a run to each. So the first snippets run alone, in
    /// growing groups, for as long as most are rejected. It returns how many it has settled.
    fn solve_alone_while_rejected(&self, batch: &[usize]) -> Result<usize, ConfigFault> {
        let snippets = &batch[..batch.partition_point(|&index| index < self.first_control)];
        let is_rejected =
            |&&index: &&usize| matches!(self.outcomes[index].get(), Some(Outcome::Rejected(..)));
        let mut done = 0;
        while done < snippets.len() {
            let group = &snippets[done..snippets.len().min(2 * done + 1)];
            self.solve_all(&Vec::from_iter(group.iter().map(|&index| vec![index])))?;
            done += group.len();
            if 2 * group.iter().filter(is_rejected).count() <= group.len() {
                break;
            }
        }
        Ok(done)
    }

    /// After a run that blames nobody: the controls first, which ends it if the tool is at fault,
    /// and then each half.
    fn divide(&self, batch: &[usize]) -> Result<(), ConfigFault> {
        let (snippets, controls) =
            batch.split_at(batch.partition_point(|&index| index < self.first_control));
        controls
            .iter()
            .try_for_each(|&control| self.solve(&[control]))?;
        let (first, second) = snippets.split_at(snippets.len() / 2);
        self.solve_all(&[first.to_vec(), second.to_vec()])
    }

    fn rejection(&self, errors: Vec<Blame>, joined: &Joined, part: usize, reads: Reads) -> Outcome {
        Outcome::Rejected(
            errors
                .into_iter()
                .map(|error| joined.localise(part, error.diagnostic, self.job.lang))
                .collect(),
            reads,
        )
    }
}

fn owner(joined: &Joined, error: &Blame) -> Option<usize> {
    match (&error.diagnostic, &error.symbol) {
        (
            Diagnostic {
                file: None,
                line: Some(line),
                ..
            },
            _,
        ) => {
            let part = joined.parts.partition_point(|part| part.lines.end <= *line);
            match joined.parts.get(part) {
                Some(found) if found.lines.contains(line) => Some(part),
                // A hint may point at our own text, just past the snippet that caused it.
                _ => part.checked_sub(1).filter(|_| !error.sure),
            }
        }
        (_, Some(symbol)) => joined
            .parts
            .iter()
            .position(|part| part.symbols.contains(symbol)),
        _ => None,
    }
}
