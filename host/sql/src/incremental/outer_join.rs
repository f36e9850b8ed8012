//! Joins in which each left row has a result of its own, whatever it matches: outer, semi and anti ones, and `EXISTS`.

use serac_spark::plan::{JoinKind, Operator};
use serac_spark::{Error, Expr, Plan, Result};

use super::change::{Change, nothing_of};
use super::evaluator::Evaluator;
use super::exprs;
use super::inner_join::equality;
use super::keys::Keys;

struct OuterJoin<'a> {
    plan: &'a Plan,
    left: &'a Plan,
    right: &'a Plan,
    kind: JoinKind,
    /// The conditions that cannot fail on two rows which were never there at the same time.
    safe: Expr,
    others: Vec<Expr>,
}

impl<'a> OuterJoin<'a> {
    fn of(plan: &'a Plan) -> Result<Self> {
        let (Operator::Join { kind, condition }, [left, right]) = (plan.operator(), plan.inputs()) else {
            return Err(Error::internal("a join is missing"));
        };
        let is_safe = |condition: &Expr| !condition.can_fail() || equality(condition, left, right).is_some();
        let (safe, others): (Vec<_>, _) = condition.conjuncts().into_iter().partition(is_safe);
        Ok(Self { plan, left, right, kind: *kind, safe: Expr::all(safe), others })
    }

    fn condition(&self) -> Expr {
        Expr::all(self.safe.conjuncts().into_iter().chain(self.others.clone()))
    }

    fn over(&self, left: &Plan, right: &Plan) -> Plan {
        let operator = Operator::Join { kind: self.kind, condition: self.condition() };
        Plan::new(operator, vec![left.clone(), right.clone()], self.plan.own_columns().into())
    }

    /// A right or a full join, in terms of the other kinds.
    fn turned(&self) -> Option<Plan> {
        let Self { left, right, .. } = self;
        let columns = self.plan.columns();
        match self.kind {
            JoinKind::Right => Some(right.join(left, JoinKind::Left, self.condition())),
            JoinKind::Full => {
                let nulls =
                    left.columns().iter().map(|column| (column.clone(), Expr::null(column.data_type().clone())));
                let unmatched = right.join(left, JoinKind::Anti, self.condition()).extend(nulls.collect());
                let parts = [left.join(right, JoinKind::Left, self.condition()), unmatched];
                Some(Plan::union(parts.map(|rows| (rows, exprs(columns))), columns.into()))
            }
            _ => None,
        }
    }
}

impl Evaluator {
    pub(super) async fn change_of_outer_join(&mut self, plan: &Plan) -> Result<Option<Change>> {
        let join = OuterJoin::of(plan)?;
        if let Some(turned) = join.turned() {
            return self.change(&turned).await;
        }
        let of_left = self.net_change(join.left).await?;
        match (of_left, self.net_change(join.right).await?) {
            (None, None) => Ok(None),
            (Some(of_left), None) => {
                let matches = self.matches(&of_left.rows, join.right, &join.safe).await?;
                Ok(Some(of_left.with_rows(join.over(&of_left.rows, &matches))))
            }
            (of_left, Some(of_right)) => self.change_with_right(&join, of_left, &of_right).await,
        }
    }

    /// The left rows that a changed right row may match are joined as they were, and as they are.
    async fn change_with_right(
        &mut self,
        join: &OuterJoin<'_>,
        of_left: Option<Change>,
        of_right: &Change,
    ) -> Result<Option<Change>> {
        let divided = |rows: &Plan, kind| rows.join(&of_right.rows, kind, join.safe.clone());
        let near = self.matches(&of_right.rows, join.left, &join.safe).await?;
        let left_now = self.hold(&divided(&near, JoinKind::Semi)).await?.plan();
        let mut left_then = left_now.clone();
        let mut all_left = vec![(left_now.clone(), Expr::bigint(1))];
        if let Some(change) = &of_left {
            left_then = self.before(&left_now, &change.with_rows(divided(&change.rows, JoinKind::Semi))).await?;
            all_left.push(change.part());
        }

        let all_left = Change::of_parts(all_left, join.left.columns()).rows;
        let mut right_now = nothing_of(join.right);
        let mut right_then = right_now.clone();
        if let Some(keys) = self.keys_of_matches(&all_left, join.right, &join.safe).await? {
            let rows = self.with_keys(join.right, &keys).await?;
            let held = self.hold(&rows).await?;
            right_now = held.plan();
            right_then = self.before(&right_now, &of_right.with_rows(keys.keep(&of_right.rows))).await?;
            self.found.push((join.right.clone(), keys, held));
        }

        let mut parts = vec![
            (join.over(&left_then, &right_then), Expr::bigint(-1)),
            (join.over(&left_now, &right_now), Expr::bigint(1)),
        ];
        let untouched =
            |change: Change| (join.over(&divided(&change.rows, JoinKind::Anti), &right_now), change.weight.expr());
        parts.extend(of_left.map(untouched));
        Ok(Some(Change::of_parts(parts, join.plan.columns())))
    }

    pub(super) async fn narrow_outer_join(&mut self, plan: &Plan, keys: &Keys) -> Result<Plan> {
        let join = OuterJoin::of(plan)?;
        if let Some(turned) = join.turned() {
            return self.narrow(&turned, keys).await;
        }
        let of_left = keys.within(join.left);
        let of_right = keys.within(join.right);
        if !of_left.pairs.is_empty() {
            let left = self.with_keys(join.left, &of_left).await?;
            let left = self.hold(&left).await?.plan();
            return Ok(join.over(&left, &self.matches(&left, join.right, &join.safe).await?));
        }
        // A left row that matches nothing has NULL for all of the right side.
        if of_right.pairs.iter().all(|(_, key)| keys.has_null(key)) {
            return Ok(plan.clone());
        }
        let right = self.with_keys(join.right, &of_right).await?;
        let right = self.hold(&right).await?.plan();
        Ok(self.matches(&right, join.left, &join.safe).await?.join(&right, JoinKind::Inner, join.condition()))
    }

    /// At least those of the rows of `other` that match one of `rows`.
    async fn matches(&mut self, rows: &Plan, other: &Plan, on: &Expr) -> Result<Plan> {
        match self.keys_of_matches(rows, other, on).await? {
            Some(keys) => self.narrow(other, &keys).await,
            None => Ok(nothing_of(other)),
        }
    }
}
