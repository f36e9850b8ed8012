use sqlx::{Row, query};

use super::{Db, Window};
use crate::error::{ApiError, Result};
use crate::model::Secret;

fn place(tenant: &str, name: &str) -> String {
    format!("secret {tenant}/{name}")
}

impl Db {
    pub async fn secrets(&mut self, tenant: &str, Window { after, limit }: Window<'_>) -> Result<Vec<Secret>> {
        let sql = "SELECT document FROM serac_secrets WHERE tenant = $1 AND name > $2 ORDER BY name LIMIT $3";
        self.documents(query(sql).bind(tenant).bind(after).bind(limit)).await
    }

    pub async fn secret_value(&mut self, tenant: &str, name: &str) -> Result<Option<String>> {
        // PostgreSQL's text cannot hold a NUL, and no name has one.
        if name.contains('\0') {
            return Ok(None);
        }
        let sql = "SELECT sealed FROM serac_secrets WHERE tenant = $1 AND name = $2";
        let Some(row) = self.rows(query(sql).bind(tenant).bind(name)).await?.pop() else { return Ok(None) };
        Ok(Some(self.vault.open(&place(tenant, name), &row.try_get::<String, _>(0)?)?))
    }

    pub async fn save_secret(&mut self, tenant: &str, secret: &Secret, value: &str) -> Result<()> {
        let sealed = self.vault.seal(&place(tenant, &secret.name), value)?;
        let sql = "INSERT INTO serac_secrets VALUES ($1, $2, $3, $4)
                   ON CONFLICT (tenant, name) DO UPDATE SET sealed = $3, document = $4";
        let save = query(sql).bind(tenant).bind(&secret.name).bind(sealed);
        self.execute(save.bind(serde_json::to_string(secret)?)).await.map(drop)
    }

    pub async fn delete_secret(&mut self, tenant: &str, name: &str) -> Result<()> {
        match self
            .execute(query("DELETE FROM serac_secrets WHERE tenant = $1 AND name = $2").bind(tenant).bind(name))
            .await?
        {
            0 => Err(ApiError::missing("secret", name)),
            _ => Ok(()),
        }
    }
}
