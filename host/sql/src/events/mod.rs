//! Applying change events that come in any order.
//!
//! A run first writes its events to a log beside the target. It then looks up the logged events that they may come
//! before, and `builtin:cdc` decides from both. The log's new snapshot counts only once the target's marker names it.

mod apply;
mod arrivals;
mod columns;
mod erase;
mod log;
mod prune;

use serac_lake::Table;
use serac_lake::progress::{Checkpoint, EventsCheckpoint, Marker, Progress};
use serac_merge::{Guest, Job, Target};
use serac_spark::{Result, Sql};

pub use self::apply::{Applied, Applier};
use self::columns::Mapping;
pub use self::columns::implied_fields;
pub(crate) use self::erase::without_rows;
use self::log::Log;
pub use self::log::PendingLog;
use crate::{Binder, ComponentLogic, EventLogic};

/// In the name of the log.
pub(crate) const PURPOSE: &str = "events";

const SEQUENCE: &str = "__sequence";
const KIND: &str = "__kind";
const ARRIVED: &str = "__arrived";
const ORIGIN: &str = "__origin";

/// The values of [`KIND`].
const PUT: i64 = 0;
const DELETE: i64 = 1;
const TRUNCATE: i64 = 2;

/// The marker that names a target's log, if it has had events.
pub async fn recall(target: &Table) -> Result<Option<Marker>> {
    if target.is_emptied() {
        return Ok(None);
    }
    match target.progress(&EventsCheckpoint::task()).await?.progress {
        Progress::At(marker) => Ok(Some(*marker)),
        Progress::NotStarted | Progress::Undone(_) => Ok(None),
        Progress::Unclear(error) => Err(error.into()),
    }
}

fn checkpoint_of(marker: Option<Marker>) -> Option<EventsCheckpoint> {
    match marker?.sources.pop()? {
        Checkpoint::Events(checkpoint) => Some(*checkpoint),
        _ => None,
    }
}

/// What a task that applies events is made of.
pub struct EventTask<'a> {
    pub logic: &'a ComponentLogic,
    pub rules: &'a EventLogic,
    pub source: &'a Sql,
    pub guest: Guest,
    pub run_id: &'a str,
    pub is_dry: bool,
}

/// The job that writes the new events' files, and what then applies them.
pub async fn plan(binder: &mut Binder, target: Target, task: EventTask<'_>) -> Result<(Job, Applier)> {
    let events = columns::Source::of(binder, task.logic, &task.rules.events, task.source).await?;
    let checkpoint = checkpoint_of(recall(&target.table).await?);
    if checkpoint.as_ref().is_some_and(|it| it.form.keeps_history != task.rules.events.keeps_history()) {
        return Err(log::other_form(&target.table));
    }
    let mut mapping = Mapping::new(binder, &events, target, task.logic, &task.rules.events)?;
    let log = Log::open(&binder.scope, &mapping, checkpoint, task.is_dry).await?;
    mapping.logged_only = log.columns_beyond(&mapping);
    let job = arrivals::job(binder, events, &mapping, &log)?;
    let applier = Applier {
        scope: binder.scope.for_side_table(),
        logic: task.logic.clone(),
        keep: task.rules.keep,
        guest: task.guest,
        run_id: task.run_id.into(),
        mapping,
        log,
    };
    Ok((job, applier))
}
