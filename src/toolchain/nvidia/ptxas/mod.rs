//! ptxas: NVIDIA's assembler, and the judge of the PTX that other tools write.

pub(super) mod log;

use super::ptx::NEWEST_PTX;
use super::{cuda, ptx};
use crate::matrix::Diagnostic;
use crate::sys::{Command, Finished};
use crate::target::{Family, Lang};
use crate::toolchain::discovery::{Place, Sighting};
use crate::toolchain::{
    Backend, Blame, ConfigFault, Fit, Job, Kind, Output, Run, Want, version_after,
};
use log::Message;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The exit status after any error that ptxas reports.
const REPORTED_ERROR: i32 = 255;

pub(crate) struct Ptxas;

impl Kind for Ptxas {
    fn name(&self) -> &'static str {
        "ptxas"
    }

    fn install_hint(&self) -> &'static str {
        cuda::INSTALL_HINT
    }

    fn places(&self) -> Vec<Place> {
        cuda::ptxas_places()
    }

    fn recognise(&self, sighting: &Sighting) -> Option<String> {
        let (_, rest) = sighting.banner.split_once("Ptx optimizing assembler")?;
        version_after(rest, ", V")
    }

    fn companions(&self, path: &Path, _timeout: Duration) -> Vec<PathBuf> {
        super::libnvvm::beside(path).into_iter().collect()
    }

    fn compiler_beside(&self, path: &Path, lang: Lang) -> Option<PathBuf> {
        (lang == Lang::Cuda).then(|| cuda::beside(path, "bin/nvcc"))?
    }

    fn fit(&self, lang: Lang, _family: Family, _major: u32) -> Option<Fit> {
        (lang == Lang::Ptx).then_some(Fit::Native)
    }

    fn confirms(&self, lang: Lang, family: Family) -> bool {
        family == Family::Nvidia && lang != Lang::Ptx
    }

    /// A compiler copies inline assembly to its output unread.
    fn must_see(&self, output: &Output) -> Option<&'static str> {
        super::ptx::holds_inline_assembly(&output.text).then_some("does not read inline assembly")
    }

    fn open(&self, path: &Path, _major: u32) -> Box<dyn Backend> {
        Box::new(Assembler(path.into()))
    }
}

struct Assembler(PathBuf);

impl Assembler {
    /// With the config's flags only. PTX spells fast math in each instruction, so that axis has none.
    fn command_with(&self, job: &Job, output: &str) -> Command {
        Command::new(&self.0)
            .arg(format!("-arch={}", job.config.target().name))
            .args(job.config.is_on("debug").then_some("--device-debug"))
            .args([log::INPUT, "-o", output])
    }

    fn assemble<'a>(
        &self,
        job: &Job,
        args: impl IntoIterator<Item = &'a str>,
        ptx: &str,
    ) -> Finished {
        self.command_with(job, "/dev/stdout")
            .args(args)
            .run_on(ptx.as_bytes(), job.options.timeout)
    }
}

impl Backend for Assembler {
    fn run(&self, job: &Job, input: &str) -> Run {
        let version = match ptx::version(job) {
            Ok(version) => version,
            Err(why) => return Run::Failed(why.clone()),
        };
        let has_args = !job.options.args.is_empty();
        let verbose = (job.want == Want::Text || has_args || job.measures).then_some("--verbose");
        // A whole program keeps only what its kernels call, so a library would go unchecked.
        let is_library = job.want != Want::Object && !input.contains(".entry");
        let finished = self.assemble(
            job,
            verbose
                .into_iter()
                .chain(is_library.then_some("--compile-only"))
                .chain(job.extra_args().map(String::as_str)),
            input,
        );
        let messages = log::messages(&finished.stderr);
        let too_old = format!(
            "PTX .version {version} does not support .target {}",
            job.config.target().name
        );
        let unknown = format!("Unsupported .version {version};");
        if let Some(fault) = config_fault(job, &messages, &[&too_old, &unknown]) {
            return Run::Config(fault);
        }
        if let Some(fault) = other_chip(job, &messages) {
            return Run::Config(fault);
        }
        let refuses_option = |message: &Message| message.is_about_option() && message.is_error();
        let under_test = !job.probe_args.is_empty();
        match messages
            .iter()
            .find(|message| message.ignores_option() || (under_test && refuses_option(message)))
        {
            Some(message) if under_test => return Run::rejected(message.text),
            Some(message) if has_args => {
                return Run::Config(ConfigFault::UnknownFlag(message.text.into()));
            }
            _ => {}
        }
        let is_missed = |name: &&String| {
            let unknown = format!("Unknown symbol '{name}'");
            messages.iter().any(|message| message.text == unknown)
        };
        if let Some(name) = job
            .options
            .defines
            .iter()
            .map(|(name, _)| name)
            .find(is_missed)
        {
            return Run::Failed(format!(
                "has no preprocessor, so -D {name} does not reach it"
            ));
        }
        let text =
            (job.want == Want::Text).then(|| input.to_owned() + &log::usage(&finished.stderr));
        verdict(job, &finished, &messages, text.unwrap_or_default())
    }

    fn command(&self, job: &Job) -> Option<Command> {
        Some(self.command_with(job, "/dev/null").args(job.extra_args()))
    }

    fn confirm_command(&self, job: &Job) -> Option<Command> {
        Some(self.command_with(job, "/dev/null").arg("--compile-only"))
    }

