//! Each function makes a sound answer, and `spoil` then breaks one rule in it. They expect one row or more.

use serac_sdk::{Field, Function, Type, Value, raw};

const LONG_BYTES: usize = 8;

pub(super) fn all() -> Vec<Function> {
    let longs = ["too_few_rows", "too_many_rows", "no_column", "two_columns", "bad_buffer", "bad_null", "bad_option"];
    let mut functions = Vec::from(longs.map(|name| constant(name, Type::Long, Value::Long(1))));
    functions.extend(["bad_utf8", "bad_offsets"].map(|name| constant(name, Type::String, Value::String("text"))));
    let decimal = Type::Decimal { precision: 3, scale: 1 };
    functions.push(constant("bad_decimal", decimal, Value::Decimal { unscaled: 1, scale: 1 }));
    functions
}

fn constant(name: &str, data_type: Type, value: Value<'static>) -> Function {
    let ignored = Field::required("ignored", Type::Long);
    Function::new(name, vec![ignored], Field::required("result", data_type), move |arguments, results| {
        arguments.rows().try_for_each(|_| results.push(value))
    })
}

pub(super) fn spoil(name: &str, results: &mut raw::Results) {
    let array = &mut results.values[0];
    match name {
        "too_few_rows" => resize(array, array.length - 1),
        "too_many_rows" => resize(array, array.length + 1),
        "no_column" => results.values.clear(),
        "two_columns" => results.values.extend_from_within(..),
        "bad_buffer" => _ = array.values.pop(),
        "bad_null" => array.validity = vec![0; array.length.div_ceil(8) as usize],
        "bad_option" => results.options.push(("from-the-future".into(), "true".into())),
        "bad_utf8" => array.values.fill(0xff),
        "bad_offsets" => array.offsets[4..8].copy_from_slice(&(-1i32).to_le_bytes()),
        "bad_decimal" => array.values[..16].copy_from_slice(&1000i128.to_le_bytes()),
        _ => {}
    }
}

fn resize(longs: &mut raw::Array, length: u32) {
    longs.length = length;
    longs.values.resize(length as usize * LONG_BYTES, 0);
}
