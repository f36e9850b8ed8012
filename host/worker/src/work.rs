//! From an order to its answer.

use std::io::Write;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;

use futures::FutureExt;
use serac_core::report::Failure;
use serac_core::{Audience, Error, ErrorKind, Result};
use serac_server::protocol::{Job, Message, Order, Outcome, Reply, Used};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::watch::{WATCHES, end_without_server};
use crate::worker::{Worker, send};

/// Does the one job that standard input orders. `compiler` is a program and arguments that compile a component.
pub async fn work(compiler: (PathBuf, Vec<String>)) -> Result<()> {
    let mut line = String::new();
    let unreadable = |cause: &dyn std::fmt::Display| Error::invalid(format!("only a server starts a worker: {cause}"));
    std::io::stdin().read_line(&mut line).map_err(|cause| unreadable(&cause))?;
    // A worker is started before its order is ready, and the server may not live to give all of it.
    let Ok(order) = serde_json::from_str::<Order>(&line) else {
        _ = writeln!(std::io::stderr(), "error: {}", unreadable(&"there is no order"));
        end_without_server()
    };
    let worker = match Worker::new(&order, compiler) {
        Ok(worker) => Arc::new(worker),
        Err(error) => {
            let outcome = Outcome::Failed(Failure::new(error, Audience::Api));
            send(&Message::Reply(Reply { outcome, used: Used::default() }));
            return Ok(());
        }
    };
    for watch in WATCHES {
        let worker = worker.clone();
        std::thread::Builder::new().spawn(move || watch(&worker)).map_err(|cause| unreadable(&cause))?;
    }
    match AssertUnwindSafe(Box::pin(worker.answer(order.job))).catch_unwind().await {
        Ok(Ok(answer)) => worker.reply(Outcome::Done(answer)),
        Ok(Err(error)) => worker.reply(Outcome::Failed(Failure::new(error, Audience::Api))),
        Err(panic) => worker.cut_off(Error::from_panic(&*panic)),
    }
    // The server ends it, or else its watch does.
    std::future::pending().await
}

impl Worker {
    async fn answer(&self, job: Job) -> Result<Box<RawValue>> {
        match job {
            Job::Sql(job) => json(self.sql(job).await?),
            Job::Push(job) => json(self.push(job).await?),
            Job::Namespaces { catalog, parent } => json(self.namespaces(&catalog, parent.as_deref()).await?),
            Job::Tables { catalog, namespace } => json(self.tables(&catalog, &namespace).await?),
            Job::Table { name, specs } => json(self.table(&name, &specs).await?),
            Job::Snapshots { name, after, limit } => json(self.snapshots(&name, after, limit).await?),
            Job::Compile(file) => json(self.compile(&file).await?),
            Job::Validate { spec, supplied } => json(self.validate(&spec, &supplied).await?),
            Job::Standings { specs } => json(self.all_standings(&specs).await?),
            Job::Reset { spec, task, to, confirm } => json(self.reset(&spec, &task, &to, confirm).await?),
            Job::Task(job) => json(self.task(*job).await?),
            Job::Published { spec, task, run_id } => json(self.published(&spec, &task, &run_id).await?),
            Job::Rejects { spec, task, run_id } => json(self.rejects(&spec, &task, &run_id).await?),
            Job::Measure => json(self.engine.lake().stored_bytes().await?),
            Job::Purge { specs } => json(self.purge(&specs).await?),
        }
    }
}

fn json(answer: impl Serialize) -> Result<Box<RawValue>> {
    serde_json::value::to_raw_value(&answer).map_err(|error| Error::new(ErrorKind::Internal, error.to_string()))
}
