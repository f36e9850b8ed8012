use std::collections::BTreeMap;
use std::fmt;

use percent_encoding::percent_decode_str;
use serac_core::names::suggestion;
use serac_core::{ErrorKind, Result};
use serde::Deserialize;

use crate::error::Redacted;
use crate::secrets;

/// With `false`, only the keys in the settings count, and not those of the machine, its variables or its profiles.
pub(crate) const OWN_IDENTITY_KEY: &str = "machine-identity";
pub(crate) const READ_ONLY_KEY: &str = "read-only";
/// Any other header may hold a secret, whatever it is called.
const OPEN_HEADERS: [&str; 4] = ["accept", "content-type", "user-agent", "x-iceberg-access-delegation"];

/// Settings under Iceberg's usual keys, from the user or from a catalog.
#[derive(Clone, Default, Deserialize, PartialEq)]
#[serde(from = "Option<BTreeMap<String, serde_json::Value>>")]
pub(crate) struct Properties(BTreeMap<String, String>);

impl Properties {
    pub fn configured(values: BTreeMap<String, String>) -> Self {
        let properties = Self(values);
        properties.secrets().for_each(|secret| secrets::note_configured(&secret));
        properties
    }

    /// For a look at settings that will not be used, and whose secrets need not be remembered.
    pub(crate) fn from_keys(values: BTreeMap<String, String>) -> Self {
        Self(values)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(crate) fn first_of(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.get(key))
    }

    pub fn required(&self, key: &str) -> Result<&str> {
        self.get(key).ok_or_else(|| ErrorKind::InvalidInput.error(format!("`{key}` is not set")))
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        let bad = |_| ErrorKind::InvalidInput.error(format!("`{key}` must be true or false"));
        self.get(key).map(|value| value.to_lowercase().parse().map_err(bad)).transpose()
    }

    pub(crate) fn is_read_only(&self) -> Result<bool> {
        Ok(self.flag(READ_ONLY_KEY)?.unwrap_or(false))
    }

    /// The settings whose keys start with `prefix`, without it.
    pub fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().filter_map(move |(key, value)| Some((key.strip_prefix(prefix)?, value.as_str())))
    }

    #[must_use]
    pub(crate) fn overridden_by(&self, other: &Self) -> Self {
        let mut merged = self.0.clone();
        // A session token belongs to its own keys.
        if other.get("s3.access-key-id").is_some() {
            merged.remove("s3.session-token");
        }
        // So does a key to its kind of encryption.
        if other.get("s3.sse.type").is_some_and(|kind| Some(kind) != self.get("s3.sse.type")) {
            merged.remove("s3.sse.key");
        }
        // One signature has several spellings, and an older one must not win by its spelling.
        if other.under("adls.sas-token").next().is_some() {
            merged.retain(|key, _| !key.starts_with("adls.sas-token"));
        }
        merged.extend(other.0.clone());
        Self(merged)
    }

    #[must_use]
    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.0.insert(key.into(), value.into());
        self
    }

    /// Whether `s3.sse.key` is the name of a key, and not the key itself.
    pub(crate) fn names_kms_key(&self) -> bool {
        self.get("s3.sse.type").is_some_and(|kind| kind.to_lowercase().ends_with("kms"))
    }

    /// A known key that ends with a dot stands for all that start with it.
    pub(crate) fn check_known(&self, known: &[&str]) -> Result<()> {
        let is_known = |key: &str| known.iter().any(|k| if k.ends_with('.') { key.starts_with(k) } else { key == *k });
        match self.0.keys().find(|key| !is_known(key)) {
            Some(key) => Err(ErrorKind::InvalidInput.error(format!("unknown key `{key}`{}", suggestion(key, known)))),
            None => Ok(()),
        }
    }

    fn secrets(&self) -> impl Iterator<Item = String> {
        self.0.iter().flat_map(|(key, value)| {
            let key = key.to_lowercase();
            let has = |words: &[&str]| words.iter().any(|word| key.contains(word));
            if key.ends_with("uri") || key.ends_with("endpoint") {
                passwords(value)
            } else if key == "s3.sse.key" && !self.names_kms_key() {
                vec![value.clone()]
            } else if key.starts_with("adls.sas-token") && !has(&["expires"]) {
                // Its parameters are encoded anew when they are sent.
                let parameters = url::form_urlencoded::parse(value.trim_start_matches('?').as_bytes());
                let signatures = parameters.filter(|(name, _)| name == "sig").map(|(_, signature)| signature.into());
                signatures.chain([value.clone()]).collect()
            } else if key.strip_prefix("header.").is_some_and(|name| !OPEN_HEADERS.contains(&name))
                || has(&["secret", "token", "credential", "password", "account-key", "auth", "api-key", "cookie"])
                    && !has(&["expires", "enabled"])
            {
                // The parts of `id:secret` and of `Bearer token` are sent apart.
                let last = value.split_once([':', ' ']).map(|(_, last)| last);
                [value.as_str()].into_iter().chain(last).map(String::from).collect()
            } else {
                Vec::new()
            }
        })
    }
}

/// Also those of a URI that does not parse.
fn passwords(uri: &str) -> Vec<String> {
    let user = uri.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
    let before_host = user.and_then(|(user, _)| Some(user.split_once(':')?.1));
    let in_query = uri.split(['?', '&']).filter_map(|pair| pair.strip_prefix("password="));
    let spellings = |written: &str| [written.to_string(), percent_decode_str(written).decode_utf8_lossy().into()];
    before_host.into_iter().chain(in_query).flat_map(spellings).collect()
}

impl From<Option<BTreeMap<String, serde_json::Value>>> for Properties {
    fn from(served: Option<BTreeMap<String, serde_json::Value>>) -> Self {
        let text = |value: serde_json::Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let values = served.into_iter().flatten().filter(|(_, value)| !value.is_null());
        let properties = Self(values.map(|(key, value)| (key, text(value))).collect());
        properties.secrets().for_each(|secret| secrets::note_issued(&secret));
        properties
    }
}

impl fmt::Debug for Properties {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
