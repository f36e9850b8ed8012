//! AWS credentials and regions: from a catalog's settings, or else as AWS's own tools find them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_config::Region;
use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_config::environment::EnvironmentVariableRegionProvider;
use aws_config::meta::region::{ProvideRegion, RegionProviderChain};
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider};
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_smithy_http_client::tls::Provider;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use object_store::aws::{AwsCredential, AwsCredentialProvider};
use object_store::{CredentialProvider, StaticCredentialProvider};
use serac_core::{ErrorKind, Result};
use tokio::sync::Mutex;

use super::{Properties, causes};
use crate::error::Redacted;
use crate::secrets;

const RENEWAL_MARGIN: Duration = Duration::from_secs(5 * 60);

/// A chain for each profile that has been asked for.
#[derive(Debug, Default)]
pub(crate) struct Aws(Mutex<HashMap<Option<String>, Arc<Chain>>>);

#[derive(Debug)]
struct Chain {
    provider: SharedCredentialsProvider,
    found: Mutex<Option<Credentials>>,
}

impl Aws {
    pub fn given_credentials(properties: &Properties, groups: &[&str]) -> Result<Option<AwsCredentialProvider>> {
        for group in groups {
            let [id, secret, token] =
                ["access-key-id", "secret-access-key", "session-token"].map(|key| format!("{group}.{key}"));
            if properties.first_of(&[&id, &secret]).is_some() {
                let credential =
                    checked(properties.required(&id)?, properties.required(&secret)?, properties.get(&token))?;
                return Ok(Some(Arc::new(StaticCredentialProvider::new(credential))));
            }
        }
        Ok(None)
    }

    pub async fn own_credentials(&self, properties: &Properties, groups: &[&str]) -> AwsCredentialProvider {
        let profile = profile(properties, groups).map(String::from);
        let mut chains = self.0.lock().await;
        if let Some(chain) = chains.get(&profile) {
            return chain.clone();
        }
        let region = Self::region(properties, groups).await.unwrap_or(Self::DEFAULT_REGION.into());
        let chain = Arc::new(Chain::new(profile.as_deref(), Region::new(region)).await);
        chains.insert(profile, chain.clone());
        chain
    }

    pub(crate) const DEFAULT_REGION: &str = "us-east-1";

    pub async fn region(properties: &Properties, groups: &[&str]) -> Option<String> {
        if let Some(region) = groups.iter().find_map(|group| properties.get(&format!("{group}.region"))) {
            return Some(region.into());
        }
        let mut in_profile = ProfileFileRegionProvider::builder();
        if let Some(profile) = profile(properties, groups) {
            in_profile = in_profile.profile_name(profile);
        }
        let chain =
            RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new()).or_else(in_profile.build());
        ProvideRegion::region(&chain).await.map(|region| region.to_string())
    }
}

fn profile<'a>(properties: &'a Properties, groups: &[&str]) -> Option<&'a str> {
    groups.iter().find_map(|group| properties.get(&format!("{group}.profile-name")))
}

/// object_store's signer panics on text that cannot be a header.
fn checked(id: &str, secret: &str, token: Option<&str>) -> Result<AwsCredential> {
    if !id.chars().chain(token.unwrap_or_default().chars()).all(|c| c.is_ascii_graphic()) {
        return Err(
            ErrorKind::InvalidInput.error("an AWS access key id or session token holds a space or an odd character")
        );
    }
    Ok(AwsCredential { key_id: id.into(), secret_key: secret.into(), token: token.map(String::from) })
}

impl Chain {
    async fn new(profile: Option<&str>, region: Region) -> Self {
        let client =
            aws_smithy_http_client::Builder::new().tls_provider(Provider::Rustls(CryptoMode::Ring)).build_https();
        let config = ProviderConfig::without_region().with_region(Some(region.clone())).with_http_client(client);
        // A profile that the user names comes before the environment's keys.
        let provider = match profile {
            Some(name) => SharedCredentialsProvider::new(
                ProfileFileCredentialsProvider::builder().configure(&config).profile_name(name).build(),
            ),
            None => SharedCredentialsProvider::new(
                DefaultCredentialsChain::builder().configure(config).region(region).build().await,
            ),
        };
        Self { provider, found: Mutex::default() }
    }

    async fn current(&self) -> Result<AwsCredential> {
        let mut found = self.found.lock().await;
        let lasts = |found: &Credentials| found.expiry().is_none_or(|end| end > SystemTime::now() + RENEWAL_MARGIN);
        let credentials = match found.take().filter(lasts) {
            Some(credentials) => credentials,
            None => self.provider.provide_credentials().await.map_err(|error| {
                ErrorKind::Storage.error(format!(
                    "found no AWS credentials; set `s3.access-key-id` and `s3.secret-access-key`, AWS's variables or a profile: {}",
                    causes(&error)
                ))
            })?,
        };
        let credentials = found.insert(credentials);
        [credentials.secret_access_key()].into_iter().chain(credentials.session_token()).for_each(secrets::note_issued);
        checked(credentials.access_key_id(), credentials.secret_access_key(), credentials.session_token())
    }
}

#[async_trait]
impl CredentialProvider for Chain {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        self.current()
            .await
            .map(Arc::new)
            .map_err(|error| object_store::Error::Generic { store: "AWS", source: error.into() })
    }
}
