//! `serac load`, and pushed rows.

use futures::{StreamExt, TryStreamExt, stream};
use serac_core::ErrorKind;
use serac_core::report::RowCounts;
use serac_merge::{Committer, Target};
use serac_source::files::{FileSet, FoundFile, Guess};
use serac_spark::{Error, Result};
use tokio::sync::OnceCell;

use crate::binder::Binder;
use crate::planner;
use crate::scope::Scope;

pub async fn load(
    scope: &Scope,
    name: &[String],
    files: Vec<FoundFile>,
    options: &[(String, String)],
) -> Result<RowCounts> {
    if name.iter().any(|part| part.trim().is_empty()) {
        return Err(Error::invalid(format!("`{}` is not a table's name", name.join("."))));
    }
    let options = planner::load::parse_options(options)?;
    let files: Vec<_> = stream::iter(files).then(FoundFile::loadable).try_collect().await?;
    let set =
        FileSet { files: files.into(), access: scope.access_with_keys_of(&scope.table_name(name)?.catalog), options };
    let guess = OnceCell::new();
    let plan = || async {
        let (target, guess) = match Binder::new(scope).target(name).await {
            Ok((table, branch)) => (Target { table, branch, is_altered: false }, None),
            Err(error) if error.kind == ErrorKind::NotFound => {
                let guess = guess.get_or_init(|| Guess::of(&set)).await.clone().filter(|guess| !guess.has_failed());
                let fields = if let Some(guess) = &guess { guess.columns.clone() } else { set.columns().await? };
                let fields: Vec<_> = fields.iter().map(|field| field.as_ref().clone().with_nullable(true)).collect();
                let table = planner::draft(scope, name, fields.into(), true).await?;
                (Target { is_altered: true, ..Target::on_main(table) }, guess)
            }
            Err(error) => return Err(error),
        };
        Ok(Some(planner::load::append(scope, target, set.clone(), guess)))
    };
    let mut done = Committer::default().write(scope, plan, |_| Ok(())).await;
    if done.is_err() && guess.get().is_some_and(|guess| guess.as_ref().is_some_and(Guess::has_failed)) {
        done = Committer::default().write(scope, plan, |_| Ok(())).await;
    }
    Ok(done?.map(|done| done.result.counts).unwrap_or_default())
}
