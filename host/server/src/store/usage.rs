//! Usage by tenant and day, which is never deleted, and what each tenant has stored.

use std::time::Duration;

use sqlx::{Row, query};

use super::{Db, Window, document};
use crate::error::Result;
use crate::model::{DailyUsage, Stored, Tenant, Time, Usage};

/// In the place of a day, for all days together.
const TOTAL: &str = "total";

impl Db {
    async fn usage_on(&mut self, tenant: &str, day: &str) -> Result<Usage> {
        let sql = "SELECT document FROM serac_usage WHERE tenant = $1 AND day = $2";
        Ok(self.document(query(sql).bind(tenant).bind(day)).await?.unwrap_or_default())
    }

    pub async fn sandbox_time_left(&mut self, tenant: &Tenant) -> Result<Duration> {
        let used = Duration::from_millis(self.usage_on(&tenant.name, &Time::now().day()).await?.sandbox_ms);
        Ok(Duration::from_secs(tenant.quotas.sandbox_seconds_per_day).saturating_sub(used))
    }

    pub async fn add_usage(&mut self, tenant: &str, more: &Usage) -> Result<()> {
        let sql = "INSERT INTO serac_usage VALUES ($1, $2, $3) ON CONFLICT (tenant, day) DO UPDATE SET document = $3";
        for day in [&Time::now().day(), TOTAL] {
            let mut usage = self.usage_on(tenant, day).await?;
            usage.add(more);
            self.execute(query(sql).bind(tenant).bind(day).bind(serde_json::to_string(&usage)?)).await?;
        }
        Ok(())
    }

    /// For a tenant that is deleted.
    pub(super) async fn set_usage_aside(&mut self, tenant: &str, new_name: &str) -> Result<()> {
        self.execute(query("DELETE FROM serac_usage WHERE tenant = $1 AND day = $2").bind(tenant).bind(TOTAL)).await?;
        self.execute(query("UPDATE serac_usage SET tenant = $2 WHERE tenant = $1").bind(tenant).bind(new_name))
            .await
            .map(drop)
    }

    pub async fn stored(&mut self, tenant: &str) -> Result<Stored> {
        Ok(self
            .document(query("SELECT document FROM serac_storage WHERE tenant = $1").bind(tenant))
            .await?
            .unwrap_or_default())
    }

    /// With no tenant, everyone's.
    pub async fn all_stored(&mut self, tenant: Option<&str>) -> Result<Vec<(String, Stored)>> {
        let sql = "SELECT tenant, document FROM serac_storage WHERE tenant = $1 OR $1 IS NULL";
        self.rows(query(sql).bind(tenant)).await?.iter().map(|row| Ok((row.try_get(0)?, document(row, 1)?))).collect()
    }

    pub async fn change_stored(&mut self, tenant: &str, change: impl FnOnce(&mut Stored)) -> Result<Stored> {
        let earlier = self.stored(tenant).await?;
        let mut stored = earlier;
        change(&mut stored);
        stored.tried_at.get_or_insert(Time::now());
        let sql = "INSERT INTO serac_storage VALUES ($1, $2, $3)
                   ON CONFLICT (tenant) DO UPDATE SET measure_at = $2, document = $3";
        let save = query(sql).bind(tenant).bind(stored.next_measurement().millis());
        self.execute(save.bind(serde_json::to_string(&stored)?)).await?;
        let is_listed = stored.measured_at != earlier.measured_at;
        let has_surely_grown = stored.bytes > earlier.bytes && !stored.is_in_doubt;
        if stored.bytes > 0 && (is_listed || has_surely_grown) {
            self.add_usage(tenant, &Usage { stored_bytes: stored.bytes, ..Usage::default() }).await?;
        }
        Ok(stored)
    }

    pub async fn tenants_to_measure(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT tenant FROM serac_storage WHERE measure_at <= $1 ORDER BY measure_at";
        self.rows(query(sql).bind(Time::now().millis())).await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    /// With no tenant, everyone's. Both days are included. The window's key is `DAY/TENANT`.
    pub async fn daily_usage(
        &mut self,
        tenant: Option<&str>,
        [first, last]: [&str; 2],
        window: Window<'_>,
    ) -> Result<Vec<DailyUsage>> {
        let sql = "SELECT tenant, day, document FROM serac_usage
                   WHERE (tenant = $1 OR $1 IS NULL) AND day <> $2 AND day >= $3 AND day <= $4 AND (day, tenant) > ($5, $6)
                   ORDER BY day, tenant LIMIT $7";
        let (after_day, after_tenant) = window.after.split_once('/').unwrap_or_default();
        let select = query(sql).bind(tenant).bind(TOTAL).bind(first).bind(last);
        self.usages(select.bind(after_day).bind(after_tenant).bind(window.limit)).await
    }

    pub async fn total_usage(&mut self, tenant: Option<&str>) -> Result<Vec<DailyUsage>> {
        let sql = "SELECT tenant, day, document FROM serac_usage WHERE (tenant = $1 OR $1 IS NULL) AND day = $2";
        self.usages(query(sql).bind(tenant).bind(TOTAL)).await
    }

    async fn usages(&mut self, select: super::Query<'_>) -> Result<Vec<DailyUsage>> {
        let rows = self.rows(select).await?;
        rows.iter()
            .map(|row| Ok(DailyUsage { tenant: row.try_get(0)?, day: row.try_get(1)?, usage: document(row, 2)? }))
            .collect()
    }
}
