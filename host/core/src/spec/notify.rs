//! A workload's `notify`.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::maintenance::duration;
use crate::Result;

/// Whom a server tells of a failed run, and of lag.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NotifySpec {
    url: Webhook,
    /// How old the oldest unread commit may get, such as `10m`.
    lag: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "a URL, or { secret = \"name\" }")]
pub enum Webhook {
    Url(String),
    Secret { secret: String },
}

#[derive(Clone, Debug)]
pub struct Notify {
    pub webhook: Webhook,
    pub lag: Option<Duration>,
}

impl NotifySpec {
    pub fn parsed(&self) -> Result<Notify> {
        Ok(Notify { webhook: self.url.clone(), lag: duration("notify.lag", &self.lag)? })
    }
}
