//! From Java's regular expressions to fancy-regex's. Each construct is translated or refused, and none is passed on.

use std::fmt::Write;
use std::iter::Peekable;
use std::str::Chars;

use crate::{Error, Result};

pub const LINE_ENDS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
const LINE_END: &str = r"\n\r\x{85}\x{2028}\x{2029}";
const MAX_NESTING: usize = 30;

pub fn invalid(pattern: &str, problem: &str) -> Error {
    Error::bad_value(format!("'{pattern}' is no valid regular expression: {problem}"))
}

#[derive(Clone, Copy, Default)]
struct Flags {
    ignores_case: bool,
    unicode_case: bool,
    unicode_classes: bool,
    dot_is_all: bool,
    is_multiline: bool,
    has_comments: bool,
}

enum Atom {
    Char(char),
    /// It can stand inside brackets too.
    Class(String),
    Other(String),
}

struct Translator<'a> {
    pattern: &'a str,
    chars: Peekable<Chars<'a>>,
    flags: Flags,
    may_end_with_line: bool,
    depth: usize,
}

/// Unless `may_end_with_line`, the result is right only for texts that do not end with a line break.
pub fn translate(pattern: &str, may_end_with_line: bool) -> Result<String> {
    let chars = pattern.chars().peekable();
    let mut translator = Translator { pattern, chars, flags: Flags::default(), may_end_with_line, depth: 0 };
    let translated = translator.sequence()?;
    translator.chars.next().map_or(Ok(translated), |_| Err(translator.invalid("a `)` closes nothing")))
}

fn escaped(c: char) -> String {
    if c.is_ascii_alphanumeric() { c.into() } else { format!("\\x{{{:x}}}", c as u32) }
}

