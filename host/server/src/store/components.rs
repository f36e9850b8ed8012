//! Uploaded components. Their bytes are here too, so that every server has them. The shared ones are the operator's.

use serac_core::spec::Outline;
use sqlx::{Row, query};

use super::{Db, Window};
use crate::error::{ApiError, Result};
use crate::model::{Component, OPERATOR, Reference, SHARED_PREFIX, UsedComponent, Workload};

/// A workload that may use an owner's components.
pub struct User {
    pub tenant: String,
    pub workload: Workload,
    /// What the owner calls it.
    pub shown: String,
}

impl Db {
    /// A tenant's own, or for the operator all that name a shared component.
    pub async fn workloads_within_reach(&mut self, owner: &str) -> Result<Vec<User>> {
        let mut all = Vec::new();
        let only = Some(owner).filter(|owner| *owner != OPERATOR);
        for tenant in self.tenants_with_workloads(only).await? {
            for workload in self.workloads(&tenant, Window::ALL).await? {
                let outline = workload.outline()?;
                if only.is_some() {
                    all.push(User { tenant: tenant.clone(), shown: workload.name.clone(), workload });
                } else if outline.components().any(|name| name.starts_with(SHARED_PREFIX)) {
                    all.push(User { tenant: tenant.clone(), shown: format!("{tenant}/{}", workload.name), workload });
                }
            }
        }
        Ok(all)
    }

    /// One with no versions if the name is new.
    pub async fn component_or_new(&mut self, tenant: &str, name: &str) -> Result<Component> {
        let sql = "SELECT document FROM serac_components WHERE tenant = $1 AND name = $2";
        let found = self.document(query(sql).bind(tenant).bind(name)).await?;
        Ok(found.unwrap_or_else(|| Component { name: name.into(), ..Component::default() }))
    }

    pub async fn component(&mut self, tenant: &str, name: &str) -> Result<Component> {
        let found = self.component_or_new(tenant, name).await?;
        if found.versions.is_empty() { Err(ApiError::missing("component", name)) } else { Ok(found) }
    }

    pub async fn components(&mut self, tenant: &str, Window { after, limit }: Window<'_>) -> Result<Vec<Component>> {
        let sql = "SELECT document FROM serac_components WHERE tenant = $1 AND versions > 0 AND name > $2
                   ORDER BY name LIMIT $3";
        self.documents(query(sql).bind(tenant).bind(after).bind(limit)).await
    }

    pub async fn save_component(&mut self, tenant: &str, component: &Component) -> Result<()> {
        let sql = "INSERT INTO serac_components VALUES ($1, $2, $3, $4)
                   ON CONFLICT (tenant, name) DO UPDATE SET versions = $3, document = $4";
        let save = query(sql).bind(tenant).bind(&component.name).bind(component.versions.len() as i64);
        self.execute(save.bind(serde_json::to_string(component)?)).await.map(drop)
    }

    /// The uploaded components that a workload names. A version in `trials` stands for any other of its name.
    pub async fn resolve_components(
        &mut self,
        tenant: &str,
        outline: &Outline,
        trials: &[String],
    ) -> Result<Vec<UsedComponent>> {
        let trials: Vec<_> =
            trials.iter().filter_map(|text| Reference::parse(text).transpose()).collect::<Result<_>>()?;
        let mut used: Vec<UsedComponent> = Vec::new();
        for written in outline.components() {
            let Some(own) = Reference::parse(written)?.filter(|_| used.iter().all(|known| known.reference != *written))
            else {
                continue;
            };
            let wanted = trials.iter().copied().find(|trial| trial.is_to_same_component(own)).unwrap_or(own);
            used.push(self.resolve_component(tenant, written, wanted).await?);
        }
        Ok(used)
    }

    /// The version that `wanted` means now, for what is `written`.
    pub async fn resolve_component(
        &mut self,
        tenant: &str,
        written: &str,
        wanted: Reference<'_>,
    ) -> Result<UsedComponent> {
        let component = self.component_or_new(wanted.owner(tenant), wanted.name).await?;
        let version = wanted.version.or(component.promoted()).and_then(|number| component.version(number));
        let version = version.ok_or_else(|| wanted.missing())?;
        Ok(UsedComponent {
            reference: written.into(),
            shared: wanted.is_shared,
            name: component.name.clone(),
            version: version.version,
            digest: version.digest.clone(),
        })
    }

    pub async fn add_component_file(&mut self, tenant: &str, digest: &str, content: &[u8]) -> Result<()> {
        let sql = "INSERT INTO serac_component_files VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        self.execute(query(sql).bind(digest).bind(tenant).bind(content)).await.map(drop)
    }

    pub async fn component_file(&mut self, tenant: &str, digest: &str) -> Result<Vec<u8>> {
        let sql = "SELECT content FROM serac_component_files WHERE digest = $1 AND tenant = $2";
        let row = self.rows(query(sql).bind(digest).bind(tenant)).await?.pop();
        Ok(row.ok_or_else(|| ApiError::missing("component with the digest", digest))?.try_get(0)?)
    }

    pub async fn delete_component_file(&mut self, tenant: &str, digest: &str) -> Result<()> {
        let sql = "DELETE FROM serac_component_files WHERE digest = $1 AND tenant = $2";
        self.execute(query(sql).bind(digest).bind(tenant)).await.map(drop)
    }

    pub async fn has_component_file(&mut self, tenant: &str, digest: &str) -> Result<bool> {
        let sql = "SELECT COUNT(*) FROM serac_component_files WHERE digest = $1 AND tenant = $2";
        Ok(self.number(query(sql).bind(digest).bind(tenant)).await? > 0)
    }
}
