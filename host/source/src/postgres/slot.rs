//! A workload's replication slot, and the publication of the same name.

use std::sync::Arc;
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use serac_core::{ErrorKind, digest, lsn_text};
use serac_lake::progress::Checkpoint;
use serac_spark::{Error, Result};
use sqlx::Executor;

use super::catalog::SourceTable;
use super::connection::{Database, code, code_of, failure, lacks_right, quoted};

/// One session at a time may read a slot, and a killed run's session may hold it a little longer.
pub(super) const WHILE_IN_USE: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(50)).with_max_times(600).with_jitter();

/// The slot is read before the publication, as it is made after it.
const STATE: &str = "
    SELECT (pg_current_wal_flush_lsn() - '0/0')::int8, (s.confirmed_flush_lsn - '0/0')::int8,
           (s.restart_lsn - '0/0')::int8,
           s.slot_name IS NOT NULL, s.database = current_database() AND s.plugin = 'pgoutput',
           s.wal_status = 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL
      FROM (SELECT) one LEFT JOIN pg_replication_slots s ON s.slot_name = $1";

const PUBLICATION: &str = "
    SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate AND pubviaroot
      FROM pg_publication WHERE pubname = $1";
const PUBLICATION_OPTIONS: &str = "publish = 'insert, update, delete, truncate', publish_via_partition_root = true";

#[derive(Clone, Debug)]
pub struct Slot {
    pub(super) database: Arc<Database>,
    pub name: String,
}

