//! Keeping bad source rows from a task's logic: those that fail an expectation, and those that the logic has failed on.
//!
//! A row's origin is the digest of its values, so equal rows stand or fall together, in any scan and any order.

mod bad_rows;
mod retried;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{AsArray, BooleanArray};
use arrow::datatypes::Int64Type;
use serac_merge::{Failures, Job};
use serac_source::iceberg::feed::CHANGE_TYPE;
use serac_source::{FILE, POSITION};
use serac_spark::expr::{Function, digest};
use serac_spark::plan::kept;
use serac_spark::{Column, Error, Expr, Found, Output, Plan, Relation, Request, Result, Type};

pub use self::bad_rows::Unmet;
pub use self::retried::Retried;
use crate::Binder;
use crate::binder::adds_a_row;

#[derive(Clone, Debug, Default)]
pub struct Screen {
    /// Conditions, by their names.
    pub expectations: Arc<BTreeMap<String, String>>,
    /// Whether a row that fails one is left out. Otherwise it fails the run.
    pub sets_aside: bool,
    /// Whether the rows of a feed that remove a row meet all expectations.
    pub spares_removals: bool,
    pub failures: Option<Arc<Failures>>,
    /// Rows that stand in place of the interval's.
    pub retried: Option<Retried>,
}

/// The source's rows as they come.
#[derive(Clone)]
pub(super) struct Screened {
    rows: Relation,
    /// For each expectation, whether a row meets it. It is never NULL.
    meets: Vec<Expr>,
    /// What a statement that tracks nothing calls them.
    name: Vec<String>,
    is_interval: bool,
}

impl Screen {
    pub(crate) fn changes_rows(&self) -> bool {
        self.failures.is_some() || self.retried.is_some() || (self.sets_aside && !self.expectations.is_empty())
    }

    fn is_active(&self) -> bool {
        !self.expectations.is_empty() || self.failures.is_some()
    }
}

impl Screened {
    fn origin(&self) -> Expr {
        digest(&self.rows.outputs.iter().map(|output| output.column.clone()).collect::<Vec<_>>())
    }
}

impl Binder {
    /// The rows that may pass, in the same columns.
    pub(crate) fn screen(&mut self, mut rows: Relation, name: &[String], is_interval: bool) -> Result<Plan> {
        let all = rows.plan.clone();
        if !self.screen.is_active() {
            return Ok(all);
        }
        rows.outputs.retain(|output| ![FILE, POSITION].contains(&&*output.name));
        let meets = self.meets(&rows.outputs)?;
        let screened = Screened { rows, meets, name: name.into(), is_interval };

        let mut passing = if self.screen.sets_aside { all.filter(screened.meets.clone()) } else { all.clone() };
        if let Some(failures) = &self.screen.failures {
            let origin = Column::new("__origin", Type::BigInt);
            passing = passing.extend(vec![(origin.clone(), screened.origin())]);
            passing = passing.filter([has_failed(origin.expr(), failures).negated()]);
            self.origins.push(origin);
        }
        // The whole source has had its earlier rows judged, each in its own interval.
        if self.screened.as_ref().is_none_or(|known| is_interval && !known.is_interval) {
            self.screened = Some(screened);
        }
        Ok(passing.project(all.columns().iter().map(kept)))
    }

    /// The source of a statement that tracks nothing is the first table that it reads, other than its target.
    pub(crate) fn screen_if_first(&mut self, request: &Request, found: Found) -> Result<Found> {
        let is_named = |name: &[String]| self.scope.case.same(&name.join("."), &request.name.join("."));
        let is_source = self.tracked.is_none()
            && !is_named(&self.written)
            && self.screened.as_ref().is_none_or(|first| is_named(&first.name) && request.arguments.is_none());
        match found {
            Found::Rows(rows) if is_source => {
                let plan = self.screen(rows.clone(), &request.name, false)?;
                Ok(Found::Rows(Relation { plan, ..rows }))
            }
            other => Ok(other),
        }
    }

    fn meets(&self, columns: &[Output]) -> Result<Vec<Expr>> {
        let change_type = columns.iter().find(|column| &*column.name == CHANGE_TYPE);
        let is_spared = change_type.filter(|_| self.screen.spares_removals).map(|it| adds_a_row(&it.expr()).negated());
        let meets = |(name, text): (&String, &String)| {
            let condition = self.condition(text, columns).map_err(|error| error.context(format!("`expect.{name}`")))?;
            let holds = condition.or_null().or_else(&Expr::boolean(false));
            Ok(Expr::any(is_spared.clone().into_iter().chain([holds])))
        };
        self.screen.expectations.iter().map(meets).collect()
    }

    /// A condition that a task's spec gives.
    pub(crate) fn condition(&self, text: &String, columns: &[Output]) -> Result<Expr> {
        let condition = self.terms(std::slice::from_ref(text), columns)?.remove(0);
        match condition.data_type() {
            _ if condition.is_volatile() => Err(Error::unsupported("a random value here")),
            Type::Boolean => Ok(condition),
            other => Err(Error::invalid(format!("it must be a condition, and is of type {other}"))),
        }
    }

    /// Whether each run judges all of the source's rows, and not only the new ones.
    pub fn reads_only_whole(&self) -> bool {
        self.reads_whole && !self.reads_interval()
    }

    pub fn check_screen(&self) -> Result<()> {
        if self.screened.is_none() && !self.screen.expectations.is_empty() {
            let error = Error::invalid("`expect` is about the rows of a source, and the task reads none");
            return Err(error.advise("in place of COPY INTO, use a task that tracks the files"));
        }
        Ok(())
    }

    /// Has the job look for the source rows that it fails on, if the screen is to learn of them.
    pub fn blame(&self, job: &mut Job) {
        if let Some(failures) = &self.screen.failures {
            job.blame(&self.origins, failures);
        }
    }
}

fn has_failed(origin: Expr, failures: &Failures) -> Expr {
    let known = failures.known();
    if known.is_empty() {
        return Expr::boolean(false);
    }
    let function = Function::of_arrays("has_failed", move |arguments, rows| {
        let origins = arguments[0].to_array(rows)?;
        let origins = origins.as_primitive::<Int64Type>();
        Ok(Arc::new(BooleanArray::from_unary(origins, |origin| known.contains_key(&origin))))
    });
    function.call(vec![origin], Type::Boolean)
}
