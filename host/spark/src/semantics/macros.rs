//! Spark functions that are spelt in terms of others.

use std::ops::ControlFlow;

use chrono::{DateTime, Utc};
use sqlparser::ast::{Expr, Value, visit_expressions_mut};

use super::functions::NATIVE_PREFIX;
use crate::syntax::Sql;
use crate::{Error, Result};

/// Names, number of arguments, and meaning. `$1` is an argument, `$pattern2` one that is a date pattern,
/// `$now` the statement's time, and `#name` one of DataFusion's own functions.
const MACROS: &[(&str, usize, &str)] = &[
    ("current_timestamp now", 0, "$now"),
    ("current_date curdate", 0, "CAST($now AS DATE)"),
    ("localtimestamp", 0, "CAST($now AS TIMESTAMP_NTZ)"),
    ("year", 1, "#date_part('year', CAST($1 AS DATE))"),
    ("quarter", 1, "#date_part('quarter', CAST($1 AS DATE))"),
    ("month", 1, "#date_part('month', CAST($1 AS DATE))"),
    ("weekofyear", 1, "#date_part('week', CAST($1 AS DATE))"),
    ("day dayofmonth", 1, "#date_part('day', CAST($1 AS DATE))"),
    ("dayofyear", 1, "#date_part('doy', CAST($1 AS DATE))"),
    ("dayofweek", 1, "#date_part('dow', CAST($1 AS DATE)) + 1"),
    ("date_add dateadd", 2, "date_add(CAST($1 AS DATE), CAST($2 AS INT))"),
    ("date_sub", 2, "date_sub(CAST($1 AS DATE), CAST($2 AS INT))"),
    ("add_months", 2, "add_months(CAST($1 AS DATE), CAST($2 AS INT))"),
    ("datediff date_diff", 2, "date_diff(CAST($1 AS DATE), CAST($2 AS DATE))"),
    ("last_day", 1, "last_day(CAST($1 AS DATE))"),
    ("date_trunc", 2, "date_trunc($1, CAST($2 AS TIMESTAMP))"),
    ("hour", 1, "hour(CAST($1 AS TIMESTAMP))"),
    ("minute", 1, "minute(CAST($1 AS TIMESTAMP))"),
    ("second", 1, "second(CAST($1 AS TIMESTAMP))"),
    ("space", 1, "space(CAST($1 AS INT))"),
    ("factorial", 1, "factorial(CAST($1 AS INT))"),
    ("date to_date", 1, "CAST($1 AS DATE)"),
    ("to_date", 2, "CAST(parse_time($1, $pattern2) AS DATE)"),
    ("timestamp to_timestamp timestamp_seconds", 1, "CAST($1 AS TIMESTAMP)"),
    ("to_timestamp", 2, "parse_time($1, $pattern2)"),
    ("try_to_timestamp", 1, "TRY_CAST($1 AS TIMESTAMP)"),
    ("try_to_timestamp", 2, "try_parse_time($1, $pattern2)"),
    ("unix_timestamp to_unix_timestamp", 2, "CAST(parse_time($1, $pattern2) AS BIGINT)"),
    ("timestamp_millis", 1, "CAST(CAST($1 AS DECIMAL(20)) * 0.001 AS TIMESTAMP)"),
    ("timestamp_micros", 1, "CAST(CAST($1 AS DECIMAL(20)) * 0.000001 AS TIMESTAMP)"),
    ("date_format", 2, "#to_char(CAST($1 AS TIMESTAMP), $pattern2)"),
    ("unix_timestamp", 0, "CAST($now AS BIGINT)"),
    ("unix_timestamp to_unix_timestamp", 1, "CAST(CAST($1 AS TIMESTAMP) AS BIGINT)"),
    ("from_unixtime", 1, "CAST(CAST(CAST($1 AS BIGINT) AS TIMESTAMP) AS STRING)"),
    ("from_unixtime", 2, "#to_char(CAST(CAST($1 AS BIGINT) AS TIMESTAMP), $pattern2)"),
    ("string", 1, "CAST($1 AS STRING)"),
    ("int", 1, "CAST($1 AS INT)"),
    ("bigint", 1, "CAST($1 AS BIGINT)"),
    ("float", 1, "CAST($1 AS FLOAT)"),
    ("double", 1, "CAST($1 AS DOUBLE)"),
    ("boolean", 1, "CAST($1 AS BOOLEAN)"),
    ("nvl2", 3, "IF($1 IS NOT NULL, $2, $3)"),
    ("isnull", 1, "$1 IS NULL"),
    ("isnotnull", 1, "$1 IS NOT NULL"),
    ("equal_null", 2, "$1 <=> $2"),
    ("isnan", 1, "coalesce(#isnan(CAST($1 AS DOUBLE)), false)"),
    ("ln log", 1, "IF($1 > 0, #ln(CAST($1 AS DOUBLE)), NULL)"),
    ("log", 2, "IF($1 > 0 AND $2 > 0, #ln(CAST($2 AS DOUBLE)) / #ln(CAST($1 AS DOUBLE)), NULL)"),
    ("log2", 1, "IF($1 > 0, #log2(CAST($1 AS DOUBLE)), NULL)"),
    ("log10", 1, "IF($1 > 0, #log10(CAST($1 AS DOUBLE)), NULL)"),
    ("pow power", 2, "#power(CAST($1 AS DOUBLE), CAST($2 AS DOUBLE))"),
    ("sign signum", 1, "#signum(CAST($1 AS DOUBLE))"),
    ("try_divide", 2, "$1 / nullif($2, 0)"),
    ("ltrim", 1, "#ltrim($1)"),
    ("rtrim", 1, "#rtrim($1)"),
    ("left", 2, "#left($1, IF($2 < 0, 0, $2))"),
    ("right", 2, "#right($1, IF($2 < 0, 0, $2))"),
    ("locate", 2, "#strpos($2, $1)"),
    ("replace", 2, "replace($1, $2, '')"),
    ("replace", 3, "replace($1, $2, $3)"),
    ("regexp regexp_like", 2, "rlike($1, $2)"),
    ("regexp_extract", 2, "regexp_extract($1, $2, 1)"),
    ("regexp_extract", 3, "regexp_extract($1, $2, $3)"),
    ("iff", 3, "IF($1, $2, $3)"),
    ("zeroifnull", 1, "coalesce($1, 0)"),
    ("chr", 1, "char($1)"),
    ("array_agg", 1, "collect_list($1)"),
    ("size array_size cardinality", 1, "IF($1 IS NULL, NULL, size($1))"),
    ("sort_array", 1, "#array_sort($1, 'ASC', 'NULLS FIRST')"),
    ("array_append", 2, "IF($1 IS NULL, NULL, #array_append($1, $2))"),
    ("array_except", 2, "IF($1 IS NULL OR $2 IS NULL, NULL, #array_except($1, $2))"),
    ("array_intersect", 2, "IF($1 IS NULL OR $2 IS NULL, NULL, #array_except($1, #array_except($1, $2)))"),
    ("flatten", 1, "IF(size(#array_compact($1)) < size($1), NULL, #flatten($1))"),
    ("base64", 1, r"#rtrim(regexp_replace(base64($1), '.{76}', '$0\r\n'), '\r\n')"),
    ("unbase64", 1, r"unbase64(regexp_replace($1, '[\r\n]', ''))"),
    ("array_union", 2, "IF($1 IS NULL OR $2 IS NULL, NULL, #array_union($1, $2))"),
    ("explode", 1, "unnest($1)"),
    ("count_if", 1, "count(IF($1, 1, NULL))"),
    ("max_by", 2, "#first_value($1 ORDER BY $2 DESC) FILTER (WHERE $2 IS NOT NULL)"),
    ("min_by", 2, "#first_value($1 ORDER BY $2) FILTER (WHERE $2 IS NOT NULL)"),
    ("median", 1, "#median(CAST($1 AS DOUBLE))"),
];

