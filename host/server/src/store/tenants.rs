use serac_lake::Grants;
use serde::{Deserialize, Serialize};
use sqlx::any::AnyRow;
use sqlx::{Row, query};

use super::{Db, Query, Window, document};
use crate::error::{ApiError, Result};
use crate::model::{Catalogs, Tenant, Time};

/// Each has a column `tenant`. Usage is left out, since it is never deleted.
const TABLES_OF_A_TENANT: [&str; 11] = [
    "serac_tokens",
    "serac_secrets",
    "serac_components",
    "serac_component_files",
    "serac_workloads",
    "serac_revisions",
    "serac_runs",
    "serac_batches",
    "serac_alerts",
    "serac_keyed_writes",
    "serac_storage",
];

#[derive(Deserialize, Serialize)]
struct Sealed {
    catalogs: Catalogs,
    #[serde(default)]
    grants: Grants,
}

pub(super) fn sealed_place(tenant: &str) -> String {
    format!("tenant {tenant}")
}

impl Db {
    fn unsealed(&self, row: &AnyRow) -> Result<Tenant> {
        let tenant: Tenant = document(row, 0)?;
        let opened = self.vault.open(&sealed_place(&tenant.name), &row.try_get::<String, _>(1)?)?;
        let Sealed { catalogs, grants } = serde_json::from_str(&opened)?;
        Ok(Tenant { catalogs, grants, ..tenant })
    }

    async fn selected_tenants(&mut self, select: Query<'_>) -> Result<Vec<Tenant>> {
        self.rows(select).await?.iter().map(|row| self.unsealed(row)).collect()
    }

    pub async fn find_tenant(&mut self, name: &str) -> Result<Option<Tenant>> {
        let select = query("SELECT document, sealed FROM serac_tenants WHERE name = $1").bind(name);
        Ok(self.selected_tenants(select).await?.pop())
    }

    pub async fn tenant(&mut self, name: &str) -> Result<Tenant> {
        self.find_tenant(name).await?.ok_or_else(|| ApiError::missing("tenant", name))
    }

    /// Fails if the tenant has been suspended or deleted since it was read. Another may have its name by now.
    pub async fn check_active(&mut self, tenant: &Tenant) -> Result<()> {
        let is_active = |now: Tenant| !now.is_suspended && now.created_at == tenant.created_at;
        if tenant.is_operator() || self.find_tenant(&tenant.name).await?.is_some_and(is_active) {
            return Ok(());
        }
        Err(ApiError::suspended())
    }

    pub async fn tenants(&mut self, Window { after, limit }: Window<'_>) -> Result<Vec<Tenant>> {
        let sql = "SELECT document, sealed FROM serac_tenants WHERE name > $1 ORDER BY name LIMIT $2";
        self.selected_tenants(query(sql).bind(after).bind(limit)).await
    }

    pub async fn save_tenant(&mut self, tenant: &Tenant) -> Result<()> {
        let sealed =
            serde_json::to_string(&Sealed { catalogs: tenant.catalogs.clone(), grants: tenant.grants.clone() })?;
        let sealed = self.vault.seal(&sealed_place(&tenant.name), &sealed)?;
        let sql = "INSERT INTO serac_tenants (name, document, sealed, is_suspended) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (name) DO UPDATE SET document = $2, sealed = $3, is_suspended = $4";
        let save = query(sql).bind(&tenant.name).bind(serde_json::to_string(tenant)?).bind(sealed);
        self.execute(save.bind(i64::from(tenant.is_suspended))).await?;
        self.count_edit(&tenant.name).await
    }

    pub(super) async fn count_edit(&mut self, tenant: &str) -> Result<()> {
        self.execute(query("UPDATE serac_tenants SET edits = edits + 1 WHERE name = $1").bind(tenant)).await.map(drop)
    }

    /// A number that differs after any change to the tenant or to its workloads.
    pub async fn edits(&mut self, tenant: &str) -> Result<i64> {
        self.number(query("SELECT COALESCE(MAX(edits), 0) FROM serac_tenants WHERE name = $1").bind(tenant)).await
    }

    /// Leaves nothing that a later tenant of this name could see.
    pub async fn delete_tenant(&mut self, name: &str) -> Result<()> {
        for table in TABLES_OF_A_TENANT {
            self.execute(query(&format!("DELETE FROM {table} WHERE tenant = $1")).bind(name)).await?;
        }
        self.set_usage_aside(name, &format!("{name}@{}", String::from(Time::now()))).await?;
        self.execute(query("DELETE FROM serac_tenants WHERE name = $1").bind(name)).await.map(drop)
    }
}
