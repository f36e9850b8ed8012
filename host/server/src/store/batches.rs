//! Batches on which components have failed.

use sqlx::{Row, query};

use super::Db;
use crate::error::{ApiError, Result};
use crate::limits::BATCHES_OF_A_TENANT;

impl Db {
    pub async fn save_batch(&mut self, tenant: &str, run: &str, task: &str, content: &[u8]) -> Result<()> {
        let save = "INSERT INTO serac_batches VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        self.execute(query(save).bind(tenant).bind(run).bind(task).bind(content)).await?;
        let trim = "DELETE FROM serac_batches WHERE tenant = $1 AND (run, task) NOT IN
                    (SELECT run, task FROM serac_batches WHERE tenant = $1 ORDER BY run DESC, task LIMIT $2)";
        self.execute(query(trim).bind(tenant).bind(BATCHES_OF_A_TENANT)).await.map(drop)
    }

    pub async fn batch(&mut self, tenant: &str, run: &str, task: &str) -> Result<Vec<u8>> {
        let sql = "SELECT content FROM serac_batches WHERE tenant = $1 AND run = $2 AND task = $3";
        let row = self.rows(query(sql).bind(tenant).bind(run).bind(task)).await?.pop();
        Ok(row.ok_or_else(|| ApiError::missing("saved batch of the task", task))?.try_get(0)?)
    }

    pub async fn forget_batches_without_runs(&mut self) -> Result<()> {
        let sql = "DELETE FROM serac_batches WHERE NOT EXISTS (SELECT 1 FROM serac_runs WHERE id = serac_batches.run)";
        self.execute(query(sql)).await.map(drop)
    }
}
