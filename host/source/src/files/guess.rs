//! Saves a large load into a new table its pass for inferring types. They are guessed from the first rows, and checked
//! while all are loaded.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow::datatypes::{Fields, SchemaRef};
use futures::{StreamExt, TryStreamExt, stream};
use serac_ingest::{Defaults, Inference, Piece, first_piece};
use serac_spark::{Error, Result};

use super::reading::{FileBatch, FileSet, Notices};
use crate::blocking::{Items, on_thread};

#[derive(Clone)]
pub struct Guess {
    pub columns: Fields,
    has_failed: Arc<AtomicBool>,
}

enum Read {
    Batch(FileBatch),
    PieceEnd(Box<(Inference, Piece)>, Vec<String>),
}

impl Guess {
    /// `None` if it would save little. An error is left for the full inference to meet.
    pub async fn of(set: &FileSet) -> Option<Self> {
        let bytes: u64 = set.files.iter().map(|file| file.listed.size).sum();
        let first = set.files.first().filter(|_| bytes >= Piece::LEAST_CUT_BYTES)?;
        let is_minor = first.listed.size < bytes / 2;
        let local = first.fetch().await.ok()?;
        let options = set.options.clone();
        let infer = move || {
            let piece = first_piece(&local.input, &options)?;
            let is_worthwhile = is_minor || piece.is_small();
            Ok(is_worthwhile.then(|| Inference::of(&piece, &Fields::empty())?.fields()).transpose()?)
        };
        let columns = on_thread(infer).await.ok()?.filter(|columns| !columns.is_empty())?;
        Some(Self { columns, has_failed: Arc::default() })
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    /// They end with an error unless all rows together give the guessed columns.
    pub fn batches(&self, set: &FileSet, table: SchemaRef) -> Items<FileBatch> {
        let told = Notices::default();
        let read = set.each_piece(Some(table), move |file, piece, outlet| {
            let mut reader = serac_ingest::read(piece.clone(), &Defaults::default())?;
            reader.start_inferring()?;
            while let Some(rows) = reader.next().transpose()? {
                outlet.send(Read::Batch(FileBatch { file, rows, bad_lines: Vec::new() }))?;
            }
            let notices = told.new_of(file, &reader);
            outlet.send(Read::PieceEnd(Box::new((reader.inference()?, piece)), notices))
        });
        let check = Check {
            read,
            all: Inference::new(&Fields::empty()),
            notices: Vec::new(),
            columns: self.columns.clone(),
            set: set.clone(),
        };
        let has_failed = self.has_failed.clone();
        stream::try_unfold(check, Check::next).inspect_err(move |_| has_failed.store(true, Ordering::Relaxed)).boxed()
    }
}

struct Check {
    read: Items<Read>,
    all: Inference,
    /// They hold only if the guess does.
    notices: Vec<String>,
    columns: Fields,
    set: FileSet,
}

impl Check {
    async fn next(mut self) -> Result<Option<(FileBatch, Self)>> {
        while let Some(read) = self.read.try_next().await? {
            match read {
                Read::Batch(batch) => return Ok(Some((batch, self))),
                Read::PieceEnd(end, notices) => {
                    self.all.add(end.0, &end.1)?;
                    self.notices.extend(notices);
                }
            }
        }
        if self.all.fields()? != self.columns {
            return Err(Error::internal("later rows have other types than the first"));
        }
        self.notices.into_iter().for_each(|text| (self.set.access.notify)(text));
        Ok(None)
    }
}
