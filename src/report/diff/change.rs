//! How two verdicts on one probe differ.

use super::KernelPair;
use crate::matrix::{Cell, Status};
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

/// The way in which a cell changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// Supported before, rejected after.
    Lost,
    /// Rejected before, supported after.
    Gained,
    /// It became, or ceased to be, misleading.
    Meaning,
    /// The largest accepted number is another.
    Limit,
    /// Another variant wins.
    Variant,
    /// It was native and is emulated, or the reverse.
    Lowering,
    /// A mnemonic has other forms, such as DPP or SDWA.
    Forms,
    /// The same text gives different bytes.
    Encoding,
    /// A kernel of a checked file spills more, or less.
    Spills,
    /// The chip holds more waves of a kernel at once, or fewer.
    Occupancy,
    /// A kernel takes another number of registers or barriers, or of bytes of scratch or shared memory.
    Usage,
    /// A kernel is on only one side.
    Kernels,
}

/// One difference in one cell.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Change<'a> {
    /// What changed.
    pub kind: ChangeKind,
    /// The probe's id, or the mnemonic.
    pub probe: &'a str,
    /// The config's name, or both names where two targets are compared.
    pub config: String,
    /// The cell on the first side.
    pub before: &'a Cell,
    /// The cell on the second side.
    pub after: &'a Cell,
    /// The kernel, if the change is in one.
    pub kernel: Option<KernelPair<'a>>,
}

/// A change in a kernel has that kernel's two sides, in place of cells that list every kernel.
impl Serialize for Change<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("kind", &self.kind)?;
        map.serialize_entry("probe", self.probe)?;
        map.serialize_entry("config", &self.config)?;
        if let Some(kernel) = &self.kernel {
            map.serialize_entry("kernel", &kernel.either().name)?;
            map.serialize_entry("before", &kernel.before)?;
            map.serialize_entry("after", &kernel.after)?;
        } else {
            map.serialize_entry("before", self.before)?;
            map.serialize_entry("after", self.after)?;
        }
        map.end()
    }
}

impl<'a> Change<'a> {
    /// `is_same_source` says that both tools got the same snippet, however they spell it.
    pub(super) fn between(
        config: &str,
        probe: &'a str,
        before: &'a Cell,
        after: &'a Cell,
        is_same_source: bool,
    ) -> Vec<Self> {
        let change = |kind, kernel| Self {
            kind,
            probe,
            config: config.into(),
            before,
            after,
            kernel,
        };
        let mut changes = Vec::new();
        if let (Some(old), Some(new)) = (&before.kernels, &after.kernels) {
            for pair in KernelPair::all(old, new) {
                changes.extend(pair.changes().into_iter().map(|it| change(it, Some(pair))));
            }
        }
        let mut add = |kind| changes.push(change(kind, None));
        match (before.status, after.status) {
            (Status::Supported, Status::Unsupported) => add(ChangeKind::Lost),
            (Status::Unsupported, Status::Supported) => add(ChangeKind::Gained),
            (Status::Supported, Status::Supported) => {
                let is_same_choice = before.value == after.value && before.variant == after.variant;
                let is_same_text = (before.text.is_some() && before.text == after.text)
                    || (is_same_source && is_same_choice);
                if before.value != after.value {
                    add(ChangeKind::Limit);
                }
                if before.variant != after.variant {
                    add(ChangeKind::Variant);
                }
                if (before.lowering.zip(after.lowering)).is_some_and(|(old, new)| old != new) {
                    add(ChangeKind::Lowering);
                }
                let has_forms = !before.forms.is_empty() && !after.forms.is_empty();
                if has_forms && before.forms != after.forms {
                    add(ChangeKind::Forms);
                }
                let has_bytes = before.encoding.is_some() && after.encoding.is_some();
                if is_same_text && has_bytes && before.encoding != after.encoding {
                    add(ChangeKind::Encoding);
                }
            }
            (Status::Misleading, Status::Supported | Status::Unsupported)
            | (Status::Supported | Status::Unsupported, Status::Misleading) => {
                add(ChangeKind::Meaning)
            }
            _ => {}
        }
        changes
    }

    /// Whether code that worked before may not after: it is rejected, its limit fell, it lost
    /// a form, or it became misleading.
    pub fn is_loss(&self) -> bool {
        let Self { before, after, .. } = self;
        match self.kind {
            ChangeKind::Lost => true,
            ChangeKind::Meaning => before.status == Status::Supported,
            ChangeKind::Limit => after.value < before.value,
            ChangeKind::Forms => before.forms.iter().any(|form| !after.forms.contains(form)),
            _ => false,
        }
    }

    /// What a reader needs beyond the kind, such as `15 -> 63`. It may be empty.
    pub(super) fn detail(&self) -> String {
        let arrow = |field: fn(&Cell) -> Option<String>| {
            [self.before, self.after]
                .map(|cell| field(cell).unwrap_or_else(|| "none".into()))
                .join(" -> ")
        };
        let after = self.after;
        match self.kind {
            ChangeKind::Meaning => match after.status {
                Status::Misleading => format!("now misleading: {}", after.reason_and_advice()),
                Status::Supported => "was misleading, and is now supported".into(),
                _ => "was misleading, and is now rejected".into(),
            },
            ChangeKind::Gained => match (&after.alias_of, after.value) {
                (Some(mnemonic), _) => format!("an alias of {mnemonic}"),
                _ if after.is_emulated() => format!("emulated, with {}", after.machine_code()),
                (_, value) => value.map_or(String::new(), |value| format!("up to {value}")),
            },
            ChangeKind::Lost => after
                .diagnostic
                .iter()
                .flat_map(|why| why.lines())
                .take(1)
                .collect(),
            ChangeKind::Limit => arrow(|cell| cell.value.map(|value| value.to_string())),
            ChangeKind::Variant => arrow(|cell| cell.variant.as_deref().map(str::to_owned)),
            ChangeKind::Lowering => {
                let lowerings = arrow(|cell| cell.lowering.map(|it| it.to_string()));
                format!("{lowerings}, with {}", after.machine_code())
            }
            ChangeKind::Forms => arrow(|cell| Some(cell.forms.join(","))),
            ChangeKind::Encoding => arrow(|cell| cell.encoding.as_deref().map(str::to_owned)),
            kind => (self.kernel).map_or(String::new(), |kernel| kernel.detail(kind)),
        }
    }
}

impl ChangeKind {
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Lost => "Lost",
            Self::Gained => "Gained",
            Self::Meaning => "Changed meaning",
            Self::Limit => "Changed limit",
            Self::Variant => "Changed variant",
            Self::Lowering => "Changed lowering",
            Self::Forms => "Changed forms",
            Self::Encoding => "Same text, different bytes",
            Self::Spills => "Changed spills",
            Self::Occupancy => "Changed occupancy",
            Self::Usage => "Changed registers or memory",
            Self::Kernels => "Kernels added or removed",
        }
    }
}
