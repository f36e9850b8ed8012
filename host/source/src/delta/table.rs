//! One version of a Delta table.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::Schema;
use arrow::json::ArrayWriter;
use chrono::{DateTime, Utc};
use delta_kernel::engine::arrow_conversion::TryIntoArrow;
use delta_kernel::engine::arrow_data::EngineDataArrowExt;
use delta_kernel::history_manager::{HistoryCommitType, first_version_after, latest_version_as_of};
use delta_kernel::schema::StructField;
use delta_kernel::table_features::ColumnMappingMode;
use delta_kernel::{DeltaResult, Snapshot, SnapshotRef};
use object_store::ObjectStore;
use serac_core::ErrorKind;
use serac_lake::hidden;
use serac_lake::spec::NestedFieldRef;
use serac_spark::{Error, Result};
use serde::Deserialize;

use super::actions::DataFile;
use super::engine::TableEngine;
use crate::Access;
use crate::blocking::on_thread;
use crate::rows::table_fields;

/// Clones are cheap.
#[derive(Clone)]
pub struct DeltaTable {
    /// Its location, as it was written.
    pub(super) name: Arc<str>,
    pub(super) store: Arc<dyn ObjectStore>,
    pub(super) engine: TableEngine,
    snapshot: SnapshotRef,
    pub(super) fields: Arc<[NestedFieldRef]>,
    /// One for each of the fields.
    pub(super) stored: Arc<[StoredColumn]>,
}

pub(super) struct StoredColumn {
    /// With the names and ids that files have for it and for its parts.
    pub field: StructField,
    /// Its values are then in the log, and not in the files.
    pub is_partition: bool,
}

/// A row of the kernel's list of a version's files.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LiveFile {
    #[serde(flatten)]
    file: DataFile,
    file_constant_values: Constants,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Constants {
    partition_values: Option<super::actions::PartitionValues>,
}

impl DeltaTable {
    /// At its latest version.
    pub async fn open(access: &Access, location: &str) -> Result<Self> {
        let folder = access.resolve(location)?;
        let (store, root) = access.lake.storage_for(&folder, &access.catalog)?.read_only(&folder).await?;
        let engine = TableEngine::new(store.clone(), root);
        Self::load(location.into(), store, engine, None).await
    }

    pub async fn at(&self, version: u64) -> Result<Self> {
        if version == self.version() {
            return Ok(self.clone());
        }
        let missing =
            || Error::new(ErrorKind::NotFound, format!("{self} has no version {version}; it is at {}", self.version()));
        let version = Some(version).filter(|version| *version < self.version()).ok_or_else(missing)?;
        let loaded = Self::load(self.name.clone(), self.store.clone(), self.engine.clone(), Some(version)).await;
        loaded.map_err(|error| match error.kind {
            ErrorKind::NotFound => {
                Error::new(error.kind, format!("version {version} of {self} has been cleaned from its log"))
            }
            _ => error,
        })
    }

    async fn load(
        name: Arc<str>,
        store: Arc<dyn ObjectStore>,
        engine: TableEngine,
        version: Option<u64>,
    ) -> Result<Self> {
        on_thread(move || {
            let failed = |error| failure(&name, error);
            let mut builder = Snapshot::builder_for(engine.root.as_str());
            if let Some(version) = version {
                builder = builder.at_version(version);
            }
            let snapshot = builder.build(&engine).map_err(failed)?;
            // This is what checks the reader features.
            snapshot.clone().scan_builder().build().map_err(failed)?;
            let schema: Schema = snapshot.schema().as_ref().try_into_arrow()?;
            let fields = table_fields(schema.fields().iter().map(AsRef::as_ref))?.into();
            let stored = stored_columns(&snapshot).map_err(failed)?;
            Ok(Self { name, store, engine, snapshot, fields, stored })
        })
        .await
    }

    pub fn version(&self) -> u64 {
        self.snapshot.version()
    }

    /// As it was written.
    pub fn location(&self) -> &str {
        &self.name
    }

    /// A column's type, and the name that files have for it and for each of its parts.
    pub fn stored_form(&self, column: usize) -> Result<String> {
        let StructField { name, data_type, .. } = &self.stored[column].field;
        let mut form = serde_json::to_value((name, data_type)).map_err(Error::internal)?;
        form.sort_all_objects();
        Ok(form.to_string())
    }

    pub fn id(&self) -> &str {
        self.snapshot.table_configuration().metadata().id()
    }

    pub(super) fn maps_columns(&self) -> bool {
        self.snapshot.table_configuration().column_mapping_mode() != ColumnMappingMode::None
    }

    pub(super) fn has_change_files(&self) -> bool {
        self.snapshot.table_properties().enable_change_data_feed == Some(true)
    }

