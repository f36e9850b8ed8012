//! Aggregate functions. Each is a fold over rows, whose state is one value.

mod additive;
mod choices;
mod collections;
mod moments;
mod percentiles;
mod sums;

use std::fmt;
use std::sync::Arc;

pub use self::additive::Additive;
pub use self::sums::unscaled;
use crate::Result;
use crate::expr::Expr;
use crate::functions::Call;
use crate::types::Type;
use crate::value::Value;

pub type State = Value<'static>;
type Add = dyn Fn(&mut State, &[Value<'_>]) -> Result<()> + Send + Sync;
type Merge = dyn Fn(&mut State, &Value<'_>) -> Result<()> + Send + Sync;
type Finish = dyn Fn(&State) -> Result<State> + Send + Sync;

#[derive(Clone)]
pub struct Fold {
    pub state: Type,
    pub result: Type,
    pub initial: State,
    pub add: Arc<Add>,
    pub merge: Arc<Merge>,
    pub finish: Arc<Finish>,
    pub order: Order,
    /// Whether its state is the count of some integers or decimals, after the sum of their [`unscaled`] digits.
    pub adds_digits: bool,
}

/// How a result depends on the order of the rows.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Order {
    NotAtAll,
    /// In the last digits of a float.
    ByRounding,
    Plainly,
}

#[derive(Clone)]
pub struct Aggregate {
    pub name: &'static str,
    pub arguments: Vec<Expr>,
    pub filter: Option<Expr>,
    pub is_distinct: bool,
    pub fold: Fold,
}

/// What is written after a call's arguments, for the functions that take it.
#[derive(Default)]
pub struct Modifiers {
    pub ignores_nulls: Option<bool>,
    /// Each key of `WITHIN GROUP`, whether it descends, and whether NULLs come first.
    pub order: Vec<(Expr, bool, bool)>,
}

type Definition = (&'static str, fn(Call<'_>, &mut Modifiers) -> Result<Aggregate>);

pub const FUNCTIONS: &[&[Definition]] =
    &[sums::FUNCTIONS, choices::FUNCTIONS, collections::FUNCTIONS, moments::FUNCTIONS, percentiles::FUNCTIONS];

pub fn find(name: &str) -> Option<Definition> {
    let mut all = FUNCTIONS.iter().copied().flatten();
    all.find_map(|(names, build)| Some((names.split(' ').find(|own| *own == name)?, *build)))
}

impl Fold {
    fn new(
        state: Type,
        initial: State,
        add: impl Fn(&mut State, &[Value<'_>]) -> Result<()> + Send + Sync + 'static,
        merge: impl Fn(&mut State, &Value<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let finish = Arc::new(|state: &State| Ok(state.clone()));
        Self {
            result: state.clone(),
            state,
            initial,
            add: Arc::new(add),
            merge: Arc::new(merge),
            finish,
            order: Order::NotAtAll,
            adds_digits: false,
        }
    }

    /// Its state is a value of the kind that it is given, and NULLs are passed over.
    fn combining(
        state: Type,
        combine: impl Fn(&mut State, &Value<'_>) -> Result<()> + Clone + Send + Sync + 'static,
    ) -> Self {
        let merge = move |state: &mut State, other: &Value<'_>| match other {
            Value::Null => Ok(()),
            _ if state.is_null() => {
                *state = other.owned();
                Ok(())
            }
            _ => combine(state, other),
        };
        let add = merge.clone();
        Self::new(state, Value::Null, move |state, row| add(state, &row[0]), merge)
    }

    fn finishing(self, result: Type, finish: impl Fn(&State) -> Result<State> + Send + Sync + 'static) -> Self {
        Self { result, finish: Arc::new(finish), ..self }
    }

    fn depending(self, order: Order) -> Self {
        Self { order, ..self }
    }

    fn of(self, call: Call<'_>) -> Result<Aggregate> {
        Ok(Aggregate { name: call.name, arguments: call.arguments, filter: None, is_distinct: false, fold: self })
    }

    pub fn over<'a>(&self, rows: impl IntoIterator<Item = &'a [Value<'a>]>) -> Result<State> {
        let mut state = self.initial.clone();
        rows.into_iter().try_for_each(|row| (self.add)(&mut state, row))?;
        (self.finish)(&state)
    }

    /// Whether its state keeps rows.
    pub fn grows(&self) -> bool {
        matches!(self.state, Type::Array(_)) && !self.initial.is_null()
    }
}

/// The members of a state that is a struct, or the items of one that is an array.
fn parts(state: &mut State) -> &mut Vec<State> {
    if !matches!(state, Value::List(_)) {
        *state = Value::List(Vec::new());
    }
    match state {
        Value::List(items) => items,
        _ => parts(state),
    }
}

impl Aggregate {
    pub fn count() -> Self {
        Self { name: "count", arguments: Vec::new(), filter: None, is_distinct: false, fold: sums::count() }
    }

    pub fn first(value: Expr) -> Self {
        let fold = choices::pick(value.data_type().clone(), false, false).depending(Order::NotAtAll);
        Self { name: "first", arguments: vec![value], filter: None, is_distinct: false, fold }
    }

    pub fn sum(value: Expr) -> Self {
        Self { name: "sum", arguments: vec![value], filter: None, is_distinct: false, fold: sums::whole_sum() }
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.arguments.iter().chain(&self.filter)
    }

    pub fn mapped(&self, change: &mut dyn FnMut(&Expr) -> Expr) -> Self {
        let arguments = self.arguments.iter().map(&mut *change).collect();
        Self { arguments, filter: self.filter.as_ref().map(change), ..self.clone() }
    }

    /// Its value for no rows.
    pub fn of_nothing(&self) -> Result<Expr> {
        Ok(Expr::literal(self.fold.over([])?, self.fold.result.clone()))
    }
}

impl PartialEq for Aggregate {
    fn eq(&self, other: &Self) -> bool {
        (self.name, &self.arguments, &self.filter, self.is_distinct)
            == (other.name, &other.arguments, &other.filter, other.is_distinct)
    }
}

impl fmt::Debug for Aggregate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arguments: Vec<_> = self.arguments.iter().map(Expr::abridged).collect();
        write!(f, "{}({}{})", self.name, if self.is_distinct { "DISTINCT " } else { "" }, arguments.join(", "))
    }
}
