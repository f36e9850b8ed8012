//! Matches the names in a file to the names of columns or struct fields.

use arrow::datatypes::Fields;
use serac_core::{Error, Result};

use crate::NewNames;
use crate::error::{Place, quoted};

pub(crate) fn ignoring_case(name: &str) -> String {
    name.trim().to_lowercase()
}

fn ignoring_separators(name: &str) -> String {
    ignoring_case(name).replace(|c: char| c.is_whitespace() || c == '-', "_")
}

/// The one of `names` that `name` stands for, under the strictest rule that finds any.
pub(crate) fn position(names: &[impl AsRef<str>], name: &str) -> Option<usize> {
    if let Some(index) = names.iter().position(|known| known.as_ref() == name) {
        return Some(index);
    }
    for fold in [ignoring_case, ignoring_separators] {
        let folded = fold(name);
        let mut matches = (0..names.len()).filter(|index| fold(names[*index].as_ref()) == folded);
        if let Some(index) = matches.next() {
            return matches.next().is_none().then_some(index);
        }
    }
    None
}

/// The position of a name that the table lacks, where that is no error.
pub(crate) const IGNORED: usize = usize::MAX;

const NEW_IN_TASK: &str = "the task's files have had no such column; set its `new_columns` to \"add\" or \"ignore\"";

/// Matches the names of row after row, and remembers the last answer because rows mostly repeat their names.
#[derive(Default)]
pub(crate) struct Matcher {
    names: Vec<String>,
    positions: Vec<usize>,
}

impl Matcher {
    /// The position of each name, as `find` gives it. No position is used twice.
    pub fn positions<'a>(
        &mut self,
        names: impl Iterator<Item = &'a str> + Clone,
        place: &Place,
        mut find: impl FnMut(&str) -> Result<usize>,
    ) -> Result<&[usize]> {
        if !names.clone().eq(self.names.iter().map(String::as_str)) {
            *self = Self::default();
            for name in names {
                let position = find(name)?;
                if let Some(earlier) = self.positions.iter().position(|known| *known == position && position != IGNORED)
                {
                    let earlier = quoted(&self.names[earlier]);
                    let name = quoted(name);
                    return Err(place.error(format!("{earlier} and {name} name the same column; rename or remove one")));
                }
                self.names.push(name.to_owned());
                self.positions.push(position);
            }
        }
        Ok(&self.positions)
    }

    pub fn in_table<'a>(
        &mut self,
        fields: &Fields,
        names: impl Iterator<Item = &'a str> + Clone,
        place: &Place,
        new_names: NewNames,
    ) -> Result<&[usize]> {
        self.positions(names, place, |name| {
            let known: Vec<_> = fields.iter().map(|field| field.name().as_str()).collect();
            match (position(&known, name), new_names) {
                (Some(index), _) => Ok(index),
                (None, NewNames::Ignore) => Ok(IGNORED),
                (None, NewNames::Refuse) => Err(unknown(&known, name, place).with_missing(name)),
                (None, NewNames::StopTask) => Err(place.field(name).error(NEW_IN_TASK).with_missing(name)),
            }
        })
    }
}

fn unknown(known: &[&str], name: &str, place: &Place) -> Error {
    let folded = ignoring_separators(name);
    let scored = known.iter().map(|known| (strsim::jaro_winkler(&ignoring_separators(known), &folded), known));
    let advice = match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, near)) if score > 0.85 => format!("did you mean {}?", quoted(near)),
        _ if known.len() > 20 => format!("it has {} and {} more", known[..20].join(", "), known.len() - 20),
        _ => format!("it has {}", known.join(", ")),
    };
    place.field(name).error(format!("the table has no such column; {advice}"))
}
