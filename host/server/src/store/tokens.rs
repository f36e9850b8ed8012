use sha2::{Digest, Sha256};
use sqlx::query;

use super::{Db, Window};
use crate::error::{ApiError, Result};
use crate::model::{OPERATOR, Token};

/// A secret is 256 random bits, so a fast hash is as good as a slow one.
fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

impl Db {
    /// Returns its secret.
    pub async fn add_token(&mut self, token: &Token) -> Result<String> {
        let secret = format!("serac_{}", hex::encode(rand::random::<[u8; 32]>()));
        let insert = query("INSERT INTO serac_tokens VALUES ($1, $2, $3, $4)").bind(&token.id);
        let insert = insert.bind(token.tenant.as_deref().unwrap_or(OPERATOR)).bind(hash(&secret));
        self.execute(insert.bind(serde_json::to_string(token)?)).await?;
        Ok(secret)
    }

    /// One that has been revoked stays so.
    pub async fn update_token(&mut self, token: &Token) -> Result<()> {
        let update = query("UPDATE serac_tokens SET document = $2 WHERE id = $1").bind(&token.id);
        self.execute(update.bind(serde_json::to_string(token)?)).await.map(drop)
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
