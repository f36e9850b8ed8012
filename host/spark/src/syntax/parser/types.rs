//! The names of types.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Field};
use serac_core::types::{COMMENT_KEY, map_type};

use super::Parser;
use super::words::{identifier, list, number, separated, string};
use crate::types::{MAX_PRECISION, Type, Unit};
use crate::{Error, Result};

/// A field of the type that follows. A struct's members may be required, and may have comments.
pub fn data_type(parser: &mut Parser<'_>, name: &str) -> Result<Field> {
    let nested = match parser.any_of(&["ARRAY <", "MAP <", "STRUCT <", "STRUCT <>"]) {
        None => return Ok(flat(parser)?.field(name)),
        Some("STRUCT <>") => return Ok(Type::Struct([].into()).field(name)),
        Some("ARRAY <") => DataType::List(parser.nested(|parser| data_type(parser, "item"))?.into()),
        Some("MAP <") => {
            let key = parser.nested(|parser| data_type(parser, "key"))?;
            parser.require(",")?;
            map_type(key, parser.nested(|parser| data_type(parser, "value"))?)
        }
        Some(_) => parser.nested(columns_as_struct)?.data_type().clone(),
    };
    parser.require(">")?;
    Ok(Field::new(name, nested, true))
}

pub fn columns_as_struct(parser: &mut Parser<'_>) -> Result<Field> {
    Ok(Field::new_struct("", separated(parser, ",", member)?, true))
}

pub(super) fn member(parser: &mut Parser<'_>) -> Result<Field> {
    let name = identifier(parser)?;
    parser.words(":");
    let field = data_type(parser, &name)?.with_nullable(!parser.words("NOT NULL"));
    let comment = parser.after("COMMENT", string)?.map(|text| (COMMENT_KEY.to_string(), text));
    let metadata: HashMap<_, _> = field.metadata().clone().into_iter().chain(comment).collect();
    Ok(field.with_metadata(metadata))
}

pub(super) fn unit(parser: &mut Parser<'_>) -> Option<Unit> {
    Unit::ALL.into_iter().find(|unit| parser.words(unit.name()))
}

fn flat(parser: &mut Parser<'_>) -> Result<Type> {
    let at = parser.here();
    let name = if parser.is_name_ahead(0) {
        identifier(parser)?.to_uppercase()
    } else {
        return Err(parser.expected("a type"));
    };
    let sizes: Vec<u32> = if parser.at("(") { list(parser, number)? } else { Vec::new() };
    let decimal = |precision: u32, scale: u32| {
        let fits = (1..=MAX_PRECISION.into()).contains(&precision) && scale <= precision;
        fits.then_some(Type::Decimal(precision as u8, scale as u8))
    };
    let known = match (name.as_str(), &sizes[..]) {
        ("BOOLEAN" | "BOOL", []) => Some(Type::Boolean),
        ("TINYINT" | "BYTE", []) => Some(Type::TinyInt),
        ("SMALLINT" | "SHORT", []) => Some(Type::SmallInt),
        ("INT" | "INTEGER", []) => Some(Type::Int),
        ("BIGINT" | "LONG", []) => Some(Type::BigInt),
        ("FLOAT" | "REAL", []) => Some(Type::Float),
        ("DOUBLE", []) => {
            parser.words("PRECISION");
            Some(Type::Double)
        }
        ("DECIMAL" | "DEC" | "NUMERIC", []) => decimal(10, 0),
        ("DECIMAL" | "DEC" | "NUMERIC", &[precision]) => decimal(precision, 0),
        ("DECIMAL" | "DEC" | "NUMERIC", &[precision, scale]) => decimal(precision, scale),
        ("STRING", []) | ("VARCHAR" | "CHAR" | "CHARACTER", [] | [_]) => Some(Type::String),
        ("BINARY", []) => Some(Type::Binary),
        ("FIXED", &[length @ 1..=65_535]) => Some(Type::Fixed(length as i32)),
        ("UUID", []) => Some(Type::Uuid),
        ("DATE", []) => Some(Type::Date),
        ("TIME", [] | [6]) => Some(Type::Time),
        ("TIMESTAMP", []) if parser.words("WITHOUT TIME ZONE") => Some(Type::TimestampNtz),
        ("TIMESTAMP" | "TIMESTAMP_LTZ", []) => {
            parser.words("WITH LOCAL TIME ZONE");
            Some(Type::Timestamp)
        }
        ("TIMESTAMP_NTZ", []) => Some(Type::TimestampNtz),
        ("TIMESTAMP_NS", []) => Some(Type::TimestampNs),
        ("TIMESTAMP_NTZ_NS", []) => Some(Type::TimestampNtzNs),
        ("VOID", []) => Some(Type::Null),
        ("INTERVAL", []) => match unit(parser) {
            Some(first) if parser.words("TO") => {
                unit(parser).filter(|last| *last != first).and_then(|last| Type::interval(first, last))
            }
            Some(only) => Type::interval(only, only),
            None => Some(Type::Interval),
        },
        _ => None,
    };
    if parser.at("COLLATE") {
        return Err(parser.refuse(""));
    }
    let sizes = if sizes.is_empty() { String::new() } else { format!("{sizes:?}").replace('[', "(").replace(']', ")") };
    known.ok_or_else(|| Error::unsupported(format!("the type {name}{sizes}")).at(at))
}
