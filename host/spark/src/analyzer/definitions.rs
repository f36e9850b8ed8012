//! Columns that a query's expressions read before any plan has them: subqueries, windows and the select list's aliases.
//! Each is added to the plan where it is first needed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::subqueries::Subquery;
use crate::Result;
use crate::expr::{Column, Expr, Kind};
use crate::plan::{Plan, SortKey, WindowCall};

#[derive(Clone)]
pub(super) enum Definition {
    Value(Expr),
    Subquery(Subquery),
    Window { partition: Vec<Expr>, order: Vec<SortKey>, call: Box<WindowCall> },
}

#[derive(Default)]
pub(super) struct Definitions(BTreeMap<Column, Definition>);

impl Definition {
    fn mapped(&self, change: &mut dyn FnMut(&Expr) -> Expr) -> Self {
        match self {
            Self::Value(value) => Self::Value(change(value)),
            Self::Subquery(subquery) => Self::Subquery(subquery.mapped(change)),
            Self::Window { partition, order, call } => Self::Window {
                partition: partition.iter().map(&mut *change).collect(),
                order: order.iter().map(|key| key.mapped(change)).collect(),
                call: call.mapped(change).into(),
            },
        }
    }

    fn columns(&self) -> Vec<Column> {
        let mut columns = Vec::new();
        self.mapped(&mut |expr| {
            columns.extend_from_slice(expr.columns());
            expr.clone()
        });
        if let Self::Subquery(subquery) = self {
            columns.extend(subquery.plan.outer().iter().cloned());
        }
        columns
    }
}

impl Definitions {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, column: &Column) -> bool {
        self.0.contains_key(column)
    }

    pub fn insert(&mut self, column: Column, definition: Definition) {
        self.0.insert(column, definition);
    }

    pub fn extend(&mut self, others: Self) {
        self.0.extend(others.0);
    }

    pub fn rewrite(&mut self, change: &mut dyn FnMut(&Expr) -> Expr) {
        self.0.values_mut().for_each(|definition| *definition = definition.mapped(change));
    }

    pub fn value_of(&self, column: &Column) -> Option<&Expr> {
        if let Some(Definition::Value(value)) = self.0.get(column) { Some(value) } else { None }
    }

    pub fn windows(&self) -> Vec<Expr> {
        self.0
            .iter()
            .filter(|(_, own)| matches!(own, Definition::Window { .. }))
            .map(|(column, _)| column.expr())
            .collect()
    }

    /// The columns that these read, directly or not, and themselves. It does not look behind those that `has`.
    pub fn reached(&self, columns: &[Column], has: impl Fn(&Column) -> bool) -> BTreeSet<Column> {
        let mut reached = BTreeSet::new();
        let mut waiting = columns.to_vec();
        while let Some(column) = waiting.pop() {
            if !has(&column) && reached.insert(column.clone()) {
                waiting.extend(self.0.get(&column).into_iter().flat_map(Definition::columns));
            }
        }
        reached
    }

    /// The columns that a definition rests on, and that have none themselves.
    pub fn read_by(&self, column: &Column) -> Option<Vec<Column>> {
        let reached = self.has(column).then(|| self.reached(std::slice::from_ref(column), |_| false))?;
        Some(reached.into_iter().filter(|read| !self.has(read)).collect())
    }

    pub fn provide(&self, plan: &Plan, values: &[Expr]) -> Result<Plan> {
        let read: Vec<_> = values.iter().flat_map(Expr::columns).cloned().collect();
        let mut levels = HashMap::new();
        let mut by_level: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        for column in self.reached(&read, |column| plan.has(column)) {
            if let Some(definition) = self.0.get(&column) {
                by_level.entry(self.level(&column, plan, &mut levels)).or_default().push((column, definition));
            }
        }
        by_level.into_values().try_fold(plan.clone(), add)
    }

    /// How many definitions must be added before this one can be.
    #[recursive::recursive]
    fn level(&self, column: &Column, plan: &Plan, known: &mut HashMap<Column, usize>) -> usize {
        let Some(definition) = self.0.get(column).filter(|_| !plan.has(column)) else { return 0 };
        if let Some(level) = known.get(column) {
            return *level;
        }
        let level = 1 + definition.columns().iter().map(|read| self.level(read, plan, known)).max().unwrap_or(0);
        known.insert(column.clone(), level);
        level
    }

    pub fn filter(&self, plan: &Plan, condition: &Expr) -> Result<Plan> {
        let is_ready = |term: &Expr| term.columns().iter().all(|column| plan.has(column) || !self.has(column));
        // A subquery may be what shields a later term.
        let mut ready = Vec::new();
        let mut waiting = Vec::new();
        for term in condition.conjuncts() {
            let goes_first =
                is_ready(&term) && (waiting.is_empty() || !term.can_fail() || term.as_equality().is_some());
            if goes_first { ready.push(term) } else { waiting.push(term) }
        }
        waiting.into_iter().try_fold(plan.filter(ready), |plan, term| {
            let is_negated = *term.kind() == Kind::Not;
            let test = if is_negated { &term.children()[0] } else { &term };
            if let Some(Definition::Subquery(subquery)) = test.as_column().and_then(|column| self.0.get(column)) {
                let read: Vec<_> = Definition::Subquery(subquery.clone()).columns().iter().map(Column::expr).collect();
                if let Some(filtered) = subquery.as_filter(&self.provide(&plan, &read)?, is_negated)? {
                    return Ok(filtered);
                }
            }
            Ok(self.provide(&plan, std::slice::from_ref(&term))?.filter([term]))
        })
    }
}

/// None of the definitions reads another.
fn add(mut plan: Plan, definitions: Vec<(Column, &Definition)>) -> Result<Plan> {
    let mut values = Vec::new();
    let mut windows: Vec<(_, Vec<_>)> = Vec::new();
    for (column, definition) in definitions {
        match definition {
            Definition::Value(value) => values.push((column, value.clone())),
            Definition::Subquery(subquery) => {
                let (joined, value) = subquery.joined_to(&plan)?;
                plan = joined;
                values.push((column, value));
            }
            Definition::Window { partition, order, call } => {
                let named = (column, WindowCall::clone(call));
                match windows.iter_mut().find(|(over, _)| *over == (partition, order)) {
                    Some((_, calls)) => calls.push(named),
                    None => windows.push(((partition, order), vec![named])),
                }
            }
        }
    }
    let with_window = |plan: Plan, ((partition, order), calls): ((&Vec<_>, &Vec<_>), _)| {
        plan.window(partition.clone(), order.clone(), calls)
    };
    Ok(windows.into_iter().fold(plan, with_window).extend(values))
}
