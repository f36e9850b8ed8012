//! One refresh, from its statement to its commit.

use std::sync::Mutex;

use futures::FutureExt;
use futures::future::BoxFuture;
use serac_core::report::Refresh;
use serac_core::{ErrorKind, lock};
use serac_lake::Table;
use serac_merge::{Attempt, Committer, Job, Target, Untracked, Written};
use serac_spark::Result;
use serac_spark::ast::Materialize;

use super::diamond::Alignment;
use super::query::Query;
use super::survey::Survey;
use super::table::Subject;
use crate::binder::Pins;
use crate::scope::{Scope, of_side_table, three_parts};

/// Adds to a commit what its caller wants there.
type Stamp<'a> = &'a (dyn Fn(&mut Written, &Refresh) -> Result<()> + Sync);

pub struct Refresher<'a> {
    scope: &'a Scope,
    committer: &'a Committer,
    statement: &'a Materialize,
    is_full: bool,
    pins: Pins,
    /// Set if it is for the sake of another view.
    alignment: Option<&'a Mutex<Alignment>>,
    /// What the latest attempt chose.
    chosen: Mutex<Option<(Refresh, Scope)>>,
}

/// The statement that refreshes this view.
pub fn refresh_of(view: &Table, is_full: bool) -> Materialize {
    Materialize { name: three_parts(view.name()).into(), is_full, create: None }
}

impl<'a> Refresher<'a> {
    pub fn new(scope: &'a Scope, committer: &'a Committer, statement: &'a Materialize) -> Self {
        Self {
            scope,
            committer,
            statement,
            is_full: statement.is_full,
            pins: Pins::default(),
            alignment: None,
            chosen: Mutex::default(),
        }
    }

    pub fn full_if(self, is_asked: bool) -> Self {
        Self { is_full: self.is_full || is_asked, ..self }
    }

    /// As far as it came. Its sources are as they were before.
    pub fn report(&self) -> Option<Refresh> {
        lock(&self.chosen).as_ref().map(|(report, _)| report.clone())
    }

    /// `None` if there was nothing to commit.
    pub async fn commit(&self) -> Result<Option<Untracked>> {
        self.commit_stamped(&|_, _| Ok(())).await
    }

    pub async fn commit_stamped(&self, stamp: Stamp<'_>) -> Result<Option<Untracked>> {
        let created = Mutex::new(None);
        let plan = || self.committer.retry(|| self.attempt(true, &created).boxed());
        let stamp = |written: &mut Written| {
            let Some((report, scope)) = lock(&self.chosen).clone() else { return Ok(()) };
            scope.add_function_digests(written);
            stamp(written, &report.applied())
        };
        let done = self.committer.write(self.scope, plan, stamp).await?;
        // Only now does a new view have its id.
        let created = lock(&created).take();
        if let Some(query) = created
            && let Ok(view) = self.scope.table(&self.statement.name).await
        {
            query.leave_notes(&view).await;
        }
        Ok(done)
    }

    /// The job, for a caller that will not commit it.
    pub async fn dry_job(&self) -> Result<Option<Job>> {
        let created = Mutex::new(None);
        self.committer.retry(|| self.attempt(self.scope.lake.is_rehearsal(), &created).boxed()).await
    }

    /// Checks all that needs no row. A rehearsal gets the view's table, for later tasks to be checked against.
    pub async fn validate(&self) -> Result<()> {
        let existing = Subject::load(self.scope, self.statement).await?;
        let Some(subject) = Subject::new(self.scope, self.statement, existing).await? else { return Ok(()) };
        let query = subject.bind(self.scope, &self.pins).await?;
        let survey = Survey::new(self.scope, &subject, query, None, true).await?;
        if self.scope.lake.is_rehearsal() {
            _ = survey.target.table.commit().await?;
        }
        Ok(())
    }

    async fn attempt(&self, may_write: bool, created: &Mutex<Option<Query>>) -> Result<Attempt<Option<Job>>> {
        let existing = Subject::load(self.scope, self.statement).await?;
        if let Some(view) = &existing
            && self.committer.landed(view)?.is_some()
        {
            return Ok(Attempt::Done(Some(Job::new(Target::on_main(view.clone()), Vec::new()))));
        }
        let Some(subject) = Subject::new(self.scope, self.statement, existing).await? else {
            return Ok(Attempt::Done(None));
        };
        let recalled = subject.recall().await?;
        recalled.iter().for_each(|marker| self.pins.forget_behind(marker));
        let mut query = subject.bind(self.scope, &self.pins).await?;
        if may_write && self.align(&query).await? {
            query = subject.bind(self.scope, &self.pins).await?;
        }
        let is_aligned = query.sees_one_state();
        let survey = Survey::new(self.scope, &subject, query, recalled, self.is_full).await?;
        if may_write && !is_aligned {
            return self.committer.back_off(&survey.target.table).await;
        }

        let job = match self.plan(&survey).await {
            Err(error) if error.kind == ErrorKind::Conflict => {
                self.pins.forget_all();
                return self.committer.back_off(&survey.target.table).await;
            }
            job => job?,
        };
        match &subject.existing {
            _ if !may_write || job.is_none() => {}
            Some(view) => survey.query.leave_notes(view).await,
            None => *lock(created) = Some(survey.query),
        }
        Ok(Attempt::Done(job))
    }

    async fn plan(&self, survey: &Survey) -> Result<Option<Job>> {
        let record = |report| *lock(&self.chosen) = Some((report, survey.query.scope.clone()));
        let choice = survey.choose().await?;
        record(choice.report(survey));
        let (job, choice) = survey.job(choice).await?;
        record(choice.report(survey));
        if job.is_some() && self.scope.engine.has_cluster() {
            self.scope
                .meter
                .notice("a materialized view is not refreshed on the cluster, so this machine does the work");
        }
        Ok(job)
    }

    /// Refreshes the views through which the query would see two states of a table. Says whether there were any.
    async fn align(&self, query: &Query) -> Result<bool> {
        let own = Mutex::default();
        let alignment = self.alignment.unwrap_or(&own);
        let views = query.to_align(&mut lock(alignment));
        for view in &views {
            if lock(alignment).refreshed.insert(view.name().clone()) {
                self.refresh_source(view, alignment).await?;
            }
        }
        Ok(!views.is_empty())
    }

    /// A refresh leads here, and this makes one, so the future needs a type of its own.
    fn refresh_source<'b>(&'b self, view: &'b Table, alignment: &'b Mutex<Alignment>) -> BoxFuture<'b, Result<()>> {
        async move {
            let name = view.name();
            let statement = refresh_of(view, false);
            let committer = Committer::default();
            let scope = &self.scope.for_side_table();
            let refresher = Refresher {
                pins: self.pins.clone(),
                alignment: Some(alignment),
                ..Refresher::new(scope, &committer, &statement)
            };
            let done = refresher.commit().await.map_err(|error| of_side_table(error, name))?;
            if done.is_some() {
                self.scope
                    .meter
                    .notice(format!("`{name}` was refreshed first, since it shares a table with another source"));
            }
            self.pins.replace(view.latest().await?);
            Ok(())
        }
        .boxed()
    }
}
