//! An upsert that keeps the higher version, a row at a time.

use serac_sdk::{Context, Plan, Result, RowActions, RowTask, Rows};

serac_sdk::row! { struct Versioned { version: i64 } }

struct Upsert;

impl RowTask for Upsert {
    type Source = Versioned;
    type Target = Versioned;
    type Written = ();

    fn open(context: &Context, plan: &mut Plan) -> Result<Self> {
        plan.copy_by_name(context)?;
        Ok(Self)
    }

    fn apply(&self, source: Versioned, target: Option<Versioned>, row: RowActions<()>) -> Result<()> {
        match target {
            None => row.insert(()),
            Some(target) if source.version > target.version => row.update(()),
            Some(_) => Ok(()),
        }
    }
}

serac_sdk::export!(Rows<Upsert>);
