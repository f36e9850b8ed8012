//! One exchange with a server, and what its failure proves.

use bytes::Bytes;
use http::header::CACHE_CONTROL;
use http::{HeaderName, HeaderValue, Method, StatusCode};
use object_store::client::{HttpErrorKind, HttpRequest};
use serac_core::{Error, ErrorKind, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::connect::{Connections, Properties, causes};
use crate::error::Redacted;
use crate::secrets;

const MAX_QUOTED_CHARS: usize = 500;

pub(super) struct Answer {
    pub status: StatusCode,
    pub is_cacheable: bool,
    body: Bytes,
}

/// A request that got no answer.
pub(super) enum NoAnswer {
    NeverSent(Error),
    MayHaveArrived(Error),
}

impl From<NoAnswer> for Error {
    fn from(no_answer: NoAnswer) -> Self {
        let (NoAnswer::NeverSent(error) | NoAnswer::MayHaveArrived(error)) = no_answer;
        error
    }
}

/// A request with the user's own headers.
pub(super) fn request(method: Method, url: &str, body: String, properties: &Properties) -> Result<HttpRequest> {
    let invalid = |what: &str| ErrorKind::InvalidInput.error(what);
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.password().is_none());
    let url = url.ok_or_else(|| {
        invalid("`uri`, `oauth2-server-uri` and a signer's must be http:// or https:// addresses, with no password")
    })?;
    let builder = http::Request::builder().method(method).uri(url.as_str());
    let mut request = builder.body(body.into()).map_err(|error| invalid(&format!("bad address: {error}")))?;
    for (name, value) in properties.under("header.") {
        set_header(&mut request, name, value)?;
    }
    request.headers_mut().insert(http::header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    Ok(request)
}

pub(super) fn set_header(request: &mut HttpRequest, name: &str, value: &str) -> Result<()> {
    let invalid = || ErrorKind::InvalidInput.error(format!("`header.{name}` must be a valid header, in ASCII"));
    let name = HeaderName::try_from(name).map_err(|_| invalid())?;
    let value = HeaderValue::try_from(value).ok().filter(|_| value.is_ascii()).ok_or_else(invalid)?;
    request.headers_mut().insert(name, value);
    Ok(())
}

/// An endpoint is a whole address, or a path on the server.
pub(super) fn resolved(server: &str, endpoint: &str) -> String {
    if endpoint.contains("://") {
        return endpoint.into();
    }
    format!("{}/{}", server.trim_end_matches('/'), endpoint.trim_start_matches('/'))
}

pub(super) async fn exchange(connections: &Connections, request: HttpRequest) -> Result<Answer, NoAnswer> {
    let client = connections.http().map_err(NoAnswer::NeverSent)?;
    let server = request.uri().authority().cloned();
    let answer = async {
        let (head, body) = client.execute(request).await?.into_parts();
        let is_cacheable = head.headers.get(CACHE_CONTROL).is_some_and(|value| value == "private");
        Ok(Answer { status: head.status, is_cacheable, body: body.bytes().await? })
    };
    answer.await.map_err(|error: object_store::client::HttpError| {
        let server = server.as_ref().map_or("the server", |server| server.as_str());
        let failure = ErrorKind::Catalog.error(format!("no answer from {server}: {}", causes(&error)));
        if error.kind() == HttpErrorKind::Connect {
            NoAnswer::NeverSent(failure)
        } else {
            NoAnswer::MayHaveArrived(failure)
        }
    })
}

impl Answer {
    pub fn check(&self) -> Result<()> {
        if self.status.is_success() { Ok(()) } else { Err(self.error()) }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        self.check()?;
        serde_json::from_slice(&self.body).map_err(|error| {
            // The error's own text can quote a value, and the answer may hold credentials.
            let cause = error.to_string();
            let cause = cause.split('"').next().unwrap_or_default();
            ErrorKind::Catalog
                .error(format!("the server's answer is not what Iceberg's REST specification says: {cause}"))
        })
    }

    /// Whether the server's message has this lower-case text. Catalogs tell many refusals apart by nothing else.
    pub(crate) fn mentions(&self, text: &str) -> bool {
        self.message().to_lowercase().contains(text)
    }

    /// Whether the server says that the same commit may pass later.
    pub(crate) fn is_failed_commit(&self) -> bool {
        let json: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        json["error"]["type"] == "CommitFailedException"
    }

    fn message(&self) -> String {
        let json: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let said = [&json["error"]["message"], &json["error_description"], &json["message"], &json["error"]]
            .into_iter()
            .find_map(Value::as_str);
        said.map_or_else(|| String::from_utf8_lossy(&self.body).into(), String::from)
    }

    pub fn error(&self) -> Error {
        // Hidden first, since a secret that is cut short would not be recognised.
        let said = secrets::hidden(self.message());
        let said: String = said.trim().chars().filter(|c| !c.is_control()).take(MAX_QUOTED_CHARS).collect();
        let (kind, advice) = match self.status.as_u16() {
            300..=399 => (ErrorKind::InvalidInput, "; redirects are not followed, so give `uri` the final address"),
            401 | 419 => (ErrorKind::InvalidInput, "; check the catalog's `token`, `credential` or SigV4 settings"),
            403 => (ErrorKind::Forbidden, ""),
            404 => (ErrorKind::NotFound, ""),
            405 | 406 | 501 => (ErrorKind::Unsupported, ""),
            409 => (ErrorKind::AlreadyExists, ""),
            408 | 429 | 500.. => (ErrorKind::Catalog, ""),
            _ => (ErrorKind::InvalidInput, ""),
        };
        kind.error(format!("the server answered {}: {said}{advice}", self.status))
    }
}
