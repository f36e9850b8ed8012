//! Functions of arrays.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array as _, Int32Array};

use super::time_arithmetic::{add, as_interval, times, zone_of};
use super::{Call, Definition};
use crate::cast::lengths;
use crate::expr::Expr;
use crate::time::{DAY, split};
use crate::types::coercion::Want::*;
use crate::types::coercion::{Widening, common_element};
use crate::types::{Type, Unit};
use crate::value::{Value, check_bytes, check_elements};
use crate::{Error, Result};

type Kernel = for<'a> fn(&'a [Value<'a>]) -> Result<Value<'a>>;

pub const FUNCTIONS: &[Definition] = &[
    ("array", |call| {
        let count = call.len();
        let (call, element) = call.unifying(0..count, Widening::Text)?;
        call.gives_for_all(Type::array(element), |row| Ok(Value::List(row.into())))
    }),
    ("size cardinality", |call| size(call.takes(&[OneOf(&[Array, Map])])?)),
    ("array_size", |call| size(call.takes(&[Array])?)),
    ("get", |call| {
        let call = call.requiring(0, Array)?.takes(&[Array, Int])?;
        let result = call.type_of(0).element();
        call.gives(result, |row| {
            Ok(usize::try_from(row[1].integer()).ok().and_then(|at| row[0].list().get(at)).cloned().into())
        })
    }),
    ("array_contains", |call| {
        searching(call)?.gives(Type::Boolean, |row| {
            let items = row[0].list();
            Ok(if items.contains(&row[1]) { Some(true) } else { (!items.contains(&Value::Null)).then_some(false) }
                .into())
        })
    }),
    ("array_position", |call| {
        searching(call)?.gives(Type::BigInt, |row| {
            Ok(row[0].list().iter().position(|item| *item == row[1]).map_or(0, |index| index + 1).into())
        })
    }),
    ("array_remove", |call| {
        same_type(searching(call)?, |row| Ok(row[0].list().iter().filter(|item| **item != row[1]).cloned().collect()))
    }),
    ("array_append", |call| insert(call.counted(2..=2)?, Some(-1))),
    ("array_prepend", |call| insert(call.counted(2..=2)?, Some(1))),
    ("array_insert", |call| insert(call.counted(3..=3)?, None)),
    ("array_compact", |call| {
        same_type(call.takes(&[Array])?, |row| Ok(row[0].list().iter().filter_map(Value::present).cloned().collect()))
    }),
    ("array_distinct", |call| same_type(ordered(call.takes(&[Array])?)?, |row| Ok(distinct(row[0].list())))),
    ("array_union", |call| same_type(pair(call)?, |row| Ok(distinct(row.iter().flat_map(Value::list))))),
    ("array_intersect", |call| same_type(pair(call)?, |row| Ok(sifted(row, true)))),
    ("array_except", |call| same_type(pair(call)?, |row| Ok(sifted(row, false)))),
    ("arrays_overlap", |call| {
        pair(call)?.gives(Type::Boolean, |row| {
            let overlaps = sifted(row, true).list().iter().any(|item| !item.is_null());
            let is_unknown = row.iter().all(|array| !array.list().is_empty())
                && row.iter().any(|array| array.list().contains(&Value::Null));
            Ok((overlaps || !is_unknown).then_some(overlaps).into())
        })
    }),
    ("array_min", |call| {
        element(call, |row| Ok(row[0].list().iter().filter_map(Value::present).min().cloned().into()))
    }),
    ("array_max", |call| element(call, |row| Ok(row[0].list().iter().rev().max().cloned().into()))),
    ("sort_array", |call| {
        let call = ordered(call.expects(1, &[Array, Boolean])?)?;
        call.constant(1)?;
        same_type(call.defaulting(1, Expr::boolean(true)), |row| {
            let mut items = row[0].list().to_vec();
            items.sort_by(|a, b| if row[1].is_true() { a.cmp(b) } else { b.cmp(a) });
            Ok(Value::List(items))
        })
    }),
    ("reverse", |call| {
        same_type(call.takes(&[OneOf(&[Text, Array])])?, |row| match &row[0] {
            Value::Text(text) => Ok(text.chars().rev().collect::<String>().into()),
            array => Ok(array.list().iter().rev().cloned().collect()),
        })
    }),
    ("slice", |call| {
        same_type(call.takes(&[Array, Int, Int])?, |row| {
            let start = index_of(row[1].integer(), row[0].list().len())?;
            let count =
                usize::try_from(row[2].integer()).map_err(|_| Error::bad_value("a slice's length is negative"))?;
            Ok(row[0].list().iter().skip(start.unwrap_or(usize::MAX)).take(count).cloned().collect())
        })
    }),
    ("flatten", |call| {
        let call = call.counted(1..=1)?;
        let (Type::Array(_), inner @ Type::Array(_)) = (call.type_of(0), call.type_of(0).element()) else {
            return Err(call.mismatch());
        };
        call.gives(inner, |row| {
            Ok(if row[0].list().contains(&Value::Null) { Value::Null } else { chained(row[0].list()) })
        })
    }),
    ("array_repeat", |call| {
        let call = call.expects(2, &[Any, Int])?;
        let result = Type::array(call.type_of(0));
        call.gives_for_all(result, |row| {
            let Some(count) = row[1].present().map(|count| count.integer().max(0)) else { return Ok(Value::Null) };
            check_elements(count.into())?;
            check_bytes(i128::from(count) * row[0].size() as i128)?;
            Ok(Value::List(vec![row[0].clone(); count as usize]))
        })
    }),
    ("array_join", |call| {
        let call = call.expects(2, &[Array, Text, Text])?;
        if call.type_of(0).element().is_nested() {
            return Err(call.mismatch());
        }
        call.casting(0, &Type::array(Type::String)).gives(Type::String, |row| {
            let parts: Vec<_> =
                row[0].list().iter().filter_map(|item| item.present().or(row.get(2))).map(Value::text).collect();
            check_bytes(parts.iter().map(|part| (part.len() + row[1].text().len()) as i128).sum())?;
            Ok(parts.join(row[1].text()).into())
        })
    }),
    ("arrays_zip", zip),
    ("sequence", sequence),
];

fn same_type(call: Call<'_>, kernel: Kernel) -> Result<Expr> {
    let result = call.type_of(0);
    call.gives(result, kernel)
}

fn ordered(call: Call<'_>) -> Result<Call<'_>> {
    let array = call.type_of(0);
    call.ordering(&array)
}

fn element(call: Call<'_>, kernel: Kernel) -> Result<Expr> {
    let call = ordered(call.takes(&[Array])?)?;
    let result = call.type_of(0).element();
    call.gives(result, kernel)
}

fn size(call: Call<'_>) -> Result<Expr> {
    call.gives_arrays(Type::Int, |arguments, _| {
        let values = &arguments[0].array;
        Ok(Arc::new(Int32Array::new(lengths(values).map(|length| length as i32).collect(), values.nulls().cloned())))
    })
}

/// Brings the first argument's elements and the last argument to one type.
fn with_element(call: Call<'_>, widening: Widening) -> Result<Call<'_>> {
    let last = call.len() - 1;
    let call = call.requiring(0, Array)?;
    let element =
        common_element(&call.type_of(0).element(), &call.type_of(last), widening).ok_or_else(|| call.mismatch())?;
    Ok(call.casting(last, &element).casting(0, &Type::array(element)))
}

fn searching(call: Call<'_>) -> Result<Call<'_>> {
    let widening = if call.name == "array_contains" { Widening::Decimals } else { Widening::Tightest };
    let call = call.counted(2..=2)?;
    let has_no_type = call.name == "array_contains" || call.type_of(0).element() == Type::Null;
    if call.type_of(1) == Type::Null && has_no_type && call.name != "array_remove" {
        return Err(call.mismatch());
    }
    ordered(with_element(call, widening)?)
}

fn pair(call: Call<'_>) -> Result<Call<'_>> {
    let call = call.counted(2..=2)?.requiring(0, Array)?.requiring(1, Array)?;
    let shared =
        common_element(&call.type_of(0), &call.type_of(1), Widening::Tightest).ok_or_else(|| call.mismatch())?;
    ordered(call.casting(0, &shared).casting(1, &shared))
}

/// The index that a position stands for. It counts from 1, or from -1 at the end.
pub(super) fn index_of(position: i64, length: usize) -> Result<Option<usize>> {
    if position == 0 {
        return Err(Error::bad_value("there is no position 0; the first is 1"));
    }
    let index = if position > 0 { position - 1 } else { length as i64 + position };
    Ok(usize::try_from(index).ok().filter(|index| *index < length))
}

fn distinct<'a>(items: impl IntoIterator<Item = &'a Value<'a>>) -> Value<'a> {
    let mut seen = HashSet::new();
    items.into_iter().filter(|item| seen.insert(*item)).map(Value::normalised).collect()
}

fn sifted<'a>(row: &'a [Value<'a>], keeps_shared: bool) -> Value<'a> {
    let others: HashSet<_> = row[1].list().iter().collect();
    distinct(row[0].list().iter().filter(|item| others.contains(item) == keeps_shared))
}

fn chained<'a>(arrays: &'a [Value<'a>]) -> Value<'a> {
    arrays.iter().flat_map(Value::list).cloned().collect()
}

pub(super) fn concat(call: Call<'_>) -> Result<Expr> {
    let count = call.len();
    let call = (0..count).try_fold(call, |call, index| call.requiring(index, Array))?;
    same_type(call.unifying(0..count, Widening::Text)?.0, |row| Ok(chained(row)))
}

fn insert(mut call: Call<'_>, position: Option<i64>) -> Result<Expr> {
    if let Some(position) = position {
        call.arguments.insert(1, Expr::int(position));
    }
    if !matches!(call.type_of(1), Type::TinyInt | Type::SmallInt | Type::Int) {
        return Err(call.mismatch());
    }
    let call = with_element(call, Widening::Tightest)?;
    let result = call.type_of(0);
    call.gives_for_all(result, |row| {
        let (Value::List(items), Value::Integer(position)) = (&row[0], &row[1]) else { return Ok(Value::Null) };
        index_of(*position, 0)?;
        check_elements(position.abs().into())?;
        let index = position.unsigned_abs() as usize - 1;
        let mut items = items.clone();
        let turn = |items: &mut Vec<_>| {
            if *position < 0 {
                items.reverse()
            }
        };
        turn(&mut items);
        items.resize(items.len().max(index), Value::Null);
        items.insert(index, row[2].clone());
        turn(&mut items);
        Ok(Value::List(items))
    })
}

fn zip(call: Call<'_>) -> Result<Expr> {
    let count = call.len();
    let call = (0..count).try_fold(call, |call, index| call.expecting(index, Array))?;
    let member = |(index, array): (usize, &Expr)| (index.to_string(), array.data_type().element());
    let result = Type::array(Type::structure(call.arguments.iter().enumerate().map(member)));
    call.gives(result, |row| {
        let length = row.iter().map(|array| array.list().len()).max().unwrap_or(0);
        Ok((0..length)
            .map(|index| row.iter().map(|array| array.list().get(index).cloned()).collect::<Value<'_>>())
            .collect())
    })
}

fn sequence(call: Call<'_>) -> Result<Expr> {
    let call = call.counted(2..=3)?;
    let step_type = call.type_of(2);
    let steps_in_time = step_type.is_span() || step_type == Type::Interval;
    let unified = if steps_in_time { 2 } else { call.len() };
    let (call, own) = call.unifying(0..unified, Widening::Text)?;
    let is_time = own.is_date_or_timestamp() && !own.has_nanoseconds() && unified == 2;
    if !is_time && (steps_in_time || !own.is_integral()) {
        return Err(call.mismatch());
    }
    let zone = zone_of(&own, call.zone());
    call.gives(Type::array(own.clone()), move |row| {
        let tick = if own == Type::Date { DAY } else { 1 };
        let ticks = |end: &Value<'_>| crate::time::in_range(end.integer().checked_mul(tick));
        let start = ticks(&row[0])?;
        let stop = ticks(&row[1])?;
        let direction = if start <= stop { 1 } else { -1 };
        if !is_time {
            let step = row.get(2).map_or(direction, Value::integer);
            let count = steps(start, stop, step.into())?;
            return Ok((0..=count).map(|index| start.wrapping_add(step.wrapping_mul(index))).collect());
        }
        let step = match row.get(2) {
            Some(step) => as_interval(step, &step_type),
            None => as_interval(&(direction * Unit::Day.size()).into(), &Type::DAYS),
        };
        if own == Type::Date && step.months == 0 && step.days == 0 {
            return Err(Error::bad_value("a sequence of dates needs a step of days or months"));
        }
        // No month is shorter than 28 days, so this many steps are enough.
        let least = (i128::from(step.months) * 28 + i128::from(step.days)) * i128::from(DAY) + i128::from(step.micros);
        let mut items = Vec::new();
        for index in 0..=steps(start, stop, least)? + i64::from(least != 0) {
            let item = add(start, times(step, index)?, zone)?;
            if (least > 0 && item > stop) || (least < 0 && item < stop) {
                break;
            }
            items.push(if own == Type::Date { split(item).0 } else { item });
        }
        Ok(items.into_iter().collect())
    })
}

fn steps(start: i64, stop: i64, step: i128) -> Result<i64> {
    let distance = i128::from(stop) - i128::from(start);
    if distance != 0 && distance.signum() != step.signum() {
        return Err(Error::bad_value("a sequence's step does not lead from its start to its end"));
    }
    let count = distance.checked_div(step).unwrap_or(0);
    check_elements(count + 1).map(|()| count as i64)
}
