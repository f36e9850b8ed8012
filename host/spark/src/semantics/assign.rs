//! Storing values in a column of another type, under Spark's ANSI rules for it.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, make_array, new_empty_array, new_null_array,
};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Decimal128Type, Field, Fields};
use serac_core::ErrorKind;
use serac_core::names::Case;
use serac_core::types::{is_uuid, map_parts};

use super::cast;
use crate::syntax::types::type_name;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct Assignment {
    case: Case,
    rules: Rules,
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
enum Rules {
    Store,
    /// Struct members that the value lacks become NULL.
    StoreEvolving,
    /// Any primitive cast is allowed, and struct members go by position.
    Cast,
}

impl Assignment {
    pub(super) const CAST: Self = Self { case: Case::Sensitive, rules: Rules::Cast };

    pub fn new(case: Case, evolving: bool) -> Self {
        Self { case, rules: if evolving { Rules::StoreEvolving } else { Rules::Store } }
    }

    /// Fails if no value of the one type can be stored in the other.
    pub fn check(self, from: &Field, to: &Field) -> Result<()> {
        self.apply(&new_empty_array(from.data_type()), from, to).map(drop)
    }

    pub fn apply(self, values: &ArrayRef, from: &Field, to: &Field) -> Result<ArrayRef> {
        let converted = self.convert(values, from, to);
        converted.map_err(|error| {
            if self.rules == Rules::Cast { error } else { error.context(format!("column `{}`", to.name())) }
        })
    }

    fn convert(self, values: &ArrayRef, from: &Field, to: &Field) -> Result<ArrayRef> {
        use DataType::*;
        let nulls = values.nulls().cloned();
        let required = |error| Error::bad_value(format!("a NOT NULL part of it would be NULL ({error})"));
        Ok(match (values.data_type(), to.data_type()) {
            (Null, target) => new_null_array(target, values.len()),
            (Decimal128(precision, _), target) if values.data_type() == target => {
                let fits = values.as_primitive::<Decimal128Type>().validate_decimal_precision(*precision);
                fits.map_err(|_| Error::bad_value(format!("overflow: a value does not fit {}", type_name(to))))?;
                values.clone()
            }
            (source, target) if source == target => values.clone(),
            (Struct(source), Struct(target)) => {
                let indexes = self.member_indexes(source, target).ok_or_else(|| mismatch(from, to))?;
                let members = target.iter().zip(indexes).map(|(member, index)| match index {
                    Some(index) => self.convert(&member_of(values, index)?, &source[index], member),
                    None => Ok(new_null_array(member.data_type(), values.len())),
                });
                Arc::new(
                    StructArray::try_new(target.clone(), members.collect::<Result<_>>()?, nulls).map_err(required)?,
                )
            }
            (LargeList(element) | FixedSizeList(element, _), List(_)) => {
                self.convert(&arrow::compute::cast(values, &List(element.clone()))?, from, to)?
            }
            (List(source), List(target)) => {
                let list = values.as_list::<i32>();
                let elements = self.convert(list.values(), source, target)?;
                Arc::new(ListArray::try_new(target.clone(), list.offsets().clone(), elements, nulls).map_err(required)?)
            }
            (Map(source, _), Map(target, _)) => {
                let map = values.as_map();
                let (from_key, from_value) = map_parts(source)?;
                let (key, value) = map_parts(target)?;
                let parts =
                    vec![self.convert(map.keys(), from_key, key)?, self.convert(map.values(), from_value, value)?];
                let entries =
                    StructArray::try_new(vec![key.clone(), value.clone()].into(), parts, None).map_err(required)?;
                Arc::new(MapArray::try_new(target.clone(), map.offsets().clone(), entries, nulls, false)?)
            }
            (source, target) if source.is_nested() || target.is_nested() => return Err(mismatch(from, to)),
            (source, _) if self.rules == Rules::Cast || is_storable(source, to) => cast::cast(values, from, to, false)?,
            _ => return Err(mismatch(from, to).advise("add a CAST")),
        })
    }

    /// For each member of the target, its index in the source: by name, or by position if no name is shared.
    fn member_indexes(self, source: &Fields, target: &Fields) -> Option<Vec<Option<usize>>> {
        let by_name: Vec<_> =
            target.iter().map(|member| self.case.position(member.name(), source.iter().map(|f| f.name()))).collect();
        let shared = by_name.iter().flatten().count();
        if self.rules == Rules::Cast || (shared == 0 && self.rules == Rules::Store) {
            return (source.len() == target.len()).then(|| (0..source.len()).map(Some).collect());
        }
        (shared == source.len() && (shared == target.len() || self.rules == Rules::StoreEvolving)).then_some(by_name)
    }
}

fn is_storable(source: &DataType, to: &Field) -> bool {
    use DataType::*;
    match (source, to.data_type()) {
        (Dictionary(_, plain), _) => is_storable(plain, to),
        (Utf8 | LargeUtf8 | Utf8View, target) => is_uuid(to) || target.is_temporal() || *target == Utf8,
        (Binary | LargeBinary | BinaryView | FixedSizeBinary(_), Binary | FixedSizeBinary(_)) => true,
        (Date32 | Date64 | Timestamp(..), Date32 | Timestamp(..)) | (Time32(_) | Time64(_), Time64(_)) => true,
        (_, Utf8) => true,
        (source, target) => source == target || (source.is_numeric() && target.is_numeric()),
    }
}

fn mismatch(from: &Field, to: &Field) -> Error {
    Error::new(ErrorKind::BadValue, format!("a value of type {} does not fit type {}", type_name(from), type_name(to)))
}

/// NULL wherever its struct is.
fn member_of(structs: &ArrayRef, index: usize) -> Result<ArrayRef> {
    let member = structs.as_struct().column(index);
    let nulls = NullBuffer::union(structs.nulls(), member.nulls());
    Ok(make_array(member.to_data().into_builder().nulls(nulls).build()?))
}
