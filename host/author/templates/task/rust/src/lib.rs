//! A plain upsert, for tables with any columns.

use serac_sdk::{Context, Plan, Result, RowActions, RowTask, Rows};

struct Upsert;

impl RowTask for Upsert {
    // To read or write columns, replace `()` with a struct: `serac_sdk::row! { struct Order { version: i64 } }`.
    type Source = ();
    type Target = ();
    type Written = ();

    fn open(context: &Context, plan: &mut Plan) -> Result<Self> {
        // Serac copies these columns itself, so their values never enter the sandbox.
        plan.copy_by_name(context)?;
        Ok(Self)
    }

    // There are also `row.delete()` and `row.reject(reason)`. With no action, the target row stays as it is.
    fn apply(&self, _source: (), target: Option<()>, row: RowActions<()>) -> Result<()> {
        if target.is_some() { row.update(()) } else { row.insert(()) }
    }
}

serac_sdk::export!(Rows<Upsert>);

#[cfg(test)]
mod tests {
    use serac_sdk::testing::{Setup, Table};

    use super::*;

    serac_sdk::row! { struct Customer { id: i64, name: String } }

    fn customer(id: i64, name: &str) -> Customer {
        Customer { id, name: name.into() }
    }

    #[test]
    fn a_matched_row_is_updated_and_a_new_one_is_inserted() -> Result<()> {
        let source = Table::of(&[customer(2, "Grace"), customer(3, "Edsger")])?;
        let mut target = Table::of(&[customer(1, "Ada"), customer(2, "Alan")])?;

        let mut task = Setup::new(&source.fields(), &target.fields()).on("id").open::<Rows<Upsert>>()?;
        task.merge(&source, &mut target)?;

        assert_eq!(target.read::<Customer>()?, [customer(1, "Ada"), customer(2, "Grace"), customer(3, "Edsger")]);
        Ok(())
    }
}
