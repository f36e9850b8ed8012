use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use iceberg::TableUpdate;
use iceberg::spec::{
    FormatVersion, MAIN_BRANCH, NestedFieldRef, PartitionSpecRef, Schema, SchemaRef, SnapshotRef, SnapshotReference,
    SnapshotRetention, SortOrder, TableMetadata, TableMetadataBuilder, UnboundPartitionSpec,
};

use crate::manifest::ManifestCache;
use crate::{
    Catalog, CommitOutcome, Error, ErrorKind, Lake, Result, SnapshotId, Storage, Stored, TableChange, TableName,
};

/// One state of a table, pinned: later commits do not show in it. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Table {
    name: TableName,
    /// The stored state that this one builds on. `None` until the table is created.
    pub(crate) base: Option<Stored>,
    metadata: Arc<TableMetadata>,
    /// The steps from `base` to `metadata`.
    updates: Arc<[TableUpdate]>,
    catalog: Arc<dyn Catalog>,
    storage: Storage,
    pub(crate) manifest_cache: ManifestCache,
}

/// What a new table is made from. The partition spec and the sort order use the schema's field ids.
#[derive(Clone, Debug)]
pub struct TableDefinition {
    pub schema: Schema,
    pub partition_spec: UnboundPartitionSpec,
    pub sort_order: SortOrder,
    pub format_version: FormatVersion,
    pub location: Option<String>,
    pub properties: HashMap<String, String>,
}

impl Table {
    pub(crate) async fn load(catalog: &Arc<dyn Catalog>, name: &TableName) -> Result<Option<Self>> {
        let loaded = catalog.load_table(name).await.map_err(|error| error.context(format!("table `{name}`")))?;
        Ok(loaded.map(|(stored, storage)| Self {
            base: Some(stored.clone()),
            ..Self::new(name, stored.metadata, catalog, storage)
        }))
    }

    /// A table that comes into being with its first commit. `has_files` says whether that commit adds any.
    pub async fn draft(lake: &Lake, name: &TableName, definition: TableDefinition, has_files: bool) -> Result<Self> {
        let catalog = lake.catalog(&name.catalog).await?;
        let TableDefinition { schema, partition_spec, sort_order, format_version, location, properties } = definition;
        schema.check_format_compatibility(format_version)?;
        let builder = TableMetadataBuilder::new(
            schema,
            partition_spec,
            sort_order,
            location.unwrap_or_default(),
            format_version,
            properties,
        )?;
        let (metadata, storage) = catalog.draft_table(name, builder.build()?.metadata, has_files).await?;
        storage.check_holds(&metadata)?;
        if !(storage.is_confined() && metadata.location().is_empty()) {
            storage.locate(&metadata_folder(&metadata))?;
        }
        Ok(Self::new(name, metadata.into(), &catalog, storage))
    }

    fn new(name: &TableName, metadata: Arc<TableMetadata>, catalog: &Arc<dyn Catalog>, storage: Storage) -> Self {
        let (updates, manifest_cache) = Default::default();
        Self { name: name.clone(), base: None, metadata, updates, catalog: catalog.clone(), storage, manifest_cache }
    }

    /// The table's latest state, if it still exists.
    pub async fn reload(&self) -> Result<Option<Self>> {
        let latest = Self::load(&self.catalog, &self.name).await?;
        Ok(latest.map(|table| Self { manifest_cache: self.manifest_cache.clone(), ..table }))
    }

    /// The same, failing if the table was dropped, or replaced by another of its name.
    pub async fn latest(&self) -> Result<Self> {
        let latest = self.reload().await?.filter(|latest| latest.metadata.uuid() == self.metadata.uuid());
        latest.ok_or_else(|| ErrorKind::NotFound.error(format!("table `{}` was dropped", self.name)))
    }

    /// This state with changed metadata. Nothing is stored until it is committed.
    pub fn changed(
        &self,
        change: impl FnOnce(TableMetadataBuilder) -> iceberg::Result<TableMetadataBuilder>,
    ) -> Result<Self> {
        let logged = self.metadata.metadata_log().last().map(|entry| entry.metadata_file.as_str());
        let previous = self.metadata_location().filter(|base| Some(*base) != logged).map(String::from);
        let built = change((*self.metadata).clone().into_builder(previous))?.build()?;
        built.metadata.current_schema().check_format_compatibility(built.metadata.format_version())?;
        let updates = self.updates.iter().cloned().chain(built.changes).collect();
        Ok(Self { metadata: Arc::new(built.metadata), updates, ..self.clone() })
    }

    /// Whether this state differs from the stored one that it builds on.
    pub fn is_changed(&self) -> bool {
        self.base.is_none() || !self.updates.is_empty()
    }

    /// Stores this state, unless the table has moved on since it was loaded.
    pub async fn commit(&self) -> Result<CommitOutcome> {
        if !self.is_changed() {
            return Ok(CommitOutcome::Committed);
        }
        let moves_history = |update: &TableUpdate| {
            matches!(
                update,
                TableUpdate::SetSnapshotRef { .. }
                    | TableUpdate::RemoveSnapshotRef { .. }
                    | TableUpdate::RemoveSnapshots { .. }
            )
        };
        // We cannot see such a table's branches and tags.
        if self.metadata.format_version() == FormatVersion::V1 && self.updates.iter().any(moves_history) {
            self.check_writable()?;
        }
        self.storage.check_holds(&self.metadata)?;
        let Self { name, base, metadata, updates, .. } = self.clone();
        self.catalog.commit(&TableChange { name, base, next: metadata, updates }).await
    }

