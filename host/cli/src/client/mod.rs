//! Calling a server's routes.

mod push;
mod script;

use std::fmt::Display;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serac_core::report::Failure;
use serac_core::{Error, ErrorKind, Result, WriteKey};
use serac_server::Operator;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::script::ScriptAnswer;
use crate::home;
use crate::output::line;

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub struct Remote {
    /// A server's address, such as http://127.0.0.1:8420
    #[arg(long, global = true, env = "SERAC_SERVER", value_name = "URL")]
    server: Option<String>,
    /// The variable keeps it out of the list of processes
    #[arg(long, global = true, env = "SERAC_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

#[derive(clap::Args)]
pub struct Database {
    /// The server's PostgreSQL, as a URL. Without it, SQLite in SERAC_HOME
    #[arg(long, global = true, env = "SERAC_DATABASE", value_name = "URL", hide_env_values = true)]
    pub database: Option<String>,
}

/// The operator works through a server, or else on its database.
#[derive(clap::Args)]
pub struct OperatorAccess {
    #[command(flatten)]
    database: Database,
    #[command(flatten)]
    remote: Remote,
}

pub enum Client {
    Remote(Connection),
    Direct(Operator),
}

#[derive(Clone)]
pub struct Connection {
    http: reqwest::Client,
    address: String,
    token: String,
}

#[derive(Deserialize)]
struct Refusal {
    error: Failure,
}

impl Remote {
    pub fn client(&self) -> Result<Option<Client>> {
        Ok(self.connection()?.map(Client::Remote))
    }

    pub fn connection(&self) -> Result<Option<Connection>> {
        let Some(address) = self.server.as_deref().filter(|address| !address.is_empty()) else { return Ok(None) };
        let url = reqwest::Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Error::invalid("--server must be an http:// or https:// address"))?;
        let token =
            self.token.as_ref().ok_or_else(|| Error::invalid("--server needs a token, in SERAC_TOKEN or --token"))?;
        let mut http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            http = http.no_proxy();
        }
        let http = http.build().map_err(|error| Error::invalid(format!("cannot make a client: {error}")))?;
        Ok(Some(Connection { http, address: address.trim_end_matches('/').into(), token: token.trim().into() }))
    }

    pub fn required(&self) -> Result<Client> {
        self.client()?.ok_or_else(|| Error::invalid("this command needs a server, in SERAC_SERVER or --server"))
    }
}

impl OperatorAccess {
    pub async fn client(self) -> Result<Client> {
        match self.remote.client()? {
            Some(remote) => Ok(remote),
            None => Ok(Client::Direct(Operator::open(home::server(self.database.database)?).await?)),
        }
    }
}

pub fn idempotency_key(text: &str) -> Result<String> {
    WriteKey::check(text.as_bytes()).map(String::from)
}

/// For one part of a path, or a query's value.
pub fn escaped(text: &str) -> impl Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

impl Client {
    pub async fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        self.send(Method::GET, route, None, Vec::new()).await
    }

    pub async fn post<T: DeserializeOwned>(&self, route: &str, body: Value) -> Result<T> {
        self.send(Method::POST, route, None, body.to_string().into()).await
    }

    pub async fn delete(&self, route: &str) -> Result<()> {
        self.send(Method::DELETE, route, None, Vec::new()).await
    }

    /// Every page of a list. Filters with no value are left out.
    pub async fn list(&self, route: &str, filters: &[(&str, Option<&str>)]) -> Result<Vec<Value>> {
        #[derive(Deserialize)]
        struct Page {
            items: Vec<Value>,
            next: Option<String>,
        }
        let query: String =
            filters.iter().filter_map(|(key, value)| Some(format!("&{key}={}", escaped((*value)?)))).collect();
        let mut all = Vec::new();
        let mut next = Some(String::new());
        while let Some(after) = next {
            let page: Page = self.get(&format!("{route}?limit=1000&after={}{query}", escaped(&after))).await?;
            all.extend(page.items);
            next = page.next;
        }
        Ok(all)
    }

    pub async fn print_list(&self, route: &str, filters: &[(&str, Option<&str>)]) -> Result<()> {
        self.list(route, filters).await?.iter().try_for_each(|item| line(item).map(drop))
    }

    /// `route` is what follows `/api/v1`.
    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        idempotency_key: Option<&str>,
        body: Vec<u8>,
    ) -> Result<T> {
        let (status, bytes) = match self {
            Self::Remote(server) => {
                let answer = server.answer(server.request(method, route, idempotency_key).body(body)).await?;
                (answer.status(), answer.bytes().await.map_err(|error| server.no_answer(&error))?)
            }
            Self::Direct(operator) => {
                let request = http::Request::builder().method(method).uri(format!("/api/v1{route}")).body(body);
                operator.call(request.map_err(|error| Error::invalid(error.to_string()))?).await?
            }
        };
        match status {
            StatusCode::NO_CONTENT => parsed(status, b"null"),
            _ if status.is_success() => parsed(status, &bytes),
            _ => Err(refusal(status, &bytes)),
        }
    }
}

impl Connection {
    fn request(&self, method: Method, route: &str, idempotency_key: Option<&str>) -> RequestBuilder {
        let request = self.http.request(method, format!("{}/api/v1{route}", self.address)).bearer_auth(&self.token);
        idempotency_key.into_iter().fold(request, |request, key| request.header("Idempotency-Key", key))
    }

    /// One that is a success. Its body is still to be read.
    async fn answer(&self, request: RequestBuilder) -> Result<Response> {
        let answer = request.send().await.map_err(|error| self.no_answer(&error))?;
        match answer.status() {
            status if status.is_success() => Ok(answer),
            status => Err(refusal(status, &self.body(answer).await?)),
        }
    }

    async fn body(&self, answer: Response) -> Result<Vec<u8>> {
        answer.bytes().await.map(Vec::from).map_err(|error| self.no_answer(&error))
    }

    pub async fn download(&self, route: &str) -> Result<Vec<u8>> {
        self.body(self.answer(self.request(Method::GET, route, None)).await?).await
    }

    fn no_answer(&self, error: &reqwest::Error) -> Error {
        let first: &dyn std::error::Error = error;
        let cause = std::iter::successors(Some(first), |error| error.source()).last().unwrap_or(first);
        let kind =
            if error.is_connect() || error.is_builder() { ErrorKind::Catalog } else { ErrorKind::UnknownOutcome };
        Error::new(kind, format!("no answer from {}: {cause}", self.address))
    }
}

fn parsed<T: DeserializeOwned>(status: StatusCode, body: &[u8]) -> Result<T> {
    let foreign =
        |_| Error::new(ErrorKind::Unsupported, format!("the answer, {status}, is not that of a Serac server"));
    serde_json::from_slice(body).map_err(foreign)
}

fn refusal(status: StatusCode, body: &[u8]) -> Error {
    parsed(status, body).map_or_else(|foreign| foreign, |refusal: Refusal| refusal.error.into())
}
