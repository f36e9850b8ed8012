//! A bucket's store, from Iceberg's settings. What they leave out comes from each cloud's usual variables.

use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, resolve_bucket_region};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder};
use object_store::{ClientOptions, ObjectStore, RetryConfig, StaticCredentialProvider};
use url::Url;

use super::location::{Bucket, Cloud, is_host_like};
use crate::connect::{Aws, Connections, Properties};
use crate::{ErrorKind, Result};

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
    "s3.access-key-id",
    "s3.endpoint",
    "s3.path-style-access",
    "s3.profile-name",
    "s3.region",
    "s3.secret-access-key",
    "s3.session-token",
    "ssl.cabundle",
];

const S3_GROUPS: &[&str] = &["s3", "client"];

pub(super) async fn open(
    bucket: &Bucket,
    properties: &Properties,
    connections: &Connections,
) -> Result<Arc<dyn ObjectStore>> {
    let (name, connections) = (&bucket.name, connections.clone());
    // A failed run is safe to repeat, so it does not wait for minutes.
    let retry = RetryConfig { max_retries: 6, retry_timeout: Duration::from_secs(60), ..RetryConfig::default() };
    let store = match bucket.cloud {
        Cloud::S3 => s3(name, properties, &connections)
            .await?
            .with_retry(retry)
            .with_http_connector(connections)
            .build()
            .map(shared),
        Cloud::Google => {
            google(name, properties)?.with_retry(retry).with_http_connector(connections).build().map(shared)
        }
        Cloud::Azure => azure(name, properties).with_retry(retry).with_http_connector(connections).build().map(shared),
    };
    store.map_err(|error| ErrorKind::InvalidInput.error(format!("cannot open the bucket `{name}`: {error}")))
}

fn shared(store: impl ObjectStore) -> Arc<dyn ObjectStore> {
    Arc::new(store)
}

/// object_store panics on an address that does not parse.
fn address(key: &str, text: &str) -> Result<Url> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && url.as_str().parse::<http::Uri>().is_ok());
    url.ok_or_else(|| ErrorKind::InvalidInput.error(format!("`{key}` must be an http:// or https:// address")))
}

async fn s3(bucket: &str, properties: &Properties, connections: &Connections) -> Result<AmazonS3Builder> {
    let mut builder = AmazonS3Builder::from_env().with_bucket_name(bucket);
    let from_variables = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint]
        .iter()
        .find_map(|key| builder.get_config_value(key));
    let endpoint = properties
        .get("s3.endpoint")
        .or(from_variables.as_deref())
        .map(|text| address("s3.endpoint", text))
        .transpose()?;
    let is_virtual = !properties.flag("s3.path-style-access")?.unwrap_or(endpoint.is_some() || bucket.contains('.'));
    let region = match Aws::region(properties, S3_GROUPS).await {
        Some(region) => region,
        None if endpoint.is_some() => Aws::DEFAULT_REGION.into(),
        None => resolve_bucket_region(bucket, &ClientOptions::new()).await.map_err(|error| {
            ErrorKind::Storage.error(format!(
                "cannot find the region of the bucket `{bucket}`; set `s3.region` or `s3.endpoint`, \
                 or map a copy under [storage.relocate]: {error}"
            ))
        })?,
    };
    if !is_host_like(&region) {
        return Err(ErrorKind::InvalidInput.error(format!("`{region}` is not a region")));
    }
    if let Some(endpoint) = endpoint {
        let endpoint =
            if is_virtual { endpoint.as_str().replacen("://", &format!("://{bucket}."), 1) } else { endpoint.into() };
        address("s3.endpoint", &endpoint)?;
        builder = builder.with_config(AmazonS3ConfigKey::S3Endpoint, endpoint.trim_end_matches('/'));
    }
    let credentials = connections.aws.credentials(properties, S3_GROUPS).await?;
    Ok(builder.with_region(region).with_virtual_hosted_style_request(is_virtual).with_credentials(credentials))
}

fn google(bucket: &str, properties: &Properties) -> Result<GoogleCloudStorageBuilder> {
    let mut builder = GoogleCloudStorageBuilder::from_env().with_bucket_name(bucket);
    if let Some(host) = properties.get("gcs.service.host") {
        builder = builder.with_base_url(address("gcs.service.host", host)?.as_str().trim_end_matches('/'));
    }
    if let Some(token) = properties.get("gcs.oauth2.token") {
        builder =
            builder.with_credentials(Arc::new(StaticCredentialProvider::new(GcpCredential { bearer: token.into() })));
    }
    Ok(builder)
}

fn azure(container: &str, properties: &Properties) -> MicrosoftAzureBuilder {
    let host = container.split_once('@').map_or("", |(_, host)| host);
    let account = host.split('.').next().unwrap_or_default();
    let settings = [
        (AzureConfigKey::AccountName, properties.get("adls.account-name")),
        (AzureConfigKey::AccessKey, properties.get("adls.account-key")),
        (AzureConfigKey::ClientId, properties.get("adls.client-id")),
        (AzureConfigKey::ClientSecret, properties.get("adls.client-secret")),
        (AzureConfigKey::AuthorityId, properties.get("adls.tenant-id")),
        (
            AzureConfigKey::SasKey,
            properties.first_of(&[
                &format!("adls.sas-token.{host}"),
                &format!("adls.sas-token.{account}"),
                "adls.sas-token",
            ]),
        ),
    ];
    let given = settings.into_iter().filter_map(|(key, value)| Some((key, value?)));
    let builder = MicrosoftAzureBuilder::from_env().with_url(format!("abfss://{container}"));
    given.fold(builder, |builder, (key, value)| builder.with_config(key, value))
}
