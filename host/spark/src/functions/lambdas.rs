//! Functions that take a lambda. It is evaluated on the elements of all rows at once.

use arrow::array::{ArrayRef, UInt32Array};

use super::Call;
use super::maps::{map_of, map_type};
use crate::expr::{Expr, Function, Kind, Rows};
use crate::time::Zone;
use crate::types::Type;
use crate::types::coercion::Want::{self, *};
use crate::types::coercion::{Widening, common};
use crate::value::{Builder, Reader, Value};
use crate::{Error, Result};

/// Given a lambda's number among the call's lambdas and the types of all that it may take, it gives the lambda.
pub type Bind<'a> = &'a mut dyn FnMut(usize, &[Type]) -> Result<Expr>;

pub struct LambdaCall<'a> {
    /// With the arguments that come before the lambdas.
    pub call: Call<'a>,
    pub lambdas: usize,
    pub bind: Bind<'a>,
}

type Build = fn(LambdaCall<'_>) -> Result<Expr>;
/// What a lambda is given once.
type Parameters<'a> = Vec<Value<'a>>;
type Spread = for<'a> fn(&[Value<'a>]) -> Vec<Parameters<'a>>;
type Outcomes<'a> = Vec<(Parameters<'a>, Value<'a>)>;

pub const HIGHER_ORDER: &[(&str, Build)] = &[
    ("transform", |it| {
        let (call, lambda) = of_elements(it, 2)?;
        let result = Type::array(lambda.data_type().clone());
        each(call, lambda, result, elements, |all| Ok(all.into_iter().map(|(_, result)| result).collect()))
    }),
    ("filter", |it| {
        let (call, lambda) = of_elements(it, 2)?;
        let result = call.type_of(0);
        each(call, condition(lambda)?, result, elements, |all| {
            Ok(kept(all).map(|mut given| given.swap_remove(0)).collect())
        })
    }),
    ("exists", |it| quantify(it, true)),
    ("forall", |it| quantify(it, false)),
    ("zip_with", |it| {
        let (call, lambda) =
            single(it, &[Array, Array], 2, |call| vec![call.type_of(0).element(), call.type_of(1).element()])?;
        let result = Type::array(lambda.data_type().clone());
        let pairs: Spread = |row| {
            let length = row[0].list().len().max(row[1].list().len());
            (0..length).map(|index| row.iter().map(|array| array.list().get(index).cloned().into()).collect()).collect()
        };
        each(call, lambda, result, pairs, |all| Ok(all.into_iter().map(|(_, result)| result).collect()))
    }),
    ("map_filter", |it| {
        let (call, lambda) = of_entries(it)?;
        let result = call.type_of(0);
        each(call, condition(lambda)?, result, entries, |all| {
            Ok(Value::Map(kept(all).map(|given| (given[0].clone(), given[1].clone())).collect()))
        })
    }),
    ("transform_keys", |it| {
        let (call, lambda) = of_entries(it)?;
        let key = lambda.data_type().clone();
        let result = map_type(&key, call.type_of(0).element())?;
        each(call, lambda, result, entries, move |all| {
            map_of(all.into_iter().map(|(mut given, result)| (result, given.swap_remove(1))), &key)
        })
    }),
    ("transform_values", |it| {
        let (call, lambda) = of_entries(it)?;
        let result = Type::map(call.type_of(0).key(), lambda.data_type().clone());
        each(call, lambda, result, entries, by_key)
    }),
    ("map_zip_with", zip_maps),
    ("aggregate reduce", reduce),
    ("array_sort", sort),
];

fn parameter_count(lambda: &Expr) -> usize {
    if let Kind::Lambda(columns) = lambda.kind() { columns.len() } else { 0 }
}

fn bound(it: &mut LambdaCall<'_>, number: usize, fewest: usize, types: &[Type]) -> Result<Expr> {
    let lambda = (it.bind)(number, types)?;
    if parameter_count(&lambda) < fewest {
        return Err(it.call.invalid(format!("needs a lambda of {fewest} parameters")));
    }
    Ok(lambda)
}

