//! A spec as it arrives, and its checks in the server's own process.

use std::sync::Arc;

use axum::body::Body;
use serac_core::Error;
use serac_core::spec::{Outline, Schedule, Spec};
use serde_json::Value;

use crate::api::extract;
use crate::error::{ApiError, Result};
use crate::limits::{DOCUMENT_BYTES, SPEC_DEPTH, SPEC_VALUES, SQL_BYTES, TASK_NAME_BYTES, TASKS};
use crate::load::Permit;
use crate::model::{Tenant, Validation, check_workload_name};
use crate::server::Server;

/// About what a value takes in memory, besides its text.
const BYTES_PER_VALUE: usize = 100;

pub struct Sent {
    /// In its JSON form, however it was sent.
    pub spec: Value,
    pub outline: Outline,
    /// Reading a large spec is work too, so it has a query's place from the start.
    pub slot: Permit,
}

impl Sent {
    pub async fn receive(server: &Arc<Server>, tenant: &Tenant, name: &str, body: Body) -> Result<Self> {
        let slot = server.load.admit_query(tenant).await?;
        let server = server.clone();
        let name = name.to_string();
        let bytes = extract::read(body, DOCUMENT_BYTES).await?;
        let read = move || {
            let spec = parse(&bytes)?;
            Ok(Self { outline: outline(&server, &name, &spec)?, spec, slot })
        };
        tokio::task::spawn_blocking(read).await.map_err(ApiError::internal)?
    }

    /// One that was accepted before, perhaps under other settings.
    pub async fn again(server: &Server, tenant: &Tenant, name: &str, spec: Value) -> Result<Self> {
        Ok(Self { slot: server.load.admit_query(tenant).await?, outline: outline(server, name, &spec)?, spec })
    }

    pub async fn validate(&self, server: &Server, tenant: &Tenant) -> Result<Validation> {
        if let Some(notify) = &self.outline.notify {
            server.webhook_url(&tenant.name, &notify.webhook).await?;
        }
        server.validate(&self.slot, tenant, &self.spec, None).await
    }
}

/// No TOML begins with a brace, so the content type need not be right.
fn parse(bytes: &[u8]) -> Result<Value> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let spec = match bytes.trim_ascii_start() {
        [b'{', ..] => extract::parse_json(bytes)?,
        _ => Spec::toml_to_json(
            std::str::from_utf8(bytes).map_err(|_| ApiError::malformed("the body must be JSON or TOML, in UTF-8"))?,
        )?,
    };
    if values(&spec).enumerate().any(|(count, (_, depth))| count >= SPEC_VALUES || depth > SPEC_DEPTH) {
        return Err(ApiError::too_large(format!("a spec has at most {SPEC_VALUES} values, nested {SPEC_DEPTH} deep")));
    }
    Ok(spec)
}

/// Each with its depth.
fn values(spec: &Value) -> impl Iterator<Item = (&Value, usize)> {
    let mut to_come = vec![(spec, 0)];
    std::iter::from_fn(move || {
        let (value, depth) = to_come.pop()?;
        let inner =
            value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|keys| keys.values()));
        to_come.extend(inner.map(|inner| (inner, depth + 1)));
        Some((value, depth))
    })
}

pub fn bytes_in_memory(spec: &Value) -> usize {
    spec.to_string().len() + values(spec).count() * BYTES_PER_VALUE
}

/// All that can be said of a spec without a look at its SQL or its tables.
fn outline(server: &Server, name: &str, spec: &Value) -> Result<Outline> {
    check_workload_name(name)?;
    let tasks = spec["task"].as_array().map_or(&[][..], Vec::as_slice);
    let mut statements = tasks.iter().flat_map(|task| [&task["sql"], &task["source"]]).filter_map(Value::as_str);
    if tasks.len() > TASKS || statements.any(|sql| sql.len() > SQL_BYTES) {
        let kibibytes = SQL_BYTES >> 10;
        return Err(ApiError::too_large(format!(
            "a workload has at most {TASKS} tasks, each with {kibibytes} KiB of SQL"
        )));
    }
    let outline = Spec::from_json(spec)?.outline()?;
    server.settings.compute(outline.compute.as_deref())?;
    let longest = server.settings.run_timeout;
    let is_tracking = outline.steps.iter().any(|step| step.is_tracking);
    let problem = match outline.schedule.clone()? {
        _ if outline.name != name => format!("the spec's `name` is `{}`, and the path says `{name}`", outline.name),
        _ if outline.steps.iter().any(|step| step.name.len() > TASK_NAME_BYTES) => {
            format!("a task's name has at most {TASK_NAME_BYTES} bytes")
        }
        _ if outline.policy.timeout > Some(longest) => format!("`timeout` may be at most {longest:?} on this server"),
        Schedule::OnChange if !is_tracking => {
            "`schedule` is \"on-change\", and no task has a `track` or refreshes a view".into()
        }
        _ if outline.notify.as_ref().is_some_and(|notify| notify.lag.is_some()) && !is_tracking => {
            "`notify.lag` is set, and no task has a `track` or refreshes a view".into()
        }
        _ => return Ok(outline),
    };
    Err(Error::invalid(problem).into())
}
