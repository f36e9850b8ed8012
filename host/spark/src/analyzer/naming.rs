//! The name of a column that has no alias. It is nearly always what Spark calls it.

use crate::cast::text::shown;
use crate::syntax::ast::{Call, Expr, Form, PathStep};
use crate::time::Zone;

const MAX_NAME_BYTES: usize = 1000;

pub(super) fn name_of(value: &Expr) -> String {
    match &value.form {
        Form::Cast { value: inner, .. } if let Some(name) = inner.own_name() => name.into(),
        Form::Path(_, steps) if let Some(PathStep::Name(name) | PathStep::Key(name)) = steps.last() => name.clone(),
        Form::Name(_) | Form::Aliased(..) => value.own_name().unwrap_or_default().into(),
        _ => written(value),
    }
}

pub(super) fn written(value: &Expr) -> String {
    let mut text = String::new();
    write(value, &mut text);
    text
}

fn write_all<'a>(
    open: &str,
    values: impl IntoIterator<Item = &'a Expr>,
    separator: &str,
    close: &str,
    text: &mut String,
) {
    *text += open;
    for (index, value) in values.into_iter().enumerate() {
        *text += if index == 0 { "" } else { separator };
        write(value, text);
    }
    *text += close;
}

#[recursive::recursive]
fn write(value: &Expr, text: &mut String) {
    if text.len() > MAX_NAME_BYTES {
        return;
    }
    match &value.form {
        Form::Literal(value, own) => *text += &shown(value, own, Zone::UTC),
        Form::Typed(own, value) => *text += &format!("{} '{value}'", own.to_string().to_uppercase()),
        Form::Parameter(value) => *text += value,
        Form::Default => *text += "default",
        Form::Name(parts) => *text += parts.last().map_or("", String::as_str),
        Form::Star { .. } => *text += "1",
        Form::Operator(name, operands) => write_operator(name, operands, text),
        Form::Call(call) => write_call(call, text),
        Form::Cast { value, to, is_try } => {
            let close = format!(" AS {})", to.to_string().to_uppercase());
            write_all(if *is_try { "TRY_CAST(" } else { "CAST(" }, [&**value], "", &close, text);
        }
        Form::Case { subject, branches } => {
            write_all("CASE", None, "", "", text);
            subject.iter().for_each(|subject| write_all(" ", [&**subject], "", "", text));
            branches.chunks(2).for_each(|pair| {
                write_all(if pair.len() == 2 { " WHEN " } else { " ELSE " }, pair, " THEN ", "", text)
            });
            *text += " END";
        }
        Form::Subscript(whole, key) => write_all("", [&**whole, key], "[", "]", text),
        Form::Path(whole, steps) => write_all("", [&**whole], "", &format!(":{steps:?}"), text),
        Form::Quantified { is_all, value, .. } => {
            write_all(if *is_all { "likeall(" } else { "likeany(" }, [&**value], "", ")", text)
        }
        Form::Lambda(parameters, body) => {
            write_all(&format!("({}) -> ", parameters.join(", ")), [&**body], "", "", text)
        }
        Form::Aliased(value, _) | Form::Named(_, value) => write(value, text),
        Form::Subquery(_) => *text += "scalarsubquery()",
        Form::Exists(_) => *text += "exists()",
        Form::InSubquery(value, _) => write_all("(", [&**value], "", " IN (listquery()))", text),
    }
}

fn write_operator(name: &str, operands: &[Expr], text: &mut String) {
    match name {
        "not" => write_all("(NOT ", operands, "", ")", text),
        "negative" => write_all("(- ", operands, "", ")", text),
        "isnull" => write_all("(", operands, "", " IS NULL)", text),
        "||" => write_all("concat(", operands, ", ", ")", text),
        "and" | "or" => write_all("(", operands, &format!(" {} ", name.to_uppercase()), ")", text),
        "in" => {
            write_all("(", &operands[..1], "", " IN ", text);
            write_all("(", &operands[1..], ", ", "))", text);
        }
        _ if operands.len() == 2 && (name == "div" || !name.starts_with(char::is_alphabetic)) => {
            write_all("(", operands, &format!(" {name} "), ")", text)
        }
        _ => write_all(&format!("{name}("), operands, ", ", ")", text),
    }
}

fn write_call(call: &Call, text: &mut String) {
    write_all(
        &format!("{}({}", call.name, if call.is_distinct { "DISTINCT " } else { "" }),
        &call.arguments,
        ", ",
        ")",
        text,
    );
    call.filter.iter().for_each(|filter| write_all(" FILTER (WHERE ", [filter], "", ")", text));
    if call.over.is_some() {
        *text += " OVER (...)";
    }
}
