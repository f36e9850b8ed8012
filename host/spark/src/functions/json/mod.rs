//! Functions of JSON text.

mod infer;
mod path;
mod read;
mod tree;
mod write;

pub use self::path::json_path;
use self::tree::{Json, Leniency};
use super::schemas::{Options, schema_of};
use super::{Call, Definition};
use crate::Result;
use crate::expr::Expr;
use crate::time::Purpose;
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::value::Value;

/// For the functions that take a part of a text, and give it as text.
const PICKING: Leniency = Leniency { special_numbers: false, control_characters: true, leading_zeros: false };
const READING_OPTIONS: &[&str] = &[
    "allownumericleadingzeros",
    "allowunquotedcontrolchars",
    "allownonnumericnumbers",
    "multiline",
    "primitivesasstring",
];

pub const FUNCTIONS: &[Definition] = &[
    ("get_json_object", |call| {
        let call = call.expects(2, &[Text, Text])?;
        let steps = call.compiled(1, |text| Ok(path::parse(text)))?;
        call.gives(Type::String, move |row| {
            let found = |steps: &Option<Vec<_>>| path::select(&Json::parse(row[0].text(), PICKING)?, steps.as_ref()?);
            steps.with(&row[1], |steps| Ok(found(steps).into()))
        })
    }),
    ("json_array_length", |call| {
        call.expects(1, &[Text])?.gives(Type::Int, |row| match Json::parse(row[0].text(), PICKING) {
            Some(Json::Array(items)) => Ok(items.len().into()),
            _ => Ok(Value::Null),
        })
    }),
    ("json_object_keys", |call| {
        call.expects(1, &[Text])?.gives(Type::array(Type::String), |row| match Json::parse(row[0].text(), PICKING) {
            Some(Json::Object(entries)) => Ok(entries.into_iter().map(|(key, _)| Value::Text(key)).collect()),
            _ => Ok(Value::Null),
        })
    }),
    ("from_json", |call| {
        let call = call.counted(2..=3)?.expecting(0, Text)?;
        let schema = schema_of(&call)?;
        if !schema.is_nested() || schema.contains(&|part| matches!(part, Type::Map(key, _) if **key != Type::String)) {
            return Err(call.invalid("reads a struct, an array, or a map whose keys are strings"));
        }
        let options = Options::of(&call, 2, READING_OPTIONS, Purpose::Parse)?;
        let allows = leniency(&options);
        call.gives(schema.clone(), move |row| read::record(row[0].text(), &schema, &options, allows))
    }),
    ("to_json", |call| {
        let call = call.counted(1..=2)?.expecting(0, OneOf(&[Struct, Array, Map]))?;
        let options = Options::of(&call, 1, &["ignorenullfields"], Purpose::Format)?;
        let own = call.type_of(0);
        write::check(&own)?;
        call.gives(Type::String, move |row| {
            let mut text = String::new();
            write::value(&row[0], &own, &options, &mut text).map(|()| text.into())
        })
    }),
    ("schema_of_json", |call| {
        let call = call.counted(1..=2)?.requiring(0, Text)?;
        let options = Options::of(&call, 1, READING_OPTIONS, Purpose::Parse)?;
        let text = call.constant(0)?;
        if matches!(&text, Value::Text(text) if text.trim().is_empty()) {
            return Ok(Expr::text("STRING"));
        }
        let sample = Json::parse(text.text(), leniency(&options)).ok_or_else(|| call.invalid("needs JSON"))?;
        Ok(Expr::text(infer::schema(&sample, options.is("primitivesasstring", true))))
    }),
];

fn leniency(options: &Options) -> Leniency {
    Leniency {
        special_numbers: !options.is("allownonnumericnumbers", false),
        control_characters: options.is("allowunquotedcontrolchars", true),
        leading_zeros: options.is("allownumericleadingzeros", true),
    }
}

/// Text without its quotes, and anything else as JSON.
fn unquoted(json: &Json<'_>) -> Option<String> {
    match json {
        Json::Null => None,
        Json::Text(text) => Some(text.to_string()),
        other => Some(other.to_string()),
    }
}

/// For `json_tuple`: an array of one struct, with the value of each key that follows the text.
pub fn json_members(call: Call<'_>) -> Result<Expr> {
    let count = call.len();
    let call = (0..count).try_fold(call.counted(2..)?, |call, index| call.requiring(index, Text))?;
    let members = Type::structure((0..count - 1).map(|index| (format!("c{index}"), Type::String)));
    call.gives_for_all(Type::array(members), |row| {
        let entries =
            if let Some(Json::Object(entries)) = Json::parse(row[0].text(), PICKING) { entries } else { Vec::new() };
        let value_of = |key: &Value<'_>| {
            let key = key.present()?.text();
            entries.iter().rev().filter(|(own, _)| own == key).find_map(|(_, value)| unquoted(value))
        };
        Ok(Value::List(vec![row[1..].iter().map(value_of).collect()]))
    })
}
