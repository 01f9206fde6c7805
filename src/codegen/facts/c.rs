//! Facts as a C header, in which each device pass gets the macros of its own config.

use super::c_guards::DEVICE_PASS;
use super::{
    ConfigFacts, Entry, Facts, GENERATION, Kind, Value, c_guards, c_select, identifier,
    refuse_collisions, variant_names,
};
use crate::error::Result;
use crate::target::{Family, Lang};
use std::collections::BTreeSet;

/// `#if` reads an undefined name as 0, but refuses one that is called.
const ACCESSOR: &str = "
// ASMCAPS_HAS(X) is ASMCAPS_HAS_X, except that an unknown X does not compile.
#define ASMCAPS_HAS(name) ASMCAPS_CHECKED(ASMCAPS_HAS_##name)
// Whether a PTX, HIP or CUDA probe is supported and not emulated.
#define ASMCAPS_NATIVE(name) ASMCAPS_CHECKED(ASMCAPS_NATIVE_##name)
// Whether the target is of a generation, as in ASMCAPS_IS(CDNA3).
#define ASMCAPS_IS(name) ASMCAPS_CHECKED(ASMCAPS_TARGET_GENERATION_IS_##name)
#define ASMCAPS_CHECKED(value) ASMCAPS_CHECKED_AGAIN(value)
#define ASMCAPS_CHECKED_AGAIN(value) ASMCAPS_KNOWN_##value()
#define ASMCAPS_KNOWN_0() 0
#define ASMCAPS_KNOWN_1() 1

#ifdef __NVCC__
#define ASMCAPS_FROM_CLANG(value) asmcaps_no_answer \"this was asked of clang, not of nvcc\"
#else
#define ASMCAPS_FROM_CLANG(value) value
#endif
";

/// An entry, or a test of an entry's text, since the preprocessor cannot compare strings.
pub(super) struct Macro<'a> {
    /// Without `ASMCAPS_`.
    pub(super) name: String,
    pub(super) entry: usize,
    equals: Option<&'a str>,
}

pub(super) fn emit(facts: &Facts) -> Result<String> {
    let macros = macros(facts)?;
    let start = facts.banner("//") + "#ifndef ASMCAPS_FACTS_H\n#define ASMCAPS_FACTS_H\n";
    Ok(start + &passes(facts, &macros)? + &c_select::emit(facts, &macros) + "\n#endif\n")
}

/// The part that tells the passes apart, and gives each its config's name and `macros`.
pub(super) fn passes(facts: &Facts, macros: &[Macro]) -> Result<String> {
    let mut out = [ACCESSOR, DEVICE_PASS].concat();
    out += "\n#if !ASMCAPS_DEVICE_PASS\n// The host gets what holds on every config.\n";
    let only = (facts.configs.len() == 1).then(|| &*facts.configs[0].row.name);
    out += &format!("#define ASMCAPS_CONFIG {}\n", string(only.unwrap_or("")));
    out += &definitions(facts, macros, |item| common_value(facts, item), false);

    let mut seen = BTreeSet::new();
    let targets = facts.configs.iter().map(|config| &config.row.target);
    for target in targets.filter(|target| seen.insert(*target)) {
        let configs = facts.of_target(target);
        out += &format!("\n#elif {}\n", c_guards::target_test(configs[0].row)?);
        out += &c_guards::choose_config(&configs, |config| {
            Ok(c_guards::require_release(facts, config.row)?
                + &format!("#define ASMCAPS_CONFIG {}\n", string(&config.row.name))
                + &definitions(facts, macros, |item| item.value(config), true))
        })?;
    }
    let probed = Vec::from_iter(seen.into_iter().map(String::as_str)).join(", ");
    out += "\n#else\n";
    out += &error(&format!(
        "this target was not probed; the header has {probed}"
    ));
    Ok(out + "#endif\n")
}

fn macros<'a>(facts: &'a Facts) -> Result<Vec<Macro<'a>>> {
    let mut macros = Vec::new();
    for (index, entry) in facts.entries.iter().enumerate() {
        let tests = texts(facts, index, entry).into_iter().map(Some);
        for equals in std::iter::once(None).chain(tests) {
            let test = equals.map_or(String::new(), |text| format!("_IS_{}", identifier(text)));
            macros.push(Macro {
                name: format!("{}{test}", entry.name),
                entry: index,
                equals,
            });
        }
    }
    refuse_collisions(macros.iter().map(|item| {
        let key = &facts.entries[item.entry].key;
        let meaning = (item.equals).map_or(key.clone(), |text| format!("{key} = {text}"));
        (format!("ASMCAPS_{}", item.name), meaning)
    }))?;
    Ok(macros)
}

