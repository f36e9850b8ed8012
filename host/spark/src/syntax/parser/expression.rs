//! Operators, from the loosest to the tightest.

use super::Parser;
use super::call::call;
use super::literal::literal;
use super::query::{is_query_ahead, subquery};
use super::types::data_type;
use super::words::{identifier, list, name, number, one_or_list, separated, string};
use crate::Result;
use crate::error::Location;
use crate::syntax::Sql;
use crate::syntax::ast::{Expr, Form, Name, PathStep, SortItem};
use crate::syntax::lexer::Kind;
use crate::types::Type;
use crate::value::Value;

/// How each is written, its function, and how tightly it binds.
const INFIX: &[(&str, &str, u8)] = &[
    ("> > >", ">>>", 5),
    ("> >", ">>", 5),
    ("<<", "<<", 5),
    ("=", "=", 1),
    ("==", "=", 1),
    ("<=>", "<=>", 1),
    ("<>", "<>", 1),
    ("!=", "<>", 1),
    ("<", "<", 1),
    ("<=", "<=", 1),
    ("!>", "<=", 1),
    (">", ">", 1),
    (">=", ">=", 1),
    ("!<", ">=", 1),
    ("|", "|", 2),
    ("^", "^", 3),
    ("&", "&", 4),
    ("+", "+", 6),
    ("-", "-", 6),
    ("||", "||", 6),
    ("*", "*", 7),
    ("/", "/", 7),
    ("%", "%", 7),
    ("DIV", "div", 7),
];

/// Words that cannot be a column's name, unless it is quoted.
const RESERVED: &[&str] = &["SELECT", "FROM", "WHERE", "THEN", "WHEN", "ELSE", "AND", "OR"];

pub(super) fn operator(name: &'static str, operands: Vec<Expr>, at: Location) -> Expr {
    Expr { form: Form::Operator(name, operands), at }
}

pub(super) fn text(text: impl Into<String>, at: Location) -> Expr {
    Expr { form: Form::Literal(text.into().into(), Type::String), at }
}

pub fn expression(parser: &mut Parser<'_>) -> Result<Expr> {
    parser.nested(|parser| connected(parser, "or", |parser| connected(parser, "and", negation)))
}

