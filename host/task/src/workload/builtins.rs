//! What the built-in components need of a task, to give one table however the source's commits fall into runs.

use serac_core::{Error, Result};
use serac_sql::{ComponentLogic, Latest, Selection};

use crate::task::{Logic, Origin, Task, Track};

pub(crate) fn fit(task: &mut Task) -> Result<()> {
    if task.events().is_some() && task.track.is_none() {
        return Err(Error::invalid("change events need `track`, so that each is read once"));
    }
    let (Logic::Component(logic), Some(track)) = (&task.logic, &mut task.track) else { return Ok(()) };
    if logic.events.is_some() {
        return fit_events(logic, track);
    }
    let reads_appends = !track.reads_changes();
    match (logic.component.name(), &mut track.selection) {
        ("builtin:upsert", Selection::Latest(latest)) if reads_appends && task.missing_secret.is_none() => {
            fit_upsert(logic, latest)
        }
        ("builtin:scd2", _) => fit_history(logic, track),
        ("builtin:cdc", _) => fit_cdc(logic, track),
        _ => Ok(()),
    }
}

fn fit_events(logic: &ComponentLogic, track: &Track) -> Result<()> {
    if track.selection.latest().is_some() || !logic.order_by.is_empty() {
        return Err(Error::invalid(
            "change events are ordered by their sequence, so they take no `latest` and no `order_by`",
        ));
    }
    if logic.on.is_empty() {
        return Err(Error::invalid("change events need the key's columns in `on`"));
    }
    Ok(())
}

fn fit_cdc(logic: &ComponentLogic, track: &mut Track) -> Result<()> {
    if track.selection.latest().is_some() || !logic.order_by.is_empty() {
        return Err(Error::invalid(
            "builtin:cdc follows the feed's own order, so it takes no `latest` and no `order_by`",
        ));
    }
    if let Origin::Postgres(table) = &mut track.origin {
        table.is_mirror = logic.source.is_none();
    }
    if logic.on.is_empty() && !track.is_mirror() {
        return Err(Error::invalid("builtin:cdc needs the key's columns in `on`"));
    }
    Ok(())
}

/// `latest` chooses among one run's rows, and the component among runs, so both must choose alike.
fn fit_upsert(logic: &ComponentLogic, latest: &mut Latest) -> Result<()> {
    let version = logic.config["version_column"].as_str();
    latest.keeps_earliest = version.is_some();
    // A query may compute the version from anything.
    let is_computed = logic.source.is_some();
    match (version, &latest.by[..]) {
        (None, []) => {}
        (Some(_), [_, ..]) if is_computed => {}
        (Some(_), []) if is_computed => {
            return Err(Error::invalid(
                "with a `source` query and `config.version_column`, `latest` needs a `by` that orders the tracked \
                 table's rows as their versions do",
            ));
        }
        (Some(version), []) => latest.by = vec![format!("`{}`", version.replace('`', "``"))],
        (Some(version), [by]) if by.trim().trim_matches('`').to_lowercase() == version.to_lowercase() => {}
        _ => {
            return Err(Error::invalid(
                "`latest.by` orders only the rows of one run, so the result would depend on which rows share a run. \
                 With builtin:upsert, let `by` be one column and name that column in `config.version_column` too, \
                 or leave both out to go by commit order",
            ));
        }
    }
    Ok(())
}

fn fit_history(logic: &ComponentLogic, track: &mut Track) -> Result<()> {
    if track.selection.latest().is_some() {
        return Err(Error::invalid(
            "builtin:scd2 cannot have `latest`, which would drop versions by which of them share a run",
        ));
    }
    track.selection = Selection::InOrder([&logic.on[..], &logic.order_by].concat());
    track.takes_commits_singly = !logic.order_by.is_empty();
    Ok(())
}
