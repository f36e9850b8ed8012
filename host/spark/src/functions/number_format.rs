//! `to_char` and `to_number`, whose formats are such as `S$999,999.00`.

use super::{Call, Definition, time_formats};
use crate::expr::Expr;
use crate::number::decimal::{self, Rounding, Written};
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::value::Value;
use crate::{Error, Result};

pub const FUNCTIONS: &[Definition] = &[
    ("to_char to_varchar", to_char),
    ("to_number try_to_number", |call| {
        let call = call.takes(&[Text, Text])?;
        let Some(format) = Format::of(&call)? else { return Ok(Expr::null(Type::Decimal(10, 0))) };
        let scale = format.fraction.len() as i32;
        call.gives(Type::decimal(format.digit_count() as i32 + scale, scale), move |row| {
            if row[0].text().contains(|c: char| c.is_numeric() && !c.is_ascii()) {
                return Err(Error::unsupported("`to_number` of digits other than 0 to 9"));
            }
            let unfit =
                || Error::bad_value(format!("'{}' is no number of the format '{}'", row[0].text(), row[1].text()));
            format.parse(row[0].text()).map(Value::Decimal).ok_or_else(unfit)
        })
    }),
];

fn to_char(call: Call<'_>) -> Result<Expr> {
    let call = call.counted(2..=2)?;
    if call.type_of(0).is_date_or_timestamp() {
        return time_formats::format(call.takes(&[Timestamp, Text])?, 1);
    }
    if call.type_of(0) == Type::Binary {
        let bytes = call.arguments[0].clone();
        return match call.constant(1)?.text().trim().to_ascii_lowercase().as_str() {
            name @ ("hex" | "base64") => call.environment.call(name, vec![bytes]),
            "utf-8" => call.environment.call("decode", vec![bytes, Expr::text("utf-8")]),
            _ => Err(call.invalid("writes bytes as 'hex', 'base64' or 'utf-8'")),
        };
    }
    let call = call.takes(&[Decimal, Text])?;
    let scale = call.type_of(0).scale();
    let Some(format) = Format::of(&call)? else { return Ok(Expr::null(Type::String)) };
    call.gives(Type::String, move |row| Ok(format.write(row[0].unscaled(), scale).into()))
}

#[derive(Clone, Copy, Eq, PartialEq)]
enum Sign {
    /// `S`
    Either,
    /// `MI`
    Minus,
    /// `PR`, which puts a negative number between `<` and `>`.
    Brackets,
}

struct Format {
    sign_before: Option<Sign>,
    dollar_before: bool,
    /// Of `0`, `9` and `,`.
    whole: String,
    has_point: bool,
    fraction: String,
    sign_after: Option<Sign>,
}

fn take(text: &mut &str, word: &str) -> bool {
    text.strip_prefix(word).map(|rest| *text = rest).is_some()
}

fn take_while<'a>(text: &mut &'a str, test: impl Fn(char) -> bool) -> &'a str {
    let (taken, rest) = text.split_at(text.find(|c| !test(c)).unwrap_or(text.len()));
    *text = rest;
    taken
}

impl Format {
    fn of(call: &Call<'_>) -> Result<Option<Self>> {
        let text = call.constant(1)?;
        let invalid = || call.invalid(format!("cannot take the format '{}'", text.text()));
        text.present().map(|text| Self::new(text.text()).ok_or_else(invalid)).transpose()
    }

    fn new(text: &str) -> Option<Self> {
        let text = text.to_ascii_uppercase().replace('G', ",").replace('D', ".");
        let mut rest = text.as_str();
        let sign = |rest: &mut &str| {
            [("S", Sign::Either), ("MI", Sign::Minus), ("PR", Sign::Brackets)]
                .into_iter()
                .find(|(word, _)| take(rest, word))
        };
        let format = Self {
            sign_before: sign(&mut rest).map(|(_, sign)| sign),
            dollar_before: take(&mut rest, "$"),
            whole: take_while(&mut rest, |c| "09,".contains(c)).into(),
            has_point: take(&mut rest, "."),
            fraction: take_while(&mut rest, |c| "09".contains(c)).into(),
            sign_after: sign(&mut rest).map(|(_, sign)| sign),
        };
        let digits = format.digit_count() + format.fraction.len();
        let has_whole_groups = format.whole.is_empty() || format.whole.split(',').all(|group| !group.is_empty());
        let has_one_sign = format.sign_before.is_none_or(|own| own != Sign::Brackets && Some(own) != format.sign_after);
        (rest.is_empty() && (1..=38).contains(&digits) && has_whole_groups && has_one_sign).then_some(format)
    }

