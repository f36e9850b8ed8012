//! Paths into JSON: those of `get_json_object`, and `column:path`.

use super::tree::Json;
use super::{PICKING, unquoted};
use crate::Result;
use crate::expr::Expr;
use crate::functions::Call;
use crate::syntax::ast::PathStep as Step;
use crate::types::Type;
use crate::types::coercion::Want;

/// As in `$.a['b'][0][*]`. `None` matches nothing.
pub fn parse(path: &str) -> Option<Vec<Step>> {
    let mut rest = path.trim_start().strip_prefix('$')?;
    let mut steps = Vec::new();
    while !rest.trim_start().is_empty() {
        rest = rest.trim_start();
        let (step, after) = if let Some(quoted) = rest.strip_prefix("['") {
            let (name, after) = quoted.split_once("']").filter(|(name, _)| !name.contains(['\'', '?']))?;
            (Step::Key(name.trim_start().into()), after)
        } else if let Some(bracketed) = rest.strip_prefix('[') {
            let (inside, after) = bracketed.split_once(']')?;
            let index = || inside.trim().parse().ok().filter(|_| !inside.contains('+')).map(Step::Index);
            (if inside.trim() == "*" { Step::Each } else { index()? }, after)
        } else {
            let dotted = rest.strip_prefix('.')?.trim_start();
            let (name, after) = dotted.split_at(dotted.find(['.', '[']).unwrap_or(dotted.len()));
            (Step::Key(name.into()), after)
        };
        steps.push(Some(step).filter(|step| !matches!(step, Step::Key(name) if name.is_empty() || name == "*"))?);
        rest = after;
    }
    Some(steps)
}

/// How Spark writes what it finds, which depends on the wildcards before it.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Style {
    Raw,
    Quoted,
    Flattened,
}

pub fn select(json: &Json<'_>, steps: &[Step]) -> Option<String> {
    find(json, steps, Style::Raw).pop()
}

#[recursive::recursive]
fn find(json: &Json<'_>, steps: &[Step], style: Style) -> Vec<String> {
    let in_each =
        |items: &[Json<'_>], steps, style| items.iter().flat_map(|item| find(item, steps, style)).collect::<Vec<_>>();
    let listed = |found: Vec<String>| if found.is_empty() { found } else { vec![format!("[{}]", found.join(","))] };
    match (json, steps) {
        (Json::Text(text), []) if style == Style::Raw => vec![text.to_string()],
        (Json::Array(items), []) if style == Style::Flattened => in_each(items, steps, style),
        (_, []) => vec![json.to_string()],
        (Json::Object(entries), [Step::Key(name), rest @ ..]) => {
            let named = entries.iter().filter(|(key, value)| key == name && *value != Json::Null);
            named.map(|(_, value)| find(value, rest, style)).find(|found| !found.is_empty()).unwrap_or_default()
        }
        (Json::Array(items), [Step::Each, Step::Each, rest @ ..]) => listed(in_each(items, rest, Style::Flattened)),
        (Json::Array(items), [Step::Each, rest @ ..]) => {
            let found = in_each(items, rest, if style == Style::Raw { Style::Quoted } else { style });
            if found.len() == 1 && style != Style::Quoted { found } else { listed(found) }
        }
        (Json::Array(items), [Step::Index(index), rest @ ..]) => {
            let style = if rest.first() == Some(&Step::Each) { Style::Quoted } else { style };
            items.get(*index).map(|item| find(item, rest, style)).unwrap_or_default()
        }
        _ => Vec::new(),
    }
}

/// `column:path`, as Databricks has it for text.
pub fn json_path(call: Call<'_>, steps: Vec<Step>) -> Result<Expr> {
    let call = call.takes(&[Want::Text])?.defaulting(1, Expr::text(format!("{steps:?}")));
    call.gives(Type::String, move |row| {
        Ok(Json::parse(row[0].text(), PICKING).and_then(|json| unquoted(&follow(json, &steps))).into())
    })
}

#[recursive::recursive]
fn follow<'a>(json: Json<'a>, steps: &[Step]) -> Json<'a> {
    let Some((step, rest)) = steps.split_first() else { return json };
    let found = match (json, step) {
        (Json::Array(items), Step::Each) => {
            return Json::Array(items.into_iter().map(|item| follow(item, rest)).collect());
        }
        (Json::Array(items), Step::Index(index)) => items.into_iter().nth(*index),
        (Json::Object(entries), Step::Key(name)) => {
            entries.into_iter().find(|(key, _)| key == name).map(|(_, value)| value)
        }
        (Json::Object(entries), Step::Name(name)) => {
            let index = serac_core::names::Case::Insensitive.position(name, entries.iter().map(|(key, _)| key));
            index.and_then(|index| entries.into_iter().nth(index)).map(|(_, value)| value)
        }
        _ => None,
    };
    found.map_or(Json::Null, |found| follow(found, rest))
}
