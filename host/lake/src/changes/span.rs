//! What several commits changed together, in the form that is cheapest to read.

use iceberg::spec::SnapshotRef;
use serac_core::Result;

use super::{Changes, EffectKind};
use crate::Table;

#[derive(Debug)]
pub struct Span {
    /// A row that was only carried to another file may be among both the deleted and the inserted ones.
    pub changes: Vec<Changes>,
    /// Whether it may have rows that the table had neither before nor after, once inserted and once deleted.
    pub has_passing_rows: bool,
}

impl Span {
    pub fn estimated_rows(&self) -> u64 {
        self.changes.iter().map(Changes::estimated_rows).fold(0, u64::saturating_add)
    }
}

impl Table {
    /// `commits` lead on from `before`, oldest first. With no `before`, all rows at their end count as inserted.
    pub async fn span(&self, before: Option<&SnapshotRef>, commits: &[SnapshotRef]) -> Result<Span> {
        let net = |changes| Span { changes, has_passing_rows: false };
        let Some(last) = commits.last() else { return Ok(net(Vec::new())) };
        if before.is_some() && self.only_append(commits).await? {
            return Ok(net(self.changes_of_each(commits).await?));
        }
        let (old, new) = futures::try_join!(self.files(before), self.files(Some(last)))?;
        let whole = net(vec![Changes::between(&old, &new, last)]);
        if !whole.changes[0].needs_pairing {
            return Ok(whole);
        }
        // One by one, compactions can be left out, and a commit may have a record of its changes.
        let mut changes = self.changes_of_each(commits).await?;
        changes.retain(|commit| !commit.parts.is_empty());
        let each = Span { has_passing_rows: changes.len() > 1, changes };
        Ok(if each.estimated_rows() < whole.estimated_rows() { each } else { whole })
    }

    async fn only_append(&self, commits: &[SnapshotRef]) -> Result<bool> {
        for commit in commits {
            if !matches!(self.effect(commit).await?.kind, EffectKind::Appends | EffectKind::Nothing) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
