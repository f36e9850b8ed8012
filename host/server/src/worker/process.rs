//! The server's side of a worker: starting it, keeping it in its place, and ending it.

use std::process::Stdio;
use std::time::{Duration, Instant};

use serac_core::report::Failure;
use serac_core::{Audience, Cancellation, Error, ErrorKind};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, Command};

use super::protocol::{Order, Outcome, Reply};
use super::{Job, WORK_COMMAND};
use crate::error::{ApiError, Result};
use crate::limits::RESULT_BYTES;
use crate::load::Permit;
use crate::model::{Tenant, Usage};
use crate::server::Server;
use crate::settings::Compute;

/// Twice what a task waits for the answer to a commit that it has sent.
const STOP_GRACE: Duration = Duration::from_secs(10);
const RENICE_EVERY: Duration = Duration::from_millis(100);
const REPLY_BYTES: u64 = 4 * RESULT_BYTES as u64;
const STDERR_BYTES: u64 = 4 << 10;

/// What a worker is allowed.
pub struct Worker<'a> {
    pub server: &'a Server,
    pub tenant: &'a Tenant,
    pub compute: &'a Compute,
    pub time: Duration,
}

pub enum Ended<T> {
    Done(T),
    Failed(Failure),
    CutOff { cause: Failure, may_have_committed: bool },
}

/// The worker and the compiler that it may start. Dropping it kills both.
struct Group(Child);

/// A worker that is ended cannot say what it used, so all of its time counts, also if nobody waits for it any more.
struct Clock<'a> {
    worker: &'a Worker<'a>,
    started: Instant,
    is_sandboxed: bool,
    is_read: bool,
}

impl Clock<'_> {
    fn read(&mut self) -> Usage {
        self.is_read = true;
        let compute_ms = self.started.elapsed().as_millis() as u64;
        Usage { compute_ms, sandbox_ms: if self.is_sandboxed { compute_ms } else { 0 }, ..Usage::default() }
    }
}

impl Drop for Clock<'_> {
    fn drop(&mut self) {
        if !self.is_read {
            self.worker.server.load.owe(&self.worker.tenant.name, &self.read());
        }
    }
}

impl Server {
    /// Work for a request, within the tenant's quota of queries.
    pub async fn query<T: DeserializeOwned>(&self, tenant: &Tenant, job: Job) -> Result<T> {
        let slot = self.load.admit_query(tenant).await?;
        self.query_in(&slot, tenant, job).await
    }

    pub async fn query_in<T: DeserializeOwned>(&self, _place: &Permit, tenant: &Tenant, job: Job) -> Result<T> {
        let (is_sql, may_write) = match &job {
            Job::Sql(job) => (true, job.may_write),
            other => (false, matches!(other, Job::Reset { .. })),
        };
        let compute = self.settings.compute(None)?;
        let time = self.settings.query_timeout;
        let (ended, usage) = Worker { server: self, tenant, compute, time }.run(job, &Cancellation::default()).await;
        let count = async {
            let mut db = self.store.lock(&tenant.name).await?;
            db.add_usage(&tenant.name, &Usage { queries: is_sql.into(), ..usage }).await?;
            db.commit().await
        };
        // The answer may tell of a commit, which matters more than its count.
        if count.await.is_err() {
            self.load.owe(&tenant.name, &usage);
        }
        if usage.bytes_written > 0 {
            _ = self.events.tables_changed.send(tenant.name.clone());
        }
        match ended {
            Ended::Done(answer) => Ok(answer),
            Ended::CutOff { cause, may_have_committed: true } if may_write => {
                Err(Failure { message: cause.message + "; what it wrote may have been committed", ..cause }.into())
            }
            // Sent again, a script would repeat what it has written.
            Ended::Failed(cause) | Ended::CutOff { cause, .. } => {
                let may_repeat = is_sql && usage.bytes_written > 0 || cause.kind == ErrorKind::UnknownOutcome;
                Err(Failure { retryable: cause.retryable && !may_repeat, ..cause }.into())
            }
        }
    }
}

