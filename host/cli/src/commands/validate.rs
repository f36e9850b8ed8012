use std::path::PathBuf;
use std::sync::Arc;

use serac_core::report::Failure;
use serac_core::spec::Schedule;
use serac_core::{Result, secrets};
use serac_merge::Meter;
use serac_server::{TaskValidation, Validation};

use super::deploy::read_spec;
use crate::client::Remote;
use crate::home;
use crate::output::{line, note};
use crate::variables::Variables;

#[derive(clap::Args)]
pub struct Arguments {
    /// A workload
    file: PathBuf,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    remote: Remote,
}

impl Arguments {
    pub async fn run(self) -> Result<bool> {
        if let Some(client) = self.remote.client()? {
            let (spec, route) = read_spec(&self.file, &self.variables).await?;
            let validation: Validation = client.post(&format!("{route}/validate"), spec).await?;
            return validation.tasks.iter().try_for_each(print).map(|()| validation.valid);
        }
        let (workload, engine) = home::workload(&self.file, &self.variables).await?;
        let engine = engine.rehearsal()?;
        let mut is_valid = true;
        if !matches!(workload.outline.schedule?, Schedule::Manual) {
            note("note: `serac run` starts a workload once, whatever its `schedule`");
        }
        if workload.outline.notify.is_some() {
            note("note: only a server calls the webhook in `notify`");
        }
        for task in workload.tasks {
            let meter: Arc<Meter> = Arc::default();
            let error =
                task.task.validate(&engine, &meter).await.err().map(|error| Failure::new(error, engine.audience()));
            is_valid &= error.is_none();
            print(&TaskValidation {
                name: task.name,
                error,
                notices: meter.notices().into_iter().map(secrets::hidden).collect(),
                progress: None,
            })?;
        }
        Ok(is_valid)
    }
}

fn print(TaskValidation { name, error, notices, .. }: &TaskValidation) -> Result<()> {
    notices.iter().for_each(|notice| note(format_args!("note: {notice}")));
    match error {
        None => _ = line(format_args!("{name}: valid"))?,
        Some(error) => note(format_args!("error: task `{name}`: {}", error.message)),
    }
    Ok(())
}
