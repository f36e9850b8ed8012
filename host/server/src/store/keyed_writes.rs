//! What was committed under idempotency keys. A table shows that too, but only for rows, and until its snapshot expires.

use sqlx::query;

use super::Db;
use crate::error::Result;
use crate::limits::IDEMPOTENCY_TIME;
use crate::model::Time;
use crate::script::KeyedWrite;

impl Db {
    pub async fn keyed_writes(&mut self, tenant: &str, key: &str) -> Result<Vec<KeyedWrite>> {
        let sql = "SELECT document FROM serac_keyed_writes WHERE tenant = $1 AND idempotency_key = $2 ORDER BY number";
        self.documents(query(sql).bind(tenant).bind(key)).await
    }

    pub async fn add_keyed_write(&mut self, tenant: &str, key: &str, write: &KeyedWrite) -> Result<()> {
        let sql = "INSERT INTO serac_keyed_writes VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING";
        let insert = query(sql).bind(tenant).bind(key).bind(write.number as i64).bind(Time::now().millis());
        self.execute(insert.bind(serde_json::to_string(write)?)).await.map(drop)
    }

    /// A script's statements go together, so that a late retry does not run only its first ones again.
    pub async fn forget_old_keyed_writes(&mut self) -> Result<()> {
        let sql = "DELETE FROM serac_keyed_writes WHERE committed_at < $1 AND NOT EXISTS
                   (SELECT 1 FROM serac_keyed_writes AS later WHERE later.committed_at >= $1
                    AND later.tenant = serac_keyed_writes.tenant
                    AND later.idempotency_key = serac_keyed_writes.idempotency_key)";
        self.execute(query(sql).bind(Time::ago(IDEMPOTENCY_TIME).millis())).await.map(drop)
    }
}
