//! Spark's functions of text that no library has, or has with another meaning. A NULL argument gives NULL.

use std::sync::{Arc, LazyLock};

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, ListBuilder, StringArray, StringBuilder, TimestampMicrosecondArray,
};
use arrow::datatypes::{DataType, Field, TimeUnit};
use datafusion::error::Result as DfResult;
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility};
use regex::Captures;
use serac_core::types::UTC;
use serde_json::Value;

use super::pattern::Pattern;
use super::{cast, parse};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum Text {
    Initcap,
    JsonObject,
    Matches,
    ParseTime,
    TryParseTime,
    RegexpExtract,
    RegexpReplace,
    Replace,
    Split,
}

impl Text {
    pub const ALL: [Self; 9] = [
        Self::Initcap,
        Self::JsonObject,
        Self::Matches,
        Self::ParseTime,
        Self::TryParseTime,
        Self::RegexpExtract,
        Self::RegexpReplace,
        Self::Replace,
        Self::Split,
    ];

    /// The name, the number of arguments, and the type of the result.
    fn outline(self) -> (&'static str, usize, DataType) {
        let time = || DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into()));
        match self {
            Self::Initcap => ("initcap", 1, DataType::Utf8),
            Self::JsonObject => ("get_json_object", 2, DataType::Utf8),
            Self::Matches => ("rlike", 2, DataType::Boolean),
            Self::ParseTime => ("parse_time", 2, time()),
            Self::TryParseTime => ("try_parse_time", 2, time()),
            Self::RegexpExtract => ("regexp_extract", 3, DataType::Utf8),
            Self::RegexpReplace => ("regexp_replace", 3, DataType::Utf8),
            Self::Replace => ("replace", 3, DataType::Utf8),
            Self::Split => ("split", 2, DataType::new_list(DataType::Utf8, true)),
        }
    }

    fn apply(self, arguments: &[&StringArray]) -> Result<ArrayRef> {
        let mut last = LastRegex(None);
        Ok(match self {
            Self::Initcap => Arc::new(each::<_, StringArray>(arguments, |row| Ok(Some(initcap(row[0]))))?),
            Self::JsonObject => Arc::new(each::<_, StringArray>(arguments, |row| json_object(row[0], row[1]))?),
            Self::Matches => {
                Arc::new(each::<_, BooleanArray>(arguments, |row| Ok(Some(last.of(row[1])?.regex.is_match(row[0]))))?)
            }
            Self::ParseTime | Self::TryParseTime => {
                let times: TimestampMicrosecondArray =
                    each(arguments, |row| match parse::by_pattern(row[0], row[1]) {
                        None if self == Self::ParseTime => {
                            Err(Error::bad_value(format!("'{}' does not fit the date pattern", row[0])))
                        }
                        time => Ok(time.map(|time| time.and_utc().timestamp_micros())),
                    })?;
                Arc::new(times.with_timezone(UTC))
            }
            Self::RegexpExtract => {
                Arc::new(each::<_, StringArray>(arguments, |row| extract(row[0], last.of(row[1])?, row[2]).map(Some))?)
            }
            Self::RegexpReplace => {
                Arc::new(each::<_, StringArray>(arguments, |row| replace(row[0], last.of(row[1])?, row[2]).map(Some))?)
            }
            Self::Replace => Arc::new(each::<_, StringArray>(arguments, |row| {
                Ok(Some(if row[1].is_empty() { row[0].to_string() } else { row[0].replace(row[1], row[2]) }))
            })?),
            Self::Split => {
                let mut lists = ListBuilder::new(StringBuilder::new());
                lists.extend(each::<_, Vec<_>>(arguments, |row| Ok(Some(split(row[0], last.of(row[1])?))))?);
                Arc::new(lists.finish())
            }
        })
    }
}

impl ScalarUDFImpl for Text {
    fn name(&self) -> &str {
        self.outline().0
    }

    fn signature(&self) -> &Signature {
        static ANY: LazyLock<Signature> = LazyLock::new(|| Signature::variadic_any(Volatility::Immutable));
        &ANY
    }

