use sqlx::{Row, query};

use super::{Db, Window};
use crate::error::{ApiError, Result};
use crate::limits::REVISIONS_OF_A_WORKLOAD;
use crate::model::{Revision, Time, Watch, Workload};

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

    /// With no tenant, all that have any.
    pub async fn tenants_with_workloads(&mut self, only: Option<&str>) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT tenant FROM serac_workloads WHERE tenant = $1 OR $1 IS NULL";
        self.rows(query(sql).bind(only)).await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    /// Those that are not suspended, each with its count of [edits](Self::edits).
    pub async fn watched_tenants(&mut self, least: Watch) -> Result<Vec<(String, i64)>> {
        let sql = "SELECT name, edits FROM serac_tenants
                   WHERE is_suspended = 0 AND name IN (SELECT tenant FROM serac_workloads WHERE watch >= $1)";
        let rows = self.rows(query(sql).bind(least as i64)).await?;
        rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
    }

    /// The tenant and the name of each whose schedule or whose alert of lag is due.
    pub async fn due_workloads(&mut self) -> Result<Vec<(String, String)>> {
        let sql = "SELECT tenant, name FROM serac_workloads WHERE (next_run_at <= $1 OR lag_alert_at <= $1)
                   AND EXISTS (SELECT 1 FROM serac_tenants WHERE serac_tenants.name = tenant AND is_suspended = 0)
                   ORDER BY next_run_at";
        self.pairs(query(sql).bind(Time::now().millis())).await
    }

    pub async fn save_workload(&mut self, tenant: &str, workload: &Workload) -> Result<()> {
        let sql = "INSERT INTO serac_workloads VALUES ($1, $2, $3, $4, $5, $6)
                   ON CONFLICT (tenant, name) DO UPDATE SET next_run_at = $3, watch = $4, document = $5, lag_alert_at = $6";
        let save = query(sql).bind(tenant).bind(&workload.name).bind(workload.next_run_at.map(Time::millis));
        let save = save.bind(workload.watch as i64).bind(serde_json::to_string(workload)?);
        self.execute(save.bind(workload.lag_alert_at().map(Time::millis))).await?;
        self.count_edit(tenant).await
    }

    /// For a workload that is about to be edited.
    pub async fn keep_revision(&mut self, tenant: &str, workload: &Workload) -> Result<()> {
        let insert = query("INSERT INTO serac_revisions VALUES ($1, $2, $3, $4)").bind(tenant).bind(&workload.name);
        self.execute(insert.bind(workload.revision as i64).bind(serde_json::to_string(&workload.as_revision())?))
            .await?;
        let trim = query("DELETE FROM serac_revisions WHERE tenant = $1 AND workload = $2 AND revision <= $3");
        let last_dropped = (workload.revision + 1).saturating_sub(REVISIONS_OF_A_WORKLOAD);
        self.execute(trim.bind(tenant).bind(&workload.name).bind(last_dropped as i64)).await.map(drop)
    }

    /// Newest first, beginning with the current one.
    pub async fn revisions(&mut self, tenant: &str, workload: &Workload) -> Result<Vec<Revision>> {
        let sql = "SELECT document FROM serac_revisions WHERE tenant = $1 AND workload = $2 AND revision < $3
                   ORDER BY revision DESC";
        let earlier =
            self.documents(query(sql).bind(tenant).bind(&workload.name).bind(workload.revision as i64)).await?;
        Ok([workload.as_revision()].into_iter().chain(earlier).collect())
    }

    /// With its runs and its revisions.
    pub async fn delete_workload(&mut self, tenant: &str, name: &str) -> Result<()> {
        for sql in [
            "DELETE FROM serac_runs WHERE tenant = $1 AND workload = $2",
            "DELETE FROM serac_revisions WHERE tenant = $1 AND workload = $2",
            "DELETE FROM serac_workloads WHERE tenant = $1 AND name = $2",
        ] {
            self.execute(query(sql).bind(tenant).bind(name)).await?;
        }
        Ok(())
    }
}
