//! Calls of functions, and their windows.

use super::Parser;
use super::expression::{aliased, expression, sort_items, text, value};
use super::types::data_type;
use super::words::{at_string, identifier, parenthesized, separated, string};
use crate::Result;
use crate::syntax::ast::{Bound, Call, Expr, Form, Frame, Over, Window};
use crate::types::Type;

const TIME_UNITS: &[&str] =
    &["YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "DAYOFYEAR", "HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND"];

/// What follows a function's name.
pub(super) fn call(parser: &mut Parser<'_>, name: String) -> Result<Form> {
    let keywords = keywords_within(parser);
    parser.require("(")?;
    if let Some(form) = special(parser, &name, &keywords)? {
        return parser.require(")").map(|()| form);
    }
    let is_distinct = !parser.is_any_ahead(1, &[",", ")"]) && parser.any_of(&["DISTINCT", "ALL"]) == Some("DISTINCT");
    let argument = if name == "struct" { aliased } else { argument };
    let arguments = if parser.at(")") { Vec::new() } else { separated(parser, ",", argument)? };
    let mut call = Call { name, arguments, is_distinct, ignores_nulls: nulls(parser), ..Call::default() };
    parser.require(")")?;
    if parser.words("WITHIN GROUP") {
        call.within_group =
            parenthesized(parser, |parser| parser.require("ORDER BY").and_then(|()| sort_items(parser)))?;
    }
    if let Some(condition) = parser.after("FILTER ( WHERE", expression)? {
        call.filter = parser.require(")").map(|()| Some(condition))?;
    }
    call.ignores_nulls = nulls(parser).or(call.ignores_nulls);
    call.over = parser.after("OVER", over)?;
    parser.named.functions.push(call.name.clone());
    Ok(Form::Call(call.into()))
}

fn nulls(parser: &mut Parser<'_>) -> Option<bool> {
    parser.any_of(&["IGNORE NULLS", "RESPECT NULLS"]).map(|phrase| phrase == "IGNORE NULLS")
}

pub(super) fn argument(parser: &mut Parser<'_>) -> Result<Expr> {
    let at = parser.here();
    if !parser.is_ahead(1, "=>") {
        return expression(parser);
    }
    let name = identifier(parser)?;
    parser.advance();
    Ok(Expr { form: Form::Named(name, expression(parser)?.into()), at })
}

/// The separators that stand directly within the parentheses that follow.
fn keywords_within(parser: &Parser<'_>) -> Vec<&'static str> {
    let mut found = Vec::new();
    let mut ahead = 1;
    while ahead < parser.past_parentheses(0) {
        found.extend([",", "FROM", "PLACING"].into_iter().find(|word| parser.is_ahead(ahead, word)));
        ahead = if parser.is_ahead(ahead, "(") { parser.past_parentheses(ahead) } else { ahead + 1 };
    }
    found
}

/// The arguments of the functions that have syntax of their own.
fn special(parser: &mut Parser<'_>, name: &str, keywords: &[&str]) -> Result<Option<Form>> {
    let at = parser.here();
    let has_unit = keywords == [",", ","] && parser.is_ahead(1, ",") && parser.is_any_ahead(0, TIME_UNITS);
    let word = |parser: &mut Parser<'_>| {
        if at_string(parser) { string(parser) } else { identifier(parser) }.map(|word| text(word, at))
    };
    let operand = |parser: &mut Parser<'_>| parser.nested(value);
    let (function, first, separators): (_, _, &[&str]) = match name {
        "cast" | "try_cast" => {
            let value = expression(parser)?.into();
            parser.require("AS")?;
            return Ok(Some(Form::Cast { value, to: Type::of(&data_type(parser, "")?)?, is_try: name == "try_cast" }));
        }
        "trim" if keywords == ["FROM"] => return trim(parser).map(Some),
        "extract" if keywords == ["FROM"] => ("extract", word(parser)?, &["FROM"]),
        "substring" | "substr" if keywords == ["FROM"] => ("substring", operand(parser)?, &["FROM", "FOR"]),
        "overlay" if keywords.contains(&"PLACING") => ("overlay", operand(parser)?, &["PLACING", "FROM", "FOR"]),
        "position" if keywords.is_empty() => ("position", operand(parser)?, &["IN"]),
        "timestampadd" | "dateadd" | "date_add" if has_unit => ("timestampadd", word(parser)?, &[",", ","]),
        "timestampdiff" | "datediff" | "date_diff" | "timediff" if has_unit => {
            ("timestampdiff", word(parser)?, &[",", ","])
        }
        _ => return Ok(None),
    };
    let mut operands = vec![first];
    for separator in separators {
        let Some(next) = parser.after(separator, operand)? else { break };
        operands.push(next);
    }
    Ok(Some(Form::Operator(function, operands)))
}

fn trim(parser: &mut Parser<'_>) -> Result<Form> {
    let function = match parser.any_of(&["BOTH", "LEADING", "TRAILING"]) {
        Some("LEADING") => "ltrim",
        Some("TRAILING") => "rtrim",
        _ => "trim",
    };
    let characters = (!parser.at("FROM")).then(|| expression(parser)).transpose()?;
    parser.require("FROM")?;
    Ok(Form::Operator(function, characters.into_iter().chain([expression(parser)?]).collect()))
}

pub(super) fn over(parser: &mut Parser<'_>) -> Result<Over> {
    if !parser.at("(") {
        return identifier(parser).map(Over::Named);
    }
    if parser.is_ahead(2, ")") {
        return parenthesized(parser, identifier).map(Over::Named);
    }
    parenthesized(parser, |parser| {
        let partitions = parser.any_of(&["PARTITION BY", "DISTRIBUTE BY", "CLUSTER BY"]).is_some();
        let partition = if partitions { separated(parser, ",", expression)? } else { Vec::new() };
        let order = if parser.any_of(&["ORDER BY", "SORT BY"]).is_some() { sort_items(parser)? } else { Vec::new() };
        let frame = parser.any_of(&["ROWS", "RANGE"]).map(|unit| frame(parser, unit == "ROWS")).transpose()?;
        Ok(Over::Window(Window { partition, order, frame }.into()))
    })
}

fn frame(parser: &mut Parser<'_>, counts_rows: bool) -> Result<Frame> {
    if !parser.words("BETWEEN") {
        return Ok(Frame { counts_rows, start: bound(parser)?, end: Bound::CurrentRow });
    }
    let start = bound(parser)?;
    parser.require("AND")?;
    Ok(Frame { counts_rows, start, end: bound(parser)? })
}

fn bound(parser: &mut Parser<'_>) -> Result<Bound> {
    if parser.words("CURRENT ROW") {
        return Ok(Bound::CurrentRow);
    }
    let distance = (!parser.words("UNBOUNDED")).then(|| parser.nested(value)).transpose()?;
    match parser.any_of(&["PRECEDING", "FOLLOWING"]) {
        Some("PRECEDING") => Ok(Bound::Preceding(distance)),
        Some(_) => Ok(Bound::Following(distance)),
        None => Err(parser.expected("PRECEDING or FOLLOWING")),
    }
}
