use std::io;

use serac_sdk::{Error, Field, Function, Result, Type, function, log};

use crate::{files, system};

pub(super) fn all() -> Vec<Function> {
    let mut functions = vec![
        function!(add),
        function!(shout),
        function!(or_zero),
        function!(answer),
        function!(not_negative),
        function!(now_micros),
        function!(random_long),
        function!(read_file),
        function!(list_files),
        function!(write_file),
        function!(say),
    ];
    functions.extend(echoed_types().into_iter().map(echo));
    functions
}

fn add(left: i64, right: i64) -> Result<i64, &'static str> {
    left.checked_add(right).ok_or("the sum overflows")
}

fn shout(text: &str) -> String {
    text.to_uppercase()
}

fn or_zero(n: Option<i64>) -> i64 {
    n.unwrap_or(0)
}

fn answer() -> i64 {
    42
}

fn not_negative(n: i64) -> Result<i64> {
    if n < 0 { Err(Error::new(format!("{n} is negative"))) } else { Ok(n) }
}

fn now_micros() -> Result<i64> {
    Ok(system::clock_micros().try_into()?)
}

fn random_long() -> i64 {
    system::get_random_u64().cast_signed()
}

fn read_file(path: &str) -> String {
    or_error(files::read(path))
}

fn list_files(path: &str) -> String {
    or_error(files::list(path).map(|mut names| {
        names.sort();
        names.join(",")
    }))
}

fn write_file(path: &str) -> String {
    or_error(files::write(path, "from the test guest").map(|()| "written".into()))
}

fn or_error(outcome: io::Result<String>) -> String {
    outcome.unwrap_or_else(|error| format!("error: {error}"))
}

fn say(text: &str) -> &str {
    log(text);
    text
}

/// `echo_NAME` gives back its argument, which may be NULL.
fn echo(data_type: Type) -> Function {
    let type_name = data_type.to_string();
    let name = type_name.split(['(', '[']).next().unwrap_or_default();
    let field = Field::optional("value", data_type);
    Function::new(&format!("echo_{name}"), vec![field.clone()], field, |arguments, results| {
        arguments.column(0).iter().try_for_each(|value| results.push(value))
    })
}

fn echoed_types() -> Vec<Type> {
    let list = Type::List(Box::new(Field::optional("element", Type::String)));
    let map = Type::Map(Box::new([Field::required("key", Type::String), Field::optional("value", Type::Long)]));
    let members = vec![
        Field::optional("id", Type::Long),
        Field::optional("tags", list.clone()),
        Field::optional("counts", map.clone()),
    ];
    vec![
        Type::Boolean,
        Type::Int,
        Type::Long,
        Type::Float,
        Type::Double,
        Type::Decimal { precision: 38, scale: 2 },
        Type::Date,
        Type::Time,
        Type::Timestamp,
        Type::TimestampTz,
        Type::TimestampNs,
        Type::TimestampTzNs,
        Type::String,
        Type::Uuid,
        Type::Fixed(4),
        Type::Binary,
        list,
        map,
        Type::Struct(members),
    ]
}
