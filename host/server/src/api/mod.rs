//! The HTTP routes, a file for each kind of thing. The OpenAPI document is made from them.

mod auth;
mod catalogs;
mod components;
mod console;
mod document;
mod extract;
mod large_body;
mod metrics;
mod page;
mod push;
mod runs;
mod secrets;
mod service;
mod spool;
mod sql;
mod tenants;
mod tokens;
mod usage;
mod workloads;

use std::sync::Arc;
use std::time::Instant;

use axum::body::{Body, Bytes};
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::{Extension, Router};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use serac_core::ErrorKind;
use utoipa_axum::router::OpenApiRouter;

use self::auth::Caller;
use crate::error::ApiError;
use crate::server::{Options, Server};

type Routes = OpenApiRouter<Arc<Server>>;
type Shared = State<Arc<Server>>;

/// Nothing comes from elsewhere, and nothing that is inline runs.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
                              connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// Every route that needs a token, with no check of it yet.
fn guarded() -> Routes {
    let groups = [
        sql::routes,
        push::routes,
        secrets::routes,
        catalogs::routes,
        workloads::routes,
        runs::routes,
        components::routes,
        tokens::routes,
        tenants::routes,
    ];
    let versioned =
        groups.into_iter().fold(usage::routes(), |all, group| all.merge(group())).merge(service::identity());
    Routes::new().nest("/api/v1", versioned).merge(metrics::routes()).merge(document::routes())
}

pub fn router(server: &Arc<Server>) -> Router {
    let wrong_method = async || {
        ApiError::new(StatusCode::METHOD_NOT_ALLOWED, ErrorKind::InvalidInput, "this route does not take that method")
    };
    let guarded = Router::from(guarded())
        .method_not_allowed_fallback(wrong_method)
        .fallback(async |request: Request| ApiError::missing("route", request.uri().path()))
        .layer(middleware::map_response(spool::if_large))
        .layer(middleware::from_fn_with_state(server.clone(), auth::authenticate));
    let open = Router::from(service::health()).merge(console::routes()).method_not_allowed_fallback(wrong_method);
    open.merge(guarded).layer(middleware::from_fn(log_and_harden)).with_state(server.clone())
}

async fn log_and_harden(request: Request, next: Next) -> Response {
    let method = request.method().clone();
    let started = Instant::now();
    let route = request.extensions().get::<MatchedPath>().map(|route| route.as_str().to_string());
    let mut response = next.run(request).await;
    if let Some(caller) = response.extensions().get::<Caller>() {
        let tenant = caller.tenant.as_ref().map(|tenant| tenant.name.as_str());
        let token = caller.token_id.as_str();
        let status = response.status().as_u16();
        let milliseconds = started.elapsed().as_millis() as u64;
        tracing::info!(%method, route, status, milliseconds, tenant, token, "request");
    } else if response.status() == StatusCode::UNAUTHORIZED {
        tracing::info!(%method, route, status = 401, "request");
    }
    let headers = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// The routes without a network, for whoever can open the database anyway.
pub struct Operator(TowerToHyperService<Router>);

impl Operator {
    pub async fn open(options: Options) -> serac_core::Result<Self> {
        let server = Server::open(options).await?;
        Ok(Self(TowerToHyperService::new(
            Router::from(guarded()).layer(Extension(Caller::operator())).with_state(server),
        )))
    }

    pub async fn call(&self, request: axum::http::Request<Vec<u8>>) -> serac_core::Result<(StatusCode, Bytes)> {
        let Ok(response) = self.0.call(request.map(Body::from)).await;
        let status = response.status();
        Ok((status, axum::body::to_bytes(response.into_body(), usize::MAX).await.map_err(ApiError::internal)?))
    }
}
