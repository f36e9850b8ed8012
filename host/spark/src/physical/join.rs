//! Joins: by a hash of the keys if there are any, and else of every pair of rows.

use std::fmt;
use std::sync::Arc;

use arrow::array::{BooleanArray, RecordBatch};
use arrow::datatypes::{DataType, Schema};
use datafusion::common::{JoinSide, JoinType, NullEquality};
use datafusion::error::Result as DfResult;
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::joins::utils::{ColumnIndex, JoinFilter};
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec, PartitionMode};

use super::lowered::{Lowered, Values, by_hash, column_at, exprs, gathered, schema_of, streams};
use super::spilling_join::{MakeJoin, spilling};
use super::wanted_keys::{Scanned, ScannedColumns, telling};
use super::{Exec, Lowering, with_columns_of};
use crate::Result;
use crate::expr::{Column, Expr, Nulls, Rows};
use crate::plan::{JoinKind, Plan};

struct Side {
    exec: Exec,
    /// The first of each batch.
    columns: Vec<Column>,
    keys: Vec<usize>,
    rows: usize,
    /// For each key.
    scanned_keys: Vec<Option<Scanned>>,
    scanned: ScannedColumns,
}

impl Lowering {
    pub(super) fn join(&mut self, join: &Plan, kind: JoinKind, condition: &Expr, kept: &[Column]) -> Result<Lowered> {
        let (keys, others) = keys_of(join, condition);
        let residual = Expr::all(others);
        let carried = with_columns_of(&kept.iter().cloned().collect(), [&residual]);
        let mut side = |number: usize| -> Result<Side> {
            let plan = &join.inputs()[number];
            let input = self.lower(plan, &with_columns_of(&carried, keys.iter().map(|pair| &pair[number])), None)?;
            let columns: Vec<_> = plan.columns().iter().filter(|column| carried.contains(column)).cloned().collect();
            let mut values = Values::new(exprs(&columns));
            let scanned_keys = keys.iter().map(|pair| input.scanned.get(pair[number].as_column()?).cloned()).collect();
            let keys = keys.iter().map(|pair| values.place(&pair[number])).collect();
            if values.all.is_empty() {
                // DataFusion counts a batch's rows by its first column.
                values.place(&Expr::boolean(true));
            }
            Ok(Side {
                exec: input.computing(values.all),
                columns,
                keys,
                rows: input.rows,
                scanned_keys,
                scanned: input.scanned,
            })
        };
        let left = side(0)?;
        let right = side(1)?;
        let rows = match kind {
            JoinKind::Semi | JoinKind::Anti | JoinKind::Mark => left.rows,
            _ if keys.is_empty() => left.rows.saturating_mul(right.rows),
            _ => left.rows.max(right.rows),
        };
        let never_extended: &[_] = match kind {
            JoinKind::Inner => &[&left, &right],
            JoinKind::Right => &[&right],
            JoinKind::Full => &[],
            _ => &[&left],
        };
        let scanned = Arc::new(never_extended.iter().flat_map(|side| (*side.scanned).clone()).collect());
        // DataFusion holds its left side in memory, and keeps the order of its right.
        let holds_left = left.rows < right.rows / 2;
        let join_type = if holds_left { join_type(kind) } else { join_type(kind).swap() };
        let (held, streamed) = if holds_left { (left, right) } else { (right, left) };
        let places = places(&held, &streamed, join_type, join.own_columns().first());
        let projection = kept.iter().filter_map(|column| places.iter().position(|own| own.as_ref() == Some(column)));
        let projection: Vec<_> = if kept.is_empty() { vec![0] } else { projection.collect() };
        let filter = (!residual.conjuncts().is_empty()).then(|| pair_filter(residual, &held, &streamed));
        Ok(Lowered {
            scanned,
            ..Lowered::new(self.join_sides(held, streamed, join_type, filter, projection)?, kept, rows)
        })
    }

    fn join_sides(
        &self,
        held: Side,
        streamed: Side,
        kind: JoinType,
        filter: Option<JoinFilter>,
        projection: Vec<usize>,
    ) -> Result<Exec> {
        if held.keys.is_empty() {
            return Ok(Arc::new(NestedLoopJoinExec::try_new(
                gathered(held.exec),
                streamed.exec,
                filter,
                &kind,
                Some(projection),
            )?));
        }
        let on = held
            .keys
            .iter()
            .zip(&streamed.keys)
            .map(|(a, b)| (column_at(&held.exec, *a), column_at(&streamed.exec, *b)));
        let on: Vec<_> = on.collect();
        let join = move |left, right, mode| -> Result<Exec> {
            let (on, filter, projection) = (on.clone(), filter.clone(), Some(projection.clone()));
            let nulls = NullEquality::NullEqualsNothing;
            Ok(Arc::new(HashJoinExec::try_new(left, right, on, filter, &kind, projection, mode, nulls, false)?))
        };
        let is_spread = streams(&held.exec).max(streams(&streamed.exec)) > 1 && self.streams > 1;
        if held.rows < self.max_collected_rows || (!is_spread && self.spills_at.is_none()) {
            return join(collected(held, &streamed, kind), streamed.exec, PartitionMode::CollectLeft);
        }
        let count = if is_spread { self.streams } else { 1 };
        let left = by_hash(held.exec, &held.keys, count)?;
        let right = by_hash(streamed.exec, &streamed.keys, count)?;
        let Some(limit) = self.spills_at else { return join(left, right, PartitionMode::Partitioned) };
        let make: MakeJoin = Arc::new(move |left, right| join(left, right, PartitionMode::CollectLeft));
        spilling([left, right], [held.keys, streamed.keys], make, limit)
    }
}

