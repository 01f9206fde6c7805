//! The lists of roles.toml.

use crate::toolchain::lowering::Role;
use indexmap::IndexMap;
use serde::Deserialize;
use std::sync::LazyLock;
use wildmatch::WildMatch;

pub(super) static ROLES: LazyLock<Roles> =
    LazyLock::new(|| toml::from_str(include_str!("roles.toml")).expect("roles.toml is valid"));

#[derive(Deserialize)]
pub(super) struct Roles {
    pub ptx: Ptx,
    pub sass: Sass,
}

#[derive(Deserialize)]
pub(super) struct Ptx {
    pub plain: Globs,
    pub synchronising: Globs,
    pub masked: Globs,
    pub branching: Globs,
}

#[derive(Deserialize)]
pub(super) struct Sass {
    pub moves: Globs,
    pub taking_turns: Globs,
    pub roles: IndexMap<Role, Globs>,
}

#[derive(Deserialize)]
#[serde(from = "String")]
pub(super) struct Globs(Vec<WildMatch>);

impl From<String> for Globs {
    fn from(list: String) -> Self {
        Self(list.split_whitespace().map(WildMatch::new).collect())
    }
}

impl Globs {
    pub(super) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|glob| glob.matches(name))
    }
}
