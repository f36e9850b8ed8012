use serac_core::spec::Spec;
use serde_json::Value;

use super::Job;
use crate::error::Result;
use crate::load::Permit;
use crate::model::{Reference, Tenant, Validation};
use crate::server::Server;

impl Server {
    /// Checks a spec against the tenant's tables, as it would be if `promoted` were the promoted version.
    pub async fn validate(
        &self,
        slot: &Permit,
        tenant: &Tenant,
        spec: &Value,
        promoted: Option<Reference<'_>>,
    ) -> Result<Validation> {
        let outline = Spec::from_json(spec)?.outline()?;
        let trials: Vec<_> = promoted.iter().map(ToString::to_string).collect();
        let mut db = self.store.read().await?;
        let mut used = db.resolve_components(&tenant.name, &outline, &[]).await?;
        let tried = db.resolve_components(&tenant.name, &outline, &trials).await?;
        drop(db);
        for (own, tried) in used.iter_mut().zip(tried) {
            if Reference::parse(&own.reference)?.is_some_and(|written| written.version.is_none()) {
                *own = tried;
            }
        }
        let supplied = self.supplied(tenant, spec, &used).await?;
        self.query_in(slot, tenant, Job::Validate { spec: spec.clone(), supplied }).await
    }
}
