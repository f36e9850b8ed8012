//! Erasing rows, so that no file of a table, its side tables or the cache holds them.
//!
//! Each step can be done again, and does nothing if it has been done. So an erasure that was cut off or held back is
//! finished by asking for it again.

mod history;
mod side_tables;

use futures::FutureExt;
use serac_core::ErrorKind;
use serac_core::units::counted;
use serac_lake::Table;
use serac_merge::Committer;
use serac_merge::maintenance::scrub;
use serac_spark::{Error, Result};

use self::history::Forgetting;
use crate::Scope;
use crate::materialized::{Refresher, refresh_of};
use crate::own_sql::{OwnSql, enclosed, full_name};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Erased {
    pub rows: u64,
    pub snapshots: usize,
    pub files: usize,
}

pub(crate) async fn erase(scope: &Scope, table: &Table, condition: &str, is_dry: bool) -> Result<Erased> {
    table.check_writable()?;
    table.check_owns_its_files().await.map_err(|error| error.context("cannot erase"))?;
    table.storage().check_may_delete(table.metadata().location()).map_err(|error| error.context("cannot erase"))?;
    let condition = &enclosed(condition).map_err(|error| error.context("`where`"))?;
    let own = OwnSql::new(scope);
    let name = full_name(table.name());
    let delete = format!("DELETE FROM {name} WHERE {condition}");
    if !table.is_materialized_view() {
        own.job(&delete).await?;
    }
    side_tables::check(&own, table, condition).await?;

    if is_dry {
        let rows = count(&own, table, condition).await?;
        return Ok(Erased { rows, snapshots: history::foretell(scope, table).await, files: 0 });
    }

    let mut forgetting = Forgetting::new(scope);
    // The target's rows say which events to remove, so they go last.
    side_tables::erase(&own, table, condition, &mut forgetting).await?;
    let clean = if table.is_materialized_view() {
        forgetting.erased.rows = count(&own, table, condition).await?;
        refreshed_without(&own, table, condition).boxed().await?
    } else {
        forgetting.erased.rows = own.write(&delete).await?.deleted;
        scrub(scope, &table.latest().await?).await?
    };
    forgetting.all_before_head(&clean).await?;
    scope.lake.clear_cache()?;

    if table.tasks().next().is_some() && !table.is_materialized_view() {
        scope
            .meter
            .notice("a task writes this table, so its source and any rejects table need an erasure of their own");
    }
    if forgetting.obstacles.is_empty() {
        return Ok(forgetting.erased);
    }
    let message = format!(
        "`{}` has lost {}, but the erasure is not complete. Erase again once these are out of the way:\n  {}",
        table.name(),
        counted(forgetting.erased.rows as usize, "row"),
        forgetting.obstacles.join("\n  ")
    );
    Err(Error::new(ErrorKind::Conflict, message).with_table(table.name()))
}

async fn count(own: &OwnSql, table: &Table, condition: &str) -> Result<u64> {
    let row = own.first_row(&format!("SELECT count(*) FROM {} WHERE {condition}", full_name(table.name()))).await?;
    Ok(row.map_or(0, |row| row[0].integer() as u64))
}

/// A materialized view loses rows only with its sources. A full refresh leaves no file that had them.
async fn refreshed_without(own: &OwnSql, view: &Table, condition: &str) -> Result<Table> {
    let statement = refresh_of(view, true);
    // The first refresh names the files that it removes, with their bounds. The second names only clean ones.
    for _ in 0..2 {
        Refresher::new(&own.scope, &Committer::default(), &statement).commit().await?;
        let left = count(own, view, condition).await?;
        if left > 0 {
            let message = format!("the query of `{}` still gives {}", view.name(), counted(left as usize, "such row"));
            return Err(Error::invalid(message).advise("delete them from its sources first"));
        }
    }
    Ok(view.latest().await?)
}
