mod side_write;

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serac_core::names::Case;
use serac_core::report::SourceProgress;
use serac_core::spec::Start;
use serac_core::{ErrorKind, Hint};
use serac_lake::Table;
use serac_lake::progress::Checkpoint;
use serac_lake::scan::ScanStats;
use serac_spark::{Batches, Error, Result, plan};

pub use self::side_write::{JournalWrite, ReplicaWrite, SideWrite};
use crate::PinnedInterval;

pub type Provider = Arc<dyn plan::Table>;

/// The column that holds the index of a row's file among those that are read.
pub const FILE: &str = "__file";
/// The column that holds the index of a row in its file.
pub const POSITION: &str = "__position";

/// One state of what a task tracks. It is pinned, so a retry reads the same rows.
#[async_trait]
pub trait Source: Debug + Send + Sync {
    fn name(&self) -> String;

    /// The catalog's table that the source is, if it is one.
    fn table(&self) -> Option<&Table> {
        None
    }

    /// Whether the checkpoint is in this source, on any branch.
    fn holds(&self, checkpoint: &Checkpoint) -> bool;

    /// Fails unless a task can go on from the checkpoint here, as far as names and ids show.
    fn check_identity(&self, checkpoint: &Checkpoint) -> Result<()>;

    /// All that a task with no checkpoint has to read.
    async fn starting_at(&self, start: Start) -> Result<Arc<dyn Interval>>;

    /// All that follows a checkpoint. It fails unless the source's history proves that nothing is missing.
    async fn after(&self, checkpoint: &Checkpoint) -> Result<Arc<dyn Interval>>;

    /// The same, where the user vouches for what the history neither proves nor disproves.
    async fn after_confirmed(&self, checkpoint: &Checkpoint) -> Result<Arc<dyn Interval>> {
        self.after(checkpoint).await
    }

    /// The age at which others may remove a commit, whether or not it was read.
    fn retention(&self) -> Result<Option<Duration>> {
        Ok(None)
    }
}

/// For a checkpoint that is of another kind, or of another source of the same kind.
pub(crate) fn other_source(source: &dyn Source) -> Error {
    let message = format!("the task's progress is in another source than `{}`", source.name());
    Error::new(ErrorKind::Progress, message).with_hint(Hint::ResetAfterGap)
}

/// What a source has between two checkpoints. A first load is all that it holds at the second.
#[async_trait]
pub trait Interval: Debug + Send + Sync {
    fn source(&self) -> &dyn Source;

    fn start(&self) -> Checkpoint;

    fn end(&self) -> Checkpoint;

    fn progress_before(&self) -> SourceProgress;

    fn progress_after(&self) -> SourceProgress;

    /// How many of the source's commits it reaches into.
    fn commits(&self) -> usize;

    /// How much of its rows a merge should hold at once, if less than the memory limit allows.
    fn held_bytes(&self) -> Option<usize> {
        None
    }

    /// How many of its leading commits one round may take.
    fn commits_at_once(&self) -> usize {
        usize::MAX
    }

    fn is_first_load(&self) -> bool;

    /// Whether its rows are inserts of different keys, and stand in place of all that came before.
    fn replaces_all(&self) -> bool {
        false
    }

