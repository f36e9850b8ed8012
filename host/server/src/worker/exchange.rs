//! The server's side of a job: giving the order, hearing the worker out, and keeping it in its place.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use serac_core::report::Failure;
use serac_core::{Audience, Cancellation, Error, ErrorKind, lock};
use serac_lake::Room;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::ChildStdin;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use super::process::{Group, Process};
use super::protocol::{Instruction, Job, Message, Order, Outcome, Reply, Used};
use crate::error::{ApiError, Result};
use crate::limits::{CHUNK_BYTES, RESULT_BYTES};
use crate::model::{Tenant, Usage};
use crate::script::{KeyedWrite, StatementOutcome};
use crate::server::Server;
use crate::settings::Compute;

/// Twice what a task waits for the answer to a commit that it has sent.
const STOP_GRACE: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(100);
const MESSAGE_BYTES: u64 = 4 * RESULT_BYTES as u64;
const STDERR_BYTES: u64 = 4 << 10;

/// What a worker is allowed.
pub struct Worker<'a> {
    pub server: &'a Server,
    pub tenant: &'a Tenant,
    pub compute: &'a Compute,
    /// Without the time for which it waits for a client.
    pub time: Duration,
}

pub enum Ended<T> {
    Done(T),
    Failed(Failure),
    CutOff { cause: Failure, may_have_committed: bool },
}

/// Hears what a worker says before its answer. The worker waits meanwhile.
pub trait Listener: Send {
    /// With the outcome that stands if no other follows.
    fn begun(&mut self, _outcome: StatementOutcome) {}

    fn ended(&mut self, _outcome: StatementOutcome) -> impl Future<Output = ()> + Send {
        async {}
    }

    fn rows(&mut self, _bytes: Bytes) -> impl Future<Output = ()> + Send {
        async {}
    }
}

impl Listener for () {}

/// One job, as far as the server has heard of it.
struct Exchange<'a> {
    worker: &'a Worker<'a>,
    started: Instant,
    instructions: UnboundedSender<Instruction>,
    idempotency_key: Option<String>,
    used: Mutex<Used>,
    /// How much of what it has stored is counted in the database.
    recorded_bytes: Mutex<u64>,
    is_waiting_for_client: AtomicBool,
    is_settled: bool,
}

impl Worker<'_> {
    pub async fn run<T: DeserializeOwned>(&self, job: Job, stop: &Cancellation) -> (Ended<T>, Usage) {
        match Process::start(self.server, self.tenant) {
            Ok(mut process) => self.run_in(&mut process, job, stop, &mut ()).await,
            Err(error) => (Ended::Failed(error.error), Usage::default()),
        }
    }

    /// A task that is told to stop has some time to say what it has written. Any other job ends at once.
    pub async fn run_in<T: DeserializeOwned>(
        &self,
        process: &mut Process,
        job: Job,
        stop: &Cancellation,
        listener: &mut impl Listener,
    ) -> (Ended<T>, Usage) {
        let _counted = self.server.load.count_worker(&self.tenant.name);
        let order = match self.order(job).await {
            Ok(order) => order,
            Err(error) => return (Ended::Failed(error.error), Usage::default()),
        };
        let (instructions, to_send) = mpsc::unbounded_channel();
        let mut exchange = Exchange {
            worker: self,
            started: Instant::now(),
            instructions,
            idempotency_key: order.job.idempotency_key().map(String::from),
            used: Mutex::default(),
            recorded_bytes: Mutex::default(),
            is_waiting_for_client: AtomicBool::new(false),
            is_settled: false,
        };
        let Process { group, input, output, errors, .. } = process;
        let heard = tokio::select! {
            biased;
            heard = exchange.hear(BufReader::new(output), errors, listener) => heard,
            cause = exchange.supervise(group, &order.job, stop) => Err(cause),
            never = instruct(input, &order, to_send) => never,
        };
        let outcome = match heard {
            Ok(outcome) => outcome,
            Err(cause) => {
                // Whoever looks for its commit next must not race with it.
                group.end().await;
                Outcome::CutOff { cause: Failure::new(cause, Audience::Api), may_have_committed: true }
            }
        };
        let usage = exchange.settle(order.job.may_write() && matches!(outcome, Outcome::CutOff { .. })).await;
        let ended = match outcome {
            Outcome::Done(answer) => serde_json::from_str(answer.get()).map_or_else(
                |error| Ended::CutOff { cause: ApiError::internal(error).error, may_have_committed: true },
                Ended::Done,
            ),
            Outcome::Failed(cause) => Ended::Failed(cause),
            Outcome::CutOff { cause, may_have_committed } => Ended::CutOff { cause, may_have_committed },
        };
        (ended, usage)
    }

    async fn order(&self, job: Job) -> Result<Order> {
        let Self { server, tenant, compute, .. } = self;
        let home = tenant.folder(&server.home);
        // A new, empty catalog here would look as if the tenant's tables were gone.
        if tenant.has_own_folder_as_catalog() && !home.is_dir() {
            let message = "the tenant's catalog `local` is not in this server's home; servers that share a database \
                           must share their `tenants` folder too, or give each tenant a `local` that all can reach";
            return Err(Error::new(ErrorKind::Catalog, message).into());
        }
        let mut room = None;
        if job.may_write() {
            room = Some(server.store.read().await?.stored(&tenant.name).await?.room(tenant.quotas.stored_bytes, 0));
        }
        Ok(Order {
            tenant: tenant.name.clone(),
            home,
            catalogs: tenant.own_catalogs(&server.home),
            grants: tenant.grants.clone(),
            has_cloud_identity: tenant.has_cloud_identity,
            limits: tenant.limits.clone(),
            cache_bytes: server.cache_bytes,
            compiled: server.compiled.clone(),
            own_compiled: server.compiled_folder(&tenant.name),
            memory_bytes: compute.memory_bytes.min(tenant.quotas.memory_bytes),
            temporary_bytes: tenant.quotas.temporary_bytes,
            room,
            threads: compute.threads,
            cluster: compute.cluster.clone(),
            job,
        })
    }
}

