//! Inner joins of any number of tables. The work starts from a few rows of one, and looks up their matches in the others.

use std::cmp::Reverse;

use serac_spark::plan::{JoinKind, Operator};
use serac_spark::{Column, Expr, Plan, Result};

use super::change::{Change, nothing_of};
use super::evaluator::Evaluator;
use super::keys::Keys;
use super::prune::is_inner_join;
use super::scans::{has_node, rows_below};

/// The share of a table's rows that a filter is taken to keep.
const FILTERED_SHARE: f64 = 0.2;

struct InnerJoin {
    /// The largest first, each with about how many rows it has.
    tables: Vec<(Plan, u64)>,
    conditions: Vec<Expr>,
    /// Those that could fail on two rows which were never there at the same time.
    deferred: Vec<Expr>,
}

/// If the condition is an equality between the sides: the first's value, the second's, and whether NULLs are equal.
pub(super) fn equality<'a>(condition: &'a Expr, first: &Plan, second: &Plan) -> Option<(&'a Expr, &'a Expr, bool)> {
    let is_of = |side: &Plan, value: &Expr| !value.columns().is_empty() && side.has_all_of(value);
    let (a, b, null_matches) = condition.as_equality()?;
    let (own, other) = [(a, b), (b, a)].into_iter().find(|(own, other)| is_of(first, own) && is_of(second, other))?;
    Some((own, other, null_matches))
}

impl InnerJoin {
    fn of(plan: &Plan) -> Self {
        let mut tables = Vec::new();
        let mut all = Vec::new();
        let mut waiting = vec![plan];
        while let Some(node) = waiting.pop() {
            if is_inner_join(node) {
                all.splice(0..0, node.operator().expressions().iter().flat_map(Expr::conjuncts));
                waiting.extend(node.inputs());
            } else {
                tables.push((node.clone(), rows_below(node)));
            }
        }
        tables.sort_by_key(|(_, rows)| Reverse(*rows));
        let is_key = |condition: &Expr| {
            let is_of_one = |value: &Expr| tables.iter().any(|(table, _)| table.has_all_of(value));
            condition.as_equality().is_some_and(|(a, b, _)| is_of_one(a) && is_of_one(b))
        };
        let (conditions, deferred) = all.into_iter().partition(|condition| !condition.can_fail() || is_key(condition));
        Self { tables, conditions, deferred }
    }

    /// A key is taken to have as many values as the smallest table that shares it has rows.
    fn values_of(&self, key: &Expr) -> u64 {
        let mut equal: Vec<&Column> = key.columns().iter().collect();
        for _ in &self.tables {
            for condition in self.conditions.iter().filter(|condition| condition.as_equality().is_some()) {
                if condition.columns().iter().any(|column| equal.contains(&column)) {
                    let further: Vec<_> = condition.columns().iter().filter(|own| !equal.contains(own)).collect();
                    equal.extend(further);
                }
            }
        }
        let sharing = self.tables.iter().filter(|(table, _)| equal.iter().any(|column| table.has(column)));
        sharing.map(|(_, rows)| *rows).min().unwrap_or(1)
    }

    /// About how many rows of a table each of these rows matches.
    fn matches_in(&self, number: usize, rows: &Plan) -> f64 {
        let (table, count) = &self.tables[number];
        let keys = self.conditions.iter().filter_map(|condition| equality(condition, rows, table));
        let values = keys.map(|(_, key, _)| self.values_of(key)).max().unwrap_or(1);
        let is_filtered = has_node(table, |operator| matches!(operator, Operator::Filter(_)));
        *count as f64 / values as f64 * if is_filtered { FILTERED_SHARE } else { 1.0 }
    }
}