fn connected(parser: &mut Parser<'_>, word: &'static str, term: fn(&mut Parser<'_>) -> Result<Expr>) -> Result<Expr> {
    let at = parser.here();
    let mut terms = separated(parser, word, term)?;
    Ok(if terms.len() == 1 { terms.remove(0) } else { operator(word, terms, at) })
}

fn negation(parser: &mut Parser<'_>) -> Result<Expr> {
    let at = parser.here();
    match parser.any_of(&["NOT", "!"]) {
        Some(_) => Ok(operator("not", vec![parser.nested(negation)?], at)),
        None => predicate(parser),
    }
}

fn predicate(parser: &mut Parser<'_>) -> Result<Expr> {
    let subject = value(parser)?;
    let at = parser.here();
    let is_negated = parser.at("NOT") && parser.is_any_ahead(1, &["BETWEEN", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP"]);
    parser.index += usize::from(is_negated);
    let test = match parser.any_of(&["IS", "between", "in", "like", "ilike", "rlike", "regexp"]) {
        None => return Ok(subject),
        Some("IS") => return is(parser, subject, at),
        Some("between") => {
            let low = value(parser)?;
            parser.require("AND")?;
            operator("between", vec![subject, low, value(parser)?], at)
        }
        Some("in") if is_query_ahead(parser, 1) => {
            Expr { form: Form::InSubquery(subject.into(), subquery(parser)?), at }
        }
        Some("in") => operator("in", [subject].into_iter().chain(list(parser, expression)?).collect(), at),
        Some(name) if name.ends_with("like") && parser.is_any_ahead(0, &["ANY (", "SOME (", "ALL ("]) => {
            // The negation is of each pattern, so `NOT LIKE ALL` is `NOT (LIKE ANY)`.
            let is_all = (parser.any_of(&["ANY", "SOME", "ALL"]) == Some("ALL")) != is_negated;
            Expr {
                form: Form::Quantified {
                    operator: name,
                    is_all,
                    value: subject.into(),
                    patterns: list(parser, expression)?,
                },
                at,
            }
        }
        Some(name) => {
            let pattern = value(parser)?;
            let escape = parser.after("ESCAPE", string)?.map(|escape| text(escape, at));
            operator(name, [subject, pattern].into_iter().chain(escape).collect(), at)
        }
    };
    Ok(if is_negated { operator("not", vec![test], at) } else { test })
}

fn is(parser: &mut Parser<'_>, subject: Expr, at: Location) -> Result<Expr> {
    let mut is_negated = parser.words("NOT");
    let test = match parser.any_of(&["NULL", "UNKNOWN", "TRUE", "FALSE", "DISTINCT FROM"]) {
        None => return Err(parser.expected("NULL, TRUE, FALSE or DISTINCT FROM")),
        Some("UNKNOWN") => {
            operator("<=>", vec![subject, Expr { form: Form::Literal(Value::Null, Type::Boolean), at }], at)
        }
        Some("NULL") => operator("isnull", vec![subject], at),
        Some("DISTINCT FROM") => {
            is_negated = !is_negated;
            operator("<=>", vec![subject, value(parser)?], at)
        }
        Some(truth) => operator(
            "<=>",
            vec![subject, Expr { form: Form::Literal((truth == "TRUE").into(), Type::Boolean), at }],
            at,
        ),
    };
    Ok(if is_negated { operator("not", vec![test], at) } else { test })
}

/// An expression with no `AND`, `IN` or the like outside parentheses.
pub(super) fn value(parser: &mut Parser<'_>) -> Result<Expr> {
    tighter_than(parser, 0)
}

fn tighter_than(parser: &mut Parser<'_>, precedence: u8) -> Result<Expr> {
    let mut left = prefixed(parser)?;
    while let Some((written, name, own)) =
        INFIX.iter().find(|(written, ..)| parser.at(written)).filter(|(.., own)| *own > precedence)
    {
        let at = parser.here();
        parser.words(written);
        if parser.is_any_ahead(0, &["ANY (", "SOME (", "ALL ("]) && is_query_ahead(parser, 2) {
            return Err(parser.refuse("a comparison with").advise("use IN, EXISTS, min or max"));
        }
        left = operator(name, vec![left, parser.nested(|parser| tighter_than(parser, *own))?], at);
        parser.deepen()?;
    }
    Ok(left)
}

fn prefixed(parser: &mut Parser<'_>) -> Result<Expr> {
    let at = parser.here();
    if let Some(form) = literal(parser)? {
        return suffixed(parser, Expr { form, at });
    }
    let name = match parser.any_of(&["-", "+", "~"]) {
        Some("-") => "negative",
        Some("+") => "positive",
        Some(name) => name,
        None => return primary(parser).and_then(|form| suffixed(parser, Expr { form, at })),
    };
    Ok(operator(name, vec![parser.nested(prefixed)?], at))
}

fn suffixed(parser: &mut Parser<'_>, mut value: Expr) -> Result<Expr> {
    loop {
        let at = parser.here();
        let form = match parser.any_of(&["[", ".", "::", ":"]) {
            None if parser.at("COLLATE") => return Err(parser.refuse("")),
            None => return Ok(value),
            Some("[") => {
                let key = expression(parser)?;
                parser.require("]").map(|()| Form::Subscript(value.into(), key.into()))?
            }
            Some(".") => Form::Subscript(value.into(), text(identifier(parser)?, at).into()),
            Some("::") => Form::Cast { value: value.into(), to: Type::of(&data_type(parser, "")?)?, is_try: false },
            Some(_) => Form::Path(value.into(), path(parser)?),
        };
        value = Expr { form, at };
        parser.deepen()?;
    }
}

fn path(parser: &mut Parser<'_>) -> Result<Vec<PathStep>> {
    let mut steps = Vec::new();
    loop {
        steps.push(if parser.words("[") {
            let step = match parser.peek(0) {
                Kind::Text(_) => PathStep::Key(string(parser)?),
                Kind::Symbol("*") => parser.require("*").map(|()| PathStep::Each)?,
                _ => PathStep::Index(number(parser)?),
            };
            parser.require("]").map(|()| step)?
        } else if steps.is_empty() || parser.words(".") {
            PathStep::Name(identifier(parser)?)
        } else {
            return Ok(steps);
        });
    }
}

fn primary(parser: &mut Parser<'_>) -> Result<Form> {
    let after_parameters = if parser.at("(") { parser.past_parentheses(0) } else { 1 };
    if parser.is_ahead(after_parameters, "->") {
        let parameters = one_or_list(parser, identifier)?;
        parser.advance();
        return Ok(Form::Lambda(parameters, expression(parser)?.into()));
    }
    if parser.at("(") && is_query_ahead(parser, 1) {
        return Ok(Form::Subquery(subquery(parser)?));
    }
    if parser.at("(") {
        let mut members = list(parser, aliased)?;
        return Ok(if members.len() == 1 { members.remove(0).form } else { Form::Operator("struct", members) });
    }
    if parser.at("EXISTS (") && is_query_ahead(parser, 2) {
        parser.advance();
        return Ok(Form::Exists(subquery(parser)?));
    }
    if parser.words("*") {
        return star(parser, Vec::new());
    }
    if !parser.is_any_ahead(1, &[",", ")", "FROM", "."]) && parser.words("CASE") {
        return case(parser);
    }
    if !parser.is_name_ahead(0)
        || (parser.is_any_ahead(0, RESERVED) && !parser.is_any_ahead(1, &[".", "("]))
        || parser.at("SELECT")
    {
        return Err(parser.expected("an expression"));
    }
    let is_default = parser.at("DEFAULT");
    let name = name(parser)?;
    match name.len() {
        _ if parser.at("(") => call(parser, function_name(name)),
        _ if parser.words(". *") => star(parser, name),
        1 if is_default => Ok(Form::Default),
        _ => Ok(Form::Name(name)),
    }
}

fn star(parser: &mut Parser<'_>, of: Vec<String>) -> Result<Form> {
    let has_exceptions = parser.at("EXCEPT (") && !is_query_ahead(parser, 2) && parser.words("EXCEPT");
    Ok(Form::Star { of, except: if has_exceptions { list(parser, name)? } else { Vec::new() } })
}

/// A member of a struct.
pub(super) fn aliased(parser: &mut Parser<'_>) -> Result<Expr> {
    let value = expression(parser)?;
    let has_alias = parser.words("AS") || (parser.is_name_ahead(0) && parser.is_any_ahead(1, &[",", ")"]));
    Ok(if has_alias { Expr { at: value.at, form: Form::Aliased(value.into(), identifier(parser)?) } } else { value })
}

fn case(parser: &mut Parser<'_>) -> Result<Form> {
    let subject = (!parser.at("WHEN")).then(|| expression(parser).map(Box::new)).transpose()?;
    let mut branches = Vec::new();
    while branches.is_empty() || parser.at("WHEN") {
        parser.require("WHEN")?;
        branches.push(expression(parser)?);
        parser.require("THEN")?;
        branches.push(expression(parser)?);
    }
    branches.extend(parser.after("ELSE", expression)?);
    parser.require("END").map(|()| Form::Case { subject, branches })
}

pub(super) fn direction(parser: &mut Parser<'_>) -> (bool, bool) {
    let descending = parser.any_of(&["ASC", "DESC"]) == Some("DESC");
    (descending, parser.any_of(&["NULLS FIRST", "NULLS LAST"]).map_or(!descending, |phrase| phrase == "NULLS FIRST"))
}

pub(super) fn sort_items(parser: &mut Parser<'_>) -> Result<Vec<SortItem>> {
    separated(parser, ",", |parser| {
        let value = expression(parser)?;
        let (descending, nulls_first) = direction(parser);
        Ok(SortItem { value, descending, nulls_first })
    })
}

/// In lower case, after any namespace as it is written. [`Sql::table_name`] gives the parts back.
fn function_name(mut parts: Name) -> String {
    parts.last_mut().into_iter().for_each(|last| *last = last.to_lowercase());
    if parts.iter().any(|part| part.contains(['.', '`'])) {
        parts = parts.iter().map(|part| Sql::quoted_name(part)).collect();
    }
    parts.join(".")
}