/// It never returns. A worker that does not read has died, which its output shows.
async fn instruct<T>(input: &mut ChildStdin, order: &Order, mut instructions: UnboundedReceiver<Instruction>) -> T {
    let mut line = serde_json::to_string(order);
    while let Ok(text) = line {
        _ = input.write_all((text + "\n").as_bytes()).await;
        let Some(next) = instructions.recv().await else { break };
        line = serde_json::to_string(&next);
    }
    std::future::pending().await
}

impl Exchange<'_> {
    /// Returns only when the worker must be killed, with the reason.
    async fn supervise(&self, group: &Group, job: &Job, stop: &Cancellation) -> Error {
        let Worker { server, tenant, time, .. } = self.worker;
        let stopped = async {
            stop.cancelled().await;
            if matches!(job, Job::Task(_)) {
                _ = self.instructions.send(Instruction::Stop);
                tokio::time::sleep(STOP_GRACE).await;
            }
            Cancellation::error()
        };
        let overdue = async {
            let mut worked = Duration::ZERO;
            while worked < *time && self.started.elapsed() < (*time).max(server.settings.run_timeout) {
                group.set_niceness(server.load.niceness(&tenant.name));
                let began = Instant::now();
                tokio::time::sleep(TICK).await;
                if !self.is_waiting_for_client.load(Ordering::Relaxed) {
                    worked += began.elapsed();
                }
            }
            let limit = if worked < *time { server.settings.run_timeout } else { *time };
            Error::new(ErrorKind::Limit, format!("the work was ended at the server's time limit of {limit:?}"))
        };
        tokio::select! {
            cause = stopped => cause,
            cause = overdue => cause,
        }
    }

    async fn hear(
        &self,
        mut output: impl AsyncBufRead + Unpin,
        errors: impl AsyncRead + Unpin,
        listener: &mut impl Listener,
    ) -> Result<Outcome, Error> {
        while let Some(message) = next_message(&mut output).await? {
            match message {
                Message::Used(used) => {
                    *lock(&self.used) = used;
                    if let Some(room) = self.record_stored(false).await {
                        _ = self.instructions.send(Instruction::Room(room));
                    }
                }
                Message::Begun(outcome) => listener.begun(*outcome),
                Message::Ended(outcome) => self.wait_for_client(listener.ended(*outcome)).await,
                Message::Committed(write) => {
                    self.remember(&write).await;
                    _ = self.instructions.send(Instruction::GoOn);
                }
                Message::Rows(0) => self.wait_for_client(listener.rows(Bytes::new())).await,
                Message::Rows(mut left) => {
                    while left > 0 {
                        let mut chunk = BytesMut::zeroed(left.min(CHUNK_BYTES));
                        let Ok(count) = output.read_exact(&mut chunk).await else { break };
                        left -= count;
                        self.wait_for_client(listener.rows(chunk.freeze())).await;
                    }
                }
                Message::Reply(Reply { outcome, used }) => {
                    *lock(&self.used) = used;
                    return Ok(outcome);
                }
            }
        }
        Err(cause_of_death(errors).await)
    }

    async fn wait_for_client(&self, handing_over: impl Future<Output = ()>) {
        self.is_waiting_for_client.store(true, Ordering::Relaxed);
        handing_over.await;
        self.is_waiting_for_client.store(false, Ordering::Relaxed);
    }

    /// If that fails, the commit still has the key.
    async fn remember(&self, write: &KeyedWrite) {
        let Worker { server, tenant, .. } = self.worker;
        let Some(key) = &self.idempotency_key else { return };
        let record = async {
            let mut db = server.store.lock(&tenant.name).await?;
            db.add_keyed_write(&tenant.name, key, write).await?;
            db.commit().await
        };
        _ = record.await;
    }

    /// Counts in the database what it has stored since the last time, so that the tenant's other workers have less room.
    async fn record_stored(&self, is_in_doubt: bool) -> Option<Room> {
        let Worker { server, tenant, .. } = self.worker;
        let bytes = lock(&self.used).stored_bytes;
        let recorded = *lock(&self.recorded_bytes);
        if bytes == recorded && !is_in_doubt {
            return None;
        }
        let mut db = server.store.lock(&tenant.name).await.ok()?;
        let stored = db.change_stored(&tenant.name, |stored| {
            stored.bytes = (stored.bytes + bytes).saturating_sub(recorded);
            stored.is_in_doubt |= is_in_doubt;
        });
        let room = stored.await.ok()?.room(tenant.quotas.stored_bytes, bytes);
        db.commit().await.ok()?;
        *lock(&self.recorded_bytes) = bytes;
        Some(room)
    }

    fn usage(&self) -> Usage {
        Usage { compute_ms: self.started.elapsed().as_millis() as u64, ..lock(&self.used).usage }
    }

    async fn settle(&mut self, was_cut_off: bool) -> Usage {
        let usage = self.usage();
        let is_inexact = lock(&self.used).is_inexact;
        self.record_stored(was_cut_off || is_inexact).await;
        self.is_settled = true;
        usage
    }
}

