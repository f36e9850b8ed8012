//! Rejected rows, read back from their JSON.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::Schema;
use serac_merge::RejectStage;
use serac_source::{FILE, POSITION};
use serac_spark::expr::{Function, Nulls};
use serac_spark::{Column, Expr, Plan, Relation, Result, Type, display};

/// Rejected rows that have an id for a retry.
#[derive(Clone, Debug)]
pub struct Retried {
    pub id: String,
    pub stage: RejectStage,
    /// Each row's JSON.
    pub(crate) rows: Relation,
}

impl Retried {
    /// The rows in these columns. With `has_addresses`, all have the same, since they are in no order.
    pub(crate) fn rows(&self, schema: &Schema, has_addresses: bool) -> Result<Plan> {
        let members = schema.fields().iter().map(|field| Ok((field.name().clone(), Type::of(field)?)));
        let members = members.collect::<Result<Vec<_>>>()?;
        let row_type = Type::structure(members.clone());
        let row = Column::new("__row", row_type.clone());
        let parsed =
            Expr::by_row("__rejected_row", vec![self.rows.outputs[0].expr()], row_type.clone(), Nulls::Seen, {
                move |text| {
                    let row = display::from_json(text[0].text(), &row_type);
                    row.map_err(|error| error.context("a rejected row cannot be read, and must be mended"))
                }
            });

        let member = |(index, (name, data_type)): (usize, (String, Type))| {
            let function = Function::of_arrays("member", move |arguments, rows| {
                Ok(Arc::clone(arguments[0].to_array(rows)?.as_struct().column(index)))
            });
            let value = function.call(vec![row.expr(), Expr::int(index as i64)], data_type.clone());
            (Column::new(name, data_type), value)
        };
        let addresses = [FILE, POSITION].map(|name| (Column::new(name, Type::BigInt), Expr::bigint(0)));
        let columns =
            members.into_iter().enumerate().map(member).chain(addresses.into_iter().filter(|_| has_addresses));
        Ok(self.rows.plan.extend(vec![(row.clone(), parsed)]).project(columns.collect::<Vec<_>>()))
    }
}
