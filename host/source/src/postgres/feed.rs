//! Replays the log's changes on the rows from before, and so makes a whole change feed of them.
//!
//! The log has only the key of an old row, and leaves out a large value that did not change. The feed has whole rows.
//! As in any other feed, a commit has only its net effect on each key, and a change of key is a delete and an insert.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array, UInt8Array};
use arrow::compute::{filter, interleave};
use arrow::datatypes::{Int64Type, UInt8Type};
use futures::TryStreamExt;
use roaring::RoaringTreemap;
use serac_core::{ErrorKind, Hint};
use serac_lake::changes::ChangeType;
use serac_lake::sizes::{BATCH_BYTES, BATCH_ROWS, largest_row, row_bytes, runs};
use serac_spark::{Error, Result};

use super::base::Base;
use super::catalog::SourceTable;
use super::chunk::{Change, Chunk, Chunks, Kind};
use super::log::{Log, Transaction};
use super::routing::{Inboxes, Routes, encoded};
use super::spool::{Place, Spool};
use crate::blocking::on_thread;
use crate::rows::{Changes, Rows, positions};

const MOST_CHANGES_OF_A_CHUNK: usize = 32 << 10;
/// What the rows from before may take, for one chunk.
const OLD_BYTES_OF_A_CHUNK: usize = 16 << 20;

/// Marks in a row's [`Origin`].
const NONE: i64 = -1;
const LEFT_OUT: i64 = -2;

/// What is replayed, and on what.
#[derive(Clone)]
pub(super) struct Replay {
    pub log: Arc<Log>,
    pub table: Arc<SourceTable>,
    pub transactions: Arc<[Transaction]>,
    /// `None` if the table was empty before them.
    pub base: Option<Base>,
    /// A mirror needs only each key's last row. It gets no pre-images, and its deletes may have only their keys.
    pub is_for_mirror: bool,
}

#[derive(Debug)]
pub(super) struct Feed {
    /// The table's columns, and then each row's type, version and time.
    spool: Spool,
    /// Each batch, with the number of its first row.
    pub batches: Vec<(Place, u64)>,
    pub rows: u64,
    /// The rows that a later change of the same commit has replaced.
    cancelled: RoaringTreemap,
    /// The pre-images whose rows were then deleted in the same commit.
    deleted: RoaringTreemap,
}

/// A row among a chunk's batches. Some of its columns may be another row's.
#[derive(Clone)]
struct Image {
    at: (usize, usize),
    patches: Vec<(usize, (usize, usize))>,
}

/// How a key came by its row.
#[derive(Clone, Copy)]
struct Origin {
    /// Or [`NONE`] for the base.
    commit: i64,
    /// The number of the feed's row that gave it.
    given_in: i64,
    /// The number of the pre-image before that; [`NONE`] for an insert, or [`LEFT_OUT`].
    preimage: i64,
}

impl Image {
    fn of(batch: usize, row: usize) -> Self {
        Self { at: (batch, row), patches: Vec::new() }
    }

    fn pick(&self, column: usize) -> (usize, usize) {
        self.patches.iter().find(|(patched, _)| *patched == column).map_or(self.at, |(_, other)| *other)
    }
}

impl Replay {
    #[tracing::instrument(level = "debug", name = "replay", skip_all)]
    pub async fn run(self) -> Result<Feed> {
        let row_bytes = match &self.base {
            Some(base) => base.row_bytes(&self.table).await?,
            None => 0,
        };
        let most_changes = (OLD_BYTES_OF_A_CHUNK / row_bytes.max(1)).clamp(1, MOST_CHANGES_OF_A_CHUNK);
        let replay = self.clone();
        let routes = on_thread(move || Routes::new(&replay.chunks(most_changes), !replay.is_for_mirror)).await?;
        let routes = Arc::new(routes);
        let mut inboxes = self.old_rows(&routes).await?;
        on_thread(move || {
            let empty = RoaringTreemap::new;
            let mut feed =
                Feed { spool: Spool::new()?, batches: Vec::new(), rows: 0, cancelled: empty(), deleted: empty() };
            let all: Vec<_> = (0..self.table.columns.len()).collect();
            let mut number = 0;
            self.chunks(most_changes).visit(&all, |chunk| {
                ChunkReplay::run(&self, chunk, number, &routes, &mut inboxes, &mut feed)?;
                number += 1;
                Ok(())
            })?;
            Ok(feed)
        })
        .await
    }

