//! Pairs of rows in, row actions out.

mod clauses;
mod component;

use std::collections::BTreeSet;

use async_trait::async_trait;
use serac_spark::Result;

use crate::Side;
use crate::pairs::Pairs;
use crate::write::WorkerSink;

pub use self::clauses::{Clause, Clauses, Setter};
pub use self::component::{BatchFile, ComponentDecider, Guest, guest_batches};

#[async_trait]
pub trait Decider: Send + Sync {
    /// The numbers of the source columns that it may ask for.
    fn source_columns(&self) -> BTreeSet<usize>;

    /// Whether it may act on rows of this kind.
    fn takes(&self, side: Side) -> bool;

    fn repeats(&self) -> Repeats;

    /// Whether a row that it writes can get no other value in this target column than that of this source column.
    fn only_copies(&self, source: usize, target: usize) -> bool;

    /// Of unmatched source rows, the numbers of those that it inserts with no regard to the others.
    async fn inserted(&self, _pairs: Pairs) -> Result<Vec<u32>> {
        Ok(Vec::new())
    }

    /// `pairs` is not empty.
    async fn decide(&self, side: Side, pairs: Pairs, worker_sink: &WorkerSink) -> Result<()>;
}

/// What becomes of source rows that share a key or a target row.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Repeats {
    /// The decider sees one of them, since it would do the same for each.
    Ignored,
    NoneOfATargetRow,
    NoneOfAKey,
    /// The decider sees them together, in order.
    Grouped,
}
