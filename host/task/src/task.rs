//! A task, and the options of one run of it.

use std::path::PathBuf;
use std::sync::Arc;

use serac_core::spec::{Reads, Start};
use serac_core::{Cancellation, TaskId};
use serac_lake::progress::Rewrites;
use serac_merge::Meter;
use serac_source::RunCache;
use serac_source::files::TrackedFiles;
use serac_source::postgres::TrackedTable;
use serac_spark::{Settings, Sql};
use serac_sql::{ComponentLogic, Engine, Scope, Selection};

use crate::Deadline;

#[derive(Clone, Debug)]
pub struct Task {
    pub id: TaskId,
    pub catalog: Option<String>,
    pub namespace: Option<String>,
    pub case_sensitive: bool,
    /// Without it, each run reads its tables whole.
    pub track: Option<Track>,
    pub logic: Logic,
    pub creates_target: bool,
    /// The targets that the workload's tasks create, each with its task's catalog and namespace.
    pub awaited: Arc<[(Settings, Vec<String>)]>,
    /// Whether its SQL gives the target the columns that it lacks.
    pub adds_columns: bool,
    pub rejects: Option<String>,
    pub max_rejects: Option<u64>,
    /// Recorded with each commit.
    pub spec_hash: String,
}

#[derive(Clone, Debug)]
pub struct Track {
    pub origin: Origin,
    pub alias: Option<String>,
    pub reads: Reads,
    pub start: Option<Start>,
    pub selection: Selection,
    /// For logic whose result would depend on which commits share a round.
    pub takes_commits_singly: bool,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Table { name: String, branch: String, rewrites: Rewrites },
    Files(TrackedFiles),
    Delta { location: String, rewrites: Rewrites },
    Postgres(TrackedTable),
}

#[derive(Clone, Debug)]
pub enum Logic {
    Sql(Sql),
    Component(Box<ComponentLogic>),
}

#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub run_id: String,
    pub max_snapshots: Option<usize>,
    /// Of the source's data files.
    pub max_bytes: Option<u64>,
    pub deadline: Option<Deadline>,
    pub is_dry: bool,
    /// Where to save a batch on which a component fails.
    pub save_batch: Option<PathBuf>,
    pub replay: Option<Replay>,
    pub cancellation: Cancellation,
    pub cache: Arc<RunCache>,
}

/// Source snapshots `(from, to]` to apply again, each by its id or its sequence number. With no `from`, the whole source
/// as it stood at `to`.
#[derive(Clone, Copy, Debug)]
pub struct Replay {
    pub from: Option<i64>,
    pub to: i64,
}

impl Task {
    pub(crate) fn scope(&self, engine: &Engine, meter: &Arc<Meter>) -> Scope {
        Scope::new(engine, &self.settings(), meter)
    }

    pub(crate) fn settings(&self) -> Settings {
        let mut settings = Settings::starting_in(self.catalog.clone(), self.namespace.clone());
        if self.case_sensitive {
            settings.set_case_sensitive();
        }
        if self.adds_columns {
            settings.set_evolves_schemas();
        }
        settings
    }
}
