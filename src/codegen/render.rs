//! The functions that a kernel template can call, and what they remember between attempts.

use super::{Template, operation};
use crate::probe::definition::Variant;
use crate::probe::jinja::{self, Scope};
use crate::query::{Expression, evaluate};
use crate::{Config, Error, Lang, Oracle, Probe, Result, Row};
use indexmap::IndexSet;
use minijinja::value::{Object, Rest, Serde, ValueOrKwargs};
use minijinja::{Environment, Value};
use std::collections::{BTreeMap, BTreeSet, HashMap};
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

/// An operation with its operands. Uses that look alike fare alike.
type Call = Arc<str>;

pub(super) struct Renderer(Arc<Context>);

#[derive(Debug)]
struct Operations(Renderer);

struct Context {
    oracle: Oracle,
    template: Template,
    config: Config,
    header: Option<String>,
    row: Mutex<Row>,
    /// Why the tool rejected a variant for a call, in an earlier attempt.
    rejected: Mutex<HashMap<(Call, String), String>>,
    attempt: Mutex<Attempt>,
}

#[derive(Default)]
struct Attempt {
    rendering: Rendering,
    declarations: IndexSet<String>,
    /// The calls and variants behind each emitted line.
    origins: HashMap<String, BTreeSet<(Call, String)>>,
    /// The error that stopped the template, with its kind, which minijinja would lose.
    failure: Option<Error>,
}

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
            attempt: Mutex::default(),
        };
        for id in template.forced.keys() {
            oracle.catalogue.get(id)?;
        }
        context.prefetch(&template.source);
        Ok(Self(Arc::new(context)))
    }

    pub(super) fn render(&self) -> Result<Rendering> {
        let Context {
            template, config, ..
        } = &*self.0;
        *self.0.attempt.lock().unwrap() = Attempt::default();
        let mut scope = jinja::config_scope(config);
        if let Some(name) = template
            .values
            .keys()
            .find(|name| scope.contains_key(*name) || *name == "op")
        {
            return Err(Error::Invalid(format!(
                "a template's `{name}` comes from the config and cannot be set"
            )));
        }
        scope.extend(
            template
                .values
                .iter()
                .map(|(name, value)| (name.clone(), value.into())),
        );
        let environment = self.environment(scope);
        let source = jinja::protect_vectors(&template.source);
        let text = environment
            .template_from_named_str(&template.name, &source)
            .and_then(|parsed| jinja::render_within_limit(&parsed, minijinja::context! {}));

        let attempt = &mut *self.0.attempt.lock().unwrap();
        let text = text.map_err(|error| locate(&error, attempt.failure.take()))?;
        if let Some(declaration) = attempt
            .declarations
            .first()
            .filter(|_| !text.contains(DECLARATIONS))
        {
            let name = &template.name;
            return Err(Error::Invalid(format!(
                "{name} needs `{{{{ declarations() }}}}` at its top level, for: {declaration}"
            )));
        }
        // A string would go into the code object with its bytes changed.
        if let Some(line) = text.lines().find(|line| {
            line.split('"')
                .skip(1)
                .step_by(2)
                .any(|string| string.contains('\u{fffd}'))
                && !line
                    .trim_start()
                    .starts_with(template.lang.syntax().comment())
        }) {
            return Err(Error::Invalid(format!(
                "{} has a string that is not UTF-8; save it as UTF-8: {}",
                template.name,
                line.trim()
            )));
        }
        let mut rendering = std::mem::take(&mut attempt.rendering);
        rendering.files.extend(template.path.clone());
        rendering.text = text
            .replacen(
                DECLARATIONS,
                &Vec::from_iter(std::mem::take(&mut attempt.declarations)).join("\n"),
                1,
            )
            .replace(DECLARATIONS, "");
        Ok(rendering)
    }

    pub(super) fn require(&self, expression: &str) -> Result<()> {
        self.0.require(expression).map(drop)
    }

    /// Notes that the tool rejected a line, and says whether that rules out a variant.
    pub(super) fn reject(&self, line: &str, why: &str) -> bool {
        let code = self.0.code_of(line);
        let attempt = self.0.attempt.lock().unwrap();
        let after_label = || attempt.origins.get(code.split_once(':')?.1.trim());
        let origins = attempt
            .origins
            .get(code)
            .or_else(after_label)
            .into_iter()
            .flatten();
        let mut rejected = self.0.rejected.lock().unwrap();
        origins
            .map(|origin| {
                rejected
                    .entry(origin.clone())
                    .or_insert_with(|| format!("{why} in `{code}`"))
                    .len()
            })
            .count()
            > 0
    }

    fn environment(&self, scope: Scope) -> Environment<'static> {
        let mut environment = jinja::environment();
        // As globals, imported macros see them too.
        scope
            .into_iter()
            .for_each(|(name, value)| environment.add_global(name, value));
        environment.add_global("op", Value::from_object(Operations(Self(self.0.clone()))));
        type Function = fn(&Context, &str) -> Result<Value>;
        let with_name: [(&str, Function); 5] = [
            ("has", |context, id| {
                Ok(context.row_with(&[id])?.supports(id)?.into())
            }),
            ("limit", Context::limit),
            ("variant", Context::variant),
            ("query", |context, text| {
                Ok(context.query(text)?.holds.into())
            }),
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
            context.stop_on(
                context
                    .oracle
                    .catalogue
                    .get(id)
                    .and_then(|probe| context.emit(&probe, &args.into_values())),
            )
        });
        let context = self.0.clone();
        environment.add_function("fail", move |message: String| {
            context.stop_on(Err(Error::Unsupported(message)))
        });
        let context = self.0.clone();
        environment.add_function("header", move || context.stop_on(context.header()));
        environment.add_function("declarations", || DECLARATIONS);

        environment.set_path_join_callback(|name, parent| {
            Path::new(parent)
                .with_file_name(name)
                .to_string_lossy()
                .into_owned()
                .into()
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
    let (file, line) = (
        error.name().unwrap_or_default().to_owned(),
        error.line().unwrap_or(1),
    );
    let column = error
        .template_source()
        .zip(error.range())
        .map_or(1, |(text, range)| {
            crate::text::position(text, range.start).1
        });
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

impl Object for Operations {
    fn call_method(
        self: &Arc<Self>,
        _: &mut minijinja::State,
        name: &str,
        args: &[Value],
    ) -> Result<Value, minijinja::Error> {
        let context = &self.0.0;
        context.stop_on(
            context
                .operation(name)
                .and_then(|probe| context.emit(&probe, args)),
        )
    }
}

impl Context {
    fn stop_on(&self, result: Result<Value>) -> Result<Value, minijinja::Error> {
        result.map_err(|error| {
            let stop = jinja::invalid(&error);
            self.attempt.lock().unwrap().failure = Some(error);
            stop
        })
    }

    /// A line without its comment.
    fn code_of<'a>(&self, line: &'a str) -> &'a str {
        line.split(self.template.lang.syntax().comment())
            .next()
            .and_then(|code| code.split("//").next())
            .unwrap_or_default()
            .trim()
    }

    fn load(&self, path: &Path) -> Result<Option<String>> {
        if !path.exists() {
            return Ok(None);
        }
        let source = crate::read_source(path)?;
        self.attempt
            .lock()
            .unwrap()
            .rendering
            .files
            .insert(path.into());
        self.prefetch(&source);
        Ok(Some(jinja::protect_vectors(&source).into_owned()))
    }

    /// Asks in one batch about every probe that a source seems to name. What this misses, or fails
    /// on, is asked about again if it is reached.
    fn prefetch(&self, source: &str) {
        let words: BTreeSet<&str> = source
            .split(|c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c))
            .filter(|word| word.contains('.') && !word.starts_with('.'))
            .collect();
        let named = words
            .into_iter()
            .filter_map(|word| match word.strip_prefix("op.") {
                Some(name) => self.find_operation(name),
                None => self.oracle.catalogue.find(word).filter(|_| {
                    source.contains(&format!("{word}\""))
                        || source.contains(&format!("\"{word}"))
                        || source.contains(&format!("'{word}"))
                }),
            });
        let probes: Vec<_> = named
            .filter(|probe| probe.applies_to(self.config.target().family))
            .collect();
        drop(self.row_with(&probes.iter().map(|probe| probe.id()).collect::<Vec<_>>()));
    }

    /// The config's row, once it has been asked about these names.
    fn row_with(&self, names: &[&str]) -> Result<std::sync::MutexGuard<'_, Row>> {
        let mut row = self.row.lock().unwrap();
        let missing: Vec<&str> = names
            .iter()
            .copied()
            .filter(|name| !row.results.contains_key(*name))
            .collect();
        if !missing.is_empty() {
            let mut known = std::mem::take(&mut row.results);
            let fresh = self
                .oracle
                .row(&missing, &self.config)
                .map(|fresh| *row = fresh);
            row.results.append(&mut known);
            fresh?;
        }
        Ok(row)
    }

    /// `op.NAME` means the operation of that name in the template's own language.
    fn find_operation(&self, name: &str) -> Option<Arc<Probe>> {
        let lang = if self.template.lang == Lang::AmdgcnCpp {
            Lang::Amdgcn
        } else {
            self.template.lang
        };
        let prefix = lang.name().split('-').next().unwrap_or_default();
        [format!("{prefix}.op.{name}"), format!("op.{name}")]
            .iter()
            .find_map(|id| {
                self.oracle
                    .catalogue
                    .find(id)
                    .filter(|probe| probe.lang == lang)
            })
    }

    fn operation(&self, name: &str) -> Result<Arc<Probe>> {
        self.find_operation(name).ok_or_else(|| {
            let probes = self.oracle.catalogue.probes();
            let own = probes
                .iter()
                .filter(|probe| probe.applies_to(self.config.target().family));
            Error::unknown(
                "operation",
                name,
                own.filter_map(|probe| Some(probe.id.split_once("op.")?.1)),
            )
        })
    }

    fn candidates<'a>(&self, probe: &'a Probe) -> Result<Vec<&'a Variant>> {
        let row = self.row_with(&[probe.id()])?;
        operation::candidates(
            probe,
            row.answer(probe.id())?,
            self.template.forced.get(probe.id()),
            &self.config,
        )
    }

    fn emit(&self, probe: &Probe, args: &[Value]) -> Result<Value> {
        let operands = operation::bind(probe, args)?;
        let call: Call = format!("{}{operands:?}", probe.id).into();
        let mut reasons = String::new();
        for variant in self.candidates(probe)? {
            let origin = (call.clone(), variant.label().to_owned());
            if let Some(why) = self
                .rejected
                .lock()
                .unwrap()
                .get(&origin)
                .cloned()
                .or_else(|| operation::missing_scratch(variant, &operands))
            {
                reasons += &format!("\n  {}: {why}", variant.label());
                continue;
            }
            let (code, declarations) = probe
                .emit(variant, &self.config, operands)
                .map_err(|why| Error::Invalid(format!("`{}`: {why}", probe.id)))?;
            let attempt = &mut *self.attempt.lock().unwrap();
            for line in code
                .lines()
                .map(|line| self.code_of(line))
                .filter(|line| !line.is_empty())
            {
                attempt
                    .origins
                    .entry(line.into())
                    .or_default()
                    .insert(origin.clone());
            }
            attempt.declarations.extend(separate(&declarations));
            attempt
                .rendering
                .variants
                .entry(probe.id().into())
                .or_default()
                .insert(origin.1);
            attempt.rendering.libraries.extend(probe.libraries());
            return Ok(code.into());
        }
        let tried = self.candidates(probe)?;
        for other in probe
            .variants()
            .iter()
            .filter(|variant| !tried.iter().any(|tried| std::ptr::eq(*tried, *variant)))
        {
            reasons += &format!(
                "\n  {}: it is unsupported here, or is no stand-in for `{}`",
                other.label(),
                tried[0].label()
            );
        }
        Err(Error::Unsupported(format!(
            "no variant of `{}` fits these operands on {}:{reasons}",
            probe.id, self.config
        )))
    }

    fn limit(&self, id: &str) -> Result<Value> {
        let limit = self.row_with(&[id])?.limit(id)?;
        limit.map(Value::from).ok_or_else(|| {
            Error::Unsupported(format!(
                "`{id}` is unsupported on {} and so has no limit",
                self.config
            ))
        })
    }

    fn variant(&self, id: &str) -> Result<Value> {
        let probe = self.oracle.catalogue.get(id)?;
        let candidates = self.candidates(&probe)?;
        // Any of them may be emitted, so the template has to allow for all.
        let clobbers: IndexSet<_> = candidates
            .iter()
            .flat_map(|variant| &variant.clobbers)
            .collect();
        let scratch: BTreeMap<_, _> = candidates
            .iter()
            .rev()
            .flat_map(|variant| &variant.scratch)
            .collect();
        let best = candidates[0];
        Ok(Serde(serde_json::json!({ "name": best.label(), "facts": best.facts, "clobbers": clobbers, "scratch": scratch })).into())
    }

    fn query(&self, text: &str) -> Result<crate::Answer> {
        let expression = Expression::parse(text)?;
        let probes = expression
            .names()
            .iter()
            .filter(|name| self.config.value(name).is_none());
        let row = self.row_with(&probes.map(|name| name.text.as_str()).collect::<Vec<_>>())?;
        evaluate(&expression, &self.config, Some(&row), &|_| false)
    }

    fn require(&self, text: &str) -> Result<Value> {
        let answer = self.query(text)?;
        if answer.holds {
            Ok("".into())
        } else {
            Err(Error::Unsupported(answer.unmet(text)))
        }
    }

    fn header(&self) -> Result<Value> {
        self.header.as_deref().map(Value::from).ok_or_else(|| {
            Error::NoVerdict(format!(
                "the matrix does not hold what `header()` needs for {}",
                self.config
            ))
        })
    }
}

/// The parts of a variant's declarations that another operation could share. LLVM IR refuses a second
/// declaration of a name, so each of its functions and variables is a part.
fn separate(declarations: &str) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    let starts = |line: &str| {
        ["declare ", "define ", "@"]
            .iter()
            .any(|start| line.starts_with(start))
    };
    let is_ir = starts(declarations.trim());
    for line in declarations.trim().lines() {
        match parts.last_mut() {
            Some(part) if !(is_ir && starts(line)) => *part += &format!("\n{line}"),
            _ => parts.push(line.into()),
        }
    }
    parts.iter().map(|part| part.trim_end().into()).collect()
}
