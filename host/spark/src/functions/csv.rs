//! `from_csv` and `to_csv`, for one line in which a backslash escapes a quote.

use super::schemas::{Options, schema_of};
use super::{Call, Definition};
use crate::cast::convert;
use crate::time::{Purpose, Zone};
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::value::Value;
use crate::{Error, Result};

const OPTIONS: &[&str] = &["sep", "delimiter", "nullvalue"];

pub const FUNCTIONS: &[Definition] = &[
    ("from_csv", |call| {
        let call = call.counted(2..=3)?.expecting(0, Text)?;
        let schema = flat(&call, schema_of(&call)?)?;
        let options = Options::of(&call, 2, OPTIONS, Purpose::Parse)?;
        call.gives(schema.clone(), move |row| {
            let cells = cells(row[0].text(), separator(&options))?;
            let values = cells.iter().zip(schema.parts()).map(|(cell, own)| read(cell, own, &options));
            let values = values.collect::<Result<Vec<_>>>()?;
            let is_whole = cells.len() == schema.members().len() && values.iter().all(Option::is_some);
            let record = values.into_iter().collect();
            if is_whole { Ok(record) } else { options.malformed(row[0].text(), record, &schema) }
        })
    }),
    ("to_csv", |call| {
        let call = call.counted(1..=2)?.expecting(0, Struct)?;
        let schema = flat(&call, call.type_of(0))?;
        let options = Options::of(&call, 1, OPTIONS, Purpose::Format)?;
        call.gives(Type::String, move |row| {
            let cell = |(value, own): (&Value<'_>, &Type)| match value {
                Value::Null => Ok(options.get("nullvalue").unwrap_or_default().into()),
                _ => Ok(written(crate::time::text::trimmed(&options.write(value, own)?), separator(&options))),
            };
            Ok(row[0]
                .list()
                .iter()
                .zip(schema.parts())
                .map(cell)
                .collect::<Result<Vec<_>>>()?
                .join(separator(&options))
                .into())
        })
    }),
];

fn flat(call: &Call<'_>, schema: Type) -> Result<Type> {
    let is_plain = |own: &&Type| own.is_atomic() && !matches!(own, Type::Binary | Type::Fixed(_));
    match schema.parts().into_iter().find(|own| !is_plain(own) && **own != Type::Null) {
        _ if !Struct.accepts(&schema) => Err(call.invalid("needs a struct")),
        Some(other) => Err(Error::unsupported(format!("`{}` of a member of type {other}", call.name))),
        None => Ok(schema),
    }
}

fn separator(options: &Options) -> &str {
    options.get("sep").or(options.get("delimiter")).filter(|own| !own.is_empty()).unwrap_or(",")
}

fn cells(line: &str, separator: &str) -> Result<Vec<String>> {
    let refuse = || Error::unsupported("`from_csv` of text with a line break, a stray quote or a backslash in quotes");
    let mut cells = Vec::new();
    let mut rest = Some(line).filter(|_| !line.contains(['\n', '\r'])).ok_or_else(refuse)?;
    loop {
        let (cell, after) = match rest.strip_prefix('"') {
            Some(quoted) => {
                let end = quoted
                    .match_indices('"')
                    .map(|(at, _)| at)
                    .find(|at| !quoted[..*at].ends_with('\\'))
                    .ok_or_else(refuse)?;
                let cell = Some(quoted[..end].replace("\\\"", "\"")).filter(|cell| !cell.contains('\\'));
                (cell.ok_or_else(refuse)?, &quoted[end + 1..])
            }
            None => {
                let (cell, after) = rest.split_at(rest.find(separator).unwrap_or(rest.len()));
                (cell.into(), after)
            }
        };
        cells.push(cell);
        if after.is_empty() {
            return Ok(cells);
        }
        rest = after.strip_prefix(separator).ok_or_else(refuse)?;
    }
}

fn read(cell: &str, data_type: &Type, options: &Options) -> Result<Option<Value<'static>>> {
    let cast = |text: &str| convert(&text.into(), &Type::String, data_type, Zone::UTC).map(|value| value.owned());
    Ok(match data_type {
        _ if cell.is_empty() || Some(cell) == options.get("nullvalue") => Some(Value::Null),
        Type::Boolean => cell.to_ascii_lowercase().parse::<bool>().ok().map(Value::from),
        Type::String | Type::Float | Type::Double => cast(cell),
        Type::Decimal(..) if cell.trim() == cell => cast(&cell.replace(',', "")),
        _ if data_type.is_numeric() => cast(cell).filter(|_| cell.trim() == cell),
        _ => options.read(cell, data_type)?,
    })
}

fn written(text: &str, separator: &str) -> String {
    if text.is_empty() || text.contains(separator) || text.contains(['"', '\n', '\r']) {
        return format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    }
    text.into()
}
