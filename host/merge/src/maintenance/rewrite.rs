//! Folding data files, delete files and manifests, each in a `replace` snapshot.

use std::sync::Arc;

use serac_lake::commit::Purpose;
use serac_lake::maintenance::{Compaction, Thresholds};
use serac_lake::write::target_file_size;
use serac_lake::{Entry, Table};
use serac_spark::Result;

use crate::job::{Job, Step};
use crate::{Attempt, Committer, Context, Target, TargetFiles, Written};

#[derive(Clone, Copy, Debug, Default)]
pub struct Rewritten {
    pub removed: usize,
    pub added: usize,
    pub bytes: u64,
}

/// Folds what a run's target has too much of, and says whether it did. It tries once: the next run will try again.
pub(super) async fn fold(context: &Context, target: &Table, written: &[Arc<Entry>]) -> Result<bool> {
    let Some(thresholds) = Thresholds::automatic(target)? else { return Ok(false) };
    let Some(head) = target.metadata().current_snapshot() else { return Ok(false) };
    if !target.may_need_compaction(head, &thresholds, written).await? {
        return Ok(false);
    }
    let attempt = try_rewrite_files(context, target.clone(), &thresholds, None, &Committer::default()).await?;
    let Attempt::Done(Rewritten { removed: removed @ 1.., added, .. }) = attempt else { return Ok(false) };
    context.meter.notice(format!("{removed} data files of `{}` were folded into {added}", target.name()));
    Ok(true)
}

pub async fn rewrite_files(
    context: &Context,
    table: &Table,
    thresholds: &Thresholds,
    file_bytes: Option<usize>,
) -> Result<Rewritten> {
    let committer = Committer::default();
    committer.retry_on(table, |table| try_rewrite_files(context, table, thresholds, file_bytes, &committer)).await
}

async fn try_rewrite_files(
    context: &Context,
    table: Table,
    thresholds: &Thresholds,
    file_bytes: Option<usize>,
    committer: &Committer,
) -> Result<Attempt<Rewritten>> {
    let Some(head) = table.metadata().current_snapshot() else { return Ok(Attempt::Done(Rewritten::default())) };
    let Compaction { files, bytes, spent_deletes } = table.compaction(head, thresholds).await?;
    if files.is_empty() && spent_deletes.is_empty() {
        return Ok(Attempt::Done(Rewritten::default()));
    }
    // Each worker leaves a last file of its own, which had better not be small again.
    let file_bytes = file_bytes.map_or_else(|| target_file_size(&table), Ok)?;
    let context = Context { workers: context.workers.min(bytes as usize / file_bytes + 1), ..context.clone() };
    let removed = files.len();
    let step = Step::Rewrite { files: TargetFiles::new(files), file_bytes };
    let mut written = Job::new(Target::on_main(table), vec![step]).run(&context, false).await?;
    written.publication.purpose = Purpose::RewriteFiles;
    written.publication.removed.extend(spent_deletes);
    let added = written.publication.added.len();
    let published = committer.publish(&context, written, |_, _| Ok(()), |_| Ok(true)).await?;
    Ok(published.map(|_| Rewritten { removed, added, bytes }))
}

pub async fn rewrite_manifests(context: &Context, table: &Table) -> Result<Rewritten> {
    let committer = Committer::default();
    committer.retry_on(table, |table| try_rewrite_manifests(context, table, &committer)).await
}

/// Leaves a head whose files hold no deleted row, and whose manifests describe no file that has left.
pub async fn scrub(context: &Context, table: &Table) -> Result<Table> {
    let mut thresholds = Thresholds::on_request(table, None)?;
    thresholds.small_files = u64::MAX;
    rewrite_files(context, table, &thresholds, None).await?;

    let committer = &Committer::default();
    let attempt = |table: Table| async move {
        let Some(head) = table.metadata().current_snapshot() else { return Ok(Attempt::Done(())) };
        if !table.manifests(head).await?.iter().any(|manifest| manifest.has_deleted_files()) {
            return Ok(Attempt::Done(()));
        }
        fold_manifests(context, table, committer).await
    };
    committer.retry_on(&table.latest().await?, attempt).await?;
    Ok(table.latest().await?)
}

async fn fold_manifests(context: &Context, table: Table, committer: &Committer) -> Result<Attempt<()>> {
    let mut written = Written::nothing(Target::on_main(table));
    written.publication.purpose = Purpose::FoldManifests;
    Ok(committer.publish(context, written, |_, _| Ok(()), |_| Ok(false)).await?.map(drop))
}

async fn try_rewrite_manifests(context: &Context, table: Table, committer: &Committer) -> Result<Attempt<Rewritten>> {
    let Some(head) = table.metadata().current_snapshot() else { return Ok(Attempt::Done(Rewritten::default())) };
    let mut groups = table.manifest_groups(table.manifests(head).await?, 0)?;
    groups.retain(|group| group.len() > 1);
    if groups.is_empty() {
        return Ok(Attempt::Done(Rewritten::default()));
    }
    let published = fold_manifests(context, table, committer).await?;
    Ok(published.map(|()| Rewritten { removed: groups.iter().map(Vec::len).sum(), added: groups.len(), bytes: 0 }))
}
