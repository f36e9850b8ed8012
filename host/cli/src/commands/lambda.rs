use std::time::{Duration, SystemTime};

use lambda_runtime::{Diagnostic, LambdaEvent, service_fn};
use serac_core::{Cancellation, Error, Result};
use serde::de::IgnoredAny;

use crate::invocation::{Function, Invocation};

/// The runtime's library panics without these.
const VARIABLES: [&str; 4] = [
    "AWS_LAMBDA_RUNTIME_API",
    "AWS_LAMBDA_FUNCTION_NAME",
    "AWS_LAMBDA_FUNCTION_VERSION",
    "AWS_LAMBDA_FUNCTION_MEMORY_SIZE",
];

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    invocation: Invocation,
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        if let Some(missing) = VARIABLES.iter().find(|name| std::env::var(name).is_err()) {
            return Err(Error::invalid(format!("{missing} is not set; this command is for AWS Lambda to start")));
        }
        let function = Function::new(self.invocation)?;
        let handle = async |event: LambdaEvent<IgnoredAny>| {
            let time = time_left(event.context.deadline);
            let report = function.run(&function.invocation.options(Some(time), &Cancellation::default())).await;
            // Only an error makes Lambda retry, and shows in its metrics.
            match report.error.iter().chain(report.tasks.iter().flat_map(|task| &task.error)).next() {
                Some(error) => Err(Diagnostic {
                    error_type: serde_json::json!(error.kind).as_str().unwrap_or_default().into(),
                    error_message: error.message.clone(),
                }),
                None => Ok(report),
            }
        };
        let served = lambda_runtime::run(service_fn(handle)).await;
        served.map_err(|error| Error::invalid(format!("Lambda's runtime interface failed: {error}")))
    }
}

/// Lambda gives an instant. cargo-lambda's emulator gives the time allowed, which would be an instant in 1970.
fn time_left(deadline_ms: u64) -> Duration {
    const DAY: Duration = Duration::from_secs(24 * 60 * 60);
    match Duration::from_millis(deadline_ms) {
        allowed if allowed <= DAY => allowed,
        instant => instant.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()),
    }
}
