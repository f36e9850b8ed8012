//! Values that are written out.

use super::Parser;
use super::types::unit;
use super::words::{at_parameter, at_string, parameter, string};
use crate::number::decimal::{Rounding, Written};
use crate::syntax::ast::Form;
use crate::syntax::lexer::Kind;
use crate::time::interval::{Amounts, parse_span};
use crate::types::{MAX_PRECISION, Type};
use crate::value::Value;
use crate::{Error, Result};

const TYPED: [(&str, Type); 5] = [
    ("DATE", Type::Date),
    ("TIME", Type::Time),
    ("TIMESTAMP", Type::Timestamp),
    ("TIMESTAMP_LTZ", Type::Timestamp),
    ("TIMESTAMP_NTZ", Type::TimestampNtz),
];

/// `None` if what follows is no literal.
pub(super) fn literal(parser: &mut Parser<'_>) -> Result<Option<Form>> {
    let at = parser.here();
    let is_negative = parser.at("-");
    let precedes_text = is_string_ahead(parser, 1);
    let form = if let Kind::Number(digits, suffix) = parser.peek(usize::from(is_negative)).clone() {
        parser.index += 1 + usize::from(is_negative);
        let digits = if is_negative { format!("-{digits}") } else { digits };
        number(&digits, suffix)
            .ok_or_else(|| Error::invalid(format!("the number {digits}{suffix} does not fit its type")).at(at))?
    } else if at_parameter(parser) {
        parameter(parser)?
    } else if at_string(parser) {
        Form::Literal(string(parser)?.into(), Type::String)
    } else if let Some(word) = parser.any_of(&["NULL", "TRUE", "FALSE"]) {
        if word == "NULL" {
            Form::Literal(Value::Null, Type::Null)
        } else {
            Form::Literal((word == "TRUE").into(), Type::Boolean)
        }
    } else if parser.at("INTERVAL") && is_amount_ahead(parser, 1) {
        parser.advance();
        interval(parser).map_err(|error| error.at(at))?
    } else if precedes_text && let Some((_, own)) = TYPED.into_iter().find(|(word, _)| parser.words(word)) {
        Form::Typed(own, string(parser)?)
    } else if matches!(parser.peek(1), Kind::Text(_)) && parser.words("X") {
        let digits = string(parser)?;
        let bytes = hex::decode(format!("{}{digits}", "0".repeat(digits.len() % 2)));
        Form::Literal(
            bytes.map_err(|_| Error::invalid(format!("'{digits}' is not hexadecimal")).at(at))?.into(),
            Type::Binary,
        )
    } else {
        return Ok(None);
    };
    Ok(Some(form))
}

/// In `date:key`, the colon begins a path.
fn is_string_ahead(parser: &Parser<'_>, ahead: usize) -> bool {
    let is_apart = ahead == 0 || parser.token(ahead - 1).bytes.end < parser.token(ahead).bytes.start;
    matches!(parser.peek(ahead), Kind::Text(_))
        || (is_apart && parser.is_ahead(ahead, ":") && parser.is_name_ahead(ahead + 1))
}

fn number(digits: &str, suffix: &str) -> Option<Form> {
    let whole = |own: Type| {
        digits
            .parse()
            .ok()
            .filter(|number| own.wrapped(*number) == *number)
            .map(|number| Form::Literal(number.into(), own))
    };
    let float = |number: Option<f64>, own| {
        number.filter(|number| number.is_finite()).map(|number| Form::Literal(number.into(), own))
    };
    let decimal = || {
        let written = Written::parse(digits)?;
        let (precision, scale) =
            Some(written.precision_and_scale()).filter(|(precision, _)| *precision <= MAX_PRECISION.into())?;
        let digits = written.at_scale(scale as i32, Rounding::Down)?;
        Some(Form::Literal(Value::Decimal(digits), Type::Decimal(precision as u8, scale as u8)))
    };
    match suffix {
        "Y" => whole(Type::TinyInt),
        "S" => whole(Type::SmallInt),
        "L" => whole(Type::BigInt),
        "F" if digits.parse::<f64>().ok()?.abs() > f32::MAX.into() => None,
        "F" => float(digits.parse::<f32>().ok().map(f64::from), Type::Float),
        "BD" => decimal(),
        _ if suffix == "D" || digits.contains(['e', 'E']) => float(digits.parse().ok(), Type::Double),
        _ => whole(Type::Int).or_else(|| whole(Type::BigInt)).or_else(decimal),
    }
}

fn is_amount_ahead(parser: &Parser<'_>, ahead: usize) -> bool {
    let has_sign = parser.is_any_ahead(ahead, &["+", "-"]);
    let value = ahead + usize::from(has_sign);
    let is_value = matches!(parser.peek(value), Kind::Number(_, "")) || is_string_ahead(parser, value);
    let unit = value + 1 + usize::from(parser.is_ahead(value, ":"));
    let has_unit = matches!(parser.peek(unit), Kind::Word(word) if Amounts::unit(word).is_some());
    // The first amount needs no unit, so that the error is about that.
    is_value && (has_unit || (ahead == 1 && !has_sign))
}

fn amount(parser: &mut Parser<'_>) -> Result<String> {
    let is_negative = parser.any_of(&["+", "-"]) == Some("-");
    let text = if at_string(parser) { string(parser)? } else { parser.advance().to_string() };
    let text = text.trim();
    Ok(match text.strip_prefix('-') {
        _ if !is_negative => text.into(),
        Some(unsigned) => unsigned.into(),
        None => format!("-{}", text.trim_start_matches('+')),
    })
}

fn interval(parser: &mut Parser<'_>) -> Result<Form> {
    let is_text = at_string(parser);
    let mut value = amount(parser)?;
    let unfit = |value: &str| Error::invalid(format!("'{value}' is no interval of its units"));
    if parser.is_ahead(1, "TO")
        && let Some(first) = unit(parser)
    {
        parser.advance();
        let last = unit(parser).ok_or_else(|| parser.expected("a unit such as SECOND"))?;
        let own = Type::interval(first, last).filter(|_| first != last).ok_or_else(|| unfit(&value))?;
        return Ok(Form::Literal(parse_span(&value, first, last).ok_or_else(|| unfit(&value))?.into(), own));
    }
    let mut amounts = Amounts::default();
    loop {
        match parser.peek(0).clone() {
            Kind::Word(word) if Amounts::unit(&word).is_some() => {
                amounts.add(&value, &word).ok_or_else(|| unfit(&value))?
            }
            _ if is_text => {
                amounts = Amounts::parse(&value).ok_or_else(|| unfit(&value))?;
                break;
            }
            _ => return Err(parser.expected("a unit such as DAYS")),
        }
        parser.advance();
        if !is_amount_ahead(parser, 0) {
            break;
        }
        value = amount(parser)?;
    }
    let mixed =
        || Error::invalid("an interval cannot be this long, or mix months with days or time; add two intervals");
    amounts.span().map(|(span, own)| Form::Literal(span.into(), own)).ok_or_else(mixed)
}
