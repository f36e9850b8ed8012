//! Aggregates that keep their rows.

use std::collections::{BTreeMap, HashSet};

use super::{Aggregate, Definition, Fold, Modifiers, Order, State, parts};
use crate::Result;
use crate::expr::Expr;
use crate::functions::Call;
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::value::{Value, check_bytes};

pub const FUNCTIONS: &[Definition] = &[
    ("collect_list array_agg", |call, _| {
        let call = call.takes(&[Any])?;
        values(call.type_of(0), false).depending(Order::Plainly).of(call)
    }),
    ("collect_set", |call, _| {
        let call = call.takes(&[Any])?;
        let own = call.type_of(0);
        if own.has_map() {
            return Err(call.invalid("cannot take maps"));
        }
        values(own.clone(), true).finishing(Type::array(own), |state| Ok(Value::List(distinct(state.list())))).of(call)
    }),
    ("listagg string_agg", join),
    ("mode", mode),
];

fn distinct(items: &[State]) -> Vec<State> {
    let mut seen = HashSet::new();
    // In Spark's `collect_set`, no NaN equals another.
    items.iter().filter(|item| item.float().is_nan() || seen.insert(*item)).cloned().collect()
}

/// A set is made distinct whenever it has doubled, so it stays within twice its size.
fn push(state: &mut State, item: State, is_set: bool) {
    let items = parts(state);
    if is_set && items.len() == items.capacity() {
        *items = distinct(items);
        items.reserve(items.len());
    }
    items.push(item);
}

/// It keeps what `item` makes of each row.
fn collecting(own: Type, is_set: bool, item: fn(&[Value<'_>]) -> State) -> Fold {
    let add = move |state: &mut State, row: &[Value<'_>]| {
        Some(item(row)).filter(|item| !item.is_null()).into_iter().for_each(|item| push(state, item, is_set));
        Ok(())
    };
    let merge = move |state: &mut State, other: &Value<'_>| {
        other.list().iter().for_each(|item| push(state, item.owned(), is_set));
        Ok(())
    };
    Fold::new(Type::array(own), Value::List(Vec::new()), add, merge)
}

/// Of the first argument, less the NULLs.
pub(super) fn values(own: Type, is_set: bool) -> Fold {
    collecting(own, is_set, |row| row[0].owned())
}

pub(super) fn rows(arguments: &[Expr], is_set: bool) -> Fold {
    let members = arguments.iter().enumerate().map(|(index, own)| (index.to_string(), own.data_type().clone()));
    collecting(Type::structure(members), is_set, |row| row.iter().map(Value::owned).collect())
}

impl Aggregate {
    /// The fold that does all that the call says, `DISTINCT` too.
    pub fn whole_fold(&self) -> Fold {
        if !self.is_distinct {
            return self.fold.clone();
        }
        let inner = self.fold.clone();
        let finish = move |state: &State| inner.over(distinct(state.normalised().list()).iter().map(Value::list));
        rows(&self.arguments, true).finishing(self.fold.result.clone(), finish).depending(self.fold.order)
    }

    /// The same, of its rows sorted by keys: each with whether it descends, and whether NULLs come first.
    pub fn sorted_by(self, keys: Vec<(Expr, bool, bool)>) -> Self {
        let count = self.arguments.len();
        let directions: Vec<_> = keys.iter().map(|(_, descends, nulls_first)| (*descends, *nulls_first)).collect();
        let mut arguments = self.arguments;
        arguments.extend(keys.into_iter().map(|(key, ..)| key));
        arguments.push(Expr::text(format!("{directions:?}")));
        let inner = self.fold.clone();
        let finish = move |state: &State| {
            let mut all: Vec<_> = state.list().iter().map(Value::list).collect();
            let order = |(a, b): (&State, &State), (descends, nulls_first): (bool, bool)| {
                let is_reversed = if a.is_null() || b.is_null() { !nulls_first } else { descends };
                if is_reversed { b.cmp(a) } else { a.cmp(b) }
            };
            all.sort_by(|a, b| {
                let keys = a[count..].iter().zip(&b[count..]).zip(&directions);
                keys.fold(std::cmp::Ordering::Equal, |so_far, (pair, direction)| {
                    so_far.then_with(|| order(pair, *direction))
                })
            });
            inner.over(all.into_iter().map(|row| &row[..count]))
        };
        let fold = rows(&arguments[..arguments.len() - 1], false).finishing(self.fold.result, finish);
        Self { arguments, fold, ..self }
    }
}

fn join(call: Call<'_>, modifiers: &mut Modifiers) -> Result<Aggregate> {
    let kind = if call.type_of(0) == Type::Binary { Binary } else { Text };
    let call = call.takes_some(1, &[kind, kind])?;
    let delimiter = call.constant(1)?;
    let fold = values(call.type_of(0), false).depending(Order::Plainly).finishing(call.type_of(0), move |state| {
        let parts: Vec<_> = state.list().iter().map(Value::bytes).collect();
        check_bytes(parts.len() as i128 * delimiter.bytes().len() as i128)?;
        Ok(match parts.join(delimiter.bytes()) {
            _ if parts.is_empty() => Value::Null,
            bytes if kind == Text => String::from_utf8_lossy(&bytes).into_owned().into(),
            bytes => bytes.into(),
        })
    });
    let order = std::mem::take(&mut modifiers.order);
    fold.of(call).map(|joined| if order.is_empty() { joined } else { joined.sorted_by(order) })
}

/// Of values that are as frequent, the least, unless an order says otherwise.
fn mode(call: Call<'_>, modifiers: &mut Modifiers) -> Result<Aggregate> {
    let (value, is_greatest) = match (&call.arguments[..], &std::mem::take(&mut modifiers.order)[..]) {
        ([value] | [value, _], []) => (value.clone(), false),
        ([], [(value, descends, _)]) => (value.clone(), *descends),
        _ => return Err(call.invalid("takes a value, or WITHIN GROUP (ORDER BY value)")),
    };
    let own = value.data_type().clone();
    let fold = values(own.clone(), false).finishing(own, move |state| {
        let mut counts = BTreeMap::new();
        state.list().iter().for_each(|value| *counts.entry(value).or_insert(0usize) += 1);
        let most = counts.values().max();
        let mut commonest = counts.iter().filter(|(_, count)| Some(*count) == most).map(|(value, _)| (*value).clone());
        Ok(if is_greatest { commonest.next_back() } else { commonest.next() }.into())
    });
    fold.of(call.other(call.name, vec![value, Expr::boolean(is_greatest)]))
}
