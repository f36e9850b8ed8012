//! Moving a branch ahead to one of its descendants.

use serac_core::SnapshotId;
use serac_lake::spec::MAIN_BRANCH;
use serac_lake::{SnapshotIds, Table};
use serac_spark::{Error, Result};

use crate::{Attempt, Committer};

pub struct Forwarded {
    /// `None` if the branch is new, or had no snapshot.
    pub previous: Option<SnapshotId>,
    pub current: SnapshotId,
}

/// Moves `branch` to the head of the branch or tag `to`. A branch that does not exist is created.
pub async fn fast_forward(table: &Table, branch: &str, to: &str) -> Result<Forwarded> {
    if branch.trim().is_empty() {
        return Err(Error::invalid("`branch` must name a branch"));
    }
    let committer = Committer::default();
    committer.retry_on(table, |table| try_fast_forward(table, branch, to, &committer)).await
}

async fn try_fast_forward(table: Table, branch: &str, to: &str, committer: &Committer) -> Result<Attempt<Forwarded>> {
    let name = table.name();
    let refused = |reason: String| {
        Error::invalid(format!("cannot fast-forward `{branch}` of `{name}` to `{to}`: {reason}")).with_table(name)
    };
    let head = table.head(to)?.ok_or_else(|| refused(format!("`{to}` has no snapshot")))?;
    let previous = table.metadata().snapshot_for_ref(branch).map(|snapshot| snapshot.id());
    if let Some(previous) = previous {
        if !table.is_branch(branch) {
            return Err(refused(format!("`{branch}` is a tag, not a branch")));
        }
        if table.ancestry(Some(head)).all(|snapshot| snapshot.id() != previous) {
            return Err(refused(format!(
                "`{branch}` is not an ancestor of `{to}`, or the snapshots between have expired"
            )));
        }
    }
    let current = head.id();
    let mut moved = table.changed(|table| table.move_branch(branch, current.0))?;
    if branch == MAIN_BRANCH && previous != Some(current) {
        moved = moved.with_progress_anchored().await?;
    }
    Ok(committer.commit_metadata(&moved).await?.map(|()| Forwarded { previous, current }))
}
