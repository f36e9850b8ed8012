//! From text to tokens, without white space and comments.

use std::fmt::{self, Display};
use std::ops::Range;

use crate::error::Location;
use crate::{Error, Result};

/// The longer ones first. `>>` is two tokens, since it also closes types.
const SYMBOLS: &[&str] = &[
    "<=>", "<>", "!=", "<=", ">=", "==", "=>", "->", "||", "|>", "::", "<<", "!<", "!>", "(", ")", "[", "]", ",", ".",
    ";", ":", "=", "<", ">", "+", "-", "*", "/", "%", "&", "|", "^", "~", "!",
];
const NUMBER_SUFFIXES: [&str; 7] = ["", "Y", "S", "L", "F", "D", "BD"];

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Word(String),
    /// A name in backticks.
    Quoted(String),
    Text(String),
    /// Its digits, and the suffix for its type in upper case.
    Number(String, &'static str),
    Symbol(&'static str),
    Other(char),
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub at: Location,
    pub bytes: Range<usize>,
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => f.write_str(word),
            Self::Quoted(name) => write!(f, "`{name}`"),
            Self::Text(text) => write!(f, "'{text}'"),
            Self::Number(digits, suffix) => write!(f, "{digits}{suffix}"),
            Self::Symbol(symbol) => f.write_str(symbol),
            Self::Other(c) => write!(f, "{c}"),
            Self::End => f.write_str("the end"),
        }
    }
}

pub fn tokenize(text: &str) -> Result<Vec<Token>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut at = Location { line: 1, column: 1 };
    let mut start = 0;
    while start < text.len() {
        let follows_name = tokens.last().is_some_and(|last| {
            last.bytes.end == start && matches!(last.kind, Kind::Word(_) | Kind::Quoted(_) | Kind::Symbol(")" | "]"))
        });
        let unclosed = |what| Error::invalid(format!("syntax error: {what} is not closed")).at(at);
        let (kind, length) = next(&text[start..], follows_name).map_err(unclosed)?;
        tokens.extend(kind.map(|kind| Token { kind, at, bytes: start..start + length }));
        at = at.after(&text[start..start + length]);
        start += length;
    }
    Ok(tokens)
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn length_of(text: &str, test: impl Fn(char) -> bool) -> usize {
    text.find(|c| !test(c)).unwrap_or(text.len())
}

/// The token that `rest` begins with, and its length.
fn next(rest: &str, follows_name: bool) -> Result<(Option<Kind>, usize), &'static str> {
    let mut chars = rest.chars();
    let first = chars.next().unwrap_or_default();
    let (kind, length) = match (first, chars.next()) {
        _ if first.is_whitespace() => return Ok((None, length_of(rest, char::is_whitespace))),
        ('-', Some('-')) => return Ok((None, length_of(rest, |c| c != '\n' && c != '\r'))),
        ('/', Some('*')) => return Ok((None, comment_length(rest).ok_or("a comment")?)),
        ('`', _) => {
            let length = quoted_length(rest, false).ok_or("a name in backticks")?;
            (Kind::Quoted(rest[1..length - 1].replace("``", "`")), length)
        }
        ('\'' | '"', _) => {
            let length = quoted_length(rest, true).ok_or("a string")?;
            (Kind::Text(unescape(&rest[1..length - 1], first)), length)
        }
        ('r' | 'R', Some(quote @ ('\'' | '"'))) => {
            let length = rest[2..].find(quote).ok_or("a string")?;
            (Kind::Text(rest[2..2 + length].into()), length + 3)
        }
        _ if let Some(number) = number(rest).filter(|_| first != '.' || !follows_name) => number,
        _ if is_in_word(first) => {
            let length = length_of(rest, is_in_word);
            (Kind::Word(rest[..length].into()), length)
        }
        _ => match SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
            Some(symbol) => (Kind::Symbol(symbol), symbol.len()),
            None => (Kind::Other(first), first.len_utf8()),
        },
    };
    Ok((Some(kind), length))
}

/// Comments nest.
fn comment_length(text: &str) -> Option<usize> {
    let mut depth = 1;
    let mut index = 2;
    while depth > 0 {
        let change = match text.as_bytes().get(index..index + 2)? {
            b"/*" => 1,
            b"*/" => -1,
            _ => 0,
        };
        depth += change;
        index += if change == 0 { 1 } else { 2 };
    }
    Some(index)
}

fn quoted_length(text: &str, has_escapes: bool) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut index = 1;
    loop {
        let is_quote = *bytes.get(index)? == bytes[0];
        if is_quote && bytes.get(index + 1) != Some(&bytes[0]) {
            return Some(index + 1);
        }
        index += if is_quote || (has_escapes && bytes[index] == b'\\') { 2 } else { 1 };
    }
}

/// `None` for a name that begins with digits, as `30d_sales` does.
fn number(text: &str) -> Option<(Kind, usize)> {
    let digits_from = |start: usize| start + length_of(&text[start..], |c| c.is_ascii_digit());
    let whole = digits_from(0);
    let mut end = if text[whole..].starts_with('.') { digits_from(whole + 1) } else { whole };
    if end == 0 || &text[..end] == "." {
        return None;
    }
    if text[end..].starts_with(['e', 'E']) {
        let start = end + 1 + usize::from(text[end + 1..].starts_with(['+', '-']));
        end = Some(digits_from(start)).filter(|after| *after > start).unwrap_or(end);
    }
    let rest = &text[end..end + length_of(&text[end..], is_in_word)];
    let suffix = NUMBER_SUFFIXES.into_iter().find(|suffix| suffix.eq_ignore_ascii_case(rest))?;
    Some((Kind::Number(text[..end].into(), suffix), end + suffix.len()))
}

fn unescape(text: &str, quote: char) -> String {
    let mut out = String::with_capacity(text.len());
    let mut units = Vec::new();
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        let code = |digits: std::ops::Range<usize>, radix| {
            let text = rest.get(digits).filter(|text| text.chars().all(|c| c.is_digit(radix)))?;
            u32::from_str_radix(text, radix).ok()
        };
        // A pair of `\u` escapes can spell one character.
        if let (true, Some(unit)) = (c == '\\' && rest.starts_with('u'), code(1..5, 16)) {
            units.push(unit as u16);
            chars.nth(4);
            continue;
        }
        out.push_str(&String::from_utf16_lossy(&std::mem::take(&mut units)));
        if c != '\\' {
            out.push(c);
            if c == quote {
                chars.next();
            }
        } else if let Some(wide) = code(1..9, 16).filter(|_| rest.starts_with('U')).and_then(char::from_u32) {
            out.push(wide);
            chars.nth(8);
        } else if let Some(octal) = code(0..3, 8).filter(|code| *code < 128).and_then(char::from_u32) {
            out.push(octal);
            chars.nth(2);
        } else {
            match chars.next() {
                Some('0') => out.push('\0'),
                Some('b') => out.push('\u{8}'),
                Some('n') => out.push('\n'),
                Some('r') => out.push('\r'),
                Some('t') => out.push('\t'),
                Some('Z') => out.push('\u{1a}'),
                Some(wildcard @ ('%' | '_')) => out.extend(['\\', wildcard]),
                other => out.extend(other),
            }
        }
    }
    out + &String::from_utf16_lossy(&units)
}
