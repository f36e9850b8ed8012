//! Telling a scan which keys a join will look for, so that it skips the files and pages that have none.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::concat;
use futures::{StreamExt, TryStreamExt, stream};
use serac_core::lock;

use super::{Batches, Exec, Node};
use crate::Result;
use crate::expr::{Column, Later, Restriction};

/// Smaller tables are read whole sooner.
const MIN_SCANNED_ROWS: usize = 1 << 16;
/// More keys than this, or than this share of the scanned rows, leave no page out.
const MAX_KEYS: usize = 1 << 17;
const ROWS_PER_KEY: usize = 8;

/// A column of a scan, by its number.
#[derive(Clone)]
pub(super) struct Scanned {
    pub later: Later,
    pub column: usize,
    /// Those of the scan.
    pub rows: usize,
}

/// The columns that come unchanged from a scan, where leaving out its rows leaves out only rows with their values.
pub(super) type ScannedColumns = Arc<HashMap<Column, Scanned>>;

struct Gathering {
    batches: Batches,
    /// The place of each key in a batch, the column that it is sought in, and its values so far.
    keys: Vec<(usize, Scanned, Vec<ArrayRef>)>,
    room: usize,
}

/// The rows of `held`, which has one stream. At their end, the scans learn the values at these places.
pub(super) fn telling(held: Exec, keys: Vec<(usize, Scanned)>) -> Exec {
    let scanned_rows = keys.iter().map(|(_, scanned)| scanned.rows).max().unwrap_or(0);
    if scanned_rows < MIN_SCANNED_ROWS {
        return held;
    }
    let schema = held.schema();
    Node::pipe("Keys for the scan".into(), held, schema, move |batches, _| {
        let keys = keys.iter().map(|(place, scanned)| (*place, scanned.clone(), Vec::new())).collect();
        let gathering = Gathering { batches, keys, room: MAX_KEYS.min(scanned_rows / ROWS_PER_KEY) };
        stream::try_unfold(gathering, Gathering::next).boxed()
    })
}

impl Gathering {
    async fn next(mut self) -> Result<Option<(RecordBatch, Self)>> {
        let Some(batch) = self.batches.try_next().await? else { return self.tell().map(|()| None) };
        match self.room.checked_sub(batch.num_rows()) {
            Some(room) => self.room = room,
            None => self.keys.clear(),
        }
        self.keys.iter_mut().for_each(|(place, _, values)| values.push(batch.column(*place).clone()));
        Ok(Some((batch, self)))
    }

    fn tell(self) -> Result<()> {
        for (_, Scanned { later, column, .. }, values) in self.keys {
            let values: Vec<_> = values.iter().map(AsRef::as_ref).collect();
            let wanted = match values.is_empty() {
                true => Restriction::Any(Vec::new()),
                false => Restriction::Among { column, values: concat(&values)?, null_matches: false },
            };
            lock(&later).push(wanted);
        }
        Ok(())
    }
}
