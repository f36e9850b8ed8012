//! Folding data files, delete files and manifests, each in a `replace` snapshot.

use std::sync::Arc;

use serac_lake::Table;
use serac_lake::commit::Purpose;
use serac_lake::maintenance::Thresholds;
use serac_lake::manifest::Entry;
use serac_lake::spec::MAIN_BRANCH;
use serac_lake::write::target_file_size;

use crate::Result;
use crate::pipeline::{Attempts, Job, Step, Target};
use crate::scope::Scope;

#[derive(Clone, Copy, Debug, Default)]
pub struct Rewritten {
    pub removed: usize,
    pub added: usize,
    pub bytes: u64,
}

fn on_main(table: Table) -> Target {
    Target { table, branch: MAIN_BRANCH.into(), is_altered: false }
}

/// Folds what a run's target has too much of, and says whether it did. It tries once: the next run will try again.
pub(super) async fn fold(scope: &Scope, target: &Table, written: &[Arc<Entry>]) -> Result<bool> {
    let Some(thresholds) = Thresholds::automatic(target)? else { return Ok(false) };
    if let Some(head) = target.metadata().current_snapshot()
        && target.may_need_compaction(head, &thresholds, written).await?
        && let Some(Rewritten { removed: removed @ 1.., added, .. }) =
            try_rewrite(scope, target.clone(), &thresholds, None, &mut Attempts::default()).await?
    {
        scope.meter.notice(format!("{removed} data files of `{}` were folded into {added}", target.name()));
        return Ok(true);
    }
    Ok(false)
}

pub async fn rewrite_files(
    scope: &Scope,
    mut table: Table,
    thresholds: &Thresholds,
    file_bytes: Option<usize>,
) -> Result<Rewritten> {
    let mut attempts = Attempts::default();
    loop {
        let tried = try_rewrite(scope, table.clone(), thresholds, file_bytes, &mut attempts).await;
        match tried.map_err(|error| attempts.explain(error))? {
            Some(rewritten) => return Ok(rewritten),
            None => table = table.latest().await?,
        }
    }
}

/// `None` if another commit changed the files first.
async fn try_rewrite(
    scope: &Scope,
    table: Table,
    thresholds: &Thresholds,
    file_bytes: Option<usize>,
    attempts: &mut Attempts,
) -> Result<Option<Rewritten>> {
    let Some(head) = table.metadata().current_snapshot() else { return Ok(Some(Rewritten::default())) };
    let compaction = table.compaction(head, thresholds).await?;
    if compaction.files.is_empty() && compaction.spent_deletes.is_empty() {
        return Ok(Some(Rewritten::default()));
    }
    // Each worker leaves a last file of its own, which had better not be small again.
    let file_bytes = file_bytes.map_or_else(|| target_file_size(&table), Ok)?;
    let mut scope = scope.clone();
    scope.engine.workers = scope.engine.workers.min(compaction.bytes as usize / file_bytes + 1);

    let (removed, bytes) = (compaction.files.len(), compaction.bytes);
    let step = Step::Rewrite { files: compaction.files, file_bytes };
    let mut written = Job::new(on_main(table), vec![step]).run(&scope, false).await?;
    written.publication.purpose = Purpose::RewriteFiles;
    written.publication.removed.extend(compaction.spent_deletes);
    let added = written.publication.added.len();
    Ok(attempts.publish(&scope, written, |_, _| Ok(()), |_| Ok(true)).await?.map(|_| Rewritten {
        removed,
        added,
        bytes,
    }))
}

pub async fn rewrite_manifests(scope: &Scope, mut table: Table) -> Result<Rewritten> {
    let mut attempts = Attempts::default();
    while let Some(head) = table.metadata().current_snapshot() {
        let mut groups = table.manifest_groups(table.manifests(head).await?, 0)?;
        groups.retain(|group| group.len() > 1);
        if groups.is_empty() {
            break;
        }
        let mut written = Job::nothing(on_main(table.clone()));
        written.publication.purpose = Purpose::FoldManifests;
        let published = attempts.publish(scope, written, |_, _| Ok(()), |_| Ok(false)).await;
        if published.map_err(|error| attempts.explain(error))?.is_some() {
            return Ok(Rewritten { removed: groups.iter().map(Vec::len).sum(), added: groups.len(), bytes: 0 });
        }
        table = table.latest().await?;
    }
    Ok(Rewritten::default())
}