/// Java's date pattern letters, with chrono's.
const PATTERN_LETTERS: &[(&str, &str)] = &[
    ("yyyy", "%Y"),
    ("MMMM", "%B"),
    ("MMM", "%b"),
    ("MM", "%m"),
    ("M", "%-m"),
    ("dd", "%d"),
    ("d", "%-d"),
    ("EEEE", "%A"),
    ("EEE", "%a"),
    ("HH", "%H"),
    ("H", "%-H"),
    ("hh", "%I"),
    ("mm", "%M"),
    ("ss", "%S"),
    ("SSSSSS", "%6f"),
    ("SSS", "%3f"),
    ("a", "%p"),
];

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    MACROS.iter().flat_map(|(names, ..)| names.split(' '))
}

/// The meaning of a call, if `name` is a macro.
pub fn expand(name: &str, arguments: &[Expr], now: DateTime<Utc>) -> Result<Option<Expr>> {
    let forms: Vec<_> = MACROS.iter().filter(|(names, ..)| names.split(' ').any(|known| known == name)).collect();
    let Some((_, _, template)) = forms.iter().find(|(_, count, _)| *count == arguments.len()) else {
        return match forms.is_empty() {
            true => Ok(None),
            false => Err(Error::unsupported(format!("`{name}` with {} arguments", arguments.len()))),
        };
    };
    let mut text = template.replace("$now", &format!("TIMESTAMP '{}'", now.format("%Y-%m-%d %H:%M:%S%.6f")));
    while let Some((before, after)) = text.split_once('#') {
        text = format!("{before}`{NATIVE_PREFIX}{}", after.replacen('(', "`(", 1));
    }
    let mut expanded = Sql::single(&text)?.expression()?;
    let filled = visit_expressions_mut(&mut expanded, |expr| {
        let Expr::Value(value) = expr else { return ControlFlow::Continue(()) };
        let Value::Placeholder(placeholder) = &value.value else { return ControlFlow::Continue(()) };
        let Some(argument) =
            placeholder[placeholder.len() - 1..].parse::<usize>().ok().and_then(|n| arguments.get(n.checked_sub(1)?))
        else {
            return ControlFlow::Continue(());
        };
        match placeholder.starts_with("$pattern").then(|| chrono_pattern(argument)) {
            Some(Ok(pattern)) => value.value = Value::SingleQuotedString(pattern),
            Some(Err(error)) => return ControlFlow::Break(error),
            None => *expr = Expr::Nested(Box::new(argument.clone())),
        }
        ControlFlow::Continue(())
    });
    filled.break_value().map_or_else(|| Ok(Some(Expr::Nested(Box::new(expanded)))), Err)
}

fn chrono_pattern(argument: &Expr) -> Result<String> {
    let java = if let Expr::Value(value) = argument { value.value.clone().into_string() } else { None };
    let java = java.ok_or_else(|| Error::unsupported("a date pattern that is not a string literal"))?;
    let mut chrono = String::new();
    let mut rest = java.as_str();
    while let Some(first) = rest.chars().next() {
        let length = if first == '\'' {
            let quoted = rest[1..].split('\'').next().unwrap_or_default();
            chrono += &if quoted.is_empty() { "'".into() } else { quoted.replace('%', "%%") };
            (quoted.len() + 2).min(rest.len())
        } else if first.is_ascii_alphabetic() {
            let letters = &rest[..rest.find(|c| c != first).unwrap_or(rest.len())];
            let known = PATTERN_LETTERS.iter().find(|(java, _)| *java == letters);
            chrono += known.ok_or_else(|| Error::unsupported(format!("`{letters}` in a date pattern")))?.1;
            letters.len()
        } else {
            chrono += &first.to_string().replace('%', "%%");
            first.len_utf8()
        };
        rest = &rest[length..];
    }
    Ok(chrono)
}
