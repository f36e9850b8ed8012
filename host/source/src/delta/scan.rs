//! Parts of a Delta table's files, as a table.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use serac_core::names::Case;
use serac_core::{ErrorKind, Hint};
use serac_lake::changes::ChangeType;
use serac_spark::{Error, Result};

use super::actions::DataFile;
use super::commit::{Commit, Part};
use super::table::DeltaTable;
use crate::Provider;
use crate::blocking::{Items, in_order, produce};
use crate::pairing::{Changed, Pairing};
use crate::rows::{Extras, Request, RowSource, Rows, provider};

/// Opening a file is mostly a wait.
const FILES_AT_ONCE: usize = 4;

#[derive(Debug)]
pub(super) struct DeltaScan {
    pub table: DeltaTable,
    /// A unit's index is the address of its rows.
    pub units: Vec<Unit>,
    /// What a task can do about a file that is gone.
    pub way_out: Option<Hint>,
}

/// What one stream reads at a time: a part, or all those of a commit whose rows must be compared.
#[derive(Clone, Debug)]
pub(super) struct Unit {
    parts: Vec<Part>,
    version: u64,
    micros: i64,
}

impl Unit {
    pub fn inserts(files: &[DataFile], version: u64, micros: i64) -> impl Iterator<Item = Self> {
        files.iter().map(move |file| Self { parts: vec![Part::whole(file, ChangeType::Insert)], version, micros })
    }

    /// Where the table has change files, a commit without any is what its files say, as in Spark.
    pub fn changes(table: &DeltaTable, commit: &Commit) -> Vec<Self> {
        let unit = |parts| Self { parts, version: commit.version, micros: commit.micros };
        if commit.may_carry_rows() && !table.has_change_files() {
            return vec![unit(commit.changes())];
        }
        commit.changes().into_iter().map(|part| unit(vec![part])).collect()
    }

    pub fn bytes(&self) -> u64 {
        self.parts.iter().filter_map(|part| part.file.size).fold(0, u64::saturating_add)
    }

    /// As far as the log tells.
    pub fn rows(&self) -> u64 {
        self.parts.iter().filter_map(|part| part.file.rows).fold(0, u64::saturating_add)
    }

    pub fn path(&self) -> &str {
        self.parts.first().map_or("", |part| &part.file.path)
    }
}

impl DeltaScan {
    pub fn provider(self, extras: Extras, case: Case) -> Result<Provider> {
        let fields = self.table.fields.clone();
        provider(self, &fields, extras, case)
    }

    fn start(&self, part: &Part, columns: Arc<[usize]>) -> Items<Changed> {
        let table = self.table.clone();
        let part = part.clone();
        produce(2, move |outlet| table.read(&part, &columns, outlet))
    }

    fn read_unit(self: &Arc<Self>, index: usize, request: &Request) -> Result<Items<Rows>> {
        let Unit { parts, version, micros } = self.units[index].clone();
        let changed = match &parts[..] {
            [only] => {
                let known = |column| self.table.partition_value(&only.file, column).ok().flatten();
                if !request.restriction.admits(&known) {
                    return Ok(stream::empty().boxed());
                }
                self.start(only, request.columns.clone())
            }
            _ => {
                let scan = self.clone();
                let fields = &self.table.fields;
                let all: Arc<[usize]> = (0..fields.len()).collect();
                let started = stream::iter(parts).map(move |part| Ok(scan.start(&part, all.clone())));
                let wanted: Vec<_> = request.columns.iter().map(|column| fields[*column].clone()).collect();
                Arc::new(Pairing::by_key(fields, &[])?).pair(
                    in_order(started, FILES_AT_ONCE),
                    &wanted,
                    &request.context,
                )
            }
        };
        Ok(changed.map_ok(move |changed| Rows::of_commit(changed, index, version as i64, micros)).boxed())
    }
}

impl RowSource for DeltaScan {
    fn label(&self) -> String {
        format!("delta.`{}`: {} files", self.table.name, self.units.iter().map(|unit| unit.parts.len()).sum::<usize>())
    }

    fn streams(&self, most: usize) -> usize {
        most.min(self.units.len())
    }

    fn estimated_rows(&self) -> Option<usize> {
        Some(self.units.iter().map(Unit::rows).fold(0, u64::saturating_add) as usize).filter(|rows| *rows > 0)
    }

    fn read(self: Arc<Self>, request: Request) -> Items<Rows> {
        let way_out = self.way_out;
        let indexes = (request.stream..self.units.len()).step_by(request.streams);
        let started = stream::iter(indexes).map(move |index| self.read_unit(index, &request));
        in_order(started, FILES_AT_ONCE).map_err(move |error| explained(error, way_out)).boxed()
    }
}

/// A gap in a table's history is a fault of progress only for a task.
pub(super) fn explained(mut error: Error, way_out: Option<Hint>) -> Error {
    match way_out {
        _ if error.kind != ErrorKind::Progress => {}
        Some(hint) => return error.with_hint(hint),
        None => error.kind = ErrorKind::NotFound,
    }
    error
}
