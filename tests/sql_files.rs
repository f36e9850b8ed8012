//! Runs the sqllogictest files in `sql`, each on a lake of its own.

use std::sync::Arc;

use async_trait::async_trait;
use serac_engine::{Error, Session};
use sqllogictest::{AsyncDB, DBOutput, DefaultColumnType, Runner};

use crate::support::{Lake, execute, repository};

struct Database(Session);

#[async_trait]
impl AsyncDB for Database {
    type Error = Error;
    type ColumnType = DefaultColumnType;

    async fn run(&mut self, sql: &str) -> Result<DBOutput<DefaultColumnType>, Error> {
        let mut rows = execute(&mut self.0, sql, &Arc::default()).await?;
        rows.iter_mut().flatten().filter(|cell| cell.is_empty()).for_each(|cell| *cell = "(empty)".into());
        Ok(DBOutput::Rows { types: vec![DefaultColumnType::Any; rows.first().map_or(0, Vec::len)], rows })
    }

    async fn shutdown(&mut self) {}
}

#[tokio::test(flavor = "multi_thread")]
async fn every_file_gives_its_results() {
    let files: Vec<_> =
        std::fs::read_dir(repository().join("tests/sql")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    let mut failures = Vec::new();
    for file in files {
        let lake = Lake::new();
        let mut runner = Runner::new(|| async { Ok(Database(Session::new(&lake.engine))) });
        for record in sqllogictest::parse_file(&file).unwrap() {
            failures.extend(runner.run_async(record).await.err().map(|failure| failure.display(false).to_string()));
        }
    }
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
}
