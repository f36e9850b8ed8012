use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use ballista_core::serde::protobuf::UpdateTaskStatusParams;
use ballista_core::serde::protobuf::executor_status::Status;
use ballista_core::serde::protobuf::scheduler_grpc_server::{SchedulerGrpc, SchedulerGrpcServer};
use ballista_scheduler::cluster::{BallistaCluster, ClusterState};
use ballista_scheduler::config::{SchedulerConfig, TaskDistributionPolicy};
use ballista_scheduler::scheduler_process::create_scheduler;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use serac_core::{Error, Result};
use serac_lake::{Lake, Scratch};
use tonic::Request;
use tonic::service::Routes;

use super::guard::{GuardedPort, is_loopback, presenting};
use super::leases::Leases;
use super::plan::Codec;
use super::{EXECUTORS_ROUTE, HEARTBEAT_SECONDS, MESSAGE_BYTES, failed};
use crate::SchedulerOptions;

/// A coordinator fetches its answers at once, and each job holds a copy of its order.
const KEEP_JOBS_SECONDS: u64 = 120;

/// Serves until it is dropped. It reaches the scratch folder with the storage keys of `lake`.
pub async fn schedule(lake: &Lake, options: SchedulerOptions) -> Result<()> {
    let SchedulerOptions { listen, host, secret, scratch, executor_timeout, on_failure } = options;
    if executor_timeout.as_secs() < 3 * HEARTBEAT_SECONDS {
        return Err(Error::invalid(format!("--executor-timeout must be at least {}s", 3 * HEARTBEAT_SECONDS)));
    }
    let scratch = scratch_location(scratch, listen, lake)?;
    let port = GuardedPort::bind(listen, &secret).await?;
    // A scheduler deletes the files of all leases but its own, so no two may share a folder.
    let name = format!("serac-{host}-{}", port.number).replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    let scratch = Scratch::open(&format!("{}/{name}", scratch.trim_end_matches('/')), lake.config(), lake);
    let scratch = scratch.map_err(|error| error.context("--scratch"))?;
    let leases = Arc::new(Leases::new(scratch, executor_timeout));
    leases.sweep().await.map_err(|error| error.context("--scratch"))?;
    let config = SchedulerConfig {
        external_host: host,
        bind_port: port.number,
        task_distribution: TaskDistributionPolicy::RoundRobin,
        executor_timeout_seconds: executor_timeout.as_secs(),
        expire_dead_executor_interval_seconds: HEARTBEAT_SECONDS,
        finished_job_data_clean_up_interval_seconds: KEEP_JOBS_SECONDS,
        finished_job_state_clean_up_interval_seconds: KEEP_JOBS_SECONDS,
        grpc_server_max_decoding_message_size: MESSAGE_BYTES,
        grpc_server_max_encoding_message_size: MESSAGE_BYTES,
        override_physical_codec: Some(Arc::new(Codec::default())),
        override_create_grpc_client_endpoint: Some(presenting(&secret)),
        ..SchedulerConfig::default()
    };
    let cannot_start = |cause| failed("cannot start the scheduler", cause);
    let cluster = BallistaCluster::new_from_config(&config).await.map_err(cannot_start)?;
    let state = cluster.cluster_state();
    let scheduler = create_scheduler::<LogicalPlanNode, PhysicalPlanNode>(cluster, config.into()).await;
    let scheduler = scheduler.map_err(cannot_start)?;
    let offers = keep_offering(scheduler.clone(), state.clone());
    let service = SchedulerGrpcServer::new(scheduler)
        .max_decoding_message_size(MESSAGE_BYTES as usize)
        .max_encoding_message_size(MESSAGE_BYTES as usize);
    let count = axum::routing::get(move || std::future::ready(active_executors(&*state).count().to_string()));
    let routes = Routes::new(service).into_axum_router().route(EXECUTORS_ROUTE, count).merge(leases.routes());
    tokio::select! {
        served = port.serve(routes) => served,
        never = offers => never,
        never = leases.keep_sweeping(on_failure) => never,
    }
}

/// Scratch files hold a source's rows as they are, so only the operator can say where on shared storage they are safe.
fn scratch_location(named: Option<String>, listen: SocketAddr, lake: &Lake) -> Result<String> {
    match named {
        Some(location) => Ok(location),
        None if is_loopback(listen) => Ok(lake.config().home.join("scratch").to_string_lossy().into()),
        None => Err(Error::invalid(
            "a cluster of several machines needs --scratch: a folder that they all reach and no table's readers do, \
             such as s3://private/serac",
        )),
    }
}

/// Ballista gives out waiting tasks when an executor reports, and not when one is lost. If the others are idle by then,
/// the lost one's piece would wait for ever. An empty report in their name sets it going.
async fn keep_offering(scheduler: impl SchedulerGrpc, state: Arc<dyn ClusterState>) -> Result<()> {
    loop {
        tokio::time::sleep(Duration::from_secs(HEARTBEAT_SECONDS)).await;
        let Some(executor_id) = active_executors(&*state).next() else { continue };
        let report = Request::new(UpdateTaskStatusParams { executor_id, task_status: Vec::new() });
        scheduler.update_task_status(report).await.map_err(|cause| failed("the scheduler has stopped", cause))?;
    }
}

fn active_executors(state: &dyn ClusterState) -> impl Iterator<Item = String> + use<> {
    state
        .executor_heartbeats()
        .into_iter()
        .filter_map(|(id, heartbeat)| matches!(heartbeat.status?.status?, Status::Active(_)).then_some(id))
}
