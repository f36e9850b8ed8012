//! The server's side of a job: hearing the worker out, and keeping it in its place.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use serac_core::report::Failure;
use serac_core::{Audience, Cancellation, Error, ErrorKind, lock};
use serac_lake::Room;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::ChildStdin;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use super::process::{Group, Process};
use super::protocol::{Instruction, Job, Message, Order, Outcome, Reply, Used};
use crate::limits::{CHUNK_BYTES, RESULT_BYTES};
use crate::model::{Tenant, Usage};
use crate::script::{KeyedWrite, StatementOutcome};
use crate::server::Server;

/// Twice what a task waits for the answer to a commit that it has sent.
const STOP_GRACE: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(100);
const MESSAGE_BYTES: u64 = 4 * RESULT_BYTES as u64;
const STDERR_BYTES: u64 = 4 << 10;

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

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Payer {
    Tenant,
    Server,
}

/// One job, as far as the server has heard of it.
pub(super) struct Exchange<'a> {
    server: &'a Server,
    tenant: &'a Tenant,
    order: &'a Order,
    /// How long it may work.
    time: Duration,
    payer: Payer,
    started: Instant,
    used: Mutex<Used>,
    /// How much of what it has stored is counted in the database.
    recorded_bytes: Mutex<u64>,
    is_waiting_for_client: AtomicBool,
    is_settled: bool,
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

impl<'a> Exchange<'a> {
    pub fn new(server: &'a Server, tenant: &'a Tenant, order: &'a Order, time: Duration, payer: Payer) -> Self {
        Self {
            server,
            tenant,
            order,
            time,
            payer,
            started: Instant::now(),
            used: Mutex::default(),
            recorded_bytes: Mutex::default(),
            is_waiting_for_client: AtomicBool::new(false),
            is_settled: false,
        }
    }

    pub async fn carry_out(
        mut self,
        process: &mut Process,
        stop: &Cancellation,
        listener: &mut impl Listener,
    ) -> (Outcome, Usage) {
        let Process { group, input, output, errors, .. } = process;
        let (instructions, to_send) = mpsc::unbounded_channel();
        let heard = tokio::select! {
            biased;
            heard = self.hear(BufReader::new(output), errors, &instructions, listener) => heard,
            cause = self.supervise(group, &instructions, stop) => Err(cause),
            never = instruct(input, self.order, to_send) => never,
        };
        let outcome = match heard {
            Ok(outcome) => outcome,
            Err(cause) => {
                // Whoever looks for its commit next must not race with it.
                group.end().await;
                Outcome::CutOff { cause: Failure::new(cause, Audience::Api), may_have_committed: true }
            }
        };
        let usage = self.settle(self.order.job.may_write() && matches!(outcome, Outcome::CutOff { .. })).await;
        (outcome, usage)
    }

    /// Returns only when the worker must be killed, with the reason.
    async fn supervise(
        &self,
        group: &Group,
        instructions: &UnboundedSender<Instruction>,
        stop: &Cancellation,
    ) -> Error {
        let Self { server, tenant, time, .. } = self;
        let stopped = async {
            stop.cancelled().await;
            if matches!(self.order.job, Job::Task(_)) {
                _ = instructions.send(Instruction::Stop);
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
        instructions: &UnboundedSender<Instruction>,
        listener: &mut impl Listener,
    ) -> Result<Outcome, Error> {
        while let Some(message) = next_message(&mut output).await? {
            match message {
                Message::Used(used) => {
                    *lock(&self.used) = used;
                    if let Some(room) = self.record_stored(false).await {
                        _ = instructions.send(Instruction::Room(room));
                    }
                }
                Message::Begun(outcome) => listener.begun(*outcome),
                Message::Ended(outcome) => self.wait_for_client(listener.ended(*outcome)).await,
                Message::Committed(write) => {
                    self.remember(&write).await;
                    _ = instructions.send(Instruction::GoOn);
                }
                Message::Wants(written) => {
                    let file = self.server.named_component_file(&self.tenant.name, &written).await;
                    _ = instructions.send(Instruction::Component(file.map_err(|refusal| refusal.error)));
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
        let Self { server, tenant, .. } = self;
        let Some(key) = self.order.job.idempotency_key() else { return };
        let record = async {
            let mut db = server.store.lock(&tenant.name).await?;
            db.add_keyed_write(&tenant.name, key, write).await?;
            db.commit().await
        };
        _ = record.await;
    }

    /// Counts in the database what it has stored since the last time, so that the tenant's other workers have less room.
    async fn record_stored(&self, is_in_doubt: bool) -> Option<Room> {
        let Self { server, tenant, .. } = self;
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
        if !self.is_settled && self.payer == Payer::Tenant && !self.tenant.is_operator() {
            self.server.load.owe(&self.tenant.name, &self.usage());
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
