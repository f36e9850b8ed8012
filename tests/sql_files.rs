//! Runs the sqllogictest files in `sql`, each on a lake of its own.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serac_core::Error;
use serac_sql::Session;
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

fn folder() -> PathBuf {
    repository().join("tests/sql")
}

/// Planning a deep expression needs more stack than a test's own thread has. The binary starts a thread too.
const STACK_BYTES: usize = 64 << 20;

fn run_on_a_large_stack(name: &'static str) {
    let run = move || tokio::runtime::Runtime::new().unwrap().block_on(run_file(name));
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run).unwrap().join().unwrap();
}

async fn run_file(name: &str) {
    let lake = Lake::new();
    let mut runner = Runner::new(|| async { Ok(Database(Session::new(&lake.engine))) });
    let mut failures = Vec::new();
    for record in sqllogictest::parse_file(folder().join(name).with_extension("slt")).unwrap() {
        failures.extend(runner.run_async(record).await.err().map(|failure| failure.display(false).to_string()));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

macro_rules! files {
    ($($name:ident),*) => {
        $(
            #[test]
            fn $name() {
                run_on_a_large_stack(stringify!($name));
            }
        )*

        #[test]
        fn each_file_has_a_test() {
            let paths = std::fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path());
            let mut names: Vec<_> = paths.map(|path| path.file_stem().unwrap().to_owned()).collect();
            names.sort();
            assert_eq!(names, [$(stringify!($name)),*]);
        }
    };
}

files!(
    change_feed,
    defaults,
    evolution,
    merge,
    merge_subqueries,
    metadata_tables,
    optimizer,
    procedures,
    queries,
    spark_types,
    stored_views,
    tables,
    temporary,
    writes
);
