//! Intervals to and from text.

use super::text::fraction_text;
use super::{DAY, HOUR, MINUTE, SECOND};
use crate::number::decimal::{self, Rounding, Written};
use crate::types::{Type, Unit};
use crate::value::Interval;

fn units(first: Unit, last: Unit) -> impl Iterator<Item = Unit> {
    Unit::ALL.into_iter().filter(move |unit| (first..=last).contains(unit))
}

/// What stands before a unit that is not the first.
fn separator(unit: Unit) -> char {
    match unit {
        Unit::Month => '-',
        Unit::Hour => ' ',
        _ => ':',
    }
}

/// As in `INTERVAL '1 02:03' DAY TO MINUTE`.
pub fn span_text(span: i64, first: Unit, last: Unit) -> String {
    let mut text = String::from(if span < 0 { "-" } else { "" });
    let mut rest = span.unsigned_abs();
    for unit in units(first, last) {
        let count = rest / unit.size() as u64;
        rest %= unit.size() as u64;
        text.extend((unit != first).then(|| separator(unit)));
        text += &if unit > Unit::Day { format!("{count:02}") } else { count.to_string() };
    }
    if last == Unit::Second {
        text += &fraction_text(rest as i64 * 1000);
    }
    let range = if first == last { first.name().into() } else { format!("{} to {}", first.name(), last.name()) };
    format!("INTERVAL '{text}' {}", range.to_uppercase())
}

/// Reads what stands between the quotes of [`span_text`].
pub fn parse_span(text: &str, first: Unit, last: Unit) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    let mut size = 0i128;
    for unit in units(first, last) {
        if unit != first {
            rest = rest.strip_prefix(separator(unit))?;
        }
        let (count, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let part = i128::from(count.parse::<i64>().ok()?) * i128::from(unit.size());
        let is_carried = unit != first && part >= i128::from(Unit::ALL[unit as usize - 1].size());
        if is_carried || (unit != first && unit > Unit::Day && count.len() > 2) {
            return None;
        }
        size += part;
        rest = after;
    }
    if let Some(fraction) = rest.strip_prefix('.').filter(|_| last == Unit::Second) {
        let is_digits = (1..=9).contains(&fraction.len()) && fraction.bytes().all(|byte| byte.is_ascii_digit());
        size += format!("{fraction:0<6.6}").parse::<i128>().ok().filter(|_| is_digits)?;
    } else if !rest.is_empty() {
        return None;
    }
    let span = i64::try_from(if text.starts_with('-') { -size } else { size }).ok()?;
    (first >= Unit::Day || i32::try_from(span).is_ok()).then_some(span)
}

/// Reads either the whole of [`span_text`], or only what is between its quotes.
pub fn cast_span(text: &str, first: Unit, last: Unit) -> Option<i64> {
    let text = super::text::trimmed(text).to_ascii_lowercase();
    let Some(literal) = text.strip_prefix("interval ") else { return parse_span(&text, first, last) };
    let (sign, rest) = literal.trim_start().split_once('\'')?;
    let (inside, range) = rest.split_once('\'')?;
    let range: Vec<_> = range.split_whitespace().collect();
    let is_same_range = range == [first.name(), "to", last.name()] || (first == last && range == [first.name()]);
    let span = parse_span(inside, first, last).filter(|_| is_same_range);
    match sign {
        "" | "+" => span,
        "-" => span?.checked_neg(),
        _ => None,
    }
}

/// A sum of amounts such as `1 day`, and the range of their units.
#[derive(Default)]
pub struct Amounts {
    pub interval: Interval,
    units: Option<(Unit, Unit)>,
}

impl Amounts {
    /// The unit that a word such as `WEEKS` counts in, and the word's size in months, days or microseconds.
    pub fn unit(word: &str) -> Option<(Unit, i64)> {
        let word = word.to_ascii_lowercase();
        Some(match word.strip_suffix('s').unwrap_or(&word) {
            "week" => (Unit::Day, 7),
            "day" => (Unit::Day, 1),
            "millisecond" => (Unit::Second, 1000),
            "microsecond" => (Unit::Second, 1),
            other => Unit::named(other).map(|unit| (unit, unit.size()))?,
        })
    }

    /// As in `interval 1 day -2 hours`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(|c: char| c <= ' ').filter(|word| !word.is_empty()).peekable();
        words.next_if(|word| word.eq_ignore_ascii_case("interval"));
        let mut amounts = Self::default();
        while let Some(word) = words.next() {
            let number = if word == "-" || word == "+" { [word, words.next()?].concat() } else { word.into() };
            amounts.add(&number, words.next()?)?;
        }
        amounts.units.map(|_| amounts)
    }

    pub fn add(&mut self, number: &str, unit: &str) -> Option<()> {
        let (unit, size) = Self::unit(unit)?;
        let amount = match number.parse::<i64>() {
            Ok(count) => count.checked_mul(size)?,
            Err(_) if size == SECOND && !number.contains(['e', 'E']) => {
                let seconds = Written::parse(number).filter(|seconds| seconds.scale <= 9)?;
                seconds.at_scale(6, Rounding::Down)?.try_into().ok()?
            }
            Err(_) => return None,
        };
        let Interval { months, days, micros } = &mut self.interval;
        match unit {
            Unit::Year | Unit::Month => *months = months.checked_add(amount.try_into().ok()?)?,
            Unit::Day => *days = days.checked_add(amount.try_into().ok()?)?,
            _ => *micros = micros.checked_add(amount)?,
        }
        let (first, last) = self.units.unwrap_or((unit, unit));
        self.units = Some((first.min(unit), last.max(unit)));
        Some(())
    }

    /// `None` if it mixes months with days or time, or is too long.
    pub fn span(&self) -> Option<(i64, Type)> {
        let (first, last) = self.units?;
        let Interval { months, days, micros } = self.interval;
        let span = i128::from(months) + i128::from(days) * i128::from(DAY) + i128::from(micros);
        Some((span.try_into().ok()?, Type::interval(first, last)?))
    }
}

/// As in `1 years 2 days 3.5 seconds`.
pub fn interval_text(Interval { months, days, micros }: Interval) -> String {
    let months = i64::from(months);
    let counts = [months / 12, months % 12, days.into(), micros / HOUR, micros % HOUR / MINUTE];
    let counted = counts.into_iter().zip(Unit::ALL).filter(|(count, _)| *count != 0);
    let mut parts: Vec<_> = counted.map(|(count, unit)| format!("{count} {}s", unit.name())).collect();
    if micros % MINUTE != 0 || parts.is_empty() {
        let seconds = decimal::to_text((micros % MINUTE).into(), 6);
        parts.push(format!("{} seconds", seconds.trim_end_matches('0').trim_end_matches('.')));
    }
    parts.join(" ")
}
