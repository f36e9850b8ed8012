//! A partition value as Java's library shows it to people.

use arrow::datatypes::Date32Type;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, Timelike};
use iceberg::spec::{PrimitiveLiteral, PrimitiveType, Transform};
use uuid::Uuid;

/// `None` where it is the text that a CAST gives. `primitive` is the type of the transform's result.
pub fn human_text(transform: Transform, primitive: &PrimitiveType, value: &PrimitiveLiteral) -> Option<String> {
    use PrimitiveLiteral::{Binary, Int, Long, UInt128};
    Some(match (transform, primitive, value) {
        (Transform::Year, _, Int(years)) => format!("{:04}", 1970 + i64::from(*years)),
        (Transform::Month, _, Int(months)) => {
            format!("{:04}-{:02}", 1970 + months.div_euclid(12), months.rem_euclid(12) + 1)
        }
        (Transform::Day, _, Int(days)) => Date32Type::to_naive_date_opt(*days)?.to_string(),
        (Transform::Hour, _, Int(hours)) => {
            DateTime::from_timestamp(i64::from(*hours) * 3600, 0)?.format("%Y-%m-%d-%H").to_string()
        }
        (_, PrimitiveType::Time, Long(micros)) => {
            let time = DateTime::from_timestamp_micros(*micros)?.time();
            let is_whole_minute = time.second() == 0 && time.nanosecond() == 0;
            time.format(if is_whole_minute { "%H:%M" } else { "%H:%M:%S%.f" }).to_string()
        }
        (_, PrimitiveType::Timestamp, Long(micros)) => iso(DateTime::from_timestamp_micros(*micros)?),
        (_, PrimitiveType::Timestamptz, Long(micros)) => iso(DateTime::from_timestamp_micros(*micros)?) + "+00:00",
        (_, PrimitiveType::TimestampNs, Long(nanos)) => iso(DateTime::from_timestamp_nanos(*nanos)),
        (_, PrimitiveType::TimestamptzNs, Long(nanos)) => iso(DateTime::from_timestamp_nanos(*nanos)) + "+00:00",
        (_, _, UInt128(uuid)) => Uuid::from_u128(*uuid).to_string(),
        (_, _, Binary(bytes)) => BASE64_STANDARD.encode(bytes),
        _ => return None,
    })
}

fn iso(time: DateTime<chrono::Utc>) -> String {
    let text = time.format("%Y-%m-%dT%H:%M:%S%.9f").to_string();
    text.trim_end_matches('0').trim_end_matches('.').into()
}