fn single<'a>(
    it: LambdaCall<'a>,
    wants: &[Want],
    fewest: usize,
    types: impl Fn(&Call<'_>) -> Vec<Type>,
) -> Result<(Call<'a>, Expr)> {
    if it.lambdas != 1 {
        return Err(it.call.invalid("needs one lambda, such as x -> x + 1"));
    }
    let mut it = LambdaCall { call: it.call.counted(wants.len()..=wants.len())?, ..it };
    for (index, want) in wants.iter().enumerate() {
        it.call = it.call.requiring(index, *want)?;
    }
    let types = types(&it.call);
    let lambda = bound(&mut it, 0, fewest, &types)?;
    Ok((it.call, lambda))
}

fn of_elements(it: LambdaCall<'_>, most: usize) -> Result<(Call<'_>, Expr)> {
    single(it, &[Array], 1, |call| [call.type_of(0).element(), Type::Int][..most].into())
}

fn of_entries(it: LambdaCall<'_>) -> Result<(Call<'_>, Expr)> {
    single(it, &[Map], 2, |call| vec![call.type_of(0).key(), call.type_of(0).element()])
}

fn condition(lambda: Expr) -> Result<Expr> {
    match (lambda.data_type(), lambda.kind()) {
        (Type::Boolean, _) => Ok(lambda),
        (Type::Null, Kind::Lambda(columns)) => {
            Ok(Expr::lambda(columns, &lambda.children()[0].cast(&Type::Boolean, Zone::UTC)))
        }
        (other, _) => Err(Error::invalid(format!("this lambda must give a boolean, and it gives {other}"))),
    }
}

fn elements<'a>(row: &[Value<'a>]) -> Vec<Parameters<'a>> {
    row[0].list().iter().enumerate().map(|(index, item)| vec![item.clone(), index.into()]).collect()
}

fn entries<'a>(row: &[Value<'a>]) -> Vec<Parameters<'a>> {
    row[0].entries().iter().map(|(key, value)| vec![key.clone(), value.clone()]).collect()
}

