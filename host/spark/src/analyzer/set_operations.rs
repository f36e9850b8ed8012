//! `UNION`, `INTERSECT` and `EXCEPT`.

use super::Analyzer;
use crate::aggregates::Aggregate;
use crate::expr::{Column, Comparison, Expr};
use crate::plan::{Generator, JoinKind, Plan, kept};
use crate::relation::{Output, Relation};
use crate::syntax::ast::{Body, SetKind, SetOperator};
use crate::types::Type;
use crate::types::coercion::{Widening, common};
use crate::{Error, Result};

pub(super) fn distinct(rows: Relation) -> Result<Relation> {
    let mut columns = rows.columns();
    if let Some(column) = columns.iter().find(|column| column.data_type().has_map()) {
        return Err(Error::invalid(format!("`{}` holds a map, and maps cannot be compared", column.name())));
    }
    columns.sort();
    columns.dedup();
    Ok(Relation { plan: rows.plan.distinct(&columns), ..rows })
}

impl Analyzer {
    pub(super) fn set_operations(&mut self, first: &Body, rest: &[(SetOperator, Body)]) -> Result<Relation> {
        // A run of unions is one operator, for as long as its types stay the same.
        let mut run = vec![self.body(first)?];
        let mut is_distinct = false;
        for (operator, operand) in rest {
            let right = self.body(operand)?;
            let goes_on = operator.kind == SetKind::Union && !(is_distinct && operator.is_all);
            let types = self.common_types(&run[0], &right)?;
            if !goes_on || !types.iter().eq(run[0].columns().iter().map(Column::data_type)) {
                let left = self.union(std::mem::take(&mut run))?;
                let left = if std::mem::take(&mut is_distinct) { distinct(left)? } else { left };
                run.push(self.converted(&left, &types)?);
            }
            let right = self.converted(&right, &types)?;
            if operator.kind == SetKind::Union {
                run.push(right);
                is_distinct = !operator.is_all;
            } else {
                run[0] = self.sifted(&run[0], &right, *operator)?;
            }
        }
        let rows = self.union(run)?;
        if is_distinct { distinct(rows) } else { Ok(rows) }
    }

    /// The right side's columns, if there are as many.
    pub(super) fn alike(&self, left: &Relation, right: &Relation) -> Result<Vec<Column>> {
        match (left.visible().count(), right.columns()) {
            (count, columns) if count == columns.len() => Ok(columns),
            (count, columns) => Err(Error::invalid(format!(
                "one side of a set operation has {count} columns, and the other {}",
                columns.len()
            ))),
        }
    }

    fn common_types(&self, left: &Relation, right: &Relation) -> Result<Vec<Type>> {
        let shared = |(a, b): (&Column, Column)| {
            let own = a.data_type();
            let shared = common(own, b.data_type(), Widening::Text)
                .or_else(|| own.has_shape_of(b.data_type()).then(|| own.clone()));
            shared.ok_or_else(|| {
                Error::invalid(format!(
                    "`{}` is {own} on one side of a set operation, and {} on the other",
                    a.name(),
                    b.data_type()
                ))
            })
        };
        left.columns().iter().zip(self.alike(left, right)?).map(shared).collect()
    }

    /// In new columns.
    fn converted(&self, rows: &Relation, types: &[Type]) -> Result<Relation> {
        let mut outputs = Vec::new();
        let mut values = Vec::new();
        for (output, own) in rows.visible().zip(types) {
            let column = Column::new(&*output.name, own.clone());
            values.push((column.clone(), self.cast(&output.expr(), own)?));
            outputs.push(Output { column, ..output.clone() });
        }
        Ok(Relation { plan: rows.plan.project(values), outputs })
    }

    pub(super) fn union(&self, mut inputs: Vec<Relation>) -> Result<Relation> {
        let [first, second, ..] = &inputs[..] else { return Ok(inputs.remove(0)) };
        let types = self.common_types(first, second)?;
        let named = self.converted(first, &types)?;
        let values = |input: &Relation| {
            input.visible().zip(&types).map(|(own, to)| self.cast(&own.expr(), to)).collect::<Result<Vec<_>>>()
        };
        let inputs = inputs.iter().map(|input| Ok((input.plan.clone(), values(input)?))).collect::<Result<Vec<_>>>()?;
        Ok(Relation { plan: Plan::union(inputs, named.columns()), ..named })
    }

    /// `INTERSECT` or `EXCEPT`, of sides that have the same types.
    fn sifted(&self, left: &Relation, right: &Relation, SetOperator { kind, is_all }: SetOperator) -> Result<Relation> {
        let unique = distinct(left.clone())?;
        let columns = left.columns();
        if !is_all {
            let same = columns.iter().zip(right.columns()).map(|(a, b)| a.expr().compare(Comparison::Same, &b.expr()));
            let join = if kind == SetKind::Intersect { JoinKind::Semi } else { JoinKind::Anti };
            return Ok(Relation { plan: unique.plan.join(&right.plan, join, Expr::all(same)), ..unique });
        }
        // Each distinct row is counted on both sides, and then repeated.
        let tallies = [Column::new("__left", Type::BigInt), Column::new("__right", Type::BigInt)];
        let tallied = |rows: &Relation, counts: [i64; 2]| {
            (rows.plan.clone(), rows.visible().map(Output::expr).chain(counts.map(Expr::bigint)).collect())
        };
        let both = Plan::union([tallied(left, [1, 0]), tallied(right, [0, 1])], [&columns[..], &tallies].concat());
        let sums = tallies.clone().map(|tally| (tally.fresh(), Aggregate::sum(tally.expr())));
        let counts = sums.iter().map(|(sum, _)| sum.expr()).collect();
        let count = self.call(if kind == SetKind::Intersect { "least" } else { "-" }, counts)?;
        let array = self.call("array_repeat", vec![Expr::boolean(true), self.cast(&count, &Type::Int)?])?;
        let repeat = Generator { array, has_position: false, spreads: false, is_outer: false };
        let counted = both.aggregate(columns.iter().map(kept).collect(), sums.into());
        Ok(Relation { plan: counted.generate(repeat, vec![Column::new("__copy", Type::Boolean)]), ..unique })
    }
}
