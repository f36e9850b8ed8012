//! Checking that every engine will read a file's columns as the table's, and lose none.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields};
use iceberg::spec::{MappedField, NameMapping, NestedFieldRef, PrimitiveType, Type};
use parquet::basic::{ConvertedType, Type as Physical};
use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::ColumnDescriptor;
use serac_core::names::suggestion;
use serac_core::types::{UTC, map_parts};
use serac_core::{ErrorKind, Result};

use super::invalid;
use crate::error::{Redacted, corrupt};
use crate::scan::{NAME_MAPPING, id_of};
use crate::types::{arrow_primitive, children};

/// The table's field for each of the file's leaf columns. `given` has the ids of those whose values the folders give.
pub(super) fn leaves(
    footer: &ParquetMetaData,
    stored: &Fields,
    wanted: &[NestedFieldRef],
    mapping: &NameMapping,
    given: &HashSet<i32>,
) -> Result<Vec<NestedFieldRef>> {
    let has_ids = stored.iter().any(|field| id_of(field).is_some());
    let mut check = Check { footer, given, has_ids, leaves: Vec::new() };
    let stored: Vec<_> = stored.iter().map(|field| (field.name().as_str(), field.as_ref())).collect();
    check.members("", &stored, wanted.iter().collect(), mapping.fields().iter().collect())?;
    if check.leaves.len() != footer.file_metadata().schema_descr().num_columns() {
        return Err(ErrorKind::Unsupported.error("the layout of its nested columns is not supported"));
    }
    Ok(check.leaves)
}

struct Check<'a> {
    footer: &'a ParquetMetaData,
    given: &'a HashSet<i32>,
    /// Readers then pass over the name mapping.
    has_ids: bool,
    leaves: Vec<NestedFieldRef>,
}

impl Check<'_> {
    fn members(
        &mut self,
        prefix: &str,
        stored: &[(&str, &Field)],
        wanted: Vec<&NestedFieldRef>,
        mapping: Vec<&MappedField>,
    ) -> Result<()> {
        let mut seen = HashSet::new();
        for (name, field) in stored {
            let path = format!("{prefix}{name}");
            let entry = mapping.iter().find(|entry| entry.names().iter().any(|known| known == name));
            let found = entry.and_then(|entry| wanted.iter().find(|own| Some(own.id) == entry.field_id()));
            let Some((entry, own)) = entry.zip(found) else { return Err(unknown_column(&path, name, &wanted)) };
            if !seen.insert(own.id) {
                return Err(invalid(format!("two of its columns stand for `{prefix}{}`", own.name)));
            }
            if id_of(field) != self.has_ids.then_some(own.id) {
                return Err(invalid(format!("it has field ids of its own, and that of `{path}` is not the table's")));
            }
            self.field(&path, field, own, entry)?;
        }
        let has_value = |own: &NestedFieldRef| {
            seen.contains(&own.id) || self.given.contains(&own.id) || own.initial_default.is_some()
        };
        match wanted.iter().find(|own| own.required && !has_value(own)) {
            Some(own) => Err(invalid(format!("it has no value for `{prefix}{}`, which is NOT NULL", own.name))),
            None => Ok(()),
        }
    }

    fn field(&mut self, path: &str, stored: &Field, own: &NestedFieldRef, entry: &MappedField) -> Result<()> {
        let first_leaf = self.leaves.len();
        let members: Vec<(&str, &Field)> = match (stored.data_type(), &*own.field_type) {
            (DataType::Struct(members), Type::Struct(_)) => {
                members.iter().map(|member| (member.name().as_str(), member.as_ref())).collect()
            }
            (DataType::List(element), Type::List(_)) => vec![("element", element)],
            (DataType::Map(entries, _), Type::Map(_)) => {
                let (key, value) = map_parts(entries)?;
                vec![("key", key), ("value", value)]
            }
            (from, Type::Primitive(to)) if !from.is_nested() && is_readable_as(from, self.column(first_leaf)?, to) => {
                self.leaves.push(own.clone());
                Vec::new()
            }
            (from, to) => return Err(invalid(format!("its column `{path}` is {from}, and the table's is {to}"))),
        };
        let mapping = entry.fields().iter().map(Arc::as_ref).collect();
        self.members(&format!("{path}."), &members, children(&own.field_type), mapping)?;
        if own.required && stored.is_nullable() && !(first_leaf..self.leaves.len()).any(|leaf| self.has_no_null(leaf)) {
            return Err(invalid(format!(
                "`{path}` is NOT NULL, and the file's statistics do not show that it has none"
            )));
        }
        Ok(())
    }

    fn column(&self, leaf: usize) -> Result<&ColumnDescriptor> {
        let column = self.footer.file_metadata().schema_descr().columns().get(leaf);
        column.map(Arc::as_ref).ok_or_else(|| corrupt("its schema has too few columns"))
    }

    fn has_no_null(&self, leaf: usize) -> bool {
        let mut groups = self.footer.row_groups().iter().filter(|group| group.num_rows() > 0);
        groups.all(|group| group.column(leaf).statistics().and_then(|known| known.null_count_opt()) == Some(0))
    }
}

fn unknown_column(path: &str, name: &str, wanted: &[&NestedFieldRef]) -> serac_core::Error {
    if wanted.iter().any(|own| own.name == name) {
        return invalid(format!("the table's `{NAME_MAPPING}` does not lead from `{path}` to the column of that name"));
    }
    let near = suggestion(name, wanted.iter().map(|own| own.name.as_str()));
    invalid(format!("the table has no column `{path}`, in exactly that case, so its values would be lost{near}"))
}

/// Only what Java's library reads and filters rightly too. It compares the bounds of a timestamp as microseconds.
fn is_readable_as(from: &DataType, column: &ColumnDescriptor, to: &PrimitiveType) -> bool {
    use DataType::{Decimal128, Float32, Int8, Int16, Int32, Timestamp};
    match (from, to) {
        _ if column.physical_type() == Physical::INT96 => {
            matches!(to, PrimitiveType::Timestamp | PrimitiveType::Timestamptz)
        }
        (Int8 | Int16, PrimitiveType::Int) | (Float32, PrimitiveType::Double) => true,
        // Its vectorized reader cannot widen an integer that states its width.
        (Int32, PrimitiveType::Long) => column.converted_type() == ConvertedType::NONE,
        (Timestamp(unit, Some(_)), _) => Timestamp(*unit, Some(UTC.into())) == arrow_primitive(to),
        (Decimal128(digits, places), PrimitiveType::Decimal { precision, scale }) => {
            u32::from(*digits) <= *precision && i64::from(*places) == i64::from(*scale)
        }
        _ => *from == arrow_primitive(to),
    }
}
