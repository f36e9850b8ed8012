//! Names for the columns of a query that has several of one name.

/// DataFusion wants a query's columns to have distinct names, so those that share one get this and a number.
const NUMBER_SIGN: &str = "\u{a0}#";

/// A column's name without the number that made it distinct.
pub fn written_name(column: &str) -> &str {
    column.rsplit_once(NUMBER_SIGN).map_or(column, |(name, _)| name)
}

/// The name at `index`, made distinct from the others.
pub fn numbered_if_shared(names: &[Option<String>], index: usize) -> Option<String> {
    let is_shared = names.iter().filter(|other| **other == names[index]).count() > 1;
    names[index].as_ref().map(|name| if is_shared { format!("{name}{NUMBER_SIGN}{index}") } else { name.clone() })
}
