//! Running a script, and telling the server of each statement as it begins and ends.

use std::sync::Arc;
use std::time::Instant;

use futures::TryStreamExt;
use serac_core::{Error, ErrorKind, Result, WriteKey};
use serac_merge::Meter;
use serac_server::protocol::{
    AnswerForm, EARLIER_RESULT_BYTES, EARLIER_RESULT_ROWS, KeyedWrite, Message, RESULT_BYTES, RESULT_ROWS, SqlJob,
};
use serac_server::{ResultRows, SqlAnswer, StatementOutcome, StatementStatus};
use serac_spark::ast::Statement;
use serac_spark::{Sql, display, type_name};
use serac_sql::{InputFiles, Outcome, Rows, Session};
use serde_json::value::RawValue;

use crate::worker::{Worker, send, send_rows};

struct Script<'a> {
    worker: &'a Worker,
    job: &'a SqlJob,
    session: Session,
    key: Option<WriteKey>,
    /// What is left for the rows of queries before the last statement.
    earlier_bytes: usize,
}

impl Worker {
    pub async fn sql(&self, job: SqlJob) -> Result<()> {
        let answer = self.run_script(&job).await?;
        if job.form == AnswerForm::Document {
            send_rows(&serde_json::to_vec(&answer).map_err(Error::internal)?);
        }
        Ok(())
    }

    /// Stops at the first statement that fails. A syntax error or a forbidden statement stops it before the first.
    pub async fn run_script(&self, job: &SqlJob) -> Result<SqlAnswer> {
        let started = Instant::now();
        let inputs = InputFiles { data: job.data.clone(), parameters: job.typed_parameters.clone() };
        let request = (&job.sql, &job.parameters, &job.catalog, &job.namespace);
        let key = inputs.write_key(job.key.as_deref(), &request).await?;
        key.iter().zip(&job.earlier).try_for_each(|(key, earlier)| key.check_repeats(&earlier.request))?;
        let mut session = Session::starting_in(&self.engine, job.catalog.clone(), job.namespace.clone());
        let statements = session.prepare(&job.sql, &job.parameters.clone().into(), &inputs).await?;
        let mut script = Script { worker: self, job, session, key, earlier_bytes: EARLIER_RESULT_BYTES };
        script.check(&statements)?;

        let mut outcomes = Vec::new();
        let count = statements.len();
        for (statement, number) in statements.iter().zip(1..) {
            let placed =
                |error: Error| if count > 1 { error.context(format!("statement {number} of {count}")) } else { error };
            outcomes.push(script.run(statement, number, number == count).await.map_err(placed)?);
        }
        let last = outcomes.last_mut();
        let changed = last.as_ref().and_then(|last| last.changed);
        let ResultRows { columns, types, rows, truncated } =
            last.and_then(|last| last.result.take()).unwrap_or_default();
        Ok(SqlAnswer {
            columns,
            types,
            rows,
            truncated,
            changed,
            notices: outcomes.iter().flat_map(|outcome| outcome.notices.clone()).collect(),
            milliseconds: started.elapsed().as_millis() as u64,
            catalog: script.session.catalog().into(),
            namespace: script.session.namespace().into(),
            statements: outcomes,
        })
    }
}

