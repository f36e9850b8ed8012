//! One round of a run: recall, choose, plan, run, publish, conclude. Its one commit holds the rows and the progress.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serac_core::report::{SourceProgress, Stage, WriteState};
use serac_core::spec::Start;
use serac_core::{ErrorKind, SnapshotId, lock};
use serac_lake::progress::{Checkpoint, Marker, Progress, RecalledProgress};
use serac_lake::{Rule, Table};
use serac_merge::{Attempt, Commit, Committer, Job, Target, Untracked, WriteResult, Written, maintenance};
use serac_sandbox::RunLog;
use serac_source::Interval;
use serac_source::postgres::Purpose;
use serac_spark::ast::WriteAction;
use serac_spark::{Error, Result};
use serac_sql::{Binder, Scope, obstacle_to_division, planner};

use crate::bounds::Budget;
use crate::outcome::TaskRun;
use crate::portion::Portion;
use crate::progress::stored;
use crate::task::Track;
use crate::{Logic, RunOptions, Task, receipt, rejects};

/// A part's keys are held in memory while the rest of its commit is searched for them.
const BYTES_PER_KEY: usize = 256;

pub struct Round<'a> {
    task: &'a Task,
    options: &'a RunOptions,
    scope: &'a Scope,
    log: Option<&'a RunLog>,
    committer: Committer,
    /// The steps only write it. It is kept here because a deadline may drop the round at any point.
    record: Mutex<Record>,
}

#[derive(Default)]
pub struct Record {
    pub report: TaskRun,
    /// What the latest attempt took on.
    pub portion: Option<Portion>,
}

/// The task's progress, and what follows it in the source.
struct Recalled {
    marker: Option<Marker>,
    unread: Arc<dyn Interval>,
}

struct Planned {
    portion: Portion,
    /// None if the portion changes nothing that the logic reads.
    job: Option<Job>,
    /// What made the snapshot, for its summary.
    provenance: HashMap<String, String>,
}

/// How applying a portion moves the task.
struct Move {
    before: SourceProgress,
    after: SourceProgress,
    checkpoint: Checkpoint,
}

enum Ending {
    Published { target: Box<Target>, commit: Commit },
    Unchanged,
    Previewed(WriteResult),
}

impl<'a> Round<'a> {
    pub fn new(task: &'a Task, options: &'a RunOptions, scope: &'a Scope, log: Option<&'a RunLog>) -> Self {
        Self { task, options, scope, log, committer: Committer::default(), record: Mutex::default() }
    }

    #[tracing::instrument(level = "debug", name = "round", skip_all)]
    pub async fn apply(&self, budget: &Budget) -> Result<()> {
        let Some(track) = &self.task.track else { return self.apply_untracked().await };
        match self.committer.retry(|| self.attempt(track, budget)).await? {
            Ending::Published { target, commit } => self.conclude(&target, commit).await?,
            Ending::Unchanged => lock(&self.record).report.write_state = WriteState::Unchanged,
            Ending::Previewed(result) => self.record_preview(result),
        }
        Ok(())
    }

    async fn attempt(&self, track: &Track, budget: &Budget) -> Result<Attempt<Ending>> {
        self.scope.meter.enter(Stage::Plan);
        let mut binder = Binder::new(self.scope);
        let Some(target) = self.task.target_or_draft(&mut binder).await? else {
            return Ok(Attempt::Done(Ending::Unchanged));
        };
        if let Some(commit) = self.committer.landed(&target.table)? {
            return Ok(Attempt::Done(Ending::Published { target: target.into(), commit }));
        }
        let Attempt::Done(recalled) = self.recall(track, &target).await? else { return Ok(Attempt::Stale) };
        let Some(portion) = self.choose(track, &recalled, budget).await? else {
            return Ok(Attempt::Done(Ending::Unchanged));
        };
        let plan = self.plan(&binder, track, &recalled, portion, budget);
        let Some(planned) = self.scope.cancellation.interrupt(Box::pin(plan)).await? else {
            return Ok(Attempt::Done(Ending::Unchanged));
        };
        if target.is_altered && !self.options.is_dry {
            return self.create(&target).await;
        }
        // A start other than the source's beginning is settled by the first run, whether or not it finds rows.
        let records_start = track.start.is_some_and(|start| start != Start::All);
        if planned.portion.interval.commits() == 0 && !records_start {
            return Ok(Attempt::Done(Ending::Unchanged));
        }
        if self.options.is_dry {
            return Ok(Attempt::Done(Ending::Previewed(self.preview(planned.job).await?)));
        }
        let written = self.run(&target, planned.job, planned.provenance).await?;
        let published = self.publish(track, &recalled, &planned.portion, written).await?;
        Ok(published.map(|commit| Ending::Published { target: target.into(), commit }))
    }

