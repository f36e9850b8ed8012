//! A round of a task that tracks a source: recall, choose, plan, run, publish, conclude.

use std::collections::HashMap;
use std::sync::Arc;

use futures::FutureExt;
use serac_core::report::{SourceProgress, Stage, WriteState};
use serac_core::spec::Start;
use serac_core::{ErrorKind, Hint, lock};
use serac_lake::Table;
use serac_merge::{Attempt, Commit, Job, Target, WriteResult, Written};
use serac_source::Interval;
use serac_spark::ast::WriteAction;
use serac_spark::{Error, Result};
use serac_sql::{Binder, Screen, obstacle_to_division, planner};

use super::Round;
use super::recall::Recalled;
use crate::bounds::Budget;
use crate::passes::Passes;
use crate::portion::Portion;
use crate::task::Track;
use crate::work::{Done, Work};
use crate::{Logic, RunOptions, receipt, refresh};

/// A part's keys are held in memory while the rest of its commit is searched for them.
const BYTES_PER_KEY: usize = 256;

struct Planned {
    portion: Portion,
    binder: Binder,
    /// None if the portion changes nothing that the logic reads.
    work: Option<Work>,
}

enum Ending {
    Published { target: Box<Target>, commit: Commit },
    Unchanged(Option<Box<Target>>),
    Previewed(WriteResult),
}

async fn has_moved(table: &Table) -> bool {
    table.latest().await.is_ok_and(|latest| !latest.has_base_of(table))
}

