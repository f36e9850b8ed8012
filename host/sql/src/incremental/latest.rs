//! The first row of each partition, as `QUALIFY row_number() OVER (...) = 1` keeps. A new row need only beat the stored one.

use serac_spark::expr::{Comparison, Kind};
use serac_spark::plan::{Operator, SortKey, WindowFunction};
use serac_spark::{Column, Expr, Plan, Type};

use super::change::Change;
use super::exprs;
use super::head::Head;

/// Of rows that tie, a new one is as good as any, and a removed one may be the stored one.
const ADDED: i64 = 0;
const REMOVED: i64 = 1;
const STORED: i64 = 2;

pub(super) struct Latest {
    /// For each column of the window's input, its number among the stored ones.
    places: Vec<usize>,
}

impl Latest {
    /// `None` unless the query is of this kind, and stores all that its window reads.
    pub fn of(head: &Head, base: &Plan) -> Option<Self> {
        let (Operator::Window { ties, calls, .. }, [number]) = (base.operator(), base.own_columns()) else {
            return None;
        };
        let (condition, names) = head.only_condition(number)?;
        let (Kind::Compare(Comparison::Equal | Comparison::LessOrEqual), [value, limit]) =
            (condition.kind(), condition.children())
        else {
            return None;
        };
        let is_number = value.unwidened().as_column().is_some_and(|column| names.contains(column));
        let is_one = limit.is_constant() && limit.data_type().is_integral() && limit.constant().ok()?.integer() == 1;
        let suits = is_number && is_one && ties.is_empty() && calls[0].function == WindowFunction::RowNumber;
        let places = base.inputs()[0].columns().iter().map(|column| head.place_of(column)).collect::<Option<_>>()?;
        suits.then_some(Self { places })
    }

    /// The first row of each partition that the change touches, and the condition under which it is still there.
    pub fn winners(&self, window: &Plan, change: &Change, stored: &Plan) -> (Plan, Expr) {
        let columns = window.inputs()[0].columns();
        let origin = Column::new("__origin", Type::Int);
        let of_change = Expr::case([(change.is_removal(), Expr::int(REMOVED))], Expr::int(ADDED));
        let of_stored = self.places.iter().map(|place| stored.columns()[*place].expr()).chain([Expr::int(STORED)]);
        let parts =
            [(change.rows.clone(), [exprs(columns), vec![of_change]].concat()), (stored.clone(), of_stored.collect())];
        let candidates = Plan::union(parts, [columns, std::slice::from_ref(&origin)].concat());

        let mut operator = window.operator().clone();
        if let Operator::Window { ties, .. } = &mut operator {
            ties.push(SortKey::ascending(origin.expr()));
        }
        let numbered = Plan::new(operator, vec![candidates], window.own_columns().into());
        let first = numbered.filter([window.own_columns()[0].expr().equals(&Expr::int(1))]);
        (first, origin.expr().equals(&Expr::int(REMOVED)).negated())
    }
}
