//! Running a task's logic until it has no bad row left, or until it can name the row that it fails on.

use serac_core::ErrorKind;
use serac_core::spec::OnError;
use serac_merge::{Failures, Tolerance};
use serac_sandbox::RunLog;
use serac_spark::{Error, Result};
use serac_sql::{Binder, Screen};

use crate::task::{RunOptions, Task, Track};

/// A pass finds all bad rows, but for those that another one hides, as a later row does under `latest`.
const MAX_PASSES: usize = 100;

pub(crate) struct Passes<'a> {
    log: Option<&'a RunLog>,
    pub screen: Screen,
    failed: usize,
    /// The error that the present pass is only to find the row for.
    unexplained: Option<Error>,
}

/// What is known of a pass that has failed.
pub(crate) struct FailedPass {
    pub binder: Binder,
    /// The names of the columns that identify a source row.
    pub key: Vec<String>,
    /// Whether another pass, on this machine, could trace its rows.
    pub is_traceable: bool,
}

impl<'a> Passes<'a> {
    pub fn new(task: &Task, options: &RunOptions, log: Option<&'a RunLog>) -> Self {
        let tolerance = match task.on_error {
            _ if task.rejects.is_none() => None,
            OnError::Fail if options.retry.is_none() => task.events().map(|_| Tolerance::LateEvents),
            _ => Some(Tolerance::Everything),
        };
        let screen = Screen {
            expectations: task.expectations.clone(),
            sets_aside: task.rejects.is_some(),
            spares_removals: task.track.as_ref().is_some_and(Track::reads_changes) && task.is_builtin("cdc"),
            failures: tolerance.map(|tolerance| Failures::new(tolerance, task.max_rejects)),
            retried: None,
        };
        Self { log, screen, failed: 0, unexplained: None }
    }

    pub fn only_explains(&self) -> bool {
        self.unexplained.is_some()
    }

    /// The outcome of a pass that has succeeded.
    pub fn accept<T>(self, done: T) -> Result<T> {
        self.unexplained.map_or(Ok(done), Err)
    }

    /// The error of a pass that could not be planned.
    pub fn refuse(&mut self, error: Error) -> Error {
        self.unexplained.take().unwrap_or(error)
    }

    /// `Ok` asks for another pass.
    pub async fn learn_from(&mut self, error: Error, pass: FailedPass) -> Result<()> {
        let is_of_a_row = error.is_of_a_row();
        let Some(failures) = &self.screen.failures else {
            if !is_of_a_row || !pass.is_traceable {
                return Err(error);
            }
            self.screen.failures = Some(Failures::new(Tolerance::Nothing, None));
            self.log.inspect(|log| log.close());
            self.unexplained = Some(error);
            return Ok(());
        };

        // The NULL that stands in for a failure may repeat a key.
        if (is_of_a_row || error.kind == ErrorKind::RepeatedKey) && failures.settle() {
            self.failed += 1;
            let advice = "each has hidden another, as under `latest`. Leave them out with `expect`";
            let endless = || {
                Error::limit(
                    "passes",
                    format!("the logic still fails on some rows after {MAX_PASSES} passes; {advice}"),
                )
            };
            return if self.failed < MAX_PASSES { Ok(()) } else { Err(endless()) };
        }
        let Some((origin, mut cause)) = failures.fatal().filter(|_| is_of_a_row) else {
            return Err(self.refuse(error));
        };
        if let Some(first) = self.unexplained.take() {
            cause.details.excerpt = first.0.details.excerpt;
        }
        Err(match pass.binder.describe_row(origin, &pass.key).await {
            Ok(Some(key)) => cause.context(format!("the source row with {key}")).with_row_key(key),
            _ => cause,
        })
    }
}
