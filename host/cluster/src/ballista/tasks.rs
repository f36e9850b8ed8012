//! What the scheduler asks of an executor: to run Ballista's tasks, each of which is a piece, to cancel and to forget them.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use async_trait::async_trait;
use ballista_core::error::BallistaError;
use ballista_core::extension::SessionConfigHelperExt;
use ballista_core::serde::protobuf::executor_grpc_server::ExecutorGrpc;
use ballista_core::serde::protobuf::{
    CancelTasksParams, CancelTasksResult, ExecutorRegistration, LaunchMultiTaskParams, LaunchMultiTaskResult,
    LaunchTaskParams, LaunchTaskResult, MultiTaskDefinition, RemoveJobDataParams, RemoveJobDataResult,
    ShuffleWritePartition, StopExecutorParams, StopExecutorResult, SuccessfulTask, TaskId, TaskStatus,
    UpdateTaskStatusParams, task_status,
};
use ballista_core::serde::scheduler::PartitionId;
use ballista_core::utils::default_config_producer;
use ballista_core::{JobId, RuntimeProducer};
use ballista_executor::execution_engine::{DefaultExecutionEngine, ExecutionEngine};
use ballista_executor::executor::Executor;
use datafusion::execution::TaskContext;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion_proto::bytes::physical_plan_from_bytes_with_extension_codec;
use serac_core::Cancellation;
use tonic::{Request, Response, Status};

use super::HEARTBEAT_SECONDS;
use super::guard::Scheduler;
use super::performer::Performer;
use super::plan::Codec;

/// A scheduler that hears nothing for this many heartbeats has given the piece to another, or is gone.
const REPORT_TRIES: usize = 600;

#[derive(Clone)]
pub struct Tasks {
    executor: Arc<Executor>,
    codec: Arc<Codec>,
    scheduler: Scheduler,
    pub given_up: Cancellation,
}

type Answer<T> = Result<Response<T>, Status>;

fn now_millis() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

impl Tasks {
    /// Answers wait in `folder` until their coordinator fetches them.
    pub fn new(registration: ExecutorRegistration, folder: &str, performer: Performer, scheduler: Scheduler) -> Self {
        let runtime: RuntimeProducer = Arc::new(|_| RuntimeEnvBuilder::new().build_arc());
        Self {
            executor: Executor::new_basic(registration, folder, runtime, Arc::new(default_config_producer), 1).into(),
            codec: Codec { performer: Some(performer.into()), ..Codec::default() }.into(),
            scheduler,
            given_up: Cancellation::default(),
        }
    }

    async fn run(
        &self,
        stage: &MultiTaskDefinition,
        task: &TaskId,
    ) -> Result<Vec<ShuffleWritePartition>, BallistaError> {
        let config = self.executor.produce_config().update_from_key_value_pair(&stage.props);
        let context = TaskContext::default().with_session_config(config);
        let plan = physical_plan_from_bytes_with_extension_codec(&stage.plan, &context, &*self.codec)?;
        let partition = PartitionId {
            job_id: JobId::from(stage.job_id.clone()),
            stage_id: stage.stage_id as usize,
            partition_id: task.partition_id as usize,
        };
        let work = DefaultExecutionEngine::new().create_query_stage_exec(
            partition.job_id.clone(),
            partition.stage_id,
            partition.partition_id,
            plan,
            self.executor.work_dir(),
            context.session_config(),
        )?;
        self.executor.execute_query_stage(task.task_id as usize, partition, work, context.into()).await
    }

    async fn run_and_report(mut self, stage: Arc<MultiTaskDefinition>, task: TaskId) {
        let executor_id = self.executor.metadata.id.clone();
        let start_exec_time = now_millis();
        let outcome = match self.run(&stage, &task).await {
            Ok(partitions) => {
                task_status::Status::Successful(SuccessfulTask { executor_id: executor_id.clone(), partitions })
            }
            Err(error) => task_status::Status::Failed(error.into()),
        };
        let status = TaskStatus {
            task_id: task.task_id,
            job_id: stage.job_id.clone(),
            stage_id: stage.stage_id,
            stage_attempt_num: stage.stage_attempt_num,
            partition_id: task.partition_id,
            launch_time: stage.launch_time,
            start_exec_time,
            end_exec_time: now_millis(),
            metrics: Vec::new(),
            status: Some(outcome),
        };
        let report = UpdateTaskStatusParams { executor_id, task_status: vec![status] };
        for _ in 0..REPORT_TRIES {
            if self.scheduler.update_task_status(report.clone()).await.is_ok() {
                return;
            }
            tokio::time::sleep(Duration::from_secs(HEARTBEAT_SECONDS)).await;
        }
    }
}

#[async_trait]
impl ExecutorGrpc for Tasks {
    async fn launch_task(&self, _: Request<LaunchTaskParams>) -> Answer<LaunchTaskResult> {
        Err(Status::unimplemented("Serac's scheduler launches tasks together"))
    }

    async fn launch_multi_task(&self, request: Request<LaunchMultiTaskParams>) -> Answer<LaunchMultiTaskResult> {
        for stage in request.into_inner().multi_tasks.into_iter().map(Arc::new) {
            for task in &stage.task_ids {
                tokio::spawn(self.clone().run_and_report(stage.clone(), *task));
            }
        }
        Ok(Response::new(LaunchMultiTaskResult { success: true }))
    }

    async fn stop_executor(&self, request: Request<StopExecutorParams>) -> Answer<StopExecutorResult> {
        // The scheduler may mean one that had this port before.
        if request.get_ref().executor_id == self.executor.metadata.id {
            self.given_up.cancel();
        }
        Ok(Response::new(StopExecutorResult {}))
    }

    async fn cancel_tasks(&self, request: Request<CancelTasksParams>) -> Answer<CancelTasksResult> {
        let mut cancelled = true;
        for task in request.into_inner().task_infos {
            let job = JobId::from(task.job_id);
            let cancel = self.executor.cancel_task(
                task.task_id as usize,
                job,
                task.stage_id as usize,
                task.partition_id as usize,
            );
            cancelled &= cancel.await.is_ok();
        }
        Ok(Response::new(CancelTasksResult { cancelled }))
    }

    async fn remove_job_data(&self, request: Request<RemoveJobDataParams>) -> Answer<RemoveJobDataResult> {
        let RemoveJobDataParams { job_id, remove_stage_ids } = request.into_inner();
        if job_id.is_empty() || !job_id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return Err(Status::invalid_argument("that is no job's id"));
        }
        // A round has one stage, so only a whole job has anything to remove. This executor may have had no part in it.
        if remove_stage_ids.is_empty() {
            _ = tokio::fs::remove_dir_all(Path::new(self.executor.work_dir()).join(job_id)).await;
        }
        Ok(Response::new(RemoveJobDataResult {}))
    }
}
