//! The coordinator's way to the scheduler. Ballista's own client cannot cancel a job, and waits for ever for executors.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::{AsArray, RecordBatch};
use async_trait::async_trait;
use ballista_core::client::BallistaClient;
use ballista_core::extension::BallistaConfigGrpcEndpoint;
use ballista_core::serde::protobuf::execute_query_params::Query;
use ballista_core::serde::protobuf::execute_query_result::Result as Submission;
use ballista_core::serde::protobuf::job_status::Status;
use ballista_core::serde::protobuf::{CancelJobParams, ExecuteQueryParams, GetJobStatusParams, PartitionLocation};
use datafusion_proto::bytes::physical_plan_to_bytes_with_extension_codec;
use futures::TryStreamExt;
use reqwest::Method;
use serac_core::cluster::{Access, Secret};
use serac_core::{Error, ErrorKind, Hint, Result};
use serac_sql::Cluster;

use super::guard::{Scheduler, presenting, scheduler_client, scheduler_endpoint};
use super::http::{Http, unreachable};
use super::lease::HeldLease;
use super::plan::{Codec, RoundExec};
use super::{EXECUTORS_ROUTE, MESSAGE_BYTES, PATIENCE, failed};
use crate::job::{Coordinator, Lease, Transport};

const LONGEST_PAUSE: Duration = Duration::from_millis(200);

#[derive(Debug)]
struct Client {
    access: Access,
    http: Http,
}

/// Cancels its job unless that has ended.
struct Submitted {
    scheduler: Scheduler,
    id: String,
    has_ended: bool,
}

impl Drop for Submitted {
    fn drop(&mut self) {
        if !self.has_ended {
            let mut scheduler = self.scheduler.clone();
            let job_id = std::mem::take(&mut self.id);
            // A job that goes on wastes work, and commits nothing.
            tokio::spawn(async move { _ = scheduler.cancel_job(CancelJobParams { job_id }).await });
        }
    }
}

/// Nothing is sent until there is a job.
pub fn connect(access: &Access) -> Result<Arc<dyn Cluster>> {
    let client = Client { access: access.clone(), http: Http::new(access)? };
    Ok(Arc::new(Coordinator::new(Arc::new(client))))
}

impl Client {
    fn unreachable(&self, cause: impl std::error::Error + 'static) -> Error {
        unreachable(&self.access.scheduler, &cause)
    }

    async fn submit(&self, order: String, pieces: usize) -> Result<Submitted> {
        let channel = scheduler_endpoint(&self.access)?.connect().await;
        let mut scheduler = scheduler_client(channel.map_err(|cause| self.unreachable(cause))?);
        let plan = Arc::new(RoundExec::new(order.into(), pieces as u32, None));
        let query = Some(Query::PhysicalPlan(
            physical_plan_to_bytes_with_extension_codec(plan, &Codec::default())
                .map_err(serac_spark::Error::from)?
                .into(),
        ));
        let request = ExecuteQueryParams { query, session_id: "serac".into(), ..ExecuteQueryParams::default() };
        match scheduler.execute_query(request).await.map_err(|cause| self.unreachable(cause))?.into_inner().result {
            Some(Submission::Success(job)) => Ok(Submitted { scheduler, id: job.job_id, has_ended: false }),
            other => Err(failed("the scheduler refused a job", format!("{other:?}"))),
        }
    }

    async fn wait_for(&self, mut job: Submitted) -> Result<Vec<PartitionLocation>> {
        let started = Instant::now();
        loop {
            tokio::time::sleep((started.elapsed() / 20).min(LONGEST_PAUSE)).await;
            let answer = job.scheduler.get_job_status(GetJobStatusParams { job_id: job.id.clone() }).await;
            let status =
                answer.map_err(|cause| self.unreachable(cause))?.into_inner().status.and_then(|job| job.status);
            job.has_ended = matches!(status, Some(Status::Successful(_) | Status::Failed(_)));
            match status {
                Some(Status::Successful(done)) => return Ok(done.partition_location),
                Some(Status::Failed(failure)) => return Err(failed("the cluster gave up a job", failure.error)),
                // A job is unknown for a moment after it is submitted.
                None if started.elapsed() > PATIENCE => {
                    return Err(failed("the scheduler has lost a job", "it may have been restarted"));
                }
                _ if started.elapsed() > LONGEST_PAUSE => _ = self.executors().await?,
                _ => {}
            }
        }
    }
}

/// The index of a piece, and its answers.
async fn fetch(location: PartitionLocation, secret: &Secret) -> Result<(usize, Vec<String>)> {
    let lost = |cause: &dyn std::fmt::Display| failed("an executor did not give its answer", cause);
    let (executor, partition) = location.executor_meta.zip(location.partition_id).ok_or_else(|| lost(&"no address"))?;
    let piece = partition.partition_id as usize;
    let bytes = MESSAGE_BYTES as usize;
    let endpoint = Some(Arc::new(BallistaConfigGrpcEndpoint::new(presenting(secret))));
    let batches = async {
        let mut client =
            BallistaClient::try_new(&executor.host, executor.port as u16, bytes, false, endpoint, 1, 0, 0, 0).await?;
        let partition = partition.into();
        let file = location.file_id;
        let is_sorted = location.is_sort_shuffle;
        let batches = client.fetch_partition(&executor.id, &partition, file, is_sorted, false).await?;
        Ok::<Vec<RecordBatch>, ballista_core::error::BallistaError>(batches.try_collect().await?)
    };
    let batches = tokio::time::timeout(PATIENCE, batches).await.map_err(|cause| lost(&cause))?;
    let batches = batches.map_err(|cause| lost(&cause))?;
    let texts = batches.iter().flat_map(RecordBatch::columns).filter_map(|column| column.as_string_opt::<i64>());
    Ok((piece, texts.flatten().flatten().map(String::from).collect()))
}

#[async_trait]
impl Transport for Client {
    async fn executors(&self) -> Result<usize> {
        match self.http.text(self.http.request(Method::GET, EXECUTORS_ROUTE)).await?.parse() {
            Ok(0) => {
                let message = format!("the cluster at {} has no executor", self.access.scheduler);
                Err(Error::new(ErrorKind::Cluster, message).with_hint(Hint::StartExecutor))
            }
            Ok(count) => Ok(count),
            Err(_) => Err(self.http.not_a_scheduler()),
        }
    }

    async fn lease(&self) -> Result<Box<dyn Lease>> {
        Ok(Box::new(HeldLease::take(&self.http).await?))
    }

    async fn run(&self, order: String, pieces: usize) -> Result<Vec<String>> {
        let locations = self.wait_for(self.submit(order, pieces).await?).await?;
        let fetches = locations.into_iter().map(|location| fetch(location, &self.access.secret));
        let mut answers = futures::future::try_join_all(fetches).await?;
        answers.sort_by_key(|(piece, _)| *piece);
        // With one more or one less, rows would be doubled or lost.
        if !answers.iter().map(|(piece, texts)| (*piece, texts.len())).eq((0..pieces).map(|piece| (piece, 1))) {
            return Err(failed("the cluster gave up a job", "it has not one answer for each piece"));
        }
        Ok(answers.into_iter().flat_map(|(_, texts)| texts).collect())
    }
}
