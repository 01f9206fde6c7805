//! Renders a kernel template, with its functions bound to one config.

use super::Template;
use super::context::{Attempt, Context, Padded, Use};
use super::operands::RESOLVER;
use super::padding::Waits;
use super::placement::{self, Placed, Span};
use crate::amdgpu::statement::{Statement, without_comments};
use crate::error::{Error, Result};
use crate::matrix::Row;
use crate::probe::jinja::Variables;
use crate::probe::{growth, jinja};
use crate::query::Oracle;
use crate::target::Config;
use crate::toolchain::language::syntax_of;
use minijinja::value::{Kwargs, Object, Rest, ValueOrKwargs};
use minijinja::{Environment, State, Value};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// Stands for `declarations()` until every operation has been emitted.
const DECLARATIONS: &str = "\0declarations\0";

/// One attempt at a template.
#[derive(Default)]
pub(super) struct Rendering {
    pub text: String,
    pub variants: BTreeMap<String, BTreeSet<String>>,
    pub files: BTreeSet<PathBuf>,
    pub libraries: BTreeSet<PathBuf>,
}

/// It is also a template's `op`, whose methods are the operations.
pub(super) struct Renderer(Arc<Context>);

impl std::fmt::Debug for Renderer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("operations")
    }
}

impl Renderer {
    pub(super) fn new(
        oracle: &Oracle,
        template: &Template,
        config: &Config,
        header: Option<String>,
    ) -> Result<Self> {
        let row = Mutex::new(Row {
            name: config.name(),
            ..Row::default()
        });
        let context = Context {
            oracle: oracle.clone(),
            template: template.clone(),
            config: config.clone(),
            header,
            row,
            rejected: Mutex::default(),
            misplaced: Mutex::default(),
            padded: Mutex::new(Padded {
                all: !oracle.is_live() || !template.lang.is_amd_assembly(),
                ..Padded::default()
            }),
            paddings: Mutex::default(),
            refused: Mutex::default(),
            needs: Mutex::default(),
            attempt: Mutex::default(),
        };
        for id in template.forced.keys() {
            oracle.catalogue.get(id)?;
        }
        context.prefetch(&template.source);
        Ok(Self(Arc::new(context)))
    }

    pub(super) fn render(&self) -> Result<Rendering> {
        let mut rendering = self.expand(Attempt::default())?;
        while self.0.attempt().kernels.is_stale {
            rendering = self.expand(Attempt::default())?;
        }
        let placed = self.place(rendering.text);
        let mut attempt = self.0.attempt();
        (rendering.text, attempt.checks) = (placed.text, placed.checks);
        attempt.spans = placed.spans;
        drop(attempt);
        match placed.refused {
            Some((number, why)) => Err(self.refuse(number, why)),
            None => Ok(rendering),
        }
    }

    fn place(&self, mut text: String) -> Placed {
        let attempt = self.0.attempt();
        let checks: Vec<_> = attempt.uses.iter().map(|each| &each.checks).collect();
        if checks.iter().any(|each| each.needs_resolver) {
            text.insert_str(0, RESOLVER);
        }
        placement::place(&text, self.0.template.lang, &checks)
    }

    /// The error for a use, at its place in the template.
    fn refuse(&self, number: usize, why: String) -> Error {
        *self.0.refused.lock().unwrap() = Some((number, why.clone()));
        self.expand(Attempt::default())
            .err()
            .unwrap_or(Error::Invalid(why))
    }

    /// The template's text, with its operations still to be placed.
    fn expand(&self, attempt: Attempt) -> Result<Rendering> {
        let template = &self.0.template;
        *self.0.attempt() = attempt;
        let mut scope = jinja::config_scope(&self.0.config);
        for (name, value) in &template.values {
            if scope.insert(name.clone(), value.into()).is_some() || name == "op" {
                return Err(Error::Invalid(format!(
                    "a template's `{name}` comes from the config and cannot be set"
                )));
            }
        }
        let environment = self.environment(scope);
        let source = self.0.prepare(&template.name, &template.source)?;
        let text = environment
            .template_from_named_str(&template.name, &source)
            .and_then(|parsed| jinja::render_within_limit(&parsed, minijinja::context! {}));

        let text = text.map_err(|error| locate(&error, self.0.attempt().failure.take()))?;
        let text = self.0.close_file(text)?;
        let attempt = &mut *self.0.attempt();
        let name = &template.name;
        let declarations = Vec::from_iter(std::mem::take(&mut attempt.declarations));
        if let Some(first) = declarations
            .first()
            .filter(|_| !text.contains(DECLARATIONS))
        {
            return Err(Error::Invalid(format!(
                "{name} needs `{{{{ declarations() }}}}` at its top level, for: {first}"
            )));
        }
        // A string would go into the code object with its bytes changed.
        for line in text.lines().map(str::trim) {
            let mut strings = line.split('"').skip(1).step_by(2);
            if strings.any(|string| string.contains('\u{fffd}'))
                && !line.starts_with(syntax_of(template.lang).comment())
            {
                return Err(Error::Invalid(format!(
                    "{name} has a string that is not UTF-8; save it as UTF-8: {line}"
                )));
            }
        }
        let mut rendering = std::mem::take(&mut attempt.rendering);
        rendering.files.extend(template.path.clone());
        rendering.text = text
            .replacen(DECLARATIONS, &declarations.join("\n"), 1)
            .replace(DECLARATIONS, "");
        Ok(rendering)
    }

