//! Committing a job's files, and what may be reused when another commit comes first.

use std::time::Duration;

use serac_lake::commit::Publication;
use serac_lake::scan::{Filter, ScanFile};
use serac_lake::{CommitOutcome, ErrorKind, SnapshotId, Table};

use super::Target;
use super::write::WriteResult;
use crate::scope::Scope;
use crate::{Error, Result, Stage};

const MAX_ATTEMPTS: u32 = 40;
const MAX_PAUSE: Duration = Duration::from_secs(1);

/// The part of the target that a job's result follows from.
pub(super) enum Dependence {
    Nothing,
    /// The files that a filter kept.
    Files(Filter, Vec<ScanFile>),
    Everything,
}

impl Dependence {
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, only) | (only, Self::Nothing) => only,
            _ => Self::Everything,
        }
    }
}

/// A job whose files are written, and not yet committed.
pub struct Written {
    pub target: Target,
    pub publication: Publication,
    pub result: WriteResult,
    pub(super) dependence: Dependence,
}

impl Written {
    /// Moves the work onto a later state of the target, if it would have come out the same there.
    async fn rebase(&mut self, latest: &Table) -> Result<bool> {
        if latest.has_base_of(&self.target.table) {
            return Ok(true);
        }
        if self.target.is_altered || !has_same_shape(&self.target.table, latest) {
            return Ok(false);
        }
        let moved = Target { table: latest.clone(), ..self.target.clone() };
        let holds = match &self.dependence {
            Dependence::Nothing => true,
            Dependence::Everything => false,
            Dependence::Files(filter, before) => {
                let files = moved.files().await?;
                contents(filter.files(latest, &files)?.into_iter().map(|kept| &files[kept])) == contents(before.iter())
            }
        };
        if holds {
            self.target = moved;
        }
        Ok(holds)
    }
}

fn has_same_shape(before: &Table, after: &Table) -> bool {
    let shape = |table: &Table| {
        let metadata = table.metadata();
        let mut properties = metadata.properties().clone();
        properties.retain(|key, _| !key.starts_with("serac."));
        let ids =
            (metadata.current_schema_id(), metadata.default_partition_spec_id(), metadata.default_sort_order_id());
        (metadata.uuid(), metadata.format_version(), ids, properties)
    };
    shape(before) == shape(after)
}

/// Each data file with its deletes, in a form that a rewrite of manifests does not change.
fn contents<'a>(files: impl Iterator<Item = &'a ScanFile>) -> Vec<Vec<(&'a str, Option<i64>)>> {
    let identities = |file: &'a ScanFile| {
        let entries = [&file.data].into_iter().chain(&file.position_deletes).chain(&file.equality_deletes);
        let mut identities: Vec<_> = entries.map(|entry| entry.file.identity()).collect();
        identities.sort_unstable();
        identities
    };
    let mut contents: Vec<_> = files.map(identities).collect();
    contents.sort_unstable();
    contents
}

/// The tries at committing one statement or one interval.
#[derive(Default)]
pub struct Attempts {
    count: u32,
    /// Commits that got no answer. They may land at any time, so no file of theirs is ever deleted.
    unanswered: Vec<(SnapshotId, WriteResult, Error)>,
}

impl Attempts {
    /// Commits the work, with whatever `stamp` adds for each try. `None` means that it must be computed again.
    ///
    /// After a conflict, the work moves to the target's new state if `may_reuse` agrees and its rows are not affected.
    pub async fn publish(
        &mut self,
        scope: &Scope,
        mut written: Written,
        stamp: impl Fn(&mut Written, SnapshotId) -> Result<()>,
        may_reuse: impl Fn(&Table) -> Result<bool>,
    ) -> Result<Option<(SnapshotId, WriteResult)>> {
        scope.meter.enter(Stage::Publish);
        let unanswered_before = self.unanswered.len();
        let outcome = self.try_until_stale(&mut written, stamp, may_reuse).await;
        let is_committed = matches!(outcome, Ok(Tried::Committed(_)));
        if !is_committed && self.unanswered.len() == unanswered_before {
            written.publication.staging.discard().await;
        }
        Ok(match outcome? {
            Tried::Committed(id) => Some((id, written.result)),
            Tried::Stale(latest) => latest.and_then(|latest| self.landed(&latest)),
        })
    }

    async fn try_until_stale(
        &mut self,
        written: &mut Written,
        stamp: impl Fn(&mut Written, SnapshotId) -> Result<()>,
        may_reuse: impl Fn(&Table) -> Result<bool>,
    ) -> Result<Tried> {
        let mut latest = written.target.table.clone();
        while self.landed(&latest).is_none() {
            let id = SnapshotId::random();
            stamp(written, id)?;
            match written.target.table.publish(&written.target.branch, id, &written.publication).await? {
                CommitOutcome::Committed => return Ok(Tried::Committed(id)),
                CommitOutcome::Conflict => {}
                CommitOutcome::Unknown(cause) => self.unanswered.push((id, written.result.clone(), cause.into())),
            }
            self.pause(&written.target.table).await?;
            match written.target.table.reload().await? {
                Some(reloaded) => latest = reloaded,
                None => return Ok(Tried::Stale(None)),
            }
            if self.landed(&latest).is_none() && !(may_reuse(&latest)? && written.rebase(&latest).await?) {
                break;
            }
        }
        Ok(Tried::Stale(Some(latest)))
    }

    /// An unanswered commit that turns out to be in the table.
    pub fn landed(&self, table: &Table) -> Option<(SnapshotId, WriteResult)> {
        self.unanswered
            .iter()
            .find(|(id, ..)| table.snapshot(*id).is_some())
            .map(|(id, result, _)| (*id, result.clone()))
    }

    /// Waits before another try, or fails if there have been too many.
    pub async fn pause(&mut self, table: &Table) -> Result<()> {
        self.count += 1;
        if self.count >= MAX_ATTEMPTS || self.unanswered.len() > 3 {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("no commit to `{}` went through in {} tries", table.name(), self.count),
            ));
        }
        let longest = Duration::from_millis(1 << self.count.min(16)).min(MAX_PAUSE);
        tokio::time::sleep(longest.mul_f64(rand::random())).await;
        Ok(())
    }

    /// Commits a change of metadata alone. `false` means that the table has moved on, and it is time to try again.
    pub async fn commit(&mut self, changed: &Table) -> Result<bool> {
        match changed.commit().await? {
            CommitOutcome::Committed => Ok(true),
            CommitOutcome::Conflict => self.pause(changed).await.map(|()| false),
            CommitOutcome::Unknown(cause) => Err(unknown(&cause.into())),
        }
    }

    /// A failure, as what it is while a commit is unanswered: an unknown outcome.
    pub fn explain(&self, error: Error) -> Error {
        self.unanswered
            .last()
            .map_or(error.clone(), |(.., cause)| unknown(cause).advise(format!("after that, {error}")))
    }
}

enum Tried {
    Committed(SnapshotId),
    /// With the target as it is now, if it exists.
    Stale(Option<Table>),
}

fn unknown(cause: &Error) -> Error {
    Error::new(
        ErrorKind::UnknownOutcome,
        format!("a commit got no answer, and may have landed or may yet land: {cause}"),
    )
}
