use std::time::Instant;

use futures::TryStreamExt;
use serac_core::{Error, ErrorKind, Result};
use serac_server::SqlAnswer;
use serac_server::protocol::{RESULT_BYTES, RESULT_ROWS, SqlJob};
use serac_spark::{Sql, display, type_name};
use serac_sql::{Outcome, Rows, Session};
use serde_json::value::RawValue;

use crate::worker::Worker;

impl Worker {
    /// Stops at the first statement that fails. A syntax error or a forbidden statement stops it before the first.
    pub async fn sql(&self, job: SqlJob) -> Result<SqlAnswer> {
        let started = Instant::now();
        let statements = Sql::script(&job.sql, &job.parameters.into())?;
        for statement in &statements {
            if !statement.only_reads()? && !job.may_write {
                return Err(Error::new(ErrorKind::Forbidden, "this token may only read, and a statement here writes"));
            }
        }
        let mut session = Session::starting_in(&self.engine, job.catalog, job.namespace);
        let mut answer = SqlAnswer::default();
        let mut notices = Vec::new();
        let count = statements.len();
        for (statement, number) in statements.iter().zip(1..) {
            let meter = self.new_meter();
            let execute = async {
                Ok::<_, Error>(match session.execute(statement, &meter).await? {
                    Outcome::Rows(rows) if number == count => collect(rows, job.max_rows).await?,
                    Outcome::Rows(rows) => {
                        rows.batches.try_fold(SqlAnswer::default(), async |none, _| Ok(none)).await?
                    }
                    Outcome::Changed(rows) => {
                        self.count_rows(&rows, true);
                        SqlAnswer { changed: Some(rows), ..SqlAnswer::default() }
                    }
                    Outcome::Done => SqlAnswer::default(),
                })
            };
            let placed =
                |error: Error| if count > 1 { error.context(format!("statement {number} of {count}")) } else { error };
            answer = execute.await.map_err(placed)?;
            notices.extend(meter.notices());
        }
        Ok(SqlAnswer { notices, milliseconds: started.elapsed().as_millis() as u64, ..answer })
    }
}

/// With `max_rows`, a result that is too large is cut. Without, it is refused.
async fn collect(Rows { schema, mut batches }: Rows, max_rows: Option<usize>) -> Result<SqlAnswer> {
    let mut answer = SqlAnswer {
        columns: schema.fields().iter().map(|field| field.name().clone()).collect(),
        types: schema.fields().iter().map(|field| type_name(field)).collect(),
        ..SqlAnswer::default()
    };
    let most = max_rows.unwrap_or(RESULT_ROWS);
    let mut bytes = 0;
    while let Some(batch) = batches.try_next().await? {
        let wanted = batch.num_rows().min(most + 1 - answer.rows.len());
        for row in display::json_arrays(&batch.slice(0, wanted))? {
            bytes += row.len();
            if answer.rows.len() == most || bytes > RESULT_BYTES {
                return max_rows.map(|_| SqlAnswer { truncated: true, ..answer }).ok_or_else(too_large);
            }
            answer
                .rows
                .push(RawValue::from_string(row).map_err(|error| Error::new(ErrorKind::Internal, error.to_string()))?);
        }
    }
    Ok(answer)
}

fn too_large() -> Error {
    let rows = RESULT_ROWS;
    let mebibytes = RESULT_BYTES >> 20;
    Error::new(
        ErrorKind::Limit,
        format!("the result has more than {rows} rows or {mebibytes} MiB; add a LIMIT, or set `max_rows`"),
    )
}
