//! The driver of a merge. Its source comes in parts, each with all the rows of its keys: one part if the source fits
//! in memory, several if it spills, and on a cluster some for each executor.

use std::sync::Arc;

use futures::{Stream, StreamExt, TryStreamExt};
use serac_core::lock;
use serac_core::report::Stage;
use serac_lake::scan::{Scan, Share, Slice};
use serac_spark::Result;

use crate::dependence::Dependence;
use crate::locate::{MatchedRows, Probe};
use crate::parallel::in_parallel;
use crate::source_rows::{Collected, Staged, reservation};
use crate::target::{FileId, RowsByFile};
use crate::write::Sink;
use crate::{Context, Merge, Side, Target, TargetFiles};

/// A search of an object store for a few keys waits more than it computes, so more searchers run than there are cores.
const FEW_KEYS: usize = 16 * 1024;
const WAITING_SEARCHERS: usize = 16;

pub struct MergeDriver<'a> {
    pub merge: &'a Merge,
    pub context: &'a Context,
    pub sink: &'a Arc<Sink>,
}

impl MergeDriver<'_> {
    pub(super) async fn run(&self, target: &Target) -> Result<Dependence> {
        let Self { merge, context, .. } = self;
        context.meter.enter(Stage::Source);
        let query = merge.rows();
        let source_context = merge.source_context(context);
        let is_empty = target.seems_empty()?;
        let collect = Collected::new(
            &source_context,
            &query,
            merge.source_columns(),
            &merge.join.keys,
            merge.held_bytes,
            is_empty,
        );
        let (collected, ()) = futures::try_join!(collect, target.prefetch_files())?;
        context.meter.enter(Stage::Apply);
        match collected {
            Collected::Whole(rows) => {
                // Knowing all keys lets it skip manifests, and find unmatched target rows in the same pass.
                let probe = self.probe(merge, rows)?;
                let files = target.files_for(&probe.filter).await?;
                self.apply(&probe, &files, None).await?;
                let is_bounded = merge.lone_targets.is_none() && !merge.join.keys.is_empty();
                Ok(if is_bounded { Dependence::Keys(probe) } else { Dependence::Everything })
            }
            Collected::Parts(parts) => {
                let files = target.files().await?;
                let matched = self.apply_parts(futures::stream::iter(parts).boxed(), &files).await?;
                self.apply_to_lone_targets(matched, &files, |_| true).await?;
                Ok(Dependence::Everything)
            }
        }
    }

    /// Returns the target rows that were matched, if the merge does anything with the others.
    pub async fn apply_parts(
        &self,
        mut parts: impl Stream<Item = Result<Staged>> + Unpin,
        files: &TargetFiles,
    ) -> Result<RowsByFile> {
        let by_key = Merge { lone_targets: None, ..self.merge.clone() };
        let matched = MatchedRows::default();
        while let Some(rows) = parts.try_next().await? {
            let probe = self.probe(&by_key, rows)?;
            self.apply(&probe, files, self.merge.lone_targets.is_some().then_some(&matched)).await?;
        }
        Ok(std::mem::take(&mut *lock(&matched)))
    }

    /// A target row is unmatched only if no part matches it, so those rows have a last pass of their own.
    #[tracing::instrument(level = "debug", name = "lone_targets", skip_all)]
    pub async fn apply_to_lone_targets(
        &self,
        matched: RowsByFile,
        files: &TargetFiles,
        takes_file: impl Fn(FileId) -> bool,
    ) -> Result<()> {
        if self.merge.lone_targets.is_none() {
            return Ok(());
        }
        let no_rows = Staged::new(self.merge.source_columns(), Vec::new(), reservation(self.context))?;
        let probe = self.probe(self.merge, no_rows)?;
        self.search(&probe, files, takes_file, Arc::new(matched), None).await
    }

    fn probe(&self, merge: &Merge, rows: Staged) -> Result<Arc<Probe>> {
        self.sink.for_worker(0).count_read(rows.len);
        tracing::debug!(rows = rows.len, "indexing source rows");
        let buffer_bytes = self.sink.table().storage().buffer_bytes();
        Ok(Arc::new(Probe::new(merge, rows, buffer_bytes)?))
    }

    /// Decides about one part's matched rows, and then about its others.
    #[tracing::instrument(level = "debug", skip_all)]
    async fn apply(&self, probe: &Arc<Probe>, files: &TargetFiles, matched: Option<&MatchedRows>) -> Result<()> {
        self.search(probe, files, |_| true, Arc::default(), matched).await?;
        if self.merge.decider.takes(Side::SourceOnly) {
            self.decide_unmatched(probe).await?;
            // A condition that fails here has failed above, where it was dealt with.
            if let Ok(Some(notice)) = probe.notice_of_double_insert().await {
                self.context.meter.notice_once("the MERGE inserts", notice);
            }
        }
        Ok(())
    }

    /// Runs the probe on all cores, over what its filter, `takes_file` and `passed_over` leave of the files.
    async fn search(
        &self,
        probe: &Arc<Probe>,
        files: &TargetFiles,
        takes_file: impl Fn(FileId) -> bool,
        passed_over: Arc<RowsByFile>,
        matched: Option<&MatchedRows>,
    ) -> Result<()> {
        let table = self.sink.table();
        let scan = Scan::new(table, files.list(), probe.filter.clone(), self.context.meter.scans.clone())?;
        tracing::debug!(files = scan.files().len(), of = files.list().len(), "searching the target");
        let mostly_waits = scan.is_remote() && probe.keys_sought().is_some_and(|keys| keys <= FEW_KEYS);
        let searchers = if mostly_waits { self.context.workers.max(WAITING_SEARCHERS) } else { self.context.workers };
        let run = |(worker, mut shares): (usize, Vec<Share>)| {
            shares.retain(|share| takes_file(FileId::of_scanned(share.file())));
            let passed_over = passed_over.clone();
            let narrow = move |mut slice: Slice| {
                if let Some(rows) = passed_over.get(&FileId::of_scanned(slice.file())) {
                    slice.delete_all(rows);
                }
                slice
            };
            let slices = scan.slices(shares).map_ok(narrow).boxed();
            probe.clone().run(files.clone(), slices, self.sink.for_worker(worker), matched.cloned())
        };
        in_parallel(scan.split(searchers).into_iter().enumerate().map(run).collect()).await?;
        Ok(())
    }

    async fn decide_unmatched(&self, probe: &Probe) -> Result<()> {
        let batches = probe.unmatched()?;
        let batches_each = batches.len().div_ceil(self.context.workers).max(1);
        let workers = batches.chunks(batches_each).enumerate().map(|(worker, batches)| {
            let batches = batches.to_vec();
            let decider = self.merge.decider.clone();
            let worker_sink = self.sink.for_worker(worker);
            async move {
                for batch in batches {
                    decider.decide(Side::SourceOnly, batch, &worker_sink).await?;
                }
                Ok(())
            }
        });
        in_parallel(workers.collect()).await?;
        Ok(())
    }
}
