//! Usage by tenant and day. It is never deleted.

use std::time::Duration;

use sqlx::{Row, query};

use super::{Db, Window, document};
use crate::error::Result;
use crate::model::{DailyUsage, Tenant, Time, Usage};

/// In index of a day, for all days together.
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
