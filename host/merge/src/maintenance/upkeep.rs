//! What a run does after its commit, so that the next is as quick. None of it can fail the run.

use std::sync::Arc;

use serac_core::report::Stage;
use serac_lake::spec::{MAIN_BRANCH, NestedFieldRef};
use serac_lake::{Entry, Table};
use serac_spark::Result;

use super::rewrite::fold;
use crate::{Context, Target};

/// `before` is the target as the run found it, and `key` the columns by which it was searched.
#[tracing::instrument(level = "debug", name = "upkeep", skip_all)]
pub async fn after_run(context: &Context, before: &Target, key: &[NestedFieldRef]) {
    // The catalog made a table of its own in the draft's place, and a new table has nothing to fold.
    if before.table.needs_placeholder() {
        return;
    }
    context.meter.enter(Stage::Maintain);
    let folded = async {
        let table = before.table.latest().await?;
        let has_folded =
            before.branch == MAIN_BRANCH && fold(context, &table, &new_files(before, &table).await?).await?;
        Ok(if has_folded { table.latest().await? } else { table })
    };
    let folded: Result<Table> = folded.await;
    match folded {
        // A search builds any index that is missing.
        Ok(after) => _ = context.cancellation.interrupt(Box::pin(index_new_files(context, before, &after, key))).await,
        Err(error) => context
            .meter
            .notice(format!("the target's files were not folded, which the next run will try again: {error}")),
    }
}

async fn new_files(before: &Target, after: &Table) -> Result<Vec<Arc<Entry>>> {
    let Some(head) = after.head(&before.branch)? else { return Ok(Vec::new()) };
    Ok(after.entries_since(head, before.table.metadata().last_sequence_number()).await?)
}

async fn index_new_files(context: &Context, before: &Target, after: &Table, key: &[NestedFieldRef]) -> Result<()> {
    let head = after.head(&before.branch)?.filter(|_| !key.is_empty() && after.storage().has_cache());
    let Some(head) = head else { return Ok(()) };
    Ok(after.index_files(head, &new_files(before, after).await?, key, &context.meter.scans).await?)
}
