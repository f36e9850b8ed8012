//! One piece of one round.

use std::ops::Range;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use serac_core::Cancellation;
use serac_lake::changes::FEED_PROPERTY;
use serac_lake::{Scratch, Staging};
use serac_merge::stages::{
    BUCKETS, MergeDriver, Output, Removal, RowsByFile, Sink, Size, Spill, Staged, budget, by_key, parts, reservation,
    write_with,
};
use serac_merge::{Job, Meter, Step, WriteResult};
use serac_spark::{Error, Result};
use serac_sql::{Engine, Scope};
use serde::Deserialize;
use uuid::Uuid;

use super::positions::StoredPositions;
use super::protocol::{Answer, NextInput, Order, Piece, PieceOutput, PieceUsage, Work, build, unreadable};
use super::recipe::{Components, differs};
use super::shuffle::Shuffled;
use super::stages::{self, Stage};

/// Does pieces of other machines' jobs, with the storage keys, the memory and the sandbox of its own engine.
#[derive(Debug)]
pub struct Executor {
    engine: Engine,
    id: Uuid,
}

struct PieceRun<'a> {
    order: &'a Order,
    piece: Piece,
    job: &'a Job,
    scope: &'a Scope,
    staging: Staging,
    scratch: Scratch,
}

impl Executor {
    pub fn new(engine: Engine) -> Self {
        Self { engine: engine.on(None), id: Uuid::new_v4() }
    }

    /// The answer tells of a failure too.
    pub async fn run(&self, order: &str, piece: usize, cancellation: &Cancellation) -> String {
        let mut spent = PieceUsage::default();
        let outcome = self.try_run(order, piece, cancellation, &mut spent).await;
        let outcome = outcome.map_err(|error| error.0);
        // The coordinator refuses an empty answer.
        serde_json::to_string(&Answer { executor: self.id, outcome, spent }).unwrap_or_default()
    }

    async fn try_run(
        &self,
        order: &str,
        index: usize,
        stop: &Cancellation,
        spent: &mut PieceUsage,
    ) -> Result<PieceOutput> {
        let order = read_order(order)?;
        let recipe = &order.recipe;
        let meter = Arc::<Meter>::default();
        let engine = self.engine.over(recipe.lake.open(self.engine.lake().config()).await?);
        let log = recipe.new_log();
        let work = async {
            let scratch = Scratch::open(&order.scratch_folder, self.engine.lake().config(), engine.lake())?;
            let scratch = scratch.for_lease(order.lease);
            let mut components = Components::default();
            for (digest, location) in &order.components {
                components.0.insert(digest.clone(), scratch.storage().read(location).await?);
            }
            let scope = recipe.scope(&engine, &meter, &components, stop)?;
            let job = stop.interrupt(Box::pin(recipe.plan(&scope, &components, log.as_ref()))).await?;
            let staging = Staging::new(job.target.table.storage());
            let piece = Piece { index, of: order.pieces };
            let piece_run = PieceRun { order: &order, piece, job: &job, scope: &scope, staging, scratch };
            let made = stop.interrupt(Box::pin(piece_run.run())).await;
            if made.is_err() {
                piece_run.staging.discard().await;
            }
            made
        };
        let made = work.await;
        let lake = engine.lake();
        let guest = log.map(|log| log.account());
        let volume = (lake.volume().bytes_read(), lake.volume().bytes_written());
        let functions = meter.functions().into_iter();
        let functions = functions.filter_map(|used| Some((used.names.first()?.clone(), used.log.account()))).collect();
        *spent = PieceUsage { guest, functions, scanned: meter.scans.totals(), traffic: lake.traffic(), volume };
        made
    }
}

fn read_order(text: &str) -> Result<Order> {
    #[derive(Deserialize)]
    struct Heading {
        build: String,
    }
    let theirs = serde_json::from_str::<Heading>(text).map_err(unreadable)?.build;
    let ours = build()?;
    if theirs != ours {
        return Err(Error::invalid(format!(
            "the coordinator is {theirs}, and an executor is {ours}; they must be the same"
        )));
    }
    serde_json::from_str(text).map_err(unreadable)
}

