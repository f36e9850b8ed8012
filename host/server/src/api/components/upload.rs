use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

use crate::api::Shared;
use crate::api::auth::Caller;
use crate::api::extract::{self, Binary, Path};
use crate::error::{ApiError, Result};
use crate::limits::COMPONENT_BYTES;
use crate::load::Permit;
use crate::model::{Component, Reference, Role, Tenant, Time, Version, check_name};
use crate::server::Server;
use crate::store::{Db, Window};
use crate::worker::{ComponentFile, Job, Process};

#[derive(Serialize, ToSchema)]
pub struct Uploaded {
    name: String,
    version: u32,
    digest: String,
    promoted: bool,
}

type Answer = (StatusCode, Json<Uploaded>);

struct Upload {
    name: String,
    digest: String,
    inputs_digest: Option<String>,
    content: Bytes,
}

impl Upload {
    fn new(name: String, content: Bytes) -> Self {
        Self { name, digest: serac_core::digest(&content), inputs_digest: serac_core::inputs_digest(&content), content }
    }

    fn is(&self, version: &Version) -> bool {
        version.digest == self.digest || (self.inputs_digest.is_some() && version.inputs_digest == self.inputs_digest)
    }
}

fn answer(status: StatusCode, component: &Component, version: &Version) -> Answer {
    let name = component.name.clone();
    let digest = version.digest.clone();
    (
        status,
        Json(Uploaded {
            name,
            version: version.version,
            digest,
            promoted: component.promoted() == Some(version.version),
        }),
    )
}

/// Upload a version, which is compiled before it is accepted. The first is promoted
#[utoipa::path(
    put, path = "/components/{name}", tag = "components", request_body(content = Binary, content_type = "application/octet-stream"),
    responses((status = 200, description = "These bytes, or another build of their source, are a version already", body = Uploaded), (status = 201, description = "Added", body = Uploaded))
)]
pub async fn upload_component(
    caller: Caller,
    State(server): Shared,
    Path(name): Path<String>,
    body: Body,
) -> Result<Answer> {
    let tenant = caller.into_owner(Role::Upload)?;
    check_name("component", &name)?;
    // The place comes before the body, so that it bounds what a tenant's uploads hold in memory too.
    let slot = server.load.admit_query(&tenant).await?;
    let content = extract::read(body, COMPONENT_BYTES).await?;
    let hash = move || Upload::new(name, content.into());
    let upload = tokio::task::spawn_blocking(hash).await.map_err(ApiError::internal)?;
    if let Some(known) = known_or_allowed(&mut server.store.read().await?, &tenant, &upload).await? {
        return Ok(known);
    }
    // It goes on if the client hangs up, so that the machine code is either accepted or removed.
    let finish = async move {
        let added = add(&server, &tenant, &slot, &upload).await;
        if added.is_err() {
            server.forget_component_file(&tenant.name, &upload.digest).await?;
        }
        added
    };
    tokio::spawn(finish).await.map_err(ApiError::internal)?
}

/// The version that these bytes are already. Otherwise it fails unless there is room for them.
async fn known_or_allowed(db: &mut Db, tenant: &Tenant, upload: &Upload) -> Result<Option<Answer>> {
    let all = db.components(&tenant.name, Window::ALL).await?;
    let versions =
        || all.iter().flat_map(|component| component.versions.iter().map(move |version| (component, version)));
    if let Some((component, version)) =
        versions().find(|(each, version)| each.name == upload.name && upload.is(version))
    {
        return Ok(Some(answer(StatusCode::OK, component, version)));
    }
    let quotas = &tenant.quotas;
    if versions().count() as u64 >= quotas.component_versions {
        return Err(ApiError::quota("component_versions", quotas.component_versions));
    }
    if versions().map(|(_, version)| version.bytes).sum::<u64>() + upload.content.len() as u64 > quotas.component_bytes
    {
        return Err(ApiError::quota("component_bytes", quotas.component_bytes));
    }
    Ok(None)
}

async fn add(server: &Server, tenant: &Tenant, slot: &Permit, upload: &Upload) -> Result<Answer> {
    let mut process = Process::start(server, tenant)?;
    let reference = Reference::to(&tenant.name, &upload.name).to_string();
    let file = ComponentFile { reference, digest: upload.digest.clone(), path: process.folder().join("upload") };
    tokio::fs::write(&file.path, &upload.content).await?;
    let interface_version = server.query_with(slot, tenant, &mut process, Job::Compile(file), &mut ()).await?;
    let mut db = server.store.lock(&tenant.name).await?;
    if let Some(known) = known_or_allowed(&mut db, tenant, upload).await? {
        return Ok(known);
    }
    let mut component = db.component_or_new(&tenant.name, &upload.name).await?;
    component.last_version += 1;
    let version = Version {
        version: component.last_version,
        digest: upload.digest.clone(),
        inputs_digest: upload.inputs_digest.clone(),
        bytes: upload.content.len() as u64,
        interface_version,
        created_at: Time::now(),
    };
    if component.versions.is_empty() {
        component.promote(version.version);
    }
    component.versions.push(version.clone());
    db.add_component_file(&tenant.name, &upload.digest, &upload.content).await?;
    db.save_component(&tenant.name, &component).await?;
    db.commit().await.map(|()| answer(StatusCode::CREATED, &component, &version))
}
