//! The commit loop. Every change to a table goes through [`Committer::retry`].

mod keyed;
mod publish;
mod untracked;

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use serac_core::{ErrorKind, SnapshotId, lock};
use serac_lake::{CommitOutcome, SnapshotIds, Table};
use serac_spark::{Error, Result};

pub use self::untracked::Untracked;
use crate::WriteResult;

const MAX_TRIES: usize = 40;
const MAX_UNANSWERED: usize = 3;
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(1))
    .with_max_delay(Duration::from_millis(350))
    .with_max_times(MAX_TRIES - 1)
    .with_jitter();

/// How one attempt at a change ended.
#[must_use]
pub enum Attempt<T> {
    Done(T),
    /// The table has moved on, so the change must be worked out again.
    Stale,
}

/// A snapshot that was sent to the catalog.
#[derive(Clone, Debug)]
pub struct Commit {
    pub snapshot: SnapshotId,
    pub result: WriteResult,
    /// What was added to the snapshot's summary.
    pub summary: HashMap<String, String>,
}

/// Commits one change, in as many attempts as that takes.
pub struct Committer(Mutex<State>);

struct State {
    pauses: ExponentialBackoff,
    tries: usize,
    /// They may land at any time, so no file of theirs is ever deleted.
    unanswered: Vec<Unanswered>,
}

struct Unanswered {
    commit: Commit,
    sequence_number: i64,
    cause: serac_core::Error,
}

impl<T> Attempt<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Attempt<U> {
        match self {
            Self::Done(value) => Attempt::Done(convert(value)),
            Self::Stale => Attempt::Stale,
        }
    }
}

impl Default for Committer {
    fn default() -> Self {
        Self(Mutex::new(State { pauses: BACKOFF.build(), tries: 0, unanswered: Vec::new() }))
    }
}

impl Committer {
    /// Calls `attempt` until it is done. Whatever makes an attempt stale has paused, and fails after too many.
    pub async fn retry<T, F>(&self, mut attempt: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<Attempt<T>>>,
    {
        loop {
            match attempt().await {
                Ok(Attempt::Done(value)) => return Ok(value),
                Ok(Attempt::Stale) => tracing::debug!("the table has moved on; starting over"),
                Err(error) => return Err(self.explain(error)),
            }
        }
    }

    /// The same. The first attempt gets this state of the table, and each later one gets the latest.
    pub async fn retry_on<T, F>(&self, table: &Table, attempt: impl Fn(Table) -> F) -> Result<T>
    where
        F: Future<Output = Result<Attempt<T>>>,
    {
        let attempt = &attempt;
        let mut unused = Some(table);
        self.retry(|| {
            let given = unused.take();
            async move {
                let state = match given {
                    Some(table) => table.clone(),
                    None => table.latest().await?,
                };
                attempt(state).await
            }
        })
        .await
    }

    /// Commits a change of metadata alone.
    pub async fn commit_metadata(&self, changed: &Table) -> Result<Attempt<()>> {
        match changed.commit().await? {
            CommitOutcome::Committed => Ok(Attempt::Done(())),
            CommitOutcome::Conflict => self.back_off(changed).await,
            CommitOutcome::Unknown(cause) => Err(unknown(&cause)),
        }
    }

    /// Ends an attempt that has met a conflict.
    pub async fn back_off<T>(&self, table: &Table) -> Result<Attempt<T>> {
        self.pause(table).await?;
        Ok(Attempt::Stale)
    }

    /// Waits before another try, or fails if there have been too many.
    async fn pause(&self, table: &Table) -> Result<()> {
        let pause = {
            let mut state = lock(&self.0);
            state.tries += 1;
            let pause = state.pauses.next().filter(|_| state.unanswered.len() <= MAX_UNANSWERED);
            pause.ok_or_else(|| {
                let message = format!("no commit to `{}` went through in {} tries", table.name(), state.tries);
                Error::new(ErrorKind::Conflict, message).with_table(table.name())
            })?
        };
        tokio::time::sleep(pause).await;
        Ok(())
    }

    /// An unanswered commit that turns out to be in the table. It fails if expiry has taken the evidence.
    pub fn landed(&self, table: &Table) -> Result<Option<Commit>> {
        let unanswered = &lock(&self.0).unanswered;
        let snapshots = || table.metadata().snapshots();
        let is_named = |id| snapshots().any(|snapshot| snapshot.id() == id || snapshot.parent_id() == Some(id));
        if let Some(landed) = unanswered.iter().find(|sent| is_named(sent.commit.snapshot)) {
            return Ok(Some(landed.commit.clone()));
        }
        let has_expired = |number| {
            number <= table.metadata().last_sequence_number()
                && snapshots().all(|snapshot| snapshot.sequence_number() != number)
        };
        match unanswered.iter().find(|sent| has_expired(sent.sequence_number)) {
            Some(sent) => Err(unknown(&sent.cause).advise("the snapshot that would tell has expired")),
            None => Ok(None),
        }
    }

    /// Fails while an unanswered commit could still land on this state of the table.
    fn check_settled(&self, table: &Table) -> Result<()> {
        let last = table.metadata().last_sequence_number();
        match lock(&self.0).unanswered.iter().find(|sent| sent.sequence_number > last) {
            Some(open) => Err(unknown(&open.cause)),
            None => Ok(()),
        }
    }

    /// While a commit is unanswered, any failure is an unknown outcome.
    pub fn explain(&self, error: Error) -> Error {
        match lock(&self.0).unanswered.last() {
            Some(sent) if error.kind != ErrorKind::UnknownOutcome => {
                unknown(&sent.cause).advise(format!("after that, {}", error.message))
            }
            _ => error,
        }
    }
}

fn unknown(cause: &serac_core::Error) -> Error {
    let message = "a commit got no answer, and may have landed or may yet land";
    Error(serac_core::Error::new(ErrorKind::UnknownOutcome, message).caused_by(cause.clone()))
}
