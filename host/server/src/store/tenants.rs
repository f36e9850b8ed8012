//! Tenants and their tokens.

use sha2::{Digest, Sha256};
use sqlx::query;

use super::{Db, OPERATOR, Window};
use crate::error::{ApiError, Result};
use crate::model::{Role, Tenant, Time, Token};

/// A secret is 256 random bits, so a fast hash is as good as a slow one.
fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

impl Db {
    pub async fn find_tenant(&mut self, name: &str) -> Result<Option<Tenant>> {
        self.document(query("SELECT document FROM serac_tenants WHERE name = $1").bind(name)).await
    }

    pub async fn tenant(&mut self, name: &str) -> Result<Tenant> {
        self.find_tenant(name).await?.ok_or_else(|| ApiError::missing("tenant", name))
    }

    pub async fn tenants(&mut self, Window { after, limit }: Window<'_>) -> Result<Vec<Tenant>> {
        let sql = "SELECT document FROM serac_tenants WHERE name > $1 ORDER BY name LIMIT $2";
        self.documents(query(sql).bind(after).bind(limit)).await
    }

    pub async fn save_tenant(&mut self, tenant: &Tenant) -> Result<()> {
        let sql = "INSERT INTO serac_tenants VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET document = $2";
        self.execute(query(sql).bind(&tenant.name).bind(serde_json::to_string(tenant)?)).await.map(drop)
    }

    /// The token, and its secret.
    pub async fn add_token(&mut self, tenant: Option<&str>, role: Role, label: String) -> Result<(Token, String)> {
        let id = hex::encode(rand::random::<[u8; 8]>());
        let secret = format!("serac_{}", hex::encode(rand::random::<[u8; 32]>()));
        let token = Token { id, tenant: tenant.map(String::from), role, label, created_at: Time::now() };
        let insert = query("INSERT INTO serac_tokens VALUES ($1, $2, $3, $4)").bind(&token.id);
        self.execute(insert.bind(tenant.unwrap_or(OPERATOR)).bind(hash(&secret)).bind(serde_json::to_string(&token)?))
            .await?;
        Ok((token, secret))
    }

    pub async fn token_with_secret(&mut self, secret: &str) -> Result<Option<Token>> {
        self.document(query("SELECT document FROM serac_tokens WHERE hash = $1").bind(hash(secret))).await
    }

    /// With no tenant, everyone's.
    pub async fn tokens(&mut self, tenant: Option<&str>, Window { after, limit }: Window<'_>) -> Result<Vec<Token>> {
        let sql =
            "SELECT document FROM serac_tokens WHERE (tenant = $1 OR $1 IS NULL) AND id > $2 ORDER BY id LIMIT $3";
        self.documents(query(sql).bind(tenant).bind(after).bind(limit)).await
    }

    pub async fn count_tokens(&mut self, tenant: &str) -> Result<i64> {
        self.number(query("SELECT COUNT(*) FROM serac_tokens WHERE tenant = $1").bind(tenant)).await
    }

    /// With no tenant, anyone's.
    pub async fn delete_token(&mut self, tenant: Option<&str>, id: &str) -> Result<()> {
        let sql = "DELETE FROM serac_tokens WHERE (tenant = $1 OR $1 IS NULL) AND id = $2";
        match self.execute(query(sql).bind(tenant).bind(id)).await? {
            0 => Err(ApiError::missing("token", id)),
            _ => Ok(()),
        }
    }
}
