//! A kernel in a binary, and its names.

use crate::matrix::Resources;
use serde::{Serialize, Serializer};
use std::sync::Arc;
use wildmatch::WildMatch;

/// A kernel in a binary.
#[derive(Clone, Debug, PartialEq)]
pub struct KernelInfo(Known);

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
enum Known {
    Compiled(Box<Resources>),
    Named { name: Arc<str> },
}

impl KernelInfo {
    pub(super) fn compiled(resources: Resources) -> Self {
        Self(Known::Compiled(resources.into()))
    }

    pub(super) fn named(name: &str) -> Self {
        Self(Known::Named { name: name.into() })
    }

    /// Its symbol.
    pub fn name(&self) -> &str {
        match &self.0 {
            Known::Compiled(resources) => &resources.name,
            Known::Named { name } => name,
        }
    }

    /// Its declaration in C++, if the symbol is a mangled one.
    pub fn demangled(&self) -> Option<String> {
        demangled(self.name())
    }

    /// What it takes from the chip. PTX has none until the driver has compiled it.
    pub fn resources(&self) -> Option<&Resources> {
        match &self.0 {
            Known::Compiled(resources) => Some(resources),
            Known::Named { .. } => None,
        }
    }

    pub(super) fn resources_mut(&mut self) -> Option<&mut Resources> {
        match &mut self.0 {
            Known::Compiled(resources) => Some(resources),
            Known::Named { .. } => None,
        }
    }

    /// Whether there are no patterns, or one matches either of its names.
    pub(super) fn matches(&self, patterns: &[WildMatch]) -> bool {
        let any = |name: &str| patterns.iter().any(|pattern| pattern.matches(name));
        patterns.is_empty() || any(self.name()) || self.demangled().is_some_and(|name| any(&name))
    }
}

impl Serialize for KernelInfo {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Flat<'a> {
            #[serde(flatten)]
            known: &'a Known,
            #[serde(skip_serializing_if = "Option::is_none")]
            demangled: Option<String>,
        }
        let (known, demangled) = (&self.0, self.demangled());
        Flat { known, demangled }.serialize(serializer)
    }
}

/// The C++ declaration that a symbol stands for.
pub(crate) fn demangled(name: &str) -> Option<String> {
    /// Substitutions let a short symbol stand for a name of any length.
    struct Bounded(String);
    impl std::fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            self.0 += text;
            (self.0.len() <= 60_000)
                .then_some(())
                .ok_or(std::fmt::Error)
        }
    }
    // Otherwise a kernel named `f` would be taken for the type `float`.
    let symbol = cpp_demangle::Symbol::new(name.starts_with("_Z").then_some(name)?).ok()?;
    let mut text = Bounded(String::new());
    symbol
        .structured_demangle(&mut text, &Default::default())
        .ok()?;
    Some(text.0)
}
