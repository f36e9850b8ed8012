use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serac_core::names::DEFAULT_CATALOG;
use serac_core::{ErrorKind, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::connect::Properties;
use crate::error::Redacted;

pub(crate) const DEFAULT_CACHE_BYTES: u64 = 4 << 30;
const CONNECTION_VARIABLE_PREFIX: &str = "SERAC_CONNECTION__";
const CATALOG_VARIABLE_PREFIX: &str = "SERAC_CATALOG__";

/// One catalog's settings, under Iceberg's usual keys.
pub type CatalogKeys = BTreeMap<String, String>;

/// The settings in `serac.toml`, overridden by the environment.
#[derive(Clone, Debug)]
pub struct Config {
    pub home: PathBuf,
    /// Room in the home's `cache` folder. Zero turns it off.
    pub cache_bytes: u64,
    /// What one reader or writer of a file may hold in memory.
    pub buffer_bytes: usize,
    /// The sections `[server]` and `[compute]`, which the server reads.
    pub server: toml::Table,
    pub compute: toml::Table,
    /// Databases, by the names that tasks give them.
    pub connections: BTreeMap<String, Connection>,
    /// Whose these catalogs are, on a server.
    pub tenant: Option<String>,
    pub(crate) is_confined: bool,
    pub(crate) catalogs: BTreeMap<String, Properties>,
    /// A tenant's further roots, each with the keys that read it.
    pub(crate) prefixes: Vec<Properties>,
    pub(crate) relocate: BTreeMap<String, String>,
}

/// A `[connection.NAME]` section.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Connection {
    pub uri: String,
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Connection")
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ConfigFile {
    catalog: BTreeMap<String, toml::Table>,
    connection: BTreeMap<String, Connection>,
    storage: StorageSection,
    server: toml::Table,
    compute: toml::Table,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StorageSection {
    relocate: BTreeMap<String, String>,
}

impl Config {
    pub fn load(home: &Path, variables: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let invalid = |path: &Path, cause: &dyn std::fmt::Display| {
            ErrorKind::InvalidInput.error(format!("cannot read {}: {cause}", path.display()))
        };
        let home = absolute(home).map_err(|error| invalid(home, &error))?;
        let path = home.join("serac.toml");
        let file: ConfigFile = match std::fs::read(&path) {
            Ok(bytes) => {
                let text = serac_ingest::decode_text(&path, bytes);
                let text = text.map_err(|error| ErrorKind::InvalidInput.error(error.to_string()))?;
                parse(&text).map_err(|problem| invalid(&path, &problem))?
            }
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => ConfigFile::default(),
            Err(error) => return Err(invalid(&path, &error)),
        };

        let mut catalogs = flattened(&file.catalog);
        let mut connections = file.connection.clone();
        for (variable, value) in variables {
            if let Some(name) = variable.strip_prefix(CONNECTION_VARIABLE_PREFIX).map(str::to_lowercase) {
                let known = connections.keys().find(|known| spelt_as_variable(known) == name).cloned();
                connections.entry(known.unwrap_or(name)).or_default().uri = value;
            } else if let Some((name, key)) = catalog_setting(&variable) {
                let known = catalogs.keys().find(|known| spelt_as_variable(known) == name).cloned();
                catalogs.entry(known.unwrap_or(name)).or_default().insert(key, value);
            }
        }
        let local = catalogs.entry(DEFAULT_CATALOG.into()).or_default();
        if !local.contains_key("uri") {
            local.insert("uri".into(), format!("sqlite:///{}/catalog.db", home.display()));
        }
        if local["uri"].starts_with("sqlite:") {
            local.entry("warehouse".into()).or_insert_with(|| format!("file://{}/warehouse", home.display()));
        }
        let catalogs = catalogs.into_iter().map(|(name, values)| (name, Properties::configured(values))).collect();
        let ConfigFile { server, compute, storage: StorageSection { relocate }, .. } = file;
        Ok(Self {
            home,
            cache_bytes: DEFAULT_CACHE_BYTES,
            buffer_bytes: usize::MAX,
            server,
            compute,
            connections,
            tenant: None,
            is_confined: false,
            catalogs,
            prefixes: Vec::new(),
            relocate,
        })
    }

    /// The `[catalog.NAME]` sections of a text in the form of `serac.toml`.
    pub fn catalog_sections(text: &str) -> Result<BTreeMap<String, CatalogKeys>> {
        let file: ConfigFile = parse(text).map_err(|problem| ErrorKind::InvalidInput.error(problem))?;
        // An empty file must not pass for the wish to have no catalog.
        if !text.parse::<toml::Table>().is_ok_and(|sections| sections.keys().eq(["catalog"])) {
            return Err(ErrorKind::InvalidInput
                .error("it must have [catalog.NAME] sections, or for none [catalog], and no others"));
        }
        Ok(flattened(&file.catalog))
    }

    /// Whether SQL may name files of this machine.
    pub fn reaches_host_files(&self) -> bool {
        !self.is_confined
    }

    /// Where catalogs come from, to follow "is configured".
    pub fn origin(&self) -> &'static str {
        if self.is_confined { " for this tenant" } else { " in serac.toml" }
    }
}

pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| {
        // The error's own text would quote the line or its value, which may hold a secret.
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let message = error.message();
        let expected = message.rfind("expected").filter(|_| message.starts_with("invalid type"));
        format!("line {}: {}", before.matches('\n').count() + 1, &message[expected.unwrap_or(0)..])
    })
}

