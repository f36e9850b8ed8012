//! An executor's process. Ballista's own opens a port that cannot be guarded, so this puts its parts behind one that is.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use arrow_flight::flight_service_server::FlightServiceServer;
use ballista_core::serde::protobuf::executor_grpc_server::ExecutorGrpcServer;
use ballista_core::serde::protobuf::executor_status::Status;
use ballista_core::serde::protobuf::{
    ExecutorRegistration, ExecutorStatus, ExecutorStoppedParams, HeartBeatParams, RegisterExecutorParams,
};
use ballista_executor::executor_process::{ExecutorProcessConfig, structure_executor_metadata};
use ballista_executor::flight_service::BallistaFlightService;
use serac_core::Result;
use serac_core::cluster::Access;
use serac_sql::Engine;
use tokio::runtime::Builder;
use tonic::Code;
use tonic::service::Routes;
use uuid::Uuid;

use super::guard::{GuardedPort, Scheduler, refused_by, scheduler_client, scheduler_endpoint};
use super::performer::{Performer, STACK_BYTES};
use super::tasks::Tasks;
use super::{HEARTBEAT_SECONDS, MESSAGE_BYTES, failed};
use crate::ExecutorOptions;
use crate::job::Executor;

/// A piece uses all threads, and every further piece would search the target once more.
const SLOTS: u32 = 1;
const HEARTBEAT: Duration = Duration::from_secs(HEARTBEAT_SECONDS);
const LONGEST_FAREWELL: Duration = Duration::from_secs(5);

/// Serves until it is told to stop, or the scheduler gives it up.
pub async fn execute(engine: Engine, options: ExecutorOptions) -> Result<()> {
    let ExecutorOptions { cluster, listen, host, on_piece, stop } = options;
    let port = GuardedPort::bind(listen, &cluster.secret).await?;
    let registration = registration(host, port.number);
    let mut scheduler = scheduler_client(scheduler_endpoint(&cluster)?.connect_lazy());

    let cannot_start = |cause: std::io::Error| failed("cannot start the executor", cause);
    let answers = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir();
    let answers = answers.map_err(cannot_start)?;
    let folder = answers.path().to_string_lossy().into_owned();
    let mut builder = Builder::new_multi_thread();
    builder.enable_all().worker_threads(engine.resources().threads).thread_stack_size(STACK_BYTES / 16);
    let runtime = builder.build().map_err(cannot_start)?;
    let performer = Performer { executor: Executor::new(engine), runtime: runtime.handle().clone(), on_piece };
    let tasks = Tasks::new(registration.clone(), &folder, performer, scheduler.clone());
    let given_up = tasks.given_up.clone();

    let bytes = MESSAGE_BYTES as usize;
    let pieces = ExecutorGrpcServer::new(tasks).max_decoding_message_size(bytes);
    let flight = FlightServiceServer::new(BallistaFlightService::new(folder)).max_encoding_message_size(bytes);
    let outcome = tokio::select! {
        served = port.serve(Routes::new(pieces).add_service(flight).into_axum_router()) => served,
        refused = belong(&cluster, scheduler.clone(), &registration) => refused,
        () = given_up.cancelled() => Err(failed("the executor has stopped", "the scheduler gave it up")),
        () = stop.cancelled() => {
            let farewell = ExecutorStoppedParams { executor_id: registration.id.clone(), reason: "a signal".into() };
            // Unheard, it is missed after the scheduler's timeout.
            _ = tokio::time::timeout(LONGEST_FAREWELL, scheduler.executor_stopped(farewell)).await;
            Ok(())
        }
    };
    runtime.shutdown_background();
    outcome
}

fn registration(host: String, port: u16) -> ExecutorRegistration {
    let config = ExecutorProcessConfig { external_host: Some(host), port, grpc_port: port, ..Default::default() };
    structure_executor_metadata(&Uuid::new_v4().to_string(), &Arc::new(config), SLOTS)
}

/// Waits for the scheduler, joins it, and shows that it is alive until it is refused.
async fn belong(cluster: &Access, mut scheduler: Scheduler, registration: &ExecutorRegistration) -> Result<()> {
    let endpoint = scheduler_endpoint(cluster)?;
    while endpoint.connect().await.is_err() {
        tokio::time::sleep(HEARTBEAT / 2).await;
    }
    let joined = scheduler.register_executor(RegisterExecutorParams { metadata: Some(registration.clone()) }).await;
    joined.map_err(|status| match status.code() {
        Code::Unauthenticated => refused_by(&cluster.scheduler),
        _ => failed(format!("cannot join the cluster at {}", cluster.scheduler), status.message()),
    })?;
    let heartbeat = HeartBeatParams {
        executor_id: registration.id.clone(),
        metrics: Vec::new(),
        status: Some(ExecutorStatus { status: Some(Status::Active(String::new())) }),
        // With this a scheduler that was restarted takes it in again.
        metadata: Some(registration.clone()),
    };
    loop {
        let answer = scheduler.heart_beat_from_executor(heartbeat.clone()).await;
        if answer.is_err_and(|status| status.code() == Code::Unauthenticated) {
            return Err(refused_by(&cluster.scheduler));
        }
        tokio::time::sleep(HEARTBEAT).await;
    }
}
