//! The small pieces that statements are made of.

use serac_core::Hint;
use serac_core::names::suggestion;

use super::Parser;
use crate::syntax::Sql;
use crate::syntax::ast::Form;
use crate::syntax::ast::{Name, Properties};
use crate::syntax::lexer::Kind;
use crate::types::Type;
use crate::{Error, Result};

pub fn name(parser: &mut Parser<'_>) -> Result<Name> {
    let mut parts = name_part(parser)?;
    while parser.at(".") && parser.is_name_ahead(1) {
        parser.advance();
        parts.extend(name_part(parser)?);
    }
    Ok(parts)
}

pub(super) fn identifier(parser: &mut Parser<'_>) -> Result<String> {
    let at = parser.here();
    let [only] = name_part(parser)?.try_into().map_err(|_| Error::invalid("this name cannot have a dot").at(at))?;
    Ok(only)
}

fn name_part(parser: &mut Parser<'_>) -> Result<Name> {
    let at = parser.here();
    if parser.words("IDENTIFIER (") {
        let text = constant_text(parser)?;
        parser.require(")")?;
        return written_name(&text)
            .ok_or_else(|| Error::invalid(format!("IDENTIFIER needs a name, and '{text}' is none")).at(at));
    }
    match parser.peek(0).clone() {
        Kind::Word(word) | Kind::Quoted(word) if !word.is_empty() => {
            parser.advance();
            Ok(vec![word])
        }
        _ => Err(parser.expected("a name")),
    }
}

/// Nothing but words and dots, so a parameter's value can be no other part of a statement.
fn written_name(text: &str) -> Option<Name> {
    let sql = Sql::single(text).ok().filter(|sql| sql.text() == text.trim())?;
    let part = |tokens: &[crate::syntax::lexer::Token]| match tokens {
        [only] if let Kind::Word(word) | Kind::Quoted(word) = &only.kind => {
            Some(word.clone()).filter(|word| !word.is_empty())
        }
        _ => None,
    };
    sql.tokens.split(|token| token.kind == Kind::Symbol(".")).map(part).collect()
}

/// Strings and parameters, joined by `||` or `concat`.
fn constant_text(parser: &mut Parser<'_>) -> Result<String> {
    let piece = |parser: &mut Parser<'_>| match parser.words("CONCAT") {
        true => parser.nested(|parser| Ok(list(parser, constant_text)?.concat())),
        false if at_string(parser) => string(parser),
        false => Err(parser.refuse("in IDENTIFIER,").advise("use strings, parameters and ||")),
    };
    Ok(separated(parser, "||", piece)?.concat())
}

pub(super) fn at_parameter(parser: &Parser<'_>) -> bool {
    parser.at(":") && parser.is_name_ahead(1)
}

/// The value of a `:name`, where text is needed.
fn text_parameter(parser: &mut Parser<'_>) -> Result<String> {
    let at = parser.here();
    match parameter(parser)? {
        Form::Parameter(text) => Ok(text),
        _ => Err(Error::invalid("this parameter must be text").at(at)),
    }
}

/// The value of a `:name`.
pub(super) fn parameter(parser: &mut Parser<'_>) -> Result<Form> {
    let at = parser.here();
    parser.require(":")?;
    let name = identifier(parser)?;
    parser.named.has_parameters = true;
    let typed = parser.sql.typed_parameters.as_ref().map(|typed| typed.get(&name)).transpose()?;
    match typed.flatten() {
        Some(_) if parser.sql.variables.contains_key(&name) => {
            return Err(Error::invalid(format!("the parameter `:{name}` has two values")).at(at));
        }
        Some((value, Type::String)) if !value.is_null() => return Ok(Form::Parameter(value.text().into())),
        Some((value, own)) => return Ok(Form::Literal(value, own)),
        None => {}
    }
    let variables = &parser.sql.variables;
    let missing = || {
        Error::invalid(format!("the parameter `:{name}` has no value{}", suggestion(&name, variables.keys())))
            .with_hint(Hint::SetVariable)
            .at(at)
    };
    variables.get(&name).cloned().map(Form::Parameter).ok_or_else(missing)
}

