//! Writing the tables that sources keep beside a target.

use serac_core::{ErrorKind, SnapshotId, TableName};
use serac_lake::progress::{Checkpoint, Replica, SideTable};
use serac_lake::spec::{MAIN_BRANCH, NestedField, NestedFieldRef, Schema, SnapshotReference, SnapshotRetention};
use serac_lake::types::{FieldIds, arrow_field, iceberg_field};
use serac_lake::{SnapshotIds, Table, from_iceberg};
use serac_merge::maintenance::{self, ROWS_TAG_PREFIX};
use serac_merge::{Attempt, Committer, Target};
use serac_source::{ReplicaWrite, SideWrite};
use serac_spark::{Error, Result, Sql};

use crate::own_sql::full_name;
use crate::scope::{of_side_table, three_parts};
use crate::{Binder, Latest, Scope, Selection, Tracked, planner};

const REPLICA_VERSION: (&str, &str) = ("serac.replica.version", "1");

/// Returns the checkpoint as the target is to hold it.
pub async fn store(scope: &Scope, write: &SideWrite, mut checkpoint: Checkpoint) -> Result<Checkpoint> {
    match write {
        SideWrite::Journal(journal) => planner::journal::append(scope, journal).await?,
        SideWrite::Replica(replica) => {
            let snapshot =
                update_replica(scope, replica).await.map_err(|error| of_side_table(error, &replica.table))?;
            let TableName { namespace, name, .. } = replica.table.clone();
            if let Checkpoint::Postgres(checkpoint) = &mut checkpoint {
                checkpoint.replica = Some(Replica { table: SideTable { namespace, name }, snapshot });
            }
        }
    }
    Ok(checkpoint)
}

/// Returns a snapshot that holds the base's rows with the changes applied. Runs that race each make their own.
async fn update_replica(outer: &Scope, write: &ReplicaWrite) -> Result<SnapshotId> {
    let scope = &outer.for_side_table();
    if write.base.is_none() {
        let [catalog, namespace, _] = three_parts(&write.table);
        let created = scope.create_namespace(&[catalog, namespace], true, Default::default()).await;
        created.map_err(|error| error.advise("create its namespace, or name another in `keep_in`"))?;
        outer.meter.notice(format!(
            "the rows of {} are kept as they are in `{}`, since its log has no old values",
            write.changes.source().name(),
            write.table
        ));
    }
    let base = write.base.filter(|_| !write.changes.replaces_all());
    let fields = write.columns.iter().map(|column| arrow_field(column)).collect::<Result<Vec<_>, _>>()?;
    let committer = Committer::default();
    let attempt = || async {
        let table =
            planner::find_or_create(scope, &three_parts(&write.table), &fields, &[REPLICA_VERSION], false).await?;
        if table.property(REPLICA_VERSION.0) != Some(REPLICA_VERSION.1) {
            return Err(Error::new(ErrorKind::Unsupported, "it has a format that this Serac does not know"));
        }
        if let Some(prepared) = prepared(&table, base, &write.columns)? {
            _ = committer.commit_metadata(&prepared).await?;
            return Ok(Attempt::Stale);
        }
        let mut binder = Binder::new(scope);
        binder.pin(&table);
        binder.track(tracked(write));
        let job = planner::plan(&mut binder, &statement(write, base.is_some())?).await?;
        let written = job.ok_or_else(|| Error::internal("the changes have no plan"))?.run(scope, false).await?;
        let target = written.target.clone();
        Ok(committer.publish(scope, written, |_, _| Ok(()), |_| Ok(false)).await?.map(|commit| (target, commit)))
    };
    let (before, commit) = committer.retry(attempt).await?;
    keep(scope, &before, commit.snapshot, &commit.result.key, write.base).await
}

/// Follows a write that was built on `base`. Returns the snapshot for a marker to name, which no expiry will take.
pub(crate) async fn keep(
    scope: &Scope,
    before: &Target,
    written: SnapshotId,
    key: &[NestedFieldRef],
    base: Option<SnapshotId>,
) -> Result<SnapshotId> {
    maintenance::after_run(scope, before, key).await;
    let committer = Committer::default();
    let keep = || async {
        let table = before.table.latest().await?;
        let snapshot = folded(&table, written);
        Ok(committer.commit_metadata(&tagged(&table, snapshot, base)?).await?.map(|()| snapshot))
    };
    committer.retry(keep).await
}

