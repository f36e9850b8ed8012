//! A worker's engine, and its accounts with the server.

use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serac_core::report::{Failure, RowCounts};
use serac_core::{Audience, Cancellation, Error, ErrorKind, Result, lock};
use serac_lake::{Config, Lake};
use serac_merge::Meter;
use serac_server::protocol::{Order, Outcome, Reply, Usage};
use serac_sql::{Engine, EngineOptions};

use crate::abridge;

/// A process can touch some tens of megabytes in this time, so that is how far it can pass its limit.
const WATCH_INTERVAL: Duration = Duration::from_millis(10);

pub struct Worker {
    pub engine: Engine,
    pub memory_bytes: u64,
    pub threads: usize,
    pub stop: Cancellation,
    /// One for each statement or task that has begun.
    meters: Mutex<Vec<Arc<Meter>>>,
    pub usage: Mutex<Usage>,
}

impl Worker {
    pub fn new(order: &Order, compiler: (PathBuf, Vec<String>)) -> Result<Self> {
        let mut config = Config::confined(order.home.clone(), order.catalogs.clone())?;
        config.cache_bytes = order.cache_bytes;
        config.tenant = Some(order.tenant.clone());
        config.connections = order.connections.clone();
        let options = EngineOptions {
            // The other half is for guests, and for all that the engine does not count.
            memory_bytes: Some(order.memory_bytes as usize / 2),
            threads: Some(order.threads),
            compiler: Some(compiler),
            cache: Some(order.compiled.clone()),
            precompiled: None,
            audience: Audience::Api,
        };

        let cluster = order.cluster.as_ref().map(serac_cluster::connect).transpose()?;
        let engine = Engine::new(Lake::new(config), options)?.on(cluster);
        Ok(Self {
            engine,
            memory_bytes: order.memory_bytes,
            threads: order.threads,
            stop: Cancellation::default(),
            meters: Mutex::default(),
            usage: Mutex::default(),
        })
    }

    pub fn new_meter(&self) -> Arc<Meter> {
        let meter = Arc::<Meter>::default();
        lock(&self.meters).push(meter.clone());
        meter
    }

    pub fn count_rows(&self, rows: &RowCounts, is_published: bool) {
        let rows_written = if is_published { rows.inserted + rows.updated + rows.deleted } else { 0 };
        lock(&self.usage).add(&Usage { rows_read: rows.read, rows_written, ..Usage::default() });
    }

    pub fn reply(&self, mut outcome: Outcome) {
        if let Outcome::Failed(cause) | Outcome::CutOff { cause, .. } = &mut outcome {
            abridge::failure(cause);
        }
        let volume = self.engine.lake().volume();
        let usage =
            Usage { bytes_read: volume.bytes_read(), bytes_written: volume.bytes_written(), ..*lock(&self.usage) };
        send(&Reply { outcome, usage });
    }

    pub fn cut_off(&self, cause: Error) {
        // The work will answer that it was cancelled, which must not come first.
        let _first = std::io::stdout().lock();
        // From here on no commit is sent, so what the meters say stays true.
        self.stop.cancel();
        let may_have_committed = lock(&self.meters).iter().any(|meter| meter.has_begun_publishing());
        self.reply(Outcome::CutOff { cause: Failure::new(cause, Audience::Api), may_have_committed });
    }

    pub fn watch_server(&self) {
        for _ in std::io::stdin().lock().lines().map_while(Result::ok) {
            self.stop.cancel();
        }
        // The server made this folder for this worker alone, and can no longer remove it.
        if let Some(scratch) =
            std::env::var_os("TMPDIR").filter(|path| path.to_string_lossy().contains("/serac-worker-"))
        {
            _ = std::fs::remove_dir_all(scratch);
        }
        std::process::exit(1);
    }

    pub fn watch_memory(&self) {
        while !serac_sandbox::peak_memory_bytes().is_ok_and(|bytes| bytes > self.memory_bytes) {
            std::thread::sleep(WATCH_INTERVAL);
        }
        let limit = self.memory_bytes >> 20;
        self.cut_off(Error::new(ErrorKind::Limit, format!("the work was ended at its memory limit of {limit} MiB")));
        std::process::exit(1);
    }
}

/// If it cannot be written, the server finds that there is no answer.
pub fn send(reply: &Reply) {
    if let Ok(line) = serde_json::to_string(reply) {
        _ = std::io::stdout().lock().write_all((line + "\n").as_bytes());
    }
}
