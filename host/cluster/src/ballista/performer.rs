//! Does a piece on a thread of its own.

use std::sync::Arc;

use datafusion::common::exec_datafusion_err;
use serac_core::Cancellation;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::job::Executor;

/// Planning recurses over a statement, here as deeply as on the coordinator.
pub const STACK_BYTES: usize = 512 << 20;

#[derive(Debug)]
pub struct Performer {
    pub executor: Executor,
    /// Apart from the process's own, whose heartbeats must not wait for a busy piece.
    pub runtime: Handle,
    pub on_piece: fn(usize, usize),
}

struct CancelOnDrop(Cancellation);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Performer {
    /// If Ballista drops this, the piece stops and deletes its files.
    pub async fn perform(
        self: Arc<Self>,
        order: Arc<str>,
        piece: usize,
        of: usize,
    ) -> datafusion::error::Result<String> {
        (self.on_piece)(piece, of);
        let stop = Cancellation::default();
        let (sender, answer) = oneshot::channel();
        let _guard = CancelOnDrop(stop.clone());
        let work = move || _ = sender.send(self.runtime.block_on(self.executor.run(&order, piece, &stop)));
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work)?;
        answer.await.map_err(|_| exec_datafusion_err!("a piece ended in an internal error"))
    }
}
