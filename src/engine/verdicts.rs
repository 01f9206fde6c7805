//! What one tool has said about snippets on one config, and its form in the cache.

use super::basis::Basis;
use crate::matrix::{Diagnostic, Resources, Status};
use crate::toolchain::ConfigFault;
use crate::toolchain::lowering::Compiled;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;

/// The answer on one snippet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub status: Status,
    /// At least one unless it is supported. Lines count from the start of the snippet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Diagnostic>,
    /// The canonical text and the bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub encoding: Option<(String, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirmed: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Diagnostic>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernels: Option<Vec<Resources>>,
    /// Kept only if the session [lowers](super::Session::lowers).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compiled: Option<Compiled>,
    #[serde(default, skip_serializing_if = "Basis::is_empty")]
    pub basis: Basis,
}

impl Verdict {
    pub(crate) fn not_supported(status: Status, message: impl Into<String>) -> Self {
        Self {
            status,
            errors: vec![Diagnostic::new(message)],
            ..Self::default()
        }
    }

    pub(crate) fn is_supported(&self) -> bool {
        self.status == Status::Supported
    }

    pub(crate) fn message(&self) -> &str {
        self.errors.first().map_or("", |error| &error.message)
    }
}

/// One cache entry.
#[derive(Default)]
pub(super) struct Verdicts {
    pub fault: Option<ConfigFault>,
    pub by_key: HashMap<u128, Arc<Verdict>>,
}

const KEY_BYTES: usize = 16;
const RECORD_BYTES: usize = KEY_BYTES + 4;

impl Verdicts {
    /// Most verdicts are alike, so each is written once, on a line of JSON. Records of a key and
    /// an index follow.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut distinct = indexmap::IndexSet::new();
        let mut records = Vec::new();
        for (key, verdict) in &self.by_key {
            records.extend(key.to_le_bytes());
            records.extend((distinct.insert_full(verdict).0 as u32).to_le_bytes());
        }
        let mut bytes =
            serde_json::to_vec(&(&self.fault, distinct)).expect("verdicts always serialise");
        bytes.push(b'\n');
        bytes.extend(records);
        bytes
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (head, records) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n')? + 1);
        let (fault, distinct): (_, Vec<Arc<Verdict>>) = serde_json::from_slice(head).ok()?;
        let mut by_key = HashMap::with_capacity(records.len() / RECORD_BYTES);
        for record in records.chunks_exact(RECORD_BYTES) {
            let (key, index) = record.split_at(KEY_BYTES);
            by_key.insert(
                u128::from_le_bytes(key.try_into().ok()?),
                distinct
                    .get(u32::from_le_bytes(index.try_into().ok()?) as usize)?
                    .clone(),
            );
        }
        Some(Self { fault, by_key })
    }
}
