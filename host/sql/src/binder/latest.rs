//! One row for each key of an interval.

use std::ops::Range;

use datafusion::common::DFSchema;
use datafusion::functions_window::expr_fn::{lag, rank, row_number};
use datafusion::logical_expr::{Expr, ExprFunctionExt, LogicalPlan, LogicalPlanBuilder, ident, lit, when};
use serac_lake::changes::ChangeType;
use serac_merge::Sides;
use serac_source::iceberg::feed::{CHANGE_TYPE, COMMIT_VERSION};
use serac_source::{FILE, POSITION};
use serac_spark::{Result, settle};

use super::Binder;
use super::ties::Ties;
use crate::Latest;

const NUMBER: &str = "__number";
const RANK: &str = "__rank";
const DIGEST: &str = "__digest";
const DIGEST_BEFORE: &str = "__digest_before";

impl Binder {
    /// `rows` have their addresses, and a later address wins a tie, but not among the files at the indexes `unordered`.
    pub(super) fn latest_rows(
        &mut self,
        rows: LogicalPlanBuilder,
        latest: &Latest,
        has_change_types: bool,
        unordered: Range<usize>,
    ) -> Result<LogicalPlan> {
        let key = self.terms(&latest.key, rows.schema())?;
        let by = self.terms(&latest.by, rows.schema())?;
        let mut visible = rows.schema().columns();
        visible.retain(|column| ![FILE, POSITION].contains(&column.name.as_str()));
        let visible: Vec<_> = visible.into_iter().map(Expr::Column).collect();

        let mut order = Vec::new();
        if has_change_types {
            let adding = [ChangeType::Insert, ChangeType::UpdatePostimage].map(|change| lit(change.name()));
            order.push(ident(self.analyzer.spelling.spell(COMMIT_VERSION)));
            order.push(ident(self.analyzer.spelling.spell(CHANGE_TYPE)).in_list(adding.into(), false));
        }
        order.extend(by);
        let first = lit(unordered.start as i64);
        let last = lit(unordered.end as i64 - 1);
        let is_unordered = ident(FILE).between(first.clone(), last);
        for (column, shared) in [(FILE, first), (POSITION, lit(0i64))] {
            let blurred = when(is_unordered.clone(), shared).otherwise(ident(column))?;
            order.push(if unordered.is_empty() { ident(column) } else { blurred });
        }
        let highest_first: Vec<_> = order.into_iter().map(|expr| expr.sort(false, false)).collect();
        let over = |function: Expr| function.partition_by(key.clone()).order_by(highest_first.clone()).build();

        let has_no_key = key.iter().cloned().map(Expr::is_null).fold(lit(false), Expr::or);
        let is_kept = has_no_key.clone().or(ident(NUMBER).eq(lit(1u64)));
        let number = over(row_number())?.alias(NUMBER);
        if unordered.is_empty() {
            return Ok(rows.window([number])?.filter(is_kept)?.project(visible)?.build()?);
        }
        let all = rows.schema().columns().into_iter().map(Expr::Column);
        let rows = rows.project(all.chain([Ties::Digest.call(visible.clone()).alias(DIGEST)]).collect::<Vec<_>>())?;
        let windows =
            [number, over(rank())?.alias(RANK), over(lag(ident(DIGEST), Some(1), None))?.alias(DIGEST_BEFORE)];
        let is_rival = (!has_no_key).and(ident(RANK).eq(lit(1u64))).and(ident(DIGEST).not_eq(ident(DIGEST_BEFORE)));
        let is_kept = Ties::Refuse.call([is_kept, is_rival].into_iter().chain(key).collect());
        Ok(rows.window(windows)?.filter(is_kept)?.project(visible)?.build()?)
    }

    fn terms(&mut self, texts: &[String], schema: &DFSchema) -> Result<Vec<Expr>> {
        let planned = texts.iter().map(|text| {
            let expr = self.analyzer.bind_expression(text).and_then(|expr| self.analyzer.expression(expr, schema))?;
            settle(expr.clone(), &Sides::new(schema, &DFSchema::empty())?.schema, &self.scope.state)?;
            Ok(expr)
        });
        planned.collect::<Result<_>>().map_err(|mut error| {
            // The location is in the expression, not in the task's statement.
            error.details.location = None;
            error.context("`latest`, where the highest `by` wins")
        })
    }
}
