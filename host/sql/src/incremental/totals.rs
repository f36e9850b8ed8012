//! Groups whose counts, sums and extremes are stored with their rows, so that a change can be added to them.

use serac_spark::expr::Comparison;
use serac_spark::plan::{Operator, kept};
use serac_spark::{Additive, Aggregate, Column, Expr, Plan, Type};

use super::change::Change;
use super::evaluator::negative;
use super::exprs;

pub(super) struct Totals {
    keys: Vec<(Column, Expr)>,
    /// The first counts the group's rows.
    parts: Vec<(Column, Additive)>,
    /// The query's own calls, in terms of the parts.
    results: Vec<(Column, Expr)>,
    extremes: Vec<Extreme>,
}

/// What a change says of a least or a greatest value.
struct Extreme {
    /// The part's number.
    part: usize,
    is_max: bool,
    of_added: Column,
    of_removed: Column,
}

impl Totals {
    /// `None` unless the plan is an aggregate whose calls all add up.
    pub fn of(plan: &Plan) -> Option<Self> {
        let Operator::Aggregate { keys, calls } = plan.operator() else { return None };
        let own = plan.own_columns().iter().cloned();
        let keys: Vec<_> = own.clone().zip(keys.iter().cloned()).collect();
        let calls = own.skip(keys.len()).zip(calls);
        let mut totals = Self { keys, parts: Vec::new(), results: Vec::new(), extremes: Vec::new() };
        totals.part(Additive::Count(Expr::boolean(true)));
        for (column, call) in calls {
            let result = match call.additive()? {
                Additive::Sum(value) => {
                    let sum = totals.part(Additive::Sum(value.clone()));
                    call.of_totals(sum, totals.part(Additive::Count(value)))
                }
                count @ Additive::Count(_) => totals.part(count).or_else(&Expr::bigint(0)),
                extreme => totals.part(extreme),
            };
            totals.results.push((column, result));
        }
        Some(totals)
    }

    fn part(&mut self, part: Additive) -> Expr {
        if let Some((column, _)) = self.parts.iter().find(|(_, known)| *known == part) {
            return column.expr();
        }
        let column = Column::new(format!("_serac_total_{}", self.parts.len()), part.data_type());
        if let Additive::Extreme { is_max, .. } = part {
            let [of_added, of_removed] = [column.fresh(), column.fresh()];
            self.extremes.push(Extreme { part: self.parts.len(), is_max, of_added, of_removed });
        }
        self.parts.push((column.clone(), part));
        column.expr()
    }

    pub fn columns(&self) -> Vec<Column> {
        self.parts.iter().map(|(column, _)| column.clone()).collect()
    }

    pub fn has_extremes(&self) -> bool {
        !self.extremes.is_empty()
    }

    fn key_columns(&self) -> Vec<Column> {
        self.keys.iter().map(|(column, _)| column.clone()).collect()
    }

    /// The keys and the parts of all groups of these rows.
    pub fn over(&self, rows: &Plan) -> Plan {
        rows.aggregate(
            self.keys.clone(),
            self.parts.iter().map(|(column, part)| (column.clone(), part.call())).collect(),
        )
    }

    pub fn with_results(&self, groups: &Plan) -> Plan {
        groups.extend(self.results.clone())
    }

    /// The keys of the groups that a change touches, and what it adds to their parts.
    pub fn of_change(&self, change: &Change) -> Plan {
        let weight = change.weight.expr();
        let added = self.parts.iter().map(|(column, part)| (column.clone(), part.weighted(&weight)));
        let removed =
            |own: &Extreme| (own.of_removed.clone(), self.parts[own.part].1.weighted(&negative(weight.clone())));
        change.rows.aggregate(self.keys.clone(), added.chain(self.extremes.iter().map(removed)).collect())
    }

    /// The new keys and parts of the groups in `changed`, and the condition under which they are right.
    ///
    /// `stored` has the keys and then the parts. If `has_all_groups`, one that it lacks had no rows.
    pub fn merged(&self, changed: &Plan, stored: (Plan, Vec<Expr>), has_all_groups: bool) -> (Plan, Expr) {
        let keys = self.key_columns();
        let own = [keys.clone(), self.columns()].concat();
        let is_kept = Column::new("__is_kept", Type::Boolean);
        let extra: Vec<_> = self.extremes.iter().flat_map(|it| [it.of_added.clone(), it.of_removed.clone()]).collect();

        let (stored, mut of_stored) = stored;
        let stored_count = of_stored[keys.len()].clone();
        of_stored.extend(extra.iter().map(|column| Expr::null(column.data_type().clone())));
        of_stored.push(stored_count.is_null().negated());
        let mut of_changed = exprs(&own);
        of_changed.extend(self.extremes.iter().flat_map(|it| [self.parts[it.part].0.expr(), it.of_removed.expr()]));
        of_changed.push(Expr::null(Type::Boolean));
        let columns = [own, extra.clone(), vec![is_kept.clone()]].concat();
        let both = Plan::union([(stored, of_stored), (changed.clone(), of_changed)], columns);

        // Only one of a group's two rows has a value in these.
        let only = |column: &Column| (column.clone(), Additive::Extreme { value: column.expr(), is_max: true }.call());
        let merged = self.parts.iter().map(|(column, part)| (column.clone(), part.merging(column.expr())));
        let calls: Vec<(Column, Aggregate)> = merged.chain(extra.iter().chain([&is_kept]).map(only)).collect();
        let is_known = is_kept.expr().or_else(&Expr::boolean(has_all_groups));
        let has_extremes = Expr::all(self.extremes.iter().map(|extreme| self.is_still_there(extreme)));
        let count = self.parts[0].0.expr().or_else(&Expr::bigint(0));
        let is_gone = Expr::all([count.equals(&Expr::bigint(0)), Expr::boolean(!keys.is_empty())]);
        let is_sound = count.compare(Comparison::GreaterOrEqual, &Expr::bigint(0));
        let is_right = Expr::all([is_known, is_sound, Expr::any([is_gone, has_extremes])]);
        (both.aggregate(keys.iter().map(kept).collect(), calls), is_right.or_else(&Expr::boolean(false)))
    }

    fn is_still_there(&self, extreme: &Extreme) -> Expr {
        let removed = extreme.of_removed.expr();
        let merged = self.parts[extreme.part].0.expr();
        let beyond = if extreme.is_max { Comparison::Greater } else { Comparison::Less };
        let mut proofs = vec![removed.is_null(), merged.compare(beyond, &removed)];
        // A 0.0 that came does not stand in for a -0.0 that went.
        if !removed.data_type().is_floating() {
            proofs.push(extreme.of_added.expr().equals(&removed));
        }
        Expr::any(proofs)
    }

    /// A query with no keys has its one row even if there is nothing to count.
    pub fn has_rows(&self) -> Expr {
        let count = self.parts[0].0.expr();
        if self.keys.is_empty() { Expr::boolean(true) } else { count.compare(Comparison::Greater, &Expr::bigint(0)) }
    }
}