/// The held side as one stream, which tells the other side's scans its keys if their other rows are of no use.
fn collected(held: Side, streamed: &Side, kind: JoinType) -> Exec {
    use JoinType::{Inner, Left, LeftAnti, LeftMark, LeftSemi, RightSemi};
    let needs_only_matches = matches!(kind, Inner | Left | LeftSemi | LeftAnti | LeftMark | RightSemi);
    let keys = held.keys.iter().zip(&streamed.scanned_keys);
    let keys: Vec<_> = keys.filter_map(|(place, scanned)| Some((*place, scanned.clone()?))).collect();
    let rows = gathered(held.exec);
    if needs_only_matches { telling(rows, keys) } else { rows }
}

/// The left and right value of each equality between the sides, and the other conditions.
fn keys_of(join: &Plan, condition: &Expr) -> (Vec<[Expr; 2]>, Vec<Expr>) {
    let is_of = |side: usize, value: &Expr| !value.columns().is_empty() && join.inputs()[side].has_all_of(value);
    let mut keys = Vec::new();
    let mut others = Vec::new();
    for term in condition.conjuncts() {
        let key = term.as_equality().filter(|_| !term.is_volatile()).and_then(|(a, b, null_matches)| {
            let pair = [[a, b], [b, a]].into_iter().find(|[left, right]| is_of(0, left) && is_of(1, right))?;
            Some(pair.map(|value| value.as_key(if null_matches { Nulls::Seen } else { Nulls::Strict })))
        });
        match key {
            Some(pair) => keys.push(pair),
            None => others.push(term),
        }
    }
    (keys, others)
}

fn join_type(kind: JoinKind) -> JoinType {
    match kind {
        JoinKind::Inner => JoinType::Inner,
        JoinKind::Left => JoinType::Left,
        JoinKind::Right => JoinType::Right,
        JoinKind::Full => JoinType::Full,
        JoinKind::Semi => JoinType::LeftSemi,
        JoinKind::Anti => JoinType::LeftAnti,
        JoinKind::Mark => JoinType::LeftMark,
    }
}

/// The column at each place of a join's output, before its projection.
fn places(held: &Side, streamed: &Side, kind: JoinType, mark: Option<&Column>) -> Vec<Option<Column>> {
    let of = |side: &Side| {
        (0..side.exec.schema().fields().len()).map(|place| side.columns.get(place).cloned()).collect::<Vec<_>>()
    };
    match kind {
        JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => [of(held), vec![mark.cloned()]].concat(),
        JoinType::RightSemi | JoinType::RightAnti | JoinType::RightMark => [of(streamed), vec![mark.cloned()]].concat(),
        _ => [of(held), of(streamed)].concat(),
    }
}

fn pair_filter(condition: Expr, held: &Side, streamed: &Side) -> JoinFilter {
    let find = |column: &Column| {
        let within = |own: &Side, side| {
            own.columns.iter().position(|known| known == column).map(|index| ColumnIndex { index, side })
        };
        within(held, JoinSide::Left).or_else(|| within(streamed, JoinSide::Right))
    };
    let indexes = condition.columns().iter().filter_map(find).collect();
    let schema = schema_of(&exprs(condition.columns()));
    JoinFilter::new(Arc::new(Condition(condition)), indexes, schema)
}

/// It is given batches of just its own columns.
#[derive(Debug, Eq, Hash, PartialEq)]
struct Condition(Expr);

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.abridged())
    }
}

impl PhysicalExpr for Condition {
    fn data_type(&self, _: &Schema) -> DfResult<DataType> {
        Ok(DataType::Boolean)
    }

    fn nullable(&self, _: &Schema) -> DfResult<bool> {
        Ok(false)
    }

    fn evaluate(&self, batch: &RecordBatch) -> DfResult<ColumnarValue> {
        let rows = Rows::new(batch.num_rows(), self.0.columns().iter().cloned().zip(batch.columns().iter().cloned()));
        let holds = rows.naming_the_row(|rows| self.0.holds(rows))?;
        Ok(ColumnarValue::Array(Arc::new(BooleanArray::new(holds, None))))
    }

    fn children(&self) -> Vec<&Arc<dyn PhysicalExpr>> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn PhysicalExpr>>) -> DfResult<Arc<dyn PhysicalExpr>> {
        Ok(self)
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