/// What it was last heard to have used counts, also if nobody waits for it any more.
impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        if !self.is_settled && !self.worker.tenant.is_operator() {
            self.worker.server.load.owe(&self.worker.tenant.name, &self.usage());
        }
    }
}

/// `None` if the worker has died.
async fn next_message(output: &mut (impl AsyncBufRead + Unpin)) -> Result<Option<Message>, Error> {
    let mut line = Vec::new();
    _ = output.take(MESSAGE_BYTES).read_until(b'\n', &mut line).await;
    if line.len() as u64 == MESSAGE_BYTES {
        return Err(Error::new(ErrorKind::Limit, format!("the answer is larger than {} MiB", MESSAGE_BYTES >> 20)));
    }
    Ok(serde_json::from_slice(&line).ok())
}

async fn cause_of_death(errors: impl AsyncRead + Unpin) -> Error {
    let mut said = Vec::new();
    _ = tokio::time::timeout(Duration::from_secs(1), errors.take(STDERR_BYTES).read_to_end(&mut said)).await;
    let said = String::from_utf8_lossy(&said);
    tracing::warn!(stderr = %said, "a worker ended without an answer");
    match () {
        () if said.contains("memory allocation") => {
            Error::new(ErrorKind::Limit, "the work asked for more memory than there is")
        }
        () if said.contains("overflowed its stack") => {
            Error::new(ErrorKind::Limit, "the statement is nested too deeply")
        }
        () => Error::new(ErrorKind::Internal, "the worker ended without an answer"),
    }
}
