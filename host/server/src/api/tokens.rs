use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serac_core::units;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::auth::Caller;
use super::extract::{Document, Path, Query};
use super::page::{Page, Paging};
use super::{Routes, Shared};
use crate::error::{ApiError, Result};
use crate::limits::TOKENS_OF_A_TENANT;
use crate::model::{OPERATOR, Role, Token};

const LABEL_CHARACTERS: usize = 200;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_tokens, add_token)).routes(routes!(revoke_token))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OfTenant {
    /// For the operator, who otherwise sees everyone's.
    pub tenant: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TokenRequest {
    role: Role,
    /// For the operator, unless the role is `operator`.
    tenant: Option<String>,
    #[serde(default)]
    #[schema(max_length = 200)]
    label: String,
    /// Such as `30d`. A token never outlasts the one that makes it.
    expires_in: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct NewToken {
    #[serde(flatten)]
    about: Token,
    /// The secret, which is shown only now.
    token: String,
}

/// List tokens
#[utoipa::path(get, path = "/tokens", tag = "tokens", params(OfTenant, Paging), responses((status = 200, description = "OK", body = Page<Token>)))]
async fn list_tokens(
    caller: Caller,
    State(server): Shared,
    Query(OfTenant { tenant }): Query<OfTenant>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Token>>> {
    caller.require(Role::Admin)?;
    let tokens = server.store.read().await?.tokens(caller.subject(tenant.as_deref())?, paging.window()?).await?;
    Ok(Json(paging.page(tokens, |token| token.id.clone())))
}

/// Make a token
#[utoipa::path(post, path = "/tokens", tag = "tokens", request_body = TokenRequest, responses((status = 201, description = "Made", body = NewToken)))]
async fn add_token(
    caller: Caller,
    State(server): Shared,
    Document(TokenRequest { role, tenant, label, expires_in }): Document<TokenRequest>,
) -> Result<(StatusCode, Json<NewToken>)> {
    caller.require(Role::Admin)?;
    caller.require(role)?;
    let tenant = caller.subject(tenant.as_deref())?;
    if tenant.is_none() != (role == Role::Operator) {
        return Err(ApiError::malformed("an operator's token has no `tenant`, and every other has one"));
    }
    if label.chars().count() > LABEL_CHARACTERS {
        return Err(ApiError::malformed(format!("`label` has at most {LABEL_CHARACTERS} characters")));
    }
    let lifetime = expires_in.as_deref().map(units::duration).transpose();
    let lifetime = lifetime.map_err(|problem| ApiError::malformed(format!("`expires_in`: {problem}")))?;
    let mut about = Token::new(tenant, role, label);
    about.expires_at = lifetime.map(|time| about.created_at.after(time)).into_iter().chain(caller.expires_at).min();
    let mut db = server.store.lock(tenant.unwrap_or(OPERATOR)).await?;
    if let Some(name) = tenant {
        db.tenant(name).await?;
        if db.count_tokens(name).await? >= TOKENS_OF_A_TENANT {
            return Err(ApiError::conflict(format!("a tenant has at most {TOKENS_OF_A_TENANT} tokens; revoke some")));
        }
    }
    let token = db.add_token(&about).await?;
    db.commit().await.map(|()| (StatusCode::CREATED, Json(NewToken { about, token })))
}

/// Revoke a token
#[utoipa::path(delete, path = "/tokens/{id}", tag = "tokens", responses((status = 204, description = "Revoked")))]
async fn revoke_token(caller: Caller, State(server): Shared, Path(id): Path<String>) -> Result<StatusCode> {
    caller.require(Role::Admin)?;
    let tenant = caller.subject(None)?;
    let mut db = server.store.lock(tenant.unwrap_or(OPERATOR)).await?;
    db.delete_token(tenant, &id).await?;
    db.commit().await.map(|()| StatusCode::NO_CONTENT)
}
