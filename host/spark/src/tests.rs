//! Runs the sqllogictest files in `tests`. Their queries read only `VALUES` and `range`.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::physical_plan::collect;
use serac_core::names::Case;
use sqllogictest::{AsyncDB, DBOutput, DefaultColumnType, Runner};

use crate::ast::Statement;
use crate::{Analyzer, Error, Result, Sql, display, session_state};

struct Dialect;

async fn rows_of(sql: &Sql) -> Result<Vec<Vec<String>>> {
    let state = Arc::new(session_state(Arc::default(), 2));
    let mut analyzer = Analyzer::new(state.clone(), Case::Insensitive, chrono::Utc::now());
    let mut survey = analyzer.survey(sql)?;
    for factor in std::mem::take(&mut survey.factors) {
        assert_eq!(factor.name, ["range"]);
        let arguments = factor.arguments.unwrap().into_iter().map(|argument| analyzer.argument(argument));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let numbers = analyzer.range(&arguments)?;
        analyzer.add_relation(factor.at, numbers);
    }
    let Statement::Query(query) = analyzer.bind(sql, survey)? else { panic!("this is no query") };
    let plan = analyzer.query(*query)?;
    let mut rows = Vec::new();
    for batch in collect(state.create_physical_plan(&plan).await?, state.task_ctx()).await? {
        let mut columns = Vec::new();
        for (values, planned) in batch.columns().iter().zip(plan.schema().fields()) {
            let field = planned.as_ref().clone().with_data_type(values.data_type().clone());
            columns.push(display::text(values, &field)?);
        }
        for row in 0..batch.num_rows() {
            let cells = columns.iter().map(|column| match column.iter().nth(row).flatten() {
                None => "NULL",
                Some("") => "(empty)",
                Some(text) => text,
            });
            rows.push(cells.map(String::from).collect());
        }
    }
    Ok(rows)
}

#[async_trait]
impl AsyncDB for Dialect {
    type Error = Error;
    type ColumnType = DefaultColumnType;

    async fn run(&mut self, text: &str) -> Result<DBOutput<DefaultColumnType>> {
        let sql = Sql::single(text)?;
        let rows = rows_of(&sql).await.map_err(|error| sql.point_at(error))?;
        Ok(DBOutput::Rows { types: vec![DefaultColumnType::Any; rows.first().map_or(0, Vec::len)], rows })
    }

    async fn shutdown(&mut self) {}
}

/// Cargo runs tests in their crate's folder. A path that is compiled in goes stale if clones share a build folder.
fn folder() -> &'static Path {
    Path::new("tests")
}

async fn run_file(name: &str) {
    let mut runner = Runner::new(|| async { Ok(Dialect) });
    let mut failures = Vec::new();
    for record in sqllogictest::parse_file(folder().join(name).with_extension("slt")).unwrap() {
        failures.extend(runner.run_async(record).await.err().map(|failure| failure.display(false).to_string()));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

macro_rules! files {
    ($($name:ident),*) => {
        $(
            #[tokio::test(flavor = "multi_thread")]
            async fn $name() {
                run_file(stringify!($name)).await;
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

files!(expressions, types);
