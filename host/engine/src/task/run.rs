//! One run of a task: interval, job, and a commit that holds both the rows and the progress.

use std::collections::HashMap;
use std::sync::Arc;

use serac_lake::progress::{Interval, Marker, Progress, Start};
use serac_lake::spec::Operation;
use serac_lake::{ErrorKind, SnapshotId, Table};
use serac_sandbox::RunLog;
use serde_json::json;

use super::{Logic, RunOptions, SourceProgress, Task, TaskRun, Track, WriteState, rejects};
use crate::binder::Binder;
use crate::pipeline::write::WriteResult;
use crate::pipeline::{Attempts, Job, Written};
use crate::scope::Scope;
use crate::{Engine, Meter, Result, Stage, statements};

const READER_PREFIX: &str = "serac.reader.";

struct Run<'a> {
    task: &'a Task,
    options: &'a RunOptions,
    scope: Scope,
    log: Option<RunLog>,
    attempts: Attempts,
    report: TaskRun,
    /// The interval of the latest attempt to commit.
    attempted: Option<Interval>,
}

impl Task {
    pub async fn run(&self, engine: &Engine, options: &RunOptions, meter: &Arc<Meter>) -> TaskRun {
        let (scope, log) = (self.scope(engine, meter), self.new_log());
        let mut run = Run {
            task: self,
            options,
            scope,
            log,
            attempts: Attempts::default(),
            report: TaskRun::default(),
            attempted: None,
        };
        let outcome = match &self.track {
            Some(track) => run.tracked(track).await,
            None => run.untracked().await,
        };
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
    async fn untracked(&mut self) -> Result<()> {
        let plan = || async { self.task.plan(&mut Binder::new(&self.scope), self.options, self.log.as_ref()).await };
        if self.options.is_dry {
            let job = plan().await?;
            return self.preview(job).await;
        }
        match statements::commit(&self.scope, plan).await?.unwrap_or_default() {
            (Some(id), result) => self.published(id, result),
            (None, result) => (self.report.write_state, self.report.rows) = (WriteState::Unchanged, result.counts),
        }
        Ok(())
    }

    async fn tracked(&mut self, track: &Track) -> Result<()> {
        while !self.attempt(track).await? {}
        Ok(())
    }

    /// `false` means that the target moved, and that all must be read again.
    async fn attempt(&mut self, track: &Track) -> Result<bool> {
        let (task, scope) = (self.task, &self.scope.clone());
        scope.meter.enter(Stage::Plan);
        let mut binder = Binder::new(scope);
        let target = task.target(&mut binder).await?;
        if let Some((id, result)) = self.attempts.landed(&target.table) {
            return self.conclude(&target.table, id, result).await.map(|()| true);
        }
        if let Some(corrected) = target.table.progress(&task.id)?.corrected.filter(|_| !self.options.is_dry) {
            return self.attempts.commit(&corrected).await.map(|_| false);
        }
        let marker = task.marker(scope, &target.table)?;
        if let Some(marker) = marker.as_ref().filter(|_| !self.options.is_dry) {
            rejects::finish(scope, &task.id, &target.table, marker).await?;
        }
        let interval =
            task.unread(scope, track, &target.table, marker.as_ref()).await?.limited(self.options.max_snapshots);
        self.report.source = Some(SourceProgress::of(&interval, false));

        // A first run checks the logic even if it has nothing to apply it to.
        let has_news = !interval.snapshots().is_empty();
        let job = if has_news || marker.is_none() { self.plan(&mut binder, track, &interval).await? } else { None };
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
        let Some((id, result)) = self.publish(track, written, &interval, marker.as_ref()).await? else {
            return Ok(false);
        };
        self.conclude(&target.table, id, result).await?;
        if marker.is_none() {
            // Only a hint for the source's maintenance, and the source may be read-only to us.
            _ = self.announce_reader(&interval.source, &target.table).await;
        }
        Ok(true)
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
        interval: &Interval,
        from: Option<&Marker>,
    ) -> Result<Option<(SnapshotId, WriteResult)>> {
        let task = self.task;
        let stamp = |written: &mut Written, id| {
            let mut marker = Marker::new(&interval.source, &track.branch, interval.to(), &written.target.table, id);
            marker.rejects.clone_from(&written.result.rejects);
            Ok(marker.add_to(&mut written.publication, &task.id)?)
        };
        let has_not_moved = |latest: &Table| {
            let recollection = latest.progress(&task.id)?;
            Ok(match recollection.progress {
                _ if recollection.corrected.is_some() => false,
                Progress::At(marker) => Some(&*marker) == from,
                Progress::NotStarted => from.is_none() && task.check_start(track, &interval.source, latest).is_ok(),
                Progress::Unclear(_) => false,
            })
        };
        self.attempted = Some(interval.clone());
        self.attempts.publish(&self.scope, written, stamp, has_not_moved).await
    }

    /// What is left to do once the run's snapshot is in the target.
    async fn conclude(&mut self, target: &Table, id: SnapshotId, result: WriteResult) -> Result<()> {
        let has_rejects = result.rejects.is_some();
        self.published(id, result);
        self.report.source = self.attempted.as_ref().map(|interval| SourceProgress::of(interval, true));
        let append_rejects = async {
            if has_rejects
                && let Some(target) = target.reload().await?
                && let Some(marker) = self.task.marker(&self.scope, &target)?
            {
                rejects::finish(&self.scope, &self.task.id, &target, &marker).await?;
            }
            Ok(())
        };
        let appended: Result<()> = append_rejects.await;
        appended
            .map_err(|error| error.context("the rows are published, and the next run will append the rejected ones"))
    }

    fn published(&mut self, id: SnapshotId, result: WriteResult) {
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
        let mut entries = HashMap::from([
            ("serac.run".into(), self.options.run_id.clone()),
            ("serac.spec".into(), self.task.spec_hash.clone()),
        ]);
        if let Logic::Component(logic) = &self.task.logic {
            entries.insert("serac.component".into(), logic.component.digest().into());
        }
        let read = binder
            .read
            .iter()
            .filter_map(|(table, snapshot)| Some((format!("serac.read.{table}"), (*snapshot)?.to_string())));
        entries.extend(read);
        entries
    }

    async fn announce_reader(&self, source: &Table, target: &Table) -> Result<()> {
        let key = format!("{READER_PREFIX}{}", self.task.id);
        let value = json!({"version": 1, "target": target.name(), "target_uuid": target.metadata().uuid()}).to_string();
        if let Some(source) = source.reload().await?.filter(|source| source.property(&key) != Some(&value)) {
            _ = source.changed(|table| table.set_properties(HashMap::from([(key, value)])))?.commit().await?;
        }
        Ok(())
    }
}
