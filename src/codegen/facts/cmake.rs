//! Facts as CMake variables.

use super::{Facts, Value, refuse_collisions};
use crate::error::Result;

/// `if()` reads an unset variable as false, so one with no answer is watched, and a read is fatal.
const FUNCTIONS: &str = r#"
function(_asmcaps_refuse_read variable access)
  get_property(why GLOBAL PROPERTY "${variable}")
  if(access STREQUAL "UNKNOWN_READ_ACCESS")
    message(FATAL_ERROR "${variable}: ${why}")
  endif()
endfunction()

function(_asmcaps_no_answer variable why)
  unset("${variable}" PARENT_SCOPE)
  set_property(GLOBAL PROPERTY "${variable}" "${why}")
  variable_watch("${variable}" _asmcaps_refuse_read)
endfunction()

function(_asmcaps_read result config kind id)
  string(REPLACE "+:" "_on:" name "${config}:")
  string(REPLACE "-:" "_off:" name "${name}")
  string(MAKE_C_IDENTIFIER "ASMCAPS_${name}${kind}_${id}" variable)
  string(TOUPPER "${variable}" variable)
  if("${${variable}}" STREQUAL "")
    message(FATAL_ERROR "asmcaps has no answer for `${id}` on `${config}`")
  endif()
  set("${result}" "${${variable}}" PARENT_SCOPE)
endfunction()

# Sets `result` to TRUE or FALSE. A config or probe id that is not known is fatal.
function(asmcaps_has result config id)
  _asmcaps_read(answer "${config}" HAS "${id}")
  set("${result}" "${answer}" PARENT_SCOPE)
endfunction()

# The same for whether a PTX, HIP or CUDA probe is supported and not emulated.
function(asmcaps_native result config id)
  _asmcaps_read(answer "${config}" NATIVE "${id}")
  set("${result}" "${answer}" PARENT_SCOPE)
endfunction()

"#;

pub(super) fn emit(facts: &Facts) -> Result<String> {
    let mut out = facts.banner("#") + FUNCTIONS;
    let names: Vec<_> = (facts.configs.iter().map(|config| string(&config.row.name))).collect();
    out += &format!("set(ASMCAPS_CONFIGS {})\n", names.join(" "));

    let mut scopes: Vec<_> = (facts.configs.iter())
        .map(|config| (format!("ASMCAPS_{}", config.name), config))
        .collect();
    if let [only] = &facts.configs[..] {
        scopes.push(("ASMCAPS".into(), only));
    }
    let mut variables = Vec::new();
    for (prefix, config) in scopes {
        out.push('\n');
        for (entry, value) in facts.of(config) {
            let variable = format!("{prefix}_{}", entry.name);
            out += &match value {
                Value::Bool(true) => format!("set({variable} TRUE)\n"),
                Value::Bool(false) => format!("set({variable} FALSE)\n"),
                Value::Number(number) => format!("set({variable} {number})\n"),
                Value::Text(text) => format!("set({variable} {})\n", string(text)),
                Value::Nothing => format!("set({variable} \"\")\n"),
                Value::Unknown(why) => format!("_asmcaps_no_answer({variable} {})\n", string(why)),
            };
            variables.push((variable, format!("{} on {}", entry.key, config.row.name)));
        }
    }
    refuse_collisions(variables)?;
    Ok(out)
}

/// A quoted argument in which nothing is expanded.
fn string(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '$' | '@' => out.extend(['\\', c]),
            '\n' => out += "\\n",
            _ if c.is_control() => out.push(' '),
            _ => out.push(c),
        }
    }
    out + "\""
}
