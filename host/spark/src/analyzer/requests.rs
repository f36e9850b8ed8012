//! The tables that a statement names. They are loaded by the caller, which may have to wait for a catalog.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::{Analyzer, Constant, generators};
use crate::relation::Relation;
use crate::settings::{Saved, View};
use crate::syntax::Parsed;
use crate::syntax::ast::{CreateFunction, Form, Name, Query, Statement, TableReference, Version};
use crate::{Error, Result};

/// A table, or a call of a table function, for the caller to find.
pub struct Request {
    pub name: Name,
    pub arguments: Option<Vec<Constant>>,
    /// The arguments that are given as `name => value`.
    pub named: Vec<(String, Constant)>,
    pub version: Option<Version<Constant>>,
    /// Where a short name is looked up.
    pub catalog: String,
    pub namespace: String,
    pending: Pending,
}

pub enum Found {
    Rows(Relation),
    View(View),
}

struct Pending {
    reference: Arc<TableReference>,
    /// The view or the function that it stands in.
    within: Option<Arc<Saved>>,
    is_in_stored_view: bool,
}

pub(super) struct LoadedView {
    pub view: View,
    pub query: Query,
}

pub(super) struct Routine {
    pub saved: Saved,
    pub definition: CreateFunction,
}

#[derive(Clone)]
pub(super) enum Resolved {
    Rows(Relation),
    View(Arc<LoadedView>),
}

#[derive(Default)]
pub(super) struct Tables {
    pending: VecDeque<Pending>,
    /// By the reference's address. The reference is kept, so that no other gets that address.
    resolved: HashMap<usize, (Arc<TableReference>, Resolved)>,
    views: HashMap<Name, Arc<LoadedView>>,
    pub analyzed_views: HashMap<Name, Relation>,
    pub routines: HashMap<String, Arc<Routine>>,
}

impl Tables {
    pub fn get(&self, reference: &Arc<TableReference>) -> Option<Resolved> {
        self.resolved.get(&(Arc::as_ptr(reference) as usize)).map(|(_, resolved)| resolved.clone())
    }
}

impl Pending {
    fn blame(&self, error: Error) -> Error {
        let error = error.at(self.reference.at);
        self.within.as_ref().map_or(error.clone(), |saved| saved.sql.point_at(error))
    }
}

impl Request {
    pub fn is_in_stored_view(&self) -> bool {
        self.pending.is_in_stored_view
    }

    /// Says where the name stands.
    pub fn blame(&self, error: Error) -> Error {
        self.pending.blame(error)
    }
}

impl Analyzer {
    /// Notes what a statement names.
    pub fn load<T>(&mut self, parsed: &Parsed<T>) -> Result<()> {
        self.load_within(parsed, None, false)
    }

    #[recursive::recursive]
    fn load_within<T>(
        &mut self,
        parsed: &Parsed<T>,
        within: Option<Arc<Saved>>,
        is_in_stored_view: bool,
    ) -> Result<()> {
        let pending = |reference: &Arc<TableReference>| Pending {
            reference: reference.clone(),
            within: within.clone(),
            is_in_stored_view,
        };
        self.tables.pending.extend(parsed.tables.iter().map(pending));
        self.note_calls(parsed, within.as_deref(), is_in_stored_view);
        let in_from = parsed.tables.iter().filter(|table| table.arguments.is_some());
        let called = in_from.map(|table| table.name.join(".").to_lowercase()).chain(parsed.functions.iter().cloned());
        for name in &called.filter(|_| !is_in_stored_view).collect::<Vec<_>>() {
            let Some(saved) =
                self.settings.functions.get(name).filter(|_| !self.tables.routines.contains_key(name)).cloned()
            else {
                continue;
            };
            let Parsed { tree, tables, functions, has_parameters } = saved.sql.parse()?;
            let Statement::CreateFunction(definition) = tree else {
                return Err(Error::internal("a function has no definition"));
            };
            self.tables.routines.insert(name.clone(), Arc::new(Routine { saved: saved.clone(), definition }));
            self.load_within(&Parsed { tree: (), tables, functions, has_parameters }, Some(saved.into()), false)?;
        }
        Ok(())
    }

    /// Whether the statement has named a temporary view or function.
    pub fn uses_temporary(&self) -> bool {
        !self.tables.routines.is_empty()
            || self.externals.has_temporary()
            || self.tables.views.values().any(|loaded| loaded.view.is_temporary())
    }

    pub fn next_request(&mut self) -> Result<Option<Request>> {
        while let Some(pending) = self.tables.pending.pop_front() {
            let TableReference { name, arguments, namesakes, .. } = &*pending.reference;
            let own_name = name.join(".").to_lowercase();
            let is_own = match arguments {
                Some(_) => {
                    own_name == "range" || generators::exists(&own_name) || self.tables.routines.contains_key(&own_name)
                }
                None => self.environment.case.position(&name.join("."), namesakes).is_some(),
            };
            let may_be_temporary = name.len() == 1 && arguments.is_none() && !pending.is_in_stored_view;
            match self.settings.views.get(&own_name).filter(|_| may_be_temporary) {
                _ if is_own => {}
                Some(view) => self.resolve(&pending, Found::View(view.clone()))?,
                None => return self.request(pending).map(Some),
            }
        }
        Ok(None)
    }

    fn request(&mut self, pending: Pending) -> Result<Request> {
        let reference = pending.reference.clone();
        let mut argument = |written| self.argument(written).map_err(|error| pending.blame(error));
        let mut arguments = reference.arguments.as_ref().map(|_| Vec::new());
        let mut named = Vec::new();
        for written in reference.arguments.iter().flatten() {
            match &written.form {
                Form::Named(name, value) => named.push((name.clone(), argument(value)?)),
                _ => arguments.get_or_insert_default().push(argument(written)?),
            }
        }
        let version = match &reference.version {
            Some(Version::Named(written)) => Some(Version::Named(argument(written)?)),
            Some(Version::Time(written)) => Some(Version::Time(argument(written)?)),
            None => None,
        };
        let around = pending.within.as_deref();
        let catalog = around.map_or(&self.settings.catalog, |saved| &saved.catalog).clone();
        let namespace = around.map_or(&self.settings.namespace, |saved| &saved.namespace).clone();
        Ok(Request { name: reference.name.clone(), arguments, named, version, catalog, namespace, pending })
    }

    pub fn supply(&mut self, request: &Request, found: Found) -> Result<()> {
        self.resolve(&request.pending, found)
    }

    fn resolve(&mut self, pending: &Pending, found: Found) -> Result<()> {
        let resolved = match found {
            Found::Rows(rows) => Resolved::Rows(rows),
            Found::View(_) if pending.reference.version.is_some() => {
                return Err(pending.blame(Error::invalid("only a table has versions")));
            }
            Found::View(view) => Resolved::View(self.load_view(view)?),
        };
        self.tables.resolved.insert(Arc::as_ptr(&pending.reference) as usize, (pending.reference.clone(), resolved));
        Ok(())
    }

    fn load_view(&mut self, view: View) -> Result<Arc<LoadedView>> {
        if let Some(known) = self.tables.views.get(&view.name) {
            return Ok(known.clone());
        }
        let parsed = view.query.sql.query().map_err(|error| view.blame(error))?;
        self.load_within(&parsed, Some(view.query.clone().into()), !view.is_temporary())?;
        let loaded = Arc::new(LoadedView { view, query: parsed.tree });
        self.tables.views.insert(loaded.view.name.clone(), loaded.clone());
        Ok(loaded)
    }
}
