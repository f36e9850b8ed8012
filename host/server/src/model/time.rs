use std::time::Duration;

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A moment, in RFC 3339.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize, ToSchema)]
#[serde(into = "String", try_from = "String")]
#[schema(value_type = String, format = DateTime)]
pub struct Time(pub DateTime<Utc>);

impl Time {
    pub fn now() -> Self {
        Self(Utc::now())
    }

    pub fn from_millis(millis: i64) -> Self {
        Self(DateTime::from_timestamp_millis(millis).unwrap_or_default())
    }

    pub fn ago(time: Duration) -> Self {
        Self::from_millis(Self::now().millis().saturating_sub(i64::try_from(time.as_millis()).unwrap_or(i64::MAX)))
    }

    #[must_use]
    pub fn after(self, time: Duration) -> Self {
        Self::from_millis(self.millis().saturating_add(i64::try_from(time.as_millis()).unwrap_or(i64::MAX)))
    }

    pub fn millis(self) -> i64 {
        self.0.timestamp_millis()
    }

    pub fn elapsed(self) -> Duration {
        (Utc::now() - self.0).to_std().unwrap_or_default()
    }

    /// In UTC.
    pub fn day(self) -> String {
        self.0.date_naive().to_string()
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        time.0.to_rfc3339_opts(SecondsFormat::Millis, true)
    }
}

impl TryFrom<String> for Time {
    type Error = chrono::ParseError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}
