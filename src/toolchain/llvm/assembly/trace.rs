//! Has the assembler say which statements it really executes, and what expressions come to.
//!
//! No back end has a flag for that, and rustc's cannot even print what it has parsed. But each
//! reports an `.error` with its macros' arguments filled in, and with the line that invoked them.

use super::{Assembled, Assembler, includes};
use crate::amdgpu::statement::{Statement, without_comments, words};
use crate::matrix::{Diagnostic, Expansion};
use crate::target::Lang;
use crate::text::single_spaced;
use crate::toolchain::llvm::log::assembler_diagnostics;
use crate::toolchain::llvm::markers::LineMarkers;
use crate::toolchain::{Edit, Job, Run};
use std::collections::{HashMap, HashSet};

const MARK: &str = "asmcaps: ";

/// The instructions and assignments that the assembler executes, in order. Each is the message of a
/// diagnostic at the user's own line.
pub(super) fn executed(
    assembler: &dyn Assembler,
    job: &Job,
    input: &str,
) -> Result<Vec<Diagnostic>, String> {
    let code = without_comments(input);
    let mut steps = match as_written(&code) {
        Some(steps) => steps,
        None => {
            let unspread = |step: Diagnostic| Diagnostic {
                line: step.line.map(|line| line.div_ceil(2)),
                column: None,
                expanded: step.expanded.map(|_| Expansion {
                    text: step.message.clone(),
                    column: 1,
                }),
                ..step
            };
            let steps = reports(assembler, job, input, &|_, text| Some(announced(text)))?;
            without_macros(steps).map(unspread).collect()
        }
    };
    let markers = LineMarkers::of(input);
    for step in steps.iter_mut().filter(|step| step.file.is_none()) {
        if let Some((file, line)) = markers.origin(step.line.unwrap_or(0)) {
            (step.file, step.line) = (file.map(Into::into), Some(line));
        }
    }
    Ok(steps)
}

/// For each statement of an input, lines that set its symbols as they were when the assembler first
/// rejected it or, failing that, first met it.
pub(crate) fn symbols_at(job: &Job, input: &str, statements: &[&str]) -> Vec<String> {
    let errors_of = |run| match run {
        Run::Rejected { errors, .. } => Vec::from_iter(errors.into_iter().map(|it| it.diagnostic)),
        _ => Vec::new(),
    };
    let said =
        errors_of((job.tool.backend).run_edited(job, input, &|_, text| Some(announced(text))));
    // For each: whether it has been rejected, and the number of the question on each symbol.
    type Asked<'a> = Option<(bool, Vec<(&'a str, usize)>)>;
    let mut asked: HashMap<String, Asked> =
        (statements.iter().map(|text| (single_spaced(text), None))).collect();
    let (mut calculation, mut assigned, mut step) = (Calculation::default(), HashSet::new(), "");
    for error in &said {
        let announcement = error.message.strip_prefix(MARK);
        step = announcement.unwrap_or(step);
        if let Some(symbol) = Statement::parse(step).assigned() {
            assigned.insert(symbol);
            announcement.inspect(|step| calculation.assign(step));
        } else if let Some(asked) = asked.get_mut(&single_spaced(step))
            && (asked.as_ref())
                .is_none_or(|(is_rejected, _)| !is_rejected && announcement.is_none())
        {
            let symbols = words(step).filter(|word| assigned.contains(word));
            let questions = symbols.map(|symbol| (symbol, calculation.ask(symbol)));
            *asked = Some((announcement.is_none(), questions.collect()));
        }
    }
    let job = Job {
        lang: Lang::Amdgcn,
        ..*job
    };
    let replay = |text: &str| Ok(ours(errors_of(job.run(text))));
    let values = calculation.answers_by(replay).unwrap_or_default();
    let settings = |text: &&str| {
        let questions = asked[&single_spaced(text)].iter().flat_map(|(_, it)| it);
        let set =
            |(symbol, number): &(_, _)| Some(format!(".set {symbol}, {}\n", values.get(number)?));
        questions.filter_map(set).collect()
    };
    statements.iter().map(settings).collect()
}