/// Every text that an entry is known to take.
fn texts<'a>(facts: &'a Facts, index: usize, entry: &Entry) -> BTreeSet<&'a str> {
    let taken = (facts.configs.iter()).filter_map(|config| match &config.values[index] {
        Value::Text(text) => Some(text.as_str()),
        _ => None,
    });
    let listed = variant_names(facts.matrix, &entry.key).filter(|_| entry.kind == Kind::Variant);
    // Code that tests for a generation has to compile whichever targets are built.
    let generations = (facts
        .targets
        .iter()
        .filter_map(|target| target.generation.as_deref()))
    .filter(|_| entry.kind == Kind::Target && entry.key == GENERATION);
    taken.chain(listed).chain(generations).collect()
}

impl Macro<'_> {
    pub(super) fn value(&self, config: &ConfigFacts) -> Value {
        match (&config.values[self.entry], self.equals) {
            (value @ Value::Unknown(_), _) | (value, None) => value.clone(),
            (Value::Text(text), Some(wanted)) => Value::Bool(text == wanted),
            (_, Some(_)) => Value::Bool(false),
        }
    }
}

/// What holds on every config of the families that have the entry at all.
fn common_value(facts: &Facts, item: &Macro) -> Value {
    let values: Vec<(Family, Value)> = (facts.configs.iter())
        .map(|config| (config.row.family, item.value(config)))
        .collect();
    let is_known = |value: &Value| !matches!(value, Value::Unknown(_));
    let has_entry = |family| {
        values
            .iter()
            .any(|other| other.0 == family && is_known(&other.1))
    };
    let relevant = values.iter().filter(|(family, _)| has_entry(*family));
    let common = relevant
        .map(|(_, value)| value.clone())
        .reduce(|a, b| match (a, b) {
            (unknown @ Value::Unknown(_), _) | (_, unknown @ Value::Unknown(_)) => unknown,
            (a, b) if a == b => a,
            (Value::Bool(_), Value::Bool(_)) => Value::Bool(false),
            (Value::Number(a), Value::Number(b)) => Value::Number(a.min(b)),
            _ => Value::Nothing,
        });
    common.unwrap_or_else(|| values[0].1.clone())
}

fn definitions(
    facts: &Facts,
    macros: &[Macro],
    value: impl Fn(&Macro) -> Value,
    on_device: bool,
) -> String {
    // Neither `#if` nor the compiler takes a name followed by a string, and both show it.
    let no_answer = |why: &str| format!("asmcaps_no_answer {}", string(why));
    let mut out = String::new();
    for item in macros {
        let entry = &facts.entries[item.entry];
        let mut text = match value(item) {
            Value::Bool(yes) => u8::from(yes).to_string(),
            Value::Number(number) if number < 0 => format!("({number})"),
            Value::Number(number) => number.to_string(),
            Value::Text(text) => string(&text),
            Value::Nothing if entry.kind == Kind::Limit => no_answer("no value is accepted"),
            Value::Nothing => string(""),
            Value::Unknown(why) => no_answer(&why),
        };
        if on_device && facts.lang(&entry.key) == Some(Lang::Cuda) {
            text = format!("ASMCAPS_FROM_CLANG({text})");
        }
        out += &format!("#define ASMCAPS_{} {text}\n", item.name);
    }
    out
}

pub(super) fn error(message: &str) -> String {
    format!("#error {}\n", string(&format!("asmcaps: {message}")))
}

/// A string literal in plain ASCII, with no trigraph.
pub(super) fn string(text: &str) -> String {
    let mut out = String::from('"');
    for byte in text.bytes() {
        match byte {
            b'"' | b'\\' | b'?' => out.extend(['\\', byte.into()]),
            b' '..=b'~' => out.push(byte.into()),
            _ => out += &format!("\\{byte:03o}"),
        }
    }
    out + "\""
}
