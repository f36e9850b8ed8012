//! `format_string` and `format_number`, as Java's `Formatter` and `DecimalFormat` write them.

use super::{Call, Definition};
use crate::cast::text;
use crate::expr::Expr;
use crate::number::decimal::{self, Rounding, Written};
use crate::time::Zone;
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::value::{Value, check_bytes};
use crate::{Error, Result};

/// Java writes no more digits after the point.
const MAX_FRACTION_DIGITS: usize = 340;

pub const FUNCTIONS: &[Definition] = &[("format_string printf", format_string), ("format_number", format_number)];

/// `%[index$][flags][width][.precision]conversion`
struct Specifier<'a> {
    index: Option<usize>,
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

fn leading<'a>(text: &mut &'a str, characters: &str) -> &'a str {
    let (taken, rest) = text.split_at(text.find(|c| !characters.contains(c)).unwrap_or(text.len()));
    *text = rest;
    taken
}

impl<'a> Specifier<'a> {
    /// Reads one off the text that follows a `%`.
    fn read(text: &mut &'a str) -> Option<Self> {
        const DIGITS: &str = "0123456789";
        let mut ahead = *text;
        let number = leading(&mut ahead, DIGITS);
        let index = ahead.strip_prefix('$').map(|rest| *text = rest).map(|()| number.parse().unwrap_or(0));
        let flags = leading(text, "-#+ 0,(<");
        let width = leading(text, DIGITS).parse().unwrap_or(0);
        let precision = match text.strip_prefix('.') {
            Some(rest) => {
                *text = rest;
                Some(leading(text, DIGITS).parse().ok()?)
            }
            None => None,
        };
        let conversion = text.chars().next()?;
        *text = &text[conversion.len_utf8()..];
        Some(Self { index, flags, width, precision, conversion })
    }

    fn write(&self, value: &Value<'_>, data_type: &Type) -> Result<String> {
        check_bytes(self.width.max(self.precision.unwrap_or(0)) as i128)?;
        let cut = |text: &str| text.chars().take(self.precision.unwrap_or(usize::MAX)).collect::<String>();
        let unsigned = value.integer() as u64 & u64::MAX >> (64 - data_type.bits());
        let body = match (self.conversion.to_ascii_lowercase(), value) {
            _ if self.flags.contains(['#', '(', '<']) || "aghtAGHT".contains(self.conversion) => {
                return Err(Error::unsupported(format!("`%{}{}` in a format", self.flags, self.conversion)));
            }
            ('b', _) => cut(if matches!(value, Value::Null | Value::Boolean(false)) { "false" } else { "true" }),
            (_, Value::Null) => cut("null"),
            ('s', Value::Integer(number)) => cut(&number.to_string()),
            ('s', Value::Decimal(digits)) => cut(&decimal::to_java_text(*digits, data_type.scale())),
            ('s', _) => cut(text::of(value, data_type, Zone::UTC)?.text()),
            ('d', Value::Integer(number)) if self.precision.is_none() => {
                self.signed(*number < 0, &number.unsigned_abs().to_string())
            }
            ('x', Value::Integer(_)) => self.signed(false, &format!("{unsigned:x}")),
            ('o', Value::Integer(_)) => self.signed(false, &format!("{unsigned:o}")),
            ('c', Value::Integer(code)) if let Some(c) = u32::try_from(*code).ok().and_then(char::from_u32) => c.into(),
            ('f' | 'e', Value::Float(number)) if !number.is_finite() => crate::number::float::to_text(*number),
            ('f' | 'e', Value::Float(_) | Value::Decimal(_)) => self.fraction(&written(value, data_type)),
            _ => {
                return Err(Error::bad_value(format!(
                    "`%{}` cannot write a value of type {data_type}",
                    self.conversion
                )));
            }
        };
        let body = if self.conversion.is_ascii_uppercase() { body.to_uppercase() } else { body };
        let padding = " ".repeat(self.width.saturating_sub(body.encode_utf16().count()));
        Ok(if self.flags.contains('-') { body + &padding } else { padding + &body })
    }

    fn fraction(&self, number: &Written) -> String {
        let precision = self.precision.unwrap_or(6);
        if self.conversion == 'f' {
            return self.signed(number.is_negative, &fixed(number, precision, Rounding::HalfUp));
        }
        let mut exponent = if number.digits.is_empty() { 0 } else { number.digits.len() as i32 - 1 - number.scale };
        let mantissa =
            |exponent| Written { is_negative: false, digits: number.digits.clone(), scale: number.scale + exponent };
        exponent += i32::from(fixed(&mantissa(exponent), precision, Rounding::HalfUp).starts_with("10"));
        self.signed(
            number.is_negative,
            &format!("{}e{exponent:+03}", fixed(&mantissa(exponent), precision, Rounding::HalfUp)),
        )
    }

    fn signed(&self, is_negative: bool, digits: &str) -> String {
        let digits = if self.flags.contains(',') { grouped(digits, 3) } else { digits.into() };
        let sign = if is_negative { Some('-') } else { ['+', ' '].into_iter().find(|sign| self.flags.contains(*sign)) };
        let zeros =
            if self.flags.contains('0') { self.width.saturating_sub(digits.len() + sign.iter().len()) } else { 0 };
        sign.into_iter().chain(std::iter::repeat_n('0', zeros)).chain(digits.chars()).collect()
    }
}

