//! Storing values in a column of another type, under Spark's ANSI rules for it.

use arrow::array::{Array, ArrayRef, AsArray, new_empty_array, new_null_array};
use arrow::datatypes::{DataType, Decimal128Type, Field, FieldRef, Fields};
use serac_core::names::Case;
use serac_core::types::map_parts;

use super::{Cast, parts_of, with_parts};
use crate::types::coercion::is_storable;
use crate::types::{Type, type_name};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub struct Assignment {
    pub case: Case,
    pub cast: Cast,
    /// Whether struct members that the value lacks become NULL.
    pub is_evolving: bool,
}

impl Assignment {
    /// Fails if no value of the one type can be stored in the other.
    pub fn check(self, from: &Field, to: &Field) -> Result<()> {
        self.apply(&new_empty_array(from.data_type()), from, to).map(drop)
    }

    pub fn apply(self, values: &ArrayRef, from: &Field, to: &Field) -> Result<ArrayRef> {
        self.convert(values, from, to).map_err(|error| error.context(format!("column `{}`", to.name())))
    }

    fn convert(self, values: &ArrayRef, from: &Field, to: &Field) -> Result<ArrayRef> {
        let parts = match (values.data_type(), to.data_type()) {
            (DataType::Null, target) => return Ok(new_null_array(target, values.len())),
            (DataType::Decimal128(precision, _), target) if values.data_type() == target => {
                let fits = values.as_primitive::<Decimal128Type>().validate_decimal_precision(*precision);
                fits.map_err(|_| Error::bad_value(format!("overflow: a value does not fit {}", type_name(to))))?;
                return Ok(values.clone());
            }
            (source, target) if source == target => return Ok(values.clone()),
            (DataType::Struct(source), DataType::Struct(target)) => {
                let indexes = self.member_indexes(source, target).ok_or_else(|| mismatch(from, to))?;
                let given = parts_of(values)?;
                let member = |(member, index): (&FieldRef, Option<usize>)| match index {
                    Some(index) => self.convert(&given[index], &source[index], member),
                    None => Ok(new_null_array(member.data_type(), values.len())),
                };
                target.iter().zip(indexes).map(member).collect::<Result<_>>()?
            }
            (DataType::List(source), DataType::List(target)) => {
                vec![self.convert(&parts_of(values)?[0], source, target)?]
            }
            (DataType::Map(source, _), DataType::Map(target, _)) => {
                let given = parts_of(values)?;
                let (from_key, from_value) = map_parts(source)?;
                let (key, value) = map_parts(target)?;
                vec![self.convert(&given[0], from_key, key)?, self.convert(&given[1], from_value, value)?]
            }
            (source, target) if source.is_nested() || target.is_nested() => return Err(mismatch(from, to)),
            _ => return self.convert_flat(values, from, to),
        };
        with_parts(values, to.data_type(), parts).map_err(|_| Error::bad_value("a NOT NULL part of it would be NULL"))
    }

    fn convert_flat(self, values: &ArrayRef, from: &Field, to: &Field) -> Result<ArrayRef> {
        let source = Type::of(&from.clone().with_data_type(values.data_type().clone()))?;
        let target = Type::of(to)?;
        let has_text_form = matches!(target, Type::Uuid | Type::Time) || target.is_date_or_timestamp();
        let is_parsed = source == Type::String && has_text_form;
        if !is_storable(&source, &target) && !is_parsed {
            return Err(mismatch(from, to).advise("add a CAST"));
        }
        self.cast.apply(values, &source, &target)
    }

    /// For each member of the target, its index in the source: by name, or by position if no name is shared.
    fn member_indexes(self, source: &Fields, target: &Fields) -> Option<Vec<Option<usize>>> {
        let by_name: Vec<_> =
            target.iter().map(|member| self.case.position(member.name(), source.iter().map(|f| f.name()))).collect();
        let shared = by_name.iter().flatten().count();
        if shared == 0 && !self.is_evolving {
            return (source.len() == target.len()).then(|| (0..source.len()).map(Some).collect());
        }
        (shared == source.len() && (shared == target.len() || self.is_evolving)).then_some(by_name)
    }
}

fn mismatch(from: &Field, to: &Field) -> Error {
    Error::bad_value(format!("a value of type {} does not fit type {}", type_name(from), type_name(to)))
}