    fn chunks(&self, most_changes: usize) -> Chunks<'_> {
        Chunks { log: &self.log, table: &self.table, transactions: &self.transactions, most_changes }
    }

    fn key_of(&self, columns: &[ArrayRef]) -> Result<arrow::row::Rows> {
        encoded(&self.table.key.iter().map(|column| columns[*column].clone()).collect::<Vec<_>>())
    }

    async fn old_rows(&self, routes: &Arc<Routes>) -> Result<Inboxes> {
        let mut inboxes = Inboxes::new()?;
        let Some(base) = self.base.as_ref().filter(|_| routes.seeks_any()) else { return Ok(inboxes) };
        let test = routes.clone();
        let mut found = base.find(&self.table, routes.sought_keys.clone(), move |key| test.seeks(key)).await?;
        while let Some(mut columns) = found.try_next().await? {
            let keys = self.key_of(&columns)?;
            columns.extend(std::iter::repeat_n(Arc::new(Int64Array::from_value(NONE, keys.num_rows())) as ArrayRef, 3));
            inboxes.send(&columns, keys.iter().map(|key| routes.next(key.data(), 0)))?;
        }
        Ok(inboxes)
    }
}

const OLD: usize = 0;
const NEW: usize = 1;

struct ChunkReplay<'a> {
    replay: &'a Replay,
    feed: &'a mut Feed,
    /// The chunk's old rows, its new ones, and those that were sent to it.
    batches: &'a [Vec<ArrayRef>],
    live: ahash::HashMap<&'a [u8], (Image, Origin)>,
    /// Each with its type and its transaction.
    given: Vec<(Image, ChangeType, usize)>,
}

impl<'a> ChunkReplay<'a> {
    fn run(
        replay: &Replay,
        chunk: Chunk,
        number: usize,
        routes: &Routes,
        inboxes: &mut Inboxes,
        feed: &mut Feed,
    ) -> Result<()> {
        let batches = [vec![chunk.old, chunk.new], inboxes.take(number)?].concat();
        let keys = batches.iter().map(|batch| replay.key_of(batch)).collect::<Result<Vec<_>>>()?;
        let mut state = ChunkReplay { replay, feed, batches: &batches, live: Default::default(), given: Vec::new() };
        for (batch, keys) in keys.iter().enumerate().skip(NEW + 1) {
            state.receive(batch, keys);
        }
        for (row, change) in chunk.changes.iter().enumerate() {
            state.apply(change, row, keys[OLD].row(row).data(), keys[NEW].row(row).data())?;
        }
        state.store()?;
        state.send_on(|key| routes.next(key, number + 1), inboxes)
    }

    fn receive(&mut self, batch: usize, keys: &'a arrow::row::Rows) {
        let marks = &self.batches[batch][self.replay.table.columns.len()..];
        let [commits, given_in, preimages] = [0, 1, 2].map(|mark| marks[mark].as_primitive::<Int64Type>());
        for (row, key) in keys.iter().enumerate() {
            let origin =
                Origin { commit: commits.value(row), given_in: given_in.value(row), preimage: preimages.value(row) };
            self.live.insert(key.data(), (Image::of(batch, row), origin));
        }
    }

    fn apply(&mut self, change: &Change, row: usize, old_key: &'a [u8], new_key: &'a [u8]) -> Result<()> {
        let commit = if self.replay.is_for_mirror { 0 } else { change.transaction as i64 };
        let mut image = Image::of(NEW, row);
        let mut preimage = NONE;
        if change.kind != Kind::Insert {
            let (old, origin) = self.live.remove(old_key).map_or_else(|| self.unseen(change, row), Ok)?;
            image.patches = change.left_out.iter().map(|column| (*column, old.pick(*column))).collect();
            let stays = change.kind == Kind::Update && old_key == new_key;
            preimage = self.retire(old, origin, commit, stays, change.transaction);
        }
        if change.kind != Kind::Delete {
            let change_type = if preimage == NONE { ChangeType::Insert } else { ChangeType::UpdatePostimage };
            let given_in = self.give(image.clone(), change_type, change.transaction);
            self.live.insert(new_key, (image, Origin { commit, given_in, preimage }));
        }
        Ok(())
    }

    /// The old row as the log has it, where that is enough.
    fn unseen(&self, change: &Change, row: usize) -> Result<(Image, Origin)> {
        if change.has_whole_old_row || (self.replay.is_for_mirror && change.left_out.is_empty()) {
            return Ok((Image::of(OLD, row), Origin { commit: NONE, given_in: NONE, preimage: NONE }));
        }
        let kept =
            self.replay.base.as_ref().map_or("the rows from before".into(), |base| format!("`{}`", base.table.name()));
        let message = format!("a row of {} has changed that is missing from {kept}", self.replay.table.name);
        Err(Error::new(ErrorKind::Progress, message).with_hint(Hint::CopyAgain))
    }

    /// Takes a row out of the table. If its key `stays`, this returns the pre-image of the row that follows.
    fn retire(&mut self, old: Image, origin: Origin, commit: i64, stays: bool, transaction: usize) -> i64 {
        let mut preimage = LEFT_OUT;
        if origin.commit == commit {
            self.feed.cancelled.insert(origin.given_in as u64);
            preimage = origin.preimage;
        }
        match (stays, preimage) {
            (true, LEFT_OUT) if !self.replay.is_for_mirror => {
                return self.give(old, ChangeType::UpdatePreimage, transaction);
            }
            (true, _) => return preimage,
            (false, NONE) => {}
            (false, LEFT_OUT) => _ = self.give(old, ChangeType::Delete, transaction),
            (false, number) => _ = self.feed.deleted.insert(number as u64),
        }
        NONE
    }

