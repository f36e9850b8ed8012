use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serac_core::names::DEFAULT_CATALOG;
use serac_lake::CatalogKeys;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Time;
use crate::error::{ApiError, Result};
use crate::settings::LEAST_MEMORY_BYTES;

/// Every JSON reader holds a number up to this exactly.
const LARGEST_QUOTA: u64 = 1 << 53;

pub type Catalogs = BTreeMap<String, CatalogKeys>;

#[derive(Clone, Deserialize, Serialize)]
pub struct Tenant {
    pub name: String,
    pub created_at: Time,
    pub quotas: Quotas,
    /// As the operator gave them, secrets included.
    pub catalogs: Catalogs,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Quotas {
    /// On all servers together.
    pub concurrent_runs: u64,
    pub queued_runs: u64,
    /// Requests that look at tables or compile a component, on each server.
    pub concurrent_queries: u64,
    /// For each run and each query.
    pub memory_bytes: u64,
    /// The day is UTC's.
    pub sandbox_seconds_per_day: u64,
    pub component_versions: u64,
    pub component_bytes: u64,
    pub workloads: u64,
    /// On each server.
    pub requests_per_second: u64,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Read,
    Write,
    Admin,
    Operator,
}

/// Only a hash of the secret is kept.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct Token {
    pub id: String,
    /// None for an operator's.
    pub tenant: Option<String>,
    pub role: Role,
    pub label: String,
    pub created_at: Time,
}

impl Default for Quotas {
    fn default() -> Self {
        Self {
            concurrent_runs: 2,
            queued_runs: 100,
            concurrent_queries: 4,
            memory_bytes: 2 << 30,
            sandbox_seconds_per_day: 36_000,
            component_versions: 100,
            component_bytes: 1 << 30,
            workloads: 200,
            requests_per_second: 100,
        }
    }
}

impl Quotas {
    pub fn changed(self, changes: &BTreeMap<String, u64>) -> Result<Self> {
        let mut all = serde_json::to_value(self)?;
        for (key, value) in changes {
            if *value > LARGEST_QUOTA || (key == "memory_bytes" && *value < LEAST_MEMORY_BYTES) {
                return Err(ApiError::malformed(format!(
                    "`{key}` is out of range: no quota is above {LARGEST_QUOTA}, and `memory_bytes` is at least 64MB"
                )));
            }
            all[key] = (*value).into();
        }
        serde_json::from_value(all).map_err(|error| ApiError::malformed(format!("`quotas`: {error}")))
    }
}

impl Tenant {
    /// Its cache, and the catalog that it has unless it is given another. Only `warehouse` in it is within its reach.
    pub fn folder(&self, home: &Path) -> PathBuf {
        home.join("tenants").join(&self.name)
    }

    pub fn has_own_folder_as_catalog(&self) -> bool {
        !self.catalogs.contains_key(DEFAULT_CATALOG)
    }

    pub fn all_catalogs(&self, home: &Path) -> Catalogs {
        let mut all = self.catalogs.clone();
        let folder = self.folder(home);
        all.entry(DEFAULT_CATALOG.into()).or_insert_with(|| {
            CatalogKeys::from([
                ("uri".into(), format!("sqlite:///{}/catalog.db", folder.display())),
                ("warehouse".into(), format!("file://{}/warehouse", folder.display())),
            ])
        });
        all
    }
}
