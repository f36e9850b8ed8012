//! What a refresh would do, in words.

use serac_core::spec::RefreshPolicy;
use serac_core::units::counted;
use serac_merge::Job;
use serac_spark::Result;
use serac_spark::ast::Materialize;

use super::job::Choice;
use super::survey::Survey;
use super::table::Subject;
use crate::binder::Pins;
use crate::incremental::table_key;
use crate::scope::Scope;

/// With the job, if it is a full refresh or `runs`. Only then does it compute anything.
pub(crate) async fn explain(scope: &Scope, statement: &Materialize, runs: bool) -> Result<(Vec<String>, Option<Job>)> {
    let existing = Subject::load(scope, statement).await?;
    let Some(subject) = Subject::new(scope, statement, existing).await? else {
        return Ok((vec!["Nothing to do".into()], None));
    };
    let recalled = subject.recall().await?;
    let query = subject.bind(scope, &Pins::default()).await?;
    let survey = Survey::new(scope, &subject, query, recalled, statement.is_full).await?;
    let mut choice = survey.choose().await?;
    let mut job = None;
    if runs || matches!(choice, Choice::Full(_)) {
        (job, choice) = survey.job(choice).await?;
    }

    let report = choice.report(&survey);
    let mut lines = vec![format!("Strategy: {}, since {}", report.strategy.name(), report.reason)];
    for source in &report.sources {
        lines.push(format!("Source {}: {}", source.name, counted(source.progress.pending_snapshots, "new commit")));
    }
    let query = &survey.query;
    let aligned = query.to_align(&mut Default::default());
    lines.extend(
        aligned.iter().map(|view| format!("First refresh {}, which shares a table with another source", view.name())),
    );
    match query.obstacle() {
        Some(obstacle) => lines.push(format!("No refresh can be incremental, since {obstacle}")),
        None if query.definition.policy == RefreshPolicy::Full => {}
        None => {
            let providers =
                query.sources.iter().flat_map(|source| source.providers.iter().map(move |own| (own, source)));
            let names = providers.map(|(provider, source)| (table_key(provider), source.table.name())).collect();
            lines.push("An incremental refresh does this".into());
            lines.extend(query.maintained.outline(&names).into_iter().map(|line| format!("  {line}")));
        }
    }
    Ok((lines, job))
}
