//! Removing old events from a log.

use std::time::Duration;

use serac_core::SnapshotId;
use serac_merge::{Attempt, Committer};
use serac_spark::expr::Comparison;
use serac_spark::{Column, Error, Expr, Result, Sql, Type};

use super::columns::Mapping;
use super::log::{Log, all_rows, column_for};
use super::{ARRIVED, DELETE, KIND, PUT, SEQUENCE};
use crate::own_sql::OwnSql;
use crate::side_tables::at_snapshot;
use crate::{Keep, Scope};

const DEFAULT_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// The log is written anew this often in the time for which events are kept.
const PRUNINGS: i64 = 4;

pub(super) struct Pruner {
    age_ms: i64,
    /// Whether events that are as old as those removed are refused from then on. If not, only events that no later one
    /// can need are removed.
    has_horizon: bool,
    /// The time in a sequence, if it begins with one.
    time: Option<String>,
    /// Whether an old event stays.
    is_needed: Option<String>,
    key: String,
}

impl Pruner {
    pub fn new(keep: Keep, mapping: &Mapping) -> Self {
        let time = match mapping.sequence_type.members().first() {
            Some(first) if first.data_type.is_date_or_timestamp() => {
                Some(format!("{SEQUENCE}.{}", Sql::quoted_name(&first.name)))
            }
            _ => mapping.sequence_type.is_date_or_timestamp().then(|| SEQUENCE.into()),
        };
        let (age, has_horizon) = match keep {
            Keep::ByDefault => (DEFAULT_AGE, time.is_some()),
            Keep::For(age) => (age, true),
            Keep::Forever => (DEFAULT_AGE, false),
        };
        let key = mapping.key().map(|field| column_for(field.id)).collect::<Vec<_>>().join(", ");

        let last =
            |condition: &str| format!("max(if({condition}, {SEQUENCE}, NULL)) OVER (PARTITION BY {key}, __is_old)");
        let last_delete = last(&format!("{KIND} = {DELETE}"));
        let setters = mapping.values().map(|field| format!("{} IS NOT NULL", column_for(field.id)));
        let lasts = setters.filter(|_| mapping.ignores_nulls).chain(["true".into()]).map(|it| last(&it));
        let shows = format!(
            "{KIND} = {PUT} AND coalesce({SEQUENCE} > {last_delete}, true) AND {SEQUENCE} IN ({})",
            lasts.collect::<Vec<_>>().join(", ")
        );
        let is_needed = match (has_horizon, &mapping.period) {
            (true, _) => (!mapping.untracked.is_empty()).then_some(shows),
            (false, None) => Some(format!("{shows} OR {SEQUENCE} = {last_delete}")),
            (false, Some(_)) => Some("true".into()),
        };
        Self { age_ms: age.as_millis() as i64, has_horizon, time, is_needed, key }
    }

    /// Returns the snapshot to go on from. If another run is writing the log, a later one will prune it.
    pub async fn prune_if_due(&self, scope: &Scope, log: &mut Log, snapshot: SnapshotId) -> Result<SnapshotId> {
        let now_ms = scope.now.timestamp_millis();
        if now_ms - log.pruned_ms < self.age_ms / PRUNINGS {
            return Ok(snapshot);
        }
        let mut own = OwnSql::new(scope);
        let table = at_snapshot(&log.table.latest().await?, snapshot)?;
        let name = own.pin(&table);
        let cutoff = format!("timestamp_millis({})", now_ms - self.age_ms);
        // One event from a clock that is far ahead must not make all later ones too late.
        let is_past = self.time.as_ref().filter(|_| self.has_horizon).map(|time| format!(" AND {time} < {cutoff}"));
        let newest =
            format!("SELECT max({SEQUENCE}) FROM {name} WHERE {ARRIVED} < {cutoff}{}", is_past.unwrap_or_default());
        let newest = own.first_row(&newest).await?.and_then(|mut row| row.pop()).unwrap_or_default();
        if newest.is_null() {
            log.pruned_ms = now_ms;
            return Ok(snapshot);
        }

        let events = all_rows(&own.binder(), &table).await?;
        let column = |name: &str| {
            let found = events.columns().iter().find(|column| column.name() == name);
            found.map(Column::expr).ok_or_else(|| Error::internal(format!("the log has no `{name}`")))
        };
        let is_old = match self.has_horizon {
            true => column(SEQUENCE)?.compare(Comparison::LessOrEqual, &log.literal(&newest)),
            false => {
                let cutoff = Expr::literal((now_ms - self.age_ms).saturating_mul(1000), Type::Timestamp);
                column(ARRIVED)?.compare(Comparison::Less, &cutoff)
            }
        };
        own.define("events", events.extend(vec![(Column::new("__is_old", Type::Boolean), is_old)]));
        let written = own.job(&format!("INSERT OVERWRITE {name} {}", self.staying())).await?.run(scope, false).await?;
        let published = Committer::default().publish(scope, written, |_, _| Ok(()), |_| Ok(false)).await?;
        let Attempt::Done(commit) = published else { return Ok(snapshot) };

        log.pruned_ms = now_ms;
        if self.has_horizon && newest > log.marks.horizon {
            log.marks.horizon = newest;
        }
        Ok(commit.snapshot)
    }

    fn staying(&self) -> String {
        let Some(is_needed) = &self.is_needed else {
            return "SELECT * EXCEPT (__is_old) FROM events WHERE NOT __is_old".into();
        };
        let copy = format!("row_number() OVER (PARTITION BY {}, {SEQUENCE}, {KIND} ORDER BY {ARRIVED} DESC)", self.key);
        let distinct = format!("SELECT * FROM events QUALIFY {copy} = 1");
        let judged = format!("SELECT *, NOT __is_old OR {is_needed} AS __stays FROM ({distinct})");
        format!("SELECT * EXCEPT (__is_old, __stays) FROM ({judged}) WHERE __stays")
    }
}
