//! One run of a task: interval, job, and a commit that holds both the rows and the progress.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serac_lake::progress::{Interval, Marker, Position, Progress, Start};
use serac_lake::spec::Operation;
use serac_lake::{ErrorKind, SnapshotId, Table};
use serac_sandbox::RunLog;

use super::{Logic, RunOptions, SourceProgress, Task, TaskRun, Track, WriteState, rejects};
use crate::binder::Binder;
use crate::meter::lock;
use crate::pipeline::write::WriteResult;
use crate::pipeline::{Attempts, Job, Target, Written};
use crate::scope::Scope;
use crate::{Cancellation, Engine, Error, Meter, Result, Stage, maintenance, statements};

/// How long a cancelled run waits for the answer to a commit that it has sent.
const GRACE: Duration = Duration::from_secs(5);

struct Run<'a> {
    task: &'a Task,
    options: &'a RunOptions,
    scope: Scope,
    log: Option<RunLog>,
    attempts: Attempts,
    report: TaskRun,
    /// Where the task stands if the latest attempt to commit lands.
    attempted: Option<SourceProgress>,
    /// The same for each commit that was sent, since one may land after a later attempt has begun.
    sent: HashMap<SnapshotId, Option<SourceProgress>>,
}

impl Task {
    pub async fn run(&self, engine: &Engine, options: &RunOptions, meter: &Arc<Meter>) -> TaskRun {
        let (scope, log) =
            (Scope { cancellation: options.cancellation.clone(), ..self.scope(engine, meter) }, self.new_log());
        let mut run = Run {
            task: self,
            options,
            scope,
            log,
            attempts: Attempts::default(),
            report: TaskRun::default(),
            attempted: None,
            sent: HashMap::new(),
        };
        let overdue = async {
            options.cancellation.cancelled().await;
            tokio::time::sleep(GRACE).await;
        };
        let outcome = tokio::select! {
            outcome = Box::pin(run.apply()) => outcome,
            () = overdue => Err(Cancellation::error()),
        };
        // A signal reaches the compiler's process too, and what fails for that reason has been cancelled.
        let is_stop = |error: &Error| options.cancellation.is_cancelled() && error.kind != ErrorKind::UnknownOutcome;
        let outcome = outcome.map_err(|error| if is_stop(&error) { Cancellation::error() } else { error });
        let Run { mut report, attempts, log, .. } = run;
        report.guest = log.map(|log| (log.text(), log.usage()));
        if let Err(error) = outcome {
            let error = if report.write_state == WriteState::Published {
                error
            } else {
                attempts.explain(self.point_at(error))
            };
            if error.kind == ErrorKind::UnknownOutcome {
                report.write_state = WriteState::Unknown;
            }
            report.error = Some(error);
        }
        report
    }
}

