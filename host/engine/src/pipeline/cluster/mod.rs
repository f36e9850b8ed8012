//! The pipeline on several machines.
//!
//! The coordinator sends a job in rounds. In each, every executor plans the job again from the same recipe, and does one
//! piece. Rows go from one round to the next in scratch files beside the target. A file counts only if it is named in
//! the one answer that the coordinator gets for its piece, so a piece can be tried any number of times.

mod coordinator;
mod executor;
mod positions;
mod protocol;
mod recipe;
mod shuffle;
mod stages;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::coordinator::Dispatch;
pub use self::executor::Executor;
pub use self::recipe::Recipe;
use crate::Result;

#[async_trait]
pub trait Cluster: std::fmt::Debug + Send + Sync {
    /// How many there are now. It fails if there is none.
    async fn executors(&self) -> Result<usize>;

    /// Has [`Executor::perform`] called for each piece, and gives one answer for each, in order.
    async fn run(&self, order: String, pieces: usize) -> Result<Vec<String>>;
}

/// What a task had a cluster do. The serialized form is stable.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, ToSchema)]
pub struct ClusterUse {
    /// Those that did a piece of one job.
    pub executors: usize,
    pub pieces: usize,
    /// Of the rows that went from one round to the next.
    pub bytes_shuffled: u64,
}
