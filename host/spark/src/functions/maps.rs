//! Functions of maps.

use std::collections::HashSet;

use super::patterns::Regex;
use super::{Call, Definition};
use crate::cast::text::shown;
use crate::expr::Expr;
use crate::time::Zone;
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::types::coercion::{Widening, common_element};
use crate::value::Value;
use crate::{Error, Result};

pub const FUNCTIONS: &[Definition] = &[
    ("map", |call| {
        let count = call.len();
        if count % 2 == 1 {
            return Err(call.invalid("needs a value for each key"));
        }
        let (call, key) = call.unifying((0..count).step_by(2), Widening::Text)?;
        let (call, value) = call.unifying((1..count).step_by(2), Widening::Text)?;
        call.gives_for_all(map_type(&key, value)?, move |row| {
            map_of(row.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())), &key)
        })
    }),
    ("map_from_arrays", |call| {
        let call = call.expects(2, &[Array, Array])?;
        let key = call.type_of(0).element();
        let result = map_type(&key, call.type_of(1).element())?;
        call.gives(result, move |row| {
            if row[0].list().len() != row[1].list().len() {
                return Err(Error::bad_value("a map needs as many values as keys"));
            }
            map_of(row[0].list().iter().cloned().zip(row[1].list().iter().cloned()), &key)
        })
    }),
    ("map_from_entries", |call| {
        let call = call.counted(1..=1)?.requiring(0, Array)?;
        let entry = call.type_of(0).element();
        let [key, value] = entry.members() else { return Err(call.mismatch()) };
        let key = key.data_type.clone();
        call.gives(map_type(&key, value.data_type.clone())?, move |row| match row[0].list() {
            entries if entries.contains(&Value::Null) => Ok(Value::Null),
            entries => map_of(entries.iter().map(|entry| (entry.list()[0].clone(), entry.list()[1].clone())), &key),
        })
    }),
    ("map_concat", |call| {
        let count = call.len();
        let call = (0..count).try_fold(call, |call, index| call.requiring(index, Map))?;
        let (call, shared) = call.unifying(0..count, Widening::Text)?;
        let result = if count == 0 { Type::map(Type::String, Type::String) } else { shared };
        let key = result.key();
        // Spark computes all the maps, also beside a NULL.
        call.gives_for_all(result, move |row| {
            if row.iter().any(Value::is_null) {
                return Ok(Value::Null);
            }
            map_of(row.iter().flat_map(Value::entries).cloned(), &key)
        })
    }),
    ("str_to_map", |call| {
        let call = call.counted(1..=3)?.defaulting(1, Expr::text(",")).defaulting(2, Expr::text(":"));
        let call = (0..3).try_fold(call, |call, index| call.expecting(index, Text))?;
        let between_pairs = call.compiled(1, Regex::new)?;
        let within_pair = call.compiled(2, Regex::new)?;
        call.gives(Type::map(Type::String, Type::String), move |row| {
            let pairs = between_pairs.with(&row[1], |regex| regex.split(row[0].text(), -1))?;
            let pairs = pairs.into_iter().map(|pair| within_pair.with(&row[2], |regex| regex.split(pair, 2)));
            let pairs = pairs.collect::<Result<Vec<_>>>()?;
            map_of(pairs.iter().map(|parts| (parts[0].into(), parts.get(1).copied().into())), &Type::String)
        })
    }),
    ("map_keys", |call| {
        let result = Type::array(call.type_of(0).key());
        of_map(call)?.gives(result, |row| Ok(row[0].entries().iter().map(|(key, _)| key.clone()).collect()))
    }),
    ("map_values", |call| {
        let result = Type::array(call.type_of(0).element());
        of_map(call)?.gives(result, |row| Ok(row[0].entries().iter().map(|(_, value)| value.clone()).collect()))
    }),
    ("map_entries", |call| {
        let entry = Type::structure([("key", call.type_of(0).key()), ("value", call.type_of(0).element())]);
        of_map(call)?.gives(Type::array(entry), |row| {
            Ok(row[0].entries().iter().map(|(key, value)| Value::List(vec![key.clone(), value.clone()])).collect())
        })
    }),
    ("map_contains_key", |call| {
        let call = call.counted(2..=2)?.requiring(0, Map)?;
        if call.type_of(1) == Type::Null {
            return Err(call.mismatch());
        }
        with_key(call, Widening::Decimals)?
            .gives(Type::Boolean, |row| Ok(row[0].entries().iter().any(|(key, _)| *key == row[1]).into()))
    }),
];

fn of_map(call: Call<'_>) -> Result<Call<'_>> {
    call.expects(1, &[Map])
}

/// Brings the first argument's keys and the second argument to one type.
pub(super) fn with_key(call: Call<'_>, widening: Widening) -> Result<Call<'_>> {
    let key = common_element(&call.type_of(0).key(), &call.type_of(1), widening).ok_or_else(|| call.mismatch())?;
    let map = Type::map(key.clone(), call.type_of(0).element());
    call.casting(0, &map).casting(1, &key).ordering(&key)
}

pub(super) fn map_type(key: &Type, value: Type) -> Result<Type> {
    if key.has_map() { Err(Error::invalid("a map's key cannot hold a map")) } else { Ok(Type::map(key.clone(), value)) }
}

pub(super) fn map_of<'a>(entries: impl Iterator<Item = (Value<'a>, Value<'a>)>, key_type: &Type) -> Result<Value<'a>> {
    let entries: Vec<_> = entries.map(|(key, value)| (key.normalised(), value)).collect();
    let mut seen = HashSet::new();
    match entries.iter().map(|(key, _)| key).find(|key| key.is_null() || !seen.insert(*key)) {
        Some(Value::Null) => Err(Error::bad_value("a map's key cannot be NULL")),
        Some(key) => Err(Error::bad_value(format!("a map has the key {} twice", shown(key, key_type, Zone::UTC)))),
        None => Ok(Value::Map(entries)),
    }
}
