//! Opening what a task tracks.

use std::sync::Arc;

use serac_core::report::SourceKind;
use serac_core::spec::Reads;
use serac_lake::Table;
use serac_source::delta::{DeltaSource, DeltaTable};
use serac_source::files::FilesSource;
use serac_source::iceberg::IcebergSource;
use serac_source::postgres::{PostgresSource, Purpose, TrackedTable};
use serac_source::{Interval, Source};
use serac_spark::{Error, Result, Sql};
use serac_sql::{Scope, Tracked};

use crate::task::{Origin, Track};
use crate::{RunOptions, Task};

/// A bounded run has at least so much of a database's log decoded.
const LEAST_WINDOW_BYTES: u64 = 64 << 20;

/// For a status or a validation.
pub(crate) const LOOKING: Purpose = Purpose { may_write: false, reads_rows: false, window: None };

impl RunOptions {
    pub(crate) fn purpose(&self) -> Purpose {
        let is_bounded = self.max_bytes.is_some() || self.deadline.is_some();
        let window = is_bounded.then(|| self.max_bytes.unwrap_or(0).max(LEAST_WINDOW_BYTES));
        Purpose { may_write: !self.is_dry, reads_rows: true, window }
    }
}

impl Track {
    pub(crate) fn tracked(&self, interval: Arc<dyn Interval>) -> Tracked {
        Tracked { interval, selection: self.selection.clone(), alias: self.alias.clone() }
    }

    /// What the task's SQL calls the interval.
    pub(crate) fn quoted_name(&self) -> String {
        match (&self.alias, &self.origin) {
            (None, Origin::Table { name, .. }) => Sql::quoted_table_name(name),
            (alias, _) => Sql::quoted_name(alias.as_deref().unwrap_or_default()),
        }
    }

    /// It pins nothing, and so may run while the target is loaded.
    pub(crate) async fn prefetch(&self, scope: &Scope) {
        if let Origin::Table { name, .. } = &self.origin
            && let Ok(name) = scope.table_name(&Sql::table_name(name))
        {
            scope.lake.prefetch_table(&name).await;
        }
    }

    pub(crate) fn postgres(&self) -> Option<&TrackedTable> {
        if let Origin::Postgres(tracked) = &self.origin { Some(tracked) } else { None }
    }

    pub fn kind(&self) -> SourceKind {
        match self.origin {
            Origin::Table { .. } => SourceKind::Iceberg,
            Origin::Files(_) => SourceKind::Files,
            Origin::Delta { .. } => SourceKind::Delta,
            Origin::Postgres(_) => SourceKind::Postgres,
        }
    }

    /// Whether the target is to hold just the rows of a PostgreSQL table.
    pub(crate) fn is_mirror(&self) -> bool {
        self.postgres().is_some_and(|tracked| tracked.is_mirror)
    }

    pub(crate) fn reads_changes(&self) -> bool {
        self.reads == Reads::Changes
    }
}

impl Task {
    /// Loads and pins the source. There is no `target` while that is yet to be made.
    pub(crate) async fn open(
        &self,
        scope: &Scope,
        track: &Track,
        target: Option<&Table>,
        purpose: Purpose,
    ) -> Result<Box<dyn Source>> {
        let reads = track.reads;
        let access = scope.access();
        Ok(match &track.origin {
            Origin::Table { name, branch, rewrites } => {
                let table = scope.table(&Sql::table_name(name)).await.map_err(|error| error.context("`track`"))?;
                if let Some(target) = target.filter(|target| target.metadata().uuid() == table.metadata().uuid()) {
                    return Err(Error::invalid(format!("a task cannot track its own target, `{}`", target.name())));
                }
                Box::new(IcebergSource { table, branch: branch.clone(), reads, rewrites: *rewrites })
            }
            Origin::Files(files) => Box::new(Box::pin(FilesSource::open(access, files, target)).await?),
            Origin::Delta { location, rewrites } => Box::new(DeltaSource {
                table: Box::pin(DeltaTable::open(&access, location)).await?,
                reads,
                rewrites: *rewrites,
            }),
            Origin::Postgres(table) => {
                Box::new(Box::pin(PostgresSource::open(access, table, &self.id, target, purpose)).await?)
            }
        })
    }
}
