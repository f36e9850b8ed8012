//! Arrow arrays to and from the raw buffers that cross into the sandbox.

mod decode;
mod encode;
mod fields;
mod map_keys;
mod types;

pub(crate) use decode::{decode_columns, flattened_count};
pub(crate) use encode::{encode_columns, wire_length};
pub(crate) use fields::{MAX_NESTING, arrow_field};
pub(crate) use types::{children, field_type_name};
