//! Arrow fields from the interface's type names, such that a guest is told the same of them as of the originals.

use arrow::datatypes::TimeUnit::{Microsecond, Nanosecond};
use arrow::datatypes::{DataType, Field};

use super::field_type_name;

/// Deeper than any real schema, and far short of overflowing the stack.
pub(crate) const MAX_NESTING: usize = 100;

/// An empty `type_name` stands for a type that cannot enter the sandbox.
pub(crate) fn arrow_field(name: String, type_name: &str, nullable: bool, children: Vec<Field>) -> Option<Field> {
    let mut field = Field::new(name, data_type(type_name, children)?, nullable);
    if type_name == "uuid" {
        field.set_metadata([("ARROW:extension:name".into(), "arrow.uuid".into())].into());
    }
    (field_type_name(&field).unwrap_or_default() == type_name).then_some(field)
}

fn data_type(name: &str, children: Vec<Field>) -> Option<DataType> {
    let between = |start, end| name.strip_prefix(start)?.strip_suffix(end);
    Some(match (name, children.as_slice()) {
        ("struct", _) => DataType::Struct(children.into()),
        ("list", [element]) => DataType::List(element.clone().into()),
        ("map", [_, _]) => DataType::Map(Field::new_struct("key_value", children, false).into(), false),
        (_, [_, ..]) => return None,
        ("", _) => DataType::Null,
        ("boolean", _) => DataType::Boolean,
        ("int", _) => DataType::Int32,
        ("long", _) => DataType::Int64,
        ("float", _) => DataType::Float32,
        ("double", _) => DataType::Float64,
        ("date", _) => DataType::Date32,
        ("time", _) => DataType::Time64(Microsecond),
        ("timestamp", _) => DataType::Timestamp(Microsecond, None),
        ("timestamptz", _) => DataType::Timestamp(Microsecond, Some("+00:00".into())),
        ("timestamp_ns", _) => DataType::Timestamp(Nanosecond, None),
        ("timestamptz_ns", _) => DataType::Timestamp(Nanosecond, Some("+00:00".into())),
        ("string", _) => DataType::Utf8,
        ("binary", _) => DataType::Binary,
        ("uuid", _) => DataType::FixedSizeBinary(16),
        _ => match between("decimal(", ')').and_then(|both| both.split_once(',')) {
            Some((precision, scale)) => DataType::Decimal128(precision.parse().ok()?, scale.parse().ok()?),
            None => DataType::FixedSizeBinary(between("fixed[", ']')?.parse().ok()?),
        },
    })
}
