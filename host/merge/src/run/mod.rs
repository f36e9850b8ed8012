//! From a job to its files.

mod append;
mod edit;
mod load;
mod merge;

use std::sync::Arc;

use arrow::array::AsArray;
use futures::TryStreamExt;
use serac_core::lock;
use serac_core::report::Stage;
use serac_lake::Staging;
use serac_lake::changes::FEED_PROPERTY;
use serac_lake::commit::Publication;
use serac_spark::{Error, Result};

pub use self::merge::MergeDriver;
use crate::actions::RowActions;
use crate::dependence::Dependence;
use crate::write::{self, Output, Removal, Replaces, Sink, WriteOptions, WriteResult};
use crate::{Context, Job, Step, Target};

/// A job whose files are written, and not yet committed.
pub struct Written {
    pub target: Target,
    pub publication: Publication,
    pub result: WriteResult,
    pub(crate) dependence: Dependence,
}

impl Written {
    /// It commits whatever is added to its publication, and no rows.
    pub fn nothing(target: Target) -> Self {
        let publication = Publication::new(&target.table);
        Self { target, publication, result: WriteResult::default(), dependence: Dependence::Nothing }
    }
}

/// Merges this large seldom use an index, so none is built after one. A smaller merge builds what it lacks.
const BULK_ROWS: u64 = 4 << 20;

/// Runs `fill` beside the writers of the job's files.
pub async fn write_with<T, F: Future<Output = Result<T>>>(
    job: &Job,
    context: &Context,
    staging: &Staging,
    is_dry: bool,
    fill: impl FnOnce(Arc<Sink>) -> F,
) -> Result<(T, Output)> {
    let options = WriteOptions {
        layout: job.layout()?,
        mode: job.mode()?.unwrap_or_default(),
        rejects: job.rejects.as_ref(),
        evolves_schema: job.evolves_schema,
        is_dry,
        tap: job.tap.clone(),
    };
    write::write(options, staging, context, fill).await
}

impl Job {
    /// Writes the job's files, or in a dry run only counts its rows. If it fails, it leaves no file.
    #[tracing::instrument(level = "debug", skip_all, fields(target = %self.target.table.name()))]
    pub async fn run(self, context: &Context, is_dry: bool) -> Result<Written> {
        let publication = Publication::new(&self.target.table);
        let staging = publication.staging.clone();
        let stages = self.run_stages(context, publication, is_dry);
        let written = context.cancellation.interrupt(Box::pin(stages)).await;
        if written.is_err() {
            staging.discard().await;
        }
        written
    }

    async fn run_stages(mut self, context: &Context, mut publication: Publication, is_dry: bool) -> Result<Written> {
        self.layout()?;
        self.mode()?;
        if self.target.table.is_emptied() && self.tap.is_none() {
            self.replaces = Replaces::Everything;
        }
        self.replaces.check(&self.target).await?;
        let staging = &publication.staging;
        let (dependence, output) = match &self.remote {
            Some(remote) => (self.remote_dependence(), remote.run(&self, context, staging, is_dry).await?),
            None => write_with(&self, context, staging, is_dry, |sink| self.run_steps(context, sink)).await?,
        };
        let depends_on_all = self.reads_target || self.replaces != Replaces::Nothing;
        let dependence = if depends_on_all { Dependence::Everything } else { dependence };
        self.target.table = self.target.table.emptied(false);
        let result = self.describe(output, context, is_dry, &mut publication).await?;
        tracing::debug!(rows = ?result.counts, added = publication.added.len(), removed = publication.removed.len(), "wrote files");
        Ok(Written { target: self.target, publication, result, dependence })
    }

    /// The keys that would tell whether another commit matters stay on the executors.
    fn remote_dependence(&self) -> Dependence {
        let only_appends = self.steps.iter().all(|step| matches!(step, Step::Append(_)));
        if only_appends { Dependence::Nothing } else { Dependence::Everything }
    }

    async fn run_steps(&self, context: &Context, sink: Arc<Sink>) -> Result<Dependence> {
        let mut dependence = Dependence::Nothing;
        for step in &self.steps {
            context.meter.enter(Stage::Apply);
            dependence = dependence.or(self.run_step(step, context, &sink).await?);
        }
        if self.failures.as_ref().is_some_and(|failures| failures.has_new()) {
            return Err(Error::bad_value("the task's logic fails on some rows"));
        }
        let set_aside = std::mem::take(&mut *lock(&self.set_aside));
        for (stage, mut batches) in set_aside {
            while let Some(mut rows) = batches.try_next().await? {
                let reasons = rows.remove_column(0).as_string::<i32>().iter().flatten().map(String::from).collect();
                sink.for_worker(0).apply(RowActions::Reject { rows, reasons, stage }).await?;
            }
        }
        Ok(dependence)
    }

    async fn run_step(&self, step: &Step, context: &Context, sink: &Arc<Sink>) -> Result<Dependence> {
        match step {
            Step::Append(append) => append.apply(context.streams(&append.rows()).await?, sink).await?,
            Step::Load(loader) => load::load(&**loader, sink).await?,
            Step::Edit(edit) => {
                edit.apply(context.streams(&edit.query).await?, sink).await?;
                return Ok(Dependence::Everything);
            }
            Step::Merge(merge) => return MergeDriver { merge, context, sink }.run(&self.target).await,
            Step::Rewrite { files, .. } => {
                for index in 0..files.list().len() {
                    sink.for_worker(0).remove(&files.scanned(index)?, &[], Removal::Delete)?;
                }
            }
        }
        Ok(Dependence::Nothing)
    }

    /// Puts all that the job added and removed into the publication.
    async fn describe(
        &self,
        output: Output,
        context: &Context,
        is_dry: bool,
        publication: &mut Publication,
    ) -> Result<WriteResult> {
        let Output { mut result, data_files, removals } = output;
        // Otherwise the commit's files tell its changes without help.
        let is_ambiguous = result.counts.updated > 0 || (result.counts.deleted > 0 && !data_files.is_empty());
        if is_ambiguous && !is_dry && self.target.table.parsed_property(FEED_PROPERTY)? == Some(true) {
            removals.record.add_to(publication)?;
        }
        publication.added.extend(data_files);
        result.counts.deleted += self.replaces.remove(&self.target, context, publication).await?;
        publication.added.extend(removals.added);
        publication.removed.extend(removals.removed);
        let is_bulk = result.counts.read >= BULK_ROWS && !self.target.seems_empty()?;
        if let ([Step::Merge(merge)], false) = (&self.steps[..], is_bulk) {
            result.key = merge.join.stored_key(&merge.target_fields);
        }
        Ok(result)
    }
}
