//! The values that some expressions must have in the rows that are sought.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::physical_plan::ExecutionPlan;
use futures::future::BoxFuture;
use serac_source::Provider;
use serac_spark::expr::{Comparison, Restriction};
use serac_spark::plan::{JoinKind, Operator, Table};
use serac_spark::{Column, Expr, Plan, Reader, Result, Type};

use super::change::Holding;
use super::evaluator::Evaluator;

const SAMPLED_ROWS: usize = 1024;
/// A column with no more values than this is cheap to test, and may be one that files are divided by.
const FEW_VALUES: usize = 64;

/// NULL is a key like any other. With no pair, all rows are sought.
#[derive(Clone)]
pub(super) struct Keys {
    /// Each expression, and the column of `rows` that has its values.
    pub pairs: Vec<(Expr, Column)>,
    /// They are distinct, and there is at least one.
    pub rows: Holding,
}

impl Evaluator {
    /// Each pair has what is sought, and where `plan` has its values. `None` if the plan has no row.
    pub(super) async fn keys(&mut self, plan: &Plan, pairs: Vec<(Expr, Expr)>) -> Result<Option<Keys>> {
        let (sought, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let columns: Vec<_> = values.iter().map(|value| Column::new("__key", value.data_type().clone())).collect();
        let distinct = match columns.is_empty() {
            true => plan.renamed(&[]).limit(0, Some(1)),
            false => plan.aggregate(columns.iter().cloned().zip(values).collect(), Vec::new()),
        };
        let rows = self.hold_any(&distinct).await?;
        Ok(rows.map(|rows| Keys { pairs: sought.into_iter().zip(columns).collect(), rows }))
    }

    /// Those of the keys that are columns. Only they can be sought further down, where an expression might fail.
    pub(super) async fn column_keys(&mut self, keys: &Keys) -> Result<Keys> {
        let keys = keys.mapped(|sought| sought.unwidened().as_column().map(|_| sought.clone()));
        if keys.pairs.iter().all(|(sought, _)| sought.as_column().is_some()) {
            return Ok(keys);
        }
        let narrowed = |(sought, key): &(Expr, Column)| {
            let column = sought.unwidened();
            (column.clone(), key.expr().try_cast(column.data_type()))
        };
        let narrowed = self.keys(&keys.rows.plan(), keys.pairs.iter().map(narrowed).collect()).await?;
        Ok(narrowed.unwrap_or_else(|| keys.mapped(|_| None)))
    }
}

impl Keys {
    /// What they say of other expressions. It leaves out a key for which there is none.
    pub fn mapped(&self, other: impl Fn(&Expr) -> Option<Expr>) -> Self {
        let pairs = self.pairs.iter().filter_map(|(sought, key)| Some((other(sought)?, key.clone())));
        Self { pairs: pairs.collect(), rows: self.rows.clone() }
    }

    pub fn within(&self, plan: &Plan) -> Self {
        self.mapped(|sought| plan.has_all_of(sought).then(|| sought.clone()))
    }

    pub fn has_null(&self, key: &Column) -> bool {
        self.rows.held.has_null(self.rows.number_of(key))
    }

    /// The plan's rows that have one of the keys.
    pub fn keep(&self, plan: &Plan) -> Plan {
        if self.pairs.is_empty() { plan.clone() } else { self.join(plan, JoinKind::Semi) }
    }

    pub fn join(&self, plan: &Plan, kind: JoinKind) -> Plan {
        let mut used: Vec<_> = self.pairs.iter().map(|(_, key)| key.clone()).collect();
        used.sort();
        used.dedup();
        let mut keys = self.rows.plan();
        if used.len() < self.rows.columns.len() {
            keys = keys.distinct(&used);
        }
        let is_equal = |(sought, key): &(Expr, Column)| {
            sought.compare(if self.has_null(key) { Comparison::Same } else { Comparison::Equal }, &key.expr())
        };
        plan.join(&keys, kind, Expr::all(self.pairs.iter().map(is_equal)))
    }

    /// How many values a key has among the first rows.
    pub fn variety(&self, key: &Column) -> Result<usize> {
        let Some(values) = self.rows.held.values(self.rows.number_of(key), SAMPLED_ROWS)? else { return Ok(0) };
        let reader = Reader::new(&values)?;
        Ok((0..values.len().min(SAMPLED_ROWS)).map(|row| reader.get(row)).collect::<HashSet<_>>().len())
    }

    /// The same scan, which skips what it can of the rows that have other keys. The keys must be its columns.
    pub fn narrow_scan(&self, scan: &Plan, table: &Provider) -> Result<Plan> {
        let mut candidates = Vec::new();
        for (sought, key) in self.pairs.iter().filter(|(_, key)| key.data_type().is_atomic()) {
            let number = scan.columns().iter().position(|column| sought.as_column() == Some(column));
            let variety = self.variety(key)?;
            candidates.extend(number.map(|number| (number, key, variety)));
        }
        let is_number = |key: &Column| key.data_type().is_integral() || key.data_type().is_date_or_timestamp();
        let may_sieve = |key: &Column| is_number(key) || *key.data_type() == Type::String;
        let best = candidates.iter().max_by_key(|(_, key, variety)| (may_sieve(key), *variety, is_number(key)));
        let best = best.map(|(column, ..)| *column);
        let mut parts = Vec::new();
        for (column, key, variety) in candidates {
            let is_best = best == Some(column);
            if (is_best || is_number(key) || variety <= FEW_VALUES)
                && let Some(values) = self.rows.held.values(self.rows.number_of(key), usize::MAX)?
            {
                parts.extend(is_best.then(|| Restriction::Sieve { column, values: values.clone() }));
                parts.push(Restriction::Among { column, values, null_matches: true });
            }
        }
        let table = Arc::new(Narrowed { table: table.clone(), restriction: Restriction::All(parts) });
        Ok(Plan::new(Operator::Scan { table, conditions: Vec::new() }, Vec::new(), scan.columns().into()))
    }
}

#[derive(Debug)]
struct Narrowed {
    table: Provider,
    restriction: Restriction,
}

impl Narrowed {
    fn and(&self, other: &Restriction) -> Restriction {
        Restriction::All(vec![self.restriction.clone(), other.clone()])
    }
}

impl Table for Narrowed {
    fn schema(&self) -> SchemaRef {
        self.table.schema()
    }

    fn scan(&self, columns: &[usize], restriction: &Restriction, streams: usize) -> Result<Arc<dyn ExecutionPlan>> {
        self.table.scan(columns, &self.and(&restriction.without_later()), streams)
    }

    fn rows(&self) -> Option<u64> {
        self.table.rows()
    }

    fn needs_preparing(&self) -> bool {
        self.table.needs_preparing()
    }

    fn prepare(&self, restriction: Restriction) -> BoxFuture<'_, Result<()>> {
        self.table.prepare(self.and(&restriction))
    }
}