    pub(super) fn require(&self, expression: &str) -> Result<()> {
        self.0.require(expression).map(drop)
    }

    /// Notes that the tool found fault with the line at `index` of the text, and says whether that
    /// rules out a variant. It is an error if no variant would do on any chip.
    pub(super) fn reject(&self, index: usize, line: &str, why: &str) -> Result<bool> {
        let code = self.0.code_of(line);
        let attempt = self.0.attempt();
        // An error in an assembler macro is reported where that is invoked.
        let by_message = || {
            let raising = attempt
                .checks
                .iter()
                .filter(|(_, (_, check))| check.raises(why));
            raising
                .min_by_key(|(index, _)| **index)
                .map(|(_, found)| found)
        };
        if let Some((number, check)) = attempt.checks.get(&index).or_else(by_message).cloned() {
            let why = match check.raises(why) {
                true => check.why,
                false => format!(
                    "{}, and the assembler cannot tell here whether that holds: {why}",
                    check.why
                ),
            };
            if check.is_misfit {
                let origin = attempt.uses[number].origin.clone();
                self.0.rejected.lock().unwrap().entry(origin).or_insert(why);
                return Ok(true);
            }
            drop(attempt);
            return Err(self.refuse(number, why));
        }
        let after_label = || attempt.origins.get(code.split_once(':')?.1.trim());
        let Some(origins) = attempt.origins.get(code).or_else(after_label) else {
            return Ok(false);
        };
        let mut rejected = self.0.rejected.lock().unwrap();
        for origin in origins {
            (rejected.entry(origin.clone())).or_insert_with(|| format!("{why} in `{code}`"));
        }
        Ok(true)
    }

    /// Rules out the variants that these uses have taken, each for its reason.
    pub(super) fn reject_uses(&self, misfits: Vec<(usize, String)>) {
        let (attempt, mut misplaced) = (self.0.attempt(), self.0.misplaced.lock().unwrap());
        for (number, why) in misfits {
            misplaced.insert((number, attempt.uses[number].origin.1.clone()), why);
        }
    }

    /// Shows the uses by number, and the lines of each in order.
    pub(super) fn with_uses<T>(&self, look: impl FnOnce(&[Use], &[Span]) -> T) -> T {
        let attempt = self.0.attempt();
        look(&attempt.uses, &attempt.spans)
    }

    pub(super) fn pads_all(&self) -> bool {
        self.0.padded.lock().unwrap().all
    }

    /// Has each operation padded from now on. Says whether that is news.
    pub(super) fn pad_all(&self) -> bool {
        !std::mem::replace(&mut self.0.padded.lock().unwrap().all, true)
    }

    /// Has each use padded that is on none of these lines. Says whether that changes the text.
    pub(super) fn pad_all_but(&self, lines: &BTreeSet<usize>) -> Result<bool> {
        let (attempt, mut padded) = (self.0.attempt(), self.0.padded.lock().unwrap());
        let mut is_changed = false;
        for (span, number) in &attempt.spans {
            let each = &attempt.uses[*number];
            if !padded.all
                && lines.range(span.clone()).next().is_none()
                && self.0.needs_padding(each)?
            {
                is_changed |= padded.uses.insert(*number);
            }
        }
        Ok(is_changed)
    }

    /// A text with no wait but those within other operations leaves them to `gen`. With no tool to
    /// place them, each operation has to wait for itself. Says whether that is news.
    pub(super) fn wait_at_once_if_none_in(&self, text: &str) -> bool {
        let code = without_comments(text);
        let is_wait = |line| Statement::parse(line).head.starts_with("s_wait");
        let mut waits = Vec::from_iter(code.lines().map(is_wait));
        for (span, _) in &self.0.attempt().spans {
            if let Some(own) = waits
                .get_mut(span.clone())
                .filter(|own| own.contains(&false))
            {
                own.fill(false);
            }
        }
        let padded = &mut self.0.padded.lock().unwrap();
        !waits.contains(&true) && std::mem::replace(&mut padded.waits, Waits::AtOnce) == Waits::Left
    }

