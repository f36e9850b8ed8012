//! `track.start`, and the `--to` of a reset.

use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use toml::Value;

use crate::SnapshotId;

const FORMS: &str = r#""all", "now", { after_snapshot = "ID" } or { after_time = "2026-01-31T12:00:00Z" }"#;

/// Where a task with no progress begins.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Start {
    /// With the whole source as it stands.
    All,
    /// After the source's present head.
    Now,
    /// After the snapshot with this id, or else with this version.
    AfterSnapshot(SnapshotId),
    AfterTime(DateTime<Utc>),
}

/// Where a reset puts a task.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Resume {
    At(Start),
    /// Where it last recorded that it was. The user vouches for what the histories no longer prove.
    Recorded,
}

impl Start {
    pub fn from_toml(value: &Value) -> Result<Start, String> {
        let only_entry = value.as_table().filter(|table| table.len() == 1).and_then(|table| table.iter().next());
        match (value.as_str(), only_entry) {
            (Some(word), _) => from_parts(word, None),
            (_, Some((key, Value::String(text)))) => from_parts(key, Some(text)),
            (_, Some((key, other))) => from_parts(key, Some(&other.to_string())),
            _ => Err(format!("write {FORMS}")),
        }
    }
}

/// Takes `recorded`, the forms of a workload file, and the shorter `after_snapshot=ID`.
pub fn parse_resume(text: &str) -> Result<Resume, String> {
    if text.trim() == "recorded" { Ok(Resume::Recorded) } else { parse_start(text).map(Resume::At) }
}

fn parse_start(text: &str) -> Result<Start, String> {
    let bare = text.trim().trim_start_matches('{').trim_end_matches('}');
    let plain = |part: &'_ str| part.trim().trim_matches(['"', '\'']).to_string();
    match bare.split_once('=') {
        Some((key, value)) => from_parts(&plain(key), Some(&plain(value))),
        None => from_parts(&plain(bare), None),
    }
}

fn from_parts(key: &str, value: Option<&str>) -> Result<Start, String> {
    match (key, value) {
        ("all", None) => Ok(Start::All),
        ("now", None) => Ok(Start::Now),
        ("after_snapshot", Some(id)) => {
            id.parse().map(Start::AfterSnapshot).map_err(|_| format!("`{id}` is not a snapshot id or a version"))
        }
        ("after_time", Some(text)) => time(text)
            .map(Start::AfterTime)
            .ok_or_else(|| format!("`{text}` is not a time, such as 2026-01-31T12:00:00Z")),
        _ => Err(format!("write {FORMS}")),
    }
}

/// A time with no zone is in UTC.
fn time(text: &str) -> Option<DateTime<Utc>> {
    let text = text.replacen(' ', "T", 1);
    let local = || text.parse::<NaiveDateTime>().ok().or_else(|| text.parse::<NaiveDate>().ok()?.and_hms_opt(0, 0, 0));
    text.parse().ok().or_else(|| Some(local()?.and_utc()))
}