impl PieceRun<'_> {
    async fn run(&self) -> Result<PieceOutput> {
        let fill = |sink: Arc<Sink>| async move {
            let passed = self.work(sink.clone()).await?;
            let is_settling = matches!(self.order.work, Work::Settle { .. });
            Ok((passed, if is_settling { Default::default() } else { sink.take_removed() }))
        };
        let ((passed, [deleted, updated]), output) =
            write_with(self.job, self.scope, &self.staging, self.order.is_dry, fill).await?;
        self.staging.sync().await?;

        let Output { result: WriteResult { counts, counters, rejects, preview, .. }, data_files, removals } = output;
        let table = &self.job.target.table;
        let has_files = !(data_files.is_empty() && removals.added.is_empty() && removals.removed.is_empty());
        let record = match has_files && table.parsed_property(FEED_PROPERTY)? == Some(true) {
            true => Some(self.scratch.write(removals.record.encode()?).await?),
            false => None,
        };
        Ok(PieceOutput {
            passed,
            deleted: self.store(deleted).await?,
            updated: self.store(updated).await?,
            record,
            counts,
            counters,
            preview,
            rejects,
            data_files,
            delete_files: removals.added,
            removed: removals.removed,
        })
    }

    async fn store(&self, positions: RowsByFile) -> Result<Option<StoredPositions>> {
        StoredPositions::write(positions, &self.scratch).await
    }

    async fn work(&self, sink: Arc<Sink>) -> Result<NextInput> {
        match &self.order.work {
            Work::Query { step, earlier } => return self.query(self.step(*step)?, earlier, &sink).await,
            Work::Match { step, source } => return self.match_keys(&self.driver(*step, &sink)?, source).await,
            Work::LoneTargets { step, matched } => {
                self.apply_to_lone_targets(&self.driver(*step, &sink)?, matched).await?
            }
            Work::Settle { deleted, updated } => {
                let files = self.job.target.files().await?;
                for (all, removal) in [(deleted, Removal::Delete), (updated, Removal::Update)] {
                    for stored in all {
                        for (file, rows) in stored.read(self.piece, &self.scratch).await? {
                            sink.add_removed(&files.get(file)?, rows, removal)?;
                        }
                    }
                }
            }
        }
        Ok(NextInput::default())
    }

    async fn apply_to_lone_targets(&self, driver: &MergeDriver<'_>, stored: &[StoredPositions]) -> Result<()> {
        let mut matched = RowsByFile::new();
        for stored in stored {
            for (file, rows) in stored.read(self.piece, &self.scratch).await? {
                *matched.entry(file).or_default() |= rows;
            }
        }
        let files = self.job.target.files().await?;
        driver.apply_to_lone_targets(matched, &files, |file| self.piece.takes(file.index())).await
    }

    fn step(&self, index: usize) -> Result<&Step> {
        self.job.steps.get(index).ok_or_else(differs)
    }

    fn driver<'a>(&'a self, step: usize, sink: &'a Arc<Sink>) -> Result<MergeDriver<'a>> {
        let Step::Merge(merge) = self.step(step)? else { return Err(differs()) };
        Ok(MergeDriver { merge, context: self.scope, sink })
    }

    async fn query(&self, step: &Step, earlier: &[Vec<Shuffled>], sink: &Arc<Sink>) -> Result<NextInput> {
        let spread = stages::spread(self.scope, self.piece.of);
        let (query, scope) = match step {
            Step::Append(append) => (append.rows(), spread),
            Step::Edit(edit) => (edit.query.clone(), spread),
            Step::Merge(merge) => (merge.rows(), merge.source_context(&spread)),
            Step::Load(_) | Step::Rewrite { .. } => return Err(differs()),
        };
        query.plan.prepare().await?;
        let stage = Stage::next(&query, earlier, self.scratch.storage(), &scope)?;
        let streams = stage.streams(self.piece, &scope)?;
        let rows = match (stage.exchange.clone(), step) {
            (Some(exchange), _) => {
                let divide = move |rows: &[_], spill: &mut Spill| stages::by_hash(rows, &exchange, spill);
                Shuffled::write(streams, divide, &self.scratch, &scope).await?
            }
            (None, Step::Merge(merge)) => {
                let columns = merge.source_columns();
                let keys = merge.join.keys.clone();
                let divide = move |rows: &[_], spill: &mut Spill| by_key(rows, &columns, &keys, spill);
                Shuffled::write(streams, divide, &self.scratch, &scope).await?
            }
            (None, Step::Append(append)) => append.apply(streams, sink).await.map(|()| None)?,
            (None, Step::Edit(edit)) => edit.apply(streams, sink).await.map(|()| None)?,
            (None, Step::Load(_) | Step::Rewrite { .. }) => None,
        };
        Ok(NextInput { has_more_stages: stage.exchange.is_some(), plan: stage.shown, rows, matched: None })
    }

    /// All source rows that can match one target row have one key, so one piece sees them all.
    async fn match_keys(&self, driver: &MergeDriver<'_>, rows: &[Shuffled]) -> Result<NextInput> {
        let total = |bucket: usize| rows.iter().fold(Size::default(), |total, one| total + one.sizes[bucket]);
        let sizes: Vec<_> = (0..BUCKETS).map(total).collect();
        let fetch = |(buckets, size): (Range<usize>, Size)| async move {
            let memory = reservation(self.scope);
            memory.try_grow(size.bytes)?;
            let batches = Shuffled::read(rows, buckets, self.scratch.storage()).try_collect().await?;
            Staged::new(driver.merge.source_columns(), batches, memory)
        };
        let own_parts = parts(&sizes, self.piece.share_of(BUCKETS), budget(self.scope));
        let files = self.job.target.files().await?;
        let matched = driver.apply_parts(futures::stream::iter(own_parts).then(fetch).boxed(), &files).await?;
        Ok(NextInput { matched: self.store(matched).await?, ..NextInput::default() })
    }
}
