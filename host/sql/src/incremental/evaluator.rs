//! Computing the steps of a refresh, within what it may cost.

use std::collections::HashMap;

use arrow::array::AsArray;
use arrow::compute::kernels::numeric::neg;
use arrow::datatypes::Int64Type;
use serac_core::ErrorKind;
use serac_merge::Context;
use serac_spark::expr::Function;
use serac_spark::{Aggregate, Error, Expr, Held, Plan, Relation, Result, Type};

use super::change::{Change, Holding, TableChange, new_weight};
use super::cost::{Budget, Estimate};
use super::keys::Keys;
use super::scans::ByTable;

/// A join may hold this many rows in one table. Here it knows how many it has.
const MAX_COLLECTED_ROWS: usize = 4 << 20;
const BYTES_PER_COLLECTED_ROW: usize = 1024;

pub(crate) struct Evaluator {
    context: Context,
    pub(super) tables: ByTable<TableChange>,
    pub(super) budget: Budget,
    /// By a plan's identity. The plan is kept, so that no other gets that.
    pub(super) changes: HashMap<usize, (Plan, Option<Change>)>,
    /// All rows of a plan that have some keys, where another step may look for the same.
    pub(super) found: Vec<(Plan, Keys, Holding)>,
    pub(super) searches: usize,
}

/// For rows that a change takes away, and that are not there.
pub(super) fn mismatch() -> Error {
    Error::new(ErrorKind::Progress, "a row that the change removes is not among those of the last refresh")
}

impl Evaluator {
    /// With an estimate, it gives up once it has cost far more than that.
    pub fn new(context: &Context, tables: ByTable<TableChange>, estimate: Option<Estimate>) -> Self {
        let fitting = context.memory_limit().map_or(usize::MAX, |bytes| bytes / BYTES_PER_COLLECTED_ROW);
        let context = context.configured(|options| {
            let rows = &mut options.optimizer.hash_join_single_partition_threshold_rows;
            *rows = MAX_COLLECTED_ROWS.min(fitting).max(*rows);
        });
        Self { context, tables, budget: Budget::new(estimate), changes: HashMap::new(), found: Vec::new(), searches: 0 }
    }

    pub(super) async fn hold(&mut self, plan: &Plan) -> Result<Holding> {
        plan.prepare().await?;
        let execution = self.context.execution.clone();
        let operators = Relation::from(plan.clone()).physical(&execution)?;
        let columns = plan.columns().to_vec();
        let held = Held::collect(operators, execution, |rows| self.budget.hold(rows, &columns)).await?;
        tracing::debug!(rows = held.len(), columns = ?super::exprs(&columns), "held a step's rows");
        Ok(Holding { held, columns })
    }

    /// `None` if there is no row.
    pub(super) async fn hold_any(&mut self, plan: &Plan) -> Result<Option<Holding>> {
        Ok(Some(self.hold(plan).await?).filter(|holding| !holding.held.is_empty()))
    }

    /// Of a BIGINT. It is 0 if there is no row.
    pub(super) async fn sum(&mut self, plan: &Plan, value: Expr) -> Result<i64> {
        let total = plan.aggregate(Vec::new(), vec![(new_weight(), Aggregate::sum(value))]);
        let batches = self.context.all_rows(&total.into()).await?;
        Ok(batches.iter().flat_map(|batch| batch.column(0).as_primitive::<Int64Type>()).flatten().sum())
    }

    /// The change, computed and added up. `None` if nothing is left of it.
    pub(super) async fn net(&mut self, change: Option<Change>) -> Result<Option<Change>> {
        let Some(change) = change else { return Ok(None) };
        if change.net.is_some() {
            return Ok(Some(change));
        }
        let Some(holding) = self.hold_any(&change.added_up()).await? else { return Ok(None) };
        Ok(Some(Change { rows: holding.plan(), has_passing_rows: false, net: Some(holding), ..change }))
    }

    /// The change, with only rows that the plan has or had.
    pub(super) async fn real(&mut self, change: Option<Change>) -> Result<Option<Change>> {
        if change.as_ref().is_some_and(|change| change.has_passing_rows) { self.net(change).await } else { Ok(change) }
    }

    /// The rows that there were, given those that there are and how they have changed.
    pub(super) async fn before(&mut self, now: &Plan, change: &Change) -> Result<Plan> {
        let undone = (change.rows.clone(), negative(change.weight.expr()));
        let then = Change::of_parts([(now.clone(), Expr::bigint(1)), undone], now.columns());
        let holding = self.hold(&then.added_up()).await?;
        if self.sum(&holding.plan().filter([then.is_removal()]), then.weight.expr()).await? != 0 {
            return Err(mismatch());
        }
        Ok(holding.repeated_by(&then.weight))
    }
}

pub(super) fn negative(weight: Expr) -> Expr {
    let function = Function::of_arrays("negative", |weights, rows| Ok(neg(&weights[0].to_array(rows)?)?));
    function.call(vec![weight], Type::BigInt)
}
