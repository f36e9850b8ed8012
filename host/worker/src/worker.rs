//! A worker's engine, and its accounts with the server.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serac_core::report::{Failure, RowCounts};
use serac_core::spec::Limits;
use serac_core::{Audience, Cancellation, Error, ErrorKind, Result, lock};
use serac_lake::{Config, Lake};
use serac_merge::Meter;
use serac_sandbox::Component;
use serac_server::protocol::{ComponentFile, KeyedWrite, Message, Order, Outcome, Reply, Usage, Used};
use serac_sql::{Engine, EngineOptions};
use tokio::sync::{Notify, oneshot};

use crate::abridge;

pub struct Worker {
    pub engine: Engine,
    pub memory_bytes: u64,
    pub temporary_bytes: u64,
    pub threads: usize,
    /// The most that a task's or a function's `limits` may ask for.
    pub ceilings: Limits,
    pub stop: Cancellation,
    pub go_on: Notify,
    /// Takes the server's answer to [`Message::Wants`].
    pub wanted: Mutex<Option<oneshot::Sender<Result<ComponentFile, Failure>>>>,
    /// One for each statement or task that has begun.
    meters: Mutex<Vec<Arc<Meter>>>,
    rows: Mutex<Usage>,
}

impl Worker {
    pub fn new(order: &Order, compiler: (PathBuf, Vec<String>)) -> Result<Self> {
        let mut config = Config::confined(
            order.home.clone(),
            order.catalogs.clone(),
            order.grants.clone(),
            order.has_cloud_identity,
        )?;
        config.cache_bytes = order.cache_bytes;
        config.tenant = Some(order.tenant.clone());
        let ceilings = ceilings(order)?;
        serac_sandbox::limit_cpu_time(order.sandbox_time);
        let options = EngineOptions {
            // The other half is for guests, and for all that the engine does not count.
            memory_bytes: Some(order.memory_bytes as usize / 2),
            threads: Some(order.threads),
            compiler: Some(compiler),
            cache: Some(order.compiled.clone()),
            private_cache: Some(order.own_compiled.clone()),
            precompiled: None,
            audience: Audience::Api,
            ceilings: Some(ceilings.clone()),
        };
        let lake = Lake::new(config);
        order.room.into_iter().for_each(|room| lake.volume().set_room(room));

        let cluster = order.cluster.as_ref().map(serac_cluster::connect).transpose()?;
        Ok(Self {
            engine: Engine::new(lake, options)?.on(cluster),
            memory_bytes: order.memory_bytes,
            temporary_bytes: order.temporary_bytes,
            threads: order.threads,
            ceilings,
            stop: Cancellation::default(),
            go_on: Notify::new(),
            wanted: Mutex::default(),
            meters: Mutex::default(),
            rows: Mutex::default(),
        })
    }

    pub fn new_meter(&self) -> Arc<Meter> {
        let meter = Arc::<Meter>::default();
        lock(&self.meters).push(meter.clone());
        meter
    }

    pub fn count_rows(&self, rows: &RowCounts, is_published: bool) {
        let rows_written = if is_published { rows.inserted + rows.updated + rows.deleted } else { 0 };
        lock(&self.rows).add(&Usage { rows_read: rows.read, rows_written, ..Usage::default() });
    }

    pub fn used(&self) -> Used {
        let volume = self.engine.lake().volume();
        let usage = Usage {
            bytes_read: volume.bytes_read(),
            bytes_written: volume.bytes_written(),
            sandbox_ms: serac_sandbox::cpu_time().as_millis() as u64,
            ..*lock(&self.rows)
        };
        Used { usage, stored_bytes: volume.bytes_stored(), is_inexact: volume.is_inexact() }
    }

    /// Returns once the server has written it down, so that nothing later is committed before that.
    pub async fn report_commit(&self, write: KeyedWrite) {
        send(&Message::Committed(write));
        self.go_on.notified().await;
    }

    /// One of the tenant's, or a shared one, as a statement names it.
    pub async fn ask_for_component(&self, written: &str) -> Result<Component> {
        let (sender, answer) = oneshot::channel();
        *lock(&self.wanted) = Some(sender);
        send(&Message::Wants(written.into()));
        read_component(&answer.await.map_err(Error::internal)??)
    }

    pub fn reply(&self, mut outcome: Outcome) {
        if let Outcome::Failed(cause) | Outcome::CutOff { cause, .. } = &mut outcome {
            abridge::failure(cause);
        }
        send(&Message::Reply(Reply { outcome, used: self.used() }));
    }

    pub fn cut_off(&self, cause: Error) {
        // The work will answer that it was cancelled, which must not come first.
        let _first = std::io::stdout().lock();
        // From here on no commit is sent, so what the meters say stays true.
        self.stop.cancel();
        let may_have_committed = lock(&self.meters).iter().any(|meter| meter.has_begun_publishing());
        self.reply(Outcome::CutOff { cause: Failure::new(cause, Audience::Api), may_have_committed });
    }
}

/// A copy that is damaged is removed, and the server makes it again for the next attempt.
pub fn read_component(file: &ComponentFile) -> Result<Component> {
    let component = Component::new(&file.reference, std::fs::read(&file.path).unwrap_or_default());
    if component.digest() == file.digest {
        return Ok(component);
    }
    _ = std::fs::remove_file(&file.path);
    Err(Error::new(
        ErrorKind::Storage,
        format!("this server's copy of `{}` was missing or damaged; try again", file.reference),
    ))
}

/// Every thread may have an instance.
fn ceilings(order: &Order) -> Result<Limits> {
    let memory_bytes = order.memory_bytes as usize;
    let fitting = Limits {
        memory_bytes: memory_bytes / 2 / order.threads,
        compile_memory_bytes: memory_bytes,
        stack_bytes: 16 << 20,
        // The run's timeout and the tenant's quota bound these.
        call_time: Duration::MAX,
        run_time: Duration::MAX,
        ..Limits::default()
    };
    let set = fitting.clone().with(&order.limits).map_err(Error::invalid)?;
    Ok(Limits {
        memory_bytes: set.memory_bytes.min(fitting.memory_bytes),
        compile_memory_bytes: set.compile_memory_bytes.min(fitting.compile_memory_bytes),
        ..set
    })
}

/// If it cannot be written, the server finds that there is no answer.
pub fn send(message: &Message) {
    if let Ok(line) = serde_json::to_string(message) {
        _ = std::io::stdout().lock().write_all((line + "\n").as_bytes());
    }
}

/// It blocks while the client is slow.
pub fn send_rows(bytes: &[u8]) {
    let mut output = std::io::stdout().lock();
    send(&Message::Rows(bytes.len()));
    _ = output.write_all(bytes).and_then(|()| output.flush());
}
