use std::time::Duration;

use serac_lake::Room;
use serde::{Deserialize, Serialize};

use super::Time;

/// Others may write to a tenant's storage too.
const MEASURE_EVERY: Duration = Duration::from_secs(24 * 60 * 60);
const LEAST_REST: Duration = Duration::from_secs(60);
/// So that listing takes at most a twentieth of the time.
const REST_PER_LISTING: u32 = 20;
const QUICK_LISTING: Duration = Duration::from_secs(1);
/// By this and a tenth of the quota, metadata may pass it.
const METADATA_MARGIN_BYTES: u64 = 16 << 20;

/// A tenant's stored bytes: as they were last listed, and what has been written since.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Stored {
    pub bytes: u64,
    pub measured_at: Option<Time>,
    pub listing_time: Duration,
    /// Whether files have since been deleted, or written by a worker that could not say so.
    pub is_in_doubt: bool,
    /// When a listing last began.
    pub tried_at: Option<Time>,
}

impl Stored {
    /// For a worker that has itself stored `own` of these bytes.
    pub fn room(self, quota: u64, own: u64) -> Room {
        let others = self.bytes.saturating_sub(own);
        let for_metadata = (quota + quota / 10 + METADATA_MARGIN_BYTES).saturating_sub(others);
        Room { for_data: quota.saturating_sub(others), for_metadata, quota }
    }

    fn is_sure(self) -> bool {
        self.measured_at.is_some() && !self.is_in_doubt
    }

    pub fn next_measurement(self) -> Time {
        let rest = if self.is_sure() { MEASURE_EVERY } else { LEAST_REST.max(self.listing_time * REST_PER_LISTING) };
        self.tried_at.unwrap_or(Time::now()).after(rest)
    }

    /// Whether someone who needs the figure now should wait for a listing.
    pub fn is_worth_measuring(self) -> bool {
        !self.is_sure() && (self.listing_time < QUICK_LISTING || self.next_measurement() <= Time::now())
    }
}
