//! Requests to a REST catalog: their routes, retries and pages.

use std::collections::HashSet;
use std::time::Duration;

use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::auth::Auth;
use super::http::{Answer, Silence, exchange, request};
use crate::connect::{Connections, Properties};
use crate::{ErrorKind, Result, TableName};

const MAX_TRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) struct Client {
    /// The user's, between the server's defaults and its overrides.
    pub properties: Properties,
    connections: Connections,
    auth: Auth,
    /// What every route starts with.
    root: String,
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
        }
        let root =
            |properties: &Properties| properties.required("uri").map(|uri| format!("{}/v1", uri.trim_end_matches('/')));
        let mut client = Self {
            properties: own.clone(),
            connections: connections.clone(),
            auth: Auth::new(own, connections),
            root: root(own)?,
        };
        let query =
            own.get("warehouse").map(|warehouse| format!("?warehouse={}", encoded(warehouse))).unwrap_or_default();
        let served: Served = client.get(&format!("config{query}")).await?.json()?;
        client.properties = served.defaults.overridden_by(own).overridden_by(&served.overrides);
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

    pub fn table_route(&self, name: &TableName) -> Result<String> {
        // A URL would lose such a part, and so mean the namespace.
        if matches!(name.name.as_str(), "" | "." | "..") {
            return Err(ErrorKind::InvalidInput.error(format!("a REST catalog cannot name the table `{name}`")));
        }
        Ok(format!("namespaces/{}/tables/{}", self.namespace(&name.namespace), encoded(&name.name)))
    }

    pub async fn get(&self, route: &str) -> Result<Answer> {
        Ok(self.send(Method::GET, route, None, None).await?)
    }

    pub async fn post(&self, route: &str, body: &Value) -> Result<Answer> {
        Ok(self.send(Method::POST, route, Some(body), None).await?)
    }

    /// A request that changes something is sent again only where the last one is known to have done nothing.
    pub async fn send(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
        mut own_token: Option<&str>,
    ) -> Result<Answer, Silence> {
        let (url, is_read) = (format!("{}/{route}", self.root), method == Method::GET);
        let (mut tries, mut has_new_token) = (0, false);
        loop {
            let body = body.map(Value::to_string).unwrap_or_default();
            let mut request = request(method.clone(), &url, body, &self.properties).map_err(Silence::NeverSent)?;
            let outcome = match self.auth.sign(&mut request, own_token).await {
                Ok(()) => exchange(&self.connections, request).await,
                Err(error) => Err(Silence::NeverSent(error)),
            };
            let may_pass = match outcome.as_ref().map(|answer| answer.status.as_u16()) {
                Ok(401 | 419) if !has_new_token && (own_token.take().is_some() || self.auth.forget_token().await) => {
                    has_new_token = true;
                    continue;
                }
                Ok(429) => true,
                Ok(408 | 500 | 502..=504) | Err(Silence::MayHaveArrived(_)) => is_read,
                Err(Silence::NeverSent(error)) => error.kind.retryable(),
                Ok(_) => false,
            };
            tries += 1;
            if !may_pass || tries == MAX_TRIES {
                return outcome;
            }
            tokio::time::sleep((FIRST_PAUSE * (1 << tries)).mul_f64(rand::random())).await;
        }
    }

    /// The items under `key` of every page. What does not exist has none.
    pub async fn list<T: DeserializeOwned>(&self, route: &str, key: &str) -> Result<Vec<T>> {
        let (mut items, mut seen, mut page) = (Vec::new(), HashSet::new(), route.to_string());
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
