//! Finding the source rows that a job fails on.
//!
//! Each row carries the origin that it came from. A job that finds new failures goes on to find more, and then fails as
//! a whole. It is run again without those origins, so a row is never partly applied, and `latest` never prefers it.

mod decider;

use std::sync::Arc;

use serac_spark::{Column, Output, Relation};

use self::decider::Blaming;
use crate::{Failures, Job, Merge, Step};

impl Job {
    /// From now on, failures go to `failures`. `origins` are columns that nodes of the job's queries make.
    pub fn blame(&mut self, origins: &[Column], failures: &Arc<Failures>) {
        self.failures = Some(failures.clone());
        for step in &mut self.steps {
            match step {
                Step::Append(append) => {
                    if let Some((_, number)) = trace(&mut append.query, origins, failures) {
                        append.decider = Blaming::around(&append.decider, number, failures);
                    }
                }
                Step::Merge(merge) => merge.blame(origins, failures),
                Step::Load(_) | Step::Edit(_) | Step::Rewrite { .. } => {}
            }
        }
    }
}

impl Merge {
    pub fn blame(&mut self, origins: &[Column], failures: &Arc<Failures>) {
        let Some((origin, number)) = trace(&mut self.source, origins, failures) else { return };
        self.decider = Blaming::around(&self.decider, number, failures);
        let keys = self.join.keys.iter_mut().map(|key| &mut key.source);
        for formula in keys.chain(&mut self.join.residual).chain(&mut self.order) {
            formula.guard(&origin, number, &failures.report());
        }
    }
}

/// Adds the rows' origins as a last column, and returns that with its number.
fn trace(query: &mut Relation, origins: &[Column], failures: &Arc<Failures>) -> Option<(Column, usize)> {
    let (plan, origin) = query.plan.traced(origins, &failures.report());
    query.plan = plan;
    query.outputs.push(Output::of(origin.as_ref()?));
    origin.map(|origin| (origin, query.outputs.len() - 1))
}
