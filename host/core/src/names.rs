//! Matching the names that users type against the names that exist.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Whether names that differ only in letter case are different names.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub enum Case {
    #[default]
    Insensitive,
    Sensitive,
}

impl Case {
    pub fn same(self, a: &str, b: &str) -> bool {
        a == b || (self == Self::Insensitive && a.to_lowercase() == b.to_lowercase())
    }

    /// The index of `wanted` among `names`. An exact match wins over one in another case.
    pub fn position<S: AsRef<str>>(self, wanted: &str, names: impl IntoIterator<Item = S>) -> Option<usize> {
        let mut loose = None;
        for (index, name) in names.into_iter().enumerate() {
            if name.as_ref() == wanted {
                return Some(index);
            }
            if loose.is_none() && self.same(name.as_ref(), wanted) {
                loose = Some(index);
            }
        }
        loose
    }
}

/// A sentence to append to an error, if one of `names` is close to `wanted`; otherwise nothing.
pub fn suggestion<S: AsRef<str>>(wanted: &str, names: impl IntoIterator<Item = S>) -> String {
    // Comparing takes the product of two lengths, in time and in memory.
    const LONGEST: usize = 256;
    if wanted.len() > LONGEST {
        return String::new();
    }
    let wanted = wanted.to_lowercase();
    let tolerance = (wanted.chars().count() / 3).max(1);
    names
        .into_iter()
        .filter(|name| name.as_ref().len() <= LONGEST)
        .map(|name| (strsim::damerau_levenshtein(&wanted, &name.as_ref().to_lowercase()), name.as_ref().to_string()))
        .filter(|(distance, _)| *distance <= tolerance)
        .min()
        .map_or_else(String::new, |(_, name)| format!(". Did you mean `{name}`?"))
}

pub const DEFAULT_CATALOG: &str = "local";
pub const DEFAULT_NAMESPACE: &str = "default";

#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize, ToSchema)]
pub struct TableName {
    pub catalog: String,
    /// Levels are joined by dots.
    pub namespace: String,
    pub name: String,
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.catalog != DEFAULT_CATALOG {
            write!(f, "{}.", self.catalog)?;
        }
        write!(f, "{}.{}", self.namespace, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exact_match_wins_over_an_earlier_loose_one() {
        assert_eq!(Case::Insensitive.position("id", ["ID", "id"]), Some(1));
        assert_eq!(Case::Insensitive.position("Id", ["x", "ID"]), Some(1));
        assert_eq!(Case::Sensitive.position("Id", ["x", "ID"]), None);
    }

    #[test]
    fn only_near_names_are_suggested() {
        assert_eq!(suggestion("blaance", ["id", "balance"]), ". Did you mean `balance`?");
        assert_eq!(suggestion("total", ["id", "balance"]), "");
    }
}
