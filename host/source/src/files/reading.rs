//! Reads files piece by piece on several threads, and gives their rows in order.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use arrow::array::RecordBatch;
use arrow::datatypes::{Fields, SchemaRef};
use futures::{StreamExt, TryStreamExt, stream};
use serac_core::lock;
use serac_ingest::{BadLine, Defaults, Inference, Notice, Options, Piece, Reader};
use serac_spark::{Error, Result};
use tokio_util::task::AbortOnDropHandle;

use super::found::{FoundFile, LocalFile};
use crate::Access;
use crate::blocking::{Items, Outlet, in_order, on_thread, produce};

/// Downloads wait in the temporary folder, so large ones are not made far ahead.
const FETCHED_BYTES: u64 = 256 << 20;
const MOST_FETCHED_FILES: u64 = 16;
/// A small piece has no more batches than this, so its thread need not wait for the reader.
const BATCHES_OF_A_PIECE: usize = 32;
const MOST_NOTICES: usize = 20;

/// Some files, and how to read them.
#[derive(Clone, Debug)]
pub struct FileSet {
    pub access: Access,
    pub files: Arc<[FoundFile]>,
    pub options: Options,
}

pub struct FileBatch {
    /// The file's index in its set.
    pub file: usize,
    /// Those of the table's columns that the file has.
    pub rows: RecordBatch,
    pub bad_lines: Vec<BadLine>,
}

/// Each is told once for a file, however many pieces it has.
#[derive(Default)]
pub(super) struct Notices(Mutex<HashSet<(usize, &'static str)>>);

impl Notices {
    pub fn new_of(&self, file: usize, reader: &Reader) -> Vec<String> {
        let mut told = lock(&self.0);
        let is_new = |notice: &Notice| told.len() < MOST_NOTICES && told.insert((file, notice.message));
        reader.notices().into_iter().filter(is_new).map(|notice| notice.text).collect()
    }
}

impl FileSet {
    /// The `known` columns as they are, and then the others that the files have.
    pub async fn infer(&self, known: &Fields) -> Result<Fields> {
        Ok(self.inference(known, |_| true).await?.fields()?)
    }

    /// Of the pieces that pass a test.
    pub(super) async fn inference(&self, known: &Fields, counts: impl Fn(&Inference) -> bool) -> Result<Inference> {
        let given = known.clone();
        let mut pieces =
            self.each_piece(None, move |_, piece, outlet| outlet.send((Inference::of(&piece, &given)?, piece)));
        let mut all = Inference::new(known);
        while let Some((later, piece)) = pieces.try_next().await? {
            if counts(&later) {
                all.add(later, &piece)?;
            }
        }
        Ok(all)
    }

    /// The columns of a new table.
    pub async fn columns(&self) -> Result<Fields> {
        match (self.infer(&Fields::empty()).await?, self.files.first()) {
            (fields, _) if !fields.is_empty() => Ok(fields),
            (_, Some(file)) => Err(Error::invalid(format!(
                "{}: the file is empty, so it gives no columns for a new table",
                file.shown()
            ))),
            (_, None) => Err(Error::invalid("there are no files to take the table's columns from")),
        }
    }

    pub fn batches(&self, table: SchemaRef, defaults: Defaults) -> Items<FileBatch> {
        let notices = Notices::default();
        let notify = self.access.notify.clone();
        self.each_piece(Some(table), move |file, piece, outlet| {
            let mut reader = serac_ingest::read(piece, &defaults)?;
            while let Some(rows) = reader.next().transpose()? {
                outlet.send(FileBatch { file, rows, bad_lines: reader.take_bad_lines() })?;
            }
            notices.new_of(file, &reader).into_iter().for_each(|text| notify(text));
            Ok(())
        })
    }

    /// Each file's index, and its bytes on this machine.
    pub(super) fn fetched(&self) -> Items<(usize, LocalFile)> {
        let files = self.files.clone();
        let largest = files.iter().map(|file| file.listed.size).max().unwrap_or(0);
        let at_once = (FETCHED_BYTES / largest.max(1)).clamp(1, MOST_FETCHED_FILES) as usize;
        let fetch = move |index: usize| {
            let files = files.clone();
            let fetched = AbortOnDropHandle::new(tokio::spawn(async move { files[index].fetch().await }));
            async move { Ok((index, fetched.await??)) }
        };
        stream::iter(0..self.files.len()).map(fetch).buffered(at_once).boxed()
    }

    pub(super) fn each_piece<T: Send + 'static>(
        &self,
        table: Option<SchemaRef>,
        work: impl Fn(usize, Piece, &Outlet<T>) -> Result<()> + Send + Sync + 'static,
    ) -> Items<T> {
        let set = self.clone();
        let pieces = self.fetched().and_then(move |(index, local)| set.clone().cut(index, local, table.clone()));
        let work = Arc::new(work);
        let files = self.files.clone();
        let start = move |(index, local, piece): (usize, LocalFile, Piece)| {
            let work = work.clone();
            let files = files.clone();
            produce(if piece.is_small() { BATCHES_OF_A_PIECE } else { 2 }, move |outlet| {
                let done = work(index, piece, outlet);
                drop(local);
                files[index].check_unchanged().and(done)
            })
        };
        in_order(pieces.try_flatten().map_ok(start), self.access.workers + 1)
    }

    async fn cut(
        self,
        index: usize,
        local: LocalFile,
        table: Option<SchemaRef>,
    ) -> Result<Items<(usize, LocalFile, Piece)>> {
        let input = local.input.clone();
        let is_large = self.files[index].listed.size >= Piece::LEAST_CUT_BYTES;
        let cut = move || {
            let pieces = serac_ingest::pieces(&input, table, &self.options);
            pieces.or_else(|error| self.files[index].check_unchanged().and(Err(error.into())))
        };
        let pieces = if is_large { on_thread(cut).await? } else { cut()? };
        Ok(stream::iter(pieces).map(move |piece| Ok((index, local.clone(), piece))).boxed())
    }
}