fn kept(all: Outcomes<'_>) -> impl Iterator<Item = Parameters<'_>> {
    all.into_iter().filter(|(_, result)| result.is_true()).map(|(given, _)| given)
}

fn by_key(all: Outcomes<'_>) -> Result<Value<'_>> {
    Ok(Value::Map(all.into_iter().map(|(mut given, result)| (given.swap_remove(0), result)).collect()))
}

/// The lambda's value for each of `uses`: the row that it is used in, and what it is given.
fn apply<'a>(
    lambda: &Expr,
    rows: &Rows<'_>,
    uses: impl Iterator<Item = (usize, &'a Parameters<'a>)> + Clone,
) -> Result<ArrayRef> {
    let Kind::Lambda(columns) = lambda.kind() else { return Err(Error::internal("a lambda is missing")) };
    let mut given = Vec::new();
    for (index, column) in columns.iter().enumerate() {
        given.push((column.clone(), Builder::collect(column.data_type(), uses.clone().map(|(_, all)| &all[index]))?));
    }
    let around = rows.at(UInt32Array::from_iter_values(uses.map(|(row, _)| row as u32)));
    lambda.children()[0].evaluate(&around.with(given))
}

fn call_lazily(
    mut call: Call<'_>,
    lambdas: Vec<Expr>,
    result: Type,
    kernel: impl Fn(&[Reader<'_>], &[Expr], &Rows<'_>, &Type) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Result<Expr> {
    let count = call.len();
    let own = result.clone();
    call.arguments.extend(lambdas);
    let function = Function::of_expressions(call.name, move |arguments, rows| {
        let values = arguments[..count].iter().map(|value| value.evaluate(rows)).collect::<Result<Vec<_>>>()?;
        kernel(&Reader::each(&values)?, &arguments[count..], rows, &own)
    });
    Ok(function.call(call.arguments, result))
}

/// `spread` says what the lambda is given for a row, and `gather` makes the row's result of what it gave.
fn each(
    call: Call<'_>,
    lambda: Expr,
    result: Type,
    spread: Spread,
    gather: impl for<'a> Fn(Outcomes<'a>) -> Result<Value<'a>> + Send + Sync + 'static,
) -> Result<Expr> {
    call_lazily(call, vec![lambda], result, move |arguments, lambdas, rows, result| {
        let of_row = |row| {
            let values: Vec<_> = arguments.iter().map(|argument| argument.get(row)).collect();
            (!values.iter().any(Value::is_null)).then(|| spread(&values))
        };
        let given: Vec<_> = (0..rows.len).map(of_row).collect();
        let uses = given.iter().enumerate().flat_map(|(row, all)| all.iter().flatten().map(move |one| (row, one)));
        let results = apply(&lambdas[0], rows, uses)?;
        let reader = Reader::new(&results)?;
        let mut results = (0..).map(|index| reader.get(index));
        let mut builder = Builder::new(result, rows.len);
        for all in given {
            builder.push(&all.map_or(Ok(Value::Null), |all| gather(all.into_iter().zip(&mut results).collect()))?)?;
        }
        builder.finish()
    })
}

/// One result that is `decisive` settles it.
fn quantify(it: LambdaCall<'_>, decisive: bool) -> Result<Expr> {
    let (call, lambda) = of_elements(it, 1)?;
    each(call, condition(lambda)?, Type::Boolean, elements, move |all| {
        let has = |wanted: Value<'static>| all.iter().any(|(_, result)| *result == wanted);
        Ok(if has(decisive.into()) { Some(decisive) } else { (!has(Value::Null)).then_some(!decisive) }.into())
    })
}

fn zip_maps(it: LambdaCall<'_>) -> Result<Expr> {
    let mut call = it.call.requiring(0, Map)?.requiring(1, Map)?;
    let key =
        common(&call.type_of(0).key(), &call.type_of(1).key(), Widening::Decimals).ok_or_else(|| call.mismatch())?;
    for index in 0..2 {
        let map = Type::map(key.clone(), call.type_of(index).element());
        call = call.casting(index, &map);
    }
    let types = |call: &Call<'_>| vec![key.clone(), call.type_of(0).element(), call.type_of(1).element()];
    let (call, lambda) = single(LambdaCall { call, ..it }, &[Map, Map], 3, types)?;
    let result = Type::map(key.clone(), lambda.data_type().clone());
    let by_shared_key: Spread = |row| {
        let mut places = std::collections::HashMap::new();
        let mut all: Vec<Parameters<'_>> = Vec::new();
        for (side, map) in row.iter().enumerate() {
            for (key, value) in map.entries() {
                let place = *places.entry(key).or_insert(all.len());
                all.resize(all.len().max(place + 1), vec![key.clone(), Value::Null, Value::Null]);
                all[place][side + 1] = value.clone();
            }
        }
        all
    };
    each(call, lambda, result, by_shared_key, by_key)
}

fn reduce(it: LambdaCall<'_>) -> Result<Expr> {
    let mut it = LambdaCall { call: it.call.counted(2..=2)?.requiring(0, Array)?, ..it };
    if !(1..=2).contains(&it.lambdas) {
        return Err(it.call.invalid("needs one lambda or two"));
    }
    let state = it.call.type_of(1);
    let types = [state.clone(), it.call.type_of(0).element()];
    let mut lambdas = vec![bound(&mut it, 0, 2, &types)?];
    if !lambdas[0].data_type().has_shape_of(&state) {
        let problem = format!("starts with {state}, and its lambda gives {}", lambdas[0].data_type());
        return Err(it.call.invalid(problem).advise("CAST the start"));
    }
    lambdas.extend((it.lambdas == 2).then(|| bound(&mut it, 1, 1, &types[..1])).transpose()?);
    let result = lambdas.get(1).map_or(state, |finish| finish.data_type().clone());
    call_lazily(it.call, lambdas, result, |arguments, lambdas, rows, result| {
        let arrays: Vec<_> = (0..rows.len).map(|row| arguments[0].get(row)).collect();
        let mut states: Vec<Parameters<'_>> =
            (0..rows.len).map(|row| vec![arguments[1].get(row), Value::Null]).collect();
        let present: Vec<_> = (0..rows.len).filter(|row| !arrays[*row].is_null()).collect();
        let advance = |lambda: &Expr, open: &[usize], states: &mut Vec<Parameters<'_>>| -> Result<()> {
            let results = apply(lambda, rows, open.iter().map(|row| (*row, &states[*row])))?;
            let results = Reader::new(&results)?;
            open.iter().enumerate().for_each(|(index, row)| states[*row][0] = results.get(index).owned());
            Ok(())
        };
        let mut open = present.clone();
        for index in 0..arrays.iter().map(|array| array.list().len()).max().unwrap_or(0) {
            open.retain(|row| arrays[*row].list().len() > index);
            open.iter().for_each(|row| states[*row][1] = arrays[*row].list()[index].clone());
            advance(&lambdas[0], &open, &mut states)?;
        }
        lambdas[1..].iter().try_for_each(|finish| advance(finish, &present, &mut states))?;
        Builder::collect(
            result,
            arrays.iter().zip(&states).map(|(array, state)| array.present().map_or(array, |_| &state[0])),
        )
    })
}

fn sort(it: LambdaCall<'_>) -> Result<Expr> {
    let result = it.call.type_of(0);
    if it.lambdas == 0 {
        return it.call.counted(1..=1)?.requiring(0, Array)?.ordering(&result)?.gives(result, |row| {
            let mut items = row[0].list().to_vec();
            items.sort_by(|a, b| (a.is_null(), a).cmp(&(b.is_null(), b)));
            Ok(Value::List(items))
        });
    }
    let (call, lambda) = single(it, &[Array], 2, |call| vec![call.type_of(0).element(); 2])?;
    if *lambda.data_type() != Type::Int {
        return Err(call.invalid("needs a lambda that gives an int"));
    }
    call_lazily(call, vec![lambda], result, |arguments, lambdas, rows, result| {
        let sorted = |row: usize| {
            let array = arguments[0].get(row);
            let precedes = |a: &Value<'_>, b: &Value<'_>| {
                let order = apply(&lambdas[0], rows, [(row, &vec![a.owned(), b.owned()])].into_iter())?;
                let order = Reader::new(&order)?.get(0).present().map(Value::integer);
                order.map(i64::is_negative).ok_or_else(|| Error::bad_value("the lambda of `array_sort` gives NULL"))
            };
            Ok(array.present().map(|array| merge_sort(array.list(), &precedes)).transpose()?.map(Value::List).into())
        };
        Builder::collect(result, (0..rows.len).map(sorted).collect::<Result<Vec<Value<'_>>>>()?)
    })
}

/// The standard library's sort may panic if the order is not consistent, and a user's need not be.
fn merge_sort<'a>(
    items: &[Value<'a>],
    precedes: &dyn Fn(&Value<'_>, &Value<'_>) -> Result<bool>,
) -> Result<Vec<Value<'a>>> {
    if items.len() < 2 {
        return Ok(items.into());
    }
    let (left, right) = items.split_at(items.len() / 2);
    let mut left = merge_sort(left, precedes)?.into_iter().peekable();
    let mut right = merge_sort(right, precedes)?.into_iter().peekable();
    let mut merged = Vec::new();
    while let (Some(earlier), Some(later)) = (left.peek(), right.peek()) {
        merged.extend(if precedes(later, earlier)? { right.next() } else { left.next() });
    }
    Ok(merged.into_iter().chain(left).chain(right).collect())
}
