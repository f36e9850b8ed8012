//! A rejects table: bringing it up to a target's marker, and taking rows from it for a retry.
//!
//! A retry first gives its rows an id. The target's commit names that id, and the rows are then deleted. So a row with
//! an id has yet to be applied, unless the marker has that id.

use serac_core::{ErrorKind, TaskId, new_run_id};
use serac_lake::progress::{Marker, OutdatedRejects, Progress, StagedRejects};
use serac_lake::{CommitOutcome, Table};
use serac_merge::{Attempt, Committer, RejectStage, Rejects, Target};
use serac_spark::Result;

use crate::own_sql::{OwnSql, enclosed, full_name};
use crate::scope::of_side_table;
use crate::{Retried, Scope, planner};

/// Which of a task's rejected rows to retry.
pub struct Claim<'a> {
    pub writer: &'a TaskId,
    /// Its own rejects are left alone.
    pub run_id: &'a str,
    pub condition: &'a str,
    /// Whether a component gets other rows than the source's.
    pub has_query: bool,
}

/// Finds the table, or creates it unless the run is dry.
pub async fn table(scope: &Scope, name: &[String], is_dry: bool) -> Result<Table> {
    let fields = Rejects::fields();
    let table = planner::find_or_create(scope, name, &fields, &[], is_dry).await?;
    let has = |name: &str| table.schema().as_struct().fields().iter().any(|own| scope.case.same(&own.name, name));
    let missing: Vec<_> = fields.iter().filter(|field| !has(field.name())).cloned().collect();
    // One that lacks more is no rejects table.
    if is_dry || missing.is_empty() || fields[..Rejects::NEEDED_COLUMNS].iter().any(|field| missing.contains(field)) {
        return Ok(table);
    }
    let committer = &Committer::default();
    let missing = &missing;
    let attempt = |table: Table| async move {
        committer.commit_metadata(&planner::evolved(Target::on_main(table), missing, scope.case)?.table).await
    };
    committer.retry_on(&table, attempt).await?;
    Ok(table.latest().await?)
}

/// Does to the rejects table what a marker names, unless some run has done so.
pub async fn finish(scope: &Scope, task: &TaskId, target: &Table, marker: &Marker) -> Result<()> {
    let Some(staged) = &marker.rejects else { return Ok(()) };
    let committer = Committer::default();
    let append = || async {
        let Some(mut table) = staged.find_table(&scope.lake).await? else {
            scope.meter.notice(format!(
                "the table `{}`, for the rows that the last run rejected, was dropped or moved to another namespace; \
                 any that had not reached it are in {}",
                staged.table,
                staged.locations().collect::<Vec<_>>().join(", ")
            ));
            return Ok(Attempt::Done(()));
        };
        if StagedRejects::are_appended(&table, task, target, marker).await? {
            return Ok(Attempt::Done(()));
        }
        if let Some(outdated) = &staged.outdated {
            let removed = remove(scope, &table, &StagedRejects::writer(task, target), outdated).await;
            removed.map_err(|error| of_side_table(error, table.name()))?;
            table = table.latest().await?;
            if StagedRejects::are_appended(&table, task, target, marker).await? {
                return Ok(Attempt::Done(()));
            }
        }
        match staged.append(&table, task, target, marker).await {
            Ok(CommitOutcome::Committed) => Ok(Attempt::Done(())),
            Ok(CommitOutcome::Conflict) => committer.back_off(&table).await,
            // The table's own marker makes another try safe.
            Ok(CommitOutcome::Unknown(cause)) => committer.back_off(&table).await.map_err(|error| error.advise(cause)),
            // No later try could bring the files back.
            Err(error) if error.kind == ErrorKind::NotFound => {
                scope.meter.notice(error.message);
                Ok(Attempt::Done(()))
            }
            Err(error) => Err(error.into()),
        }
    };
    committer.retry(append).await
}

