//! The origins that have failed, over all passes of a job.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serac_core::lock;
use serac_spark::expr::Report;
use serac_spark::{Error, Result};

use crate::Rejects;

const LATENESS: &str = "keep_events";
/// A trap's backtrace would be kept for each row.
const REASON_BYTES: usize = 1000;

/// Which failures a job goes on past.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Tolerance {
    Nothing,
    LateEvents,
    Everything,
}

type Reasons = HashMap<i64, Box<str>>;

#[derive(Debug)]
pub struct Failures {
    tolerance: Tolerance,
    max: Option<u64>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// Of earlier passes.
    known: Arc<Reasons>,
    new: Reasons,
    /// The first that was not tolerated.
    fatal: Option<(i64, Error)>,
}

/// The error for a change event that is older than its target remembers.
pub fn too_late(message: String) -> Error {
    let mut error = Error::bad_value(message);
    error.details.subject.limit = Some(LATENESS.into());
    error
}

impl Failures {
    pub fn new(tolerance: Tolerance, max: Option<u64>) -> Arc<Self> {
        Arc::new(Self { tolerance, max, state: Mutex::default() })
    }

    pub fn report(self: &Arc<Self>) -> Report {
        let failures = self.clone();
        Arc::new(move |origin, error| failures.add(origin, error))
    }

    pub(crate) fn add(&self, origin: i64, error: Error) -> Result<()> {
        let is_tolerated = match self.tolerance {
            Tolerance::Nothing => false,
            Tolerance::LateEvents => error.details.subject.limit.as_deref() == Some(LATENESS),
            Tolerance::Everything => true,
        };
        let mut state = lock(&self.state);
        if !is_tolerated {
            state.fatal.get_or_insert((origin, error.clone()));
            return Err(error);
        }
        let reason = &error.message[..error.message.floor_char_boundary(REASON_BYTES)];
        state.new.entry(origin).or_insert_with(|| reason.trim_end().into());
        Rejects::check_count(self.max, (state.known.len() + state.new.len()) as u64, || Some(reason.into()))
    }

    /// Whether this pass is already of no use, but for the failures that it finds.
    pub(crate) fn has_new(&self) -> bool {
        !lock(&self.state).new.is_empty()
    }

    /// Ends a pass, and says whether it found any that the next must leave out.
    pub fn settle(&self) -> bool {
        let mut state = lock(&self.state);
        let new = std::mem::take(&mut state.new);
        let before = state.known.len();
        Arc::make_mut(&mut state.known).extend(new);
        // It may have followed from the NULL that stood in for another failure.
        let has_grown = state.known.len() > before;
        state.fatal.take_if(|_| has_grown);
        has_grown
    }

    /// The reasons of earlier passes, by origin.
    pub fn known(&self) -> Arc<Reasons> {
        lock(&self.state).known.clone()
    }

    pub fn fatal(&self) -> Option<(i64, Error)> {
        lock(&self.state).fatal.clone()
    }
}
