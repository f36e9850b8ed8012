use std::path::Path;

use serac_core::{Error, Result};
use serac_spark::Variables;
use serac_sql::{Engine, Session};
use serac_task::{RunOptions, Workload};

use crate::backend::Script;
use crate::output::{Format, line};
use crate::{home, summary};

const TABLES: &str = "\
CREATE TABLE readings (station STRING, snow_cm INT, version BIGINT);
CREATE TABLE stations (station STRING, snow_cm INT, version BIGINT);
INSERT INTO readings VALUES ('North Col', 140, 1), ('Icefall', 85, 1);";

const WORKLOAD: &str = r#"name = "snow"

[[task]]
name = "keep_current"
track = { table = "readings" }
latest = { key = "station", by = "version" }
component = "builtin:upsert"
target = "stations"
on = ["station"]
config = { version_column = "version" }"#;

const MORE: &str = "\
INSERT INTO readings VALUES ('Icefall', 92, 2), ('Base Camp', 12, 1);
INSERT INTO readings VALUES ('Icefall', 97, 3), ('North Col', 0, 0);";

pub async fn run() -> Result<()> {
    let (engine, _scratch) = home::scratch()?;
    let mut session = Session::new(&engine);
    let workload = Workload::parse(WORKLOAD, Path::new(""))?;

    tell(
        "Two Iceberg tables, in a scratch lake. Readings are appended to one; the other is to hold each station's latest.",
        TABLES,
    )?;
    run_script(&mut session, TABLES).await?;
    tell(
        "A workload says how. Its row logic is a WebAssembly component, which runs in a sandbox. SQL's MERGE would do too.",
        WORKLOAD,
    )?;
    tell("The first run reads the whole source.", "")?;
    apply(&engine, &workload, &mut session).await?;

    tell("Two more commits arrive. Icefall reports twice, and North Col's reading is an old one.", MORE)?;
    run_script(&mut session, MORE).await?;
    tell("The next run reads only those commits.", "")?;
    apply(&engine, &workload, &mut session).await?;

    tell("Progress is stored in the target, in the same commit as the rows, so running again changes nothing.", "")?;
    apply(&engine, &workload, &mut session).await?;
    tell("To try it on tables of your own: `serac sql`, `serac load` and `serac run`.", "")
}

fn tell(words: &str, code: &str) -> Result<()> {
    let code: String = code.lines().map(|line| format!("\n    {line}").trim_end_matches(' ').to_string()).collect();
    line(format_args!("\n{words}\n{code}")).map(drop)
}

async fn apply(engine: &Engine, workload: &Workload, session: &mut Session) -> Result<()> {
    for task in workload.run(engine, &RunOptions::default(), &mut ()).await.tasks {
        line(summary::task(&task, false))?;
        task.error.map_or(Ok(()), |error| Err(Error::from(error)))?;
    }
    run_script(session, "SELECT * FROM stations ORDER BY station").await
}

async fn run_script(session: &mut Session, text: &str) -> Result<()> {
    Script::new(text, &Variables::default(), Format::Table).run_here(session).await
}
