//! S3 keys that object_store's paths cannot hold, such as those with `//`.
//!
//! Such a key goes through object_store under an alias, and is put back into the request just before it is sent.

use async_trait::async_trait;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{Method, StatusCode};
use object_store::aws::{AwsAuthorizer, AwsCredentialProvider};
use object_store::client::{
    HttpClient, HttpError, HttpErrorKind, HttpRequest, HttpRequestBody, HttpResponse, HttpService,
};
use object_store::path::Path;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serac_core::{ErrorKind, Result};

use super::Location;
use crate::error::Redacted;

/// No bucket's name has it, and a key that has it gets an alias too, so the two are never confused.
const ALIAS_PREFIX: &str = "_~";
/// What S3's signatures want encoded in a path.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b'/');

/// The path under which an S3 store with [`ExactKeys`] finds the object.
pub(super) fn path(place: &Location) -> Result<Path> {
    match place.path() {
        Ok(path) if !place.key.contains(ALIAS_PREFIX) => Ok(path),
        // A URL loses such parts, and so would name another object.
        Err(error) if place.has_dot_part() => Err(error),
        _ => Path::parse(format!("{ALIAS_PREFIX}{}", hex::encode(&place.key)))
            .map_err(|error| ErrorKind::Internal.error(error.to_string())),
    }
}

/// Sends a request for an alias to its key, and any other as it is.
#[derive(Debug)]
pub(super) struct ExactKeys {
    pub client: HttpClient,
    pub credentials: AwsCredentialProvider,
    pub region: String,
}

#[async_trait]
impl HttpService for ExactKeys {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        if let Some(key) = deleted_key(&request) {
            return self.delete(request, &key).await;
        }
        let uri = request.uri().to_string();
        let address = uri.split('?').next().unwrap_or_default();
        let Some((bucket, last_part)) = address.rsplit_once('/') else { return self.client.execute(request).await };
        let Some(key) = encoded_key(last_part) else { return self.client.execute(request).await };
        let query = &uri[address.len()..];
        self.send_to(request, &format!("{bucket}/{key}{query}")).await
    }
}

impl ExactKeys {
    /// object_store deletes even one object by a list in the body, which has checksums.
    async fn delete(&self, mut request: HttpRequest, key: &str) -> Result<HttpResponse, HttpError> {
        let uri = request.uri().to_string();
        let bucket = uri.trim_end_matches("?delete").trim_end_matches('/');
        *request.method_mut() = Method::DELETE;
        *request.body_mut() = HttpRequestBody::empty();
        for header in [CONTENT_TYPE.as_str(), "content-md5", "x-amz-checksum-sha256"] {
            request.headers_mut().remove(header);
        }
        let response = self.send_to(request, &format!("{bucket}/{key}")).await?;
        if response.status().is_success() || response.status() == StatusCode::NOT_FOUND {
            let result = "<DeleteResult><Deleted><Key>-</Key></Deleted></DeleteResult>";
            return Ok(HttpResponse::new(result.to_string().into()));
        }
        Ok(response)
    }

    async fn send_to(&self, mut request: HttpRequest, uri: &str) -> Result<HttpResponse, HttpError> {
        *request.uri_mut() = uri.parse().map_err(unsendable::<http::uri::InvalidUri>)?;
        // The signature covers the path.
        if request.headers_mut().remove(AUTHORIZATION).is_some() {
            let credentials = self.credentials.get_credential().await.map_err(unsendable)?;
            AwsAuthorizer::new(&credentials, "s3", &self.region).with_sign_payload(false).authorize(&mut request, None);
        }
        self.client.execute(request).await
    }
}

/// The key that an alias stands for, as it goes into a URL.
fn encoded_key(alias: &str) -> Option<String> {
    let key = hex::decode(alias.strip_prefix(ALIAS_PREFIX)?).ok()?;
    Some(percent_encode(&key, ENCODED).to_string())
}

fn deleted_key(request: &HttpRequest) -> Option<String> {
    let (_, rest) = deletion_body(request)?.split_once("<Key>")?;
    let (alias, _) = rest.split_once("</Key>")?;
    encoded_key(alias)
}

/// The list of keys, if the request deletes some.
pub(super) fn deletion_body(request: &HttpRequest) -> Option<&str> {
    if request.uri().query() != Some("delete") {
        return None;
    }
    std::str::from_utf8(request.body().as_bytes()?).ok()
}

/// An error on which object_store does not try again.
pub(super) fn unsendable<E: std::error::Error + Send + Sync + 'static>(error: E) -> HttpError {
    HttpError::new(HttpErrorKind::Unknown, error)
}