pub(crate) fn flattened(sections: &BTreeMap<String, toml::Table>) -> BTreeMap<String, CatalogKeys> {
    let mut all = BTreeMap::new();
    for (name, table) in sections {
        flatten("", table.clone(), all.entry(name.clone()).or_default());
    }
    all
}

/// Table locations are stored for good, so they must not depend on the working folder or hold `..`.
fn absolute(path: &Path) -> std::io::Result<PathBuf> {
    let mut clean = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        if part == std::path::Component::ParentDir {
            clean = clean.canonicalize().unwrap_or(clean);
            clean.pop();
        } else {
            clean.push(part);
        }
    }
    Ok(clean)
}

/// TOML reads `s3.endpoint = ...` as nested tables; Iceberg means one dotted key.
fn flatten(prefix: &str, table: toml::Table, into: &mut BTreeMap<String, String>) {
    for (key, value) in table {
        let key = format!("{prefix}{key}");
        match value {
            toml::Value::Table(nested) => flatten(&format!("{key}."), nested, into),
            toml::Value::String(text) => _ = into.insert(key, text),
            other => _ = into.insert(key, other.to_string()),
        }
    }
}

fn spelt_as_variable(name: &str) -> String {
    name.to_lowercase().replace('-', "_")
}

fn catalog_setting(variable: &str) -> Option<(String, String)> {
    let rest = variable.strip_prefix(CATALOG_VARIABLE_PREFIX)?.to_lowercase();
    let (name, key) = rest.split_once("__")?;
    Some((name.to_string(), key.replace("__", ".").replace('_', "-")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_environment_overrides_the_file() {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("serac.toml"), "[catalog.my-prod]\nuri = 'a'\ns3.access-key-id = 'b'").unwrap();
        let variables = [("SERAC_CATALOG__MY_PROD__S3__ACCESS_KEY_ID".to_string(), "c".to_string())];
        let settings = &Config::load(home.path(), variables).unwrap().catalogs["my-prod"];
        assert_eq!((settings.get("uri"), settings.get("s3.access-key-id")), (Some("a"), Some("c")));
    }

    #[test]
    fn an_unknown_section_is_refused() {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("serac.toml"), "[catalogs.prod]").unwrap();
        assert!(Config::load(home.path(), []).unwrap_err().message.contains("unknown field `catalogs`"));
    }
}
