use std::sync::Arc;

use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use datafusion::common::exec_datafusion_err;
use serac_engine::{Cancellation, Engine, Error, Executor, Result};
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use super::plan::Codec;
use super::{HEARTBEAT_SECONDS, MESSAGE_BYTES, failed};
use crate::ExecutorOptions;

/// Planning recurses over a statement, here as deeply as on the coordinator.
const STACK_BYTES: usize = 512 << 20;

#[derive(Debug)]
pub struct Performer {
    executor: Executor,
    /// Apart from Ballista's, whose heartbeats must not wait for a busy piece.
    runtime: Handle,
    on_piece: fn(usize, usize),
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
        let (stop, (sender, answer)) = (Cancellation::default(), oneshot::channel());
        let _guard = CancelOnDrop(stop.clone());
        let work = move || _ = sender.send(self.runtime.block_on(self.executor.perform(&order, piece, &stop)));
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work)?;
        answer.await.map_err(|_| exec_datafusion_err!("a piece ended in an internal error"))
    }
}

/// Serves until a signal comes, or the scheduler gives it up.
pub async fn execute(engine: Engine, options: ExecutorOptions) -> Result<()> {
    let cannot_start = |cause| failed("cannot start the executor", cause);
    let ExecutorOptions { scheduler, listen, host, on_piece } = options;
    let next_port = listen.port().checked_add(1).filter(|_| listen.port() > 0);
    let next_port = next_port.ok_or_else(|| Error::invalid("an executor's port must be between 1 and 65534"))?;
    // Ballista would wait for the scheduler first, and then not name the port.
    for port in [listen.port(), next_port] {
        std::net::TcpListener::bind((listen.ip(), port))
            .map_err(|cause| failed(format!("cannot listen on port {port}"), cause))?;
    }
    let (mut builder, answers) = (Builder::new_multi_thread(), tempfile::tempdir().map_err(cannot_start)?);
    builder.enable_all().worker_threads(engine.resources().threads).thread_stack_size(STACK_BYTES / 16);
    let runtime = builder.build().map_err(cannot_start)?;
    let performer = Performer { executor: Executor::new(engine), runtime: runtime.handle().clone(), on_piece };
    let config = ExecutorProcessConfig {
        bind_host: if listen.is_ipv6() { format!("[{}]", listen.ip()) } else { listen.ip().to_string() },
        external_host: Some(host),
        port: listen.port(),
        grpc_port: next_port,
        scheduler_host: scheduler.host,
        scheduler_port: scheduler.port,
        scheduler_connect_timeout_seconds: u16::MAX,
        // A piece uses all threads, and every further piece would search the target once more.
        concurrent_tasks: 1,
        work_dir: Some(answers.path().to_string_lossy().into()),
        executor_heartbeat_interval_seconds: HEARTBEAT_SECONDS,
        grpc_max_decoding_message_size: MESSAGE_BYTES,
        grpc_max_encoding_message_size: MESSAGE_BYTES,
        override_physical_codec: Some(Arc::new(Codec { performer: Some(performer.into()), ..Codec::default() })),
        ..ExecutorProcessConfig::default()
    };
    let outcome = start_executor_process(config.into()).await;
    runtime.shutdown_background();
    outcome.map_err(|cause| failed("the executor has stopped", cause))
}
