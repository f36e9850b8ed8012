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
use serac_engine::{Error, Result};
use tonic::Request;
use tonic::service::Routes;

use super::plan::Codec;
use super::{EXECUTORS_ROUTE, HEARTBEAT_SECONDS, MESSAGE_BYTES, failed};
use crate::SchedulerOptions;

/// A coordinator fetches its answers at once, and each job holds a copy of its order.
const KEEP_JOBS_SECONDS: u64 = 120;

/// Serves until it is dropped.
pub async fn schedule(SchedulerOptions { listen, host, executor_timeout }: SchedulerOptions) -> Result<()> {
    if executor_timeout.as_secs() < 3 * HEARTBEAT_SECONDS {
        return Err(Error::invalid(format!("--executor-timeout must be at least {}s", 3 * HEARTBEAT_SECONDS)));
    }
    let cannot_listen = |cause| failed(format!("cannot listen on {listen}"), cause);
    let listener = tokio::net::TcpListener::bind(listen).await.map_err(cannot_listen)?;
    let config = SchedulerConfig {
        external_host: host,
        bind_port: listener.local_addr().map_err(cannot_listen)?.port(),
        task_distribution: TaskDistributionPolicy::RoundRobin,
        executor_timeout_seconds: executor_timeout.as_secs(),
        expire_dead_executor_interval_seconds: HEARTBEAT_SECONDS,
        finished_job_data_clean_up_interval_seconds: KEEP_JOBS_SECONDS,
        finished_job_state_clean_up_interval_seconds: KEEP_JOBS_SECONDS,
        grpc_server_max_decoding_message_size: MESSAGE_BYTES,
        grpc_server_max_encoding_message_size: MESSAGE_BYTES,
        override_physical_codec: Some(Arc::new(Codec::default())),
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
    let routes = Routes::new(service).into_axum_router().route(EXECUTORS_ROUTE, count);
    tokio::select! {
        served = axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>()) => {
            served.map_err(|cause| failed("the scheduler has stopped", cause))
        }
        never = offers => never,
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
