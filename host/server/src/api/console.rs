//! The console's files, which are part of the binary.

use std::sync::Arc;

use axum::Router;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use super::extract::Path;
use crate::error::{ApiError, Result};
use crate::server::Server;

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/console.rs"));

pub fn routes() -> Router<Arc<Server>> {
    let named = async |Path(name): Path<String>| file(&name);
    Router::new().route("/", get(async || file("index.html"))).route("/console/{*name}", get(named))
}

fn file(name: &str) -> Result<Response> {
    let (_, content) = FILES.iter().find(|(known, _)| *known == name).ok_or_else(|| ApiError::missing("file", name))?;
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    Ok(([(header::CONTENT_TYPE, media_type)], *content).into_response())
}