impl Run<'_> {
    async fn apply(&mut self) -> Result<()> {
        match &self.task.track {
            Some(track) => while !self.attempt(track).await? {},
            None if self.options.replay.is_some() => {
                return Err(Error::invalid("the task tracks no table, so it has nothing to replay"));
            }
            None => self.untracked().await?,
        }
        Ok(())
    }

    async fn untracked(&mut self) -> Result<()> {
        let target = Mutex::new(None);
        let plan = || async {
            let job = self.task.plan(&mut Binder::new(&self.scope), self.options, self.log.as_ref()).await?;
            *lock(&target) = job.as_ref().map(|job| job.target.clone());
            Ok(job)
        };
        if self.options.is_dry {
            let job = plan().await?;
            return self.preview(job).await;
        }
        let stamp = |written: &mut Written| self.task.add_receipt(written, &self.options.run_id, None);
        match statements::commit(&self.scope, &mut self.attempts, plan, stamp).await?.unwrap_or_default() {
            (Some(id), result) => {
                self.published(id, &result);
                let target = lock(&target).take();
                if let Some(target) = target {
                    maintenance::after_run(&self.scope, &target, &result.key).await;
                }
            }
            (None, result) => (self.report.write_state, self.report.rows) = (WriteState::Unchanged, result.counts),
        }
        Ok(())
    }

    /// `false` means that the target moved, and that all must be read again.
    async fn attempt(&mut self, track: &Track) -> Result<bool> {
        let (task, scope) = (self.task, &self.scope.clone());
        scope.meter.enter(Stage::Plan);
        let mut binder = Binder::new(scope);
        let target = task.target(&mut binder).await?;
        if let Some((id, result)) = self.attempts.landed(&target.table)? {
            return self.conclude(&target, id, result).await.map(|()| true);
        }
        if let Some(corrected) = target.table.progress(&task.id)?.corrected.filter(|_| !self.options.is_dry) {
            return self.attempts.commit(&corrected).await.map(|_| false);
        }
        let marker = task.marker(scope, &target.table)?;
        if let Some(marker) = marker.as_ref().filter(|_| !self.options.is_dry) {
            rejects::finish(scope, &task.id, &target.table, marker).await?;
        }
        let unread = task.unread(scope, track, &target.table, marker.as_ref()).await?;
        let (interval, reached) = self.choose(track, unread, marker.is_some())?;

        // A first run checks the logic even if it has nothing to apply it to.
        let has_news = !interval.snapshots().is_empty();
        let job = if has_news || marker.is_none() {
            scope.cancellation.interrupt(Box::pin(self.plan(&mut binder, track, &interval))).await?
        } else {
            None
        };
        if !has_news && (marker.is_some() || track.start.unwrap_or(Start::All) == Start::All) {
            self.report.write_state = WriteState::Unchanged;
            return Ok(true);
        }
        if self.options.is_dry {
            return self.preview(job).await.map(|()| true);
        }
        let mut written = match job {
            Some(job) => job.run(scope, false).await?,
            None => Job::nothing(target.clone()),
        };
        written.publication.summary.extend(self.provenance(&binder));
        task.announce(track, &interval.source, &target.table).await;
        match self.publish(track, written, &interval.source, marker.as_ref(), reached).await? {
            Some((id, result)) => self.conclude(&target, id, result).await.map(|()| true),
            None => Ok(false),
        }
    }

    /// The interval to apply, and the task's progress after it.
    fn choose(&mut self, track: &Track, unread: Interval, has_progress: bool) -> Result<(Interval, Option<Position>)> {
        let Some(replay) = self.options.replay else {
            let interval = unread.limited(self.options.max_snapshots);
            (self.report.source, self.attempted) =
                [false, true].map(|is_applied| Some(SourceProgress::of(&interval, is_applied))).into();
            self.report.lag_at_start_seconds = self.report.source.map(|source| source.lag_seconds);
            return Ok((interval.clone(), interval.to()));
        };
        if !has_progress {
            return Err(Error::invalid("the task has not run yet, so it has nothing to replay"));
        }
        let interval = unread.earlier(&track.branch, replay.from, replay.to)?;
        let SourceProgress { from_snapshot, to_snapshot, .. } = SourceProgress::of(&interval, true);
        self.attempted = Some(SourceProgress { from_snapshot, to_snapshot, ..SourceProgress::of(&unread, false) });
        self.report.source = self.attempted;
        Ok((interval, unread.from))
    }

    /// `None` if the interval changes nothing that the logic reads.
    async fn plan(&self, binder: &mut Binder, track: &Track, interval: &Interval) -> Result<Option<Job>> {
        let tracked = track.tracked(interval).await;
        let has_rows = tracked.content.as_ref().is_ok_and(|content| !content.is_empty());
        let has_changed = interval
            .snapshots()
            .iter()
            .any(|snapshot| interval.from.is_none() || snapshot.summary().operation != Operation::Replace);
        binder.pin(&interval.source);
        binder.tracked = Some(tracked);
        let job = self.task.plan(binder, self.options, self.log.as_ref()).await?;
        Ok(job.filter(|_| if binder.reads_whole { has_changed } else { has_rows }))
    }

    async fn publish(
        &mut self,
        track: &Track,
        written: Written,
        source: &Table,
        from: Option<&Marker>,
        reached: Option<Position>,
    ) -> Result<Option<(SnapshotId, WriteResult)>> {
        let task = self.task;
        let stamp = |written: &mut Written, id| {
            self.sent.insert(id, self.attempted);
            task.add_receipt(written, &self.options.run_id, self.attempted)?;
            let mut marker = Marker::new(source, &track.branch, reached, &written.target.table, id);
            marker.rejects.clone_from(&written.result.rejects);
            Ok(marker.add_to(&mut written.publication, &task.id)?)
        };
        let has_not_moved = |latest: &Table| {
            let recollection = latest.progress(&task.id)?;
            Ok(match recollection.progress {
                _ if recollection.corrected.is_some() => false,
                Progress::At(marker) => Some(&*marker) == from,
                Progress::NotStarted => from.is_none() && task.check_start(track, source, latest).is_ok(),
                Progress::Unclear(_) => false,
            })
        };

        self.attempts.publish(&self.scope, written, stamp, has_not_moved).await
    }

    /// What is left to do once the run's snapshot is in the target.
    async fn conclude(&mut self, target: &Target, id: SnapshotId, result: WriteResult) -> Result<()> {
        self.published(id, &result);
        self.report.source = self.sent.get(&id).copied().flatten();
        let append_rejects = async {
            if result.rejects.is_some()
                && let Some(target) = target.table.reload().await?
                && let Some(marker) = self.task.marker(&self.scope, &target)?
            {
                rejects::finish(&self.scope, &self.task.id, &target, &marker).await?;
            }
            Ok(())
        };
        let appended: Result<()> = append_rejects.await;
        appended
            .map_err(|error| error.context("the rows are published, and the next run will append the rejected ones"))?;
        maintenance::after_run(&self.scope, target, &result.key).await;
        Ok(())
    }

    fn published(&mut self, id: SnapshotId, result: &WriteResult) {
        (self.report.write_state, self.report.snapshot, self.report.rows) =
            (WriteState::Published, Some(id), result.counts);
    }

    async fn preview(&mut self, job: Option<Job>) -> Result<()> {
        if let Some(job) = job.filter(|job| !job.steps.is_empty()) {
            let result = job.run(&self.scope, true).await?.result;
            (self.report.rows, self.report.preview) = (result.counts, result.preview);
        }
        Ok(())
    }

    /// What made a snapshot, for its summary.
    fn provenance(&self, binder: &Binder) -> HashMap<String, String> {
        let mut entries = HashMap::from([("serac.spec".into(), self.task.spec_hash.clone())]);
        if let Logic::Component(logic) = &self.task.logic {
            entries.insert("serac.component".into(), logic.component.digest().into());
        }
        let read = binder
            .read
            .iter()
            .filter_map(|(table, snapshot)| Some((format!("serac.read.{table}"), (*snapshot)?.to_string())));
        entries.extend(read);
        entries.extend(self.options.replay.map(|_| ("serac.replay".into(), "true".into())));
        entries
    }
}
