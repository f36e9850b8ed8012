use reqwest::Method;
use serac_core::report::{Report, Status};
use serac_core::{Cancellation, Error, Result};
use serac_server::Run;
use serde_json::json;

use super::{Arguments, Manner};
use crate::client::Client;
use crate::commands::deploy::route_of;
use crate::output::{line, note};

impl Arguments {
    /// Starts a deployed workload and waits for it.
    pub(super) async fn run_on_server(&self, client: &Client, cancellation: &Cancellation) -> Result<bool> {
        match self.start(client).await {
            Ok(run) => self.manner().follow_on_server(client, run, cancellation).await,
            Err(error) => self.manner().print(&Report::refused(error.clone(), self.dry_run)).and(Err(error)),
        }
    }

    async fn start(&self, client: &Client) -> Result<Run> {
        self.invocation.placement.check_unset()?;
        let local_only = [
            ("--memory", self.invocation.memory.is_some()),
            ("--max-bytes", self.invocation.max_bytes.is_some()),
            ("--deadline", self.invocation.deadline.is_some()),
            ("--follow", self.follow),
            ("--save-batch", self.save_batch.is_some()),
            ("--replay", self.replay),
        ];
        if let Some((flag, _)) = local_only.iter().find(|(_, is_given)| *is_given) {
            return Err(Error::invalid(format!("{flag} is not for a run on a server")));
        }
        let body = json!({
            "dry_run": self.dry_run,
            "full_refresh": self.full_refresh,
            "task": self.task,
            "max_snapshots": self.invocation.max_snapshots,
            "components": self.with,
        });
        let route = format!(
            "{}/runs",
            route_of(self.invocation.location()?.path().as_ref(), &self.invocation.variables).await?
        );
        client.send(Method::POST, &route, self.idempotency_key.as_deref(), body.to_string().into()).await
    }
}

impl Manner {
    /// Waits for a run, and says whether it went well. A signal cancels it.
    pub async fn follow_on_server(self, client: &Client, mut run: Run, cancellation: &Cancellation) -> Result<bool> {
        while run.status.is_open() {
            let wait = format!("/runs/{}?wait=true", run.id);
            let cancel = format!("/runs/{}/cancel", run.id);
            let next = tokio::select! {
                next = client.get(&wait) => next,
                () = cancellation.cancelled(), if !run.cancel_requested => client.post(&cancel, json!({})).await,
            };
            run =
                next.map_err(|error| error.context(format!("run {} was started, and its end is not known", run.id)))?;
        }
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
