//! Facts as Rust items: a module of constants for each config, and a table for look-up by name.

use super::{ConfigFacts, Facts, Kind, Value, comment};
use crate::codegen::rust_select;

const CONFIG_TYPE: &str = r#"
/// One config, for a choice at run time.
#[derive(Clone, Copy, Debug)]
#[allow(dead_code)]
pub struct Config {
    /// The target with the flags that are not its defaults.
    pub name: &'static str,
    /// The target's own name.
    pub target: &'static str,
    /// Each probe that has an answer, sorted by id.
    pub answers: &'static [(&'static str, bool)],
    /// Whether each probe is supported and not emulated, where that is known, sorted by id.
    pub natives: &'static [(&'static str, bool)],
    /// Each flag, fact and limit that is a number. A fact that is true or false is 1 or 0.
    pub numbers: &'static [(&'static str, i64)],
    /// Each flag, fact and variant that is a text.
    pub texts: &'static [(&'static str, &'static str)],
}

#[allow(dead_code)]
impl Config {
    /// Whether the config supports a probe, or `None` if there is no answer.
    pub fn supports(&self, id: &str) -> Option<bool> {
        let at = self.answers.binary_search_by_key(&id, |answer| answer.0).ok()?;
        Some(self.answers[at].1)
    }

    /// Whether the config supports a PTX, HIP or CUDA probe and does not emulate it, or `None` if
    /// that is not known.
    pub fn native(&self, id: &str) -> Option<bool> {
        let at = self.natives.binary_search_by_key(&id, |answer| answer.0).ok()?;
        Some(self.natives[at].1)
    }

    /// A flag such as `wave`, a fact such as `lds_bytes`, or a probe's limit, if the config has it.
    pub fn number(&self, name: &str) -> Option<i64> {
        self.numbers.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    /// A flag, a fact such as `generation`, or the variant of a probe, if the config has it.
    pub fn text(&self, name: &str) -> Option<&'static str> {
        self.texts.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    /// The best config that a device surely runs. `device` is HIP's `gcnArchName`, such as
    /// `gfx942:sramecc+:xnack-`, or `sm_` and CUDA's compute capability, such as `sm_89`.
    pub fn select(device: &str) -> Option<&'static Config> {
"#;

pub(super) fn emit(facts: &Facts) -> String {
    let mut out = facts.banner("//") + CONFIG_TYPE + &rust_select::look_up();
    out += &format!(
        "        let tables: Tables = {};\n        CONFIGS.get(look_up(tables, device)?.0)\n    }}\n}}\n",
        rust_select::tables(&facts.dispatch())
    );
    let mut table = String::new();
    for config in &facts.configs {
        let module = module_name(config);
        out +=
            &format!("\n#[allow(dead_code, missing_docs, non_snake_case)]\npub mod {module} {{\n");
        out += &constants(facts, config);
        out += "}\n";
        table += &format!("    {module}::CONFIG,\n");
    }
    if let [only] = &facts.configs[..] {
        out += &format!(
            "\n#[allow(unused_imports)]\npub use self::{}::*;\n",
            module_name(only)
        );
    }
    out + &format!(
        "\n/// Every config.\n#[allow(dead_code)]\npub static CONFIGS: &[Config] = &[\n{table}];\n"
    )
}

/// Names such as `gfx942` stay as they are. One that might be a keyword or a number gets a prefix.
fn module_name(config: &ConfigFacts) -> String {
    let name = config.name.to_lowercase();
    let is_plain = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.contains(|c: char| c.is_ascii_digit())
        && !name.starts_with("target_");
    if is_plain {
        name
    } else {
        format!("target_{name}")
    }
}

fn constants(facts: &Facts, config: &ConfigFacts) -> String {
    let [mut out, mut answers, mut natives, mut numbers, mut texts] = <[String; 5]>::default();
    for (entry, value) in facts.of(config) {
        let (kind, literal) = match (entry.kind, value) {
            // With no constant, a use does not compile.
            (_, Value::Unknown(why)) => {
                out += &comment("    //", &format!("No {}: {why}", entry.name));
                continue;
            }
            (Kind::Limit, Value::Number(limit)) => ("Option<i64>", format!("Some({limit})")),
            (Kind::Variant, Value::Text(name)) => ("Option<&str>", format!("Some({name:?})")),
            (Kind::Limit, Value::Nothing) => ("Option<i64>", "None".into()),
            (_, Value::Nothing) => ("Option<&str>", "None".into()),
            (_, Value::Bool(yes)) => ("bool", yes.to_string()),
            (_, Value::Number(number)) => ("i64", number.to_string()),
            (_, Value::Text(text)) => ("&str", format!("{text:?}")),
        };
        out += &format!("    pub const {}: {kind} = {literal};\n", entry.name);
        let (table, literal) = match value {
            _ if entry.kind == Kind::Has => (&mut answers, entry.name.clone()),
            _ if entry.kind == Kind::Native => (&mut natives, entry.name.clone()),
            Value::Bool(yes) => (&mut numbers, u8::from(*yes).to_string()),
            Value::Number(number) => (&mut numbers, number.to_string()),
            Value::Text(text) => (&mut texts, format!("{text:?}")),
            Value::Nothing | Value::Unknown(_) => continue,
        };
        *table += &format!("            ({:?}, {literal}),\n", entry.key);
    }
    let (name, target) = (&config.row.name, &config.row.target);
    out + &format!(
        "    pub const CONFIG: super::Config = super::Config {{
        name: {name:?},
        target: {target:?},
        answers: &[\n{answers}        ],
        natives: &[\n{natives}        ],
        numbers: &[\n{numbers}        ],
        texts: &[\n{texts}        ],
    }};\n"
    )
}
