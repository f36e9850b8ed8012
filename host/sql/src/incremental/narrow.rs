//! Computing a plan for some keys only.

use futures::FutureExt;
use futures::future::BoxFuture;
use serac_spark::plan::{JoinKind, Operator};
use serac_spark::{Column, Expr, Plan, Result};

use super::evaluator::Evaluator;
use super::keys::Keys;
use super::steady::{input_of, regrouped};

/// Shared parts within shared parts would double the searches with each level.
const MAX_SEARCHES: usize = 10_000;

/// What a column of `own` stands for, if it has one of the values.
fn value_of(sought: &Expr, own: &[Column], values: &[Expr]) -> Option<Expr> {
    values.get(own.iter().position(|column| sought.as_column() == Some(column))?).cloned()
}

impl Evaluator {
    /// The plan's present rows that have one of the keys.
    pub(super) async fn with_keys(&mut self, plan: &Plan, keys: &Keys) -> Result<Plan> {
        Ok(keys.keep(&self.narrow(plan, keys).await?))
    }

    /// The same, and perhaps more of its rows.
    pub(super) fn narrow<'a>(&'a mut self, plan: &'a Plan, keys: &'a Keys) -> BoxFuture<'a, Result<Plan>> {
        async move {
            self.searches += 1;
            let keys = self.column_keys(keys).await?;
            if keys.pairs.is_empty() || self.searches > MAX_SEARCHES {
                return Ok(plan.clone());
            }
            match self.found_before(plan, &keys).await? {
                Some(rows) => Ok(rows),
                None => self.narrow_step(plan, &keys).await,
            }
        }
        .boxed()
    }

    async fn narrow_step(&mut self, plan: &Plan, keys: &Keys) -> Result<Plan> {
        let own = plan.own_columns();
        let below = match plan.operator() {
            Operator::Scan { table, .. } => return keys.narrow_scan(plan, table),
            Operator::Join { kind: JoinKind::Inner, .. } => return self.narrow_inner_join(plan, keys).boxed().await,
            Operator::Join { .. } => return self.narrow_outer_join(plan, keys).boxed().await,
            Operator::Aggregate { keys: values, .. } => {
                return self.whole_groups(plan, &keys.mapped(|sought| value_of(sought, own, values))).await;
            }
            Operator::Window { partition, .. } => {
                let shared = keys.mapped(|sought| partition.contains(sought).then(|| sought.clone()));
                return self.whole_groups(plan, &shared).await;
            }
            Operator::Union => {
                let mut inputs = Vec::new();
                for input in plan.inputs() {
                    let values = super::exprs(input.columns());
                    let rows = self.narrow(input, &keys.mapped(|sought| value_of(sought, own, &values))).await?;
                    inputs.push((rows, values));
                }
                return Ok(Plan::union(inputs, own.into()));
            }
            Operator::Shared => return self.narrow(&plan.inputs()[0], keys).await,
            Operator::Project(values) => keys.mapped(|sought| value_of(sought, own, values)),
            Operator::Filter(_) | Operator::Generate(_) => keys.within(&plan.inputs()[0]),
            _ => return Ok(plan.clone()),
        };
        Ok(plan.with_inputs(vec![self.narrow(&plan.inputs()[0], &below).await?]))
    }

    /// An aggregate or a window must not see a part of a group.
    async fn whole_groups(&mut self, grouping: &Plan, keys: &Keys) -> Result<Plan> {
        Ok(regrouped(grouping, self.with_keys(input_of(grouping), keys).await?))
    }

    async fn found_before(&mut self, plan: &Plan, keys: &Keys) -> Result<Option<Plan>> {
        let sought = |keys: &Keys| keys.pairs.iter().map(|(sought, _)| sought.clone()).collect::<Vec<_>>();
        let mut all = self.found.iter();
        let earlier = all.find(|(known, own, _)| known.identity() == plan.identity() && sought(own) == sought(keys));
        let Some((_, earlier, rows)) = earlier.cloned() else { return Ok(None) };
        let pairs = keys.pairs.iter().zip(&earlier.pairs).map(|((_, new), (_, old))| (new.expr(), old.clone()));
        let further = Keys { pairs: pairs.collect(), rows: earlier.rows }.join(&keys.rows.plan(), JoinKind::Anti);
        Ok(self.hold_any(&further.limit(0, Some(1))).await?.is_none().then(|| rows.plan()))
    }
}
