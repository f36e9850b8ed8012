use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize, ToSchema)]
#[serde(default)]
pub struct Usage {
    pub runs_succeeded: u64,
    pub runs_failed: u64,
    pub runs_cancelled: u64,
    /// Requests to `/sql`.
    pub queries: u64,
    /// Source rows of tasks and of statements that write.
    pub rows_read: u64,
    /// Inserted, updated and deleted, as far as they were published.
    pub rows_written: u64,
    /// From the tenant's storage.
    pub bytes_read: u64,
    pub bytes_written: u64,
    /// Processor time.
    pub sandbox_ms: u64,
    /// The time for which workers ran.
    pub compute_ms: u64,
    /// The most that it had stored at once.
    pub stored_bytes: u64,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct DailyUsage {
    pub tenant: String,
    /// In UTC.
    pub day: String,
    #[serde(flatten)]
    pub usage: Usage,
}

impl Usage {
    pub fn add(&mut self, more: &Self) {
        let pairs = [
            (&mut self.runs_succeeded, more.runs_succeeded),
            (&mut self.runs_failed, more.runs_failed),
            (&mut self.runs_cancelled, more.runs_cancelled),
            (&mut self.queries, more.queries),
            (&mut self.rows_read, more.rows_read),
            (&mut self.rows_written, more.rows_written),
            (&mut self.bytes_read, more.bytes_read),
            (&mut self.bytes_written, more.bytes_written),
            (&mut self.sandbox_ms, more.sandbox_ms),
            (&mut self.compute_ms, more.compute_ms),
        ];
        pairs.into_iter().for_each(|(total, more)| *total = total.saturating_add(more));
        self.stored_bytes = self.stored_bytes.max(more.stored_bytes);
    }
}