    pub(super) fn retention(&self) -> std::time::Duration {
        const DEFAULT: std::time::Duration = std::time::Duration::from_secs(7 * 24 * 60 * 60);
        self.snapshot.table_properties().deleted_file_retention_duration.unwrap_or(DEFAULT)
    }

    pub(super) async fn in_kernel<T: Send + 'static>(
        &self,
        work: impl FnOnce(SnapshotRef, &TableEngine) -> DeltaResult<T> + Send + 'static,
    ) -> Result<T> {
        let table = self.clone();
        on_thread(move || work(table.snapshot.clone(), &table.engine).map_err(|error| failure(&table.name, error)))
            .await
    }

    /// The version that was the latest at a time.
    pub async fn version_at(&self, time: DateTime<Utc>) -> Result<u64> {
        let kind = HistoryCommitType::Published;
        let found =
            self.in_kernel(move |latest, engine| latest_version_as_of(&latest, engine, time.timestamp_millis(), kind));
        Ok(found.await?.version)
    }

    /// The first version of this time or later.
    pub(super) async fn version_from(&self, time: DateTime<Utc>) -> Result<u64> {
        let kind = HistoryCommitType::Published;
        let found =
            self.in_kernel(move |latest, engine| first_version_after(&latest, engine, time.timestamp_millis(), kind));
        Ok(found.await?.version)
    }

    /// In the order of their paths.
    pub(super) async fn files(&self) -> Result<Vec<DataFile>> {
        self.in_kernel(|snapshot, engine| {
            let mut files = Vec::new();
            for listed in snapshot.scan_builder().build()?.scan_metadata(engine)? {
                // Through JSON, the kernel's rows and the log's lines become one type.
                let mut writer = ArrayWriter::new(Vec::new());
                writer.write(&listed?.scan_files.apply_selection_vector()?.try_into_record_batch()?)?;
                writer.finish()?;
                let rows: Vec<LiveFile> = serde_json::from_slice(&writer.into_inner())?;
                files.extend(rows.into_iter().map(|row| DataFile {
                    partition_values: Some(row.file_constant_values.partition_values.unwrap_or_default()),
                    ..row.file
                }));
            }
            files.sort_by(|a, b| a.path.cmp(&b.path));
            Ok(files)
        })
        .await
    }
}

fn stored_columns(snapshot: &Snapshot) -> DeltaResult<Arc<[StoredColumn]>> {
    let configuration = snapshot.table_configuration();
    let column = |field: &StructField| {
        let is_partition = configuration.metadata().partition_columns().contains(field.name());
        // A file that is older than the column lacks it.
        let field = StructField { nullable: true, ..field.make_physical(configuration.column_mapping_mode())? };
        Ok(StoredColumn { field, is_partition })
    };
    snapshot.schema().fields().map(column).collect()
}

pub(super) fn is_missing(error: &delta_kernel::Error) -> bool {
    use delta_kernel::Error::*;
    let is_not_found = |cause: &(dyn std::error::Error + 'static)| {
        matches!(cause.downcast_ref(), Some(object_store::Error::NotFound { .. }))
    };
    match error {
        Backtraced { source, .. } => is_missing(source),
        FileNotFound(_) | ObjectStore(object_store::Error::NotFound { .. }) => true,
        other => std::iter::successors(std::error::Error::source(other), |cause| cause.source()).any(is_not_found),
    }
}

pub(super) fn failure(name: &str, error: delta_kernel::Error) -> Error {
    use delta_kernel::Error::*;
    let is_from_store = |cause: &(dyn std::error::Error + 'static)| cause.is::<object_store::Error>();
    let kind = match &error {
        Backtraced { .. } => {
            let Backtraced { source, .. } = error else { return Error::internal("no backtrace") };
            return failure(name, *source);
        }
        EmptyLog => return Error::new(ErrorKind::NotFound, format!("there is no Delta table at {name}")),
        Unsupported(_) | InvalidProtocol(_) | MaxCatalogVersion(_) => ErrorKind::Unsupported,
        MissingVersion(_) | LogHistory(_) => ErrorKind::NotFound,
        ObjectStore(object_store::Error::PermissionDenied { .. }) => ErrorKind::Forbidden,
        ObjectStore(_) | IOError(_) | FileNotFound(_) => ErrorKind::Storage,
        other if std::iter::successors(std::error::Error::source(other), |it| it.source()).any(is_from_store) => {
            ErrorKind::Storage
        }
        _ => ErrorKind::CorruptTable,
    };
    Error::new(kind, hidden(format!("the Delta table at {name}: {error}")))
}

impl fmt::Display for DeltaTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the Delta table at {}", self.name)
    }
}

impl fmt::Debug for DeltaTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}, version {}", self.version())
    }
}
