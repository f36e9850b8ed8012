//! What an operator lets a tenant read, beside its own catalogs.

use std::collections::BTreeMap;

use serac_core::{ErrorKind, Result};
use serde::{Deserialize, Serialize};

use crate::config::{flattened, parse};
use crate::error::Redacted;
use crate::{CatalogKeys, Connection};

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    pub connections: BTreeMap<String, Connection>,
    /// Each has a `root`, and the storage keys that read it.
    pub prefixes: BTreeMap<String, CatalogKeys>,
    pub catalogs: BTreeMap<String, CatalogKeys>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GrantsFile {
    connection: Option<BTreeMap<String, Connection>>,
    prefix: Option<BTreeMap<String, toml::Table>>,
    catalog: Option<BTreeMap<String, toml::Table>>,
}

impl Grants {
    /// From sections such as `[connection.NAME]`.
    pub fn from_toml(text: &str) -> Result<Self> {
        let file: GrantsFile = parse(text).map_err(|problem| ErrorKind::InvalidInput.error(problem))?;
        // An empty file must not pass for the wish to take all away.
        if file.connection.is_none() && file.prefix.is_none() && file.catalog.is_none() {
            return Err(ErrorKind::InvalidInput.error(
                "it must have [connection.NAME], [prefix.NAME] or [catalog.NAME] sections, or for none [catalog]",
            ));
        }
        Ok(Self {
            connections: file.connection.unwrap_or_default(),
            prefixes: flattened(&file.prefix.unwrap_or_default()),
            catalogs: flattened(&file.catalog.unwrap_or_default()),
        })
    }
}
