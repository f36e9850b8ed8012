use sqlx::{Row, query};

use super::{Db, Window};
use crate::error::{ApiError, Result};
use crate::model::{Time, Watch, Workload};

impl Db {
    pub async fn find_workload(&mut self, tenant: &str, name: &str) -> Result<Option<Workload>> {
        let sql = "SELECT document FROM serac_workloads WHERE tenant = $1 AND name = $2";
        self.document(query(sql).bind(tenant).bind(name)).await
    }

    pub async fn workload(&mut self, tenant: &str, name: &str) -> Result<Workload> {
        self.find_workload(tenant, name).await?.ok_or_else(|| ApiError::missing("workload", name))
    }

    pub async fn workloads(&mut self, tenant: &str, Window { after, limit }: Window<'_>) -> Result<Vec<Workload>> {
        let sql = "SELECT document FROM serac_workloads WHERE tenant = $1 AND name > $2 ORDER BY name LIMIT $3";
        self.documents(query(sql).bind(tenant).bind(after).bind(limit)).await
    }

    /// Those that are watched at least so closely.
    pub async fn watched_workloads(&mut self, tenant: &str, least: Watch) -> Result<Vec<Workload>> {
        let sql = "SELECT document FROM serac_workloads WHERE tenant = $1 AND watch >= $2 ORDER BY name";
        self.documents(query(sql).bind(tenant).bind(least as i64)).await
    }

    pub async fn watched_tenants(&mut self, least: Watch) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT tenant FROM serac_workloads WHERE watch >= $1";
        self.rows(query(sql).bind(least as i64)).await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    /// The tenant and the name of each.
    pub async fn due_workloads(&mut self) -> Result<Vec<(String, String)>> {
        let sql = "SELECT tenant, name FROM serac_workloads WHERE next_run_at <= $1 ORDER BY next_run_at";
        self.pairs(query(sql).bind(Time::now().millis())).await
    }

    pub async fn save_workload(&mut self, tenant: &str, workload: &Workload) -> Result<()> {
        let sql = "INSERT INTO serac_workloads VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT (tenant, name) DO UPDATE SET next_run_at = $3, watch = $4, document = $5";
        let save = query(sql).bind(tenant).bind(&workload.name).bind(workload.next_run_at.map(Time::millis));
        self.execute(save.bind(workload.watch as i64).bind(serde_json::to_string(workload)?)).await.map(drop)
    }

    /// With its runs.
    pub async fn delete_workload(&mut self, tenant: &str, name: &str) -> Result<()> {
        for sql in [
            "DELETE FROM serac_runs WHERE tenant = $1 AND workload = $2",
            "DELETE FROM serac_workloads WHERE tenant = $1 AND name = $2",
        ] {
            self.execute(query(sql).bind(tenant).bind(name)).await?;
        }
        Ok(())
    }
}