    /// The logic has been planned on the draft. Whoever then creates the table, the next attempt loads it.
    async fn create<T>(&self, draft: &Target) -> Result<Attempt<T>> {
        if let Attempt::Done(()) = self.committer.commit_metadata(&draft.table).await? {
            self.scope.meter.notice(format!("`{}` was created", draft.table.name()));
        }
        Ok(Attempt::Stale)
    }

    /// Reads the progress, and finishes what earlier runs have left.
    #[tracing::instrument(level = "debug", skip_all)]
    async fn recall(&self, track: &Track, target: &Target) -> Result<Attempt<Recalled>> {
        let may_write = !self.options.is_dry && !target.is_altered;
        let target = &target.table;
        let RecalledProgress { progress, corrected } = target.progress(&self.task.id).await?;
        if may_write && let Some(corrected) = corrected {
            // Whether or not this lands, the target must be loaded again.
            _ = self.committer.commit_metadata(&corrected).await?;
            return Ok(Attempt::Stale);
        }
        let marker = track.marker(progress)?;
        if may_write && let Some(marker) = &marker {
            rejects::finish(self.scope, &self.task.id, target, marker).await?;
        }
        let unread = self
            .task
            .unread(self.scope, track, target, marker.as_ref(), Purpose { may_write, ..self.options.purpose() })
            .await?;
        tracing::debug!(source = unread.source().name(), unread_commits = unread.commits(), "found the progress");
        Ok(Attempt::Done(Recalled { marker, unread }))
    }

    /// `None` if there is nothing to plan.
    #[tracing::instrument(level = "debug", skip_all)]
    async fn choose(&self, track: &Track, recalled: &Recalled, budget: &Budget) -> Result<Option<Portion>> {
        let Recalled { marker, unread } = recalled;
        if let Some(replay) = self.options.replay {
            if marker.is_none() {
                return Err(Error::invalid("the task has not run yet, so it has nothing to replay"));
            }
            return Ok(Some(Portion::whole(unread.earlier(replay.from, replay.to).await?)));
        }
        let portion = Portion::choose(track, unread, budget, self.max_part_rows()).await?;
        // A first run checks the logic even if it has nothing to apply it to.
        let portion = portion.filter(|portion| portion.interval.commits() > 0 || marker.is_none());
        if portion.is_none() {
            self.record_start(unread.progress_before(), None);
        }
        Ok(portion)
    }

    fn max_part_rows(&self) -> u64 {
        let is_merge = match &self.task.logic {
            Logic::Component(logic) => !logic.on.is_empty(),
            Logic::Sql(sql) => {
                let statement = sql.statement().ok();
                let write = statement.as_ref().and_then(|statement| planner::write_of(statement).ok());
                write.is_some_and(|write| matches!(write.action, WriteAction::Merge(_)))
            }
        };
        match self.scope.memory_limit() {
            Some(bytes) if is_merge => (bytes / BYTES_PER_KEY).max(1) as u64,
            _ => u64::MAX,
        }
    }