    /// Whether both build on the same stored state.
    pub fn has_base_of(&self, other: &Self) -> bool {
        self.metadata_location() == other.metadata_location()
    }

    /// The stored metadata file that this state builds on.
    pub fn metadata_location(&self) -> Option<&str> {
        self.base.as_ref().map(|base| base.location.as_str())
    }

    pub fn name(&self) -> &TableName {
        &self.name
    }

    pub fn metadata(&self) -> &TableMetadata {
        &self.metadata
    }

    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    pub fn schema(&self) -> &SchemaRef {
        self.metadata.current_schema()
    }

    pub fn property(&self, key: &str) -> Option<&str> {
        self.metadata.properties().get(key).map(String::as_str)
    }

    pub fn parsed_property<T: std::str::FromStr>(&self, key: &str) -> Result<Option<T>> {
        let parse = |text: &str| text.trim().to_lowercase().parse().map_err(|_| self.bad_property(key));
        self.property(key).map(parse).transpose()
    }

    pub fn bad_property(&self, key: &str) -> Error {
        let value = self.property(key).unwrap_or_default();
        ErrorKind::InvalidInput.error(format!("table `{}` has `{key}` = `{value}`, which is not valid", self.name))
    }

    /// A field at any depth, as the newest schema that has it describes it.
    pub fn field(&self, id: i32) -> Result<&NestedFieldRef> {
        let found = self.schemas_newest_first().into_iter().find_map(|schema| schema.field_by_id(id));
        found.ok_or_else(|| Error::corrupt(format!("no schema of table `{}` has a field with id {id}", self.name)))
    }

    pub(crate) fn schemas_newest_first(&self) -> Vec<&SchemaRef> {
        let mut schemas: Vec<_> = self.metadata.schemas_iter().collect();
        let current = self.metadata.current_schema_id();
        schemas.sort_by_key(|schema| (schema.schema_id() != current, -schema.schema_id()));
        schemas
    }

    pub fn partition_spec(&self, id: i32) -> Result<&PartitionSpecRef> {
        let spec = self.metadata.partition_spec_by_id(id);
        spec.ok_or_else(|| Error::corrupt(format!("table `{}` has no partition spec {id}", self.name)))
    }

    pub fn snapshot(&self, id: SnapshotId) -> Option<&SnapshotRef> {
        self.metadata.snapshot_by_id(id.0)
    }

    /// The snapshot with this id, or else with this sequence number.
    pub fn version(&self, number: i64) -> Option<&SnapshotRef> {
        let numbered = || self.metadata.snapshots().find(|snapshot| number > 0 && snapshot.sequence_number() == number);
        self.snapshot(SnapshotId(number)).or_else(numbered)
    }

    /// The snapshot that a branch or tag points at. Only `main` can have none.
    pub fn head(&self, reference: &str) -> Result<Option<&SnapshotRef>> {
        match self.metadata.snapshot_for_ref(reference) {
            None if reference != MAIN_BRANCH => {
                Err(ErrorKind::NotFound.error(format!("table `{}` has no branch or tag `{reference}`", self.name)))
            }
            head => Ok(head),
        }
    }

    /// Whether a reference that exists is a branch, not a tag.
    pub fn is_branch(&self, reference: &str) -> Result<bool> {
        if reference == MAIN_BRANCH {
            return Ok(true);
        }
        Ok(references(&self.metadata)?.get(reference).is_some_and(SnapshotReference::is_branch))
    }

    /// This state with `main` at another snapshot, and its retention as it was.
    pub fn with_main_at(&self, id: SnapshotId) -> Result<Self> {
        let retention = references(&self.metadata)?.remove(MAIN_BRANCH).map(|main| main.retention);
        let main = SnapshotReference::new(id.0, retention.unwrap_or(SnapshotRetention::branch(None, None, None)));
        self.changed(|table| table.set_ref(MAIN_BRANCH, main))
    }

    /// `head` and its ancestors, newest first, as far back as they are retained.
    pub fn ancestry<'a>(&'a self, head: Option<&'a SnapshotRef>) -> impl Iterator<Item = &'a SnapshotRef> {
        // The limit ends the walk even if damaged metadata holds a cycle.
        std::iter::successors(head, |snapshot| self.snapshot(SnapshotId::parent_of(snapshot)?))
            .take(self.metadata.snapshots().len())
    }

    pub(crate) fn data_folder(&self) -> String {
        data_folder(&self.metadata)
    }
}

/// The branches and tags. The iceberg crate shows them only in its serialized form.
pub(crate) fn references(metadata: &TableMetadata) -> Result<BTreeMap<String, SnapshotReference>> {
    let references =
        serde_json::to_value(metadata).and_then(|mut json| serde_json::from_value::<Option<_>>(json["refs"].take()));
    references.map(Option::unwrap_or_default).map_err(|error| ErrorKind::Internal.error(error.to_string()))
}

pub(crate) fn data_folder(metadata: &TableMetadata) -> String {
    folder(metadata, "write.data.path", "data")
}

pub(crate) fn metadata_folder(metadata: &TableMetadata) -> String {
    folder(metadata, "write.metadata.path", "metadata")
}

fn folder(metadata: &TableMetadata, property: &str, default: &str) -> String {
    match metadata.properties().get(property) {
        Some(folder) => folder.trim_end_matches('/').to_string(),
        None => format!("{}/{default}", metadata.location().trim_end_matches('/')),
    }
}
