//! JSON as Spark reads it: single quotes and `NaN` are allowed, keys may repeat, and what follows a value is ignored.

use std::borrow::Cow;
use std::fmt::{self, Display, Write};

use recursive::recursive;

use crate::number::float;

const MAX_DEPTH: usize = 1000;

#[derive(Debug, PartialEq)]
pub enum Json<'a> {
    Null,
    Boolean(bool),
    /// As they were written.
    Whole(&'a str),
    Fraction(&'a str),
    Text(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
}

#[derive(Clone, Copy, Default)]
pub struct Leniency {
    pub special_numbers: bool,
    pub control_characters: bool,
    pub leading_zeros: bool,
}

struct Parser<'a> {
    rest: &'a str,
    allows: Leniency,
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a str, allows: Leniency) -> Option<Self> {
        Parser { rest: text, allows }.value(0)
    }
}

impl<'a> Parser<'a> {
    fn take(&mut self, word: &str) -> bool {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r']);
        self.rest.strip_prefix(word).map(|rest| self.rest = rest).is_some()
    }

    fn items<T>(&mut self, end: &str, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(end) {
            (items.is_empty() || self.take(",")).then_some(())?;
            items.push(item(self)?);
        }
        Some(items)
    }

    #[recursive]
    fn value(&mut self, depth: usize) -> Option<Json<'a>> {
        if depth > MAX_DEPTH {
            None
        } else if self.take("[") {
            self.items("]", |parser| parser.value(depth + 1)).map(Json::Array)
        } else if self.take("{") {
            let entry =
                |parser: &mut Self| Some((parser.text().filter(|_| parser.take(":"))?, parser.value(depth + 1)?));
            self.items("}", entry).map(Json::Object)
        } else if self.rest.starts_with(['"', '\'']) {
            self.text().map(Json::Text)
        } else {
            self.word()
        }
    }

    fn word(&mut self) -> Option<Json<'a>> {
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && !"+-.".contains(c)).unwrap_or(self.rest.len());
        let word;
        (word, self.rest) = self.rest.split_at(end);
        let unsigned = word.strip_prefix('-').unwrap_or(word);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
        let parts = [whole, fraction, exponent.strip_prefix(['+', '-']).unwrap_or(exponent)];
        let is_number = parts.iter().all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
            && (self.allows.leading_zeros || whole == "0" || !whole.starts_with('0'));
        Some(match word {
            "null" => Json::Null,
            "true" | "false" => Json::Boolean(word == "true"),
            _ if is_number && whole == unsigned => Json::Whole(word),
            _ if is_number || (self.allows.special_numbers && is_special(word)) => Json::Fraction(word),
            _ => return None,
        })
    }

    fn text(&mut self) -> Option<Cow<'a, str>> {
        let quote = ["\"", "'"].into_iter().find(|quote| self.take(quote))?.chars().next()?;
        let mut text = Cow::Borrowed("");
        loop {
            let (plain, rest) = self.rest.split_at(self.rest.find([quote, '\\'])?);
            if !self.allows.control_characters && plain.bytes().any(|byte| byte < b' ') {
                return None;
            }
            text += plain;
            self.rest = &rest[1..];
            if rest.starts_with(quote) {
                return Some(text);
            }
            self.escape(text.to_mut())?;
        }
    }

    fn escape(&mut self, text: &mut String) -> Option<()> {
        let mut units = Vec::new();
        while let Some(digits) = self.rest.strip_prefix(if units.is_empty() { "u" } else { "\\u" }) {
            units.push(u16::from_str_radix(digits.get(..4).filter(|own| !own.starts_with('+'))?, 16).ok()?);
            self.rest = &digits[4..];
        }
        if units.is_empty() {
            let index = "\"'\\/bfnrt".find(self.rest.chars().next()?)?;
            text.push(char::from(b"\"'\\/\x08\x0c\n\r\t"[index]));
            self.rest = &self.rest[1..];
        }
        text.extend(char::decode_utf16(units).map(|c| c.unwrap_or('?')));
        Some(())
    }
}

pub fn is_special(word: &str) -> bool {
    ["NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF"].contains(&word)
}

pub fn write_text(text: &str, out: &mut impl Write) -> fmt::Result {
    out.write_char('"')?;
    for c in text.chars() {
        match "\"\\\x08\x0c\n\r\t".find(c) {
            Some(index) => write!(out, "\\{}", char::from(b"\"\\bfnrt"[index]))?,
            None if c < ' ' => write!(out, "\\u{:04X}", c as u32)?,
            None => out.write_char(c)?,
        }
    }
    out.write_char('"')
}

/// With no spaces, and each fraction as the double that it is read as.
impl Display for Json<'_> {
    #[recursive]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index: usize| if index == 0 { "" } else { "," };
        match self {
            Self::Null => f.write_str("null"),
            Self::Boolean(truth) => write!(f, "{truth}"),
            Self::Whole(digits) => f.write_str(if *digits == "-0" { "0" } else { digits }),
            Self::Fraction(digits) => match digits.parse::<f64>().unwrap_or(f64::NAN) {
                number if number.is_finite() => f.write_str(&float::to_text(number)),
                number => write_text(&float::to_text(number), f),
            },
            Self::Text(text) => write_text(text, f),
            Self::Array(items) => {
                f.write_char('[')?;
                items.iter().enumerate().try_for_each(|(index, item)| write!(f, "{}{item}", comma(index)))?;
                f.write_char(']')
            }
            Self::Object(entries) => {
                f.write_char('{')?;
                for (index, (key, value)) in entries.iter().enumerate() {
                    f.write_str(comma(index))?;
                    write_text(key, f)?;
                    write!(f, ":{value}")?;
                }
                f.write_char('}')
            }
        }
    }
}
