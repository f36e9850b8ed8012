//! Calling a server's routes.

use std::fmt::Display;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, StatusCode};
use serac_core::report::Failure;
use serac_core::{Error, ErrorKind, Result};
use serac_server::Operator;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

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
    Remote { http: reqwest::Client, address: String, token: String },
    Direct(Operator),
}

impl Remote {
    pub fn client(&self) -> Result<Option<Client>> {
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
        Ok(Some(Client::Remote { http, address: address.trim_end_matches('/').into(), token: token.trim().into() }))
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
        #[derive(Deserialize)]
        struct Refusal {
            error: Failure,
        }
        let (status, bytes) = match self {
            Self::Remote { http, address, token } => {
                let request = http.request(method, format!("{address}/api/v1{route}")).bearer_auth(token).body(body);
                let request =
                    idempotency_key.into_iter().fold(request, |request, key| request.header("Idempotency-Key", key));
                let answer = async {
                    let response = request.send().await?;
                    Ok((response.status(), response.bytes().await?))
                };
                answer.await.map_err(|error| no_answer(address, &error))?
            }
            Self::Direct(operator) => {
                let request = http::Request::builder().method(method).uri(format!("/api/v1{route}")).body(body);
                operator.call(request.map_err(|error| Error::invalid(error.to_string()))?).await?
            }
        };
        let foreign =
            |_| Error::new(ErrorKind::Unsupported, format!("the answer, {status}, is not that of a Serac server"));
        match status {
            StatusCode::NO_CONTENT => T::deserialize(Value::Null).map_err(foreign),
            _ if status.is_success() => serde_json::from_slice(&bytes).map_err(foreign),
            _ => Err(serde_json::from_slice(&bytes).map_or_else(foreign, |refusal: Refusal| refusal.error.into())),
        }
    }
}

fn no_answer(address: &str, error: &reqwest::Error) -> Error {
    let first: &dyn std::error::Error = error;
    let cause = std::iter::successors(Some(first), |error| error.source()).last().unwrap_or(first);
    let kind = if error.is_connect() || error.is_builder() { ErrorKind::Catalog } else { ErrorKind::UnknownOutcome };
    Error::new(kind, format!("no answer from {address}: {cause}"))
}
