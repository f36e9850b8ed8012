//! The OpenAPI document.

use axum::Json;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{self, Content, Ref, ResponseBuilder};
use utoipa_axum::routes;

use super::auth::Caller;
use super::{Routes, guarded, service};
use crate::error::{ApiError, Result};
use crate::model::Role;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Serac",
        description = "Incremental, exactly-once MERGE for Apache Iceberg. A token selects its tenant."
    ),
    components(schemas(ApiError))
)]
struct Frame;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(document))
}

/// This document
#[utoipa::path(get, path = "/openapi.json", tag = "service", responses((status = 200, description = "OK", body = Object)))]
async fn document(caller: Caller) -> Result<Json<openapi::OpenApi>> {
    caller.require(Role::Read)?;
    let mut api = Routes::with_openapi(Frame::openapi()).merge(guarded()).merge(service::health()).into_openapi();
    api.components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    api.security = Some(vec![SecurityRequirement::new("token", [""; 0])]);
    let error = Content::new(Some(Ref::from_schema_name("ApiError")));
    let failure = ResponseBuilder::new().description("A failure").content("application/json", error).build();
    for path in api.paths.paths.values_mut() {
        for operation in
            [&mut path.get, &mut path.put, &mut path.post, &mut path.patch, &mut path.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".into(), failure.clone().into());
        }
    }
    Ok(Json(api))
}
