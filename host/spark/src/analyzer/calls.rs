//! Calls of Spark's functions, as calls of those that the planner has.

use chrono::{DateTime, Utc};
use serac_core::ErrorKind;
use serac_core::names::suggestion;
use sqlparser::ast::{
    AccessExpr, BinaryOperator, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentList, FunctionArguments,
    Ident, NullTreatment, ObjectName, Spanned, Subscript, UnaryOperator, Value, ValueWithSpan,
};

use super::Spelling;
use super::survey::plain_arguments;
use crate::semantics::functions::{FUNCTIONS, NATIVE_PREFIX};
use crate::semantics::{AS_TEXT, MEAN, NAMED_CAST, macros};
use crate::{Error, Result};

/// The name of the column or member that an expression is, if it is one.
pub fn own_name(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Identifier(name) | Expr::Named { name, .. } => Some(name.value.clone()),
        Expr::CompoundIdentifier(parts) => Some(parts.last()?.value.clone()),
        Expr::CompoundFieldAccess { access_chain, .. } => match access_chain.last()? {
            AccessExpr::Dot(member) => own_name(member),
            AccessExpr::Subscript(_) => None,
        },
        _ => None,
    }
}

pub(super) fn rewrite(expr: &mut Expr, spelling: &mut Spelling, now: DateTime<Utc>) -> Result<()> {
    match expr {
        Expr::Function(function) => {
            if let Some(expansion) = rewrite_call(function, spelling, now)? {
                *expr = expansion;
            }
        }
        Expr::RLike { negated, expr: text, pattern, .. } => {
            let found = call("rlike", vec![(**text).clone(), (**pattern).clone()]);
            *expr = if *negated { Expr::UnaryOp { op: UnaryOperator::Not, expr: Box::new(found) } } else { found };
        }
        Expr::BinaryOp { left, op: BinaryOperator::MyIntegerDivide, right } => {
            *expr = call("div", vec![(**left).clone(), (**right).clone()])
        }
        Expr::Cast { data_type, kind, .. } => {
            let name = Expr::value(Value::SingleQuotedString(format!("{kind:?} {data_type}")));
            *expr = call(NAMED_CAST, vec![expr.clone(), name]);
        }
        Expr::Substring { expr: text, .. } => **text = call(AS_TEXT, vec![(**text).clone()]),
        // In a window's frame, DataFusion takes only the quoted form.
        Expr::Interval(interval) => {
            if let Expr::Value(ValueWithSpan { value, .. }) = &mut *interval.value
                && let Value::Number(number, _) = value
            {
                *value = Value::SingleQuotedString(number.clone());
            }
        }
        Expr::UnaryOp { op: op @ UnaryOperator::BangNot, .. } => *op = UnaryOperator::Not,
        Expr::Struct { values, fields } if fields.is_empty() => {
            let members = values.iter().enumerate().flat_map(|(number, value)| {
                let name = own_name(value).unwrap_or_else(|| spelling.spell(&format!("col{}", number + 1)));
                let value = if let Expr::Named { expr, .. } = value { expr } else { value };
                [Expr::value(Value::SingleQuotedString(name)), value.clone()]
            });
            *expr = call("named_struct", members.collect());
        }
        Expr::CompoundFieldAccess { root, access_chain } => {
            let mut is_name = matches!(**root, Expr::Identifier(_) | Expr::CompoundIdentifier(_));
            for access in access_chain {
                is_name &= matches!(access, AccessExpr::Dot(_));
                match access {
                    // DataFusion would take a string in brackets for a member's name.
                    AccessExpr::Subscript(Subscript::Index { index: key @ Expr::Value(_) }) => {
                        *key = Expr::Nested(Box::new(key.clone()))
                    }
                    // Past a plain name, it knows a member only by a string.
                    AccessExpr::Dot(member) if !is_name => {
                        *member = own_name(member)
                            .map_or(member.clone(), |name| Expr::value(Value::SingleQuotedString(name)));
                    }
                    _ => {}
                }
            }
        }
        Expr::InSubquery { expr, .. } if matches!(**expr, Expr::Tuple(_)) => {
            return Err(Error::unsupported("IN (subquery) on several columns").advise("use EXISTS"));
        }
        Expr::Collate { .. } => return Err(Error::unsupported("COLLATE")),
        Expr::AtTimeZone { .. } => return Err(Error::unsupported("AT TIME ZONE")),
        Expr::SimilarTo { .. } => return Err(Error::unsupported("SIMILAR TO").advise("use RLIKE")),
        Expr::Value(value) if matches!(value.value, Value::Placeholder(_)) => {
            return Err(Error::unsupported(format!("the parameter `{value}`")));
        }
        _ => {}
    }
    Ok(())
}

