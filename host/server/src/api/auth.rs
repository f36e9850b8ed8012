//! Who is asking. A route states the role that it needs by the type of its first argument.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use hyper::body::Body as _;
use serac_core::ErrorKind;

use super::Shared;
use super::extract::Drained;
use crate::error::{ApiError, Result};
use crate::load::Permit;
use crate::model::{OPERATOR, Role, Tenant, Time, Token, check_name};
use crate::server::Server;

/// Writing down each use would make every request a write.
const LAST_USE_PRECISION: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Caller {
    pub role: Role,
    /// None for the operator.
    pub tenant: Option<Arc<Tenant>>,
    pub token_id: String,
    pub expires_at: Option<Time>,
}

pub struct Reader(pub Arc<Tenant>);
pub struct Writer(pub Arc<Tenant>);
pub struct Pusher(pub Arc<Tenant>);
pub struct ByOperator;

pub async fn authenticate(State(server): Shared, request: Request, next: Next) -> Response {
    let mut request = request.map(|body| Body::new(Drained(body)));
    let secret = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let secret = secret.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, secret)| secret.trim());
    let caller = match identify(&server, secret).await {
        Ok(caller) => caller,
        Err(error) => return error.into_response(),
    };
    let admit = |tenant: &Arc<Tenant>| {
        if tenant.is_suspended { Err(ApiError::suspended()) } else { server.load.admit_request(tenant) }
    };
    let mut response = match caller.tenant.as_ref().map(admit).transpose() {
        // PostgreSQL's text cannot hold one.
        Ok(_) if request.uri().to_string().contains("%00") => {
            ApiError::malformed("the URL holds a NUL").into_response()
        }
        Ok(open) => {
            request.extensions_mut().insert(caller.clone());
            next.run(request).await.map(|body| holding(body, open))
        }
        Err(error) => error.into_response(),
    };
    response.extensions_mut().insert(caller);
    response
}

/// A request stays open for as long as its answer is streamed.
fn holding(body: Body, open: Option<Permit>) -> Body {
    if body.size_hint().exact().is_some() {
        return body;
    }
    Body::from_stream(body.into_data_stream().inspect(move |_| _ = open.is_some()))
}

/// Each request asks the database, so that a revoked token stops working at once, on every server.
async fn identify(server: &Server, secret: Option<&str>) -> Result<Caller> {
    let unknown = |message| ApiError::new(StatusCode::UNAUTHORIZED, ErrorKind::Unauthorized, message);
    let secret = secret.ok_or_else(|| unknown("send a token, as `Authorization: Bearer TOKEN`"))?;
    let mut db = server.store.read().await?;
    let token =
        db.token_with_secret(secret).await?.ok_or_else(|| unknown("the token is wrong, or has been revoked"))?;
    if token.expires_at.is_some_and(|end| end <= Time::now()) {
        return Err(unknown("the token has expired"));
    }
    let tenant = match &token.tenant {
        Some(name) => Some(db.find_tenant(name).await?.ok_or_else(|| unknown("the token's tenant is gone"))?.into()),
        None => None,
    };
    drop(db);
    if token.last_used_at.is_none_or(|time| time.elapsed() >= LAST_USE_PRECISION) {
        // A request that only reads does not depend on it.
        _ = record_use(server, token.clone()).await;
    }
    Ok(Caller { role: token.role, tenant, token_id: token.id, expires_at: token.expires_at })
}

async fn record_use(server: &Server, token: Token) -> Result<()> {
    let mut db = server.store.lock(token.tenant.as_deref().unwrap_or(OPERATOR)).await?;
    db.update_token(&Token { last_used_at: Some(Time::now()), ..token }).await?;
    db.commit().await
}

impl Caller {
    pub fn operator() -> Self {
        Self { role: Role::Operator, tenant: None, token_id: String::new(), expires_at: None }
    }

    pub fn require(&self, least: Role) -> Result<()> {
        let needed = match least {
            _ if self.role.includes(least) => return Ok(()),
            Role::Read => "a token with the role `read`",
            Role::Write => "a token with the role `write`",
            Role::Upload => "a token with the role `upload` or `write`",
            Role::Push => "a token with the role `push` or `write`",
            Role::Admin => "a token with the role `admin`",
            Role::Operator => "an operator's token",
        };
        Err(ApiError::forbidden(format!("this needs {needed}")))
    }

    /// Whom a request is about: a tenant can name only itself, and the operator anyone or, with `None`, everyone.
    pub fn subject<'a>(&'a self, named: Option<&'a str>) -> Result<Option<&'a str>> {
        self.require(Role::Read)?;
        match (&self.tenant, named) {
            (Some(own), Some(other)) if own.name != other => {
                Err(ApiError::forbidden("a tenant's token reaches no other tenant"))
            }
            (Some(own), _) => Ok(Some(&own.name)),
            (None, named) => named.map(|name| check_name("tenant", name).map(|()| name)).transpose(),
        }
    }

    fn of(parts: &Parts) -> Result<Self> {
        parts.extensions.get::<Self>().cloned().ok_or_else(|| ApiError::internal("the route is not guarded"))
    }

    /// Whose components a request is about. The operator's are the shared ones.
    pub fn into_owner(self, least: Role) -> Result<Arc<Tenant>> {
        self.require(least)?;
        Ok(self.tenant.unwrap_or_else(|| Tenant::operator().into()))
    }

    pub fn into_tenant(self, least: Role) -> Result<Arc<Tenant>> {
        self.require(least)?;
        self.tenant
            .ok_or_else(|| ApiError::forbidden("an operator's token reaches no tenant's data; use a tenant's token"))
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Self::of(parts)
    }
}

impl<S: Sync> FromRequestParts<S> for Reader {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Caller::of(parts)?.into_tenant(Role::Read).map(Self)
    }
}

impl<S: Sync> FromRequestParts<S> for Writer {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Caller::of(parts)?.into_tenant(Role::Write).map(Self)
    }
}

impl<S: Sync> FromRequestParts<S> for Pusher {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Caller::of(parts)?.into_tenant(Role::Push).map(Self)
    }
}

impl<S: Sync> FromRequestParts<S> for ByOperator {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Caller::of(parts)?.require(Role::Operator).map(|()| Self)
    }
}