    /// Plans the portion, or all of its commit if the plan shows that it must not be divided. `None` if that is too
    /// much for this run.
    async fn plan(
        &self,
        pinned: &Binder,
        track: &Track,
        recalled: &Recalled,
        mut portion: Portion,
        budget: &Budget,
    ) -> Result<Option<Planned>> {
        loop {
            let progress = self.progress_around(recalled, &portion);
            self.record_start(progress.before, Some(&portion));
            let mut binder = pinned.with_same_tables();
            let job = self.plan_job(&mut binder, track, &portion.interval).await?;
            let obstacle = match (&portion.cut, &job) {
                (None, _) => None,
                (Some(cut), Some(job)) => obstacle_to_division(&binder, job, &*cut.rest).await?,
                (Some(_), None) => Some("the task has nothing to do with its rows"),
            };
            let Some(obstacle) = obstacle else {
                return Ok(Some(Planned { portion, job, provenance: self.provenance(&binder) }));
            };
            tracing::debug!(obstacle, "the commit cannot be divided");
            self.record_start(progress.before, None);
            let Some(whole) = portion.uncut(obstacle, budget)? else { return Ok(None) };
            portion = whole;
        }
    }

    /// `None` if the interval changes nothing that the logic reads.
    async fn plan_job(&self, binder: &mut Binder, track: &Track, interval: &Arc<dyn Interval>) -> Result<Option<Job>> {
        if !interval.has_columns().await? {
            return Ok(None);
        }
        binder.track(track.tracked(interval.clone()));
        let job = self.task.plan(binder, self.options, self.log).await?;
        let has_work = if binder.reads_whole { interval.changes_rows().await? } else { interval.has_rows().await? };
        Ok(if has_work { job } else { None })
    }

    fn provenance(&self, binder: &Binder) -> HashMap<String, String> {
        let mut entries = HashMap::from([("serac.spec".into(), self.task.spec_hash.clone())]);
        if let Logic::Component(logic) = &self.task.logic {
            entries.insert("serac.component".into(), logic.component.digest().into());
        }
        for (table, snapshot) in &binder.read {
            if let Some(snapshot) = snapshot {
                entries.insert(format!("serac.read.{table}"), snapshot.to_string());
            }
        }
        if self.options.replay.is_some() {
            entries.insert("serac.replay".into(), "true".into());
        }
        entries
    }

    async fn run(&self, target: &Target, job: Option<Job>, provenance: HashMap<String, String>) -> Result<Written> {
        let mut written = match job {
            Some(job) => job.run(self.scope, false).await?,
            None => Written::nothing(target.clone()),
        };
        written.publication.summary.extend(provenance);
        Ok(written)
    }

    async fn publish(
        &self,
        track: &Track,
        recalled: &Recalled,
        portion: &Portion,
        written: Written,
    ) -> Result<Attempt<Commit>> {
        let task = self.task;
        let source = recalled.unread.source();
        task.leave_reader_note(self.scope, track, source, &written.target.table).await;
        let progress = self.progress_around(recalled, portion);
        let checkpoint = stored(self.scope, &*portion.interval, progress.checkpoint);
        let checkpoint = self.scope.cancellation.interrupt(Box::pin(checkpoint)).await;
        if checkpoint.is_err() {
            written.publication.staging.discard().await;
        }
        let checkpoint = checkpoint?;
        let stamp = |written: &mut Written, snapshot| {
            task.add_receipt(written, &self.options.run_id, Some(progress.after))?;
            let mut marker = Marker::new(vec![checkpoint.clone()], &written.target.table, snapshot);
            marker.rejects.clone_from(&written.result.rejects);
            Ok(marker.add_to(&mut written.publication, &task.id)?)
        };
        let has_same_progress = |latest: &Table| {
            let is_same = latest.evident_progress(&task.id)?.is_some_and(|now| now.is(recalled.marker.as_ref()));
            let may_start = || recalled.marker.is_some() || task.check_not_renamed(track, source, latest).is_ok();
            Ok(!Rule::Progress.applies() || (is_same && may_start()))
        };
        self.committer.publish(self.scope, written, stamp, has_same_progress).await
    }

    /// What is left to do once the round's snapshot is in the target.
    #[tracing::instrument(level = "debug", skip_all)]
    async fn conclude(&self, target: &Target, commit: Commit) -> Result<()> {
        self.record_commit(commit.snapshot, &commit.result, receipt::progress_in(&commit.summary));
        if commit.result.rejects.is_some() {
            let advice = "the rows are published, and the next run will append the rejected ones";
            self.append_rejects(target).await.map_err(|error| error.context(advice))?;
        }
        self.keep_up(target, &commit.result).await;
        Ok(())
    }

