//! `schema_of_json`.

use std::collections::BTreeMap;

use super::tree::Json;
use crate::types::coercion::{Widening, common};
use crate::types::{MAX_PRECISION, Type, quoted};

pub fn schema(sample: &Json<'_>, all_text: bool) -> String {
    let inferred = type_of(sample, all_text);
    let shown = |data_type: &Type| written(data_type).unwrap_or_else(|| "STRUCT<>".into());
    match &inferred {
        Type::Array(element) => format!("ARRAY<{}>", shown(element)),
        other => shown(other),
    }
}

#[recursive::recursive]
fn type_of(json: &Json<'_>, all_text: bool) -> Type {
    match json {
        Json::Null => Type::Null,
        Json::Text(text) if text.is_empty() => Type::Null,
        Json::Array(items) => Type::array(items.iter().map(|item| type_of(item, all_text)).fold(Type::Null, merged)),
        Json::Object(entries) => {
            // A key that repeats within one object is a member each time.
            let mut members: Vec<_> =
                entries.iter().map(|(key, value)| (key.to_string(), type_of(value, all_text))).collect();
            members.sort_by(|(a, _), (b, _)| a.cmp(b));
            Type::structure(members)
        }
        _ if all_text => Type::String,
        Json::Text(_) => Type::String,
        Json::Boolean(_) => Type::Boolean,
        Json::Whole(digits) if digits.parse::<i64>().is_ok() => Type::BigInt,
        Json::Whole(digits) => match digits.trim_start_matches('-').len() {
            count if count <= usize::from(MAX_PRECISION) => Type::Decimal(count as u8, 0),
            _ => Type::Double,
        },
        Json::Fraction(_) => Type::Double,
    }
}

fn structure(members: impl Iterator<Item = (String, Type)>) -> Type {
    let mut by_name = BTreeMap::new();
    for (name, data_type) in members {
        let earlier = by_name.remove(&name).unwrap_or(Type::Null);
        by_name.insert(name, merged(earlier, data_type));
    }
    Type::structure(by_name)
}

fn merged(a: Type, b: Type) -> Type {
    match (&a, &b) {
        (Type::Array(_), Type::Array(_)) => Type::array(merged(a.element(), b.element())),
        (Type::Struct(a), Type::Struct(b)) => {
            structure(a.iter().chain(b.iter()).map(|member| (member.name.clone(), member.data_type.clone())))
        }
        _ => common(&a, &b, Widening::Decimals).unwrap_or(Type::String),
    }
}

/// `None` for a struct with nothing in it, which is left out.
fn written(data_type: &Type) -> Option<String> {
    match data_type {
        Type::Null => Some("STRING".into()),
        Type::Array(element) => Some(format!("ARRAY<{}>", written(element)?)),
        Type::Struct(members) => {
            let named = members.iter().filter(|member| !member.name.is_empty());
            let shown =
                named.filter_map(|member| Some(format!("{}: {}", quoted(&member.name), written(&member.data_type)?)));
            let shown: Vec<_> = shown.collect();
            (!shown.is_empty()).then(|| format!("STRUCT<{}>", shown.join(", ")))
        }
        other => Some(other.to_string().to_uppercase()),
    }
}