/// The steps of a text in which each line is executed once, or `None` for any other.
fn as_written(code: &str) -> Option<Vec<Diagnostic>> {
    const STEERING: [&str; 7] = [
        ".macro", ".rep", ".rept", ".irp", ".irpc", ".include", ".end",
    ];
    let (mut steps, mut in_metadata) = (Vec::new(), false);
    for (statement, line) in code.lines().map(Statement::parse).zip(1..) {
        let is_conditional =
            (statement.head.get(..3)).is_some_and(|start| start.eq_ignore_ascii_case(".if"));
        if statement.is_one_of(&[".amdgpu_metadata", ".end_amdgpu_metadata"]) {
            in_metadata = !in_metadata;
        } else if is_conditional || statement.is_one_of(&STEERING) {
            return None;
        } else if is_step(&statement) && !in_metadata {
            steps.push(Diagnostic {
                line: Some(line),
                ..Diagnostic::new(statement.text)
            });
        }
    }
    Some(steps)
}

/// The macros that we generate set their own symbols hundreds of times for each operand that they check.
fn is_step(statement: &Statement) -> bool {
    let assigned = statement.assigned();
    statement.is_instruction() || assigned.is_some_and(|symbol| !symbol.starts_with(".Lasmcaps"))
}

/// An invocation looks like an instruction, and a macro may even have an instruction's name.
fn without_macros(steps: Vec<Diagnostic>) -> impl Iterator<Item = Diagnostic> {
    let mut macros = HashSet::new();
    steps.into_iter().filter(move |step| {
        let statement = Statement::parse(&step.message);
        match statement.head {
            ".macro" => drop(macros.insert(statement.operands.to_owned())),
            ".purgem" => drop(macros.remove(statement.operands)),
            head => return statement.assigned().is_some() || !macros.contains(head),
        }
        false
    })
}

/// Each line after one of ours, which announces it or is empty.
fn announced(source: &str) -> String {
    let mut announced = String::with_capacity(source.len() * 2);
    for line in without_comments(source).lines() {
        let statement = Statement::parse(line);
        if statement.is_one_of(&[".macro", ".purgem"]) {
            let head = statement.head.to_lowercase();
            let name = Statement::parse(statement.operands).head;
            announced += &format!(".error \"{MARK}{head} {name}\"");
        } else if is_step(&statement) && !line.contains('"') {
            announced += &format!(".error \"{MARK}{} \"", statement.text);
        }
        announced.extend(["\n", line, "\n"]);
    }
    announced
}

/// A replay of a source's assignments, with questions between them.
#[derive(Default)]
pub(super) struct Calculation {
    text: String,
    questions: usize,
}

impl Calculation {
    pub(super) fn assign(&mut self, statement: &str) {
        self.text += &format!("{statement}\n\n");
    }

    /// Gives the question's number.
    pub(super) fn ask(&mut self, expression: &str) -> usize {
        self.text += &format!("asmcaps_value {}, %({expression})\n\n", self.questions);
        self.questions += 1;
        self.questions - 1
    }

    /// The answers by number. An expression that depends on an address has none.
    pub(super) fn answers(
        &self,
        assembler: &dyn Assembler,
        job: &Job,
    ) -> Result<HashMap<usize, i64>, String> {
        self.answers_by(|text| reports(assembler, job, text, &|_, _| None))
    }

    fn answers_by(
        &self,
        run: impl Fn(&str) -> Result<Vec<Diagnostic>, String>,
    ) -> Result<HashMap<usize, i64>, String> {
        if self.questions == 0 {
            return Ok(HashMap::new());
        }
        // In this mode `%(…)` passes an expression's value.
        let start =
            format!(".altmacro\n.macro asmcaps_value _n, _v\n.error \"{MARK}\\_n \\_v\"\n.endm\n");
        let answer = |report: Diagnostic| {
            let (number, value) = report.message.split_once(' ')?;
            Some((number.parse().ok()?, value.parse().ok()?))
        };
        let reports = run(&(start + &self.text))?;
        Ok(reports.into_iter().filter_map(answer).collect())
    }
}

fn reports(
    assembler: &dyn Assembler,
    job: &Job,
    input: &str,
    edit: &Edit,
) -> Result<Vec<Diagnostic>, String> {
    let assemble = |text: &str| assembler.assemble(job, text, false);
    let (Assembled { finished, .. }, _) = includes::assemble(job, input, edit, &assemble)?;
    let ending = &finished.ending;
    if !matches!(ending.code(), Some(0 | 1)) && !ending.is_trap() {
        return Err(format!("while listing what it executes, {ending}"));
    }
    Ok(ours(assembler_diagnostics(&finished.stderr).errors))
}

/// The errors that are our own reports, without their mark.
fn ours(errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let unmarked = |error: Diagnostic| {
        let message = error.message.strip_prefix(MARK)?.trim_end().into();
        Some(Diagnostic { message, ..error })
    };
    errors.into_iter().filter_map(unmarked).collect()
}
