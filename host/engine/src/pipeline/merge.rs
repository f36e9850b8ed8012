//! A merge: stage the source, find each row's match, and decide about the matched rows and then the others.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use futures::{StreamExt, TryStreamExt};
use serac_lake::scan::{Filter, Scan, Share, Slice};
use serac_lake::spec::NestedFieldRef;

use super::decide::{Decider, Repeats};
use super::dependence::Dependence;
use super::in_parallel;
use super::locate::{Join, MatchedRows, PositionsByFile, Probe};
use super::source::{self, Source, Staged};
use super::write::Sink;
use crate::formula::Formula;
use crate::meter::lock;
use crate::scope::Scope;
use crate::sql::ast::Side;
use crate::{Result, Stage};

/// A search of an object store for a few keys waits more than it computes, so more searchers run than there are cores.
const FEW_KEYS: usize = 16 * 1024;
const WAITING_SEARCHERS: usize = 16;

#[derive(Clone)]
pub struct Merge {
    pub source: LogicalPlan,
    /// The target's columns, as the formulas and the decider know them.
    pub target_fields: Arc<[NestedFieldRef]>,
    pub join: Join,
    /// The order of a key's source rows, before their commit order.
    pub order: Vec<Formula>,
    /// Keeps the target rows that may change although no source row matches them.
    pub lone_targets: Option<Filter>,
    pub decider: Arc<dyn Decider>,
    /// Whether the way out of a repeated key is the task's `latest`.
    pub offers_latest: bool,
}

impl Merge {
    pub(super) async fn run(&self, scope: &Scope, sink: &Arc<Sink>) -> Result<Dependence> {
        scope.meter.enter(Stage::Source);
        let source_scope = self.source_scope(scope);
        let source = Source::new(&source_scope, &self.source, self.source_columns(), &self.join.keys);
        let (source, ()) = futures::try_join!(source, sink.prefetch_files())?;

        scope.meter.enter(Stage::Apply);
        match source {
            Source::Whole(staged) => {
                let probe = self.apply(staged, scope, sink, None).await?;
                let is_bounded = self.lone_targets.is_none() && !self.join.keys.is_empty();
                Ok(if is_bounded { Dependence::Keys(probe) } else { Dependence::Everything })
            }
            Source::Parts(parts) => {
                let matched = MatchedRows::default();
                sink.files(&Filter::EVERYTHING).await?;
                for part in parts {
                    self.apply_part(part?, scope, sink, &matched).await?;
                }
                let matched = std::mem::take(&mut *lock(&matched));
                self.apply_to_lone_targets(matched, |_| true, scope, sink).await.map(|()| Dependence::Everything)
            }
        }
    }

    pub(super) fn source_scope(&self, scope: &Scope) -> Scope {
        if self.decider.repeats() == Repeats::Grouped { scope.in_order() } else { scope.clone() }
    }

    async fn apply(
        &self,
        staged: Staged,
        scope: &Scope,
        sink: &Arc<Sink>,
        matched: Option<&MatchedRows>,
    ) -> Result<Arc<Probe>> {
        sink.outlet(0).count_read(staged.len);
        let probe = Arc::new(Probe::new(self, staged, sink).await?);
        search(&probe, scope, sink, |_| true, |slice| slice, matched).await?;
        if self.decider.takes(Side::SourceOnly) {
            self.decide_unmatched(&probe, scope, sink).await?;
        }
        Ok(probe)
    }

    /// `part` holds all the source rows of its keys. The sink must have chosen all of the target's files.
    pub(super) async fn apply_part(
        &self,
        part: Staged,
        scope: &Scope,
        sink: &Arc<Sink>,
        matched: &MatchedRows,
    ) -> Result<()> {
        let by_key = Self { lone_targets: None, ..self.clone() };
        by_key.apply(part, scope, sink, self.lone_targets.as_ref().map(|_| matched)).await.map(drop)
    }

    /// A target row is unmatched only if no part matches it, so those rows have a last pass of their own.
    pub(super) async fn apply_to_lone_targets(
        &self,
        matched: PositionsByFile,
        takes_file: impl Fn(usize) -> bool,
        scope: &Scope,
        sink: &Arc<Sink>,
    ) -> Result<()> {
        if self.lone_targets.is_none() {
            return Ok(());
        }
        let no_rows = Staged::new(self.source_columns(), Vec::new(), source::reservation(scope))?;
        let (probe, matched) = (Arc::new(Probe::new(self, no_rows, sink).await?), Arc::new(matched));
        let unmatched = move |mut slice: Slice| {
            matched.get(&slice.file()).inspect(|positions| slice.delete_all(positions));
            slice
        };
        search(&probe, scope, sink, takes_file, unmatched, None).await
    }

    async fn decide_unmatched(&self, probe: &Probe, scope: &Scope, sink: &Arc<Sink>) -> Result<()> {
        let pieces = probe.unmatched()?;
        let workers =
            pieces.chunks(pieces.len().div_ceil(scope.engine.workers).max(1)).enumerate().map(|(worker, pieces)| {
                let (pieces, decider, outlet) = (pieces.to_vec(), self.decider.clone(), sink.outlet(worker));
                async move {
                    for piece in pieces {
                        decider.decide(Side::SourceOnly, piece, &outlet).await?;
                    }
                    Ok(())
                }
            });
        in_parallel(workers.collect()).await.map(drop)
    }

    pub(super) fn source_columns(&self) -> Vec<usize> {
        let inputs = self.join.formulas().chain(&self.order).flat_map(|formula| &formula.inputs);
        let used: BTreeSet<_> =
            inputs.filter_map(|input| input.source()).chain(self.decider.source_columns()).collect();
        used.into_iter().collect()
    }
}

/// Runs the probe on all cores, over what its filter, `takes_file` and `narrow` leave of the target.
async fn search(
    probe: &Arc<Probe>,
    scope: &Scope,
    sink: &Arc<Sink>,
    takes_file: impl Fn(usize) -> bool,
    narrow: impl Fn(Slice) -> Slice + Clone + Send + 'static,
    matched: Option<&MatchedRows>,
) -> Result<()> {
    let scan = Scan::new(sink.table(), &probe.files, probe.filter.clone(), scope.meter.scans.clone())?;
    let is_remote = scan.files().next().is_some_and(|file| sink.table().storage().is_remote(&file.data.file.path));
    let mostly_waits = is_remote && probe.keys_sought().is_some_and(|keys| keys <= FEW_KEYS);
    let searchers = if mostly_waits { scope.engine.workers.max(WAITING_SEARCHERS) } else { scope.engine.workers };
    let run = |(worker, mut shares): (usize, Vec<Share>)| {
        shares.retain(|share| takes_file(share.file()));
        probe.clone().run(scan.slices(shares).map_ok(narrow.clone()).boxed(), sink.outlet(worker), matched.cloned())
    };
    in_parallel(scan.split(searchers).into_iter().enumerate().map(run).collect()).await.map(drop)
}