impl Evaluator {
    /// It has a term for each table that changed: that change, the larger tables as they are, and the others as they were.
    pub(super) async fn change_of_inner_join(&mut self, plan: &Plan) -> Result<Option<Change>> {
        let join = InnerJoin::of(plan);
        let mut changes = Vec::new();
        for (table, _) in &join.tables {
            changes.push(self.net_change(table).await?);
        }
        let has_several = changes.iter().flatten().count() > 1;
        let only_adds = changes.iter().flatten().all(|change| change.only_adds);
        let mut terms = Vec::new();
        for number in 0..changes.len() {
            let Some(change) = changes[number].take() else { continue };
            let term = self.extended(&join, number, change.rows, &changes).await?;
            terms.extend(term.map(|rows| (rows, change.weight.expr())));
        }
        let has_passing_rows = has_several && !only_adds;
        let change = (!terms.is_empty()).then(|| Change {
            has_passing_rows,
            only_adds,
            ..Change::of_parts(terms, plan.columns())
        });
        if join.deferred.is_empty() {
            return Ok(change);
        }
        Ok(self.real(change).await?.map(|change| change.with_rows(change.rows.filter(join.deferred))))
    }

    pub(super) async fn narrow_inner_join(&mut self, plan: &Plan, keys: &Keys) -> Result<Plan> {
        let join = InnerJoin::of(plan);
        let mut best = (None, 0);
        for (number, (table, _)) in join.tables.iter().enumerate().rev() {
            for (_, key) in keys.within(table).pairs {
                best = best.max((Some(keys.variety(&key)?), number));
            }
        }
        let (_, first) = best;
        let (table, _) = &join.tables[first];
        let rows = self.with_keys(table, &keys.within(table)).await?;
        let rows = self.hold(&rows).await?.plan();
        let joined = self.extended(&join, first, rows, &vec![None; join.tables.len()]).await?;
        Ok(joined.map_or_else(|| nothing_of(plan), |rows| rows.filter(join.deferred)))
    }

    /// Some rows of one table, joined with all others. A table that has a change in `undone` is taken as it was.
    async fn extended(
        &mut self,
        join: &InnerJoin,
        first: usize,
        mut rows: Plan,
        undone: &[Option<Change>],
    ) -> Result<Option<Plan>> {
        let mut conditions = join.conditions.clone();
        let mut waiting: Vec<_> = (0..join.tables.len()).rev().filter(|number| *number != first).collect();
        let fewest_matches = |waiting: &[usize], rows: &Plan| {
            waiting.iter().copied().min_by(|a, b| join.matches_in(*a, rows).total_cmp(&join.matches_in(*b, rows)))
        };
        while let Some(next) = fewest_matches(&waiting, &rows) {
            waiting.retain(|number| *number != next);
            let (table, _) = &join.tables[next];
            let is_ready = |own: &mut Expr| own.columns().iter().all(|column| rows.has(column) || table.has(column));
            let on = Expr::all(conditions.extract_if(.., is_ready).collect::<Vec<_>>());
            let Some(keys) = self.keys_of_matches(&rows, table, &on).await? else { return Ok(None) };
            let mut matches = self.narrow(table, &keys).await?;
            if let Some(change) = &undone[next] {
                matches = self.before(&keys.keep(&matches), &change.with_rows(keys.keep(&change.rows))).await?;
            }
            rows = rows.join(&matches, JoinKind::Inner, on);
            if !waiting.is_empty() {
                let Some(held) = self.hold_any(&rows).await? else { return Ok(None) };
                rows = held.plan();
            }
        }
        Ok(Some(rows))
    }

    /// Those of the rows of `other` that can match one of `rows`. `None` if none can.
    pub(super) async fn keys_of_matches(&mut self, rows: &Plan, other: &Plan, on: &Expr) -> Result<Option<Keys>> {
        let conditions = on.conjuncts();
        let equalities: Vec<_> = conditions.iter().filter_map(|condition| equality(condition, rows, other)).collect();
        let strict = equalities.iter().filter(|(.., null_matches)| !null_matches);
        let matching = rows.filter(strict.map(|(own, ..)| own.is_null().negated()));
        self.keys(&matching, equalities.iter().map(|(own, other, _)| ((*other).clone(), (*own).clone())).collect())
            .await
    }
}
