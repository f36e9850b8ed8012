//! Counting the requests that go to object stores.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use http::Method;
use http::header::CONTENT_LENGTH;
use object_store::client::{HttpClient, HttpError, HttpRequest, HttpResponse, HttpService};
use serac_core::report::Traffic;

/// Clones count together.
#[derive(Clone, Debug, Default)]
pub(crate) struct TrafficCounter(Arc<Mutex<Traffic>>);

impl TrafficCounter {
    pub fn total(&self) -> MutexGuard<'_, Traffic> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn watch(&self, client: HttpClient) -> HttpClient {
        HttpClient::new(Counted { client, counter: self.clone() })
    }
}

#[derive(Debug)]
struct Counted {
    client: HttpClient,
    counter: TrafficCounter,
}

#[async_trait]
impl HttpService for Counted {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let has_body = request.method() != Method::HEAD;
        self.counter.total().requests += 1;
        self.counter.total().bytes_written += request.body().content_length() as u64;
        let response = self.client.execute(request).await?;
        let length = response.headers().get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
        let mut total = self.counter.total();
        total.bytes_read = total.bytes_read.saturating_add(length.filter(|_| has_body).unwrap_or(0));
        Ok(response)
    }
}