fn rewrite_call(function: &mut Function, spelling: &mut Spelling, now: DateTime<Utc>) -> Result<Option<Expr>> {
    let written = function.name.0.iter().filter_map(|part| Some(part.as_ident()?.value.to_lowercase()));
    let name = written.collect::<Vec<_>>().join(".");
    let at = function.name.span().start;
    member_names(function).for_each(|key| *key = spelling.spell(key));
    let arguments = match &function.args {
        FunctionArguments::List(list) => &list.args[..],
        FunctionArguments::None => &[],
        FunctionArguments::Subquery(_) => {
            return Err(Error::unsupported(format!("a query as the argument of `{name}`")));
        }
    };
    if macros::names().any(|known| known == name) {
        let expansion = macros::expand(&name, &plain_arguments(arguments)?, now)?;
        // The cast that many macros come to needs a name too.
        let named = |expansion: Expr| match expansion {
            Expr::Nested(inner) if matches!(*inner, Expr::Cast { .. }) => {
                call(NAMED_CAST, vec![*inner, Expr::value(Value::SingleQuotedString(name.clone()))])
            }
            other => other,
        };
        return expansion.map(|expansion| with_clauses_of(function, &name, expansion).map(named)).transpose();
    }
    if !FUNCTIONS.has(&name) || name.starts_with(NATIVE_PREFIX) {
        let message = format!("the function `{name}` is not supported{}", suggestion(&name, FUNCTIONS.names()));
        return Err(Error::new(ErrorKind::Unsupported, message).at(at));
    }
    let pairs = if name == "map" { plain_arguments(arguments)? } else { Vec::new() };
    check_clauses(function, &name)?;
    // DataFusion's own `make_map` fails where the keys are constant and the values are not.
    if !pairs.is_empty() && pairs.len().is_multiple_of(2) {
        let side = |first: usize| call("array", pairs.iter().skip(first).step_by(2).cloned().collect());
        return Ok(Some(call("map_from_arrays", vec![side(0), side(1)])));
    }
    function.name = ObjectName::from(vec![Ident::new(if name == "map" { "make_map" } else { &name })]);
    if matches!(name.as_str(), "dense_rank" | "ntile" | "rank" | "row_number") {
        return macros::expand("int", &[Expr::Function(function.clone())], now);
    }
    let mean = || {
        call(NAMED_CAST, vec![Expr::Function(function.clone()), Expr::value(Value::SingleQuotedString(MEAN.into()))])
    };
    Ok(matches!(name.as_str(), "avg" | "mean").then(mean))
}

/// Refuses the clauses and arguments that DataFusion would pass over, or puts them in a form that it knows.
fn check_clauses(function: &mut Function, name: &str) -> Result<()> {
    let FunctionArguments::List(list) = &mut function.args else { return Ok(()) };
    let has_clauses = list.duplicate_treatment.is_some()
        || !list.clauses.is_empty()
        || function.filter.is_some()
        || function.null_treatment.is_some();
    if FUNCTIONS.scalars.contains_key(name) && (has_clauses || function.over.is_some()) {
        return Err(Error::invalid(format!(
            "`{name}` is no aggregate, and takes no DISTINCT, FILTER, OVER or IGNORE NULLS"
        )));
    }
    if name != "count"
        && list.args.iter().any(|argument| !matches!(argument, FunctionArg::Unnamed(FunctionArgExpr::Expr(_))))
    {
        return Err(Error::unsupported(format!("`*` or a named argument in `{name}`")));
    }
    let most_arguments = match name {
        "first" | "first_value" | "last" | "last_value" | "any_value" => {
            if let [
                _,
                FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Value(ValueWithSpan {
                    value: Value::Boolean(ignores),
                    ..
                }))),
            ] = list.args[..]
            {
                function.null_treatment = ignores.then_some(NullTreatment::IgnoreNulls);
                list.args.pop();
            }
            1
        }
        "nth_value" => 2,
        "lag" | "lead" => 3,
        _ => usize::MAX,
    };
    if list.args.len() > most_arguments {
        return Err(Error::unsupported(format!("`{name}` with these {} arguments", list.args.len())));
    }
    Ok(())
}

/// The names that a call of `named_struct` gives its members.
pub(super) fn member_names(function: &mut Function) -> impl Iterator<Item = &mut String> {
    let arguments = match &mut function.args {
        FunctionArguments::List(list) if function.name.to_string().eq_ignore_ascii_case("named_struct") => {
            &mut list.args[..]
        }
        _ => &mut [],
    };
    arguments.iter_mut().step_by(2).filter_map(|key| match key {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Value(ValueWithSpan {
            value: Value::SingleQuotedString(name),
            ..
        }))) => Some(name),
        _ => None,
    })
}

/// Moves a call's `OVER` and `FILTER` to the aggregate that it stands for.
fn with_clauses_of(written: &Function, name: &str, mut expansion: Expr) -> Result<Expr> {
    let is_plain = |list: &FunctionArgumentList| list.duplicate_treatment.is_none() && list.clauses.is_empty();
    let has_modifiers = matches!(&written.args, FunctionArguments::List(list) if !is_plain(list))
        || written.null_treatment.is_some()
        || !written.within_group.is_empty();
    if !has_modifiers && written.over.is_none() && written.filter.is_none() {
        return Ok(expansion);
    }
    if let (Expr::Nested(inner), false) = (&mut expansion, has_modifiers)
        && let Expr::Function(aggregate @ Function { filter: None, .. }) = &mut **inner
    {
        aggregate.over = written.over.clone();
        aggregate.filter = written.filter.clone();
        return Ok(expansion);
    }
    Err(Error::unsupported(format!("`{name}` with DISTINCT, FILTER, OVER or a like clause")))
}

fn call(name: &str, arguments: Vec<Expr>) -> Expr {
    let args = arguments.into_iter().map(|value| FunctionArg::Unnamed(FunctionArgExpr::Expr(value))).collect();
    Expr::Function(Function {
        name: ObjectName::from(vec![Ident::with_quote('`', name)]),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList { duplicate_treatment: None, args, clauses: Vec::new() }),
        filter: None,
        null_treatment: None,
        over: None,
        within_group: Vec::new(),
    })
}
