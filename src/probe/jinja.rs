//! The template language that probes and kernel templates share.

use crate::target::Config;
use crate::text::leading_name;
use minijinja::value::{Enumerator, Object, Serde};
use minijinja::{AutoEscape, Environment, ErrorKind, UndefinedBehavior, Value};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

/// The most steps that rendering one template may take.
const MAX_STEPS: u64 = 20_000_000;

/// The names that a template can read.
pub(crate) type Variables = BTreeMap<String, Value>;

pub(crate) fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    let syntax = minijinja::syntax::SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true)
        .build();
    environment.set_syntax(syntax.expect("the default delimiters are valid"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_debug(true);
    environment.set_fuel(Some(MAX_STEPS));
    environment.add_function("fail", |message: String| Err::<Value, _>(invalid(message)));
    crate::probe::helpers::add_template_helpers(&mut environment);
    super::growth::add_checks(&mut environment);
    environment
}

pub(crate) static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(environment);

pub(crate) fn invalid(message: impl ToString) -> minijinja::Error {
    minijinja::Error::new(ErrorKind::InvalidOperation, message.to_string())
}

/// A template as minijinja must see it to give what its author meant.
pub(crate) fn prepare(source: &str) -> String {
    super::growth::checked(protect_vectors(&keep_line_ends(source)).into_owned())
}

/// The inside of each `{% %}` that is in no comment or raw block, and where that ends.
pub(crate) fn statements(source: &str) -> Vec<(&str, usize)> {
    let (mut statements, mut at, mut is_raw) = (Vec::new(), 0, false);
    while let Some(start) = source[at..].find('{').map(|start| at + start) {
        let close = match source.as_bytes().get(start + 1) {
            Some(b'%') => "%}",
            Some(b'#') if !is_raw => "#}",
            Some(b'{') if !is_raw => "}}",
            _ => {
                at = start + 1;
                continue;
            }
        };
        let Some((inside, _)) = source[start + 2..].split_once(close) else {
            break;
        };
        let text = inside.trim_end_matches(['-', '+']);
        let statement = text.trim_start_matches(['-', '+']).trim_start();
        match leading_name(statement) {
            _ if close != "%}" => {}
            keyword @ ("raw" | "endraw") => is_raw = keyword == "raw",
            _ if !is_raw => statements.push((statement, start + 2 + text.len())),
            _ => {}
        }
        at = start + 2 + if is_raw { 0 } else { inside.len() };
    }
    statements
}

/// `trim_blocks` drops the line end after every tag, and so would join two instructions, or put one
/// in a comment. Only a tag that is alone on its line should take the line with it.
fn keep_line_ends(source: &str) -> String {
    let mut kept = String::with_capacity(source.len());
    let mut is_raw = false;
    for line in source.split_inclusive('\n') {
        let is_tag = |name: &str| {
            line.split("{%")
                .skip(1)
                .any(|tag| tag.trim_start_matches(['-', '+', ' ']).starts_with(name))
        };
        is_raw = (is_raw || is_tag("raw")) && !is_tag("endraw");
        let shared = [("{%", "%}\n"), ("{#", "#}\n")]
            .into_iter()
            .find_map(|(open, close)| {
                let head = line
                    .strip_suffix(close)
                    .filter(|head| !is_raw && !head.ends_with(['-', '+']))?;
                (!head.rsplit_once(open)?.0.trim().is_empty()).then_some([head, "+", close])
            });
        kept.extend(shared.unwrap_or([line, "", ""]));
    }
    kept
}

/// Keeps a PTX vector such as `{%r0, %r1}` from being read as a Jinja statement.
fn protect_vectors(source: &str) -> Cow<'_, str> {
    const STATEMENTS: &str = "if elif else endif for endfor set endset macro endmacro call endcall filter endfilter with endwith \
                              include import from extends block endblock raw endraw do break continue";
    let mut protected = String::new();
    let mut copied = 0;
    let mut is_raw = false;
    for (at, _) in source.match_indices("{%") {
        let rest = &source[at + 2..];
        match leading_name(rest.trim_start_matches(['-', '+', ' '])) {
            "raw" => is_raw = true,
            "endraw" => is_raw = false,
            _ => {}
        }
        let name = leading_name(rest);
        let is_statement = STATEMENTS.split_whitespace().any(|known| known == name);
        if !is_raw && !name.is_empty() && !is_statement {
            protected += &source[copied..at];
            protected += "{{ '{%' }}";
            copied = at + 2;
        }
    }
    if copied == 0 {
        source.into()
    } else {
        (protected + &source[copied..]).into()
    }
}

