//! Any value as text.

use uuid::Uuid;

use super::flat::micros_of;
use crate::number::{decimal, float};
use crate::time::Zone;
use crate::time::interval::{interval_text, span_text};
use crate::time::text::{date_text, time_text, timestamp_text};
use crate::types::Type;
use crate::value::Value;
use crate::{Error, Result};

/// Spark's strings may hold any bytes. Arrow's and Iceberg's may not.
pub fn utf8(bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|_| not_utf8())
}

fn not_utf8() -> Error {
    Error::unsupported("text that is not valid UTF-8").advise("use hex, base64 or decode on the bytes")
}

/// What `CAST(value AS STRING)` gives.
pub fn of<'a>(value: &'a Value<'a>, data_type: &Type, zone: Zone) -> Result<Value<'a>> {
    let inner = |part: &Value<'_>, data_type: &Type| {
        Ok(of(part, data_type, zone)?.present().map_or("null", Value::text).to_string())
    };
    let text = match (value, data_type) {
        (Value::Null, _) => return Ok(Value::Null),
        (Value::Text(text), _) => return Ok(Value::from(&**text)),
        (Value::Bytes(bytes), Type::Uuid) => Uuid::from_slice(bytes).unwrap_or_default().to_string(),
        (Value::Bytes(bytes), _) => return Ok(str::from_utf8(bytes).map_err(|_| not_utf8())?.into()),
        (Value::Boolean(truth), _) => truth.to_string(),
        (Value::Float(number), Type::Float) => float::to_text(*number as f32),
        (Value::Float(number), _) => float::to_text(*number),
        (Value::Decimal(digits), _) => decimal::to_text(*digits, data_type.scale()),
        (Value::Interval(interval), _) => interval_text(*interval),
        (Value::Integer(number), _) => counted(*number, data_type, zone),
        (Value::List(items), _) => {
            let items = items.iter().zip(data_type.parts().into_iter().cycle()).map(|(item, part)| inner(item, part));
            let inside = items.collect::<Result<Vec<_>>>()?.join(", ");
            if let Type::Array(_) = data_type { format!("[{inside}]") } else { format!("{{{inside}}}") }
        }
        (Value::Map(entries), _) => {
            let entry = |(key, value): &(Value<'_>, Value<'_>)| {
                Ok(format!("{} -> {}", inner(key, &data_type.key())?, inner(value, &data_type.element())?))
            };
            format!("{{{}}}", entries.iter().map(entry).collect::<Result<Vec<_>>>()?.join(", "))
        }
    };
    Ok(text.into())
}

fn counted(number: i64, data_type: &Type, zone: Zone) -> String {
    match data_type {
        Type::Date => date_text(number),
        Type::Time => time_text(number, 0),
        Type::YearMonth(first, last) | Type::DayTime(first, last) => span_text(number, *first, *last),
        _ if data_type.is_timestamp() => {
            let (micros, nanos) = micros_of(number, data_type);
            timestamp_text(micros, nanos, if data_type.is_zoned() { zone } else { Zone::UTC })
        }
        _ => number.to_string(),
    }
}

/// For a person to read. Bytes are in hexadecimal.
pub fn shown(value: &Value<'_>, data_type: &Type, zone: Zone) -> String {
    match value {
        Value::Null => "NULL".into(),
        Value::Bytes(bytes) if *data_type != Type::Uuid => format!("0x{}", hex::encode(bytes)),
        _ => of(value, data_type, zone).map_or_else(|_| "...".into(), |text| text.text().into()),
    }
}
