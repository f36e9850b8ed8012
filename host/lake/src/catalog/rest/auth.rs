//! Proving who we are to a REST catalog: a bearer token, OAuth2 client credentials, and AWS's SigV4.

use std::time::{Duration, Instant};

use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Method};
use object_store::aws::AwsAuthorizer;
use object_store::client::HttpRequest;
use serac_core::{ErrorKind, Result};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::http::{exchange, request, resolved};
use crate::connect::{Aws, Connections, Properties};
use crate::error::Redacted;
use crate::secrets;
use crate::storage::is_host_like;

const TOKEN_SERVER: &str = "oauth2-server-uri";
/// The keys that decide which token is sent.
const TOKEN_KEYS: [&str; 6] = ["token", "credential", TOKEN_SERVER, "scope", "audience", "resource"];

pub(super) struct Auth {
    properties: Properties,
    connections: Connections,
    token: Mutex<Option<Token>>,
}

struct Token {
    text: String,
    renew_at: Option<Instant>,
}

impl Auth {
    pub fn new(properties: &Properties, connections: &Connections) -> Self {
        let token = properties.get("token").map(|text| Token { text: text.into(), renew_at: None });
        Self { properties: properties.clone(), connections: connections.clone(), token: token.into() }
    }

    /// Goes on with these settings, which are the user's together with the server's.
    pub(crate) fn with_served(self, mut properties: Properties) -> Self {
        let own = &self.properties;
        // The server must not send the user's secret elsewhere than the user said.
        if let Some(server) = own.get(TOKEN_SERVER)
            && own.get("credential") == properties.get("credential")
        {
            properties = properties.with(TOKEN_SERVER, server);
        }
        if TOKEN_KEYS.iter().all(|key| own.get(key) == properties.get(key)) {
            return Self { properties, ..self };
        }
        Self::new(&properties, &self.connections)
    }

    /// `own_token` is one that the catalog gave for the request's table.
    pub async fn sign(&self, request: &mut HttpRequest, own_token: Option<&str>) -> Result<()> {
        let names_aws = self.properties.get("rest.auth.type").is_some_and(|kind| kind.eq_ignore_ascii_case("sigv4"));
        let is_aws = self.properties.flag("rest.sigv4-enabled")?.unwrap_or(names_aws);
        let token = if let Some(token) = own_token { Some(token.into()) } else { self.token().await? };
        if let Some(token) = token {
            let value = HeaderValue::from_str(&format!("Bearer {token}"));
            let value =
                value.map_err(|_| ErrorKind::InvalidInput.error("the token holds a character that no header can"))?;
            request.headers_mut().insert(AUTHORIZATION, value);
        }
        if is_aws { self.sign_for_aws(request).await } else { Ok(()) }
    }

    /// Drops a token that the catalog has refused. `false` if no other can be had.
    pub(crate) async fn forget_token(&self) -> bool {
        self.properties.get("credential").is_some() && self.token.lock().await.take().is_some()
    }

    async fn token(&self) -> Result<Option<String>> {
        let mut token = self.token.lock().await;
        let is_fresh = token.as_ref().is_some_and(|token| token.renew_at.is_none_or(|at| Instant::now() < at));
        if let Some(credential) = self.properties.get("credential").filter(|_| !is_fresh) {
            *token =
                Some(self.fetch_token(credential).await.map_err(|error| error.context("cannot get an OAuth2 token"))?);
        }
        Ok(token.as_ref().map(|token| token.text.clone()))
    }

    async fn fetch_token(&self, credential: &str) -> Result<Token> {
        #[derive(Deserialize)]
        struct Issued {
            access_token: String,
            expires_in: Option<u32>,
        }
        let get = |key| self.properties.get(key);
        let (id, secret) = credential.split_once(':').map_or((None, credential), |(id, secret)| (Some(id), secret));
        let fields = [
            ("grant_type", Some("client_credentials")),
            ("client_id", id),
            ("client_secret", Some(secret)),
            ("scope", get("scope").or(Some("catalog"))),
            ("audience", get("audience")),
            ("resource", get("resource")),
        ];
        let given = fields.into_iter().filter_map(|(key, value)| Some((key, value?)));
        let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
        let server = resolved(self.properties.required("uri")?, get(TOKEN_SERVER).unwrap_or("v1/oauth/tokens"));
        let mut request = request(Method::POST, &server, form, &self.properties)?;
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));

        let asked = Instant::now();
        let issued: Issued = exchange(&self.connections, request).await?.json()?;
        secrets::note_issued(&issued.access_token);
        let renew_at = issued.expires_in.map(|seconds| asked + Duration::from_secs(seconds.into()) * 3 / 4);
        Ok(Token { text: issued.access_token, renew_at })
    }

    async fn sign_for_aws(&self, request: &mut HttpRequest) -> Result<()> {
        let region = match self.properties.get("rest.signing-region") {
            Some(region) => Some(region.to_string()),
            None => Aws::region(&self.properties, &["client"]).await,
        };
        let service = self.properties.get("rest.signing-name").unwrap_or("execute-api");
        let Some(region) = region.filter(|region| is_host_like(region) && is_host_like(service)) else {
            return Err(
                ErrorKind::InvalidInput.error("SigV4 needs a valid `rest.signing-region` and `rest.signing-name`")
            );
        };
        let credentials = self.connections.aws_credentials(&self.properties, &["client"]).await?.get_credential().await;
        let credentials = credentials.map_err(|error| ErrorKind::Catalog.error(error.to_string()))?;
        // The signature takes the header's place, and Iceberg's own client moves a token aside like this.
        if let Some(token) = request.headers_mut().remove(AUTHORIZATION) {
            request.headers_mut().insert("original-authorization", token);
        }
        AwsAuthorizer::new(&credentials, service, &region).authorize(request, None);
        Ok(())
    }
}