    /// Returns the row's number in the feed.
    fn give(&mut self, image: Image, change: ChangeType, transaction: usize) -> i64 {
        self.given.push((image, change, transaction));
        (self.feed.rows + self.given.len() as u64 - 1) as i64
    }

    fn store(&mut self) -> Result<()> {
        let given = std::mem::take(&mut self.given);
        for run in self.fitting(given.iter().map(|(image, ..)| image)) {
            let given = &given[run];
            let transactions = || given.iter().map(|(.., transaction)| &self.replay.transactions[*transaction]);
            let mut columns = self.gathered(given.iter().map(|(image, ..)| image))?;
            columns.push(Arc::new(UInt8Array::from_iter_values(given.iter().map(|(_, change, _)| *change as u8))));
            columns.push(Arc::new(Int64Array::from_iter_values(transactions().map(|transaction| transaction.lsn))));
            columns.push(Arc::new(Int64Array::from_iter_values(transactions().map(|transaction| transaction.micros))));
            self.feed.batches.push((self.feed.spool.put(columns)?, self.feed.rows));
            self.feed.rows += given.len() as u64;
        }
        Ok(())
    }

    fn send_on(&self, next_chunk: impl Fn(&[u8]) -> Option<usize>, inboxes: &mut Inboxes) -> Result<()> {
        let needed: Vec<_> =
            self.live.iter().filter_map(|(key, (image, origin))| Some((image, origin, next_chunk(key)?))).collect();
        for run in self.fitting(needed.iter().map(|(image, ..)| *image)) {
            let needed = &needed[run];
            let mut columns = self.gathered(needed.iter().map(|(image, ..)| *image))?;
            let marks: [fn(&Origin) -> i64; 3] = [|it| it.commit, |it| it.given_in, |it| it.preimage];
            for mark in marks {
                columns.push(Arc::new(Int64Array::from_iter_values(needed.iter().map(|(_, origin, _)| mark(origin)))));
            }
            inboxes.send(&columns, needed.iter().map(|(.., chunk)| Some(*chunk)))?;
        }
        Ok(())
    }

    /// Runs of the images that each make a batch. One large value may stand in many of them.
    fn fitting<'i>(&self, images: impl Iterator<Item = &'i Image>) -> Vec<std::ops::Range<usize>> {
        let least = BATCH_BYTES / BATCH_ROWS;
        let are_small = self.batches.iter().all(|batch| largest_row(batch) <= least);
        let size = |(batch, row): (usize, usize)| row_bytes(&self.batches[batch], row);
        let sizes = images.map(|image| match are_small {
            true => least,
            false => image.patches.iter().map(|(_, other)| size(*other)).sum::<usize>() + size(image.at).max(least),
        });
        runs(sizes, BATCH_BYTES)
    }

    fn gathered<'i>(&self, images: impl Iterator<Item = &'i Image> + Clone) -> Result<Vec<ArrayRef>> {
        let column = |column: usize| {
            let sources: Vec<&dyn Array> = self.batches.iter().map(|batch| &*batch[column]).collect();
            Ok(interleave(&sources, &images.clone().map(|image| image.pick(column)).collect::<Vec<_>>())?)
        };
        (0..self.replay.table.columns.len()).map(column).collect()
    }
}

impl Feed {
    /// One of the batches, with the columns that are wanted.
    pub fn read(&self, index: usize, wanted: &[usize]) -> Result<Rows> {
        let (place, first) = &self.batches[index];
        let mut columns = self.spool.get(place)?;
        let marks = columns.split_off(columns.len() - 3);
        let numbers = positions(*first as usize, marks[0].len());
        let is_kept = BooleanArray::from_unary(&numbers, |number| !self.cancelled.contains(number as u64));
        let types = marks[0].as_primitive::<UInt8Type>().values().iter().zip(*first..);
        let types =
            types.map(|(own, number)| if self.deleted.contains(number) { ChangeType::Delete as u8 } else { *own });
        let kept = |column: &dyn Array| filter(column, &is_kept);
        let changes = Changes {
            types: kept(&UInt8Array::from_iter_values(types))?.as_primitive().clone(),
            versions: kept(&marks[1])?.as_primitive().clone(),
            micros: kept(&marks[2])?.as_primitive().clone(),
        };
        let columns = wanted.iter().map(|column| kept(&columns[*column])).collect::<Result<_, _>>()?;
        Ok(Rows { columns, file: 0, positions: kept(&numbers)?.as_primitive().clone(), changes: Some(changes) })
    }
}