/// The same for all tasks of a target, before their markers are replaced. A marker that cannot be read names nothing.
pub async fn finish_all(scope: &Scope, target: &Table) -> Result<()> {
    for task in target.tasks().map(TaskId::parse).collect::<Vec<_>>() {
        match target.progress(&task).await.map(|recalled| recalled.progress) {
            Ok(Progress::At(marker)) => finish(scope, &task, target, &marker).await?,
            Err(error) if error.kind != ErrorKind::Progress => return Err(error.into()),
            _ => {}
        }
    }
    Ok(())
}

/// Statements on a rejects table, and the condition for one task's rows. A row that names no task is that of the only
/// one which has written the table.
fn rows_of(scope: &Scope, table: &Table, writer: &TaskId) -> (OwnSql, &'static str) {
    let mut own = OwnSql::new(&scope.as_user_of_side_table());
    let writer = writer.to_string();
    let is_alone = table.tasks().all(|task| task == writer);
    own.set("writer", writer);
    (own, if is_alone { "coalesce(rejected_by, :writer) = :writer" } else { "rejected_by = :writer" })
}

async fn remove(scope: &Scope, table: &Table, writer: &TaskId, outdated: &OutdatedRejects) -> Result<()> {
    let (mut own, is_own) = rows_of(scope, table, writer);
    let (is_outdated, id) = match outdated {
        OutdatedRejects::Retried(id) => ("retry_id = :id".into(), id),
        OutdatedRejects::Before(run_id) => ("run_id < :id".into(), run_id),
        OutdatedRejects::RowsBefore(run_id) => ("run_id < :id AND NOT stage <=> 'line'".into(), run_id),
        OutdatedRejects::Undone { after_ms, position, run_id } => {
            let is_elsewhere = position.map(|id| format!(" AND NOT source_snapshot_id <=> {id}")).unwrap_or_default();
            (format!("run_id < :id AND unix_millis(rejected_at) > {after_ms}{is_elsewhere}"), run_id)
        }
    };
    own.set("id", id);
    own.write(&format!("DELETE FROM {} WHERE {is_own} AND {is_outdated}", full_name(table.name()))).await.map(drop)
}

/// The next rows to retry. Those that an earlier retry took and did not apply come first.
pub async fn claim(scope: &Scope, table: &Table, claim: Claim<'_>) -> Result<Option<Retried>> {
    let (mut own, is_own) = rows_of(scope, table, claim.writer);
    let name = own.pin(table);
    own.set("run_id", claim.run_id);
    own.set("id", new_run_id());
    let is_decided = if claim.has_query { "coalesce(stage, 'component') = 'component'" } else { "false" };
    let is_wanted = format!(
        "{is_own} AND retry_id IS NULL AND NOT run_id <=> :run_id AND {}",
        enclosed(claim.condition).map_err(|error| error.context("`where`"))?
    );
    let is_line = "stage <=> 'line'";

    let taken = format!("SELECT retry_id, {is_decided} FROM {name} WHERE {is_own} AND retry_id IS NOT NULL");
    let mut first = own.first_row(&taken).await?;
    if first.is_none() {
        let wanted = format!("SELECT {is_decided} FROM {name} WHERE {is_wanted} AND NOT {is_line}");
        let Some(stage) = own.first_row(&wanted).await? else {
            if own.first_row(&format!("SELECT 1 FROM {name} WHERE {is_wanted} AND {is_line}")).await?.is_some() {
                scope.meter.notice("lines of files are no rows, and are not retried; put them in a new file");
            }
            return Ok(None);
        };
        let is_alike = format!("({is_decided}) = {} AND NOT {is_line}", stage[0].is_true());
        let update = own.write(&format!("UPDATE {name} SET retry_id = :id WHERE {is_wanted} AND {is_alike}")).await;
        update.map_err(|error| of_side_table(error, table.name()))?;
        own.pin(&table.latest().await?);
        first = own.first_row(&taken).await?;
    }

    let Some(first) = first else { return Ok(None) };
    let id = first[0].text().to_string();
    own.set("id", &id);
    let rows = own.query(&format!("SELECT `row` FROM {name} WHERE retry_id = :id")).await?;
    let stage = if first[1].is_true() { RejectStage::Component } else { RejectStage::Source };
    Ok(Some(Retried { id, stage, rows }))
}
