use chrono::{DateTime, SecondsFormat, Utc};
use iceberg::spec::{FormatVersion, ManifestFile, SnapshotRef};
use serac_core::{ErrorKind, Result};

use crate::error::Redacted;
use crate::{Table, commit};

/// An end of a range of commits. A version is a sequence number.
#[derive(Clone, Copy, Debug)]
pub enum Bound {
    Version(i64),
    Time(DateTime<Utc>),
}

impl Bound {
    /// With a snapshot, and the time at which the branch reached it.
    fn compare(self, (snapshot, reached_ms): &(&SnapshotRef, i64)) -> std::cmp::Ordering {
        match self {
            Self::Version(version) => version.cmp(&snapshot.sequence_number()),
            Self::Time(time) => time.timestamp_micros().cmp(&reached_ms.saturating_mul(1000)),
        }
    }
}

impl std::fmt::Display for Bound {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Version(version) => write!(f, "version {version}"),
            Self::Time(time) => f.write_str(&time.to_rfc3339_opts(SecondsFormat::AutoSi, true)),
        }
    }
}

/// The commits `[from, to]`, or from `from` to the head.
#[derive(Clone, Copy, Debug)]
pub struct VersionRange {
    pub from: Bound,
    pub to: Option<Bound>,
}

impl VersionRange {
    /// The snapshots in the range, oldest first. Those that were rolled back are not among them.
    pub async fn snapshots(self, table: &Table, branch: &str) -> Result<Vec<SnapshotRef>> {
        let snapshots = self.select(table, branch)?;
        if let Some(oldest) = snapshots.first()
            && table.may_hide_a_replacement(oldest).await?
        {
            return Err(ErrorKind::NotFound.error(format!(
                "the changes of version {} of `{}` have expired: it may have replaced the table, and the version \
                 before it is gone",
                oldest.sequence_number(),
                table.name()
            )));
        }
        Ok(snapshots)
    }

    fn select(self, table: &Table, branch: &str) -> Result<Vec<SnapshotRef>> {
        table.check_has_versions()?;
        let name = table.name();
        let mut history = table.timeline(branch)?;
        let (Some(oldest), Some(head)) = (history.first(), history.last()) else {
            return Err(ErrorKind::NotFound.error(format!("table `{name}` has no commits yet")));
        };
        let out_of_range = |bound: Bound, problem: &str| {
            let time = |ms| Bound::Time(DateTime::from_timestamp_millis(ms).unwrap_or_default());
            ErrorKind::InvalidInput.error(format!(
                "{bound} {problem}: `{name}` has versions {} ({}) to {} ({})",
                oldest.0.sequence_number(),
                time(oldest.1),
                head.0.sequence_number(),
                time(head.1)
            ))
        };
        if self.from.compare(oldest).is_lt() && !table.begins_with(oldest.0) {
            let is_replaced = table.predecessor(oldest.0).is_some();
            return Err(out_of_range(
                self.from,
                if is_replaced { "is from before a replacement" } else { "has expired" },
            ));
        }
        if let Some(late) = [Some(self.from), self.to].into_iter().flatten().find(|bound| bound.compare(head).is_gt()) {
            return Err(out_of_range(late, "is past the latest commit"));
        }
        match (self.from, self.to) {
            (Bound::Version(from), Some(to @ Bound::Version(end))) if end < from => {
                Err(out_of_range(to, "is before the range's start"))
            }
            (Bound::Time(from), Some(to @ Bound::Time(end))) if end < from => {
                Err(out_of_range(to, "is before the range's start"))
            }
            _ => {
                history.retain(|s| self.from.compare(s).is_le() && self.to.is_none_or(|to| to.compare(s).is_ge()));
                Ok(history.into_iter().map(|(snapshot, _)| snapshot.clone()).collect())
            }
        }
    }
}

impl Table {
    /// Whether the table had no row before this snapshot. Expiry can erase a parent id, so that alone does not show it.
    pub(crate) fn begins_with(&self, snapshot: &SnapshotRef) -> bool {
        let number = snapshot.sequence_number();
        snapshot.parent_snapshot_id().is_none()
            && (number <= 1 || self.has_all_between(0, number))
            && self.predecessor(snapshot).is_none()
    }

    /// Another engine's replacement records none of the files that it drops, so only its predecessor shows them.
    async fn may_hide_a_replacement(&self, snapshot: &SnapshotRef) -> Result<bool> {
        let has_known_past = snapshot.parent_snapshot_id().is_some() || self.predecessor(snapshot).is_some();
        if has_known_past || self.begins_with(snapshot) || commit::is_ours(snapshot) {
            return Ok(false);
        }
        let only_adds = |manifest: &ManifestFile| {
            manifest.added_snapshot_id == snapshot.snapshot_id()
                && !manifest.has_existing_files()
                && !manifest.has_deleted_files()
        };
        Ok(self.manifests(snapshot).await?.iter().all(only_adds))
    }

    pub(crate) fn check_has_versions(&self) -> Result<()> {
        if self.metadata().format_version() == FormatVersion::V1 {
            let message =
                format!("`{}` has format version 1, which numbers no commits; a change feed needs 2 or 3", self.name());
            return Err(ErrorKind::Unsupported.error(message));
        }
        Ok(())
    }
}
