//! A merge: stage the source, find each row's match, and decide about the matched rows and then the others.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use serac_lake::scan::{Filter, Scan};
use serac_lake::spec::NestedFieldRef;

use super::decide::{Decider, Repeats};
use super::dependence::Dependence;
use super::in_parallel;
use super::locate::{Join, Probe};

use super::source::Staged;
use super::write::Sink;
use crate::formula::Formula;
use crate::scope::Scope;
use crate::sql::ast::Side;
use crate::{Result, Stage};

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
        let source_scope = if self.decider.repeats() == Repeats::Grouped { &scope.in_order() } else { scope };
        let staged = Staged::new(source_scope, &self.source, self.source_columns()).await?;
        sink.outlet(0).count_read(staged.len);

        scope.meter.enter(Stage::Apply);
        let probe = Arc::new(Probe::new(self, staged, sink)?);
        let filter = Filter::Any([probe.filter()?].into_iter().chain(self.lone_targets.clone()).collect());
        let scan = Scan::new(sink.table(), sink.files(), filter, scope.meter.scans.clone())?;
        let workers = scan.split(scope.engine.workers).into_iter().enumerate();
        in_parallel(
            workers.map(|(worker, shares)| probe.clone().run(scan.slices(shares), sink.outlet(worker))).collect(),
        )
        .await?;

        if self.decider.takes(Side::SourceOnly) {
            self.decide_unmatched(&probe, scope, sink).await?;
        }
        let is_bounded = self.lone_targets.is_none() && !self.join.keys.is_empty();
        Ok(if is_bounded { Dependence::Keys(probe) } else { Dependence::Everything })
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

    fn source_columns(&self) -> Vec<usize> {
        let inputs = self.join.formulas().chain(&self.order).flat_map(|formula| &formula.inputs);
        let used: BTreeSet<_> =
            inputs.filter_map(|input| input.source()).chain(self.decider.source_columns()).collect();
        used.into_iter().collect()
    }
}
