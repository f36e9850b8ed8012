//! `GROUP BY`, with `ROLLUP` and `CUBE` written out as grouping sets.

use serac_core::ErrorKind;

use super::Parser;
use super::expression::expression;
use super::words::{list, list_or_none, separated};
use crate::syntax::ast::{Expr, Grouping};
use crate::{Error, Result};

const MAX_SETS: usize = 4096;
const ANALYTICS: [&str; 3] = ["ROLLUP (", "CUBE (", "GROUPING SETS ("];

type Sets = Vec<Vec<usize>>;

pub(super) fn grouping(parser: &mut Parser<'_>) -> Result<Grouping> {
    let mut keys = Vec::new();
    let mut has_sets = false;
    let elements = separated(parser, ",", |parser| match parser.is_any_ahead(0, &ANALYTICS) {
        true => {
            has_sets = true;
            analytics(parser, &mut keys)
        }
        false => Ok(vec![vec![key(parser, &mut keys)?]]),
    })?;
    let each: Sets = (0..keys.len()).map(|index| vec![index]).collect();
    let sets = match parser.any_of(&["WITH ROLLUP", "WITH CUBE"]) {
        Some("WITH ROLLUP") => Some(rollup(&each)),
        Some(_) => Some(cube(&each)?),
        None if parser.at("GROUPING SETS") => Some(analytics(parser, &mut keys)?),
        None => has_sets.then(|| product(elements)).transpose()?,
    };
    Ok(Grouping { keys, sets })
}

fn key(parser: &mut Parser<'_>, keys: &mut Vec<Expr>) -> Result<usize> {
    keys.push(expression(parser)?);
    Ok(keys.len() - 1)
}

fn set(parser: &mut Parser<'_>, keys: &mut Vec<Expr>) -> Result<Vec<usize>> {
    if parser.at("(") && parser.is_any_ahead(parser.past_parentheses(0), &[",", ")"]) {
        return list_or_none(parser, |parser| key(parser, keys));
    }
    Ok(vec![key(parser, keys)?])
}

fn analytics(parser: &mut Parser<'_>, keys: &mut Vec<Expr>) -> Result<Sets> {
    match parser.any_of(&["ROLLUP", "CUBE", "GROUPING SETS"]) {
        Some("ROLLUP") => Ok(rollup(&list(parser, |parser| set(parser, keys))?)),
        Some("CUBE") => cube(&list(parser, |parser| set(parser, keys))?),
        _ => {
            let element = |parser: &mut Parser<'_>| match parser.is_any_ahead(0, &ANALYTICS) {
                true => parser.nested(|parser| analytics(parser, keys)),
                false => Ok(vec![set(parser, keys)?]),
            };
            product([list(parser, element)?.concat()])
        }
    }
}

fn rollup(parts: &Sets) -> Sets {
    (0..=parts.len()).rev().map(|count| parts[..count].concat()).collect()
}

fn cube(parts: &Sets) -> Result<Sets> {
    product(parts.iter().map(|part| vec![part.clone(), Vec::new()]))
}

/// Every way to take one set of each.
fn product(factors: impl IntoIterator<Item = Sets>) -> Result<Sets> {
    factors.into_iter().try_fold(vec![Vec::new()], |so_far, factor| {
        if so_far.len() * factor.len() > MAX_SETS {
            return Err(Error::new(ErrorKind::Limit, format!("a query can have at most {MAX_SETS} grouping sets")));
        }
        Ok(so_far.iter().flat_map(|first| factor.iter().map(|next| [&first[..], next].concat())).collect())
    })
}