    /// Why its first commit must be applied whole, in words that follow "since".
    fn obstacle_to_division(&self) -> Option<&'static str> {
        self.has_change_types().then_some("the task reads changes")
    }

    /// Whether it is what is left of a commit or a first load that is partly applied.
    fn is_remainder(&self) -> bool {
        false
    }

    /// Whether its rows are changes, each with its type, and not just new rows.
    fn has_change_types(&self) -> bool;

    /// The column of its rows that `*` does not stand for.
    fn metadata_column(&self) -> Option<&'static str> {
        None
    }

    /// The columns in which no two of the source's rows are equal, if it knows of such.
    fn key(&self) -> Option<Vec<String>> {
        None
    }

    /// For a message, if it is one commit or a first load.
    fn describe(&self) -> String;

    /// Its leading commits. A first load stays whole.
    fn limited(&self, max_commits: usize) -> Arc<dyn Interval>;

    /// The leading commits that fit in `max_bytes`, which may be none, and their size.
    async fn leading(&self, max_bytes: u64) -> Result<(Arc<dyn Interval>, u64)>;

    async fn first_commit_bytes(&self) -> Result<u64>;

    /// Cuts one commit's new rows, or a first load, if they do not fit in `max_bytes`.
    async fn divide(&self, max_bytes: u64, _max_part_rows: u64) -> Result<Division> {
        let bytes = self.first_commit_bytes().await?;
        Ok(if bytes > max_bytes { Division::TooLarge { bytes } } else { Division::Whole { bytes } })
    }

    /// An interval that lies before this one, by the source's own numbers for its ends.
    async fn earlier(&self, from: Option<i64>, to: i64) -> Result<Arc<dyn Interval>>;

    async fn has_rows(&self) -> Result<bool>;

    /// Whether the source may hold other rows at its end than at its start.
    async fn changes_rows(&self) -> Result<bool> {
        self.has_rows().await
    }

    /// Files that state no columns have none until the first of them comes.
    async fn has_columns(&self) -> Result<bool> {
        Ok(true)
    }

    /// What the user should know of the rows that it leaves out.
    async fn notice(&self) -> Result<Option<String>> {
        Ok(None)
    }

    async fn rows(&self, reader: Reader<'_>) -> Result<Provider>;

    async fn rows_in_order(&self, reader: Reader<'_>) -> Result<OrderedRows> {
        Ok(OrderedRows { rows: self.rows(reader).await?, unordered: None })
    }

    async fn rows_with_addresses(&self, reader: Reader<'_>, ties: TieRule) -> Result<AddressedRows>;

    /// All that the source holds at its end.
    async fn all_rows_at_end(&self, reader: Reader<'_>) -> Result<Provider>;

    /// What could not be read as rows, with the reasons first. It is to be read after the rows.
    async fn bad_lines(&self) -> Result<Option<Batches>> {
        Ok(None)
    }

    /// What must be stored before a target may hold `checkpoint`, which is the interval's start or its end.
    async fn side_write(&self, _checkpoint: &Checkpoint) -> Result<Option<SideWrite>> {
        Ok(None)
    }

    /// `None` if only this machine can read it.
    fn pinned(&self) -> Option<PinnedInterval> {
        None
    }
}

/// The statement that rows are for.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub case: Case,
    pub stats: &'a Arc<ScanStats>,
}

pub enum Division {
    Whole {
        bytes: u64,
    },
    /// It does not fit, and cannot be cut.
    TooLarge {
        bytes: u64,
    },
    Cut {
        part: Arc<dyn Interval>,
        rest: Arc<dyn Interval>,
        part_bytes: u64,
        whole_bytes: u64,
        is_cut_by_rows: bool,
    },
}

pub struct OrderedRows {
    /// In the order of their commits, as far as that is known.
    pub rows: Provider,
    /// The source's rows whose order is lost.
    pub unordered: Option<Provider>,
}

#[derive(Clone, Copy, Debug)]
pub struct TieRule {
    /// Whether a tie goes to the earliest commit, not the latest.
    pub keeps_earliest: bool,
    /// Whether rewritten files are taken to hold their rows in commit order.
    pub trusts_file_order: bool,
}

pub struct AddressedRows {
    /// With [`FILE`] and [`POSITION`]. The row with the later address wins a tie.
    pub rows: Provider,
    /// The files whose rows' addresses say nothing of their order.
    pub unordered: Range<usize>,
    /// If the rows lack the columns of a change: the version and the time, in microseconds, at which all are inserted.
    pub inserted_at: Option<(i64, i64)>,
}

/// How many of the leading sizes fit in `max_bytes`, and their sum.
pub(crate) fn fitting(sizes: impl Iterator<Item = u64>, max_bytes: u64) -> (usize, u64) {
    let totals = sizes.scan(0u64, |total, size| {
        *total = total.saturating_add(size);
        Some(*total)
    });
    (1..).zip(totals.take_while(|total| *total <= max_bytes)).last().unwrap_or_default()
}
