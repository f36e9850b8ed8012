//! Spark's patterns for dates and times, such as `yyyy-MM-dd`. Every function that takes one reads it here.

mod format;
mod parse;

use std::iter::Peekable;
use std::str::Chars;

use crate::{Error, Result};

const MAX_NESTING: usize = 16;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Purpose {
    Format,
    Parse,
}

#[derive(Debug)]
pub struct Pattern {
    text: String,
    parts: Vec<Part>,
    /// With an era, years count from 1 in both directions.
    has_era: bool,
}

#[derive(Debug)]
enum Part {
    Literal(char),
    /// A letter, and how many times it stands.
    Field(char, usize),
    Optional(Vec<Part>),
}

impl Pattern {
    pub fn new(text: &str, purpose: Purpose) -> Result<Self> {
        let mut reader = PatternReader { chars: text.chars().peekable(), purpose, has_era: false };
        let wrong = |problem: String| Error::invalid(format!("the date pattern '{text}' is not valid: {problem}"));
        let parts = reader.parts(0).map_err(wrong)?;
        Ok(Self { text: text.into(), parts, has_era: reader.has_era })
    }
}

struct PatternReader<'a> {
    chars: Peekable<Chars<'a>>,
    purpose: Purpose,
    has_era: bool,
}

impl PatternReader<'_> {
    fn parts(&mut self, depth: usize) -> Result<Vec<Part>, String> {
        let mut parts = Vec::new();
        while let Some(c) = self.chars.next() {
            match c {
                '\'' => parts.extend(self.quoted()?.chars().map(Part::Literal)),
                '[' if depth < MAX_NESTING => parts.push(Part::Optional(self.parts(depth + 1)?)),
                ']' if depth > 0 => break,
                '[' | ']' | '{' | '}' | '#' => return Err(format!("`{c}` must be in quotes here")),
                'a'..='z' | 'A'..='Z' => parts.push(self.field(c)?),
                other => parts.push(Part::Literal(other)),
            }
        }
        Ok(parts)
    }

    fn quoted(&mut self) -> Result<String, String> {
        let mut text = String::new();
        loop {
            match self.chars.next().ok_or("a quote is not closed")? {
                '\'' if self.chars.next_if_eq(&'\'').is_none() => break,
                c => text.push(c),
            }
        }
        Ok(if text.is_empty() { "'".into() } else { text })
    }

    fn field(&mut self, letter: char) -> Result<Part, String> {
        let mut count = 1;
        while self.chars.next_if_eq(&letter).is_some() {
            count += 1;
        }
        let counts = match letter {
            'E' | 'F' | 'q' | 'Q' if self.purpose == Purpose::Parse => {
                return Err(format!("`{letter}` is only for writing"));
            }
            'a' | 'F' => 1..=1,
            'd' | 'h' | 'H' | 'k' | 'K' | 'm' | 's' => 1..=2,
            'V' => 2..=2,
            'D' => 1..=3,
            'O' if count == 1 => 1..=1,
            'O' => 4..=4,
            'G' | 'M' | 'L' | 'E' | 'q' | 'Q' | 'z' => 1..=4,
            'X' | 'x' | 'Z' => 1..=5,
            'y' => 1..=6,
            'S' => 1..=9,
            'Y' | 'W' | 'w' | 'u' | 'e' | 'c' => {
                return Err(format!("Spark has dropped `{letter}`, which counts by weeks. The year is `y`"));
            }
            _ => return Err(format!("`{letter}` must be in quotes")),
        };
        self.has_era |= letter == 'G';
        if counts.contains(&count) {
            Ok(Part::Field(letter, count))
        } else {
            Err(format!("`{letter}` cannot stand {count} times"))
        }
    }
}

/// How a letter and its count write an offset from UTC.
struct OffsetStyle {
    zero: &'static str,
    has_colons: bool,
    needs_minutes: bool,
    has_seconds: bool,
}

impl OffsetStyle {
    fn of(letter: char, count: usize) -> Self {
        let (letter, count) = match (letter, count) {
            ('Z', 5) => ('X', 5),
            ('Z', _) => ('x', 2),
            other => other,
        };
        let zero = if letter == 'X' { "Z" } else { ["+00", "+0000", "+00:00", "+0000", "+00:00"][count - 1] };
        Self { zero, has_colons: count == 3 || count == 5, needs_minutes: count > 1, has_seconds: count > 3 }
    }
}
