//! A coordinator's lease on the scratch folder.

use std::time::Duration;

use async_trait::async_trait;
use reqwest::Method;
use serac_core::Result;
use tokio::task::AbortHandle;
use uuid::Uuid;

use super::http::Http;
use super::{HEARTBEAT_SECONDS, LEASES_ROUTE};
use crate::job::Lease;

/// A commit waits for the lease's end, and the scheduler's next sweep would do as well.
const LONGEST_END: Duration = Duration::from_secs(5);

/// It is renewed until it ends or is dropped.
pub struct HeldLease {
    http: Http,
    id: Uuid,
    route: String,
    folder: String,
    renewal: AbortHandle,
}

impl HeldLease {
    pub async fn take(http: &Http) -> Result<Self> {
        let id = Uuid::new_v4();
        let route = format!("{LEASES_ROUTE}/{id}");
        let folder = http.text(http.request(Method::PUT, &route)).await?;
        let renewal = tokio::spawn(keep_renewing(http.clone(), route.clone())).abort_handle();
        Ok(Self { http: http.clone(), id, route, folder, renewal })
    }
}

async fn keep_renewing(http: Http, route: String) {
    loop {
        tokio::time::sleep(Duration::from_secs(HEARTBEAT_SECONDS)).await;
        // The job itself reports a scheduler that is gone, or a file that a lapse has cost.
        _ = http.bytes(http.request(Method::PUT, &route)).await;
    }
}

impl Drop for HeldLease {
    fn drop(&mut self) {
        self.renewal.abort();
    }
}

#[async_trait]
impl Lease for HeldLease {
    fn id(&self) -> Uuid {
        self.id
    }

    fn folder(&self) -> &str {
        &self.folder
    }

    async fn write(&self, bytes: Vec<u8>) -> Result<String> {
        self.http.text(self.http.request(Method::POST, &self.route).body(bytes)).await
    }

    async fn read(&self, location: &str) -> Result<Vec<u8>> {
        self.http.bytes(self.http.request(Method::GET, &self.route).query(&[("location", location)])).await
    }

    async fn end(&self) {
        self.renewal.abort();
        _ = self.http.bytes(self.http.request(Method::DELETE, &self.route).timeout(LONGEST_END)).await;
    }
}
