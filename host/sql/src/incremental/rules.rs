//! The change of each kind of step, from those of its inputs.

use futures::FutureExt;
use futures::future::BoxFuture;
use serac_spark::plan::{JoinKind, Operator, kept};
use serac_spark::{Expr, Plan, Result};

use super::change::{Change, new_weight};
use super::evaluator::Evaluator;
use super::scans::table_key;
use super::steady::{input_of, regrouped};

/// What the rows of an aggregate's or a window's input are grouped by.
pub(super) fn grouping_values(grouping: &Plan) -> Vec<Expr> {
    match grouping.operator() {
        Operator::Aggregate { keys: values, .. } | Operator::Window { partition: values, .. } => values.clone(),
        _ => Vec::new(),
    }
}

impl Evaluator {
    /// `None` if the plan's rows are sure to be the same.
    pub(super) fn change<'a>(&'a mut self, plan: &'a Plan) -> BoxFuture<'a, Result<Option<Change>>> {
        async move {
            if let Some((_, known)) = self.changes.get(&plan.identity()) {
                return Ok(known.clone());
            }
            let change = self.change_of_step(plan).await?;
            if matches!(plan.operator(), Operator::Shared) {
                self.changes.insert(plan.identity(), (plan.clone(), change.clone()));
            }
            Ok(change)
        }
        .boxed()
    }

    pub(super) async fn net_change(&mut self, plan: &Plan) -> Result<Option<Change>> {
        if let Some((_, known)) = self.changes.get(&plan.identity()) {
            return Ok(known.clone());
        }
        let change = self.change(plan).await?;
        let net = self.net(change).await?;
        self.changes.insert(plan.identity(), (plan.clone(), net.clone()));
        Ok(net)
    }

    async fn change_of_step(&mut self, plan: &Plan) -> Result<Option<Change>> {
        match plan.operator() {
            Operator::Scan { table, .. } => Ok(self.tables.get(&table_key(table)).map(|own| {
                let weight = new_weight();
                let rows = own.rows.in_columns(&[plan.columns(), std::slice::from_ref(&weight)].concat());
                Change { rows, weight, has_passing_rows: own.has_passing_rows, only_adds: own.only_adds, net: None }
            })),
            Operator::Project(_) | Operator::Filter(_) | Operator::Generate(_) => self.of_each_row(plan).await,
            Operator::Sort(_) => self.change(&plan.inputs()[0]).await,
            Operator::Shared => self.net_change(&plan.inputs()[0]).await,
            Operator::Union => self.of_union(plan).await,
            Operator::Join { kind: JoinKind::Inner, .. } => self.change_of_inner_join(plan).boxed().await,
            Operator::Join { .. } => self.change_of_outer_join(plan).boxed().await,
            Operator::Aggregate { .. } | Operator::Window { .. } => self.of_groups(plan).boxed().await,
            Operator::Limit { .. } => self.of_first_row(plan).boxed().await,
            Operator::Values(_) | Operator::Range { .. } | Operator::Recursion { .. } | Operator::Previous { .. } => {
                Ok(None)
            }
        }
    }

    async fn of_each_row(&mut self, plan: &Plan) -> Result<Option<Change>> {
        let mut change = self.change(&plan.inputs()[0]).await?;
        if plan.operator().expressions().iter().any(Expr::can_fail) {
            change = self.real(change).await?;
        }
        Ok(change.map(|change| {
            change.with_rows(match plan.operator() {
                Operator::Project(values) => {
                    let own = plan.own_columns().iter().cloned().zip(values.iter().cloned());
                    change.rows.project(own.chain([kept(&change.weight)]))
                }
                _ => plan.with_inputs(vec![change.rows.clone()]),
            })
        }))
    }

    async fn of_union(&mut self, union: &Plan) -> Result<Option<Change>> {
        let mut changes = Vec::new();
        for input in union.inputs() {
            let Some(change) = self.change(input).await? else { continue };
            let own = union.columns().iter().cloned().zip(super::exprs(input.columns()));
            changes.push(change.with_rows(change.rows.project(own.chain([kept(&change.weight)]))));
        }
        Ok((!changes.is_empty()).then(|| Change {
            has_passing_rows: changes.iter().any(|change| change.has_passing_rows),
            only_adds: changes.iter().all(|change| change.only_adds),
            ..Change::of_parts(changes.iter().map(Change::part), union.columns())
        }))
    }

    /// Each group that the change touches is computed as it was, and as it is.
    async fn of_groups(&mut self, grouping: &Plan) -> Result<Option<Change>> {
        let input = input_of(grouping);
        let Some(change) = self.net_change(input).await? else { return Ok(None) };
        let values = grouping_values(grouping);
        let Some(keys) = self.keys(&change.rows, values.iter().cloned().zip(values.clone()).collect()).await? else {
            return Ok(None);
        };
        let now = self.with_keys(input, &keys).await?;
        let now = self.hold(&now).await?.plan();
        let then = self.before(&now, &change).await?;
        Ok(Some(Change::between(regrouped(grouping, then), regrouped(grouping, now))))
    }

    /// For a step that only says whether its input has a row.
    async fn of_first_row(&mut self, limit: &Plan) -> Result<Option<Change>> {
        let input = &limit.inputs()[0];
        let Some(change) = self.net_change(input).await? else { return Ok(None) };
        let gained = self.sum(&change.rows, change.weight.expr()).await?;
        let enough = input.limit(0, Some(gained.max(0) as usize + 1));
        let now = self.sum(&enough, Expr::bigint(1)).await?;
        let weight = i64::from(now > 0) - i64::from(now > gained);
        let row = Plan::one_row()?;
        Ok((weight != 0).then(|| Change::of_parts([(row, Expr::bigint(weight))], &[])))
    }
}
