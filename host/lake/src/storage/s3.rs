//! An S3 bucket's store: its address, who signs its requests, and how its objects are encrypted.

use std::collections::BTreeMap;
use std::sync::Arc;

use object_store::aws::{
    AmazonS3Builder, AmazonS3ConfigKey, AwsCredential, AwsCredentialProvider, resolve_bucket_region,
};
use object_store::client::{HttpClient, HttpConnector};
use object_store::{ClientOptions, StaticCredentialProvider};
use serac_core::{ErrorKind, Result};

use super::clouds::address;
use super::exact_key::ExactKeys;
use super::signer::{RemoteSigner, is_signed_remotely};
use super::{Grantor, is_host_like};
use crate::connect::{Aws, Connections, Properties};
use crate::error::Redacted;

const GROUPS: &[&str] = &["s3", "client"];
const ENCRYPTION_TYPE: &str = "s3.sse.type";
const ENCRYPTION_KEY: &str = "s3.sse.key";

#[derive(Debug)]
struct Connector(HttpClient);

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(self.0.clone())
    }
}

pub(super) async fn builder(
    bucket: &str,
    properties: &Properties,
    connections: &Connections,
    grantor: Option<&Arc<dyn Grantor>>,
) -> Result<AmazonS3Builder> {
    // A refusal comes before any request.
    let own = if is_signed_remotely(properties)? {
        None
    } else {
        Some(connections.aws_credentials(properties, GROUPS).await?)
    };
    let (mut builder, region) = addressed(bucket, properties).await?;
    let mut client = connections.counted_http()?;
    let credentials: AwsCredentialProvider = if let Some(own) = own {
        own
    } else {
        let grantor = grantor.ok_or_else(|| {
            ErrorKind::Unsupported
                .error("`s3.remote-signing-enabled` is set, and a catalog signs only for the files of its own tables")
        })?;
        client = HttpClient::new(RemoteSigner::new(client, grantor.clone(), properties.clone(), region.clone()));
        builder = builder.with_skip_signature(true);
        // They sign nothing, and keep object_store from looking for the machine's.
        let blank = AwsCredential { key_id: String::new(), secret_key: String::new(), token: None };
        Arc::new(StaticCredentialProvider::new(blank))
    };
    let client = HttpClient::new(ExactKeys { client, credentials: credentials.clone(), region });
    Ok(encrypted(builder, properties)?.with_credentials(credentials).with_http_connector(Connector(client)))
}

/// Also returns the region.
async fn addressed(bucket: &str, properties: &Properties) -> Result<(AmazonS3Builder, String)> {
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
    let region = match Aws::region(properties, GROUPS).await {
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
    Ok((builder.with_region(&region).with_virtual_hosted_style_request(is_virtual), region))
}

fn encrypted(builder: AmazonS3Builder, properties: &Properties) -> Result<AmazonS3Builder> {
    let kind = properties.get(ENCRYPTION_TYPE).unwrap_or("none").to_lowercase();
    let algorithm = match (kind.as_str(), properties.get(ENCRYPTION_KEY)) {
        ("none", _) => return Ok(builder),
        ("kms", Some(key)) => return Ok(builder.with_sse_kms_encryption(key)),
        ("dsse-kms", Some(key)) => return Ok(builder.with_dsse_kms_encryption(key)),
        ("custom", _) => return Ok(builder.with_ssec_encryption(properties.required(ENCRYPTION_KEY)?)),
        ("s3", _) => "AES256",
        ("kms", None) => "aws:kms",
        ("dsse-kms", None) => "aws:kms:dsse",
        _ => {
            let message = format!("`{ENCRYPTION_TYPE}` must be none, s3, kms, dsse-kms or custom");
            return Err(ErrorKind::InvalidInput.error(message));
        }
    };
    // object_store does not export this key's type.
    let key = "aws_server_side_encryption".parse::<AmazonS3ConfigKey>();
    Ok(builder.with_config(key.map_err(|error| ErrorKind::Internal.error(error.to_string()))?, algorithm))
}

/// The settings for encryption that are no secret: a KMS key's name is none, and a customer's key is one.
pub(super) fn public_encryption_keys(properties: &Properties) -> BTreeMap<String, String> {
    let keys: &[&str] =
        if properties.names_kms_key() { &[ENCRYPTION_TYPE, ENCRYPTION_KEY] } else { &[ENCRYPTION_TYPE] };
    keys.iter().filter_map(|key| Some((key.to_string(), properties.get(key)?.to_string()))).collect()
}