    fn return_type(&self, arguments: &[DataType]) -> DfResult<DataType> {
        let (name, count, result) = self.outline();
        if arguments.len() != count || arguments.iter().any(DataType::is_nested) {
            return Err(Error::invalid(format!("`{name}` takes {count} strings")).into());
        }
        Ok(result)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> DfResult<ColumnarValue> {
        // A date or a timestamp needs no pattern.
        if let (Self::ParseTime | Self::TryParseTime, [value, _], [field, _]) =
            (self, &call.args[..], &call.arg_fields[..])
            && matches!(field.data_type(), DataType::Date32 | DataType::Timestamp(..))
        {
            return value.cast_to(&self.outline().2, None);
        }
        let mut texts = Vec::new();
        for (value, field) in call.args.iter().zip(&call.arg_fields) {
            texts.push(cast::cast(
                &value.to_array(call.number_rows)?,
                field,
                &Field::new("", DataType::Utf8, true),
                false,
            )?);
        }
        Ok(ColumnarValue::Array(self.apply(&texts.iter().map(|text| text.as_string()).collect::<Vec<_>>())?))
    }
}

fn each<'a, T, C: FromIterator<Option<T>>>(
    arguments: &[&'a StringArray],
    mut of_row: impl FnMut(&[&'a str]) -> Result<Option<T>>,
) -> Result<C> {
    let mut values = Vec::new();
    let results = (0..arguments.first().map_or(0, |first| first.len())).map(|row| {
        values.clear();
        values.extend(arguments.iter().filter(|argument| argument.is_valid(row)).map(|argument| argument.value(row)));
        if values.len() == arguments.len() { of_row(&values) } else { Ok(None) }
    });
    Ok(results.collect::<Result<Vec<_>>>()?.into_iter().collect())
}

/// The pattern is nearly always the same in every row.
struct LastRegex(Option<Pattern>);

impl LastRegex {
    fn of(&mut self, written: &str) -> Result<&Pattern> {
        let known = self.0.take().filter(|known| known.written == written);
        Ok(self.0.insert(known.map_or_else(|| Pattern::new(written), Ok)?))
    }
}

fn initcap(text: &str) -> String {
    let capitalised = |word: &str| {
        let (first, rest) = word.split_at(word.chars().next().map_or(0, char::len_utf8));
        first.to_uppercase() + &rest.to_lowercase()
    };
    text.split(' ').map(capitalised).collect::<Vec<_>>().join(" ")
}

/// Takes paths of names and indexes, such as `$.a[0]['b c']`.
fn json_object(json: &str, path: &str) -> Result<Option<String>> {
    let unsupported = || Error::unsupported(format!("the JSON path `{path}`"));
    let whole = serde_json::from_str::<Value>(json).unwrap_or_default();
    let mut rest = path.strip_prefix('$').ok_or_else(unsupported)?;
    let mut value = &whole;
    while !rest.is_empty() {
        if let Some((name, after)) = rest.strip_prefix("['").and_then(|rest| rest.split_once("']")) {
            value = &value[name];
            rest = after;
        } else if let Some((index, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            value = &value[index.parse::<usize>().map_err(|_| unsupported())?];
            rest = after;
        } else {
            let named =
                rest.strip_prefix('.').filter(|named| !named.starts_with(['.', '*'])).ok_or_else(unsupported)?;
            let (name, after) = named.split_at(named.find(['.', '[']).unwrap_or(named.len()));
            value = &value[name];
            rest = after;
        }
    }
    Ok((!value.is_null()).then(|| value.as_str().map_or_else(|| value.to_string(), String::from)))
}

fn no_such_group(group: &str, pattern: &Pattern) -> Error {
    Error::bad_value(format!("the pattern '{}' has no group {group}", pattern.written))
}

fn extract<'a>(text: &'a str, pattern: &Pattern, group: &str) -> Result<&'a str> {
    let Some(found) = pattern.regex.captures(text) else { return Ok("") };
    let number =
        group.parse().ok().filter(|number| *number < found.len()).ok_or_else(|| no_such_group(group, pattern))?;
    Ok(found.get(number).map_or("", |part| part.as_str()))
}

fn replace(text: &str, pattern: &Pattern, replacement: &str) -> Result<String> {
    let mut replaced = String::new();
    let mut done = 0;
    for found in pattern.matches(text) {
        replaced.push_str(&text[done..found.get_match().start()]);
        expand(replacement, &found, &mut replaced).map_err(|group| no_such_group(group, pattern))?;
        done = found.get_match().end();
    }
    Ok(replaced + &text[done..])
}

/// Java's syntax: a backslash quotes a character, and `$` takes as many digits as still name a group.
fn expand<'a>(mut rest: &'a str, found: &Captures, out: &mut String) -> Result<(), &'a str> {
    while let Some(at) = rest.find(['\\', '$']) {
        out.push_str(&rest[..at]);
        let mark = &rest[at..=at];
        let after = &rest[at + 1..];
        let is_group = |length: &usize| {
            after.get(..*length).is_some_and(|digits| digits.parse::<usize>().is_ok_and(|group| group < found.len()))
        };
        let (text, length) = match after.strip_prefix('{').and_then(|named| named.split_once('}')) {
            _ if mark == "\\" => {
                after.chars().next().map_or(("", 0), |quoted| (&after[..quoted.len_utf8()], quoted.len_utf8()))
            }
            Some((name, _)) => (found.name(name).map_or("", |part| part.as_str()), name.len() + 2),
            None => {
                let length = (1..).take_while(is_group).last().ok_or(&rest[at..])?;
                (
                    after[..length].parse().ok().and_then(|group| found.get(group)).map_or("", |part| part.as_str()),
                    length,
                )
            }
        };
        out.push_str(text);
        rest = &after[length..];
    }
    out.push_str(rest);
    Ok(())
}

/// As in Java, an empty match at the start splits nothing. The empty pattern gives just the characters.
fn split<'a>(text: &'a str, pattern: &Pattern) -> Vec<Option<&'a str>> {
    let is_cut = |found: &regex::Match| found.end() > 0 && !(pattern.written.is_empty() && found.end() == text.len());
    let mut parts = Vec::new();
    let mut start = 0;
    for found in pattern.matches(text).map(|found| found.get_match()).filter(is_cut) {
        parts.push(Some(&text[start..found.start()]));
        start = found.end();
    }
    parts.push(Some(&text[start..]));
    parts
}
