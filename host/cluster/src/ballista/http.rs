//! Calls to the routes that the scheduler has beside Ballista's.

use reqwest::{Method, RequestBuilder, StatusCode, redirect};
use serac_core::cluster::{Access, Address};
use serac_core::{Error, Result};

use super::guard::{refused_by, user_agent};
use super::{PATIENCE, failed};

#[derive(Clone)]
pub struct Http {
    scheduler: Address,
    client: reqwest::Client,
}

pub fn unreachable(scheduler: &Address, cause: &(dyn std::error::Error + 'static)) -> Error {
    let causes = std::iter::successors(Some(cause), |cause| cause.source());
    failed(format!("cannot reach the cluster at {scheduler}"), causes.last().unwrap_or(cause))
}

impl Http {
    pub fn new(access: &Access) -> Result<Self> {
        // Neither a proxy nor a redirect may take the secret elsewhere.
        let builder = reqwest::Client::builder().no_proxy().redirect(redirect::Policy::none());
        let builder = builder.user_agent(user_agent(&access.secret)).tls_built_in_root_certs(false).timeout(PATIENCE);
        let client = builder.build().map_err(|cause| failed(&access.scheduler, cause))?;
        Ok(Self { scheduler: access.scheduler.clone(), client })
    }

    pub fn request(&self, method: Method, route: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{route}", self.scheduler))
    }

    pub async fn bytes(&self, request: RequestBuilder) -> Result<Vec<u8>> {
        let answer = request.send().await.map_err(|cause| unreachable(&self.scheduler, &cause))?;
        let status = answer.status();
        let body = answer.bytes().await.map_err(|cause| unreachable(&self.scheduler, &cause))?;
        match status {
            StatusCode::OK => Ok(body.into()),
            StatusCode::UNAUTHORIZED => Err(refused_by(&self.scheduler)),
            _ if status.is_server_error() => Err(failed("the scheduler failed", String::from_utf8_lossy(&body))),
            _ => Err(self.not_a_scheduler()),
        }
    }

    pub async fn text(&self, request: RequestBuilder) -> Result<String> {
        String::from_utf8(self.bytes(request).await?).map_err(|_| self.not_a_scheduler())
    }

    pub fn not_a_scheduler(&self) -> Error {
        Error::invalid(format!("{} is not the address of `serac cluster scheduler`", self.scheduler))
    }
}

/// The client's own form would show the secret.
impl std::fmt::Debug for Http {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.scheduler)
    }
}
