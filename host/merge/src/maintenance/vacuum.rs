//! Delta's `VACUUM`: the removal of orphans, and then an expiry.

use chrono::{DateTime, TimeDelta, Utc};
use serac_lake::Table;
use serac_spark::{Error, Result};

use super::expire::{expire_snapshots, files_of_expiry, remove_orphans};
use crate::Context;

const DELTA_PROPERTY: &str = "delta.deletedFileRetentionDuration";
const ICEBERG_PROPERTY: &str = "history.expire.max-snapshot-age-ms";
const HOUR_MS: i64 = 60 * 60 * 1000;
/// Delta's default, which is longer than Iceberg's.
const DEFAULT_RETENTION_MS: i64 = 7 * 24 * HOUR_MS;
const UNITS_MS: [(&str, i64); 5] =
    [("week", 7 * 24 * HOUR_MS), ("day", 24 * HOUR_MS), ("hour", HOUR_MS), ("minute", 60_000), ("second", 1000)];

/// Returns the files that it deleted, or in a dry run would delete.
pub async fn vacuum(context: &Context, table: &Table, retain_hours: Option<f64>, is_dry: bool) -> Result<Vec<String>> {
    let retention_ms = match retain_hours {
        Some(hours) if hours >= 0.0 => (hours * HOUR_MS as f64) as i64,
        Some(_) => return Err(Error::invalid("VACUUM cannot retain a negative number of hours")),
        None => own_retention_ms(table)?,
    };
    // A younger file that nothing names may belong to a write that is under way.
    let orphan_age_ms = retention_ms.max(table.min_orphan_age_ms()?);
    // This comes first, since it refuses more tables, and does so before anything has changed.
    let mut files = remove_orphans(table, Some(ago(orphan_age_ms)), is_dry).await?;
    let older_than = Some(ago(retention_ms));
    let released = if is_dry {
        files_of_expiry(context, table, older_than).await?
    } else {
        expire_snapshots(context, table, older_than, None).await?
    };
    files.extend(released.locations().map(String::from));
    files.sort();
    Ok(files)
}

fn ago(milliseconds: i64) -> DateTime<Utc> {
    let time = TimeDelta::try_milliseconds(milliseconds).and_then(|age| Utc::now().checked_sub_signed(age));
    time.unwrap_or(DateTime::<Utc>::MIN_UTC)
}

/// The longer of the two that a table can ask for.
fn own_retention_ms(table: &Table) -> Result<i64> {
    let interval = |text| interval_ms(text).ok_or_else(|| table.bad_property(DELTA_PROPERTY));
    let by_delta = table.property(DELTA_PROPERTY).map(interval).transpose()?;
    let by_iceberg = table.property(ICEBERG_PROPERTY).map(|_| table.max_snapshot_age_ms()).transpose()?;
    Ok(by_delta.max(by_iceberg).unwrap_or(DEFAULT_RETENTION_MS))
}

/// Reads such as `interval 30 days`.
fn interval_ms(text: &str) -> Option<i64> {
    let text = text.to_lowercase();
    let words: Vec<_> = text.split_whitespace().collect();
    let (["interval", count, unit] | [count, unit]) = words[..] else { return None };
    let (_, unit_ms) = UNITS_MS.iter().find(|(name, _)| *name == unit.strip_suffix('s').unwrap_or(unit))?;
    Some(i64::from(count.parse::<u32>().ok()?).saturating_mul(*unit_ms))
}
