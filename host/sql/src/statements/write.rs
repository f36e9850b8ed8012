//! A write that no task tracks.

use serac_core::ErrorKind;
use serac_core::report::RowCounts;
use serac_lake::spec::MAIN_BRANCH;
use serac_merge::{Committer, Job, Step, Target};
use serac_spark::ast::Load;
use serac_spark::{Result, Sql};

use crate::binder::Binder;
use crate::planner;
use crate::scope::Scope;

/// `None` if there was nothing to do.
pub(super) async fn write(scope: &Scope, sql: &Sql) -> Result<Option<RowCounts>> {
    let plan = || async { planner::plan(&mut Binder::new(scope), sql).await };
    let done = Committer::default().write(scope, plan, |_| Ok(())).await?;
    Ok(done.map(|done| done.result.counts))
}

pub async fn load(scope: &Scope, name: &[String], load: &Load) -> Result<RowCounts> {
    let plan = || async {
        let step = planner::load_files(scope, load)?;
        let target = match Binder::new(scope).target(name).await {
            Ok((table, branch)) => Target { table, branch, is_altered: false },
            Err(error) if error.kind == ErrorKind::NotFound && load.creates_table => {
                let schema = serac_ingest::infer_schema(&step.files, &step.options)?;
                let table = planner::draft(
                    scope,
                    name,
                    schema.fields().iter().map(|field| field.as_ref().clone().with_nullable(true)).collect(),
                    true,
                );
                Target { table: table.await?, branch: MAIN_BRANCH.into(), is_altered: true }
            }
            Err(error) => return Err(error),
        };
        Ok(Some(Job::new(target, vec![Step::Load(step)])))
    };
    let done = Committer::default().write(scope, plan, |_| Ok(())).await?;
    Ok(done.map(|done| done.result.counts).unwrap_or_default())
}
