//! `to_json`.

use base64::Engine;

use super::tree::write_text;
use crate::functions::encodings::BASE64;
use crate::functions::schemas::Options;
use crate::number::decimal;
use crate::types::Type;
use crate::value::Value;
use crate::{Error, Result};

/// For other keys, Spark writes its own inner form.
pub fn check(data_type: &Type) -> Result<()> {
    let is_plain = |key: &Type| key.is_numeric() || matches!(key, Type::String | Type::Boolean | Type::Null);
    if data_type.contains(&|part| matches!(part, Type::Map(key, _) if !is_plain(key))) {
        return Err(Error::unsupported("`to_json` of a map whose keys are not text or numbers"));
    }
    Ok(())
}

pub fn value(given: &Value<'_>, data_type: &Type, options: &Options, out: &mut String) -> Result<()> {
    let entry = |key: &str, given: &Value<'_>, data_type: &Type, out: &mut String| {
        out.extend((!out.ends_with('{')).then_some(','));
        _ = write_text(key, out);
        out.push(':');
        value(given, data_type, options, out)
    };
    match (given, data_type) {
        (Value::Null, _) => *out += "null",
        (Value::List(items), Type::Array(element)) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                value(item, element, options, out)?;
            }
            out.push(']');
        }
        (Value::List(items), _) => {
            out.push('{');
            let keeps_nulls = options.is("ignorenullfields", false);
            for (item, member) in
                items.iter().zip(data_type.members()).filter(|(item, _)| keeps_nulls || !item.is_null())
            {
                entry(&member.name, item, &member.data_type, out)?;
            }
            out.push('}');
        }
        (Value::Map(entries), _) => {
            out.push('{');
            for (key, item) in entries {
                entry(&options.write(key, &data_type.key())?, item, &data_type.element(), out)?;
            }
            out.push('}');
        }
        (Value::Decimal(digits), _) => *out += &decimal::to_java_text(*digits, data_type.scale()),
        (Value::Bytes(bytes), Type::Binary | Type::Fixed(_)) => _ = write_text(&BASE64.encode(bytes), out),
        _ if (data_type.is_numeric() && given.float().is_finite()) || *data_type == Type::Boolean => {
            *out += &options.write(given, data_type)?
        }
        _ => _ = write_text(&options.write(given, data_type)?, out),
    }
    Ok(())
}
