//! Making structs, and taking parts of nested values.

use std::sync::Arc;

use arrow::array::StructArray;
use arrow::datatypes::DataType;
use serac_core::ErrorKind;
use serac_core::names::suggestion;

use super::arrays::index_of;
use super::maps::with_key;
use super::{Call, Definition, Environment};
use crate::cast::member_of;
use crate::expr::{Expr, Function, Nulls};
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::types::coercion::{Widening, is_storable};
use crate::value::Value;
use crate::{Error, Result};

pub const FUNCTIONS: &[Definition] = &[
    ("struct", |call| {
        let named = |(index, value): (usize, Expr)| (format!("col{}", index + 1), value);
        Ok(structure(call.arguments.into_iter().enumerate().map(named).collect()))
    }),
    ("named_struct", |call| {
        let named = |index: usize| match (call.constant(index)?, call.arguments.get(index + 1)) {
            (Value::Text(name), Some(value)) => Ok((name.into_owned(), value.clone())),
            _ => Err(call.invalid("takes names and values in turn")),
        };
        Ok(structure((0..call.len()).step_by(2).map(named).collect::<Result<_>>()?))
    }),
    ("element_at try_element_at", |call| {
        let call = call.counted(2..=2)?.requiring(0, OneOf(&[Array, Map]))?;
        if Map.accepts(&call.type_of(0)) {
            return value_of_key(with_key(call, Widening::Tightest)?);
        }
        if !matches!(call.type_of(1), Type::TinyInt | Type::SmallInt | Type::Int) {
            return Err(call.mismatch());
        }
        let is_try = call.is_try();
        let result = call.type_of(0).element();
        Ok(Expr::by_row(call.name, call.arguments, result, Nulls::Strict, move |row| {
            match index_of(row[1].integer(), row[0].list().len())? {
                Some(index) => Ok(row[0].list()[index].clone()),
                None if is_try => Ok(Value::Null),
                None => Err(outside(row)),
            }
        }))
    }),
];

pub fn structure(members: Vec<(String, Expr)>) -> Expr {
    let result = Type::structure(members.iter().map(|(name, value)| (name, value.data_type().clone())));
    let fields = if let DataType::Struct(fields) = result.arrow() { fields } else { [].into() };
    let mut function = Function::of_arrays("struct", move |members, rows| {
        let members = members.iter().map(|member| member.to_array(rows)).collect::<Result<_>>()?;
        Ok(Arc::new(StructArray::try_new_with_length(fields.clone(), members, None, rows)?))
    });
    function.can_fail = false;
    function.call(members.into_iter().map(|(_, value)| value).collect(), result)
}

/// The member at this index of a struct, or of each struct in an array.
pub fn member(value: &Expr, index: usize) -> Expr {
    let is_array = Array.accepts(value.data_type());
    let parent = if is_array { value.data_type().element() } else { value.data_type().clone() };
    let own = &parent.members()[index];
    let arguments = vec![value.clone(), Expr::text(&own.name), Expr::int(index as i64)];
    if is_array {
        return Expr::by_row("member", arguments, Type::array(own.data_type.clone()), Nulls::Strict, move |row| {
            Ok(row[0].list().iter().map(|item| item.list().get(index).cloned()).collect())
        });
    }
    let mut function = Function::of_arrays("member", move |arguments, _| member_of(&arguments[0].array, index));
    function.can_fail = false;
    function.call(arguments, own.data_type.clone())
}

/// `value[key]`, which is also what `value.key` means.
pub fn subscript(value: Expr, key: Expr, environment: &Environment) -> Result<Expr> {
    let call = Call { name: "subscript", arguments: vec![value.clone(), key], environment };
    let is_named = call.type_of(1) == Type::String && call.arguments[1].as_literal().is_some();
    match value.data_type() {
        parent @ Type::Struct(_) if is_named => Ok(member(&value, member_index(&call, parent)?)),
        Type::Array(parent) if is_named && Struct.accepts(parent) => Ok(member(&value, member_index(&call, parent)?)),
        Type::Array(element) => call.requiring(1, Integral)?.gives((**element).clone(), |row| {
            let found = usize::try_from(row[1].integer()).ok().and_then(|index| row[0].list().get(index));
            found.cloned().ok_or_else(|| outside(row))
        }),
        Type::Map(key, _) if is_storable(&call.type_of(1), key) || call.type_of(1).has_shape_of(key) => {
            value_of_key(call.casting(1, key))
        }
        Type::Map(key, _) if call.type_of(1) == Type::String && key.is_atomic() => value_of_key(call.casting(1, key)),
        other => Err(Error::invalid(format!(
            "`{}` has type {other}, and so has no part {}",
            value.abridged(),
            call.arguments[1].abridged()
        ))),
    }
}

fn member_index(call: &Call<'_>, parent: &Type) -> Result<usize> {
    let name = call.constant(1)?;
    let name = name.text();
    let names = || parent.members().iter().map(|member| &member.name);
    let mut found = names().enumerate().filter(|(_, own)| call.environment.case.same(own, name));
    match (found.next(), found.next()) {
        (Some((index, _)), None) => Ok(index),
        (Some(_), Some(_)) => Err(Error::invalid(format!("{parent} has two members named `{name}`"))),
        (None, _) => {
            let message = format!("{parent} has no member `{name}`{}", suggestion(name, names()));
            Err(Error::new(ErrorKind::NotFound, message).with_missing(name))
        }
    }
}

fn value_of_key(call: Call<'_>) -> Result<Expr> {
    let result = call.type_of(0).element();
    call.gives(result, |row| {
        Ok(row[0].entries().iter().find(|(key, _)| *key == row[1]).map(|(_, value)| value.clone()).into())
    })
}

fn outside(row: &[Value<'_>]) -> Error {
    Error::bad_value(format!("the index {} is outside an array of {}", row[1].integer(), row[0].list().len()))
}
