//! A row for each element of an array.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, RecordBatch, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::SchemaRef;
use futures::{StreamExt, TryStreamExt, stream};

use super::lowered::{Lowered, batch_of, exprs, schema_of};
use super::{Lowering, Needed, Node, with_columns_of};
use crate::cast::{lengths, parts_of};
use crate::plan::{Generator, Plan};
use crate::{Error, Result};

/// About how much of the input's columns one batch may repeat.
const MAX_REPEATED_BYTES: usize = 8 << 20;

impl Lowering {
    pub(super) fn generate(&mut self, plan: &Plan, generator: &Generator, needed: &Needed) -> Result<Lowered> {
        let below = &plan.inputs()[0];
        let input = self.lower(below, &with_columns_of(needed, [&generator.array]), None)?;
        let mut columns: Vec<_> = below.columns().iter().filter(|column| needed.contains(column)).cloned().collect();
        let exec = input.computing([exprs(&columns), vec![generator.array.clone()]].concat());
        columns.extend_from_slice(plan.own_columns());
        let schema = schema_of(&exprs(&columns));
        let label = format!("Generate: {}", generator.array.abridged());
        let generator = generator.clone();
        let exec = Node::pipe(label, exec, schema.clone(), move |batches, context| {
            let size = context.session_config().batch_size();
            let generator = generator.clone();
            let schema = schema.clone();
            let pieces =
                move |batch| Ok::<_, Error>(stream::iter(expand(batch?, generator.clone(), schema.clone(), size)?));
            batches.map(pieces).try_flatten().boxed()
        });
        Ok(Lowered::new(exec, &columns, input.rows.saturating_mul(4)))
    }
}

/// The batch's last column is the array.
fn expand(
    mut batch: RecordBatch,
    generator: Generator,
    schema: SchemaRef,
    size: usize,
) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send> {
    let arrays = batch.remove_column(batch.num_columns() - 1);
    let list = arrays.as_list::<i32>().clone();
    let sizes = batch.columns().iter().map(|column| column.to_data().get_slice_memory_size());
    let row_bytes = sizes.sum::<Result<usize, _>>()? / list.len().max(1);
    let size = size.min(MAX_REPEATED_BYTES / row_bytes.max(1)).max(1);
    let positions = move |(row, length): (usize, usize)| {
        let none = (length == 0 && generator.is_outer).then_some((row, None));
        (0..length).map(move |position| (row, Some(position as i32))).chain(none)
    };
    let mut all = lengths(&arrays).collect::<Vec<_>>().into_iter().enumerate().flat_map(positions);
    let piece = move |made: Vec<(usize, Option<i32>)>| {
        let rows = UInt32Array::from_iter_values(made.iter().map(|(row, _)| *row as u32));
        let mut columns =
            batch.columns().iter().map(|column| take(column, &rows, None)).collect::<Result<Vec<_>, _>>()?;
        if generator.has_position {
            columns.push(Arc::new(made.iter().map(|(_, position)| *position).collect::<Int32Array>()) as ArrayRef);
        }
        let indexes: Int32Array =
            made.iter().map(|(row, position)| Some(list.value_offsets()[*row] + (*position)?)).collect();
        let elements = match list.values().is_empty() {
            true => arrow::array::new_null_array(list.values().data_type(), made.len()),
            false => take(list.values(), &indexes, None)?,
        };
        columns.extend(if generator.spreads { parts_of(&elements)? } else { vec![elements] });
        batch_of(&schema, columns, made.len())
    };
    Ok(std::iter::from_fn(move || {
        Some(all.by_ref().take(size).collect::<Vec<_>>()).filter(|made| !made.is_empty()).map(&piece)
    }))
}
