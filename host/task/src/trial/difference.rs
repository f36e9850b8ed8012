//! The rows in which two rehearsals of a task differ. Both began from one state, so only their changes are read.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use arrow::array::AsArray;
use futures::TryStreamExt;
use serac_core::ErrorKind;
use serac_core::report::{Difference, Preview};
use serac_lake::Table;
use serac_spark::{Error, Result, Sql, display};
use serac_sql::{Binder, Engine, Outcome, Session};
use serde_json::value::RawValue;

use crate::Task;

/// Of each side.
const SHOWN_ROWS: usize = 20;
/// The feed's own columns, which come last: `_change_type` and those of the commit.
const FEED_COLUMNS: usize = 3;

/// What one rehearsal did to the target.
struct Changes<'a> {
    engine: &'a Engine,
    /// `None` if it committed nothing.
    query: Option<Sql>,
}

impl Changes<'_> {
    /// Calls `see` with each changed row as JSON, and 1 if it was added or -1 if it was removed.
    async fn each(&self, mut see: impl FnMut(String, i64)) -> Result<()> {
        let Some(query) = &self.query else { return Ok(()) };
        let Outcome::Rows(rows) = Session::new(self.engine).execute(query, &Arc::default()).await? else {
            return Ok(());
        };
        let own: Vec<_> = (0..rows.schema.fields().len() - FEED_COLUMNS).collect();
        let mut slices = rows.slices();
        while let Some(slice) = slices.try_next().await? {
            let kinds = arrow::compute::cast(slice.column(own.len()), &arrow::datatypes::DataType::Utf8)?;
            for (row, kind) in display::json_rows(&slice.project(&own)?)?.into_iter().zip(kinds.as_string::<i32>()) {
                see(row, if matches!(kind, Some("insert" | "update_postimage")) { 1 } else { -1 });
            }
        }
        Ok(())
    }
}

impl Task {
    /// `None` while it is yet to be made.
    async fn existing_target(&self, engine: &Engine) -> Result<Option<Table>> {
        match self.target(&mut Binder::new(&self.scope(engine, &Arc::default()))).await {
            Err(missing) if missing.kind == ErrorKind::NotFound => Ok(None),
            found => Ok(Some(found?.table)),
        }
    }

    /// The last version that the target has had.
    pub(crate) async fn target_version(&self, engine: &Engine) -> Result<i64> {
        Ok(self.existing_target(engine).await?.map_or(0, |table| table.metadata().last_sequence_number()))
    }

    async fn changes_after<'a>(&self, version: i64, engine: &'a Engine) -> Result<Changes<'a>> {
        let changed =
            self.existing_target(engine).await?.filter(|table| table.metadata().last_sequence_number() > version);
        let Some(table) = changed else { return Ok(Changes { engine, query: None }) };
        let name = table.name();
        let name = [&name.catalog, &name.namespace, &name.name].map(|part| Sql::quoted_name(part)).join(".");
        let query = Sql::single(&format!("SELECT * FROM table_changes(:name, {})", version + 1))?;
        Ok(Changes { engine, query: Some(query.with_variables(&Arc::new([("name".into(), name)].into()))) })
    }

    /// Both rehearsals had the target at `version` before the task ran in them.
    pub(crate) async fn difference(&self, version: i64, before: &Engine, after: &Engine) -> Result<Difference> {
        let sides = [(self.changes_after(version, before).await?, -1), (self.changes_after(version, after).await?, 1)];
        // Rows are known by 128 bits, so that their text need not be held.
        let hashers = [RandomState::new(), RandomState::new()];
        let identity = |row: &str| hashers.each_ref().map(|hasher| hasher.hash_one(row));
        let mut surplus: HashMap<_, i64> = HashMap::new();
        for (changes, sign) in &sides {
            changes.each(|row, weight| *surplus.entry(identity(&row)).or_default() += sign * weight).await?;
        }
        surplus.retain(|_, count| *count != 0);
        let total = |sign: i64| surplus.values().map(|count| (sign * count).max(0) as u64).sum();
        let mut difference = Difference { before: total(-1), after: total(1), rows: Vec::new() };

        let mut shown = [Vec::new(), Vec::new()];
        for (changes, _) in sides.iter().filter(|_| difference.before + difference.after > 0) {
            let keep = |row: String, _| {
                if let Some(count) = surplus.remove(&identity(&row)) {
                    // The lowest of each side are kept, so that a row's two forms tend to be shown together.
                    let side: &mut Vec<String> = &mut shown[usize::from(count > 0)];
                    side.insert(side.partition_point(|known| *known < row), row);
                    side.truncate(SHOWN_ROWS);
                }
            };
            changes.each(keep).await?;
        }
        for (action, rows) in ["before", "after"].into_iter().zip(shown) {
            for row in rows {
                difference
                    .rows
                    .push(Preview { action: action.into(), row: RawValue::from_string(row).map_err(Error::internal)? });
            }
        }
        Ok(difference)
    }
}
