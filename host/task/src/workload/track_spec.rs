//! A task's `track` and `latest` as they are written.

use serac_core::spec::{NewColumns, OnError, Reads, Start, TaskSpec, TrackSpec, list};
use serac_core::{Error, Result};
use serac_ingest::NewNames;
use serac_lake::progress::Rewrites;
use serac_source::files::{FileFormat, TrackedFiles};
use serac_source::postgres::TrackedTable;
use serac_sql::{Latest, Selection};

use super::Location;
use crate::task::{Origin, Track};

const DEFAULT_ALIAS: &str = "source";

/// `workload` is the file from which relative paths start.
pub(super) fn track(spec: &mut TaskSpec, workload: Option<&Location>) -> Result<Option<Track>> {
    let latest = spec.latest.take().map(|latest| Latest {
        key: list(Some(latest.key)),
        by: list(latest.by),
        keeps_earliest: false,
        trusts_file_order: latest.trust_file_order,
    });
    let Some(written) = spec.track.take() else {
        return if latest.is_some() { Err(Error::invalid("`latest` needs `track`")) } else { Ok(None) };
    };
    if latest.as_ref().is_some_and(|latest| latest.key.is_empty()) {
        return Err(Error::invalid("`latest` needs at least one `key`"));
    }
    let start = written.start.as_ref().map(Start::from_toml).transpose();
    let start = start.map_err(|problem| Error::invalid(format!("`track.start`: {problem}")))?;
    let reads = reads(&written)?;
    let origin = origin(&written, spec, workload)?;
    let alias = written.alias.or((!matches!(origin, Origin::Table { .. })).then(|| DEFAULT_ALIAS.into()));
    let selection = latest.map_or(Selection::All, Selection::Latest);
    Ok(Some(Track { origin, alias, reads, start, selection, takes_commits_singly: false }))
}

fn reads(written: &TrackSpec) -> Result<Reads> {
    match written.reads {
        Some(Reads::Changes) if written.files.is_some() => Err(Error::invalid("files have only appends")),
        Some(Reads::Appends) if written.postgres.is_some() => {
            Err(Error::invalid("a PostgreSQL table is read as changes"))
        }
        Some(Reads::Changes) if written.skip_deletes || written.skip_rewrites => {
            Err(Error::invalid("`skip_deletes` and `skip_rewrites` are only for reads = \"appends\""))
        }
        None if written.postgres.is_some() => Ok(Reads::Changes),
        reads => Ok(reads.unwrap_or_default()),
    }
}

fn origin(written: &TrackSpec, task: &TaskSpec, workload: Option<&Location>) -> Result<Origin> {
    let rewrites = match (written.skip_rewrites, written.skip_deletes) {
        (true, _) => Rewrites::Skip,
        (false, true) => Rewrites::SkipDeletes,
        (false, false) => Rewrites::Fail,
    };
    let (origin, own_keys): (_, &[&str]) = match (&written.table, &written.files, &written.delta, &written.postgres) {
        (Some(name), None, None, None) => {
            let branch = written.branch.clone().unwrap_or("main".into());
            (Origin::Table { name: name.clone(), branch, rewrites }, &["branch", "skip_deletes", "skip_rewrites"])
        }
        (None, Some(pattern), None, None) => {
            let pattern =
                workload.map_or(pattern.clone(), |workload| workload.as_pattern().sibling(pattern).path().into());
            (Origin::Files(files(pattern, written, task)?), &["format", "options", "columns"])
        }
        (None, None, Some(location), None) => {
            let location = workload.map_or(location.clone(), |workload| workload.sibling(location).path().into());
            (Origin::Delta { location, rewrites }, &["skip_deletes", "skip_rewrites"])
        }
        (Some(table), None, None, Some(database)) => {
            let tracked = TrackedTable {
                database: database.clone(),
                table: table.clone(),
                slot: written.slot.clone(),
                keep_in: written.keep_in.clone(),
                text_columns: list(written.text_columns.clone()),
                is_mirror: false,
            };
            (Origin::Postgres(tracked), &["slot", "keep_in", "text_columns"])
        }
        _ => {
            return Err(Error::invalid("`track` needs one of `table`, `files`, `delta`, or `postgres` with a `table`"));
        }
    };
    match given_keys(written).find(|key| !own_keys.contains(key)) {
        Some(key) => Err(Error::invalid(format!("`track.{key}` is not for this kind of source"))),
        None => Ok(origin),
    }
}

/// Of those that only some kinds of source take.
fn given_keys(written: &TrackSpec) -> impl Iterator<Item = &'static str> {
    let keys = [
        ("branch", written.branch.is_some()),
        ("skip_deletes", written.skip_deletes),
        ("skip_rewrites", written.skip_rewrites),
        ("format", written.format.is_some()),
        ("options", written.options.is_some()),
        ("columns", written.columns.is_some()),
        ("slot", written.slot.is_some()),
        ("keep_in", written.keep_in.is_some()),
        ("text_columns", written.text_columns.is_some()),
    ];
    keys.into_iter().filter(|(_, is_given)| *is_given).map(|(key, _)| key)
}

fn files(pattern: String, written: &TrackSpec, task: &TaskSpec) -> Result<TrackedFiles> {
    let mut format = FileFormat::default();
    for (key, value) in written.options.iter().flatten() {
        format.set(key, &value.as_str().map_or_else(|| value.to_string(), String::from))?;
    }
    if let Some(name) = &written.format {
        format.set("format", name)?;
    }
    if let Some(columns) = &written.columns {
        format.set_columns(columns).map_err(|error| error.context("`track.columns`"))?;
    }
    let new_columns = task.new_columns.unwrap_or_default();
    format.options.sets_bad_lines_aside = task.on_error == Some(OnError::Reject);
    format.options.new_names = if new_columns == NewColumns::Ignore { NewNames::Ignore } else { NewNames::StopTask };
    Ok(TrackedFiles { pattern, format, new_columns })
}