impl Script<'_> {
    fn outcome(&self, statement: &Sql, number: usize, status: StatementStatus) -> StatementOutcome {
        StatementOutcome {
            number,
            line: statement.line(),
            status,
            catalog: self.session.catalog().into(),
            namespace: self.session.namespace().into(),
            ..StatementOutcome::default()
        }
    }

    fn check(&self, statements: &[Sql]) -> Result<()> {
        for (statement, number) in statements.iter().zip(1..) {
            let refusal = match statement.only_reads() {
                Ok(only_reads) if only_reads || self.job.may_write => continue,
                Ok(_) => Error::new(ErrorKind::Forbidden, "this token may only read, and a statement here writes"),
                Err(error) => error.into(),
            };
            send(&Message::Ended(self.outcome(statement, number, StatementStatus::Failed).into()));
            return Err(refusal);
        }
        Ok(())
    }

    async fn run(&mut self, statement: &Sql, number: usize, is_last: bool) -> Result<StatementOutcome> {
        if let Some(earlier) = self.job.earlier.iter().find(|earlier| earlier.number == number) {
            let committed = self.outcome(statement, number, StatementStatus::Committed);
            let outcome = StatementOutcome { changed: earlier.changed, repeated: true, ..committed };
            send(&Message::Ended(outcome.clone().into()));
            return Ok(outcome);
        }
        let writes = !statement.only_reads()?;
        let if_cut_off = if writes { StatementStatus::Unknown } else { StatementStatus::Failed };
        let mut outcome = self.outcome(statement, number, if_cut_off);
        send(&Message::Begun(outcome.clone().into()));

        let meter = self.worker.new_meter();
        let done = self.execute(statement, is_last, &mut outcome, &meter).await;
        outcome.status = match &done {
            Ok(()) if writes => StatementStatus::Committed,
            Ok(()) => StatementStatus::Done,
            Err(error) if error.kind == ErrorKind::UnknownOutcome => StatementStatus::Unknown,
            Err(_) => StatementStatus::Failed,
        };
        if is_last && done.is_ok() && is_forgotten_unused(statement) {
            meter.notice("a setting, a temporary view or a function lasts only until the end of its request");
        }
        outcome.notices = [meter.notices(), meter.function_output()].concat();
        outcome.repeated = meter.is_repeated();
        outcome.catalog = self.session.catalog().into();
        outcome.namespace = self.session.namespace().into();
        if let Some(key) = self.key.as_ref().filter(|_| outcome.status == StatementStatus::Committed) {
            self.worker
                .report_commit(KeyedWrite { request: key.request.clone(), number, changed: outcome.changed })
                .await;
        }
        // The last rows are large, and go in the answer alone.
        let last_rows = outcome.result.take_if(|_| is_last);
        send(&Message::Ended(outcome.clone().into()));
        done.map(|()| StatementOutcome { result: last_rows.or(outcome.result), ..outcome })
    }

    async fn execute(
        &mut self,
        statement: &Sql,
        is_last: bool,
        outcome: &mut StatementOutcome,
        meter: &Arc<Meter>,
    ) -> Result<()> {
        if let Some(written) = component_named_by(statement) {
            self.session.offer(self.worker.ask_for_component(&written).await?);
        }
        let key = self.key.as_ref().map(|key| key.of_statement(outcome.number));
        match self.session.execute_once(statement, key, meter).await? {
            Outcome::Rows(rows) => outcome.result = self.deliver(rows, is_last).await?,
            Outcome::Changed(rows) => {
                outcome.changed = Some(rows);
                if !meter.is_repeated() {
                    self.worker.count_rows(&rows, true);
                }
            }
            Outcome::Done => {}
        }
        Ok(())
    }

    /// Returns the rows that go in a document.
    async fn deliver(&mut self, mut rows: Rows, is_last: bool) -> Result<Option<ResultRows>> {
        let format = match self.job.form {
            AnswerForm::Script(format) => format,
            AnswerForm::File(format) if is_last => format,
            AnswerForm::Document if is_last => {
                let first =
                    first_rows(&mut rows, self.job.max_rows.unwrap_or(RESULT_ROWS), &mut { RESULT_BYTES }).await?;
                return if first.truncated && self.job.max_rows.is_none() { Err(too_large()) } else { Ok(Some(first)) };
            }
            form => {
                let first = first_rows(&mut rows, EARLIER_RESULT_ROWS, &mut self.earlier_bytes).await?;
                // A later row may fail, and that must stop the script.
                while rows.batches.try_next().await?.is_some() {}
                return Ok(Some(first).filter(|_| form == AnswerForm::Document));
            }
        };
        let mut chunks = rows.encoded(format, self.worker.threads).await?;
        while let Some(chunk) = chunks.try_next().await? {
            send_rows(&chunk);
        }
        // Some formats have no bytes for no rows, and the server must still know that there was a result.
        send_rows(&[]);
        Ok(None)
    }
}

fn component_named_by(statement: &Sql) -> Option<String> {
    if let Ok(Statement::CreateComponentFunction(create)) = statement.statement() {
        Some(create.component)
    } else {
        None
    }
}

fn is_forgotten_unused(statement: &Sql) -> bool {
    match statement.statement() {
        Ok(Statement::CreateView(view)) => view.is_temporary,
        Ok(Statement::CreateComponentFunction(function)) => function.is_temporary,
        other => matches!(other, Ok(Statement::Set { value: Some(_), .. } | Statement::CreateFunction(_))),
    }
}

async fn first_rows(rows: &mut Rows, most: usize, bytes_left: &mut usize) -> Result<ResultRows> {
    let mut first = ResultRows {
        columns: rows.schema.fields().iter().map(|field| field.name().clone()).collect(),
        types: rows.schema.fields().iter().map(|field| type_name(field)).collect(),
        ..ResultRows::default()
    };
    while let Some(batch) = rows.batches.try_next().await? {
        let wanted = batch.num_rows().min(most + 1 - first.rows.len());
        for row in display::json_arrays(&batch.slice(0, wanted))? {
            if first.rows.len() == most || row.len() > *bytes_left {
                return Ok(ResultRows { truncated: true, ..first });
            }
            *bytes_left -= row.len();
            first.rows.push(RawValue::from_string(row).map_err(Error::internal)?);
        }
    }
    Ok(first)
}

fn too_large() -> Error {
    let rows = RESULT_ROWS;
    let mebibytes = RESULT_BYTES >> 20;
    let message = format!(
        "the result has more than {rows} rows or {mebibytes} MiB; add a LIMIT, set `max_rows`, \
         or ask for a streamed format by `Accept`"
    );
    Error::new(ErrorKind::Limit, message)
}
