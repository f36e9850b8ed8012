//! Runs the sqllogictest files beside it. Those in `recorded` hold Spark's own answers, and `scripts/oracle` writes them.

mod support;

use std::path::Path;

use async_trait::async_trait;
use serac_core::ErrorKind;
use serac_spark::{Error, Result};
use sqllogictest::{AsyncDB, DBOutput, DefaultColumnType, Runner};

type Outcome = Result<(), Box<dyn std::error::Error>>;

struct Dialect {
    session: support::Session,
    /// Whether a result's first row is its types.
    shows_types: bool,
}

/// The format knows no line break in a value, and takes all runs of spaces for one.
fn cell(text: Option<String>) -> String {
    match text.as_deref() {
        None => "NULL".into(),
        Some("") => "(empty)".into(),
        Some(text) => {
            text.chars().map(|c| if c.is_whitespace() || c.is_control() { visible(c) } else { c.into() }).collect()
        }
    }
}

fn visible(c: char) -> String {
    if c == ' ' { "·".into() } else { format!("<{:x}>", c as u32) }
}

#[async_trait]
impl AsyncDB for Dialect {
    type Error = Error;
    type ColumnType = DefaultColumnType;

    async fn run(&mut self, text: &str) -> Result<DBOutput<DefaultColumnType>> {
        let answer = self.session.answer(text).await;
        // A recorded failure has no message to match, so a fault of Serac's own would pass for it.
        assert!(!answer.as_ref().is_err_and(|error| error.kind == ErrorKind::Internal), "{text}: {answer:?}");
        let (types, rows) = answer?;
        // Spark quotes no member's name.
        let heading = self.shows_types.then(|| vec![format!("! {}", types.join(" | ").replace('`', ""))]);
        let rows = heading.into_iter().chain(rows.into_iter().map(|row| row.into_iter().map(cell).collect())).collect();
        Ok(DBOutput::Rows { types: vec![DefaultColumnType::Any; types.len()], rows })
    }

    async fn shutdown(&mut self) {}
}

/// Cargo runs tests in their crate's folder. A path that is compiled in goes stale if clones share a build folder.
async fn run_folder(folder: &str, shows_types: bool) -> Outcome {
    let entries = std::fs::read_dir(Path::new("tests").join(folder))?.collect::<Result<Vec<_>, _>>()?;
    let paths = entries.iter().map(|entry| entry.path());
    let files: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "slt")).collect();
    assert!(!files.is_empty());
    let mut failures = Vec::new();
    for file in files {
        let mut runner = Runner::new(|| async { Ok(Dialect { session: support::Session::default(), shows_types }) });
        for record in sqllogictest::parse_file(file)? {
            failures.extend(runner.run_async(record).await.err().map(|failure| failure.display(false).to_string()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn answers_are_sparks() -> Outcome {
    run_folder("recorded", true).await
}

#[tokio::test(flavor = "multi_thread")]
async fn messages_and_extensions_are_as_written() -> Outcome {
    run_folder(".", false).await
}
