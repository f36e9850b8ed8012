//! A task, and the options of one run of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serac_core::spec::{Maintenance, OnError, Reads, Start};
use serac_core::{Cancellation, TaskId};
use serac_lake::progress::Rewrites;
use serac_merge::{BatchFile, Meter};
use serac_source::RunCache;
use serac_source::files::TrackedFiles;
use serac_source::postgres::TrackedTable;
use serac_spark::ast::Materialize;
use serac_spark::{Settings, Sql, Variables};
use serac_sql::planner::Definition;
use serac_sql::{ComponentLogic, DeclaredFunctions, Engine, EventLogic, Scope, Selection};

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
    /// Its statement, if that is about a materialized view.
    pub view: Option<Arc<Materialize>>,
    /// The workload's.
    pub functions: DeclaredFunctions,
    /// Set if it creates a missing target. With no fields, those are what it writes.
    pub creation: Option<Definition>,
    /// The targets that the workload's tasks create, each with its task's catalog and namespace.
    pub awaited: Arc<[(Settings, Vec<String>)]>,
    /// The same for the targets of the earlier tasks that track nothing.
    pub written_earlier: Vec<(Settings, Vec<String>)>,
    /// Whether its SQL gives the target the columns that it lacks.
    pub adds_columns: bool,
    /// Conditions for the source's rows, by their names.
    pub expectations: Arc<BTreeMap<String, String>>,
    pub on_error: OnError,
    pub rejects: Option<String>,
    pub max_rejects: Option<u64>,
    pub maintenance: Option<Maintenance>,
    pub variables: Variables,
    /// Recorded with each commit.
    pub spec_hash: String,
    /// It matters only to a run, so the task can be looked at, reset and bundled without it.
    pub missing_secret: Option<String>,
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
    /// In a dry run, whether a later task is to be tried on this one's rows.
    pub feeds_others: bool,
    /// In a dry run, how many of the source's commits are read, though the task may have applied them.
    pub last_commits: Option<usize>,
    /// The time that the logic sees, where two runs must see the same.
    pub now: Option<DateTime<Utc>>,
    pub is_full_refresh: bool,
    /// Applies the rejected rows that meet this condition, in place of the source's.
    pub retry: Option<String>,
    /// Where to save a batch on which a component fails.
    pub save_batch: Option<BatchFile>,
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
        Scope::new(engine, &self.settings(), meter).with_functions(self.functions.clone())
    }

    pub fn refreshes_view(&self) -> bool {
        self.view.is_some()
    }

    /// Whether it keeps progress, so that another run applies only what is new.
    pub fn is_tracking(&self) -> bool {
        self.track.is_some() || self.refreshes_view()
    }

    pub(crate) fn creates_target(&self) -> bool {
        self.creation.is_some() || self.view.as_ref().is_some_and(|statement| statement.create.is_some())
    }

    pub(crate) fn events(&self) -> Option<&EventLogic> {
        if let Logic::Component(logic) = &self.logic { logic.events.as_ref() } else { None }
    }

    /// Whether its logic is this built-in component, other than for change events.
    pub(crate) fn is_builtin(&self, name: &str) -> bool {
        let Logic::Component(logic) = &self.logic else { return false };
        logic.events.is_none() && logic.component.name().strip_prefix("builtin:") == Some(name)
    }

    /// The columns that its spec says identify a source row.
    pub(crate) fn key(&self) -> Vec<String> {
        let latest = self.track.as_ref().and_then(|track| track.selection.latest());
        let on = if let Logic::Component(logic) = &self.logic { &logic.on[..] } else { &[] };
        latest.into_iter().flat_map(|latest| &latest.key).chain(on).cloned().collect()
    }

    pub(crate) fn settings(&self) -> Settings {
        let mut settings = Settings::starting_in(self.catalog.clone(), self.namespace.clone());
        settings.variables = self.variables.clone();
        if self.case_sensitive {
            settings.set_case_sensitive();
        }
        if self.adds_columns {
            settings.set_evolves_schemas();
        }
        settings
    }
}
