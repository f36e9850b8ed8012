//! Remote signing: the catalog signs each request to S3, and no credentials are on this machine.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use http::header::{CACHE_CONTROL, RANGE};
use http::{HeaderName, HeaderValue, Method};
use moka::sync::Cache;
use object_store::client::{HttpClient, HttpError, HttpRequest, HttpResponse, HttpService};
use serac_core::{ErrorKind, Result};
use serde::Deserialize;
use serde_json::json;

use super::Grantor;
use super::exact_key::{deletion_body, unsendable};
use crate::connect::Properties;
use crate::error::Redacted;
use crate::secrets;

/// Far less than the quarter of an hour for which S3 takes a signature.
const REUSE_TIME: Duration = Duration::from_secs(30);
const MAX_REUSED: u64 = 1024;

type Headers = BTreeMap<String, Vec<String>>;

/// A signer's answer.
#[derive(Deserialize)]
pub(crate) struct Signature {
    uri: String,
    headers: Headers,
    /// Whether the signer allows it to serve later reads of the same object.
    #[serde(skip)]
    pub is_reusable: bool,
}

pub(crate) fn is_signed_remotely(properties: &Properties) -> Result<bool> {
    // The second is how catalogs say it to PyIceberg.
    let names_signer = properties.get("s3.signer") == Some("S3V4RestSigner");
    Ok(properties.flag("s3.remote-signing-enabled")?.unwrap_or(names_signer))
}

pub(super) struct RemoteSigner {
    client: HttpClient,
    grantor: Arc<dyn Grantor>,
    properties: Properties,
    region: String,
    reusable: Cache<(Method, String), Arc<Signature>>,
}

impl RemoteSigner {
    pub fn new(client: HttpClient, grantor: Arc<dyn Grantor>, properties: Properties, region: String) -> Self {
        let reusable = Cache::builder().max_capacity(MAX_REUSED).time_to_live(REUSE_TIME).build();
        Self { client, grantor, properties, region, reusable }
    }

    async fn signature(&self, request: &HttpRequest) -> Result<Arc<Signature>> {
        let target = (request.method().clone(), request.uri().to_string());
        if let Some(signature) = self.reusable.get(&target) {
            return Ok(signature);
        }
        let mut headers = Headers::new();
        // Without the range, one signature serves all reads of a file.
        for (name, value) in request.headers().iter().filter(|(name, _)| **name != RANGE) {
            headers.entry(name.to_string()).or_default().push(String::from_utf8_lossy(value.as_bytes()).into());
        }
        let mut unsigned = json!({
            "region": self.region,
            "method": request.method().as_str(),
            "uri": request.uri().to_string(),
            "headers": headers,
        });
        if let Some(body) = deletion_body(request) {
            unsigned["body"] = body.into();
        }
        let signature = Arc::new(self.grantor.sign(&self.properties, unsigned).await?);
        if signature.is_reusable && request.method().is_safe() {
            self.reusable.insert(target, signature.clone());
        }
        Ok(signature)
    }
}

impl Signature {
    fn add_to(&self, request: &mut HttpRequest) -> Result<()> {
        let unfit =
            |part: &str| ErrorKind::Catalog.error(format!("the catalog's signer gave {part} that is not valid"));
        *request.uri_mut() = self.uri.parse().map_err(|_| unfit("an address"))?;
        // object_store panics on an address that is no URL.
        url::Url::parse(&request.uri().to_string()).map_err(|_| unfit("an address"))?;
        for (name, values) in &self.headers {
            let name = HeaderName::try_from(name.as_str()).map_err(|_| unfit("a header"))?;
            // Some signers answer with their own, which is not meant for S3.
            if name == CACHE_CONTROL {
                continue;
            }
            request.headers_mut().remove(&name);
            for value in values {
                // S3 quotes it in some errors.
                if name == "x-amz-security-token" {
                    secrets::note_issued(value);
                }
                let value = HeaderValue::try_from(value.as_str()).map_err(|_| unfit("a header"))?;
                request.headers_mut().append(&name, value);
            }
        }
        Ok(())
    }
}

#[async_trait]
impl HttpService for RemoteSigner {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let signature = self.signature(&request).await.map_err(unsendable)?;
        signature.add_to(&mut request).map_err(unsendable)?;
        self.client.execute(request).await
    }
}

impl std::fmt::Debug for RemoteSigner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("RemoteSigner")
    }
}
