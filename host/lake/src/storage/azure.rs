//! An Azure container's store.

use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use serac_core::Result;

use crate::connect::{Connections, Properties};

/// What Azure's variables say about where the service is, and not about who asks.
const ADDRESS_KEYS: [AzureConfigKey; 5] = [
    AzureConfigKey::AccountName,
    AzureConfigKey::AuthorityHost,
    AzureConfigKey::Endpoint,
    AzureConfigKey::UseEmulator,
    AzureConfigKey::UseFabricEndpoint,
];

pub(super) fn builder(
    container: &str,
    properties: &Properties,
    connections: &Connections,
) -> Result<MicrosoftAzureBuilder> {
    let host = container.split_once('@').map_or("", |(_, host)| host);
    let account = host.split('.').next().unwrap_or_default();
    let signature = properties.first_of(&[
        &format!("adls.sas-token.{host}"),
        &format!("adls.sas-token.{account}"),
        "adls.sas-token",
    ]);
    let principal = [
        (AzureConfigKey::ClientId, properties.get("adls.client-id")),
        (AzureConfigKey::ClientSecret, properties.get("adls.client-secret")),
        (AzureConfigKey::AuthorityId, properties.get("adls.tenant-id")),
    ];
    // object_store prefers nearly any credential to a signature, so it is given just the one that counts.
    let builder = if let Some(signature) = signature {
        without_ambient_credentials().with_config(AzureConfigKey::SasKey, signature)
    } else if let Some(key) = properties.get("adls.account-key") {
        without_ambient_credentials().with_access_key(key)
    } else if principal.iter().all(|(_, value)| value.is_some()) {
        with_given(without_ambient_credentials(), principal)
    } else {
        connections.check_has_identity("`adls.sas-token`, `adls.account-key` or a client's secret")?;
        with_given(MicrosoftAzureBuilder::from_env(), principal)
    };
    let builder = with_given(builder, [(AzureConfigKey::AccountName, properties.get("adls.account-name"))]);
    Ok(builder.with_url(format!("abfss://{container}")))
}

fn without_ambient_credentials() -> MicrosoftAzureBuilder {
    let ambient = MicrosoftAzureBuilder::from_env();
    with_given(MicrosoftAzureBuilder::new(), ADDRESS_KEYS.map(|key| (key, ambient.get_config_value(&key))))
}

fn with_given(
    builder: MicrosoftAzureBuilder,
    settings: impl IntoIterator<Item = (AzureConfigKey, Option<impl Into<String>>)>,
) -> MicrosoftAzureBuilder {
    let given = settings.into_iter().filter_map(|(key, value)| Some((key, value?)));
    given.fold(builder, |builder, (key, value)| builder.with_config(key, value))
}
