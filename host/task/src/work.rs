//! A task's planned logic, and one pass of it.

use serac_core::lock;
use serac_merge::{Job, RejectStage, Step, Written};
use serac_spark::Result;
use serac_sql::events::{Applied, Applier, PendingLog};
use serac_sql::{Binder, Scope, Unmet};

use crate::passes::FailedPass;

pub(crate) struct Work {
    /// For change events, it only writes their files.
    pub job: Job,
    pub events: Option<Box<Applier>>,
}

pub(crate) struct Done {
    pub written: Written,
    pub events: Option<Box<PendingLog>>,
}

impl Done {
    pub async fn discard(&self) {
        self.written.publication.staging.discard().await;
        if let Some(events) = &self.events {
            events.discard().await;
        }
    }
}

impl From<Written> for Done {
    fn from(written: Written) -> Self {
        Self { written, events: None }
    }
}

impl Work {
    /// Has it do what the binder's screen asks: reject the rows that are held back, and look for more.
    pub fn screen(&mut self, binder: &Binder, unmet: &Unmet) {
        binder.blame(&mut self.job);
        if binder.screen.sets_aside {
            lock(&self.job.set_aside).extend(binder.bad_rows(unmet).map(|rows| (RejectStage::Source, rows)));
        }
    }

    /// What to know of it if it fails.
    pub fn with_context(&self, binder: Binder, mut key: Vec<String>) -> FailedPass {
        for step in &self.job.steps {
            if let Step::Merge(merge) = step {
                key.extend(merge.join.stored_key(&merge.target_fields).iter().map(|field| field.name.clone()));
            }
        }
        let has_source = self.job.steps.iter().any(|step| matches!(step, Step::Append(_) | Step::Merge(_)));
        FailedPass { binder, key, is_traceable: has_source && self.job.remote.is_none() }
    }

    pub async fn run(self, scope: &Scope, is_dry: bool) -> Result<Done> {
        let Some(events) = self.events else { return self.job.run(scope, is_dry).await.map(Done::from) };
        let Applied { written, log } = Box::pin(events.run(scope, self.job, is_dry)).await?;
        Ok(Done { written, events: Some(log.into()) })
    }
}
