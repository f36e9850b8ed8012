//! Variance, correlation and regression. Moments about the mean are updated a row at a time, in Spark's order of
//! operations, so that results agree to the last digit.

use super::{Aggregate, Definition, Fold, Order, State};
use crate::Result;
use crate::functions::Call;
use crate::types::Type;
use crate::types::coercion::Want::Double;
use crate::value::Value;

pub const FUNCTIONS: &[Definition] = &[
    ("var_pop", |call, _| of_one(call, |it| Some(it.m2 / it.n))),
    ("var_samp variance", |call, _| of_one(call, |it| (it.n > 1.0).then(|| it.m2 / (it.n - 1.0)))),
    ("stddev_pop", |call, _| of_one(call, |it| Some((it.m2 / it.n).sqrt()))),
    ("stddev_samp stddev std", |call, _| of_one(call, |it| (it.n > 1.0).then(|| (it.m2 / (it.n - 1.0)).sqrt()))),
    ("skewness", |call, _| {
        of_one(call, |it| (it.m2 != 0.0).then(|| it.n.sqrt() * it.m3 / (it.m2 * it.m2 * it.m2).sqrt()))
    }),
    ("kurtosis", |call, _| of_one(call, |it| (it.m2 != 0.0).then(|| it.n * it.m4 / (it.m2 * it.m2) - 3.0))),
    ("covar_pop", |call, _| of_two(call, |y, _, yx| Some(yx / y.n))),
    ("covar_samp", |call, _| of_two(call, |y, _, yx| (y.n > 1.0).then(|| yx / (y.n - 1.0)))),
    ("corr", |call, _| {
        let quotient = |y: Moments, x: Moments, yx: f64| match (y.m2 * x.m2).sqrt() {
            _ if y.n == 1.0 => Ok(None),
            0.0 => Err(crate::Error::bad_value("division by zero, since an argument of `corr` does not vary")),
            spread => Ok(Some(yx / spread)),
        };
        moments(call.takes(&[Double, Double])?, quotient)
    }),
    ("regr_sxx", |call, _| of_two(call, |_, x, _| Some(x.m2))),
    ("regr_syy", |call, _| of_two(call, |y, _, _| Some(y.m2))),
    ("regr_sxy", |call, _| of_two(call, |_, _, yx| Some(yx))),
    ("regr_slope", |call, _| of_two(call, |_, x, yx| (x.m2 != 0.0).then(|| yx / x.m2))),
    ("regr_intercept", |call, _| of_two(call, |y, x, yx| (x.m2 != 0.0).then(|| y.mean - yx / x.m2 * x.mean))),
    ("regr_r2", |call, _| {
        of_two(call, |y, x, yx| {
            let correlation = yx / (y.m2 * x.m2).sqrt();
            (x.m2 != 0.0).then_some(if y.m2 == 0.0 { 1.0 } else { correlation * correlation })
        })
    }),
];

/// Sums of the powers of the distances from the mean.
#[derive(Clone, Copy, Default)]
struct Moments {
    n: f64,
    mean: f64,
    m2: f64,
    m3: f64,
    m4: f64,
}

impl Moments {
    fn add(self, value: f64) -> Self {
        let n = self.n + 1.0;
        let delta = value - self.mean;
        let share = delta / n;
        let m2 = self.m2 + delta * (delta - share);
        let m3 = self.m3 - 3.0 * share * m2 + delta * (delta * delta - share * share);
        let fourth = delta * (delta * (delta * delta) - share * (share * share));
        Self {
            n,
            mean: self.mean + share,
            m2,
            m3,
            m4: self.m4 - 4.0 * share * m3 - 6.0 * (share * share) * m2 + fourth,
        }
    }

    fn merge(self, other: Self) -> Self {
        let [a, b] = [self.n, other.n];
        let delta = other.mean - self.mean;
        let share = delta / (a + b);
        let cross = delta * share * a * b;
        let m3 = self.m3 + other.m3 + share * cross * (a - b) + 3.0 * share * (a * other.m2 - b * self.m2);
        let of_squares = cross * (a * a - a * b + b * b) + 6.0 * (a * a * other.m2 + b * b * self.m2);
        let m4 = self.m4 + other.m4 + share * share * of_squares + 4.0 * share * (a * other.m3 - b * self.m3);
        Self { n: a + b, mean: self.mean + share * b, m2: self.m2 + other.m2 + cross, m3, m4 }
    }
}

/// The moments of the first argument and of the last, and the sum of the products of their distances.
#[derive(Clone, Copy, Default)]
struct Pair(Moments, Moments, f64);

impl Pair {
    fn read(state: &Value<'_>) -> Self {
        let at = |index: usize| state.list().get(index).map_or(0.0, Value::float);
        let from = |first| Moments {
            n: at(first),
            mean: at(first + 1),
            m2: at(first + 2),
            m3: at(first + 3),
            m4: at(first + 4),
        };
        Self(from(0), from(5), at(10))
    }

    fn write(self, state: &mut State) {
        let numbers = [self.0, self.1].into_iter().flat_map(|Moments { n, mean, m2, m3, m4 }| [n, mean, m2, m3, m4]);
        let parts = super::parts(state);
        parts.clear();
        parts.extend(numbers.chain([self.2]).map(Value::Float));
    }
}

fn of_one(call: Call<'_>, finish: fn(Moments) -> Option<f64>) -> Result<Aggregate> {
    moments(call.takes(&[Double])?, move |only, _, _| Ok(finish(only)))
}

fn of_two(call: Call<'_>, finish: fn(Moments, Moments, f64) -> Option<f64>) -> Result<Aggregate> {
    moments(call.takes(&[Double, Double])?, move |y, x, yx| Ok(finish(y, x, yx)))
}

fn moments(
    call: Call<'_>,
    finish: impl Fn(Moments, Moments, f64) -> Result<Option<f64>> + Send + Sync + 'static,
) -> Result<Aggregate> {
    let add = |state: &mut State, row: &[Value<'_>]| {
        if let (Some(Value::Float(first)), Some(Value::Float(last))) = (row.first(), row.last()) {
            let Pair(y, x, yx) = Pair::read(state);
            let x = x.add(*last);
            Pair(y.add(*first), x, yx + (first - y.mean) * (last - x.mean)).write(state);
        }
        Ok(())
    };
    let merge = |state: &mut State, other: &Value<'_>| {
        let Pair(y, x, yx) = Pair::read(state);
        let Pair(other_y, other_x, other_yx) = Pair::read(other);
        if state.is_null() {
            *state = other.owned();
        } else if !other.is_null() {
            let cross = (other_y.mean - y.mean) * ((other_x.mean - x.mean) / (y.n + other_y.n)) * y.n * other_y.n;
            Pair(y.merge(other_y), x.merge(other_x), yx + other_yx + cross).write(state);
        }
        Ok(())
    };
    let fold = Fold::new(Type::array(Type::Double), Value::Null, add, merge).depending(Order::ByRounding);
    fold.finishing(Type::Double, move |state| {
        let Pair(y, x, yx) = Pair::read(state);
        Ok(if state.is_null() { None } else { finish(y, x, yx)? }.into())
    })
    .of(call)
}
