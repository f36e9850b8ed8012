use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::SortOptions;
use arrow::datatypes::SchemaRef;
use iceberg::spec::{FormatVersion, NestedFieldRef, NullOrder, SortDirection, Transform};
use serac_core::Result;

use super::settings::WriteSettings;
use crate::scan::lineage_fields;
use crate::types::{arrow_schema, struct_path};
use crate::{Table, transform, values};

/// How a table's new data files are shaped. Making one checks that the table can be written safely.
#[derive(Clone, Debug)]
pub struct Layout {
    pub(super) table: Table,
    pub(super) settings: WriteSettings,
    /// The table's columns, then a view's totals, then the two lineage columns if rows carry them.
    pub fields: Arc<[NestedFieldRef]>,
    pub schema: SchemaRef,
    keeps_lineage: bool,
    pub partition: Vec<DerivedValue>,
    pub sort_order: Vec<(DerivedValue, SortOptions)>,
}

/// A transform of a column, or of a member of a struct column.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct DerivedValue {
    pub column: usize,
    pub members: Vec<usize>,
    pub transform: Transform,
}

impl DerivedValue {
    pub fn of_column(&self, column: &ArrayRef) -> Result<ArrayRef> {
        transform::apply(self.transform, &values::member(column, &self.members)?)
    }

    pub(super) fn of(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        self.of_column(batch.column(self.column))
    }
}

impl Table {
    /// Whether new rows would be partitioned or sorted in a way that Serac does not know.
    pub fn has_unknown_transform(&self) -> bool {
        let partitioning = self.metadata().default_partition_spec().fields().iter().map(|field| field.transform);
        let sorting = self.metadata().default_sort_order().fields.iter().map(|field| field.transform);
        partitioning.chain(sorting).any(|transform| transform == Transform::Unknown)
    }
}

impl Layout {
    /// `keeps_lineage` is for rows that already have an index in the table. It matters from format v3 on.
    pub fn new(table: &Table, keeps_lineage: bool) -> Result<Arc<Self>> {
        table.check_writable()?;
        let metadata = table.metadata();
        let columns = table.schema().as_struct().fields();
        let derived = |id: i32, transform: Transform| {
            if transform == Transform::Void {
                return Ok(DerivedValue { column: 0, members: Vec::new(), transform });
            }
            match struct_path(columns, id) {
                Some(path) if transform != Transform::Unknown => {
                    Ok(DerivedValue { column: path[0], members: path[1..].into(), transform })
                }
                _ => {
                    let column = table.field(id).map_or(format!("field {id}"), |field| format!("`{}`", field.name));
                    Err(table.unknown_transform(&format!("{column} by which it is partitioned or sorted")))
                }
            }
        };
        let partition = metadata.default_partition_spec().fields().iter().map(|f| derived(f.source_id, f.transform));
        let sort_order = metadata.default_sort_order().fields.iter().map(|field| {
            let descending = field.direction == SortDirection::Descending;
            let options = SortOptions { descending, nulls_first: field.null_order == NullOrder::First };
            Ok((derived(field.source_id, field.transform)?, options))
        });
        let mut fields = [columns, &table.total_fields()?].concat();
        let keeps_lineage = keeps_lineage && metadata.format_version() >= FormatVersion::V3;
        if keeps_lineage {
            fields.extend(lineage_fields());
        }
        Ok(Arc::new(Self {
            table: table.clone(),
            settings: WriteSettings::new(table)?,
            schema: arrow_schema(&fields)?,
            fields: fields.into(),
            keeps_lineage,
            partition: partition.collect::<Result<_>>()?,
            sort_order: sort_order.collect::<Result<_>>()?,
        }))
    }

    /// The same layout, with files of another size than the table's.
    pub fn with_file_bytes(&self, bytes: usize) -> Arc<Self> {
        let mut layout = self.clone();
        layout.settings.target_file_size = bytes;
        Arc::new(layout)
    }

    pub fn table(&self) -> &Table {
        &self.table
    }

    pub fn keeps_lineage(&self) -> bool {
        self.keeps_lineage
    }

    pub(super) fn totals(&self) -> &[NestedFieldRef] {
        let lineage = if self.keeps_lineage { lineage_fields().len() } else { 0 };
        &self.fields[self.table.schema().as_struct().fields().len()..self.fields.len() - lineage]
    }
}
