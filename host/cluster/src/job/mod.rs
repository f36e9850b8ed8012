//! A job on several machines.
//!
//! The coordinator sends a job in rounds. In each, every executor plans the job again from the same recipe, and does one
//! piece. Rows go from one round to the next in scratch files, in a folder of the cluster's own. A file counts only if
//! it is named in the one answer that the coordinator gets for its piece, so a piece can be tried any number of times.

mod coordinator;
mod executor;
mod positions;
mod protocol;
mod recipe;
mod shuffle;
mod stages;

use async_trait::async_trait;
use serac_core::Result;
use uuid::Uuid;

pub use self::coordinator::Coordinator;
pub use self::executor::Executor;

#[async_trait]
pub trait Transport: std::fmt::Debug + Send + Sync {
    /// How many there are now. It fails if there is none.
    async fn executors(&self) -> Result<usize>;

    async fn lease(&self) -> Result<Box<dyn Lease>>;

    /// Has [`Executor::run`] called for each piece, and gives one answer for each, in order.
    async fn run(&self, order: String, pieces: usize) -> Result<Vec<String>>;
}

/// One job's hold on the cluster's scratch folder. The cluster deletes the job's files when the lease ends, or some time
/// after it is dropped or its machine dies. The coordinator needs no keys to the folder.
#[async_trait]
pub trait Lease: Send + Sync {
    fn id(&self) -> Uuid;

    fn folder(&self) -> &str;

    /// Returns the new file's location.
    async fn write(&self, bytes: Vec<u8>) -> Result<String>;

    async fn read(&self, location: &str) -> Result<Vec<u8>>;

    async fn end(&self);
}
