//! Searching, splitting and replacing, as Java does them.

use std::ops::Range;

use fancy_regex::Captures;

use super::java::{self, LINE_ENDS};
use crate::{Error, Result};

pub struct Regex {
    pattern: String,
    /// `$` also matches before a final line break. That takes the slower engine, so only such texts get it.
    before_line_end: Option<fancy_regex::Regex>,
    plain: fancy_regex::Regex,
}

pub struct Match<'a> {
    captures: Captures<'a, str>,
}

impl Regex {
    pub fn new(pattern: &str) -> Result<Self> {
        let compile = |translated: &str| {
            fancy_regex::Regex::new(translated).map_err(|error| match error {
                fancy_regex::Error::ParseError(..) => java::invalid(pattern, &error.to_string()),
                other => Error::unsupported(format!("the regular expression '{pattern}' ({other})")),
            })
        };
        let plain = java::translate(pattern, false)?;
        let exact = java::translate(pattern, true)?;
        let before_line_end = (exact != plain).then(|| compile(&exact)).transpose()?;
        Ok(Self { pattern: pattern.into(), before_line_end, plain: compile(&plain)? })
    }

    fn for_text(&self, text: &str) -> &fancy_regex::Regex {
        self.before_line_end.as_ref().filter(|_| text.ends_with(LINE_ENDS)).unwrap_or(&self.plain)
    }

    fn gave_up(&self, error: &fancy_regex::Error) -> Error {
        Error::limit("backtracking", format!("the regular expression '{}' takes too long ({error})", self.pattern))
    }

    pub fn is_found(&self, text: &str) -> Result<bool> {
        self.for_text(text).is_match(text).map_err(|error| self.gave_up(&error))
    }

    pub fn first<'a>(&self, text: &'a str) -> Result<Option<Match<'a>>> {
        self.matches(text, 0).next().transpose()
    }

    /// An empty match may follow another directly.
    pub fn matches<'a>(&self, text: &'a str, start: usize) -> impl Iterator<Item = Result<Match<'a>>> {
        let mut from = Some(start);
        std::iter::from_fn(move || {
            let found = self.for_text(text).captures_from_pos(text, from.take()?).map_err(|error| self.gave_up(&error));
            let found = found.map(|captures| captures.map(|captures| Match { captures })).transpose()?;
            if let Ok(range) = found.as_ref().map(Match::range) {
                let next = || text[range.end..].chars().next().map(|c| range.end + c.len_utf8());
                from = if range.is_empty() { next() } else { Some(range.end) };
            }
            Some(found)
        })
    }

    /// A `limit` above 0 is the most parts.
    pub fn split<'a>(&self, text: &'a str, limit: i64) -> Result<Vec<&'a str>> {
        let most = if limit > 0 { limit as usize } else { usize::MAX };
        let mut parts = Vec::new();
        let mut start = 0;
        for found in self.matches(text, 0) {
            let range = found?.range();
            if parts.len() + 1 == most || (self.pattern.is_empty() && range.start == text.len()) {
                break;
            }
            if range.end > 0 {
                parts.push(&text[start..range.start]);
                start = range.end;
            }
        }
        parts.push(&text[start..]);
        Ok(parts)
    }
}

impl<'a> Match<'a> {
    pub fn range(&self) -> Range<usize> {
        self.captures.get(0).map_or(0..0, |whole| whole.range())
    }

    /// A group that took no part is empty.
    pub fn group(&self, number: i64) -> Result<&'a str> {
        match usize::try_from(number) {
            Ok(index) if index < self.captures.len() => Ok(self.captures.get(index).map_or("", |group| group.as_str())),
            _ => Err(Error::bad_value(format!("the regular expression has no group {number}"))),
        }
    }

    /// Appends a replacement, in which `$1` and `${name}` are groups, and a backslash escapes.
    pub fn expand(&self, replacement: &str, text: &mut String) -> Result<()> {
        let invalid =
            || Error::bad_value(format!("'{replacement}' is no valid replacement; write `\\$` for a dollar sign"));
        let mut chars = replacement.chars().peekable();
        while let Some(c) = chars.next() {
            match c {
                '\\' => text.push(chars.next().ok_or_else(invalid)?),
                '$' if chars.next_if_eq(&'{').is_some() => {
                    let name: String = chars.by_ref().take_while(|c| *c != '}').collect();
                    *text += self.captures.name(&name).ok_or_else(invalid)?.as_str();
                }
                '$' => {
                    let mut number = chars.next().and_then(|c| c.to_digit(10)).ok_or_else(invalid)?;
                    let longer = |number: u32, c: &char| c.to_digit(10).map(|digit| number * 10 + digit);
                    while let Some(next) = chars
                        .peek()
                        .and_then(|c| longer(number, c))
                        .filter(|next| (*next as usize) < self.captures.len())
                    {
                        number = next;
                        chars.next();
                    }
                    *text += self.group(number.into())?;
                }
                _ => text.push(c),
            }
        }
        Ok(())
    }
}
