//! A view's query, under the columns that the view was made with.

use std::sync::Arc;

use super::Analyzer;
use super::requests::LoadedView;
use crate::cast::loses_nothing;
use crate::expr::Column;
use crate::functions::Environment;
use crate::relation::{Output, Relation};
use crate::settings::{Saved, View, ViewColumn};
use crate::syntax::ast::CreateView;
use crate::syntax::parse_schema;
use crate::time::Zone;
use crate::types::Type;
use crate::{Error, Result};

const MAX_NESTED_VIEWS: usize = 100;
const MAX_EXPANSIONS: usize = 20_000;

impl View {
    pub(super) fn blame(&self, error: Error) -> Error {
        self.query.sql.point_at(error).context(format!("view `{}`", self.name.join(".")))
    }
}

/// Whether the one type holds all of the other's values.
fn widens(from: &Type, to: &Type) -> bool {
    if from.is_nested() && crate::cast::can_cast(from, to) && to.is_nested() {
        return from.parts().iter().zip(to.parts()).all(|(from, to)| widens(from, to));
    }
    *from == Type::Null
        || loses_nothing(from, to)
        || (matches!(from, Type::Uuid) && *to == Type::String)
        || matches!((from, to), (Type::Fixed(_), Type::Binary))
}

impl Analyzer {
    /// Works on the text of a view or a function, which sees nothing of the statement that uses it.
    pub(super) fn within<T>(
        &mut self,
        name: String,
        saved: &Saved,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.expanding.contains(&name) {
            return Err(Error::invalid(format!("{name} uses itself")));
        }
        self.expansions += 1;
        if self.expanding.len() == MAX_NESTED_VIEWS || self.expansions > MAX_EXPANSIONS {
            return Err(Error::limit("expansions", "views or functions are nested too deeply"));
        }
        let own = Environment {
            zone: saved.zone.as_deref().and_then(Zone::parse).unwrap_or(self.environment.zone),
            zone_name: saved.zone.clone().unwrap_or_else(|| self.environment.zone_name.clone()),
            ..(*self.environment).clone()
        };
        let environment = std::mem::replace(&mut self.environment, Arc::new(own));
        let scope = std::mem::take(&mut self.scope);
        let outer_scopes = std::mem::take(&mut self.outer_scopes);
        let common_tables = std::mem::take(&mut self.common_tables);
        let expanded = self.expanded.replace(saved.clone());
        self.expanding.push(name);
        let result = work(self);
        self.expanding.pop();
        self.expanded = expanded;
        self.environment = environment;
        self.scope = scope;
        self.outer_scopes = outer_scopes;
        self.common_tables = common_tables;
        result
    }

    pub(super) fn view(&mut self, LoadedView { view, query }: &LoadedView) -> Result<Relation> {
        if let Some(known) = self.tables.analyzed_views.get(&view.name) {
            return Ok(known.fresh());
        }
        let was_in_stored_view = std::mem::replace(&mut self.is_in_stored_view, !view.is_temporary());
        let rows = self.within(format!("view `{}`", view.name.join(".")), &view.query, |analyzer| {
            analyzer.query(query).and_then(|rows| analyzer.as_view(view, &rows)).map_err(|error| view.blame(error))
        });
        self.is_in_stored_view = was_in_stored_view;
        let rows = rows?.qualified(&view.name);
        self.tables.analyzed_views.insert(view.name.clone(), rows.clone());
        Ok(rows.fresh())
    }

    /// Its tables may have changed since. Columns are found by their names then, or else by position.
    fn as_view(&self, view: &View, rows: &Relation) -> Result<Relation> {
        let given: Vec<_> = rows.visible().collect();
        let by_name = |column: &ViewColumn| {
            let name = column.source.as_ref().unwrap_or(&column.name);
            let mut named = given.iter().copied().filter(|output| self.environment.case.same(&output.name, name));
            named.next().filter(|_| named.next().is_none())
        };
        let changed = |problem: String| Error::invalid(problem).advise("replace the view");
        let sources = match view.columns.iter().map(by_name).collect::<Option<Vec<_>>>() {
            Some(named) if view.columns.iter().all(|column| column.source.is_some()) || given.len() != named.len() => {
                named
            }
            _ if given.len() == view.columns.len() => given,
            _ => return Err(changed("its query no longer has the view's columns".into())),
        };
        let mut columns = Vec::new();
        for (own, source) in view.columns.iter().zip(sources) {
            let stored = parse_schema(&own.data_type)?;
            let present = source.column.data_type();
            if !widens(present, &stored) {
                return Err(changed(format!(
                    "`{}` was {stored} when the view was made, and is {present} now",
                    own.name
                )));
            }
            columns.push((Column::new(&own.name, stored.clone()), self.cast(&source.expr(), &stored)?));
        }
        Ok(rows.plan.project(columns).shared().into())
    }

    /// The view that a statement makes of its query's rows.
    pub fn define_view(&self, name: Vec<String>, create: &CreateView, rows: &Relation) -> Result<View> {
        if self.tables.analyzed_views.keys().any(|used| used.join(".").to_lowercase() == name.join(".").to_lowercase())
        {
            return Err(Error::invalid(format!("view `{}` would use itself", name.join("."))));
        }
        let outputs: Vec<&Output> = rows.visible().collect();
        if !create.columns.is_empty() && create.columns.len() != outputs.len() {
            return Err(Error::invalid(format!(
                "the view names {} columns, and its query has {}",
                create.columns.len(),
                outputs.len()
            )));
        }
        let mut columns: Vec<ViewColumn> = Vec::new();
        for (index, output) in outputs.into_iter().enumerate() {
            let name = create.columns.get(index).map_or(output.heading.to_string(), |(name, _)| name.clone());
            if columns.iter().any(|earlier| self.environment.case.same(&earlier.name, &name)) {
                return Err(Error::invalid(format!("the view has two columns named `{name}`")));
            }
            columns.push(ViewColumn {
                name,
                source: Some(output.name.to_string()),
                data_type: output.column.data_type().to_string(),
            });
        }
        Ok(View { name, query: self.settings.save(create.query.clone()), columns })
    }
}
