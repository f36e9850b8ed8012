use std::time::Duration;

use serac_core::report::Status;
use sqlx::{Row, query};

use super::{Db, Window, document};
use crate::error::{ApiError, Result};
use crate::limits::IDEMPOTENCY_TIME;
use crate::model::{Run, RunRequest, Time};

#[derive(Clone, Debug)]
pub struct StoredRun {
    pub tenant: String,
    pub run: Run,
    pub request: RunRequest,
    /// The workload's, from when the run first started. Null until then.
    pub spec: serde_json::Value,
    /// A random name for the present try at carrying it out. Whoever has another has lost the run.
    pub claim: Option<String>,
}

/// A workload's oldest queued run.
pub struct Candidate {
    pub id: String,
    pub tenant: String,
    pub workload: String,
    pub compute: String,
}

#[derive(Clone, Copy, Default)]
pub struct RunFilter<'a> {
    pub workload: Option<&'a str>,
    pub status: Option<Status>,
}

fn lease_until(lease: Duration) -> i64 {
    Time::now().millis().saturating_add(lease.as_millis() as i64)
}

impl Db {
    pub async fn add_run(&mut self, stored: &StoredRun, idempotency_key: Option<&str>) -> Result<()> {
        let sql = "INSERT INTO serac_runs
                   (id, tenant, workload, compute, is_dry, idempotency_key, request, status, summary, spec, document)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, '', '', '', '')";
        let StoredRun { tenant, run, request, .. } = stored;
        let add = query(sql).bind(&run.id).bind(tenant).bind(&run.workload).bind(&run.compute);
        self.execute(add.bind(i64::from(run.dry_run)).bind(idempotency_key).bind(serde_json::to_string(request)?))
            .await?;
        self.save_run(stored).await
    }

    pub async fn save_run(&mut self, StoredRun { run, spec, claim, .. }: &StoredRun) -> Result<()> {
        let sql =
            "UPDATE serac_runs SET status = $2, finished_at = $3, claim = $4, summary = $5, spec = $6, document = $7
                   WHERE id = $1";
        let save = query(sql).bind(&run.id).bind(run.status.name()).bind(run.finished_at.map(Time::millis));
        let save = save.bind(claim.as_deref()).bind(serde_json::to_string(&run.summary())?).bind(spec.to_string());
        self.execute(save.bind(serde_json::to_string(run)?)).await.map(drop)
    }

    pub async fn run(&mut self, tenant: &str, id: &str) -> Result<StoredRun> {
        self.stored_runs(tenant, "id = $2", id).await?.pop().ok_or_else(|| ApiError::missing("run", id))
    }

    pub async fn run_with_key(&mut self, tenant: &str, idempotency_key: &str) -> Result<Option<StoredRun>> {
        Ok(self.stored_runs(tenant, "idempotency_key = $2", idempotency_key).await?.pop())
    }

    /// Oldest first.
    pub async fn open_runs(&mut self, tenant: &str, workload: &str) -> Result<Vec<StoredRun>> {
        self.stored_runs(tenant, "workload = $2 AND status IN ('queued', 'running') ORDER BY id", workload).await
    }

    async fn stored_runs(&mut self, tenant: &str, condition: &str, value: &str) -> Result<Vec<StoredRun>> {
        let sql = format!(
            "SELECT document, request, spec, COALESCE(claim, '') FROM serac_runs WHERE tenant = $1 AND {condition}"
        );
        let stored = |row| {
            let run = document(row, 0)?;
            let request = document(row, 1)?;
            let spec = document(row, 2)?;
            let claim = Some(row.try_get::<String, _>(3)?).filter(|claim| !claim.is_empty());
            Ok(StoredRun { tenant: tenant.into(), run, request, spec, claim })
        };
        self.rows(query(&sql).bind(tenant).bind(value)).await?.iter().map(stored).collect()
    }

    /// Summaries, newest first.
    pub async fn runs(&mut self, tenant: &str, filter: RunFilter<'_>, window: Window<'_>) -> Result<Vec<Run>> {
        let before = Some(window.after).filter(|id| !id.is_empty());
        let given = [("workload =", filter.workload), ("status =", filter.status.map(Status::name)), ("id <", before)];
        let given: Vec<_> = given.into_iter().filter_map(|(test, value)| Some((test, value?))).collect();
        let tests: String = given.iter().zip(3..).map(|((test, _), index)| format!(" AND {test} ${index}")).collect();
        let sql = format!("SELECT summary FROM serac_runs WHERE tenant = $1{tests} ORDER BY id DESC LIMIT $2");
        let select = query(&sql).bind(tenant).bind(window.limit);
        self.documents(given.iter().fold(select, |select, (_, value)| select.bind(*value))).await
    }

    /// A summary of the latest that was neither dry nor skipped.
    pub async fn last_run(&mut self, tenant: &str, workload: &str) -> Result<Option<Run>> {
        let sql = "SELECT summary FROM serac_runs
                   WHERE tenant = $1 AND workload = $2 AND is_dry = 0 AND status <> 'skipped' ORDER BY id DESC LIMIT 1";
        self.document(query(sql).bind(tenant).bind(workload)).await
    }

    /// The workload of each of a tenant's runs that have this status.
    pub async fn workloads_with_runs(&mut self, tenant: &str, status: Status) -> Result<Vec<String>> {
        let sql = "SELECT workload FROM serac_runs WHERE status = $1 AND tenant = $2";
        self.rows(query(sql).bind(status.name()).bind(tenant)).await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    /// The tenant and the status of every open run.
    pub async fn all_open_runs(&mut self) -> Result<Vec<(String, String)>> {
        self.pairs(query("SELECT tenant, status FROM serac_runs WHERE status IN ('queued', 'running')")).await
    }

    pub async fn candidates(&mut self) -> Result<Vec<Candidate>> {
        let sql = "SELECT id, tenant, workload, compute FROM serac_runs WHERE id IN
                   (SELECT MIN(id) FROM serac_runs WHERE status = 'queued' GROUP BY tenant, workload)";
        let candidate = |row: &sqlx::any::AnyRow| {
            Ok(Candidate {
                id: row.try_get(0)?,
                tenant: row.try_get(1)?,
                workload: row.try_get(2)?,
                compute: row.try_get(3)?,
            })
        };
        self.rows(query(sql)).await?.iter().map(candidate).collect()
    }

    /// A summary of the run, or `None` if the claim is no longer its own.
    pub async fn renew_lease(&mut self, id: &str, claim: &str, lease: Duration) -> Result<Option<Run>> {
        let sql = "UPDATE serac_runs SET lease_until = $3 WHERE id = $1 AND claim = $2 RETURNING summary";
        self.document(query(sql).bind(id).bind(claim).bind(lease_until(lease))).await
    }

    /// The tenant and the id of each running run whose lease ends before this time.
    pub async fn runs_leased_before(&mut self, millis: i64) -> Result<Vec<(String, String)>> {
        let sql = "SELECT tenant, id FROM serac_runs WHERE status = 'running' AND lease_until < $1";
        self.pairs(query(sql).bind(millis)).await
    }

    /// Whether a server has one of the tenant's runs under a lease that lasts beyond this time.
    pub async fn has_leased_run(&mut self, tenant: &str, millis: i64) -> Result<bool> {
        let sql = "SELECT COUNT(*) FROM serac_runs WHERE status = 'running' AND tenant = $1 AND lease_until >= $2";
        Ok(self.number(query(sql).bind(tenant).bind(millis)).await? > 0)
    }

    /// Keeps a workload's newest finished runs, and those whose idempotency key still counts.
    pub async fn forget_runs_beyond(&mut self, tenant: &str, workload: &str, kept: usize) -> Result<()> {
        let sql = "DELETE FROM serac_runs WHERE tenant = $1 AND workload = $2 AND finished_at IS NOT NULL
                   AND (idempotency_key IS NULL OR finished_at < $3)
                   AND id <= (SELECT id FROM serac_runs WHERE tenant = $1 AND workload = $2 AND finished_at IS NOT NULL
                              ORDER BY id DESC LIMIT 1 OFFSET $4)";
        let forget = query(sql).bind(tenant).bind(workload).bind(Time::ago(IDEMPOTENCY_TIME).millis());
        self.execute(forget.bind(i64::try_from(kept).unwrap_or(i64::MAX))).await.map(drop)
    }

    pub async fn forget_runs_older_than(&mut self, age: Duration) -> Result<()> {
        let sql = "DELETE FROM serac_runs WHERE finished_at < $1 AND (idempotency_key IS NULL OR finished_at < $2)";
        self.execute(query(sql).bind(Time::ago(age).millis()).bind(Time::ago(IDEMPOTENCY_TIME).millis()))
            .await
            .map(drop)
    }
}
