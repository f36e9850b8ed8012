use serac_core::report::Failure;
use serac_core::spec::Webhook;
use serde::{Deserialize, Serialize};

use super::{Run, Time};

/// A call of a webhook that is still to be made.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Alert {
    pub webhook: Webhook,
    pub tries: u32,
    pub due_at: Time,
    pub body: AlertBody,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct AlertBody {
    /// The same in each try.
    pub id: String,
    pub event: AlertEvent,
    /// Chat services show this field as markup, so it quotes no row and no error.
    pub text: String,
    pub tenant: String,
    pub workload: String,
    pub at: Time,
    pub run: Option<String>,
    pub error: Option<Failure>,
    pub lag_seconds: Option<u64>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AlertEvent {
    Failure,
    Lag,
}

impl AlertBody {
    fn new(event: AlertEvent, tenant: &str, workload: &str, news: &str) -> Self {
        let name = workload.replace(['<', '>', '@', '&'], "_");
        Self {
            id: serac_core::new_run_id(),
            event,
            text: format!("The workload {name} of {tenant} {news}"),
            tenant: tenant.into(),
            workload: workload.into(),
            at: Time::now(),
            run: None,
            error: None,
            lag_seconds: None,
        }
    }

    pub fn of_failure(tenant: &str, run: &Run) -> Self {
        Self {
            run: Some(run.id.clone()),
            error: run.error.iter().chain(run.tasks.iter().flat_map(|task| &task.error)).next().cloned(),
            ..Self::new(AlertEvent::Failure, tenant, &run.workload, &format!("failed in run {}", run.id))
        }
    }

    pub fn of_lag(tenant: &str, workload: &str, seconds: u64) -> Self {
        Self {
            lag_seconds: Some(seconds),
            ..Self::new(AlertEvent::Lag, tenant, workload, &format!("is {seconds} s behind"))
        }
    }
}