fn written(value: &Value<'_>, data_type: &Type) -> Written {
    let text = match value {
        Value::Float(number) => format!("{number:e}"),
        exact => decimal::to_text(exact.unscaled(), data_type.scale()),
    };
    Written::parse(&text).unwrap_or(Written { is_negative: false, digits: String::new(), scale: 0 })
}

/// The number's size, with this many digits after the point.
fn fixed(number: &Written, precision: usize, rounding: Rounding) -> String {
    let scale = number.scale.min(precision.try_into().unwrap_or(i32::MAX));
    let digits = number.at_scale(scale, rounding).unwrap_or(0).unsigned_abs().to_string();
    let zeros = if digits == "0" { 0 } else { (precision as i64 - i64::from(scale)) as usize };
    let mut text = digits + &"0".repeat(zeros);
    text.insert_str(0, &"0".repeat((precision + 1).saturating_sub(text.len())));
    if precision > 0 {
        text.insert(text.len() - precision, '.');
    }
    text
}

fn grouped(number: &str, size: usize) -> String {
    let whole = number.find('.').unwrap_or(number.len());
    let comma = |index: usize| (0 < index && index < whole && (whole - index).is_multiple_of(size)).then_some(',');
    number.char_indices().flat_map(|(index, c)| comma(index).into_iter().chain([c])).collect()
}

fn format_string(call: Call<'_>) -> Result<Expr> {
    let call = call.takes_many(1, &[Text, Any])?;
    let types: Vec<_> = call.arguments.iter().map(|argument| argument.data_type().clone()).collect();
    if let Some(other) =
        types.iter().find(|own| own.is_nested() || matches!(own, Type::Binary | Type::Fixed(_) | Type::Time))
    {
        return Err(
            Error::unsupported(format!("`{}` of a value of type {other}", call.name)).advise("CAST it to STRING")
        );
    }
    call.gives_for_all(Type::String, move |row| {
        let Some(format) = row[0].present().map(Value::text) else { return Ok(Value::Null) };
        let unfit = || Error::bad_value(format!("the format '{format}' does not fit its arguments"));
        let mut out = String::new();
        let mut rest = format;
        let mut next = 1..;
        while let Some((literal, after)) = rest.split_once('%') {
            out += literal;
            rest = after;
            match Specifier::read(&mut rest).ok_or_else(unfit)? {
                Specifier { conversion: '%', .. } => out.push('%'),
                Specifier { conversion: 'n', .. } => out.push('\n'),
                specifier => {
                    let index = specifier.index.or_else(|| next.next()).filter(|index| (1..row.len()).contains(index));
                    let index = index.ok_or_else(unfit)?;
                    out += &specifier.write(&row[index], &types[index])?;
                }
            }
        }
        Ok((out + rest).into())
    })
}

fn format_number(call: Call<'_>) -> Result<Expr> {
    let call = call.expects(2, &[Numeric, OneOf(&[Int, Text])])?;
    let own = call.type_of(0);
    call.gives(Type::String, move |row| {
        let pattern = match &row[1] {
            Value::Integer(..0) => return Ok(Value::Null),
            Value::Integer(digits) => format!("#,##0.{}", "0".repeat((*digits as usize).min(MAX_FRACTION_DIGITS))),
            text if text.text().is_empty() => "#,##0".into(),
            text => text.text().into(),
        };
        let (whole, fraction) = pattern.split_once('.').unwrap_or((&pattern, ""));
        let optional = fraction.trim_start_matches('0');
        if !whole.replace(',', "").trim_start_matches('#').chars().all(|c| c == '0') || optional.contains(|c| c != '#')
        {
            return Err(Error::unsupported(format!("the pattern '{pattern}' in `format_number`")));
        }
        let number = written(&row[0], &own);
        let mut text = match row[0] {
            Value::Float(number) if number.is_nan() => return Ok("NaN".into()),
            Value::Float(number) if number.is_infinite() => return Ok(if number < 0.0 { "-∞" } else { "∞" }.into()),
            // A double that reads as a half is a little above or below it.
            Value::Float(exact) if number.scale > fraction.len() as i32 => {
                format!("{:.*}", fraction.len(), exact.abs())
            }
            _ => fixed(&number, fraction.len(), Rounding::HalfEven),
        };
        let spare = text.chars().rev().take(optional.len()).take_while(|c| *c == '0').count();
        text.truncate(text.len() - spare);
        let text = text.trim_end_matches('.').trim_start_matches('0');
        let least = whole.matches('0').count().max(usize::from(text.is_empty() || !fraction.starts_with('0')));
        let text = "0".repeat(least.saturating_sub(text.find('.').unwrap_or(text.len()))) + text;
        let text = whole.rsplit_once(',').map_or(text.clone(), |(_, group)| grouped(&text, group.len().max(1)));
        Ok(format!("{}{text}", if number.is_negative { "-" } else { "" }).into())
    })
}