pub(crate) fn check_syntax(source: &str) -> Result<(), String> {
    ENVIRONMENT
        .template_from_str(&prepare(source))
        .map(drop)
        .map_err(|error| describe_at_line(&error))
}

/// Whether a template reads a name such as `target.fp8`, as opposed to holding it in its text, a
/// comment or a string, or having a variable of its own that is called `target`.
pub(super) fn reads(source: &str, name: &str) -> bool {
    let source = prepare(source);
    let template = ENVIRONMENT.template_from_str(&source);
    template.is_ok_and(|template| template.undeclared_variables(true).contains(name))
}

pub(crate) fn render(source: &str, scope: &Variables) -> Result<String, String> {
    if !source.contains('{') {
        return Ok(source.into());
    }
    let source = prepare(source);
    let template = ENVIRONMENT.template_from_str(&source);
    template
        .and_then(|template| render_within_limit(&template, scope.clone().into()))
        .map_err(|error| describe_at_line(&error))
}

pub(crate) fn render_within_limit(
    template: &minijinja::Template,
    context: Value,
) -> Result<String, minijinja::Error> {
    struct Bounded(Vec<u8>);
    impl std::io::Write for Bounded {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            if (self.0.len() + bytes.len()) as u64 > crate::text::MAX_SOURCE_BYTES {
                return Err(std::io::ErrorKind::FileTooLarge.into());
            }
            self.0.write(bytes)
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut output = Bounded(Vec::new());
    template.render_captured_to(context, &mut output)?;
    Ok(String::from_utf8(output.0).expect("templates write text"))
}

/// What went wrong, without the place.
pub(crate) fn describe(error: &minijinja::Error) -> String {
    let quoted = || error.template_source()?.get(error.range()?);
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => format!("the template passes the limit of {MAX_STEPS} steps"),
        (ErrorKind::WriteFailure, _) => format!(
            "the template's output passes the limit of {} MiB",
            crate::text::MAX_SOURCE_BYTES >> 20
        ),
        (ErrorKind::InvalidOperation, Some(detail)) => detail.into(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => quoted().map_or(kind.to_string(), |text| format!("{kind} in `{text}`")),
    }
}

fn describe_at_line(error: &minijinja::Error) -> String {
    match error.line() {
        Some(line) if line > 1 => format!("{} (line {line} of the text)", describe(error)),
        _ => describe(error),
    }
}

/// `wave`, `flags` and `target` for a config.
pub(crate) fn config_scope(config: &Config) -> Variables {
    let mut scope = Variables::new();
    scope.insert("target".into(), config.target_object());
    scope.insert("flags".into(), Serde(config.flags()).into());
    let wave = config.flag("wave").map(str::parse::<i64>);
    if let Some(Ok(wave)) = wave {
        scope.insert("wave".into(), wave.into());
    }
    scope
}

pub(crate) fn param_scope(params: &BTreeMap<String, serde_json::Value>) -> Variables {
    let value = |param: &serde_json::Value| match param {
        serde_json::Value::Object(_) => Value::from_object(Named(Serde(param).into())),
        _ => Serde(param).into(),
    };
    params
        .iter()
        .map(|(name, param)| (name.clone(), value(param)))
        .collect()
}

/// A parameter that is a table, and prints as its `name`.
#[derive(Debug)]
struct Named(Value);

impl Object for Named {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0
            .get_item(key)
            .ok()
            .filter(|value| !value.is_undefined())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.0.try_iter().into_iter().flatten().collect())
    }

    fn render(self: &Arc<Self>, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = self.get_value(&"name".into());
        write!(f, "{}", name.as_ref().unwrap_or(&self.0))
    }
}