impl Worker<'_> {
    pub async fn run<T: DeserializeOwned>(&self, job: Job, stop: &Cancellation) -> (Ended<T>, Usage) {
        let _counted = self.server.load.count_worker(&self.tenant.name);
        let mut clock =
            Clock { worker: self, started: Instant::now(), is_sandboxed: job.runs_a_component(), is_read: false };
        let reply = self.exchange(job, stop).await;
        let Reply { outcome, usage } =
            reply.unwrap_or_else(|error| Reply { outcome: Outcome::Failed(error.error), usage: Usage::default() });
        let timed = clock.read();
        let sandbox_ms = if matches!(outcome, Outcome::CutOff { .. }) { timed.sandbox_ms } else { usage.sandbox_ms };
        let ended = match outcome {
            Outcome::Done(answer) => serde_json::from_str(answer.get()).map_or_else(
                |error| Ended::CutOff { cause: ApiError::internal(error).error, may_have_committed: true },
                Ended::Done,
            ),
            Outcome::Failed(cause) => Ended::Failed(cause),
            Outcome::CutOff { cause, may_have_committed } => Ended::CutOff { cause, may_have_committed },
        };
        (ended, Usage { compute_ms: timed.compute_ms, sandbox_ms, ..usage })
    }

    fn order(&self, job: Job) -> Result<Order> {
        let Self { server, tenant, compute, .. } = self;
        let home = tenant.folder(&server.home);
        // A new, empty catalog here would look as if the tenant's tables were gone.
        if tenant.has_own_folder_as_catalog() && !home.is_dir() {
            let message = "the tenant's catalog `local` is not in this server's home; servers that share a database \
                           must share their `tenants` folder too, or give each tenant a `local` that all can reach";
            return Err(Error::new(ErrorKind::Catalog, message).into());
        }
        let granted = server.connections.iter().filter(|(_, connection)| connection.tenants.contains(&tenant.name));
        Ok(Order {
            tenant: tenant.name.clone(),
            home,
            catalogs: tenant.all_catalogs(&server.home),
            connections: granted.map(|(name, connection)| (name.clone(), connection.clone())).collect(),
            cache_bytes: server.cache_bytes,
            compiled: server.compiled.clone(),
            memory_bytes: compute.memory_bytes.min(tenant.quotas.memory_bytes),
            threads: compute.threads,
            cluster: compute.cluster.clone(),
            job,
        })
    }

    /// An error means that no work began.
    async fn exchange(&self, job: Job, stop: &Cancellation) -> Result<Reply> {
        let order = serde_json::to_string(&self.order(job)?)? + "\n";
        let cannot_start = |error| ApiError::unavailable(format!("cannot start a worker: {error}"));
        // What a killed worker has spilled goes with this.
        let scratch = tempfile::Builder::new().prefix("serac-worker-").tempdir().map_err(cannot_start)?;
        let mut group = self.spawn(scratch.path()).map_err(cannot_start)?;
        let (Some(mut input), Some(output), Some(errors)) =
            (group.0.stdin.take(), group.0.stdout.take(), group.0.stderr.take())
        else {
            return Err(ApiError::internal("a worker has no pipes"));
        };
        let cause = tokio::select! {
            biased;
            heard = hear(output, errors) => match heard {
                Ok(reply) => return Ok(reply),
                Err(cause) => cause,
            },
            cause = self.supervise(&group, &mut input, &order, stop) => cause,
        };
        // Whoever looks for its commit next must not race with it.
        group.kill();
        _ = group.0.wait().await;
        Ok(Reply {
            outcome: Outcome::CutOff { cause: Failure::new(cause, Audience::Api), may_have_committed: true },
            usage: Usage::default(),
        })
    }

    fn spawn(&self, scratch: &std::path::Path) -> std::io::Result<Group> {
        let mut command = Command::new(&self.server.program);
        // These hold the server's database and the operator's own catalogs.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("SERAC_")) {
            command.env_remove(name);
        }
        command.arg0("serac").arg(WORK_COMMAND).env("TMPDIR", scratch).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map(Group)
    }

    /// Returns only when the worker must be killed, with the reason.
    async fn supervise(&self, group: &Group, input: &mut ChildStdin, order: &str, stop: &Cancellation) -> Error {
        let instruct = async {
            // A worker that does not read has died, which its output shows.
            _ = input.write_all(order.as_bytes()).await;
            stop.cancelled().await;
            _ = input.write_all(b"stop\n").await;
            tokio::time::sleep(STOP_GRACE).await;
            Cancellation::error()
        };
        let renice = async {
            loop {
                group.set_niceness(self.server.load.niceness(&self.tenant.name));
                tokio::time::sleep(RENICE_EVERY).await;
            }
        };
        tokio::select! {
            biased;
            never = renice => never,
            cause = instruct => cause,
            () = tokio::time::sleep(self.time) => {
                Error::new(ErrorKind::Limit, format!("the work was ended at the server's time limit of {:?}", self.time))
            }
        }
    }
}

async fn hear(output: impl AsyncRead + Unpin, errors: impl AsyncRead + Unpin) -> Result<Reply, Error> {
    let mut line = Vec::new();
    let mut said = Vec::new();
    _ = BufReader::new(output.take(REPLY_BYTES)).read_until(b'\n', &mut line).await;
    if let Ok(reply) = serde_json::from_slice(&line) {
        return Ok(reply);
    }
    if line.len() as u64 == REPLY_BYTES {
        return Err(Error::new(ErrorKind::Limit, format!("the answer is larger than {} MiB", REPLY_BYTES >> 20)));
    }
    _ = tokio::time::timeout(Duration::from_secs(1), errors.take(STDERR_BYTES).read_to_end(&mut said)).await;
    let said = String::from_utf8_lossy(&said);
    tracing::warn!(stderr = %said, "a worker ended without an answer");
    Err(match () {
        () if said.contains("memory allocation") => {
            Error::new(ErrorKind::Limit, "the work asked for more memory than there is")
        }
        () if said.contains("overflowed its stack") => {
            Error::new(ErrorKind::Limit, "the statement is nested too deeply")
        }
        () => Error::new(ErrorKind::Internal, "the worker ended without an answer"),
    })
}

#[allow(unsafe_code)]
impl Group {
    /// Without privileges a priority can only fall, so a failure is expected, and harmless.
    fn set_niceness(&self, niceness: i32) {
        if let Some(id) = self.0.id().filter(|_| niceness > 0) {
            // SAFETY: `setpriority` takes only numbers.
            unsafe { libc::setpriority(libc::PRIO_PGRP, id, niceness) };
        }
    }

    /// A child has an id until it is waited for, and until then no other group can have that number.
    fn kill(&self) {
        if let Some(id) = self.0.id().and_then(|id| libc::pid_t::try_from(id).ok()) {
            // SAFETY: `killpg` takes only numbers.
            unsafe { libc::killpg(id, libc::SIGKILL) };
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
