//! An Iceberg table's rows, for a plan to scan.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::physical_plan::ExecutionPlan;
use futures::FutureExt;
use futures::future::BoxFuture;
use serac_lake::Table;
use serac_lake::changes::Changes;
use serac_lake::scan::{Filter, Manifests, ScanFile, ScanStats};
use serac_lake::spec::{NestedField, NestedFieldRef, PrimitiveType, SnapshotRef};
use serac_lake::types::arrow_schema;
use serac_spark::expr::Restriction;
use serac_spark::{Result, plan};

use super::{feed, optional, pruning, snapshot};
use crate::{FILE, POSITION, Reader};

pub(super) const FILE_ID: i32 = -1;
pub(super) const POSITION_ID: i32 = -2;

/// Rows of an Iceberg table.
#[derive(Clone, Debug)]
pub enum Content {
    Files(Arc<[ScanFile]>),
    /// Files that are listed only once a query's conditions are known.
    Manifests(Manifests),
    Feed(Arc<[Changes]>),
}

impl Content {
    pub async fn of_snapshot(table: &Table, snapshot: Option<&SnapshotRef>) -> Result<Self> {
        Ok(match table.many_manifests(snapshot).await? {
            Some(manifests) => Self::Manifests(manifests),
            None => Self::Files(table.files(snapshot).await?),
        })
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Files(files) => files.is_empty(),
            Self::Manifests(_) => false,
            Self::Feed(commits) => commits.is_empty(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct IcebergProvider {
    pub(super) table: Table,
    pub(super) content: Content,
    /// Those with a negative id are not stored.
    pub(super) fields: Arc<[NestedFieldRef]>,
    pub(super) schema: SchemaRef,
    pub(super) stats: Arc<ScanStats>,
}

impl IcebergProvider {
    /// A feed has its own columns after these.
    pub fn new(table: &Table, content: Content, columns: &[NestedFieldRef], reader: Reader<'_>) -> Result<Self> {
        let mut fields = columns.to_vec();
        if matches!(content, Content::Feed(_)) {
            fields.extend(feed::fields());
        }
        let fields =
            optional(&fields, reader.case).map_err(|error| error.context(format!("table `{}`", table.name())))?;
        Ok(Self {
            table: table.clone(),
            content,
            schema: arrow_schema(&fields)?,
            fields: fields.into(),
            stats: reader.stats.clone(),
        })
    }

    pub(super) fn filter(&self, restriction: &Restriction) -> Filter {
        pruning::filter(restriction, &self.fields, &stored(&self.fields))
    }

    /// About how large its rows are.
    pub async fn row_bytes(&self) -> Result<usize> {
        let known;
        let files = match &self.content {
            Content::Manifests(manifests) => {
                known = manifests.known_files(&self.table)?;
                known.iter().collect()
            }
            Content::Files(files) => files.iter().collect(),
            Content::Feed(commits) => {
                commits.iter().flat_map(|commit| &commit.parts).flat_map(|part| &*part.files).collect()
            }
        };
        Ok(self.table.sample_row_bytes(files, &stored(&self.fields), &self.stats).await?)
    }
}

/// [`FILE`] and [`POSITION`], which a provider gives like columns.
pub fn address_fields() -> [NestedFieldRef; 2] {
    [computed(FILE_ID, FILE, PrimitiveType::Long), computed(POSITION_ID, POSITION, PrimitiveType::Long)]
}

pub(super) fn computed(id: i32, name: &str, primitive: PrimitiveType) -> NestedFieldRef {
    Arc::new(NestedField::optional(id, name, primitive.into()))
}

pub(super) fn stored(fields: &[NestedFieldRef]) -> Arc<[NestedFieldRef]> {
    fields.iter().filter(|field| field.id >= 0).cloned().collect()
}

impl plan::Table for IcebergProvider {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn scan(&self, columns: &[usize], restriction: &Restriction, streams: usize) -> Result<Arc<dyn ExecutionPlan>> {
        let wanted = columns.iter().map(|column| self.fields[*column].clone()).collect();
        match &self.content {
            Content::Files(files) => snapshot::plan(self, files, wanted, restriction, streams),
            Content::Manifests(manifests) => {
                let files = manifests.files_for(&self.table, &self.filter(restriction))?;
                snapshot::plan(self, &files.into(), wanted, restriction, streams)
            }
            Content::Feed(commits) => feed::plan(self, commits, wanted, restriction, streams),
        }
    }

    fn rows(&self) -> Option<u64> {
        Some(match &self.content {
            Content::Files(files) => files.iter().map(|file| file.data.file.rows).fold(0, u64::saturating_add),
            Content::Manifests(manifests) => manifests.rows(),
            Content::Feed(commits) => commits.iter().map(Changes::estimated_rows).fold(0, u64::saturating_add),
        })
    }

    fn needs_preparing(&self) -> bool {
        matches!(self.content, Content::Manifests(_))
    }

    fn prepare(&self, restriction: Restriction) -> BoxFuture<'_, Result<()>> {
        async move {
            let Content::Manifests(manifests) = &self.content else { return Ok(()) };
            Ok(manifests.read_for(&self.table, &self.filter(&restriction)).await?)
        }
        .boxed()
    }
}