    /// The `file:line` of the template that gave each line of `text`, as far as that can be told.
    pub(super) fn template_lines(&self, text: &str) -> BTreeMap<usize, String> {
        let saved = std::mem::take(&mut *self.0.attempt());
        let marked = self.expand(Attempt {
            template_lines: Some(Default::default()),
            ..Attempt::default()
        });
        let placed = marked.map(|rendering| self.place(rendering.text));
        let names = std::mem::replace(&mut *self.0.attempt(), saved).template_lines;
        // A template may see the marks, as by trimming a macro's text.
        let lines =
            |text: &str| Vec::from_iter(text.trim_end().lines().map(|it| it.trim().to_owned()));
        let Some((mut placed, names)) =
            (placed.ok().zip(names)).filter(|it| lines(&it.0.text) == lines(text))
        else {
            return BTreeMap::new();
        };
        for (span, _) in placed.spans {
            let mark = placed.template_lines.get(span.end()).copied();
            (placed.template_lines).extend(span.filter_map(|index| Some((index, mark?))));
        }
        let name = |(index, mark): (usize, usize)| Some((index, names.0.get(mark)?.clone()));
        placed.template_lines.into_iter().filter_map(name).collect()
    }

    fn environment(&self, scope: Variables) -> Environment<'static> {
        let mut environment = jinja::environment();
        let context = self.0.clone();
        environment.add_function(
            "kernel",
            move |state: &mut State, name: &str, arguments: Option<&str>, options: Kwargs| {
                context.kernel(state, name, arguments, &options)
            },
        );
        environment.set_formatter(|output, state, value| match super::kernel::joined(value) {
            Some(registers) => Ok(output.write_str(&registers)?),
            None => growth::check_size(value)
                .and_then(|()| minijinja::escape_formatter(output, state, value)),
        });
        // As globals, imported macros see them too.
        for (name, value) in scope {
            environment.add_global(name, value);
        }
        environment.add_global("op", Value::from_object(Self(self.0.clone())));
        type Function = fn(&Context, &str) -> Result<Value>;
        let with_name: [(&str, Function); 6] = [
            ("has", Context::has),
            ("native", Context::native),
            ("limit", Context::limit),
            ("variant", Context::variant),
            ("query", Context::has),
            ("require", Context::require),
        ];
        for (name, function) in with_name {
            let context = self.0.clone();
            environment.add_function(name, move |argument: &str| {
                context.stop_on(function(&context, argument))
            });
        }
        let context = self.0.clone();
        environment.add_function("emit", move |id: &str, args: Rest<ValueOrKwargs>| {
            let probe = context.oracle.catalogue.get(id);
            context.stop_on(probe.and_then(|probe| context.emit(&probe, &args.into_values())))
        });
        let context = self.0.clone();
        environment.add_function("fail", move |message: String| {
            context.stop_on::<Value>(Err(Error::Unsupported(message)))
        });
        let context = self.0.clone();
        environment.add_function("header", move || context.stop_on(context.header()));
        let context = self.0.clone();
        environment.add_function("code_object_version", move || {
            context.stop_on(context.code_object_version())
        });
        environment.add_function("declarations", || DECLARATIONS);

        environment.set_path_join_callback(|name, parent| {
            let path = Path::new(parent).with_file_name(name);
            path.to_string_lossy().into_owned().into()
        });
        let context = self.0.clone();
        environment.set_loader(move |name| context.load(Path::new(name)).map_err(jinja::invalid));
        environment
    }
}

/// The error at its place in the innermost template.
fn locate(mut error: &minijinja::Error, failure: Option<Error>) -> Error {
    while let Some(inner) =
        std::error::Error::source(error).and_then(|source| source.downcast_ref())
    {
        error = inner;
    }
    let file = error.name().unwrap_or_default().to_owned();
    let mut line = error.line().unwrap_or(1);
    if let (Some(source), None) = (error.template_source(), error.range()) {
        line = super::closures::opening_line(source, line);
    }
    let place = error.template_source().zip(error.range());
    let column = place.map_or(1, |(text, at)| growth::column(text, at.start));
    match failure {
        Some(Error::Unsupported(why)) => {
            Error::Unsupported(format!("{file}:{line}:{column}: {why}"))
        }
        failure => Error::At {
            file,
            line,
            column,
            message: failure.map_or_else(|| jinja::describe(error), |failure| failure.to_string()),
        },
    }
}

impl Object for Renderer {
    fn call_method(
        self: &Arc<Self>,
        state: &mut State,
        name: &str,
        args: &[Value],
    ) -> Result<Value, minijinja::Error> {
        super::operation::ensure_defined(state, args)?;
        let probe = self.0.operation(name);
        self.0
            .stop_on(probe.and_then(|probe| self.0.emit(&probe, args)))
    }
}