impl Translator<'_> {
    fn invalid(&self, problem: &str) -> Error {
        invalid(self.pattern, problem)
    }

    fn refuse(&self, what: &str) -> Error {
        Error::unsupported(format!("{what}, in the regular expression '{}',", self.pattern))
    }

    fn next(&mut self) -> Result<char> {
        self.chars.next().ok_or_else(|| self.invalid("it ends too soon"))
    }

    fn take(&mut self, c: char) -> bool {
        self.chars.next_if_eq(&c).is_some()
    }

    fn until(&mut self, end: char) -> Result<String> {
        std::iter::from_fn(|| self.next().map(|c| (c != end).then_some(c)).transpose()).collect()
    }

    fn nested(&mut self, read: fn(&mut Self) -> Result<String>) -> Result<String> {
        self.depth += 1;
        let inner = if self.depth > MAX_NESTING { Err(self.refuse("nesting this deep")) } else { read(self) };
        self.depth -= 1;
        inner
    }

    fn sequence(&mut self) -> Result<String> {
        let mut out = String::new();
        let mut may_repeat = false;
        while let Some(c) = self.chars.next_if(|c| *c != ')') {
            let part = match c {
                _ if self.flags.has_comments && c.is_ascii_whitespace() => continue,
                '#' if self.flags.has_comments => {
                    self.chars.find(|c| *c == '\n');
                    continue;
                }
                '*' | '+' | '?' | '{' if !may_repeat => return Err(self.invalid(&format!("`{c}` repeats nothing"))),
                '*' | '+' | '?' | '{' => self.repetition(c)?,
                '|' => c.into(),
                '(' => self.nested(Self::group)?,
                '[' => self.nested(Self::class).map(|class| self.folded(class))?,
                '.' if self.flags.dot_is_all => "(?s:.)".into(),
                '.' => format!("[^{LINE_END}]"),
                '^' if self.flags.is_multiline => format!(r"(?:(?:\A|(?<=[{LINE_END}])(?!(?<=\r)\n))(?!\z))"),
                '^' => r"\A".into(),
                '$' if self.flags.is_multiline => format!(r"(?:\z|(?=[{LINE_END}])(?!(?<=\r)\n))"),
                '$' => self.end(),
                '\\' if self.take('Q') => self.quoted().chars().map(|c| self.literal(c)).collect(),
                '\\' => match self.escape()? {
                    Atom::Char(c) => self.literal(c),
                    Atom::Class(text) | Atom::Other(text) => text,
                },
                _ => self.literal(c),
            };
            may_repeat = !matches!(c, '|' | '*' | '+' | '?' | '{') && !part.is_empty();
            out += &part;
        }
        Ok(out)
    }

    fn repetition(&mut self, c: char) -> Result<String> {
        let mut out = String::from(c);
        if c == '{' {
            let counts = self.until('}')?;
            let (least, most) = counts.split_once(',').unwrap_or((&counts, ""));
            if least.parse::<u32>().is_err() || !most.bytes().all(|byte| byte.is_ascii_digit()) {
                return Err(self.invalid("a `{` begins no count"));
            }
            _ = write!(out, "{counts}}}");
        }
        out.extend(self.chars.next_if(|c| matches!(c, '?' | '+')));
        Ok(out)
    }

    fn end(&self) -> String {
        if self.may_end_with_line { format!(r"(?=\z|\r\n\z|(?!(?<=\r)\n)[{LINE_END}]\z)") } else { r"\z".into() }
    }

    fn quoted(&mut self) -> String {
        let mut text = String::new();
        while let Some(c) = self.chars.next().filter(|c| *c != '\\' || !self.take('E')) {
            text.push(c);
        }
        text
    }

    fn folded(&self, part: String) -> String {
        if self.flags.ignores_case && self.flags.unicode_case { format!("(?i:{part})") } else { part }
    }

    fn literal(&self, c: char) -> String {
        if self.flags.ignores_case && c.is_alphabetic() {
            self.folded(format!("[{}]", self.range(c, c)))
        } else {
            escaped(c)
        }
    }

    /// By default Java ignores the case of ASCII's letters alone.
    fn range(&self, first: char, last: char) -> String {
        let mut out = format!("{}-{}", escaped(first), escaped(last));
        if self.flags.ignores_case {
            let letters = ('A'..='z').filter(|c| c.is_ascii_alphabetic() && (first..=last).contains(c));
            out.extend(letters.map(|c| char::from(c as u8 ^ 0x20)));
        }
        out
    }

    fn group(&mut self) -> Result<String> {
        let outer = self.flags;
        let opening = match self.take('?').then(|| self.next()).transpose()? {
            None => "(".into(),
            Some(kind @ (':' | '=' | '!' | '>')) => format!("(?{kind}"),
            Some('<') => match self.chars.next_if(|c| matches!(c, '=' | '!')) {
                Some(kind) => format!("(?<{kind}"),
                None => format!("(?<{}>", self.name()?),
            },
            Some(first) if self.set_flags(first)? == ')' => return Ok(String::new()),
            Some(_) => "(?:".into(),
        };
        let inner = self.sequence()?;
        self.flags = outer;
        self.next().map(|_| format!("{opening}{inner})"))
    }

    fn name(&mut self) -> Result<String> {
        let name = self.until('>')?;
        let is_name =
            name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.chars().all(|c| c.is_ascii_alphanumeric());
        if is_name { Ok(name) } else { Err(self.invalid("a group's name has only letters and digits")) }
    }

    /// Returns the character that ends them.
    fn set_flags(&mut self, mut c: char) -> Result<char> {
        let mut is_on = true;
        while c != ')' && c != ':' {
            match c {
                '-' => is_on = false,
                'i' => self.flags.ignores_case = is_on,
                'u' => self.flags.unicode_case = is_on,
                'U' => self.flags = Flags { unicode_case: is_on, unicode_classes: is_on, ..self.flags },
                's' => self.flags.dot_is_all = is_on,
                'm' => self.flags.is_multiline = is_on,
                'x' => self.flags.has_comments = is_on,
                'd' | 'c' => return Err(self.refuse(&format!("the flag `{c}`"))),
                _ => return Err(self.invalid(&format!("there is no flag `{c}`"))),
            }
            c = self.next()?;
        }
        Ok(c)
    }

    fn class(&mut self) -> Result<String> {
        let mut out = String::from(if self.take('^') { "[^" } else { "[" });
        let opening = out.len();
        loop {
            let first = match self.next()? {
                ']' if out.len() > opening => return Ok(out + "]"),
                c if self.flags.has_comments && c.is_ascii_whitespace() => continue,
                '[' => Atom::Class(self.nested(Self::class)?),
                '&' if self.take('&') => Atom::Class("&&".into()),
                '\\' if self.take('Q') => Atom::Class(self.quoted().chars().map(|c| self.range(c, c)).collect()),
                '\\' => self.escape()?,
                c => Atom::Char(c),
            };
            let mut ahead = self.chars.clone();
            let is_range = ahead.next() == Some('-') && !matches!(ahead.next(), Some(']' | '['));
            out += &match first {
                Atom::Char(first) if is_range && self.take('-') => {
                    let last = if self.take('\\') { self.escape()? } else { Atom::Char(self.next()?) };
                    match last {
                        Atom::Char(last) if first <= last => self.range(first, last),
                        _ => return Err(self.invalid("a range of characters goes backwards")),
                    }
                }
                Atom::Char(c) => self.range(c, c),
                Atom::Class(text) => text,
                Atom::Other(_) => return Err(self.invalid("a boundary or a reference stands in brackets")),
            };
        }
    }

    fn code(&mut self, radix: u32, most: usize) -> Option<u32> {
        let digits: String = std::iter::from_fn(|| self.chars.next_if(|c| c.is_digit(radix))).take(most).collect();
        u32::from_str_radix(&digits, radix).ok().filter(|_| radix == 8 || digits.len() == most)
    }

    fn escape(&mut self) -> Result<Atom> {
        let c = self.next()?;
        let code = match c {
            't' | 'n' | 'r' | 'f' | 'a' | 'e' => "tnrfae".find(c).map(|index| [9, 10, 13, 12, 7, 27][index]),
            '0' => self.code(8, 3),
            'x' if self.take('{') => u32::from_str_radix(&self.until('}')?, 16).ok(),
            'x' => self.code(16, 2),
            'u' => self.code(16, 4),
            'c' => Some(self.next()? as u32 ^ 64),
            _ if c.is_ascii_alphanumeric() => return self.named(c),
            _ => Some(c as u32),
        };
        let code = code.ok_or_else(|| self.invalid(&format!("`\\{c}` lacks its digits")))?;
        char::from_u32(code).map(Atom::Char).ok_or_else(|| self.refuse("half of a surrogate pair"))
    }

    fn named(&mut self, c: char) -> Result<Atom> {
        let fold = if self.flags.ignores_case { "i" } else { "" };
        let members = match c.to_ascii_lowercase() {
            'd' | 'w' | 's' if self.flags.unicode_classes => format!("\\{}", c.to_ascii_lowercase()),
            'd' => "0-9".into(),
            'w' => "0-9A-Za-z_".into(),
            's' => r"\x{20}\x{9}-\x{d}".into(),
            'h' => r"\x{20}\x{9}\x{a0}\x{1680}\x{180e}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}".into(),
            'v' => format!(r"\x{{b}}\x{{c}}{LINE_END}"),
            'p' => self.property()?,
            _ => {
                return Ok(Atom::Other(match c {
                    'b' | 'B' | 'A' | 'z' => format!("\\{c}"),
                    'Z' => self.end(),
                    'R' => format!(r"(?:\r\n|[\x{{b}}\x{{c}}{LINE_END}])"),
                    'k' if self.take('<') => format!(r"(?{fold}:\k<{}>)", self.name()?),
                    '1'..='9' if self.chars.peek().is_some_and(char::is_ascii_digit) => {
                        return Err(self.refuse("a digit after a back-reference"));
                    }
                    '1'..='9' => format!(r"(?{fold}:\{c})"),
                    'G' | 'X' | 'N' => return Err(self.refuse(&format!("`\\{c}`"))),
                    _ => return Err(self.invalid(&format!("`\\{c}` means nothing"))),
                }));
            }
        };
        Ok(Atom::Class(format!("[{}{members}]", if c.is_ascii_uppercase() { "^" } else { "" })))
    }

    fn property(&mut self) -> Result<String> {
        const POSIX: &str = "Lower Upper ASCII Alpha Digit Alnum Punct Graph Print Blank Cntrl XDigit Space";
        let name = if self.take('{') { self.until('}')? } else { self.next()?.into() };
        let is_cased = ["Lower", "Upper", "Ll", "Lu", "Lt"].contains(&name.as_str());
        let is_posix = POSIX.split(' ').any(|known| known == name);
        match name.strip_prefix("Is") {
            _ if (is_posix && self.flags.unicode_classes) || (is_cased && self.flags.ignores_case) => {}
            _ if is_posix => return Ok(format!("[:{}:]", name.to_lowercase())),
            Some(script) if script.chars().all(|c| c.is_ascii_alphabetic()) => return Ok(format!(r"\p{{{script}}}")),
            None if name.len() <= 2 && name.chars().all(|c| c.is_ascii_alphabetic()) => {
                return Ok(format!(r"\p{{{name}}}"));
            }
            _ => {}
        }
        Err(self.refuse(&format!("the property `{name}`")))
    }
}