pub(super) fn at_string(parser: &Parser<'_>) -> bool {
    matches!(parser.peek(0), Kind::Text(_)) || at_parameter(parser)
}

/// A parameter, or strings that follow one another.
pub(super) fn string(parser: &mut Parser<'_>) -> Result<String> {
    if at_parameter(parser) {
        return text_parameter(parser);
    }
    let mut pieces = Vec::new();
    while let Kind::Text(text) = parser.peek(0) {
        pieces.push(text.clone());
        parser.advance();
    }
    if pieces.is_empty() { Err(parser.expected("a string in quotes")) } else { Ok(pieces.concat()) }
}

pub(super) fn number<T: std::str::FromStr>(parser: &mut Parser<'_>) -> Result<T> {
    let wrong = parser.expected("a whole number");
    let digits = match at_parameter(parser) {
        true => match parameter(parser)? {
            Form::Parameter(text) => text,
            Form::Literal(value, own) if own.is_integral() && !value.is_null() => value.integer().to_string(),
            _ => return Err(wrong),
        },
        false => parser.advance().to_string(),
    };
    digits.parse().map_err(|_| wrong)
}

pub(super) fn separated<'a, T>(
    parser: &mut Parser<'a>,
    by: &str,
    mut item: impl FnMut(&mut Parser<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = vec![item(parser)?];
    while parser.words(by) {
        items.push(item(parser)?);
    }
    Ok(items)
}

pub(super) fn parenthesized<'a, T>(
    parser: &mut Parser<'a>,
    inner: impl FnOnce(&mut Parser<'a>) -> Result<T>,
) -> Result<T> {
    parser.require("(")?;
    let inner = inner(parser)?;
    parser.require(")").map(|()| inner)
}

/// Items between parentheses.
pub(super) fn list<'a, T>(parser: &mut Parser<'a>, item: impl FnMut(&mut Parser<'a>) -> Result<T>) -> Result<Vec<T>> {
    parenthesized(parser, |parser| separated(parser, ",", item))
}

pub(super) fn list_or_none<'a, T>(
    parser: &mut Parser<'a>,
    item: impl FnMut(&mut Parser<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    if parser.words("( )") { Ok(Vec::new()) } else { list(parser, item) }
}

/// Items, with or without parentheses around them.
pub(super) fn loose_list<'a, T>(
    parser: &mut Parser<'a>,
    item: impl FnMut(&mut Parser<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    if parser.at("(") { list(parser, item) } else { separated(parser, ",", item) }
}

/// One item, or several between parentheses.
pub(super) fn one_or_list<'a, T>(
    parser: &mut Parser<'a>,
    mut item: impl FnMut(&mut Parser<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    if parser.at("(") { list(parser, item) } else { Ok(vec![item(parser)?]) }
}

/// A quoted key, or an unquoted one such as `write.target-file-size-bytes`.
pub(super) fn property_key(parser: &mut Parser<'_>) -> Result<String> {
    if let Kind::Text(key) = parser.peek(0).clone() {
        parser.advance();
        return Ok(key);
    }
    let mut key = identifier(parser)?;
    while let Some(separator) = parser.any_of(&[".", "-"]) {
        key += separator;
        key += &identifier(parser)?;
    }
    Ok(key)
}

fn property_value(parser: &mut Parser<'_>) -> Result<String> {
    if let Some(truth) = parser.any_of(&["true", "false"]) {
        return Ok(truth.into());
    }
    let sign = parser.any_of(&["-"]).unwrap_or_default();
    if matches!(parser.peek(0), Kind::Number(..)) { Ok(format!("{sign}{}", parser.advance())) } else { string(parser) }
}

pub(super) fn properties(parser: &mut Parser<'_>) -> Result<Properties> {
    list(parser, |parser| {
        let key = property_key(parser)?;
        parser.words("=");
        Ok((key, property_value(parser)?))
    })
}
