//! What the coordinator and the executors say to each other. Both are the same build, so the form is free to change.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use serac_core::report::{Counters, Preview, RowCounts, Scanned, Traffic};
use serac_lake::progress::StagedRejects;
use serac_lake::{ContentFile, Entry};
use serac_merge::stages::hashed;
use serac_sandbox::Account;
use serac_spark::{Error, Result};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::positions::StoredPositions;
use super::recipe::Recipe;
use super::shuffle::Shuffled;

#[derive(Deserialize, Serialize)]
pub struct Order {
    pub build: String,
    pub recipe: Arc<Recipe>,
    /// Where each component that is not built in is, by its digest.
    pub components: BTreeMap<String, String>,
    pub is_dry: bool,
    pub pieces: usize,
    pub scratch_folder: String,
    pub lease: Uuid,
    pub work: Work,
}

#[derive(Deserialize, Serialize)]
pub enum Work {
    /// The next stage of a step's query, given what each earlier one made. The last stage of a merge's query shuffles
    /// its rows by key, and that of another step applies them.
    Query { step: usize, earlier: Vec<Vec<Shuffled>> },
    /// A merge's source rows, of which each piece takes some keys.
    Match { step: usize, source: Vec<Shuffled> },
    /// The target rows that no piece matched, of which each piece takes some files.
    LoneTargets { step: usize, matched: Vec<StoredPositions> },
    /// Deletes and rewrites. One piece has all that is removed from a file, so the file gets one deletion vector.
    Settle { deleted: Vec<StoredPositions>, updated: Vec<StoredPositions> },
}

#[derive(Clone, Copy)]
pub struct Piece {
    pub index: usize,
    pub of: usize,
}

impl Piece {
    /// Whether it is this piece's turn at a file or a stream.
    pub fn takes(self, number: usize) -> bool {
        number % self.of == self.index
    }

    pub fn share_of(self, count: usize) -> Range<usize> {
        self.index * count / self.of..(self.index + 1) * count / self.of
    }
}

#[derive(Deserialize, Serialize)]
pub struct Answer {
    pub executor: Uuid,
    /// A piece that fails has deleted the files that it wrote for the commit.
    pub outcome: Result<PieceOutput, serac_core::Error>,
    pub spent: PieceUsage,
}

#[derive(Default, Deserialize, Serialize)]
pub struct PieceUsage {
    pub guest: Option<Account>,
    /// For each component of functions, with the name of one of them.
    pub functions: Vec<(String, Account)>,
    pub scanned: Scanned,
    pub traffic: Traffic,
    /// Bytes read, and written.
    pub volume: (u64, u64),
}

#[derive(Default, Deserialize, Serialize)]
pub struct PieceOutput {
    pub passed: NextInput,
    pub deleted: Option<StoredPositions>,
    pub updated: Option<StoredPositions>,
    /// Where its change record is.
    pub record: Option<String>,
    pub counts: RowCounts,
    pub counters: Counters,
    pub preview: Vec<Preview>,
    pub rejects: Option<StagedRejects>,
    pub data_files: Vec<ContentFile>,
    pub delete_files: Vec<ContentFile>,
    pub removed: Vec<Arc<Entry>>,
}

/// What the step's next round needs.
#[derive(Default, Deserialize, Serialize)]
pub struct NextInput {
    /// The query's plan, on which all pieces must agree.
    pub plan: String,
    pub has_more_stages: bool,
    pub rows: Option<Shuffled>,
    pub matched: Option<StoredPositions>,
}

/// Machines that differ in this could plan a job differently, or send one key to two pieces.
pub fn build() -> Result<String> {
    let key: [ArrayRef; 2] =
        [Arc::new(Int64Array::from(vec![1])), Arc::new(StringArray::from(vec!["serac".repeat(9)]))];
    Ok(format!("Serac {} (hash {:x})", env!("CARGO_PKG_VERSION"), hashed(&key, 1)?[0]))
}

pub fn unreadable(cause: serde_json::Error) -> Error {
    Error::invalid(format!("the coordinator and the executors must be one build of Serac: {cause}"))
}
