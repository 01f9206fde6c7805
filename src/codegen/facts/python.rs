//! Facts as a Python module: a `Config` for each config, keyed by the real ids.

use super::{Facts, Kind, Value};
use crate::target::{Dispatch, HSA_PREFIX};

const CONFIG_CLASS: &str = r#""""What the toolchain accepts for each config."""

from typing import Dict, List, NamedTuple, Optional, Tuple, Union


class NoAnswer(LookupError):
    """The probe is unknown, was not asked, or is misleading."""


class Config(NamedTuple):
    """The answers for one config."""

    name: str
    target: str
    flags: Dict[str, Union[int, str]]
    facts: Dict[str, Union[bool, int, str]]
    answers: Dict[str, bool]
    limits: Dict[str, Optional[int]]
    variants: Dict[str, Optional[str]]
    unanswered: Dict[str, str]
    natives: Dict[str, bool]
    unlowered: Dict[str, str]

    def supports(self, probe: str) -> bool:
        """Whether the config supports the probe."""
        if probe not in self.answers:
            raise NoAnswer(self.unanswered.get(probe, f"unknown probe {probe!r}"))
        return self.answers[probe]

    def native(self, probe: str) -> bool:
        """Whether the config supports a PTX, HIP or CUDA probe, and does not emulate it."""
        if probe not in self.natives:
            raise NoAnswer(self.unlowered.get(probe, f"{probe!r} has no lowering"))
        return self.natives[probe]

    def limit(self, probe: str) -> Optional[int]:
        """The largest accepted number, or None if the probe is unsupported."""
        return self.limits[probe] if self.supports(probe) else None

    def variant(self, probe: str) -> Optional[str]:
        """The variant that won, or None if the probe is unsupported."""
        return self.variants[probe] if self.supports(probe) else None

"#;

const SELECT: &str = r#"

def select(device: str) -> Optional[Config]:
    """The best config that a device surely runs, or None.

    `device` is HIP's gcnArchName, such as "gfx942:sramecc+:xnack-", or "sm_" and
    CUDA's compute capability, such as "sm_89".
    """
    configs = list(CONFIGS.values())
    digits = device[3:-1] if device.endswith(("a", "f")) else device[3:]
    if device.startswith("sm_") and digits.isascii() and digits.isdigit():
        for first, last, index in _SPANS:
            if first <= int(digits) <= last:
                return configs[index]
    if device.startswith(_PREFIX):
        device = device[len(_PREFIX) :]
    chip, colon, features = device.partition(":")
    index = dict(zip(_ENDINGS, _CHIPS.get(chip, []))).get(colon + features, -1)
    return configs[index] if index >= 0 else None
"#;

const FIELDS: [(&str, Kind); 8] = [
    ("flags", Kind::Flag),
    ("facts", Kind::Target),
    ("answers", Kind::Has),
    ("limits", Kind::Limit),
    ("variants", Kind::Variant),
    ("unanswered", Kind::Has),
    ("natives", Kind::Native),
    ("unlowered", Kind::Native),
];

pub(super) fn emit(facts: &Facts) -> String {
    let mut out = facts.banner("#") + CONFIG_CLASS + "\nCONFIGS: Dict[str, Config] = {\n";
    for config in &facts.configs {
        let (name, target) = (string(&config.row.name), string(&config.row.target));
        out += &format!("    {name}: Config(\n        name={name},\n        target={target},\n");
        for (field, kind) in FIELDS {
            out += &format!("        {field}={{\n");
            for (entry, value) in facts.of(config).filter(|(entry, _)| entry.kind == kind) {
                if matches!(value, Value::Unknown(_)) == matches!(field, "unanswered" | "unlowered")
                {
                    out += &format!("            {}: {},\n", string(&entry.key), literal(value));
                }
            }
            out += "        },\n";
        }
        out += "    ),\n";
    }
    out += "}\n";
    if let [only] = &facts.configs[..] {
        out += &format!("CONFIG: Config = CONFIGS[{}]\n", string(&only.row.name));
    }
    out + &tables(&facts.dispatch()) + SELECT
}

fn tables(dispatch: &Dispatch) -> String {
    let mut out = format!("\n_PREFIX = {}\n_ENDINGS = [\n", string(HSA_PREFIX));
    for ending in Dispatch::endings() {
        out += &format!("    {},\n", string(&ending));
    }
    out += "]\n_CHIPS: Dict[str, List[int]] = {\n";
    for (chip, configs) in &dispatch.chips {
        out += &format!("    {}: {configs:?},\n", string(chip));
    }
    out += "}\n_SPANS: List[Tuple[int, int, int]] = [\n";
    for span in &dispatch.spans {
        out += &format!("    {:?},\n", (span.first, span.last, span.config));
    }
    out + "]\n"
}

fn literal(value: &Value) -> String {
    match value {
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Number(number) => number.to_string(),
        Value::Text(text) | Value::Unknown(text) => string(text),
        Value::Nothing => "None".into(),
    }
}

/// Every escape that `serde_json` writes means the same in Python.
fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
