//! A number that stands for a row's values.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use ahash::{AHasher, RandomState};
use arrow::array::Int64Array;

use super::{Column, Expr, Function};
use crate::types::Type;
use crate::value::{Reader, Value};

const HASHING: RandomState = RandomState::with_seeds(1, 2, 3, 4);

/// A hash of these columns. It differs between builds, so it must not be stored for a later run.
pub fn digest(columns: &[Column]) -> Expr {
    let function = Function::of_arrays("digest", |arguments, rows| {
        let mut digests = vec![0; rows];
        for argument in arguments {
            let reader = Reader::new(&argument.array)?;
            for (row, digest) in digests.iter_mut().enumerate() {
                let mut hasher = HASHING.build_hasher();
                hasher.write_i64(*digest);
                add(&reader.get(argument.index(row)), &mut hasher);
                *digest = hasher.finish().cast_signed();
            }
        }
        Ok(Arc::new(Int64Array::from(digests)))
    });
    Function { can_fail: false, ..function }.call(columns.iter().map(Column::expr).collect(), Type::BigInt)
}

/// A value's own hash does not tell NULL from zero.
fn add(value: &Value<'_>, hasher: &mut AHasher) {
    hasher.write_u8(u8::from(value.is_null()));
    match value {
        Value::List(items) => {
            hasher.write_usize(items.len());
            items.iter().for_each(|item| add(item, hasher));
        }
        Value::Map(entries) => {
            let mut sorted: Vec<_> = entries.iter().collect();
            sorted.sort();
            hasher.write_usize(sorted.len());
            sorted.into_iter().flat_map(|(key, value)| [key, value]).for_each(|part| add(part, hasher));
        }
        flat => flat.hash(hasher),
    }
}
