use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use reqwest::Method;
use serac_core::report::{Report, Status};
use serac_core::{Cancellation, Error, ErrorKind, Result, SnapshotId};
use serac_server::Run;
use serde_json::json;

use super::{Arguments, Manner};
use crate::client::{Client, Connection, escaped};
use crate::commands::deploy::route_of;
use crate::output::{line, note};

impl Arguments {
    /// Starts a deployed workload and waits for it.
    pub(super) async fn run_on_server(&self, server: Connection, cancellation: &Cancellation) -> Result<bool> {
        let client = Client::Remote(server.clone());
        let run = match self.start(&client).await {
            Ok(run) => finished(&client, run, cancellation).await?,
            Err(error) => return self.manner().print(&Report::refused(error.clone(), self.dry_run)).and(Err(error)),
        };
        let has_passed = self.manner().print_run(&run)?;
        if let Some(path) = &self.save_batch {
            fetch_batch(&server, &run, path).await?;
        }
        Ok(has_passed)
    }

    async fn start(&self, client: &Client) -> Result<Run> {
        self.invocation.placement.check_unset()?;
        let local_only = [("--memory", self.invocation.memory.is_some()), ("--follow", self.follow)];
        if let Some((flag, _)) = local_only.iter().find(|(_, is_given)| *is_given) {
            return Err(Error::invalid(format!("{flag} is not for a run on a server")));
        }
        let body = json!({
            "dry_run": self.dry_run,
            "full_refresh": self.full_refresh,
            "task": self.task,
            "max_snapshots": self.invocation.max_snapshots,
            "max_bytes": self.invocation.max_bytes,
            "deadline": self.invocation.deadline.map(|time| format!("{}ms", time.as_millis())),
            "replay": self.to.map(|to| json!({"from": self.from.map(SnapshotId), "to": SnapshotId(to)})),
            "save_batch": self.save_batch.is_some(),
            "components": self.with,
            "last": self.last,
        });
        let route = format!(
            "{}/runs",
            route_of(client, self.invocation.location()?.path().as_ref(), &self.invocation.variables).await?
        );
        client.send(Method::POST, &route, self.idempotency_key.as_deref(), body.to_string().into()).await
    }
}

/// Waits for a run. A signal cancels it.
pub async fn finished(client: &Client, mut run: Run, cancellation: &Cancellation) -> Result<Run> {
    while run.status.is_open() {
        let wait = format!("/runs/{}?wait=true", run.id);
        let cancel = format!("/runs/{}/cancel", run.id);
        let next = tokio::select! {
            next = client.get(&wait) => next,
            () = cancellation.cancelled(), if !run.cancel_requested => client.post(&cancel, json!({})).await,
        };
        run = next.map_err(|error| error.context(format!("run {} was started, and its end is not known", run.id)))?;
    }
    Ok(run)
}

/// The first that a task of the run has saved, if any has. The file is for its owner alone.
async fn fetch_batch(server: &Connection, run: &Run, path: &Path) -> Result<()> {
    for task in run.tasks.iter().filter(|task| task.error.is_some()) {
        let batch = match server.download(&format!("/runs/{}/batch?task={}", run.id, escaped(&task.name))).await {
            Err(error) if error.kind == ErrorKind::NotFound => continue,
            batch => batch?,
        };
        let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path);
        let saved = file.and_then(|mut file| file.write_all(&batch));
        saved.map_err(|cause| Error::invalid(format!("cannot save the batch in {}: {cause}", path.display())))?;
        note(format_args!("note: the batch is saved in {}", path.display()));
        break;
    }
    Ok(())
}

impl Manner {
    /// Says whether it went well.
    pub fn print_run(self, run: &Run) -> Result<bool> {
        run.tasks.iter().for_each(|task| self.print_task(task));
        match (&run.error, run.log.last()) {
            (Some(error), _) => note(format_args!("error: {}", error.message)),
            (_, Some(entry)) if run.tasks.is_empty() => note(&entry.message),
            _ => {}
        }
        if self.json {
            line(serde_json::to_string(&run).map_err(|error| Error::invalid(error.to_string()))?)?;
        }
        Ok(matches!(run.status, Status::Succeeded | Status::Skipped))
    }
}
