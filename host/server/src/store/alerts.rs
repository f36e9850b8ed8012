//! An alert is stored with its cause, so that a stop of the server loses none.

use serac_core::spec::Webhook;
use sqlx::query;

use super::Db;
use crate::error::Result;
use crate::limits::ALERTS_OF_A_TENANT;
use crate::model::{Alert, AlertBody, Time};

impl Db {
    pub async fn add_alert(&mut self, webhook: Webhook, body: AlertBody) -> Result<()> {
        let waiting =
            self.number(query("SELECT COUNT(*) FROM serac_alerts WHERE tenant = $1").bind(&body.tenant)).await?;
        if waiting >= ALERTS_OF_A_TENANT {
            tracing::warn!(tenant = body.tenant, workload = body.workload, "an alert is dropped, since too many wait");
            return Ok(());
        }
        let alert = Alert { webhook, tries: 0, due_at: Time::now(), body };
        let insert =
            query("INSERT INTO serac_alerts VALUES ($1, $2, $3, $4)").bind(&alert.body.id).bind(&alert.body.tenant);
        self.execute(insert.bind(alert.due_at.millis()).bind(serde_json::to_string(&alert)?)).await.map(drop)
    }

    pub async fn due_alerts(&mut self, limit: usize) -> Result<Vec<Alert>> {
        let sql = "SELECT document FROM serac_alerts WHERE due_at <= $1 ORDER BY due_at LIMIT $2";
        self.documents(query(sql).bind(Time::now().millis()).bind(limit as i64)).await
    }

    /// `false` if another server has changed it first.
    pub async fn replace_alert(&mut self, known: &Alert, next: &Alert) -> Result<bool> {
        let sql = "UPDATE serac_alerts SET due_at = $3, document = $4 WHERE id = $1 AND due_at = $2";
        let update = query(sql).bind(&known.body.id).bind(known.due_at.millis()).bind(next.due_at.millis());
        Ok(self.execute(update.bind(serde_json::to_string(next)?)).await? > 0)
    }

    pub async fn delete_alert(&mut self, id: &str) -> Result<()> {
        self.execute(query("DELETE FROM serac_alerts WHERE id = $1").bind(id)).await.map(drop)
    }
}
