//! Aggregates that keep one value.

use super::{Aggregate, Definition, Fold, Modifiers, Order, State};
use crate::Result;
use crate::expr::Expr;
use crate::functions::Call;
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::value::Value;

pub const FUNCTIONS: &[Definition] = &[
    ("min", |call, _| extreme(call.takes(&[Any])?, false)),
    ("max", |call, _| extreme(call.takes(&[Any])?, true)),
    ("bool_and every", |call, _| extreme(call.takes(&[Boolean])?, false)),
    ("bool_or any some", |call, _| extreme(call.takes(&[Boolean])?, true)),
    ("min_by", |call, _| extreme_by(call, false)),
    ("max_by", |call, _| extreme_by(call, true)),
    ("first first_value any_value", |call, modifiers| first_or_last(call, modifiers, false)),
    ("last last_value", |call, modifiers| first_or_last(call, modifiers, true)),
    ("bit_and", |call, _| bitwise(call, |a, b| a & b)),
    ("bit_or", |call, _| bitwise(call, |a, b| a | b)),
    ("bit_xor", |call, _| bitwise(call, |a, b| a ^ b)),
];

fn extreme(call: Call<'_>, is_max: bool) -> Result<Aggregate> {
    let own = call.type_of(0);
    extreme_of(own.clone(), is_max).of(call.ordering(&own)?)
}

pub(super) fn extreme_of(own: Type, is_max: bool) -> Fold {
    let keep = move |state: &mut State, other: &Value<'_>| {
        if if is_max { *other > *state } else { *other < *state } {
            *state = other.owned();
        }
        Ok(())
    };
    Fold::combining(own, keep)
}

/// The state is the row that is kept, or NULL. `prefers` gets it and another row.
fn keeping(types: Vec<Type>, prefers: impl Fn(&State, &[Value<'_>]) -> bool + Clone + Send + Sync + 'static) -> Fold {
    let add = move |state: &mut State, row: &[Value<'_>]| {
        if prefers(state, row) {
            *state = row.iter().map(Value::owned).collect();
        }
        Ok(())
    };
    let add_other = add.clone();
    let merge =
        move |state: &mut State, other: &Value<'_>| other.present().map_or(Ok(()), |row| add_other(state, row.list()));
    let result = types[0].clone();
    let state = Type::structure(types.into_iter().enumerate().map(|(index, own)| (index.to_string(), own)));
    Fold::new(state, Value::Null, add, merge).finishing(result, |state| Ok(state.list().first().cloned().into()))
}

/// Of rows that tie, the later one wins.
fn extreme_by(call: Call<'_>, is_max: bool) -> Result<Aggregate> {
    let key = call.type_of(1);
    let call = call.takes(&[Any, Any])?.ordering(&key)?;
    let prefers = move |state: &State, row: &[Value<'_>]| {
        !row[1].is_null()
            && state.list().get(1).is_none_or(|best| if is_max { row[1] >= *best } else { row[1] <= *best })
    };
    keeping(vec![call.type_of(0), key], prefers).depending(Order::Plainly).of(call)
}

pub(super) fn pick(own: Type, is_last: bool, ignores_nulls: bool) -> Fold {
    keeping(vec![own], move |state, row| (is_last || state.is_null()) && !(ignores_nulls && row[0].is_null()))
}

fn first_or_last(call: Call<'_>, modifiers: &mut Modifiers, is_last: bool) -> Result<Aggregate> {
    let mut call = call.counted(1..=2)?.requiring(1, Boolean)?;
    let ignores_nulls = modifiers.ignores_nulls.take().unwrap_or(false) || call.constant(1)?.is_true();
    call.arguments.truncate(1);
    call.arguments.push(Expr::boolean(ignores_nulls));
    pick(call.type_of(0), is_last, ignores_nulls).depending(Order::Plainly).of(call)
}

fn bitwise(call: Call<'_>, combine: fn(i64, i64) -> i64) -> Result<Aggregate> {
    let call = call.expects(1, &[Integral])?;
    let combine = move |state: &mut State, other: &Value<'_>| {
        *state = combine(state.integer(), other.integer()).into();
        Ok(())
    };
    Fold::combining(call.type_of(0), combine).of(call)
}
