//! Column types that Parquet files declare.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef};

use crate::Result;
use crate::error::Place;
use crate::scalars::EXTENSION_KEY;

/// Widens `known`, the column as earlier files have it, to hold `field` too.
pub(super) fn merge(known: &mut Option<Field>, field: &Field, place: &Place) -> Result<()> {
    let field = relaxed(field, true);
    match known {
        Some(known) if holds(known.data_type(), field.data_type()) => {}
        Some(known) if !holds(field.data_type(), known.data_type()) => {
            return Err(place.error(format!(
                "the type is {} here and {} in an earlier file; create the table first",
                field.data_type(),
                known.data_type()
            )));
        }
        _ => *known = Some(field),
    }
    Ok(())
}

fn holds(wide: &DataType, narrow: &DataType) -> bool {
    let are_both = |kind: fn(&DataType) -> bool| kind(wide) && kind(narrow);
    let same_kind = are_both(DataType::is_signed_integer) || are_both(DataType::is_floating);
    wide.equals_datatype(narrow)
        || narrow.is_null()
        || are_both(DataType::is_string)
        || (same_kind && wide.primitive_width() >= narrow.primitive_width())
}

/// Nullable wherever Arrow allows, and without the field ids of the table that the file came from.
fn relaxed(field: &Field, nullable: bool) -> Field {
    let child = |field: &FieldRef| Arc::new(relaxed(field, true));
    let data_type = match field.data_type() {
        DataType::Struct(fields) if !nullable => {
            DataType::Struct(fields.iter().enumerate().map(|(index, field)| relaxed(field, index > 0)).collect())
        }
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(child).collect()),
        DataType::List(item) => DataType::List(child(item)),
        DataType::LargeList(item) => DataType::LargeList(child(item)),
        DataType::Map(entry, sorted) => DataType::Map(Arc::new(relaxed(entry, false)), *sorted),
        other => other.clone(),
    };
    let mut metadata = field.metadata().clone();
    metadata.retain(|key, _| key == EXTENSION_KEY);
    Field::new(field.name(), data_type, nullable).with_metadata(metadata)
}
