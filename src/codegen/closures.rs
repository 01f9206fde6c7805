//! Lets the body of a `call` or a `macro` see every variable that is set around it.
//!
//! minijinja 3.1 hands a body only the variables that it finds there. It overlooks one that is only
//! sliced, as in `v.quad[0:2]`, that is set from itself, or that an included file reads.

use crate::probe::jinja::statements;
use crate::text::{is_identifier, is_name_char, leading_name};
use std::collections::BTreeSet;

/// Words in a binding that are no variables.
const KEYWORDS: &str = "as import with without context caller if else and or not in is true false none True False None";

/// The part of a statement that names the variables which it binds.
fn binding(statement: &str) -> Option<&str> {
    let keyword = leading_name(statement);
    let rest = statement[keyword.len()..].trim_start();
    match keyword {
        "set" => rest.split(['=', '|', '.']).next(),
        "for" => rest.split(" in ").next(),
        "call" => rest.strip_prefix('(')?.split(')').next(),
        "macro" | "with" => Some(rest),
        "import" | "from" => rest.rsplit(['"', '\'']).next(),
        _ => None,
    }
}

/// The source with a mention of its variables, which never runs, at the start of each body.
pub(super) fn widened(source: String) -> String {
    let statements = statements(&source);
    let bindings = statements
        .iter()
        .filter_map(|(statement, _)| binding(statement));
    let mut names = BTreeSet::from_iter(bindings.flat_map(|it| it.split(|c| !is_name_char(c))));
    names.retain(|name| is_identifier(name) && !KEYWORDS.split(' ').any(|it| it == *name));
    let names = Vec::from_iter(names).join(", ");
    let (mut widened, mut done) = (String::new(), 0);
    for &(statement, end) in &statements {
        if ["call", "macro"].contains(&leading_name(statement)) {
            widened += &format!(
                "{} %}}{{% if false %}}{{{{ [{names}] }}}}{{% endif ",
                &source[done..end]
            );
            done = end;
        } else if leading_name(statement) == "endcall" {
            // For `opening_line`: this makes the body's last statement stand on this line.
            let start = end - statement.len();
            widened += &format!("{}if false %}}{{% endif %}}{{% ", &source[done..start]);
            done = start;
        }
    }
    widened + &source[done..]
}

/// minijinja blames a faulty `{% call %}` on the last line of its body. This is the call's own.
pub(super) fn opening_line(source: &str, line: usize) -> usize {
    let line_of = |at: usize| crate::error::position(source, at).0;
    let mut open = Vec::new();
    for (statement, end) in statements(source) {
        match leading_name(statement) {
            "call" => open.push(end - statement.len()),
            "endcall" => match open.pop() {
                Some(start) if line_of(end) == line => return line_of(start),
                _ => {}
            },
            _ => {}
        }
    }
    line
}

#[test]
fn a_body_sees_what_it_only_slices_or_sets_and_nothing_else_changes() {
    let source = "{% set all, n, ns = [1, 2, 3], 5, namespace() %}{# {% set 1x %} #}
{% macro twice() -%}
  {{ caller() }}{{ caller() }}
{%- endmacro %}
{% call twice() %}
{% set n = n + 1 %}{% set ns.seen = n %}{{ all[1:] | join }}{{ n }} {% endcall %}{{ ns.seen }}
{% raw %}{% call it() %}{% endraw %}{{ '{% macro m() %}' }}";
    let rendered = crate::probe::jinja::ENVIRONMENT.render_str(&widened(source.into()), ());
    assert_eq!(
        rendered.unwrap(),
        "236 236 6\n{% call it() %}{% macro m() %}"
    );
}
