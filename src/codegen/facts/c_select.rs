//! The part of the C header for host code: each config's values, and the look-up from a device's name.

use super::c::{Macro, string};
use super::{ConfigFacts, Facts, Kind, Value};
use crate::target::{Dispatch, HSA_PREFIX};

/// The header is also read where there is no host code, or no C.
const START: &str = "
#if !defined(__ASSEMBLER__) && !defined(__OPENCL_C_VERSION__) && !defined(__OPENCL_CPP_VERSION__) && \\
    !defined(__CUDACC_RTC__) && !defined(__HIPCC_RTC__)

// A value of the config that asmcaps_select gave, named as its macro is but without ASMCAPS_.
// ASMCAPS_OF compiles only if every config has an answer. ASMCAPS_OF_OR gives `otherwise` for none.
#define ASMCAPS_OF(config, name) ((void)asmcaps_every_config_has_##name, (config)->of_##name.value)
#define ASMCAPS_OF_OR(config, name, otherwise) \\
  ((config)->of_##name.is_known ? (config)->of_##name.value : (otherwise))

#if defined(__cplusplus) && __cplusplus >= 201103L
#define ASMCAPS_NULL nullptr
#else
#define ASMCAPS_NULL 0
#endif

typedef struct { int is_known; int value; } asmcaps_int;
typedef struct { int is_known; long long value; } asmcaps_long;
typedef struct { int is_known; const char *value; } asmcaps_text;

// What follows `start` in `text`, or null if that is not how it starts.
static inline const char *asmcaps_after(const char *text, const char *start) {
  for (; text && *start; ++text, ++start)
    if (*text != *start) return ASMCAPS_NULL;
  return text;
}
";

const SIGNATURE: &str = r#"
// The best config that a device surely runs, or null. `device` is HIP's gcnArchName, such as
// "gfx942:sramecc+:xnack-", or "sm_" and CUDA's compute capability, such as "sm_89".
static inline const asmcaps_config *asmcaps_select(const char *device) {
"#;

const LOOK_UP: &str = r#"  const char *rest = asmcaps_after(device, "sm_");
  unsigned row, column, version = 0;
  for (; rest && *rest >= '0' && *rest <= '9' && version < 1000; ++rest)
    version = version * 10 + (*rest & 15);
  if (rest && (*rest == 'a' || *rest == 'f')) ++rest;
  for (row = 0; rest && !*rest && spans[row].config >= 0; ++row)
    if (spans[row].first <= version && version <= spans[row].last) return &configs[spans[row].config];
  if (asmcaps_after(device, prefix)) device = asmcaps_after(device, prefix);
  for (row = 0; *chips[row].name; ++row)
    for (column = 0; column < sizeof endings / sizeof *endings; ++column) {
      rest = asmcaps_after(asmcaps_after(device, chips[row].name), endings[column]);
      if (rest && !*rest && chips[row].config[column] >= 0) return &configs[chips[row].config[column]];
    }
  return ASMCAPS_NULL;
}
#endif
"#;

/// One macro's member of `asmcaps_config`.
struct Field<'a> {
    name: &'a str,
    kind: &'static str,
    /// For each config, its literal if it has an answer.
    values: Vec<Option<String>>,
}

pub(super) fn emit(facts: &Facts, macros: &[Macro]) -> String {
    let fields = Vec::from_iter(macros.iter().map(|item| field(facts, item)));
    let mut out = format!(
        "{START}\ntypedef struct asmcaps_config {{\n  const char *name;\n  const char *target;\n"
    );
    for Field { name, kind, .. } in &fields {
        out += &format!("  asmcaps_{kind} of_{name};\n");
    }
    out += "} asmcaps_config;\n\nenum {\n";
    for field in (fields.iter()).filter(|field| field.values.iter().all(Option::is_some)) {
        out += &format!("  asmcaps_every_config_has_{},\n", field.name);
    }
    out += "  asmcaps_every_config_has_a_name\n};\n";

    out += SIGNATURE;
    out += "  static const asmcaps_config configs[] = {\n";
    for (index, ConfigFacts { row, .. }) in facts.configs.iter().enumerate() {
        out += &format!("    {{{}, {}", string(&row.name), string(&row.target));
        for (count, field) in fields.iter().enumerate() {
            out += if count % 10 == 0 { ",\n     " } else { ", " };
            out += &match &field.values[index] {
                Some(literal) => format!("{{1, {literal}}}"),
                None if field.kind == "text" => "{0, \"\"}".into(),
                None => "{0, 0}".into(),
            };
        }
        out += "},\n";
    }
    let endings = Vec::from_iter(Dispatch::endings().iter().map(|ending| string(ending)));
    out += &format!(
        "  }};\n  static const char prefix[] = {};\n  static const char *const endings[] = {{{}}};\n",
        string(HSA_PREFIX),
        endings.join(", ")
    );

    // No device tells which of its wave sizes the code was compiled for.
    let mut numbered = Vec::from_iter(facts.configs.iter().map(|own| own.config).enumerate());
    let usual = tables(&facts.dispatch());
    numbered.sort_by_key(|(_, config)| config.flag("wave") != Some("64"));
    let wide = tables(&Dispatch::new(&facts.targets, numbered));
    out += &match usual == wide {
        true => usual,
        false => format!(
            "#if defined(ASMCAPS_WAVE_SIZE) && ASMCAPS_WAVE_SIZE == 64\n{wide}#else\n{usual}#endif\n"
        ),
    };
    out + LOOK_UP
}

fn field<'a>(facts: &Facts, item: &'a Macro) -> Field<'a> {
    let is_limit = facts.entries[item.entry].kind == Kind::Limit;
    let values = Vec::from_iter(facts.configs.iter().map(|config| item.value(config)));
    let is_long = |value: &Value| matches!(value, Value::Number(n) if i32::try_from(*n).is_err());
    let is_text = |value: &Value| match value {
        Value::Nothing => !is_limit,
        _ => matches!(value, Value::Text(_)),
    };
    let kind = match () {
        () if values.iter().any(is_text) => "text",
        () if values.iter().any(is_long) => "long",
        () => "int",
    };
    let literal = |value: &Value| match value {
        _ if is_text(value) != (kind == "text") => None,
        Value::Bool(yes) => Some(u8::from(*yes).to_string()),
        Value::Number(number) => Some(number.to_string()),
        Value::Text(text) => Some(string(text)),
        Value::Nothing => (!is_limit).then(|| string("")),
        Value::Unknown(_) => None,
    };
    Field {
        name: &item.name,
        kind,
        values: values.iter().map(literal).collect(),
    }
}

/// Each ends in a row that is none, since C has no empty array.
fn tables(dispatch: &Dispatch) -> String {
    let mut out = format!(
        "  static const struct {{ const char *name; int config[{}]; }} chips[] = {{\n",
        Dispatch::endings().len()
    );
    for (chip, configs) in &dispatch.chips {
        let configs = Vec::from_iter(configs.iter().map(i32::to_string));
        out += &format!("    {{{}, {{{}}}}},\n", string(chip), configs.join(", "));
    }
    out += "    {\"\", {0}}};\n";
    out += "  static const struct { unsigned first, last; int config; } spans[] = {\n";
    for span in &dispatch.spans {
        out += &format!("    {{{}, {}, {}}},\n", span.first, span.last, span.config);
    }
    out + "    {0, 0, -1}};\n"
}