impl Round<'_> {
    pub(super) async fn apply_tracked(&self, track: &Track, budget: &Budget) -> Result<()> {
        match self.committer.retry(|| self.attempt(track, budget)).await? {
            Ending::Published { target, commit } => {
                self.record_commit(commit.snapshot, &commit.result, receipt::progress_in(&commit.summary));
                self.conclude(&target, &commit.result).await?;
            }
            Ending::Unchanged(target) => {
                lock(&self.record).report.write_state = WriteState::Unchanged;
                if let Some(target) = target.filter(|_| !self.options.is_dry) {
                    self.task.maintain_if_due(self.scope, &target.table, false).await;
                }
            }
            Ending::Previewed(result) => self.record_preview(result),
        }
        Ok(())
    }

    async fn attempt(&self, track: &Track, budget: &Budget) -> Result<Attempt<Ending>> {
        self.scope.meter.enter(Stage::Plan);
        let mut pinned = Binder::new(self.scope);
        let target = self.task.target_or_draft(&mut pinned, self.options.is_dry);
        let (target, ()) = futures::future::join(target.boxed(), track.prefetch(self.scope).boxed()).await;
        let Some(target) = target? else {
            return Ok(Attempt::Done(Ending::Unchanged(None)));
        };
        let table = target.table.clone();
        match Box::pin(self.attempt_on(pinned, target, track, budget)).await {
            Err(error) if self.may_be_from_expiry(&error) && has_moved(&table).await => {
                self.committer.back_off(&table).await
            }
            outcome => outcome,
        }
    }

    /// Whether a file or a snapshot is gone, as after another run's maintenance or an erasure.
    fn may_be_from_expiry(&self, error: &Error) -> bool {
        match error.kind {
            ErrorKind::Storage => error.details.missing.is_some(),
            ErrorKind::Progress => self.task.events().is_some(),
            _ => false,
        }
    }

    async fn attempt_on(
        &self,
        mut pinned: Binder,
        mut target: Target,
        track: &Track,
        budget: &Budget,
    ) -> Result<Attempt<Ending>> {
        if let Some(commit) = self.committer.landed(&target.table)? {
            return Ok(Attempt::Done(Ending::Published { target: target.into(), commit }));
        }
        if self.options.is_full_refresh
            && target.table.exists()
            && !refresh::is_done(&target.table, &self.options.run_id)
        {
            target = Box::pin(self.task.emptied(&mut pinned, target)).await?;
        }
        let unchanged = || Ok(Attempt::Done(Ending::Unchanged(Some(target.clone().into()))));

        let Attempt::Done(recalled) = self.recall(track, &target.table).await? else { return Ok(Attempt::Stale) };
        let mut passes = Passes::new(self.task, self.options, self.log);
        if self.options.retry.is_some() {
            Box::pin(self.check_retriable(&pinned, track, &recalled, &target.table)).await?;
        }
        let Some(portion) = self.choose(track, &target, &recalled, budget, &mut passes.screen).await? else {
            return unchanged();
        };
        let prefetch = self.prefetch_target(&target, portion.interval.commits());
        let plan = self.plan(&pinned, track, &recalled, portion, budget, &passes.screen);
        let plan = futures::future::join(plan.boxed(), prefetch.boxed()).map(|(planned, ())| planned);
        let Some(Planned { portion, binder, work }) = self.scope.cancellation.interrupt(Box::pin(plan)).await? else {
            return unchanged();
        };
        if !target.table.exists() && (!self.options.is_dry || self.scope.lake.is_rehearsal()) {
            return self.create(&target).await;
        }

        // A start other than the source's beginning is settled by the first run, whether or not it finds rows.
        let records_start = track.start.is_some_and(|start| start != Start::All);
        let has_other_rows = recalled.is_refresh || passes.screen.retried.is_some();
        if portion.interval.commits() == 0 && !records_start && !has_other_rows {
            if self.options.is_dry {
                self.scope.notice_with_hint("nothing is new, so the logic was tried on no rows", Hint::LastCommits);
            }
            return unchanged();
        }
        if self.options.is_dry && portion.invites_more && portion.interval.commits() < recalled.unread.commits() {
            let taken = portion.interval.commits();
            let unread = recalled.unread.commits();
            self.scope
                .meter
                .notice(format!("a dry run tries only the first round, which reaches {taken} of {unread} commits"));
        }
        let provenance = self.provenance(&binder);
        let judges_all = work.is_some() && binder.reads_only_whole();
        let outdated = self.outdated_rejects(&recalled, &target.table, &passes.screen, judges_all).await?;
        let mut done = match work {
            Some(work) => Box::pin(self.run(&pinned, track, &portion, binder, work, passes)).await?,
            None if recalled.is_refresh => {
                Job::new(target.clone(), Vec::new()).run(self.scope, !self.commits()).await?.into()
            }
            None => Written::nothing(target.clone()).into(),
        };
        if self.options.is_dry {
            return self.rehearse(done).await;
        }
        done.written.publication.summary.extend(provenance);
        let published = Box::pin(self.publish(track, &recalled, &portion, outdated, done)).await?;
        let target = Target { table: target.table.emptied(false), ..target };
        Ok(published.map(|commit| Ending::Published { target: target.into(), commit }))
    }

    async fn check_retriable(&self, pinned: &Binder, track: &Track, recalled: &Recalled, target: &Table) -> Result<()> {
        if recalled.unread.commits() > 0 && self.undone_rejects(recalled, target).await?.is_some() {
            return Err(Error::invalid(
                "the target was rolled back, so some rejected rows will be read again; run the task first",
            ));
        }
        let options = RunOptions { is_dry: true, ..RunOptions::default() };
        let (binder, _) =
            self.plan_work(pinned, track, &recalled.unread.limited(0), &Screen::default(), &options).await?;
        match binder.reads_only_whole() {
            true => Err(Error::invalid("each run of the task reads all of its source again; mend the rows there")),
            false => Ok(()),
        }
    }

    /// `None` if there is nothing to plan. A retry's rows go in the screen, and its portion is empty.
    #[tracing::instrument(level = "debug", skip_all)]
    async fn choose(
        &self,
        track: &Track,
        target: &Target,
        recalled: &Recalled,
        budget: &Budget,
        screen: &mut Screen,
    ) -> Result<Option<Portion>> {
        let Recalled { marker, unread, is_refresh, .. } = recalled;
        let has_run = marker.as_ref().is_some_and(|marker| !refresh::is_restart(marker));
        let portion = match self.options {
            RunOptions { replay: Some(_), .. } if !has_run => {
                return Err(Error::invalid("the task has not run yet, so it has nothing to replay"));
            }
            RunOptions { replay: Some(replay), .. } => {
                Some(Portion::whole(unread.earlier(replay.from, replay.to).await?))
            }
            RunOptions { retry: Some(_), .. } if !has_run => None,
            RunOptions { retry: Some(condition), run_id, .. } => {
                screen.retried = self.task.claim_rejects(self.scope, &target.table, condition, run_id).await?;
                screen.retried.as_ref().map(|_| Portion::whole(unread.limited(0)))
            }
            _ if *is_refresh => Some(Portion::whole(unread.clone())),
            _ => {
                let portion = Portion::choose(track, unread, budget, self.max_part_rows()).await?;
                // A first run and a dry run check the logic even if they have nothing to apply it to.
                portion.filter(|portion| portion.interval.commits() > 0 || marker.is_none() || self.options.is_dry)
            }
        };
        if portion.is_none() {
            self.record_start(unread.progress_before(), None);
        }
        Ok(portion)
    }

    /// Reads what the job will need of the target while the source is listed. The job reports any failure.
    async fn prefetch_target(&self, target: &Target, commits: usize) {
        let table = &target.table;
        match table.metadata().current_snapshot() {
            _ if commits == 0 || table.is_emptied() => {}
            Some(_) if self.is_merge() => _ = target.prefetch_files().await,
            Some(head) => _ = table.manifests(head).await,
            None => {}
        }
    }

    fn is_merge(&self) -> bool {
        match &self.task.logic {
            Logic::Component(logic) => !logic.on.is_empty(),
            Logic::Sql(sql) => {
                let statement = sql.statement().ok();
                let write = statement.as_ref().and_then(|statement| planner::write_of(statement).ok());
                write.is_some_and(|write| matches!(write.action, WriteAction::Merge(_)))
            }
        }
    }

    fn max_part_rows(&self) -> u64 {
        match self.scope.memory_limit() {
            Some(bytes) if self.is_merge() => (bytes / BYTES_PER_KEY).max(1) as u64,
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
        screen: &Screen,
    ) -> Result<Option<Planned>> {
        loop {
            let progress = self.progress_around(recalled, &portion);
            self.record_start(progress.before, Some(&portion));
            let (binder, work) = self.plan_work(pinned, track, &portion.interval, screen, self.options).await?;
            let obstacle = match (&portion.cut, &work) {
                (None, _) => None,
                (Some(cut), Some(work)) => obstacle_to_division(&binder, &work.job, &*cut.rest).await?,
                (Some(_), None) => Some("the task has nothing to do with its rows"),
            };
            let Some(obstacle) = obstacle else { return Ok(Some(Planned { portion, binder, work })) };
            tracing::debug!(obstacle, "the commit cannot be divided");
            self.record_start(progress.before, None);
            let Some(whole) = portion.uncut(obstacle, budget)? else { return Ok(None) };
            portion = whole;
        }
    }

    /// There is no work if the interval changes nothing that the logic reads.
    async fn plan_work(
        &self,
        pinned: &Binder,
        track: &Track,
        interval: &Arc<dyn Interval>,
        screen: &Screen,
        options: &RunOptions,
    ) -> Result<(Binder, Option<Work>)> {
        let mut binder = pinned.with_same_tables();
        if !interval.has_columns().await? && screen.retried.is_none() {
            return Ok((binder, None));
        }
        binder.screen = screen.clone();
        binder.track(track.tracked(interval.clone()));
        let work = self.task.plan(&mut binder, options, self.log).await?;
        let has_work = match binder.reads_whole {
            _ if screen.retried.is_some() => true,
            true => interval.changes_rows().await?,
            false => interval.has_rows().await?,
        };
        Ok((binder, work.filter(|_| has_work)))
    }

    /// What made the snapshot, for its summary.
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

    async fn run(
        &self,
        pinned: &Binder,
        track: &Track,
        portion: &Portion,
        mut binder: Binder,
        mut work: Work,
        mut passes: Passes<'_>,
    ) -> Result<Done> {
        self.check_expectations(&binder).await?;
        let notices = self.scope.meter.notices().len();
        // The batch to save is the one that failed first.
        let again = RunOptions { save_batch: None, ..self.options.clone() };
        loop {
            work.screen(&binder, &self.unmet);
            let pass = work.with_context(binder, self.task.key());
            match work.run(self.scope, !self.commits() || passes.only_explains()).await {
                Ok(done) if passes.only_explains() => {
                    done.discard().await;
                    return passes.accept(done);
                }
                Ok(done) => return Ok(done),
                Err(error) => passes.learn_from(error, pass).await?,
            }
            self.scope.meter.keep_notices(notices);
            let planned = self.plan_work(pinned, track, &portion.interval, &passes.screen, &again).await;
            let (next_binder, next_work) = planned.map_err(|error| passes.refuse(error))?;
            binder = next_binder;
            work = next_work.ok_or_else(|| Error::internal("a second pass has nothing to do"))?;
        }
    }

    /// Ends a dry round. Its rows go into the rehearsal, if a later task is to be tried on them.
    async fn rehearse(&self, done: Done) -> Result<Attempt<Ending>> {
        let result = done.written.result.clone();
        if self.commits() && done.written.publication.changes_files() {
            _ = self.committer.publish(self.scope, done.written, |_, _| Ok(()), |_| Ok(false)).await?;
        }
        Ok(Attempt::Done(Ending::Previewed(result)))
    }

    fn record_start(&self, progress: SourceProgress, portion: Option<&Portion>) {
        let mut record = lock(&self.record);
        record.portion = portion.cloned();
        record.report.source = Some(progress);
        record.report.lag_at_start_seconds = self.options.replay.is_none().then_some(progress.lag_seconds);
    }
}
