//! `PIVOT` and `UNPIVOT`.

use std::collections::HashMap;

use super::Analyzer;
use super::naming::{name_of, written};
use super::scope::Clause;
use crate::aggregates::Aggregate;
use crate::expr::{Column, Comparison, Expr};
use crate::functions::structure;
use crate::plan::{Generator, kept};
use crate::relation::{Output, Relation};
use crate::syntax::ast;
use crate::types::Type;
use crate::types::coercion::{Widening, common_of};
use crate::{Error, Result};

/// The outputs that none of the values reads.
fn others<'a>(rows: &Relation, values: impl Iterator<Item = &'a Expr>) -> Vec<Output> {
    let read: Vec<_> = values.flat_map(Expr::columns).collect();
    rows.visible().filter(|output| !read.contains(&&output.column)).cloned().collect()
}

impl Analyzer {
    pub(super) fn pivot(
        &mut self,
        rows: &Relation,
        aggregates: &[ast::Item],
        columns: &[ast::Expr],
        labels: &[ast::Item],
    ) -> Result<Relation> {
        self.scope.input = rows.outputs.clone();
        self.scope.enter(Clause::Having, vec![rows.outputs.clone()]);
        let subject = if let [only] = columns { self.expression(only)? } else { self.structure(columns)? };
        let results = aggregates.iter().map(|item| self.expression(&item.value)).collect::<Result<Vec<_>>>()?;
        let calls = std::mem::take(&mut self.scope.aggregates);
        let is_aggregate = |result: &Expr| {
            !result.columns().is_empty() && result.columns().iter().all(|read| calls.iter().any(|(own, _)| own == read))
        };
        if !results.iter().all(is_aggregate) || !subject.data_type().is_orderable() {
            return Err(Error::invalid("PIVOT needs aggregates, and columns that can be compared"));
        }
        let mut outputs = others(rows, calls.iter().flat_map(|(_, call)| call.expressions()).chain([&subject]));
        let keys: Vec<_> = outputs.iter().map(|output| kept(&output.column)).collect();
        // For these types Spark aggregates only the pairs that occur, so even a count is NULL for the others.
        let is_sparse =
            results.iter().all(|result| result.data_type().is_numeric() || *result.data_type() == Type::Boolean);
        let mut all_calls = Vec::new();
        let mut values = keys.clone();
        for label in labels {
            let constant = self.constant(&label.value)?;
            let own = constant.cast(subject.data_type()).map_err(|error| error.at(label.value.at))?;
            let matches = subject.compare(Comparison::Same, &Expr::literal(own.value, own.data_type));
            let mut filtered = |call: &Aggregate| {
                let column = Column::new("", call.fold.result.clone());
                let filter = Some(Expr::all([matches.clone()].into_iter().chain(call.filter.clone())));
                all_calls.push((column.clone(), Aggregate { filter, ..call.clone() }));
                column.expr()
            };
            let replaced: HashMap<_, _> = calls.iter().map(|(column, call)| (column.clone(), filtered(call))).collect();
            let occurs = filtered(&Aggregate::count()).compare(Comparison::Greater, &Expr::bigint(0));
            let label = label.aliases.first().cloned().unwrap_or(if constant.value.is_null() {
                "null".into()
            } else {
                constant.text()?
            });
            for (item, result) in aggregates.iter().zip(&results) {
                let suffix = item.aliases.first().cloned().unwrap_or_else(|| written(&item.value));
                let column = Column::new(
                    if aggregates.len() == 1 { label.clone() } else { format!("{label}_{suffix}") },
                    result.data_type().clone(),
                );
                let value = result.substituted(&replaced);
                let value = if is_sparse {
                    Expr::case([(occurs.clone(), value)], Expr::null(column.data_type().clone()))
                } else {
                    value
                };
                outputs.push(Output::of(&column));
                values.push((column, value));
            }
        }
        let (input, all_calls) = super::aggregation::in_order(rows.plan.clone(), all_calls);
        Ok(Relation { plan: input.aggregate(keys, all_calls).project(values), outputs })
    }

    pub(super) fn unpivot(&mut self, rows: &Relation, unpivot: &ast::Unpivot) -> Result<Relation> {
        self.scope.enter(Clause::Other("in UNPIVOT"), vec![rows.outputs.clone()]);
        let groups = unpivot.groups.iter().map(|(columns, _)| self.each(columns)).collect::<Result<Vec<_>>>()?;
        if groups.iter().any(|group| group.len() != unpivot.value_names.len()) {
            return Err(Error::invalid(format!("each group of UNPIVOT needs {} columns", unpivot.value_names.len())));
        }
        let mut columns = vec![Column::new(&unpivot.label_name, Type::String)];
        for (index, name) in unpivot.value_names.iter().enumerate() {
            let shared = common_of(groups.iter().map(|group| group[index].data_type()), Widening::Decimals);
            columns.push(Column::new(
                name,
                shared.ok_or_else(|| Error::invalid(format!("the columns for `{name}` have no type in common")))?,
            ));
        }
        let row = |(group, (written, label)): (&Vec<Expr>, &(Vec<ast::Expr>, Option<String>))| {
            let label = label.clone().unwrap_or_else(|| written.iter().map(name_of).collect::<Vec<_>>().join("_"));
            let values = [Expr::text(label)].into_iter().chain(group.iter().cloned()).zip(&columns);
            structure(
                values
                    .map(|(value, own)| (own.name().into(), value.converted(own.data_type(), self.environment.cast())))
                    .collect(),
            )
        };
        let array = self.call("array", groups.iter().zip(&unpivot.groups).map(row).collect())?;
        let plan = rows
            .plan
            .generate(Generator { array, has_position: false, spreads: true, is_outer: false }, columns.clone());
        let has_value = Expr::any(columns[1..].iter().map(|column| column.expr().is_null().negated()));
        let outputs = others(rows, groups.iter().flatten()).into_iter().chain(columns.iter().map(Output::of)).collect();
        Ok(Relation { plan: plan.filter((!unpivot.keeps_nulls).then_some(has_value)), outputs })
    }
}
