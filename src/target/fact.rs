use serde::de::{self, Deserialize, Deserializer};
use std::fmt;

/// The value of a target fact.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(untagged)]
pub enum Fact {
    /// A whole number.
    Int(i64),
    /// A string.
    Text(String),
    /// True or false.
    Bool(bool),
}

impl Fact {
    /// The number, if it is one.
    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(number) = self {
            Some(*number)
        } else {
            None
        }
    }

    /// The string, if it is one.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::Bool(flag) => flag.fmt(f),
        }
    }
}

impl From<&Fact> for minijinja::Value {
    fn from(fact: &Fact) -> Self {
        match fact {
            Fact::Int(number) => (*number).into(),
            Fact::Text(text) => text.as_str().into(),
            Fact::Bool(flag) => (*flag).into(),
        }
    }
}

// An untagged derive would answer a wrong type with "did not match any variant".
impl<'de> Deserialize<'de> for Fact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = Fact;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string, a whole number or a boolean")
            }
            fn visit_i64<E>(self, number: i64) -> Result<Fact, E> {
                Ok(Fact::Int(number))
            }
            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Fact, E> {
                number.try_into().map(Fact::Int).map_err(E::custom)
            }
            fn visit_str<E>(self, text: &str) -> Result<Fact, E> {
                Ok(Fact::Text(text.into()))
            }
            fn visit_bool<E>(self, flag: bool) -> Result<Fact, E> {
                Ok(Fact::Bool(flag))
            }
        }
        deserializer.deserialize_any(Visitor)
    }
}