impl PartialEq for Slot {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.database.system == other.database.system
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct SlotState {
    /// Where the log that is on disk ends.
    pub flushed: i64,
    pub condition: Condition,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Condition {
    Missing,
    /// Another session is making it.
    Unfinished,
    /// The server has dropped log that it needed, or its publication is gone.
    Lost(&'static str),
    /// It gives the transactions after `confirmed`, and holds the log from `restart` on.
    Usable {
        confirmed: i64,
        restart: i64,
    },
}

impl SlotState {
    pub fn retained_bytes(self) -> Option<u64> {
        let Condition::Usable { restart, .. } = self.condition else { return None };
        Some((self.flushed - restart).max(0) as u64)
    }
}

impl Slot {
    /// A slot belongs to one database, and its name is unique on the server.
    pub fn new(database: Arc<Database>, tenant: Option<&str>, workload: &str, chosen: Option<&str>) -> Result<Self> {
        if tenant.is_some() && chosen.is_some() {
            return Err(Error::new(ErrorKind::Forbidden, "a tenant cannot choose a `slot`, which could be another's"));
        }
        let is_allowed = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '_';
        let name = chosen.map(String::from).unwrap_or_else(|| {
            let plain: String =
                workload.to_lowercase().replace(|letter| !is_allowed(letter), "_").chars().take(40).collect();
            let own = digest(format!("{}\0{workload}\0{}", tenant.unwrap_or_default(), database.name).as_bytes());
            format!("serac_{plain}_{}", &own[own.len() - 8..])
        });
        if !(1..=63).contains(&name.len()) || !name.chars().all(is_allowed) {
            return Err(Error::invalid("`slot` must be up to 63 lower-case letters, digits and underscores"));
        }
        Ok(Self { database, name })
    }

    pub(super) async fn state(&self) -> Result<SlotState> {
        let name = &self.name;
        let mut connection = self.database.connection().await;
        let (flushed, confirmed, restart, exists, is_ours, is_lost): (
            i64,
            Option<i64>,
            Option<i64>,
            bool,
            Option<bool>,
            Option<bool>,
        ) = sqlx::query_as(STATE).bind(name).fetch_one(&mut *connection).await.map_err(failure)?;
        let is_whole: Option<bool> =
            sqlx::query_scalar(PUBLICATION).bind(name).fetch_optional(&mut *connection).await.map_err(failure)?;
        let condition = match (confirmed, restart) {
            _ if is_whole == Some(false) => {
                return Err(Error::invalid(format!(
                    "the publication {name} leaves out some changes. \
                     Run `ALTER PUBLICATION \"{name}\" SET ({PUBLICATION_OPTIONS})`"
                )));
            }
            _ if !exists => Condition::Missing,
            _ if is_lost == Some(true) => Condition::Lost("the server has dropped log that it needed"),
            (Some(_), _) if is_ours != Some(true) => {
                return Err(Error::invalid(format!(
                    "the slot {name} is another database's or another tool's; choose another `slot`"
                )));
            }
            _ if is_whole.is_none() => Condition::Lost("its publication has been dropped"),
            (Some(confirmed), Some(restart)) => Condition::Usable { confirmed, restart },
            _ => Condition::Unfinished,
        };
        Ok(SlotState { flushed, condition })
    }

    /// Makes whatever is missing for the table's changes to be kept from now on.
    pub(super) async fn prepare(&self, table: &SourceTable) -> Result<()> {
        if let Condition::Lost(_) = self.state().await?.condition {
            self.drop_slot().await?;
        }
        self.publish(table).await?;
        let create = || async {
            match self.state().await?.condition {
                Condition::Usable { .. } => Ok(()),
                Condition::Missing => self.create().await,
                _ => Err(self.busy()),
            }
        };
        create.retry(WHILE_IN_USE).when(is_busy).await
    }

    async fn publish(&self, table: &SourceTable) -> Result<()> {
        let name = &self.name;
        let Database { role, name: database, .. } = &*self.database;
        let mut connection = self.database.connection().await;
        let exists =
            sqlx::query(PUBLICATION).bind(name).fetch_optional(&mut *connection).await.map_err(failure)?.is_some();
        let create = format!("CREATE PUBLICATION \"{name}\" WITH ({PUBLICATION_OPTIONS})");
        let add = format!("ALTER PUBLICATION \"{name}\" ADD TABLE ONLY {}", table.name);
        let steps = [
            (!exists, &create, format!("GRANT CREATE ON DATABASE {} TO {role}", quoted(database))),
            (!exists || table.membership.is_none(), &add, add.clone()),
        ];
        for (_, statement, cure) in steps.into_iter().filter(|(is_needed, ..)| *is_needed) {
            match connection.execute(statement.as_str()).await {
                Err(error) if code_of(&error) == code::NO_RIGHT => {
                    return Err(lacks_right(&format!("{role} may not publish {}", table.name), &cure));
                }
                Err(error) if !code::DUPLICATE.contains(&&*code_of(&error)) => return Err(failure(error)),
                _ => {}
            }
        }
        Ok(())
    }

    /// It waits for the transactions that are open to end.
    async fn create(&self) -> Result<()> {
        let create = sqlx::query("SELECT 1 FROM pg_create_logical_replication_slot($1, 'pgoutput')").bind(&self.name);
        let Err(error) = create.execute(&mut *self.database.connection().await).await else { return Ok(()) };
        Err(match code_of(&error).as_str() {
            code if code::DUPLICATE.contains(&code) => self.busy(),
            code::NO_ROOM => Error::invalid(
                "PostgreSQL has no free replication slot. \
                 Run `ALTER SYSTEM SET max_replication_slots = N` with a higher number, and restart the server",
            ),
            _ => {
                failure(error).context(format!("cannot make the slot {}, which waits for open transactions", self.name))
            }
        })
    }

    fn busy(&self) -> Error {
        Error::new(ErrorKind::Conflict, format!("another session is using the slot {}", self.name))
            .with_missing(&self.name)
    }

    /// For a call on the slot, which another session may have.
    pub(super) fn failure(&self, error: sqlx::Error) -> Error {
        if code_of(&error) == code::IN_USE { self.busy() } else { failure(error) }
    }

    /// Lets the server forget what lies before all these checkpoints, each of which a target holds.
    pub async fn advance(&self, checkpoints: &[Checkpoint]) -> Result<()> {
        let position = |checkpoint: &Checkpoint| match checkpoint {
            Checkpoint::Postgres(own)
                if own.system == self.database.system && own.slot == self.name && !own.needs_copy =>
            {
                own.position.as_ref().map(|position| position.lsn)
            }
            _ => None,
        };
        let Some(earliest) = checkpoints.iter().filter_map(position).min() else { return Ok(()) };
        let advance = "SELECT 1 FROM pg_replication_slots s, pg_replication_slot_advance(s.slot_name, $2::pg_lsn) \
                       WHERE s.slot_name = $1 AND s.confirmed_flush_lsn < $2::pg_lsn";
        let advance = || async {
            let query = sqlx::query(advance).bind(&self.name).bind(lsn_text(earliest));
            query.execute(&mut *self.database.connection().await).await.map_err(|error| self.failure(error))
        };
        advance.retry(WHILE_IN_USE).when(is_busy).await.map(drop)
    }

    /// Drops the slot and its publication, and says whether there was a slot.
    pub async fn remove(&self) -> Result<bool> {
        let was_there = self.drop_slot().await?;
        let statement = format!("DROP PUBLICATION IF EXISTS {}", quoted(&self.name));
        self.database.connection().await.execute(statement.as_str()).await.map_err(failure)?;
        Ok(was_there)
    }

    async fn drop_slot(&self) -> Result<bool> {
        let statement = "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots \
                         WHERE slot_name = $1 AND database = current_database() AND plugin = 'pgoutput'";
        let attempt = || async {
            let query = sqlx::query(statement).bind(&self.name);
            query.execute(&mut *self.database.connection().await).await.map_err(|error| self.failure(error))
        };
        Ok(attempt.retry(WHILE_IN_USE).when(is_busy).await?.rows_affected() > 0)
    }
}

pub(super) fn is_busy(error: &Error) -> bool {
    error.kind == ErrorKind::Conflict && error.details.missing.is_some()
}
