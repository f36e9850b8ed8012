//! A mirror's columns must hold its source's values as they are, where an INSERT would round them.

use serac_lake::evolve::SchemaEdit;
use serac_lake::types::{arrow_field, iceberg_field};
use serac_merge::Target;
use serac_spark::{Error, Result, Type, loses_nothing};

use crate::Binder;

/// With `may_retype`, every row is about to be replaced, and a column that does not fit is made anew.
pub async fn fitted(binder: &Binder, target: Target, may_retype: bool) -> Result<Target> {
    let Some(tracked) = binder.tracked() else { return Ok(target) };
    let case = binder.scope.case;
    let mut edit = SchemaEdit::new(&target.table, case);
    for field in tracked.interval.rows(binder.reader()).await?.schema().fields() {
        let Some(index) = case.position(field.name(), edit.columns.iter().map(|column| &column.name)) else { continue };
        let from = Type::of(field)?;
        let to = Type::of(&arrow_field(&edit.columns[index])?)?;
        if keeps_values(&from, &to) {
            continue;
        } else if may_retype {
            edit.columns[index] = iceberg_field(field, &mut edit.ids)?.into();
        } else if !fails_or_keeps_values(&from, &to) {
            return Err(Error::invalid(format!(
                "column `{}` is {from} in {} and {to} in `{}`, which cannot hold all its values. \
                 With `create = true`, a new copy gives the column the source's type",
                field.name(),
                tracked.interval.source().name(),
                target.table.name()
            )));
        }
    }
    let table = edit.finish()?;
    let is_retyped = table.metadata().current_schema_id() != target.table.metadata().current_schema_id();
    Ok(if is_retyped { Target { table, is_altered: true, ..target } } else { target })
}

fn keeps_values(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::Array(from), Type::Array(to)) => keeps_values(from, to),
        (Type::Uuid, Type::String) => true,
        _ => loses_nothing(from, to) || (from.is_date_or_timestamp() && to.is_timestamp()),
    }
}

/// A number that is too large for its column is an error.
fn fails_or_keeps_values(from: &Type, to: &Type) -> bool {
    let is_exact = |own: &Type| own.is_integral() || own.is_decimal();
    *to == Type::String || (is_exact(from) && is_exact(to) && from.scale() <= to.scale())
}
