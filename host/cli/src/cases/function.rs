//! A function's case is a query, which can call all of the component's functions.

use std::path::Path;
use std::sync::Arc;

use serac_core::Result;
use serac_core::spec::{Limits, parse_limits};
use serac_merge::Meter;
use serac_sandbox::RunLog;
use serac_spark::Sql;
use serac_sql::{ComponentFunction, Session};
use serac_task::limit_use;

use super::{Case, Verdict, usage};

pub(super) async fn run(
    case: &Case,
    query: &str,
    limits: &Limits,
    session: &mut Session,
    component: &Path,
) -> Result<Verdict> {
    let component = serac_task::component(&component.to_string_lossy(), Path::new(""))?;
    let code = session.engine().sandbox().compile_functions(&component, limits).await?;
    for signature in code.open(&RunLog::new(limits)).await?.signatures() {
        let function =
            ComponentFunction { component: component.clone(), export: signature.name.clone(), limits: limits.clone() };
        session.declare(signature.name.clone(), function);
    }

    let query = Sql::single(query)?;
    query.query().map_err(|error| query.point_at(error).context("case.toml: `query`"))?;
    let insert = Sql::single(&format!("INSERT INTO target\n{}", query.text()))?;
    let meter = Arc::<Meter>::default();
    let error = session.execute(&insert, &meter).await.err().map(|error| error.to_string());
    let problems = case.judge(session, error.as_deref()).await?;
    let mut remarks = if problems.is_empty() { Vec::new() } else { meter.function_output() };
    remarks.extend(meter.functions().iter().map(|used| usage(&limit_use(&used.log.usage(), &used.limits))));
    Ok(Verdict { problems, remarks })
}

impl Case {
    pub(super) fn function_limits(&self) -> Result<Limits, String> {
        let is_for_a_task = self.rejected > 0 || self.reads_all || !self.counters.is_empty();
        if is_for_a_task || self.task.keys().any(|key| key != "limits") {
            return Err("beside `query`, the keys are source_columns, target_columns, error and limits".into());
        }
        match self.task.get("limits") {
            None => Ok(Default::default()),
            Some(toml::Value::Table(written)) => parse_limits(written, None),
            Some(_) => Err("`limits` must be a table".into()),
        }
    }
}
