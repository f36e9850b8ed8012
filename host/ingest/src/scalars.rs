//! Converts one value to a column's type, exactly or not at all.

use std::borrow::Cow;

use arrow::datatypes::{DataType, Date32Type, Field, TimeUnit};
use chrono::{NaiveTime, Timelike};
use serac_core::{Error, Result};

use crate::error::{Place, quoted};
use crate::notation::{self, Exact, Moment, is_non_finite};
use crate::row::Value;
use crate::spelling::Spelling;

pub(crate) const EXTENSION_KEY: &str = "ARROW:extension:name";
pub(crate) const UUID_EXTENSION: &str = "arrow.uuid";

pub(crate) const TOO_FINE: &str = "is finer than the column's microseconds; round it in the file";

/// A value that is not NULL, on its way into a column.
pub(crate) struct Scalar<'a> {
    pub value: &'a Value<'a>,
    pub place: &'a Place<'a>,
    pub spelling: &'a mut Spelling,
}

impl<'a> Scalar<'a> {
    fn text(&self) -> &'a str {
        self.value.text().trim()
    }

    fn refuse(&self, reason: &str) -> Error {
        self.place.error(format!("{} {reason}", quoted(self.text())))
    }

    pub fn boolean(&self) -> Result<bool> {
        let is_any = |words: [&str; 6]| words.iter().any(|word| self.text().eq_ignore_ascii_case(word));
        if is_any(["true", "t", "yes", "y", "on", "1"]) {
            Ok(true)
        } else if is_any(["false", "f", "no", "n", "off", "0"]) {
            Ok(false)
        } else {
            Err(self.refuse("is not a boolean; write true or false"))
        }
    }

    /// The value of any type that Arrow stores as an integer.
    pub fn integer(&mut self, data_type: &DataType) -> Result<i64> {
        match data_type {
            DataType::Int32 => self.whole::<i32>("INT").map(i64::from),
            DataType::Date32 => self.date(),
            DataType::Time64(_) => self.time(),
            DataType::Timestamp(unit, zone) => self.timestamp(*unit, zone.is_some()),
            _ => self.whole("BIGINT"),
        }
    }

    fn number(&mut self) -> Result<Cow<'a, str>> {
        self.spelling.number(self.value, self.place)?.ok_or_else(|| match self.spelling.input.options.decimal_mark {
            Some(_) if notation::is_number(self.text()) => self.refuse("does not agree with the decimalMark option"),
            _ => self.refuse("is not a number; correct it, or name it in nullValue=TEXT if it stands for NULL"),
        })
    }

    fn whole<T: TryFrom<i128> + std::str::FromStr>(&mut self, type_name: &str) -> Result<T> {
        if let Ok(value) = self.value.text().parse().or_else(|_| self.text().parse()) {
            return Ok(value);
        }
        let exact = Exact::of(&self.number()?);
        if exact.scale() > 0 {
            return Err(self.refuse(&format!("is not a whole number, as {type_name} needs")));
        }
        let value = exact.unscaled(0).and_then(|value| T::try_from(value).ok());
        value.ok_or_else(|| self.refuse(&format!("is out of range for {type_name}")))
    }

    pub fn decimal(&mut self, precision: u8, scale: i8) -> Result<i128> {
        if let Some(simple) = self.spelling.simple_number(self.value)
            && let Some(padding) = u32::try_from(scale).ok().and_then(|scale| scale.checked_sub(simple.decimals))
            && simple.digits() + padding <= precision.into()
        {
            return Ok(i128::from(simple.unscaled) * 10_i128.pow(padding));
        }
        let exact = Exact::of(&self.number()?);
        let fits = exact.whole_digits() <= i32::from(precision) - i32::from(scale);
        exact.unscaled(scale.into()).filter(|_| fits).ok_or_else(|| {
            let excess = if fits { "has more decimal places than" } else { "is out of range for" };
            self.refuse(&format!("{excess} DECIMAL({precision}, {scale})"))
        })
    }

    /// A single-precision value is widened, which is exact.
    pub fn float(&mut self, is_single: bool) -> Result<f64> {
        let safe_digits = if is_single { f32::DIGITS } else { f64::DIGITS };
        if self.spelling.simple_number(self.value).is_some_and(|simple| simple.digits() <= safe_digits) {
            let text = self.value.text();
            let parsed = if is_single { text.parse::<f32>().map(f64::from) } else { text.parse() };
            return parsed.map_err(|_| self.refuse("is not a number"));
        }
        let is_special = is_non_finite(self.text());
        let plain = if is_special { Cow::Borrowed(self.text()) } else { self.number()? };
        let parsed = if is_single { plain.parse::<f32>().map(f64::from) } else { plain.parse() };
        let value = parsed.map_err(|_| self.refuse("is not a number"))?;
        if is_special {
            return Ok(value);
        }
        let exact = Exact::of(&plain);
        let type_name = if is_single { "FLOAT" } else { "DOUBLE" };
        if value.is_infinite() || (value == 0.0 && !exact.is_zero()) {
            return Err(self.refuse(&format!("is out of range for {type_name}")));
        }
        let survives = if is_single {
            exact.survives_as(value as f32, f32::DIGITS as i32)
        } else {
            survives_as_double(&exact, value)
        };
        if !survives && !self.spelling.input.options.round_floats {
            return Err(self.refuse(&format!("would lose digits as a {type_name}; set roundFloats=true to round it")));
        }
        Ok(value)
    }

    fn moment(&mut self, advice: &str) -> Result<Moment> {
        self.spelling.moment(self.text(), self.place)?.ok_or_else(|| self.refuse(advice))
    }

    fn date(&mut self) -> Result<i64> {
        let moment = self.moment("is not a date; write it as 2024-01-31, or set dateFormat=PATTERN")?;
        if moment.utc() != Some(moment.date.and_time(NaiveTime::MIN)) || moment.time > Some(NaiveTime::MIN) {
            return Err(self.refuse("has a time of day or an offset, which a DATE would lose"));
        }
        Ok(Date32Type::from_naive_date(moment.date).into())
    }

    fn time(&self) -> Result<i64> {
        let time = notation::time(self.text()).ok_or_else(|| self.refuse("is not a time; write it as 23:59:00"))?;
        if !time.nanosecond().is_multiple_of(1000) {
            return Err(self.refuse(TOO_FINE));
        }
        Ok(i64::from(time.num_seconds_from_midnight()) * 1_000_000 + i64::from(time.nanosecond() / 1000))
    }

    fn timestamp(&mut self, unit: TimeUnit, has_zone: bool) -> Result<i64> {
        let advice = "is not a timestamp; write it as 2024-01-31 23:59:00, or set timestampFormat=PATTERN";
        let moment = self.moment(advice)?;
        if !has_zone && moment.offset.is_some_and(|offset| offset.local_minus_utc() != 0) {
            return Err(self.refuse("has an offset, which a column without a time zone would lose"));
        }
        let count = match moment.utc().map(|utc| utc.and_utc()) {
            Some(utc) if unit == TimeUnit::Nanosecond => utc.timestamp_nanos_opt(),
            Some(utc) if !utc.nanosecond().is_multiple_of(1000) => return Err(self.refuse(TOO_FINE)),
            utc => utc.map(|utc| utc.timestamp_micros()),
        };
        count.ok_or_else(|| self.refuse("is out of range for the column's timestamps"))
    }

    /// Bytes need a prefix, because bare text could be hexadecimal, base64 or the bytes themselves.
    pub fn bytes(&self, field: &Field) -> Result<Vec<u8>> {
        if field.metadata().get(EXTENSION_KEY).is_some_and(|name| name == UUID_EXTENSION) {
            let uuid = uuid::Uuid::try_parse(self.text()).map_err(|_| self.refuse("is not a UUID"))?;
            return Ok(uuid.as_bytes().to_vec());
        }
        let digit = |byte: &u8| char::from(*byte).to_digit(16).map(|digit| digit as u8);
        let byte = |pair: &[u8]| Some(digit(pair.first()?)? << 4 | digit(pair.get(1)?)?);
        let hex = self.text().strip_prefix("0x").or_else(|| self.text().strip_prefix("\\x"));
        let bytes: Option<Vec<u8>> = hex.and_then(|hex| hex.as_bytes().chunks(2).map(byte).collect());
        let bytes = bytes.ok_or_else(|| self.refuse("is not binary data; write it in hexadecimal, as 0x1f8b"))?;
        match field.data_type() {
            DataType::FixedSizeBinary(size) if bytes.len() != *size as usize => {
                Err(self.refuse(&format!("does not have the column's length of {size} bytes")))
            }
            _ => Ok(bytes),
        }
    }
}

pub(crate) fn survives_as_double(exact: &Exact, value: f64) -> bool {
    value.is_finite() && exact.survives_as(value, f64::DIGITS as i32)
}
