//! Requests to a REST catalog: their routes, retries and pages.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use http::{Method, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serac_core::{ErrorKind, Result, TableName};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::auth::Auth;
use super::http::{Answer, NoAnswer, exchange, request, set_header};
use crate::connect::{Connections, Properties};
use crate::error::Redacted;
use crate::storage::is_signed_remotely;

const DELEGATION: &str = "x-iceberg-access-delegation";
const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(150)).with_max_times(3).with_jitter();
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) struct Client {
    /// The user's, between the server's defaults and its overrides.
    pub properties: Properties,
    /// What the server says that it offers. An older one says nothing.
    pub endpoints: Vec<String>,
    connections: Connections,
    auth: Auth,
    /// What every route starts with.
    root: String,
    /// The routes on which the server has refused to lend access to storage.
    undelegated: Mutex<HashSet<String>>,
}

/// What sets one request apart from the catalog's others.
#[derive(Default)]
pub(super) struct Extras<'a> {
    /// One that the catalog gave for the request's table.
    pub token: Option<&'a str>,
    pub headers: Vec<(&'a str, String)>,
    /// Whether it is safe to repeat, though it is no GET.
    pub changes_nothing: bool,
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Client")
    }
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Client {
    pub async fn open(own: &Properties, connections: &Connections) -> Result<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Served {
            defaults: Properties,
            overrides: Properties,
            endpoints: Option<Vec<String>>,
        }
        let root =
            |properties: &Properties| properties.required("uri").map(|uri| format!("{}/v1", uri.trim_end_matches('/')));
        let mut client = Self {
            properties: own.clone(),
            endpoints: Vec::new(),
            connections: connections.clone(),
            auth: Auth::new(own, connections),
            root: root(own)?,
            undelegated: Mutex::default(),
        };
        let query =
            own.get("warehouse").map(|warehouse| format!("?warehouse={}", encoded(warehouse))).unwrap_or_default();
        let served: Served = client.get(&format!("config{query}")).await?.json()?;
        client.properties = served.defaults.overridden_by(own).overridden_by(&served.overrides);
        client.endpoints = served.endpoints.unwrap_or_default();
        client.auth = client.auth.with_served(client.properties.clone());
        client.root = root(&client.properties)?;
        // A prefix comes encoded, and may have several parts.
        if let Some(prefix) = client.properties.get("prefix") {
            client.root = format!("{}/{}", client.root, prefix.trim_matches('/'));
        }
        Ok(client)
    }

    pub fn namespace(&self, namespace: &str) -> String {
        let separator = percent_decode_str(self.properties.get("namespace-separator").unwrap_or("%1F"));
        encoded(&namespace.replace('.', &separator.decode_utf8_lossy()))
    }

    pub(crate) fn table_route(&self, name: &TableName) -> Result<String> {
        self.route("table", name)
    }

    pub(crate) fn view_route(&self, name: &TableName) -> Result<String> {
        self.route("view", name)
    }

    fn route(&self, subject: &str, name: &TableName) -> Result<String> {
        // A URL would lose such a part, and so mean the namespace.
        if matches!(name.name.as_str(), "" | "." | "..") {
            return Err(ErrorKind::InvalidInput.error(format!("a REST catalog cannot name the {subject} `{name}`")));
        }
        Ok(format!("namespaces/{}/{subject}s/{}", self.namespace(&name.namespace), encoded(&name.name)))
    }

    pub async fn get(&self, route: &str) -> Result<Answer> {
        Ok(self.send(Method::GET, route, None, None).await?)
    }

    pub async fn post(&self, route: &str, body: &Value) -> Result<Answer> {
        Ok(self.send(Method::POST, route, Some(body), None).await?)
    }

    pub fn url(&self, route: &str) -> String {
        format!("{}/{route}", self.root)
    }

    /// Asks for access to the storage of the table that comes back. Polaris refuses the whole request if it can lend
    /// none, so it is then sent without.
    pub(crate) async fn send_for_access(&self, method: Method, route: &str, body: Option<&Value>) -> Result<Answer> {
        let user_decides = self.properties.under("header.").any(|(name, _)| name.eq_ignore_ascii_case(DELEGATION));
        if !user_decides && !self.undelegated().contains(route) {
            let wish = if is_signed_remotely(&self.properties)? { "remote-signing" } else { "vended-credentials" };
            let extras = Extras { headers: vec![(DELEGATION, wish.into())], ..Extras::default() };
            let answer = self.send_to(method.clone(), &self.url(route), body, extras).await?;
            let is_refused = answer.status == StatusCode::BAD_REQUEST
                && ["vending", "vended", "delegation"].iter().any(|word| answer.mentions(word));
            if !is_refused {
                return Ok(answer);
            }
            self.undelegated().insert(route.into());
        }
        Ok(self.send(method, route, body, None).await?)
    }

    fn undelegated(&self) -> MutexGuard<'_, HashSet<String>> {
        self.undelegated.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn send(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
        own_token: Option<&str>,
    ) -> Result<Answer, NoAnswer> {
        self.send_to(method, &self.url(route), body, Extras { token: own_token, ..Extras::default() }).await
    }

    /// A request that changes something is sent again only where the last one is known to have done nothing.
    pub(crate) async fn send_to(
        &self,
        method: Method,
        url: &str,
        body: Option<&Value>,
        extras: Extras<'_>,
    ) -> Result<Answer, NoAnswer> {
        let is_read = method == Method::GET || extras.changes_nothing;
        let mut own_token = extras.token;
        let mut pauses = BACKOFF.build();
        let mut has_new_token = false;
        loop {
            let body = body.map(Value::to_string).unwrap_or_default();
            let mut request = request(method.clone(), url, body, &self.properties).map_err(NoAnswer::NeverSent)?;
            for (name, value) in &extras.headers {
                set_header(&mut request, name, value).map_err(NoAnswer::NeverSent)?;
            }
            let outcome = match self.auth.sign(&mut request, own_token).await {
                Ok(()) => exchange(&self.connections, request).await,
                Err(error) => Err(NoAnswer::NeverSent(error)),
            };
            let may_pass = match outcome.as_ref().map(|answer| answer.status.as_u16()) {
                Ok(401 | 419) if !has_new_token && (own_token.take().is_some() || self.auth.forget_token().await) => {
                    has_new_token = true;
                    continue;
                }
                Ok(429) => true,
                Ok(408 | 500 | 502..=504) | Err(NoAnswer::MayHaveArrived(_)) => is_read,
                Err(NoAnswer::NeverSent(error)) => error.kind.retryable(),
                Ok(_) => false,
            };
            match pauses.next() {
                Some(pause) if may_pass => tokio::time::sleep(pause).await,
                _ => return outcome,
            }
        }
    }

    pub async fn exists(&self, route: &str) -> Result<bool> {
        // Not every catalog answers HEAD.
        let answer = self.get(route).await?;
        if answer.status == StatusCode::NOT_FOUND { Ok(false) } else { answer.check().map(|()| true) }
    }

    /// The items under `key` of every page. What does not exist has none.
    pub async fn list<T: DeserializeOwned>(&self, route: &str, key: &str) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut seen = HashSet::new();
        let mut page = route.to_string();
        loop {
            let mut json: Value = match self.get(&page).await?.json() {
                Err(error) if error.kind == ErrorKind::NotFound && route != "namespaces" => return Ok(items),
                json => json?,
            };
            let listed =
                serde_json::from_value::<Option<Vec<T>>>(json.get_mut(key).map(Value::take).unwrap_or_default());
            items.extend(
                listed
                    .map_err(|error| ErrorKind::Catalog.error(format!("the server's `{key}` are not valid: {error}")))?
                    .into_iter()
                    .flatten(),
            );
            let Some(token) = json["next-page-token"].as_str().filter(|token| !token.is_empty()) else {
                return Ok(items);
            };
            if !seen.insert(token.to_string()) {
                return Err(ErrorKind::Catalog.error("the server's pages go round in a circle"));
            }
            page = format!("{route}{}pageToken={}", if route.contains('?') { '&' } else { '?' }, encoded(token));
        }
    }
}