    async fn append_rejects(&self, target: &Target) -> Result<()> {
        let Some(target) = target.table.reload().await? else { return Ok(()) };
        let Progress::At(marker) = target.progress(&self.task.id).await?.progress else { return Ok(()) };
        rejects::finish(self.scope, &self.task.id, &target, &marker).await
    }

    async fn keep_up(&self, target: &Target, result: &WriteResult) {
        // On a cluster it would bring rows to the coordinator.
        if !self.scope.engine.has_cluster() {
            maintenance::after_run(self.scope, target, &result.key).await;
        }
    }

    async fn preview(&self, job: Option<Job>) -> Result<WriteResult> {
        match job {
            Some(job) if !job.steps.is_empty() => Ok(job.run(self.scope, true).await?.result),
            _ => Ok(WriteResult::default()),
        }
    }

    async fn apply_untracked(&self) -> Result<()> {
        if self.options.replay.is_some() {
            return Err(Error::invalid("the task tracks no table, so it has nothing to replay"));
        }
        let plan = || {
            self.committer.retry(|| async {
                let mut binder = Binder::new(self.scope);
                let target =
                    if self.task.creates_target { self.task.target_or_draft(&mut binder).await? } else { None };
                let job = self.task.plan(&mut binder, self.options, self.log).await?;
                match target.filter(|target| target.is_altered && !self.options.is_dry) {
                    Some(draft) => self.create(&draft).await,
                    None => Ok(Attempt::Done(job)),
                }
            })
        };
        if self.options.is_dry {
            self.record_preview(self.preview(plan().await?).await?);
            return Ok(());
        }
        let stamp = |written: &mut Written| self.task.add_receipt(written, &self.options.run_id, None);
        match self.committer.write(self.scope, plan, stamp).await? {
            Some(Untracked { target, snapshot: Some(snapshot), result }) => {
                self.record_commit(snapshot, &result, None);
                self.keep_up(&target, &result).await;
            }
            unchanged => {
                let report = &mut lock(&self.record).report;
                report.write_state = WriteState::Unchanged;
                report.rows = unchanged.map(|done| done.result.counts).unwrap_or_default();
            }
        }
        Ok(())
    }

    fn progress_around(&self, recalled: &Recalled, portion: &Portion) -> Move {
        let interval = &portion.interval;
        if self.options.replay.is_none() {
            return Move {
                before: interval.progress_before(),
                after: interval.progress_after(),
                checkpoint: interval.end(),
            };
        }
        // A replay shows its own interval, and leaves the progress where it is.
        let SourceProgress { from_snapshot, to_snapshot, .. } = interval.progress_after();
        let shown = SourceProgress { from_snapshot, to_snapshot, ..recalled.unread.progress_before() };
        Move { before: shown, after: shown, checkpoint: recalled.unread.start() }
    }

    fn record_start(&self, progress: SourceProgress, portion: Option<&Portion>) {
        let mut record = lock(&self.record);
        record.portion = portion.cloned();
        record.report.source = Some(progress);
        record.report.lag_at_start_seconds = self.options.replay.is_none().then_some(progress.lag_seconds);
    }

    fn record_preview(&self, result: WriteResult) {
        let report = &mut lock(&self.record).report;
        report.rows = result.counts;
        report.preview = result.preview;
    }

    fn record_commit(&self, snapshot: SnapshotId, result: &WriteResult, progress: Option<SourceProgress>) {
        let report = &mut lock(&self.record).report;
        report.write_state = WriteState::Published;
        report.snapshot = Some(snapshot);
        report.rows = result.counts;
        report.source = progress;
    }

    pub fn finish(self, failure: Option<Error>) -> Record {
        let mut record = std::mem::take(&mut *lock(&self.record));
        let Some(mut error) = failure else { return record };
        if record.report.write_state != WriteState::Published {
            error = self.committer.explain(self.task.point_at(error));
        }
        if error.kind == ErrorKind::UnknownOutcome {
            record.report.write_state = WriteState::Unknown;
        }
        record.report.error = Some(error.into());
        record
    }
}