/// Tags keep from expiry each snapshot that the target may name: the base, and those made since.
pub(crate) fn tagged(table: &Table, snapshot: SnapshotId, base: Option<SnapshotId>) -> Result<Table> {
    let age = |id: SnapshotId| table.snapshot(id).map(|snapshot| snapshot.sequence_number());
    let tags = table.metadata().references().iter().filter(|(name, _)| name.starts_with(ROWS_TAG_PREFIX));
    let mut outdated = tags.filter(|(_, tag)| age(SnapshotId(tag.snapshot_id)) < base.and_then(age));
    let tag = SnapshotReference::new(snapshot.0, SnapshotRetention::Tag { max_ref_age_ms: None });
    Ok(table.changed(|table| {
        outdated.try_for_each(|(name, _)| table.remove_reference(name))?;
        table.set_reference(&format!("{ROWS_TAG_PREFIX}{snapshot}"), tag)
    })?)
}

/// The table with this snapshot as its head, which is yet to be committed.
pub(crate) fn at_snapshot(table: &Table, head: SnapshotId) -> Result<Table> {
    Ok(table.changed(|table| table.move_branch(MAIN_BRANCH, head.0))?)
}

/// The table with `base` as its head and the source's columns as its own, unless it is so already.
fn prepared(table: &Table, base: Option<SnapshotId>, columns: &[NestedFieldRef]) -> Result<Option<Table>> {
    let base_schema = base.and_then(|id| table.metadata().schema_by_id(table.snapshot(id)?.schema_id()?));
    let is_like = |own: &NestedFieldRef, column: &NestedFieldRef| {
        own.doc == column.doc && arrow_field(own).ok() == arrow_field(column).ok()
    };
    // A column that is newer than the base has no values there, whatever its id.
    let known = base_schema.into_iter().chain([table.schema()]).flat_map(|schema| schema.as_struct().fields());
    let mut ids = FieldIds::after(table.metadata().last_column_id());
    let field = |column: &NestedFieldRef| match known.clone().find(|own| is_like(own, column)) {
        Some(own) => Ok(own.clone()),
        None => Ok(NestedField { doc: column.doc.clone(), ..iceberg_field(&arrow_field(column)?, &mut ids)? }.into()),
    };
    let fields = columns.iter().map(field).collect::<Result<Vec<NestedFieldRef>>>()?;
    let moved_head = base.filter(|base| table.metadata().current_snapshot_id() != Some(base.0));
    if moved_head.is_none() && fields == table.schema().as_struct().fields() {
        return Ok(None);
    }
    let moved = moved_head.map_or_else(|| Ok(table.clone()), |head| at_snapshot(table, head))?;
    Ok(Some(moved.with_schema(&Schema::builder().with_fields(fields).build().map_err(from_iceberg)?)?))
}

fn tracked(write: &ReplicaWrite) -> Tracked {
    let key = write.key.iter().map(|name| Sql::quoted_name(name)).collect();
    let latest = Latest { key, by: Vec::new(), keeps_earliest: false, trusts_file_order: false };
    let selection = if write.changes.is_first_load() { Selection::All } else { Selection::Latest(latest) };
    Tracked { interval: write.changes.clone(), selection, alias: Some("source".into()) }
}

fn statement(write: &ReplicaWrite, has_base: bool) -> Result<Sql> {
    const ADDS: &str = "s._change_type IN ('insert', 'update_postimage')";
    let table = full_name(&write.table);
    if !has_base {
        let columns: Vec<_> = write.columns.iter().map(|column| Sql::quoted_name(&column.name)).collect();
        return Sql::single(&format!(
            "INSERT OVERWRITE {table} SELECT {} FROM source s WHERE {ADDS}",
            columns.join(", ")
        ));
    }
    let on: Vec<_> = write.key.iter().map(|name| format!("t.{0} = s.{0}", Sql::quoted_name(name))).collect();
    Sql::single(&format!(
        "MERGE INTO {table} t USING source s ON {} \
         WHEN MATCHED AND {ADDS} THEN UPDATE SET * WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND {ADDS} THEN INSERT *",
        on.join(" AND ")
    ))
}

/// The same rows in fewer files, if a compaction has followed the snapshot.
fn folded(table: &Table, snapshot: SnapshotId) -> SnapshotId {
    let head = table.metadata().current_snapshot();
    let folded =
        head.filter(|head| head.parent_id() == Some(snapshot) && head.summary().operation.as_str() == "replace");
    folded.map_or(snapshot, |head| head.id())
}