    fn digit_count(&self) -> usize {
        self.whole.split(',').map(str::len).sum()
    }

    fn parse(&self, text: &str) -> Option<i128> {
        let text: String = text.chars().filter(|c| !c.is_whitespace()).collect();
        let mut rest = text.as_str();
        let is_bracketed = self.sign_after == Some(Sign::Brackets) && take(&mut rest, "<");
        let is_minus = |rest: &mut &str, sign| match sign {
            Some(Sign::Either) => !take(rest, "+") && take(rest, "-"),
            Some(Sign::Minus) => take(rest, "-"),
            _ => false,
        };
        let mut is_negative = is_bracketed ^ is_minus(&mut rest, self.sign_before);
        if self.dollar_before && !take(&mut rest, "$") {
            return None;
        }
        let whole = take_while(&mut rest, |c| !self.whole.is_empty() && (c.is_ascii_digit() || c == ','));
        let mut groups = whole.rsplit(',');
        for expected in self.whole.rsplit(',') {
            let length = groups.next().map_or(0, str::len);
            if length > expected.len() || (expected.starts_with('0') && length != expected.len()) {
                return None;
            }
        }
        let has_point = self.has_point && take(&mut rest, ".");
        let fraction = take_while(&mut rest, |c| has_point && c.is_ascii_digit());
        is_negative ^= is_minus(&mut rest, self.sign_after);
        let is_closed = !is_bracketed || take(&mut rest, ">");
        if groups.next().is_some() || fraction.len() > self.fraction.len() || !is_closed || !rest.is_empty() {
            return None;
        }
        let number = Written::parse(&format!("{}.{fraction}", whole.replace(',', "")))?;
        Written { is_negative, ..number }.at_scale(self.fraction.len() as i32, Rounding::Down)
    }

    fn write(&self, digits: i128, scale: i32) -> String {
        let plain = decimal::to_text(digits.abs(), scale);
        let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
        let whole = whole.trim_start_matches('0');
        let fraction = fraction.trim_end_matches('0');
        let fits = whole.len() <= self.digit_count() && fraction.len() <= self.fraction.len();
        let shown = |c: char| if fits { c } else { '#' };
        let sign = |sign| match sign {
            Some(Sign::Either | Sign::Minus) if digits < 0 => "-",
            Some(Sign::Either) => "+",
            Some(Sign::Minus) => " ",
            Some(Sign::Brackets) => {
                if digits < 0 {
                    ">"
                } else {
                    "  "
                }
            }
            None => "",
        };
        let mut text = String::from(if self.sign_after == Some(Sign::Brackets) && digits < 0 { "<" } else { "" });
        text += sign(self.sign_before);
        text.extend(self.dollar_before.then_some('$'));
        let padded = format!("{whole:>width$}", width = self.digit_count());
        let mut given = padded.chars().map(shown);
        for (index, group) in self.whole.split(',').enumerate() {
            let comma = if text.ends_with(|c: char| c.is_ascii_digit()) { ',' } else { ' ' };
            let own =
                given.by_ref().take(group.len()).map(|c| if c == ' ' && group.starts_with('0') { '0' } else { c });
            for c in (index > 0).then_some(comma).into_iter().chain(own) {
                // A sign stays beside the digits.
                text.insert(if c == ' ' { text.trim_end_matches(['+', '-', '<']).len() } else { text.len() }, c);
            }
        }
        if self.has_point {
            if text.ends_with(' ') {
                text.replace_range(text.len() - 1.., "0");
            }
            text.push(if self.fraction.is_empty() { ' ' } else { '.' });
            text.extend(fraction.chars().chain(std::iter::repeat('0')).take(self.fraction.len()).map(shown));
        }
        let after = sign(self.sign_after);
        text.insert_str(if after.trim().is_empty() { text.len() } else { text.trim_end().len() }, after);
        text
    }
}
