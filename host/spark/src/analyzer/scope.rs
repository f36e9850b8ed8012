//! What the names in an expression stand for.

use std::sync::Arc;

use serac_core::ErrorKind;
use serac_core::names::{Case, suggestion};

use super::Analyzer;
use super::definitions::Definitions;
use crate::aggregates::Aggregate;
use crate::expr::{Column, Expr};
use crate::relation::Output;
use crate::syntax::ast::Over;
use crate::{Error, Result};

const MAX_LISTED_COLUMNS: usize = 20;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Clause {
    /// Also `QUALIFY` and `ORDER BY`.
    Select,
    Having,
    /// It takes neither aggregates nor windows. The words say where that is.
    Other(&'static str),
}

impl Default for Clause {
    fn default() -> Self {
        Self::Other("here")
    }
}

#[derive(Default)]
pub(super) struct Scope {
    pub clause: Clause,
    /// A name is looked for in each in turn.
    pub layers: Vec<Vec<Output>>,
    /// What an aggregate's arguments can name.
    pub input: Vec<Output>,
    /// Of the lambdas around the expression, the innermost last.
    pub parameters: Vec<Output>,
    pub windows: Vec<(String, Arc<Over>)>,
    pub aggregates: Vec<(Column, Aggregate)>,
    /// The calls of `grouping` and `grouping_id`, with their arguments.
    pub groupings: Vec<(Column, Vec<Expr>)>,
    /// In `HAVING`, the keys that are computed, by how they are written.
    pub written_keys: Vec<(String, Expr)>,
    pub definitions: Definitions,
}

impl Scope {
    pub fn enter(&mut self, clause: Clause, layers: Vec<Vec<Output>>) {
        self.clause = clause;
        self.layers = layers;
    }

    pub fn has(&self, column: &Column) -> bool {
        let mut named = self.input.iter().chain(self.layers.iter().flatten()).chain(&self.parameters);
        self.definitions.has(column) || named.any(|output| output.column == *column)
    }
}

impl Output {
    pub(super) fn is_named(&self, name: &str, lower_case: &str, case: Case) -> bool {
        if case == Case::Sensitive { *self.name == *name } else { *self.lower_case == *lower_case }
    }

    pub(super) fn is_of(&self, qualifier: &[String], case: Case) -> bool {
        qualifier.len() <= self.qualifier.len()
            && qualifier.iter().rev().zip(self.qualifier.iter().rev()).all(|(a, b)| case.same(a, b))
    }

    fn full_name(&self) -> String {
        self.qualifier.last().map_or(self.name.to_string(), |table| format!("{table}.{}", self.name))
    }
}

/// The column that a name begins with, and how many of its parts that takes. The longest qualifier wins.
pub(super) fn find<'a>(outputs: &'a [Output], parts: &[String], case: Case) -> Result<Option<(&'a Output, usize)>> {
    for (length, name) in parts.iter().enumerate().rev() {
        let lower_case = name.to_lowercase();
        let named = outputs
            .iter()
            .filter(|output| output.is_named(name, &lower_case, case) && output.is_of(&parts[..length], case));
        let mut found: Vec<_> = named.filter(|output| !output.is_hidden || output.is_metadata || length > 0).collect();
        found.sort_by_key(|output| output.is_hidden);
        let Some(first) = found.first() else { continue };
        if found.iter().any(|other| other.column != first.column && other.is_hidden == first.is_hidden) {
            let is_in_one_table = found.iter().all(|other| other.qualifier == first.qualifier);
            let advice =
                if is_in_one_table { "its query has two of that name" } else { "put its table's name before it" };
            let name = [&parts[..length], &[first.heading.to_string()]].concat().join(".");
            return Err(Error::invalid(format!("the column `{name}` is ambiguous; {advice}")));
        }
        return Ok(Some((first, length + 1)));
    }
    Ok(None)
}

impl Analyzer {
    fn scopes(&self) -> impl Iterator<Item = &Scope> {
        [&self.scope].into_iter().chain(self.outer_scopes.iter().rev())
    }

    pub(super) fn layers(&self) -> impl Iterator<Item = &[Output]> {
        self.scopes().flat_map(|scope| scope.parameters.rchunks(1).chain(scope.layers.iter().map(Vec::as_slice)))
    }

    pub(super) fn find(&self, parts: &[String]) -> Result<Option<(&Output, usize)>> {
        self.layers().find_map(|layer| find(layer, parts, self.environment.case).transpose()).transpose()
    }

    /// A column, or a part of one.
    pub(super) fn name(&self, parts: &[String]) -> Result<Expr> {
        let Some((output, length)) = self.find(parts)? else { return self.unknown(parts) };
        let member = |value, name: &String| crate::functions::subscript(value, Expr::text(name), &self.environment);
        parts[length..].iter().try_fold(output.expr(), member)
    }

    fn unknown(&self, parts: &[String]) -> Result<Expr> {
        let whole = parts.join(".");
        // These functions need no parentheses.
        if ["current_date", "current_timestamp", "current_time", "current_user"]
            .contains(&whole.to_lowercase().as_str())
        {
            return self.call(&whole.to_lowercase(), Vec::new());
        }
        let case = self.environment.case;
        let (name, qualifier) = parts.split_last().map_or((&whole, parts), |split| split);
        let mut known: Vec<_> = self.layers().flatten().filter(|output| !output.is_hidden).collect();
        let elsewhere = known.iter().find(|output| case.same(&output.name, name)).map(|output| output.full_name());
        if known.iter().any(|output| output.is_of(qualifier, case)) {
            known.retain(|output| output.is_of(qualifier, case));
        }
        let mut advice = suggestion(name, known.iter().map(|output| &output.heading));
        if let (true, Some(elsewhere)) = (advice.is_empty() || !qualifier.is_empty(), elsewhere) {
            advice = format!(". Did you mean `{elsewhere}`?");
        } else if advice.is_empty() && !known.is_empty() {
            let names: Vec<_> = known.iter().take(MAX_LISTED_COLUMNS).map(|output| output.full_name()).collect();
            advice = format!(". The columns here are {}", names.join(", "));
        }
        Err(Error::new(ErrorKind::NotFound, format!("there is no column `{whole}`{advice}")).with_missing(name))
    }
}
