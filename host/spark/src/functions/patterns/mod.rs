//! `LIKE`, and the functions of regular expressions.

mod java;
mod regex;

use std::sync::Arc;

use arrow::array::AsArray;

pub use self::regex::Regex;
use super::{Call, Definition};
use crate::expr::Expr;
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::value::{Value, check_bytes};
use crate::{Error, Result};

pub const FUNCTIONS: &[Definition] = &[
    ("like", like),
    ("ilike", |call| {
        let mut call = call.takes_some(2, &[Text; 3])?;
        for argument in &mut call.arguments[..2] {
            *argument = call.environment.call("lower", vec![argument.clone()])?;
        }
        like(call.other("like", call.arguments.clone()))
    }),
    ("rlike regexp regexp_like", |call| {
        matching(call.takes(&[Text, Text])?, Type::Boolean, |regex, row| Ok(regex.is_found(row[0].text())?.into()))
    }),
    ("regexp_count", |call| {
        matching(call.takes(&[Text, Text])?, Type::Int, |regex, row| {
            Ok(regex.matches(row[0].text(), 0).try_fold(0usize, |count, found| found.map(|_| count + 1))?.into())
        })
    }),
    ("regexp_extract", |call| {
        matching(with_group(call)?, Type::String, |regex, row| match regex.first(row[0].text())? {
            Some(found) => Ok(found.group(row[2].integer())?.into()),
            None => Ok("".into()),
        })
    }),
    ("regexp_extract_all", |call| {
        matching(with_group(call)?, Type::array(Type::String), |regex, row| {
            regex.matches(row[0].text(), 0).map(|found| found?.group(row[2].integer())).collect()
        })
    }),
    ("regexp_substr", |call| {
        matching(call.takes(&[Text, Text])?, Type::String, |regex, row| {
            let found = regex.first(row[0].text())?.map(|found| &row[0].text()[found.range()]);
            Ok(found.filter(|text| !text.is_empty()).into())
        })
    }),
    ("regexp_instr", |call| {
        matching(with_group(call)?, Type::Int, |regex, row| {
            let before = regex.first(row[0].text())?.map(|found| &row[0].text()[..found.range().start]);
            Ok(before.map_or(0, |before| before.encode_utf16().count() + 1).into())
        })
    }),
    ("regexp_replace", |call| {
        let call = call.takes_some(3, &[Text, Text, Text, Int])?.defaulting(3, Expr::int(1));
        if call.constant(3)?.present().is_some_and(|position| position.integer() < 1) {
            return Err(call.invalid("needs a position above 0"));
        }
        matching(call, Type::String, replace)
    }),
    ("split", |call| {
        let call = call.takes_some(2, &[Text, Text, Int])?.defaulting(2, Expr::int(-1));
        matching(call, Type::array(Type::String), |regex, row| {
            Ok(regex.split(row[0].text(), row[2].integer())?.into_iter().collect())
        })
    }),
];

fn with_group(call: Call<'_>) -> Result<Call<'_>> {
    Ok(call.takes_some(2, &[Text, Text, Int])?.defaulting(2, Expr::int(1)))
}

/// The second argument is the pattern.
fn matching(
    call: Call<'_>,
    result: Type,
    kernel: for<'a> fn(&Regex, &'a [Value<'a>]) -> Result<Value<'a>>,
) -> Result<Expr> {
    let regex = call.compiled(1, Regex::new)?;
    call.gives(result, move |row| regex.with(&row[1], |regex| kernel(regex, row)))
}

fn replace<'a>(regex: &Regex, row: &'a [Value<'a>]) -> Result<Value<'a>> {
    let text = row[0].text();
    let skipped = row[3].integer() as usize - 1;
    let Some(start) = text.char_indices().map(|(start, _)| start).nth(skipped).or((skipped == 0).then_some(0)) else {
        return Ok(text.into());
    };
    let mut replaced = text[..start].to_string();
    let rest = &text[start..];
    let mut copied = 0;
    for found in regex.matches(rest, 0) {
        let found = found?;
        replaced += &rest[copied..found.range().start];
        found.expand(row[2].text(), &mut replaced)?;
        copied = found.range().end;
        check_bytes(replaced.len() as i128)?;
    }
    Ok((replaced + &rest[copied..]).into())
}

/// The pattern with a backslash for its escape, as Arrow takes it.
fn like_pattern(pattern: &str, escape: char) -> Result<String> {
    let mut translated = String::new();
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        let literal = match c {
            _ if c == escape => chars.next().filter(|next| ['%', '_', escape].contains(next)),
            '\\' => Some(c),
            _ => {
                translated.push(c);
                continue;
            }
        };
        let misplaced =
            || Error::bad_value(format!("in the pattern '{pattern}', `{escape}` must stand before `%`, `_` or itself"));
        let literal = literal.ok_or_else(misplaced)?;
        translated.extend(['%', '_', '\\'].contains(&literal).then_some('\\'));
        translated.push(literal);
    }
    Ok(translated)
}

fn like(call: Call<'_>) -> Result<Expr> {
    let call = call.takes_some(2, &[Text; 3])?;
    let escape = call.constant(2)?;
    let escape = match escape.text().chars().collect::<Vec<_>>()[..] {
        _ if call.len() == 2 => '\\',
        [escape] => escape,
        _ => return Err(call.invalid("needs an escape of one character")),
    };
    call.gives_arrays(Type::Boolean, move |arguments, _| {
        let texts = &arguments[0];
        if texts.array.null_count() == texts.array.len() {
            return Ok(arrow::array::new_null_array(
                &Type::Boolean.arrow(),
                texts.array.len().max(arguments[1].array.len()),
            ));
        }
        let patterns = arguments[1].array.as_string::<i32>().iter();
        let patterns = patterns.map(|pattern| pattern.map(|pattern| like_pattern(pattern, escape)).transpose());
        let array = Arc::new(patterns.collect::<Result<arrow::array::StringArray>>()?);
        let patterns = crate::expr::Datum { array, is_scalar: arguments[1].is_scalar };
        Ok(Arc::new(arrow::compute::like(texts, &patterns)?))
    })
}
