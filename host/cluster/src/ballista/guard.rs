//! Every request within a cluster presents its secret, and every port checks it.
//!
//! The secret goes in `User-Agent`, the one header that Ballista lets us set on the calls that it makes.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use ballista_core::extension::EndpointOverrideFn;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use serac_core::cluster::{Access, Address, Secret};
use serac_core::{Error, Result};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tonic::transport::{Channel, Endpoint};

use super::{MESSAGE_BYTES, PATIENCE, failed};

const PRODUCT: &str = "serac-cluster/";
const GRPC_UNAUTHENTICATED: (&str, &str) = ("grpc-status", "16");

pub type Scheduler = SchedulerGrpcClient<Channel>;

/// The only way in which a member of a cluster listens.
pub struct GuardedPort {
    listener: TcpListener,
    secret: Secret,
    pub number: u16,
}

pub fn is_loopback(address: SocketAddr) -> bool {
    address.ip().to_canonical().is_loopback()
}

impl GuardedPort {
    pub async fn bind(address: SocketAddr, secret: &Secret) -> Result<Self> {
        if secret.expose().is_empty() && !is_loopback(address) {
            return Err(Error::invalid(format!(
                "whoever reaches {address} could use the executors' storage; set {} to one value on every machine",
                Secret::VARIABLE
            )));
        }
        let cannot_listen = |cause: std::io::Error| failed(format!("cannot listen on {address}"), cause);
        let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
        let number = listener.local_addr().map_err(cannot_listen)?.port();
        Ok(Self { listener, secret: secret.clone(), number })
    }

    pub async fn serve(self, routes: Router) -> Result<()> {
        let guarded = routes.layer(from_fn_with_state(self.secret, check));
        // Small messages must not wait for each other.
        let listener = self.listener.tap_io(|stream| _ = stream.set_nodelay(true));
        let served = axum::serve(listener, guarded.into_make_service_with_connect_info::<SocketAddr>()).await;
        served.map_err(|cause| failed("the port has closed", cause))
    }
}

/// A member with no secret refuses a caller that has one, or an executor could join and then refuse every piece.
async fn check(State(secret): State<Secret>, request: Request, next: Next) -> Response {
    let agent = request.headers().get(header::USER_AGENT).and_then(|value| value.to_str().ok());
    let given = agent.and_then(|agent| agent.strip_prefix(PRODUCT)?.split(' ').next()).unwrap_or_default();
    if !bool::from(given.as_bytes().ct_eq(secret.expose().as_bytes())) {
        return (StatusCode::UNAUTHORIZED, [GRPC_UNAUTHENTICATED]).into_response();
    }
    next.run(request).await
}

pub fn user_agent(secret: &Secret) -> String {
    format!("{PRODUCT}{}", secret.expose())
}

/// For the connections that Ballista opens.
pub fn presenting(secret: &Secret) -> EndpointOverrideFn {
    let agent = user_agent(secret);
    Arc::new(move |endpoint: Endpoint| Ok(endpoint.user_agent(agent.clone())?))
}

pub fn scheduler_endpoint(access: &Access) -> Result<Endpoint> {
    let endpoint = Endpoint::from_shared(access.scheduler.to_string());
    let endpoint = endpoint.and_then(|endpoint| endpoint.user_agent(user_agent(&access.secret)));
    let endpoint = endpoint.map_err(|cause| failed(&access.scheduler, cause))?;
    Ok(endpoint.connect_timeout(PATIENCE).timeout(PATIENCE))
}

pub fn scheduler_client(channel: Channel) -> Scheduler {
    Scheduler::new(channel)
        .max_decoding_message_size(MESSAGE_BYTES as usize)
        .max_encoding_message_size(MESSAGE_BYTES as usize)
}

pub fn refused_by(scheduler: &Address) -> Error {
    Error::invalid(format!(
        "the cluster at {scheduler} refused this machine; {} must be the same on both",
        Secret::VARIABLE
    ))
}
