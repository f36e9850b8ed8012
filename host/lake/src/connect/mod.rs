//! What catalogs and storage share to reach their servers: settings, an HTTP client and AWS credentials.

mod aws;
mod properties;
mod traffic;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use object_store::ClientOptions;
use object_store::aws::AwsCredentialProvider;
use object_store::client::{HttpClient, HttpConnector};
use reqwest::Certificate;
use serac_core::{Error, ErrorKind, Result};

use crate::error::Redacted;

pub(crate) use self::aws::Aws;
pub(crate) use self::properties::{OWN_IDENTITY_KEY, Properties, READ_ONLY_KEY};
pub(crate) use self::traffic::TrafficCounter;

/// For one request to a catalog or a store. It allows for a large range on a slow line.
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// One catalog's clients, each made when it is first needed, since loading certificates takes time. Clones share them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Connections {
    certificates: Option<String>,
    http: Arc<OnceLock<Result<HttpClient>>>,
    aws: Arc<Aws>,
    /// It is taken from the configured settings alone, so that no catalog's answer can lift it.
    lacks_identity: bool,
    root: Option<String>,
    /// Counts what stores send, and not what the catalog does.
    traffic: TrafficCounter,
}

impl Connections {
    pub fn new(properties: &Properties, traffic: &TrafficCounter) -> Self {
        let certificates = properties.get("ssl.cabundle").map(String::from);
        let lacks_identity = !matches!(properties.flag(OWN_IDENTITY_KEY), Ok(None | Some(true)));
        let root = properties.get("root").map(String::from);
        Self { certificates, lacks_identity, root, traffic: traffic.clone(), ..Self::default() }
    }

    /// For settings that have none of these `keys`, and so would use the machine's.
    pub(crate) fn check_has_identity(&self, keys: &str) -> Result<()> {
        if !self.lacks_identity {
            return Ok(());
        }
        let place = self.root.as_deref().unwrap_or("the catalog");
        Err(ErrorKind::Forbidden.error(format!(
            "{place} has no keys, and may not use the machine's; the operator must set {keys}, \
             or for a tenant grant `cloud_identity`"
        )))
    }

    /// `groups` are the prefixes of the keys to look at, in order.
    pub(crate) async fn aws_credentials(
        &self,
        properties: &Properties,
        groups: &[&str],
    ) -> Result<AwsCredentialProvider> {
        if let Some(given) = Aws::given_credentials(properties, groups)? {
            return Ok(given);
        }
        let group = groups.first().unwrap_or(&"s3");
        self.check_has_identity(&format!("`{group}.access-key-id` and `{group}.secret-access-key`"))?;
        Ok(self.aws.own_credentials(properties, groups).await)
    }

    pub fn http(&self) -> Result<HttpClient> {
        self.http.get_or_init(|| self.new_client()).clone()
    }

    /// For requests to a store.
    pub(crate) fn counted_http(&self) -> Result<HttpClient> {
        Ok(self.traffic.watch(self.http()?))
    }

    fn new_client(&self) -> Result<HttpClient> {
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("serac/", env!("CARGO_PKG_VERSION")))
            .timeout(REQUEST_TIMEOUT)
            .connect_timeout(CONNECT_TIMEOUT)
            // Many connections move large ranges faster than one that is shared.
            .http1_only()
            // A redirect can turn a write into a read that succeeds, and carry secrets to another host.
            .redirect(reqwest::redirect::Policy::none());
        if let Some(path) = &self.certificates {
            let unfit =
                |cause: String| -> Error { ErrorKind::InvalidInput.error(format!("`ssl.cabundle`, {path}: {cause}")) };
            let bundle = std::fs::read(path).map_err(|error| unfit(error.to_string()))?;
            let certificates = Certificate::from_pem_bundle(&bundle).map_err(|error| unfit(causes(&error)))?;
            if certificates.is_empty() {
                return Err(unfit("it holds no PEM certificate".into()));
            }
            builder = certificates.into_iter().fold(builder, reqwest::ClientBuilder::add_root_certificate);
        }
        builder.build().map(HttpClient::new).map_err(|error| ErrorKind::InvalidInput.error(causes(&error)))
    }
}

impl HttpConnector for Connections {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        self.counted_http().map_err(|error| object_store::Error::Generic { store: "HTTP", source: error.into() })
    }
}

/// An error with its causes. Those of a network say little without them.
pub(crate) fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
