//! Catalogs for a party that must reach nothing else: each has a `root`, outside which its storage refuses to go.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serac_core::{ErrorKind, Result};

use crate::catalog::{Type, checked_type};
use crate::config::DEFAULT_CACHE_BYTES;
use crate::connect::{OWN_IDENTITY_KEY, Properties, READ_ONLY_KEY};
use crate::error::Redacted;
use crate::metadata::folders::{data_folder, metadata_folder};
use crate::storage::{Location, STORAGE_KEYS};
use crate::{CatalogKeys, Config, Grants, Metadata, Storage};

/// What a confined catalog takes for its own: a set of table names, and a prefix in storage.
#[derive(Clone, Debug)]
pub struct Claim {
    /// As it was written.
    pub root: String,
    place: Location,
    names: Vec<String>,
    /// A SQLite catalog's own file.
    file: Option<Location>,
}

impl Claim {
    /// Checks the keys, and connects to nothing.
    pub fn new(name: &str, keys: &CatalogKeys) -> Result<Self> {
        let properties = Properties::from_keys(keys.clone());
        let claim = || {
            let kind = checked_type(&properties)?;
            let root = properties.first_of(&["root", "warehouse"]).unwrap_or_default();
            let place = parse_root(root)?;
            let uri = properties.required("uri")?;
            let value = |key| properties.get(key).unwrap_or_default();
            let names = match kind {
                Type::Sql => {
                    properties.required("warehouse")?;
                    vec![address(uri), properties.get("catalog-name").unwrap_or(name)]
                }
                // With other credentials, the catalog itself keeps parties apart.
                Type::Rest => {
                    vec![address(uri), value("warehouse"), value("prefix"), value("credential"), value("token")]
                }
            };
            let file = uri.split_once(":///").filter(|(scheme, _)| scheme.contains("sqlite"));
            let file = file.and_then(|(_, path)| Location::parse(std::path::absolute(path).ok()?.to_str()?).ok());
            Ok(Self { root: root.into(), place, file, names: names.into_iter().map(String::from).collect() })
        };
        claim().map_err(|error: serac_core::Error| error.context(format!("catalog `{name}`")))
    }

    /// The same for a prefix, which has files and no tables.
    pub fn of_prefix(name: &str, keys: &CatalogKeys) -> Result<Self> {
        let properties = Properties::from_keys(keys.clone());
        let root = properties.get("root").unwrap_or_default();
        let place = properties.check_known(&[&["root"], STORAGE_KEYS].concat()).and_then(|()| parse_root(root));
        let place = place.map_err(|error| error.context(format!("prefix `{name}`")))?;
        Ok(Self { root: root.into(), place, names: Vec::new(), file: None })
    }

    pub fn shares_tables_with(&self, other: &Self) -> bool {
        self.names == other.names
    }

    pub fn shares_files_with(&self, other: &Self) -> bool {
        self.place.holds(&other.place) || other.place.holds(&self.place)
    }

    /// To the cleaning of orphans, such a file is one more to delete.
    pub fn holds_catalog_of(&self, other: &Self) -> bool {
        other.file.as_ref().is_some_and(|file| self.place.holds(file))
    }

    /// Whether the root lies in `location`, or holds it.
    pub fn overlaps(&self, location: &str) -> bool {
        Location::parse(location).is_ok_and(|place| place.holds(&self.place) || self.place.holds(&place))
    }
}

fn parse_root(root: &str) -> Result<Location> {
    Location::parse_root(root).map_err(|_| {
        ErrorKind::InvalidInput
            .error("set `root` to the folder or prefix that holds its files, such as s3://lake/north")
    })
}

/// A URI without its scheme, user and options.
fn address(uri: &str) -> &str {
    let rest = uri.split_once("://").map_or(uri, |(_, rest)| rest);
    let rest = rest.split('?').next().unwrap_or_default();
    rest.rsplit('@').next().unwrap_or_default().trim_end_matches('/')
}

impl Config {
    /// These catalogs and grants and no others, each held to its root. Nothing comes from `serac.toml`, and keys come
    /// from the machine only if the tenant `has_identity`.
    pub fn confined(
        home: PathBuf,
        own: BTreeMap<String, CatalogKeys>,
        grants: Grants,
        has_identity: bool,
    ) -> Result<Self> {
        let held = |mut keys: CatalogKeys, claim: Claim| {
            keys.insert("root".into(), claim.root);
            keys.insert(OWN_IDENTITY_KEY.into(), has_identity.to_string());
            Properties::configured(keys)
        };
        let mut catalogs = BTreeMap::new();
        for (name, keys) in own {
            let claim = Claim::new(&name, &keys)?;
            catalogs.insert(name, held(keys, claim));
        }
        for (name, keys) in grants.catalogs {
            let claim = Claim::new(&name, &keys)?;
            catalogs.insert(name, held(keys, claim).with(READ_ONLY_KEY, "true"));
        }
        let mut prefixes = Vec::new();
        for (name, keys) in grants.prefixes {
            let claim = Claim::of_prefix(&name, &keys)?;
            prefixes.push(held(keys, claim).with(READ_ONLY_KEY, "true"));
        }
        Ok(Self {
            home,
            cache_bytes: DEFAULT_CACHE_BYTES,
            buffer_bytes: usize::MAX,
            server: toml::Table::new(),
            compute: toml::Table::new(),
            connections: grants.connections,
            tenant: None,
            is_confined: true,
            catalogs,
            prefixes,
            relocate: BTreeMap::new(),
        })
    }
}

impl Storage {
    /// A REST catalog writes and deletes metadata files by itself, wherever the metadata tells it to.
    pub(crate) fn check_holds(&self, table: &Metadata) -> Result<()> {
        if !self.is_confined() {
            return Ok(());
        }
        // With no location yet, the default folders are wherever the catalog will choose.
        let mut places: Vec<String> = match table.location() {
            "" => ["write.data.path", "write.metadata.path"]
                .iter()
                .filter_map(|key| table.properties().get(*key))
                .cloned()
                .collect(),
            location => vec![location.into(), data_folder(table), metadata_folder(table)],
        };
        places.extend(table.metadata_log().iter().map(|entry| entry.metadata_file.clone()));
        places.iter().try_for_each(|place| self.locate(place).map(drop))
    }
}
