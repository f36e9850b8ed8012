//! The Spark-style patterns of `dateFormat` and `timestampFormat`.

use chrono::Datelike;
use chrono::format::{Item, Parsed, StrftimeItems};

use super::Moment;

#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    items: Vec<Item<'static>>,
    /// Set when the pattern is a bare run of digits, where a missing digit would shift the fields.
    digits: Option<usize>,
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, String> {
        let mut strftime = String::new();
        let mut letters = String::new();
        let mut rest = pattern;
        while let Some(first) = rest.chars().next() {
            if first == '\'' {
                let (literal, after) = rest[1..].split_once('\'').ok_or("a quote is not closed")?;
                strftime.push_str(&literal.replace('%', "%%"));
                rest = after;
                continue;
            }
            let (run, after) = rest.split_at(rest.len() - rest.trim_start_matches(first).len());
            if first == 'S' && strftime.ends_with('.') {
                strftime.pop();
                strftime.push_str("%.f");
            } else if first.is_ascii_alphabetic() || "[]%".contains(first) {
                let unknown = || format!("{run} is not supported; write a pattern such as dd/MM/yyyy HH:mm:ss.SSS");
                strftime.push_str(specifier(run).ok_or_else(unknown)?);
            } else {
                strftime.push_str(run);
            }
            letters.push(first);
            rest = after;
        }
        if !"yMd".chars().all(|letter| letters.contains(letter)) {
            return Err("the pattern needs a year (yyyy), a month (MM) and a day (dd)".to_owned());
        } else if letters.contains('h') != letters.contains('a') {
            return Err("hh goes with a (AM or PM); HH is the hour of the day".to_owned());
        }
        let items = StrftimeItems::new(&strftime).parse_to_owned().map_err(|error| error.to_string())?;
        let is_bare = pattern.chars().all(|letter| "yMdHmsS".contains(letter)) && !pattern.contains("MMM");
        Ok(Self { items, digits: is_bare.then_some(pattern.len()) })
    }

    pub fn parse(&self, text: &str) -> Option<Moment> {
        if self.digits.is_some_and(|digits| digits != text.len()) {
            return None;
        }
        let mut parsed = Parsed::new();
        chrono::format::parse(&mut parsed, text, self.items.iter()).ok()?;
        if parsed.year_mod_100().is_some() {
            parsed.set_year_div_100(20).ok()?;
        }
        let has_time = parsed.hour_mod_12().is_some() || parsed.minute().is_some();
        if has_time && parsed.minute().is_none() {
            parsed.set_minute(0).ok()?;
        }
        let moment = Moment {
            date: parsed.to_naive_date().ok()?,
            time: if has_time { Some(parsed.to_naive_time().ok()?) } else { None },
            offset: if parsed.offset().is_some() { Some(parsed.to_fixed_offset().ok()?) } else { None },
        };
        // chrono takes 24 for the year 24, keeps leap seconds, and drops decimals after the ninth.
        let decimals = text.rsplit_once('.').map_or(0, |(_, rest)| rest.bytes().take_while(u8::is_ascii_digit).count());
        (moment.date.year() >= 1000 && parsed.second() != Some(60) && decimals <= 9).then_some(moment)
    }
}

fn specifier(letters: &str) -> Option<&'static str> {
    Some(match letters {
        "yyyy" => "%Y",
        "yy" => "%y",
        "M" | "MM" => "%m",
        "MMM" | "MMMM" => "%B",
        "d" | "dd" => "%d",
        "E" | "EEE" | "EEEE" => "%A",
        "H" | "HH" => "%H",
        "h" | "hh" => "%I",
        "a" => "%p",
        "m" | "mm" => "%M",
        "s" | "ss" => "%S",
        "SSS" => "%3f",
        "X" | "XX" | "XXX" | "x" | "xx" | "xxx" | "Z" => "%#z",
        _ => return None,
    })
}
