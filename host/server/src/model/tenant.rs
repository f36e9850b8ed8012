use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serac_core::names::DEFAULT_CATALOG;
use serac_lake::{CatalogKeys, Grants, WAREHOUSE_ENDING_KEY};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Time;
use crate::error::{ApiError, Result};
use crate::settings::LEAST_MEMORY_BYTES;

/// Every JSON reader holds a number up to this exactly.
const LARGEST_QUOTA: u64 = 1 << 53;

pub type Catalogs = BTreeMap<String, CatalogKeys>;

/// In the place of a tenant's name, for what is no one tenant's.
pub const OPERATOR: &str = "";

#[derive(Clone, Deserialize, Serialize)]
pub struct Tenant {
    pub name: String,
    pub created_at: Time,
    pub quotas: Quotas,
    #[serde(default)]
    pub is_suspended: bool,
    /// Whether its workers may use the server's own cloud credentials.
    #[serde(default)]
    pub has_cloud_identity: bool,
    /// Ceilings for its tasks' `limits`, written as those are.
    #[serde(default)]
    pub limits: BTreeMap<String, String>,
    /// These two hold secrets, and are stored sealed.
    #[serde(skip)]
    pub catalogs: Catalogs,
    #[serde(skip)]
    pub grants: Grants,
}

/// All that is ever shown of a secret.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct Secret {
    pub name: String,
    pub updated_at: Time,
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
    /// All files below the roots of its own catalogs.
    pub stored_bytes: u64,
    /// In the temporary folder, for each run and each query.
    pub temporary_bytes: u64,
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
            stored_bytes: 1 << 40,
            temporary_bytes: 32 << 30,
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
    pub fn new(name: String) -> Self {
        Self {
            name,
            created_at: Time::now(),
            quotas: Quotas::default(),
            is_suspended: false,
            has_cloud_identity: false,
            limits: BTreeMap::new(),
            catalogs: Catalogs::new(),
            grants: Grants::default(),
        }
    }

    /// The owner of the shared components. It has no tables, and no record in the database.
    pub fn operator() -> Self {
        Self::new(OPERATOR.into())
    }

    pub fn is_operator(&self) -> bool {
        self.name == OPERATOR
    }

    /// Its cache, and the catalog that it has unless it is given another. Only `warehouse` in it is within its reach.
    pub fn folder(&self, home: &Path) -> PathBuf {
        home.join("tenants").join(&self.name)
    }

    pub fn has_own_folder_as_catalog(&self) -> bool {
        !self.is_operator() && !self.catalogs.contains_key(DEFAULT_CATALOG)
    }

    /// Those that are not granted.
    pub fn own_catalogs(&self, home: &Path) -> Catalogs {
        let mut all = self.catalogs.clone();
        let folder = self.folder(home);
        if self.has_own_folder_as_catalog() {
            let keys = [
                ("uri".into(), format!("sqlite:///{}/catalog.db", folder.display())),
                ("warehouse".into(), format!("file://{}/warehouse", folder.display())),
                // Tables name their files by whole paths, and the home may be restored at another.
                (WAREHOUSE_ENDING_KEY.into(), format!("/tenants/{}/warehouse", self.name)),
            ];
            all.insert(DEFAULT_CATALOG.into(), keys.into());
        }
        all
    }

    pub fn all_catalogs(&self, home: &Path) -> Catalogs {
        self.own_catalogs(home).into_iter().chain(self.grants.catalogs.clone()).collect()
    }
}
