//! What a REST catalog does for one table's storage: it lends credentials, or signs requests.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use http::{Method, StatusCode};
use serac_core::Result;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::client::{Client, Extras};
use super::http::{Answer, resolved};
use crate::connect::Properties;
use crate::storage::{Grant, Grantor, Signature};

const DEFAULT_SIGNER_ENDPOINT: &str = "v1/aws/s3/sign";

pub(super) struct TableGrantor {
    client: Arc<Client>,
    route: String,
    signing: Option<SigningConfig>,
}

/// Newer catalogs sign at the table's own route, and want these back with each request.
#[derive(Deserialize)]
struct SigningConfig {
    properties: Option<Map<String, Value>>,
    headers: Option<BTreeMap<String, Vec<String>>>,
}

impl TableGrantor {
    /// `loaded` is the answer that brought the table.
    pub fn new(client: &Arc<Client>, route: String, loaded: &Answer) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "kebab-case")]
        struct Served {
            remote_signing_config: Option<SigningConfig>,
        }
        let served: Served = loaded.json()?;
        Ok(Self { client: client.clone(), route, signing: served.remote_signing_config })
    }

    fn signer_url(&self, properties: &Properties) -> Result<String> {
        let endpoint = properties.first_of(&["signer.endpoint", "s3.signer.endpoint"]);
        if endpoint.is_none() && self.signing.is_some() {
            return Ok(self.client.url(&format!("{}/sign", self.route)));
        }
        let server = match properties.first_of(&["signer.uri", "s3.signer.uri"]) {
            Some(server) => server,
            None => self.client.properties.required("uri")?,
        };
        Ok(resolved(server, endpoint.unwrap_or(DEFAULT_SIGNER_ENDPOINT)))
    }
}

#[async_trait]
impl Grantor for TableGrantor {
    async fn grant(&self) -> Result<Option<Grant>> {
        let answer = self.client.send_for_access(Method::GET, &self.route, None).await?;
        if answer.status == StatusCode::NOT_FOUND { Ok(None) } else { answer.json().map(Some) }
    }

    async fn sign(&self, properties: &Properties, mut unsigned: Value) -> Result<Signature> {
        let mut headers: Vec<_> = properties.under("header.").map(|(name, value)| (name, value.to_string())).collect();
        if let Some(signing) = &self.signing {
            headers.extend(signing.headers.iter().flatten().map(|(name, values)| (name.as_str(), values.join(", "))));
            unsigned["properties"] = signing.properties.clone().unwrap_or_default().into();
            unsigned["provider"] = "s3".into();
        }
        let token = properties.get("token").filter(|token| Some(*token) != self.client.properties.get("token"));
        let extras = Extras { token, headers, changes_nothing: true };
        let answer = self.client.send_to(Method::POST, &self.signer_url(properties)?, Some(&unsigned), extras).await?;
        let mut signature: Signature =
            answer.json().map_err(|error| error.context("the catalog did not sign the request"))?;
        signature.is_reusable = answer.is_cacheable;
        Ok(signature)
    }
}

impl std::fmt::Debug for TableGrantor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("TableGrantor")
    }
}
