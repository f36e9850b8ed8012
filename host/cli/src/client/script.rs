//! A server's answer to a script, read as it comes.

use std::collections::VecDeque;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::buffer::Buffer;
use arrow::ipc::reader::StreamDecoder;
use futures::{StreamExt, TryStreamExt, stream};
use reqwest::Method;
use reqwest::header::ACCEPT;
use reqwest::multipart::{Form, Part};
use serac_core::results::ResultFormat;
use serac_core::{Error, ErrorKind, Result};
use serac_server::{SCRIPT_MEDIA_TYPE, ScriptEvent, StatementOutcome, StatementStatus};
use serac_sql::{InputFiles, Rows};
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use tokio::sync::Mutex;
use tokio_util::io::StreamReader;

use super::Connection;
use super::push::content;

/// For each statement in turn, take its [`rows`](Self::rows) or its [`bytes`](Self::bytes), and then its [`outcome`](Self::outcome).
pub struct ScriptAnswer(Arc<Mutex<Reader>>);

struct Reader {
    body: Pin<Box<dyn AsyncBufRead + Send>>,
    /// The event that has ended the present statement's rows.
    after_rows: Option<ScriptEvent>,
    decoder: StreamDecoder,
    decoded: VecDeque<RecordBatch>,
}

fn cut_short(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::UnknownOutcome, format!("the server's answer was cut short: {cause}"))
}

fn parts(request: &Value, inputs: &InputFiles) -> Result<Form> {
    let part = |path: &Path| content(path, path).map(|(body, size)| Part::stream_with_length(body, size));
    let mut form = Form::new().text("request", request.to_string());
    if let Some(path) = &inputs.parameters {
        form = form.part("parameters", part(path)?);
    }
    for (name, path) in &inputs.data {
        form = form.part("data", part(path)?.file_name(name.clone()));
    }
    Ok(form)
}

impl Connection {
    pub async fn start_script(
        &self,
        request: Value,
        inputs: &InputFiles,
        rows: ResultFormat,
        key: Option<&str>,
    ) -> Result<ScriptAnswer> {
        let accepted = format!("{SCRIPT_MEDIA_TYPE}; rows={}", rows.name());
        let post = self.request(Method::POST, "/sql", key).header(ACCEPT, accepted);
        let request =
            if inputs.is_empty() { post.body(request.to_string()) } else { post.multipart(parts(&request, inputs)?) };
        let chunks = self.answer(request).await?.bytes_stream().map_err(std::io::Error::other);
        let body = Box::pin(StreamReader::new(chunks));
        let reader = Reader { body, after_rows: None, decoder: StreamDecoder::new(), decoded: VecDeque::new() };
        Ok(ScriptAnswer(Arc::new(reader.into())))
    }
}

impl ScriptAnswer {
    /// `None` if the statement gives none.
    pub async fn rows(&self) -> Result<Option<Rows>> {
        let mut reader = self.0.lock().await;
        reader.decoder = StreamDecoder::new();
        reader.decoded.clear();
        while reader.decoder.schema().is_none() && reader.decode_more().await? {}
        let Some(schema) = reader.decoder.schema() else { return Ok(None) };
        let next = async |reader: Arc<Mutex<Reader>>| {
            let batch = reader.lock().await.next_batch().await?;
            Ok(batch.map(|batch| (batch, reader)))
        };
        Ok(Some(Rows { schema, batches: stream::try_unfold(self.0.clone(), next).boxed() }))
    }

    /// The next of the statement's rows as they were sent.
    pub async fn bytes(&self) -> Result<Option<Buffer>> {
        self.0.lock().await.next_bytes().await
    }

    pub async fn has_unread_rows(&self) -> bool {
        self.0.lock().await.after_rows.is_none()
    }

    /// `None` after the last statement. Rows that were left unread are passed over.
    pub async fn outcome(&self) -> Result<Option<StatementOutcome>> {
        let mut reader = self.0.lock().await;
        while reader.next_bytes().await?.is_some() {}
        match reader.after_rows.take() {
            Some(ScriptEvent::Statement(outcome)) => Ok(Some(*outcome)),
            Some(ScriptEvent::End(Some(failure))) => Err(failure.into()),
            _ => Ok(None),
        }
    }
}

impl Reader {
    async fn next_event(&mut self) -> Result<ScriptEvent> {
        let mut line = Vec::new();
        self.body.read_until(b'\n', &mut line).await.map_err(cut_short)?;
        serde_json::from_slice(&line).map_err(cut_short)
    }

    /// Of the present statement's rows.
    async fn next_bytes(&mut self) -> Result<Option<Buffer>> {
        if self.after_rows.is_some() {
            return Ok(None);
        }
        match self.next_event().await? {
            ScriptEvent::Rows(count) => {
                let mut bytes = vec![0; count];
                self.body.read_exact(&mut bytes).await.map_err(cut_short)?;
                Ok(Some(bytes.into()))
            }
            other => {
                self.after_rows = Some(other);
                Ok(None)
            }
        }
    }

    /// `false` at the end of the rows.
    async fn decode_more(&mut self) -> Result<bool> {
        let Some(mut bytes) = self.next_bytes().await? else { return Ok(false) };
        while !bytes.is_empty() {
            self.decoded.extend(self.decoder.decode(&mut bytes)?);
        }
        Ok(true)
    }

    /// The rows of a query that fails end with its error, so that they are not closed as if they were whole.
    async fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        while self.decoded.is_empty() && self.decode_more().await? {}
        let has_failed = |event: &ScriptEvent| match event {
            ScriptEvent::Statement(outcome) => {
                matches!(outcome.status, StatementStatus::Failed | StatementStatus::Unknown)
            }
            _ => true,
        };
        if !self.decoded.is_empty() || !self.after_rows.as_ref().is_some_and(has_failed) {
            return Ok(self.decoded.pop_front());
        }
        match self.next_event().await? {
            ScriptEvent::End(Some(failure)) => Err(failure.into()),
            _ => Err(cut_short("it gives no cause for a failure")),
        }
    }
}
