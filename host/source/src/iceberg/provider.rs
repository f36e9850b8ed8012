//! An Iceberg table's rows, for a plan to scan.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::physical_plan::ExecutionPlan;
use serac_lake::Table;
use serac_lake::changes::Changes;
use serac_lake::scan::{ScanFile, ScanStats};
use serac_lake::spec::{NestedField, NestedFieldRef, PrimitiveType};
use serac_lake::types::arrow_schema;
use serac_spark::expr::Restriction;
use serac_spark::{Result, plan};

use super::{feed, optional, snapshot};
use crate::{FILE, POSITION, Reader};

pub(super) const FILE_ID: i32 = -1;
pub(super) const POSITION_ID: i32 = -2;

/// Rows of an Iceberg table.
#[derive(Clone, Debug)]
pub enum Content {
    Files(Arc<[ScanFile]>),
    Feed(Arc<[Changes]>),
}

impl Content {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Files(files) => files.is_empty(),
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

    /// About how large its rows are.
    pub async fn row_bytes(&self) -> Result<usize> {
        let files = match &self.content {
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
            Content::Feed(commits) => feed::plan(self, commits, wanted, restriction, streams),
        }
    }
}
