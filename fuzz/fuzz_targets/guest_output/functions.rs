//! Makes a function's signature and its answer out of arbitrary bytes. Unlike a task, a function chooses its own types.

use arrow::array::{Array, new_null_array};
use arrow::datatypes::FieldRef;
use libfuzzer_sys::arbitrary::{Result, Unstructured};

use crate::columns::{decode_columns, encode_columns, flattened_count};
use crate::sandbox::signature::decode_signatures;
use crate::{Error, ErrorKind, wire};

const TYPE_NAMES: [&str; 11] =
    ["long", "string", "struct", "list", "map", "boolean", "time", "timestamptz", "uuid", "binary", ""];

/// Panics if the host lets through what it should not.
pub(crate) fn check(bytes: &[u8]) {
    // The bytes ran out, at worst.
    _ = declare_and_answer(&mut Unstructured::new(bytes));
}

fn declare_and_answer(choices: &mut Unstructured<'_>) -> Result<()> {
    let returns = (0..choices.int_in_range(1..=6)?).map(|_| field(choices)).collect::<Result<_>>()?;
    let written = wire::Signature { name: "f".into(), parameters: Vec::new(), returns, options: Vec::new() };
    let Ok(signatures) = decode_signatures(vec![written]).map_err(check_refusal) else { return Ok(()) };
    let returns = &signatures[0].returns;

    let rows = choices.int_in_range(0..=3)?;
    // The host makes these for rows that it does not send.
    check_valid(&new_null_array(returns.data_type(), rows), returns, rows);

    let fields = std::slice::from_ref(returns);
    let flat = (0..flattened_count(fields)).map(|_| array(choices)).collect::<Result<_>>()?;
    let Ok(columns) = decode_columns(flat, fields, rows).map_err(check_refusal) else { return Ok(()) };
    check_valid(&columns[0], returns, rows);
    assert!(returns.is_nullable() || columns[0].null_count() == 0);
    let again = encode_columns(&columns, fields, rows, None).and_then(|flat| decode_columns(flat, fields, rows));
    assert_eq!(again.ok(), Some(columns));
    Ok(())
}

fn check_refusal(error: Error) {
    assert_eq!(error.kind(), ErrorKind::InvalidOutput, "{error}");
}

fn check_valid(array: &dyn Array, field: &FieldRef, rows: usize) {
    assert_eq!((array.len(), array.data_type()), (rows, field.data_type()));
    assert_eq!(array.to_data().validate_full().map_err(|error| error.to_string()), Ok(()));
}

fn field(choices: &mut Unstructured<'_>) -> Result<wire::Field> {
    let type_name = match choices.int_in_range(0..=7)? {
        0 => format!("decimal({},{})", choices.int_in_range(-1..=40)?, choices.int_in_range(-1..=40)?),
        1 => format!("fixed[{}]", choices.int_in_range(-1..=3)?),
        _ => choices.choose(&TYPE_NAMES)?.to_string(),
    };
    Ok(wire::Field {
        name: choices.choose(&["a", "b", "A", ""])?.to_string(),
        type_name,
        required: choices.arbitrary()?,
        children: choices.int_in_range(0..=2)?,
        options: Vec::new(),
    })
}

fn array(choices: &mut Unstructured<'_>) -> Result<wire::Array> {
    let offsets: Vec<i8> = choices.arbitrary()?;
    let value_bytes = choices.int_in_range(0..=48)?;
    Ok(wire::Array {
        length: choices.int_in_range(0..=3)?,
        validity: choices.arbitrary()?,
        offsets: offsets.into_iter().flat_map(|offset| i32::from(offset).to_le_bytes()).collect(),
        values: choices.bytes(value_bytes)?.to_vec(),
    })
}
