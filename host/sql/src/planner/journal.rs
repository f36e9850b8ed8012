//! Appending to a journal of files.

use serac_merge::{Committer, Target, maintenance};
use serac_source::JournalWrite;
use serac_source::files::JOURNAL_VERSION;
use serac_spark::{Plan, Result};

use super::{find_or_create, insert};
use crate::scope::{Scope, of_side_table, three_parts};

pub(crate) async fn append(scope: &Scope, JournalWrite { table, rows }: &JournalWrite) -> Result<()> {
    let scope = &scope.for_side_table();
    let fields: Vec<_> = rows.schema_ref().fields().iter().map(|field| field.as_ref().clone()).collect();
    let plan = || async {
        let table = find_or_create(scope, &three_parts(table), &fields, &[JOURNAL_VERSION], false).await?;
        insert::append_rows(scope, Target::on_main(table), Plan::values(rows.clone())?.into()).map(Some)
    };
    let done = Committer::default().write(scope, plan, |_| Ok(())).await;
    if let Some(done) = done.map_err(|error| of_side_table(error, table))? {
        maintenance::after_run(scope, &done.target, &[]).await;
    }
    Ok(())
}
