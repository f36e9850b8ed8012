//! `GROUP BY`. Above it, each key stands for the expression that it was computed by.

use std::collections::HashMap;

use super::Analyzer;
use super::definitions::Definition;
use super::naming::written;
use super::scope::Clause;
use super::select::{SelectList, ordinal};
use crate::aggregates::{Aggregate, Order};
use crate::expr::{Column, Expr, Kind, Nulls};
use crate::plan::{Generator, Plan, kept};
use crate::relation::Output;
use crate::syntax::ast;
use crate::types::Type;
use crate::value::Value;
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Keys {
    pub values: Vec<Expr>,
    /// Those that are computed, by how they are written in lower case.
    pub written: Vec<(String, Expr)>,
    /// For each grouping set, a bit for each key that it leaves out. The first key has the highest.
    sets: Option<Vec<i64>>,
}

impl Keys {
    fn index_of(&mut self, value: Expr, text: Option<&ast::Expr>) -> usize {
        if let (Some(text), None) = (text, value.as_column()) {
            self.written.push((written(text).to_lowercase(), value.clone()));
        }
        self.values.iter().position(|known| *known == value).unwrap_or_else(|| {
            self.values.push(value);
            self.values.len() - 1
        })
    }

    fn bit(&self, index: usize) -> i64 {
        1 << (self.values.len() - 1 - index)
    }
}

impl Analyzer {
    /// What a select list's column is computed by.
    fn spelt_out(&self, output: &Output) -> Expr {
        self.scope.definitions.value_of(&output.column).cloned().unwrap_or_else(|| output.expr())
    }

    fn has_aggregate(&self, value: &Expr) -> bool {
        let reached = self.scope.definitions.reached(value.columns(), |_| false);
        let windows = self.scope.definitions.windows();
        let aggregates = self
            .scope
            .aggregates
            .iter()
            .map(|(column, _)| column)
            .chain(self.scope.groupings.iter().map(|(column, _)| column));
        aggregates.chain(windows.iter().filter_map(Expr::as_column)).any(|column| reached.contains(column))
    }

    pub(super) fn keys(&mut self, grouping: Option<&ast::Grouping>, list: &SelectList<'_>) -> Result<Keys> {
        let mut keys = Keys::default();
        let Some(grouping) = grouping else { return Ok(keys) };
        self.scope.enter(Clause::Other("in GROUP BY"), vec![self.scope.input.clone(), list.outputs.clone()]);
        let items: Vec<_> = list.outputs.iter().zip(&list.written).collect();
        if let ([only], None) = (&grouping.keys[..], &grouping.sets)
            && self.is_all(only)?
        {
            for (output, text) in items.iter().filter(|(output, _)| !self.has_aggregate(&output.expr())) {
                keys.index_of(self.spelt_out(output), **text);
            }
            return Ok(keys);
        }
        let mut indexes = Vec::new();
        for key in &grouping.keys {
            let (value, text) = match ordinal(key, &items)? {
                Some((output, text)) => (output.expr(), **text),
                None => (self.expression(key)?, Some(key)),
            };
            if self.has_aggregate(&value) {
                return Err(Error::invalid("a key of GROUP BY cannot be an aggregate or a window function").at(key.at));
            }
            let own = |part: &Expr| list.outputs.iter().find(|output| Some(&output.column) == part.as_column());
            indexes
                .push(keys.index_of(value.replaced(&mut |part| own(part).map(|output| self.spelt_out(output))), text));
        }
        if grouping.sets.is_some() {
            refuse_synonyms(&grouping.keys, &indexes)?;
        }
        if grouping.sets.is_some() && keys.values.len() > 62 {
            return Err(Error::limit("grouping_keys", "grouping sets can have at most 62 keys"));
        }
        let left_out = |set: &Vec<usize>| {
            (0..keys.values.len())
                .filter(|key| !set.iter().any(|own| indexes[*own] == *key))
                .map(|key| keys.bit(key))
                .sum()
        };
        keys.sets = grouping.sets.as_ref().map(|sets| sets.iter().map(left_out).collect());
        Ok(keys)
    }

