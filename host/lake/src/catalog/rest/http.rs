//! One exchange with a server, and what its failure proves.

use bytes::Bytes;
use http::{Method, StatusCode};
use object_store::client::{HttpErrorKind, HttpRequest};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::connect::{Connections, Properties, causes};
use crate::{Error, ErrorKind, Result, secrets};

const MAX_QUOTED_CHARS: usize = 500;
const DELEGATION: &str = "x-iceberg-access-delegation";

pub(super) struct Answer {
    pub status: StatusCode,
    body: Bytes,
}

/// A request that got no answer.
pub(super) enum Silence {
    NeverSent(Error),
    MayHaveArrived(Error),
}

impl From<Silence> for Error {
    fn from(silence: Silence) -> Self {
        let (Silence::NeverSent(error) | Silence::MayHaveArrived(error)) = silence;
        error
    }
}

/// A request with the user's own headers.
pub(super) fn request(method: Method, url: &str, body: String, properties: &Properties) -> Result<HttpRequest> {
    let invalid = |what: &str| ErrorKind::InvalidInput.error(what);
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.password().is_none());
    let url = url.ok_or_else(|| {
        invalid("`uri` and `oauth2-server-uri` must be http:// or https:// addresses, with no password in them")
    })?;
    let mut builder = http::Request::builder().method(method).uri(url.as_str());
    for (name, value) in properties.under("header.") {
        if !value.is_ascii() {
            return Err(invalid(&format!("`header.{name}` must be ASCII")));
        }
        builder = builder.header(name, value);
    }
    let mut request = builder.body(body.into()).map_err(|error| invalid(&format!("bad address or header: {error}")))?;
    request.headers_mut().entry(DELEGATION).or_insert(http::HeaderValue::from_static("vended-credentials"));
    request.headers_mut().insert(http::header::CONTENT_TYPE, http::HeaderValue::from_static("application/json"));
    Ok(request)
}

pub(super) async fn exchange(connections: &Connections, request: HttpRequest) -> Result<Answer, Silence> {
    let (client, server) = (connections.http().map_err(Silence::NeverSent)?, request.uri().authority().cloned());
    let answer = async {
        let (head, body) = client.execute(request).await?.into_parts();
        Ok(Answer { status: head.status, body: body.bytes().await? })
    };
    answer.await.map_err(|error: object_store::client::HttpError| {
        let server = server.as_ref().map_or("the server", |server| server.as_str());
        let failure = ErrorKind::Catalog.error(format!("no answer from {server}: {}", causes(&error)));
        if error.kind() == HttpErrorKind::Connect {
            Silence::NeverSent(failure)
        } else {
            Silence::MayHaveArrived(failure)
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

    pub fn error(&self) -> Error {
        let json: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let said = [&json["error"]["message"], &json["error_description"], &json["message"], &json["error"]]
            .into_iter()
            .find_map(Value::as_str);
        // Hidden first, since a secret that is cut short would not be recognised.
        let said = secrets::hidden(said.map_or_else(|| String::from_utf8_lossy(&self.body).into(), String::from));
        let said: String = said.trim().chars().filter(|c| !c.is_control()).take(MAX_QUOTED_CHARS).collect();
        let (kind, advice) = match self.status.as_u16() {
            300..=399 => (ErrorKind::InvalidInput, "; redirects are not followed, so give `uri` the final address"),
            401 | 403 | 419 => {
                (ErrorKind::InvalidInput, "; check the catalog's `token`, `credential` or SigV4 settings")
            }
            404 => (ErrorKind::NotFound, ""),
            405 | 406 | 501 => (ErrorKind::Unsupported, ""),
            409 => (ErrorKind::AlreadyExists, ""),
            408 | 429 | 500.. => (ErrorKind::Catalog, ""),
            _ => (ErrorKind::InvalidInput, ""),
        };
        kind.error(format!("the server answered {}: {said}{advice}", self.status))
    }
}
