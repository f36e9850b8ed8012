//! Functions of the statement rather than of a row, and those that give random values.

use rand::Rng;
use rand::distr::{Alphanumeric, SampleString};
use rand::seq::SliceRandom;

use super::{Call, Definition};
use crate::expr::{Expr, Function, Nulls};
use crate::time::split;
use crate::types::Type;
use crate::types::coercion::Want::{self, *};
use crate::types::coercion::Widening;
use crate::value::{Value, check_bytes};
use crate::{Error, Result};

pub const FUNCTIONS: &[Definition] = &[
    ("current_timestamp now", |call| now(call, &Type::Timestamp)),
    ("localtimestamp", |call| now(call, &Type::TimestampNtz)),
    ("current_date curdate", |call| now(call, &Type::Date)),
    ("current_time", |call| {
        if call.len() == 1 {
            return Err(Error::unsupported("`current_time` with a precision").advise("use time_trunc"));
        }
        let call = call.takes(&[])?;
        Ok(Expr::literal(split(call.zone().local(call.environment.clock.read())?).1, Type::Time))
    }),
    ("current_timezone", |call| Ok(Expr::text(&call.takes(&[])?.environment.zone_name))),
    ("current_catalog", |call| Ok(Expr::text(&call.takes(&[])?.environment.catalog))),
    ("current_database current_schema", |call| Ok(Expr::text(&call.takes(&[])?.environment.namespace))),
    ("typeof", |call| Ok(Expr::text(catalog_name(&call.takes(&[Any])?.type_of(0))))),
    ("rand random", |call| random(unseeded(call, &[])?, Type::Double, |_| Ok(rand::random::<f64>().into()))),
    ("randn", |call| {
        random(unseeded(call, &[])?, Type::Double, |_| {
            let radius = (-2.0 * (1.0 - rand::random::<f64>()).ln()).sqrt();
            Ok((radius * (std::f64::consts::TAU * rand::random::<f64>()).cos()).into())
        })
    }),
    ("uuid", |call| random(unseeded(call, &[])?, Type::String, |_| Ok(uuid::Uuid::new_v4().to_string().into()))),
    ("randstr", |call| {
        random(unseeded(call, &[Int])?, Type::String, |row| {
            check_bytes(row[0].unscaled())?;
            let length = usize::try_from(row[0].integer()).map_err(|_| Error::bad_value("a length is negative"))?;
            Ok(Alphanumeric.sample_string(&mut rand::rng(), length).into())
        })
    }),
    ("uniform", |call| {
        let (call, result) = unseeded(call, &[Numeric, Numeric])?.unifying(0..2, Widening::Decimals)?;
        let zone = call.zone();
        let between = random(call.takes(&[Double, Double])?, Type::Double, |row| {
            Ok((row[0].float() + rand::rng().random::<f64>() * (row[1].float() - row[0].float())).into())
        });
        Ok(between?.cast(&result, zone))
    }),
    ("shuffle", |call| {
        let call = unseeded(call.requiring(0, Array)?, &[Array])?;
        let result = call.type_of(0);
        random(call, result, |row| {
            let mut items = row[0].list().to_vec();
            items.shuffle(&mut rand::rng());
            Ok(Value::List(items))
        })
    }),
];

/// Spark quotes no member's name here, and gives a time its precision.
fn catalog_name(data_type: &Type) -> String {
    match data_type {
        Type::Time => "time(6)".into(),
        Type::Array(element) => format!("array<{}>", catalog_name(element)),
        Type::Map(key, value) => format!("map<{},{}>", catalog_name(key), catalog_name(value)),
        Type::Struct(members) => {
            let shown: Vec<_> =
                members.iter().map(|own| format!("{}:{}", own.name, catalog_name(&own.data_type))).collect();
            format!("struct<{}>", shown.join(","))
        }
        other => other.to_string(),
    }
}

fn now(call: Call<'_>, result: &Type) -> Result<Expr> {
    let call = call.takes(&[])?;
    Ok(Expr::literal(call.environment.clock.read(), Type::Timestamp).cast(result, call.zone()))
}

/// What a seed gives in Spark depends on how its rows are partitioned.
fn unseeded<'a>(call: Call<'a>, wants: &[Want]) -> Result<Call<'a>> {
    if call.len() == wants.len() + 1 {
        return Err(
            Error::unsupported(format!("`{}` with a seed", call.name)).advise("for values that repeat, hash a key")
        );
    }
    call.takes(wants)
}

fn random(call: Call<'_>, result: Type, kernel: for<'a> fn(&'a [Value<'a>]) -> Result<Value<'a>>) -> Result<Expr> {
    let mut function = Function::of_rows(call.name, result.clone(), Nulls::Strict, Box::new(kernel));
    function.is_volatile = true;
    Ok(function.call(call.arguments, result))
}
