//! Reading a key column first, so that the other columns are decoded only for the rows that have a wanted key.

use std::collections::HashSet;
use std::sync::Arc;

use ahash::RandomState;
use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use futures::TryStreamExt;
use serac_lake::scan::Slice;
use serac_lake::spec::NestedFieldRef;
use serac_spark::Result;

/// If more than one row in so many passes, picking them costs more than decoding all.
const ROWS_PER_PICK: usize = 4;

pub(super) struct Sieve {
    field: NestedFieldRef,
    wanted: Wanted,
    wants_null: bool,
}

enum Wanted {
    Numbers(HashSet<i64, RandomState>),
    Texts(HashSet<Box<str>, RandomState>),
}

fn numbers(values: &ArrayRef) -> Result<Int64Array> {
    Ok(cast(values, &DataType::Int64)?.as_primitive::<Int64Type>().clone())
}

impl Sieve {
    /// `None` for a type that it cannot test quickly.
    pub fn new(field: &NestedFieldRef, values: &ArrayRef) -> Result<Option<Self>> {
        let wanted = match values.data_type() {
            DataType::Int32 | DataType::Int64 | DataType::Date32 | DataType::Timestamp(..) => {
                Wanted::Numbers(numbers(values)?.iter().flatten().collect())
            }
            DataType::Utf8 => Wanted::Texts(values.as_string::<i32>().iter().flatten().map(Box::from).collect()),
            _ => return Ok(None),
        };
        Ok(Some(Self { field: field.clone(), wanted, wants_null: values.null_count() > 0 }))
    }

    /// A slice that has at least the wanted rows of this one.
    pub async fn apply(&self, slice: Slice) -> Result<Slice> {
        let mut batches = slice.read_live(&Arc::from([self.field.clone()]));
        let mut positions = Vec::new();
        let mut seen = 0;
        while let Some(rows) = batches.try_next().await? {
            self.add_passing(&rows.columns[0], rows.positions.values(), &mut positions)?;
            seen += rows.positions.len();
        }
        Ok(if positions.len() * ROWS_PER_PICK > seen { slice } else { slice.only(positions) })
    }

    fn add_passing(&self, keys: &ArrayRef, positions: &[i64], passing: &mut Vec<i64>) -> Result<()> {
        let mut add = |(passes, position): (Option<bool>, &i64)| {
            if passes.unwrap_or(self.wants_null) {
                passing.push(*position);
            }
        };
        match &self.wanted {
            Wanted::Numbers(wanted) => {
                numbers(keys)?.iter().map(|key| Some(wanted.contains(&key?))).zip(positions).for_each(&mut add);
            }
            Wanted::Texts(wanted) => {
                keys.as_string::<i32>().iter().map(|key| Some(wanted.contains(key?))).zip(positions).for_each(&mut add);
            }
        }
        Ok(())
    }
}
