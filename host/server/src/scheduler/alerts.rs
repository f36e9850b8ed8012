//! Calls tenants' webhooks. Each alert is delivered at least once, unless all of its tries fail.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use tokio::task::JoinSet;

use super::log_failure;
use crate::error::{ApiError, Result};
use crate::model::{Alert, Time};
use crate::server::Server;

const LOOK_EVERY: Duration = Duration::from_millis(500);
const CALLS_AT_ONCE: usize = 32;
const CALL_TIME: Duration = Duration::from_secs(10);
const TRIES: u32 = 6;

pub(super) async fn run(server: &Arc<Server>) {
    if server.settings.webhooks.is_empty() {
        return;
    }
    // A redirect could lead to an address that the operator does not allow.
    let client = match reqwest::Client::builder().redirect(Policy::none()).timeout(CALL_TIME).build() {
        Ok(client) => client,
        Err(error) => return tracing::error!(%error, "cannot call webhooks"),
    };
    let mut calls = JoinSet::new();
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        while calls.try_join_next().is_some() {}
        let due = async { server.store.read().await?.due_alerts(CALLS_AT_ONCE - calls.len()).await };
        for alert in due.await.unwrap_or_default() {
            let server = server.clone();
            let client = client.clone();
            calls.spawn(async move { log_failure("deliver an alert", deliver(&server, &client, alert).await) });
        }
    }
}

async fn deliver(server: &Server, client: &reqwest::Client, alert: Alert) -> Result<()> {
    // If this server dies, another try follows.
    let claimed = Alert { tries: alert.tries + 1, due_at: Time::now().after(2 * CALL_TIME), ..alert.clone() };
    let mut db = server.store.lock(&alert.body.tenant).await?;
    if !db.replace_alert(&alert, &claimed).await? {
        return Ok(());
    }
    db.commit().await?;

    let outcome = call(server, client, &alert).await;
    let mut db = server.store.lock(&alert.body.tenant).await?;
    if outcome.is_ok() || claimed.tries >= TRIES {
        db.delete_alert(&alert.body.id).await?;
    } else {
        let due_at = Time::now().after(Duration::from_secs(4u64.pow(alert.tries)));
        db.replace_alert(&claimed, &Alert { due_at, ..claimed.clone() }).await?;
    }
    db.commit().await?;
    outcome.map_err(|error| {
        error.context(format!("try {} of {TRIES} for the tenant `{}`", claimed.tries, alert.body.tenant))
    })
}

async fn call(server: &Server, client: &reqwest::Client, alert: &Alert) -> Result<()> {
    let url = server.webhook_url(&alert.body.tenant, &alert.webhook).await?;
    let request = client.post(url).header(CONTENT_TYPE, "application/json").body(serde_json::to_vec(&alert.body)?);
    match request.send().await {
        Ok(answer) if answer.status().is_success() => Ok(()),
        Ok(answer) => Err(ApiError::unavailable(format!("the webhook answered {}", answer.status()))),
        Err(error) => Err(ApiError::unavailable(error.without_url().to_string())),
    }
}
