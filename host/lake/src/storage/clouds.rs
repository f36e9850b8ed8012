//! A bucket's store, from Iceberg's settings. What they leave out comes from each cloud's usual variables.

use std::sync::Arc;
use std::time::Duration;

use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder};
use object_store::{ObjectStore, RetryConfig, StaticCredentialProvider};
use serac_core::{ErrorKind, Result};
use url::Url;

use super::location::{Bucket, Cloud};
use super::{Grantor, azure, s3};
use crate::connect::{Connections, OWN_IDENTITY_KEY, Properties};
use crate::error::Redacted;

pub(crate) const STORAGE_KEYS: &[&str] = &[
    "adls.account-key",
    "adls.account-name",
    "adls.client-id",
    "adls.client-secret",
    "adls.sas-token",
    "adls.sas-token.",
    "adls.tenant-id",
    "client.access-key-id",
    "client.profile-name",
    "client.region",
    "client.secret-access-key",
    "client.session-token",
    "gcs.oauth2.token",
    "gcs.service.host",
    OWN_IDENTITY_KEY,
    "s3.access-key-id",
    "s3.endpoint",
    "s3.path-style-access",
    "s3.profile-name",
    "s3.region",
    "s3.secret-access-key",
    "s3.session-token",
    "s3.sse.key",
    "s3.sse.md5",
    "s3.sse.type",
    "ssl.cabundle",
];

pub(super) async fn open(
    bucket: &Bucket,
    properties: &Properties,
    connections: &Connections,
    grantor: Option<&Arc<dyn Grantor>>,
) -> Result<Arc<dyn ObjectStore>> {
    let name = &bucket.name;
    let connections = connections.clone();
    // A failed run is safe to repeat, so it does not wait for minutes.
    let retry = RetryConfig { max_retries: 6, retry_timeout: Duration::from_secs(60), ..RetryConfig::default() };
    let store = match bucket.cloud {
        Cloud::S3 => s3::builder(name, properties, &connections, grantor).await?.with_retry(retry).build().map(shared),
        Cloud::Google => google(name, properties, &connections)?
            .with_retry(retry)
            .with_http_connector(connections)
            .build()
            .map(shared),
        Cloud::Azure => azure::builder(name, properties, &connections)?
            .with_retry(retry)
            .with_http_connector(connections)
            .build()
            .map(shared),
    };
    store.map_err(|error| ErrorKind::InvalidInput.error(format!("cannot open the bucket `{name}`: {error}")))
}

fn shared(store: impl ObjectStore) -> Arc<dyn ObjectStore> {
    Arc::new(store)
}

/// object_store panics on an address that does not parse.
pub(super) fn address(key: &str, text: &str) -> Result<Url> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && url.as_str().parse::<http::Uri>().is_ok());
    url.ok_or_else(|| ErrorKind::InvalidInput.error(format!("`{key}` must be an http:// or https:// address")))
}

fn google(bucket: &str, properties: &Properties, connections: &Connections) -> Result<GoogleCloudStorageBuilder> {
    if properties.get("gcs.encryption-key").is_some() {
        return Err(ErrorKind::Unsupported.error("the catalog asks for `gcs.encryption-key`, which Serac cannot use"));
    }
    let mut builder = GoogleCloudStorageBuilder::from_env().with_bucket_name(bucket);
    if let Some(host) = properties.get("gcs.service.host") {
        builder = builder.with_base_url(address("gcs.service.host", host)?.as_str().trim_end_matches('/'));
    }
    if let Some(token) = properties.get("gcs.oauth2.token") {
        builder =
            builder.with_credentials(Arc::new(StaticCredentialProvider::new(GcpCredential { bearer: token.into() })));
    } else {
        connections.check_has_identity("`gcs.oauth2.token`")?;
    }
    Ok(builder)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::connect::TrafficCounter;

    #[test]
    fn without_the_machines_identity_a_bucket_needs_keys_of_its_own() {
        let bare = Properties::default().with(OWN_IDENTITY_KEY, "false");
        let connections = Connections::new(&bare, &TrafficCounter::default());
        let container = "c@account.dfs.core.windows.net";
        assert_eq!(google("b", &bare, &connections).unwrap_err().kind, ErrorKind::Forbidden);
        assert_eq!(azure::builder(container, &bare, &connections).unwrap_err().kind, ErrorKind::Forbidden);

        let keyed = bare.with("gcs.oauth2.token", "token").with("adls.account-key", "a2V5");
        assert!(google("b", &keyed, &connections).is_ok() && azure::builder(container, &keyed, &connections).is_ok());
    }
}