    /// `--list-arch` is new in 13.x, and leaves out the `a` and `f` targets.
    fn chips(&self, _family: Family, timeout: Duration) -> Option<Vec<String>> {
        let help = Command::new(&self.0).arg("--help").run(timeout);
        let is_chip = |word: &&str| {
            word.strip_prefix("sm_")
                .is_some_and(|rest| rest.trim_end_matches(['a', 'f']).parse::<u32>().is_ok())
        };
        let chips: indexmap::IndexSet<String> = help
            .stdout_text()
            .split('\'')
            .filter(is_chip)
            .map(String::from)
            .collect();
        (!chips.is_empty()).then(|| chips.into_iter().collect())
    }

    fn details(&self, timeout: Duration) -> Result<BTreeMap<String, String>, String> {
        let finished = Command::new(&self.0)
            .args([log::INPUT, "-o", "/dev/null"])
            .run_on(b".version 99.9\n", timeout);
        let newest =
            version_after(&finished.stderr, "current version is '").ok_or_else(
                || match finished.ending.code() {
                    Some(0) => "accepts a PTX version that does not exist".into(),
                    _ => finished.describe(),
                },
            )?;
        Ok(BTreeMap::from([(NEWEST_PTX.into(), newest)]))
    }

    fn confirm(&self, job: &Job, output: &Output) -> Run {
        let assemble = |relocatable: bool| {
            let flags = [(relocatable, "--compile-only"), (job.measures, "--verbose")];
            let flags = flags
                .into_iter()
                .filter_map(|(is_on, flag)| is_on.then_some(flag));
            self.assemble(job, flags, &output.text)
        };
        // A whole program keeps only what its kernels call, so a library would go unchecked. IR may
        // also leave functions for a later link, but an object that is to be loaded cannot.
        let may_link_later = job.want != Want::Object;
        let mut finished = assemble(may_link_later && !output.text.contains(".entry"));
        if may_link_later && job.lang != Lang::Cuda && finished.stderr.contains("Unresolved extern")
        {
            finished = assemble(true);
        }
        let messages = log::messages(&finished.stderr);
        if let Some(fault) = config_fault(job, &messages, &["Unsupported .version "]) {
            return Run::Config(fault);
        }
        match verdict(job, &finished, &messages, String::new()) {
            Run::Rejected { errors, .. } => {
                // Its lines are lines of the PTX, which the user has not seen.
                let unplaced = |error: Blame| {
                    Diagnostic::new(format!("ptxas: {}", error.diagnostic.message)).into()
                };
                Run::stopped(errors.into_iter().map(unplaced).collect())
            }
            other => other,
        }
    }
}

/// The fault if `--verbose` shows that an argument has changed the chip.
pub(super) fn other_chip(job: &Job, messages: &[Message]) -> Option<ConfigFault> {
    let name = &job.config.target().name;
    let mut chips = messages.iter().filter_map(Message::chip);
    let chip = chips.find(|chip| chip != name && job.probe_args.is_empty())?;
    Some(ConfigFault::Broken(format!(
        "is assembling for {chip} and not {name}; choose the chip with --target, and in no other argument"
    )))
}

/// An unknown target, or a message that starts with one of `version_faults`.
fn config_fault(job: &Job, messages: &[Message], version_faults: &[&str]) -> Option<ConfigFault> {
    let name = &job.config.target().name;
    let unknown = format!("Value '{name}' is not defined for option 'gpu-name'");
    messages.iter().find_map(|message| {
        if message.text == unknown {
            return Some(ConfigFault::UnknownTarget(format!(
                "'{name}' is not one of its GPU names"
            )));
        }
        let is_fault = version_faults
            .iter()
            .any(|start| message.text.starts_with(start));
        is_fault.then(|| ConfigFault::UnknownFlag(message.text.into()))
    })
}

pub(super) fn verdict(job: &Job, finished: &Finished, messages: &[Message], text: String) -> Run {
    let errors: Vec<&Message> = messages
        .iter()
        .filter(|message| message.is_error())
        .collect();
    let dropped: Vec<&Message> = messages
        .iter()
        .filter(|message| message.drops_instruction())
        .collect();
    // Late errors come only after a clean parse, so silence about a snippet never proves anything.
    let rejected =
        |messages: Vec<&Message>| Run::stopped(messages.into_iter().map(Message::blame).collect());
    match finished.ending.code() {
        Some(REPORTED_ERROR) if !errors.is_empty() => {
            match errors.iter().find(|error| !error.faults_input()) {
                Some(error) => Run::Failed(format!("{}: {}", finished.ending, error.text)),
                None => rejected(errors),
            }
        }
        Some(0) if !finished.stdout.starts_with(b"\x7fELF") => {
            Run::Failed("exited with status 0, and wrote no object".into())
        }
        Some(0) if !dropped.is_empty() => rejected(dropped),
        Some(0) if errors.is_empty() => {
            let mut output = Output {
                text,
                object: if job.want == Want::Object {
                    finished.stdout.clone()
                } else {
                    Vec::new()
                },
                warnings: (messages.iter())
                    .filter(|message| message.is_warning())
                    .map(|message| message.blame().diagnostic)
                    .collect(),
                ..Output::default()
            };
            output.measure(job, &finished.stdout);
            log::add_spills(
                &finished.stderr,
                output.kernels.as_deref_mut().unwrap_or_default(),
            );
            Run::Accepted(output)
        }
        _ => Run::failure(finished),
    }
}