    /// Groups the plan by the keys, with the scope's aggregates. `above` are the expressions that read its result.
    pub(super) fn group<'a>(
        &mut self,
        plan: &Plan,
        keys: &Keys,
        above: impl Iterator<Item = &'a mut Expr>,
    ) -> Result<Plan> {
        let calls = std::mem::take(&mut self.scope.aggregates);
        let read: Vec<_> =
            keys.values.iter().chain(calls.iter().flat_map(|(_, call)| call.expressions())).cloned().collect();
        let (input, calls) = in_order(self.provide(plan, &read)?, calls);
        let column_of = |key: &Expr| {
            let own = key.as_column().filter(|column| plan.has(column));
            own.cloned().unwrap_or_else(|| Column::new(key.abridged(), key.data_type().clone()))
        };
        let defined: Vec<_> = keys.values.iter().map(|key| (column_of(key), key.clone())).collect();
        let turned = defined.iter().filter_map(|(column, key)| Some((commuted(key)?, column.expr())));
        #[expect(clippy::mutable_key_type, reason = "an expression's hash leaves out the constant that it caches")]
        let columns: HashMap<_, _> =
            turned.chain(defined.iter().map(|(column, key)| (key.clone(), column.expr()))).collect();
        let mut with_keys = |value: &Expr| value.replaced(&mut |part| columns.get(part).cloned());
        self.scope.definitions.rewrite(&mut with_keys);
        above.for_each(|value| *value = with_keys(value));
        match &keys.sets {
            Some(sets) => self.group_by_sets(&input, keys, sets, &defined, calls),
            None if self.scope.groupings.is_empty() => Ok(input.aggregate(defined, calls)),
            None => Err(Error::invalid("`grouping` and `grouping_id` need grouping sets, ROLLUP or CUBE")),
        }
    }

    /// Each row is repeated for each set, with NULL for the keys that the set leaves out.
    fn group_by_sets(
        &mut self,
        input: &Plan,
        keys: &Keys,
        sets: &[i64],
        defined: &[(Column, Expr)],
        calls: Vec<(Column, Aggregate)>,
    ) -> Result<Plan> {
        let position = Column::new("__position", Type::Int);
        let set = Column::new("__set", Type::BigInt);
        let array = Expr::literal(sets.iter().copied().collect::<Value<'_>>(), Type::array(Type::BigInt));
        let computed: Vec<_> = defined.iter().map(|(column, key)| (column.fresh(), key.clone())).collect();
        let repeat = Generator { array, has_position: true, spreads: false, is_outer: false };
        let repeated = input.extend(computed.clone()).generate(repeat, vec![position.clone(), set.clone()]);
        let is_left_out = |index: usize| {
            Expr::by_row(
                "grouping",
                vec![set.expr(), Expr::bigint(keys.bit(index))],
                Type::TinyInt,
                Nulls::Strict,
                |row| Ok(i64::from(row[0].integer() & row[1].integer() != 0).into()),
            )
        };
        let mut all_keys = vec![kept(&position), kept(&set)];
        for (index, ((column, _), (value, _))) in defined.iter().zip(&computed).enumerate() {
            let is_kept = is_left_out(index).equals(&Expr::literal(0i64, Type::TinyInt));
            all_keys
                .push((column.clone(), Expr::case([(is_kept, value.expr())], Expr::null(column.data_type().clone()))));
        }
        for (column, arguments) in std::mem::take(&mut self.scope.groupings) {
            let value = match &arguments[..] {
                [key] if *column.data_type() == Type::TinyInt => {
                    keys.values.iter().position(|own| own == key).map(is_left_out)
                }
                given => (given.is_empty() || given == keys.values).then(|| set.expr()),
            };
            let unfit = || Error::invalid(format!("the arguments of `{}` must be the keys of GROUP BY", column.name()));
            self.scope.definitions.insert(column.clone(), Definition::Value(value.ok_or_else(unfit)?));
        }
        Ok(repeated.aggregate(all_keys, calls))
    }
}

/// Spark lets a subquery's `ORDER BY` decide what is first, and the order of a collected list.
pub(super) fn in_order(input: Plan, calls: Vec<(Column, Aggregate)>) -> (Plan, Vec<(Column, Aggregate)>) {
    let depends = |call: &Aggregate| call.fold.order == Order::Plainly && !call.is_distinct;
    if !input.is_sorted() || !calls.iter().any(|(_, call)| depends(call)) {
        return (input, calls);
    }
    let (input, keys) = input.with_order();
    let keys: Vec<_> = keys.into_iter().map(|key| (key.value, key.descending, key.nulls_first)).collect();
    (
        input,
        calls
            .into_iter()
            .map(|(column, call)| (column, if depends(&call) { call.sorted_by(keys.clone()) } else { call }))
            .collect(),
    )
}

/// `b + a` for `a + b`, which Spark takes for the same key.
fn commuted(key: &Expr) -> Option<Expr> {
    let [left, right] = key.children() else { return None };
    let kind = match key.kind() {
        Kind::Compare(comparison) => Kind::Compare(comparison.swapped()),
        Kind::Call(function) if matches!(function.name, "+" | "*" | "&" | "|" | "^") => key.kind().clone(),
        _ => return None,
    };
    Some(Expr::new(kind, vec![right.clone(), left.clone()], key.data_type().clone()))
}

/// In `SELECT x AS a, x AS b ... GROUP BY CUBE (a, b)`, Spark has two keys where Serac would have one.
fn refuse_synonyms(written: &[ast::Expr], indexes: &[usize]) -> Result<()> {
    let mut names = HashMap::new();
    for (key, index) in written.iter().zip(indexes) {
        let Some(name) = key.own_name().map(str::to_lowercase) else { continue };
        if names.insert(index, name.clone()).is_some_and(|earlier| earlier != name) {
            let error = Error::unsupported("a key of grouping sets that has two names");
            return Err(error.advise("give it both in a subquery").at(key.at));
        }
    }
    Ok(())
}
