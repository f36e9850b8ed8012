use std::sync::Arc;

use iceberg::spec::{
    FormatVersion, MAIN_BRANCH, NestedFieldRef, PartitionSpecRef, SchemaRef, SnapshotRef, SnapshotReference,
};
use serac_core::{Error, ErrorKind, Result, SnapshotId, TableName};
use tracing::Instrument;

use crate::error::{Redacted, corrupt};
use crate::manifest_cache::ManifestCache;
use crate::metadata::folders::data_folder;
use crate::{Catalog, CommitOutcome, Metadata, MetadataEdit, SnapshotIds, Storage, Stored, TableChange, Update};

/// One state of a table, pinned: later commits do not show in it. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Table {
    name: TableName,
    /// The stored state that this one builds on. `None` until the table is created.
    pub(crate) base: Option<Stored>,
    metadata: Arc<Metadata>,
    /// The steps from `base` to `metadata`.
    updates: Arc<[Update]>,
    pub(crate) catalog: Arc<dyn Catalog>,
    storage: Storage,
    pub(crate) manifest_cache: ManifestCache,
    /// Whether scans find no rows in it, as for a write that replaces them all.
    is_emptied: bool,
}

impl Table {
    #[tracing::instrument(level = "debug", name = "load_table", skip_all, fields(%name))]
    pub(crate) async fn load(catalog: &Arc<dyn Catalog>, name: &TableName) -> Result<Option<Self>> {
        let loaded = catalog
            .load_table(name)
            .await
            .map_err(|error| error.context(format!("table `{name}`")).with_table(name))?;
        Ok(loaded.map(|(stored, storage)| Self {
            base: Some(stored.clone()),
            ..Self::new(name, stored.metadata, catalog, storage)
        }))
    }

    pub(crate) fn new(name: &TableName, metadata: Arc<Metadata>, catalog: &Arc<dyn Catalog>, storage: Storage) -> Self {
        Self {
            name: name.clone(),
            base: None,
            metadata,
            updates: Arc::default(),
            catalog: catalog.clone(),
            storage,
            manifest_cache: ManifestCache::default(),
            is_emptied: false,
        }
    }

    /// The same state, in which scans find no rows, or with `false` find them again.
    #[must_use]
    pub fn emptied(&self, is_emptied: bool) -> Self {
        Self { is_emptied, ..self.clone() }
    }

    pub fn is_emptied(&self) -> bool {
        self.is_emptied
    }

    /// `false` for a draft.
    pub fn exists(&self) -> bool {
        self.base.is_some()
    }

    /// Another table whose files this one's storage reaches.
    pub(crate) fn beside(&self, metadata: Metadata) -> Self {
        Self::new(&self.name, metadata.into(), &self.catalog, self.storage.clone())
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
    pub fn changed(&self, change: impl FnOnce(&mut MetadataEdit) -> Result<()>) -> Result<Self> {
        let mut edit = MetadataEdit::new(&self.metadata);
        change(&mut edit)?;
        if edit.updates.is_empty() {
            return Ok(self.clone());
        }
        let metadata = self.metadata.updated(self.metadata_location(), &edit.updates)?;
        let updates = self.updates.iter().cloned().chain(edit.updates).collect();
        Ok(Self { metadata: Arc::new(metadata), updates, ..self.clone() })
    }

    /// This state with only the last few of its earlier metadata files, unless it says how many to keep. A REST catalog
    /// keeps its own log.
    #[must_use]
    pub fn with_short_log(&self) -> Self {
        Self { metadata: self.metadata.with_short_log().into(), ..self.clone() }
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
        let moves_history = |update: &Update| {
            matches!(
                update,
                Update::SetSnapshotRef { .. } | Update::RemoveSnapshotRef { .. } | Update::RemoveSnapshots { .. }
            )
        };
        // Without sequence numbers, nothing would show afterwards what a task has read of such a history.
        if self.metadata.format_version() == FormatVersion::V1 && self.updates.iter().any(moves_history) {
            self.check_writable()?;
        }
        self.storage.check_writable()?;
        self.storage.check_holds(&self.metadata)?;
        let Self { name, base, metadata, updates, .. } = self.clone();
        let span = tracing::debug_span!("commit", table = %name);
        let outcome =
            self.catalog.commit(&TableChange { name, base, next: metadata, updates }).instrument(span).await?;
        if matches!(outcome, CommitOutcome::Committed) {
            self.storage.count_commit();
        }
        Ok(outcome)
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

    pub fn metadata(&self) -> &Metadata {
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
        found.ok_or_else(|| corrupt(format!("no schema of table `{}` has a field with id {id}", self.name)))
    }

    pub(crate) fn schemas_newest_first(&self) -> Vec<&SchemaRef> {
        let mut schemas: Vec<_> = self.metadata.schemas_iter().collect();
        let current = self.metadata.current_schema_id();
        schemas.sort_by_key(|schema| (schema.schema_id() != current, -schema.schema_id()));
        schemas
    }

    pub fn partition_spec(&self, id: i32) -> Result<&PartitionSpecRef> {
        let spec = self.metadata.partition_spec_by_id(id);
        spec.ok_or_else(|| corrupt(format!("table `{}` has no partition spec {id}", self.name)))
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
    pub fn is_branch(&self, reference: &str) -> bool {
        reference == MAIN_BRANCH || self.metadata.references().get(reference).is_some_and(SnapshotReference::is_branch)
    }

    /// Fails on a column, or a member of one, whose values Serac cannot read.
    pub(crate) fn check_readable(&self, fields: &[NestedFieldRef]) -> Result<()> {
        for field in fields {
            if let Some(opaque) = crate::types::opaque_part(field) {
                let stored = self.metadata.opaque_type(opaque.id).unwrap_or_default();
                return Err(ErrorKind::Unsupported.error(format!(
                    "column `{}` of `{}` holds the type {stored}, which Serac cannot read or write; \
                     the table's other columns can be used",
                    field.name, self.name
                )));
            }
        }
        Ok(())
    }

    /// `head` and its ancestors, newest first, as far back as they are retained.
    pub fn ancestry<'a>(&'a self, head: Option<&'a SnapshotRef>) -> impl Iterator<Item = &'a SnapshotRef> {
        // The limit ends the walk even if damaged metadata holds a cycle.
        std::iter::successors(head, |snapshot| self.snapshot(snapshot.parent_id()?))
            .take(self.metadata.snapshots().len())
    }

    pub(crate) fn data_folder(&self) -> String {
        data_folder(&self.metadata)
    }
}
