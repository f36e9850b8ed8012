//! `CALL`, with the names, arguments and result columns of Spark's procedures for Iceberg.

use std::num::{NonZeroU64, NonZeroUsize};
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use futures::{FutureExt, TryStreamExt};
use serac_core::ErrorKind;
use serac_core::names::{Case, suggestion};
use serac_lake::maintenance::{FileKind, Thresholds};
use serac_lake::spec::DataContentType;
use serac_lake::{CommitOutcome, Table};
use serac_merge::maintenance;
use serac_spark::ast::{Expr, Statement};
use serac_spark::{Error, Result, Sql, display};

use super::arguments::Arguments;
use super::catalog::free_name;
use super::maintain;
use super::show::text_rows;
use crate::Outcome;
use crate::erase::erase;
use crate::scope::Scope;

#[derive(Clone, Copy)]
enum Procedure {
    Register,
    RewriteFiles,
    RewriteManifests,
    Expire,
    RemoveOrphans,
    RollBack,
    FastForward,
    AddFiles,
    Maintain,
    Erase,
}

const PROCEDURES: [(&str, Procedure, &[&str]); 10] = [
    ("system.maintain", Procedure::Maintain, maintain::PARAMETERS),
    ("system.erase", Procedure::Erase, &["table", "where", "dry_run"]),
    ("system.register_table", Procedure::Register, &["table", "metadata_file"]),
    ("system.rewrite_data_files", Procedure::RewriteFiles, &["table", "strategy", "sort_order", "options"]),
    ("system.rewrite_manifests", Procedure::RewriteManifests, &["table"]),
    ("system.expire_snapshots", Procedure::Expire, &["table", "older_than", "retain_last"]),
    ("system.remove_orphan_files", Procedure::RemoveOrphans, &["table", "older_than", "location", "dry_run"]),
    ("system.rollback_to_snapshot", Procedure::RollBack, &["table", "snapshot_id"]),
    ("system.fast_forward", Procedure::FastForward, &["table", "branch", "to"]),
    (
        "system.add_files",
        Procedure::AddFiles,
        &["table", "source_table", "partition_filter", "check_duplicate_files", "parallelism"],
    ),
];

/// What a procedure did as a task.
pub struct Called {
    /// Whether its table has a new state.
    pub has_committed: bool,
    /// Its first rows, as JSON.
    pub result: String,
}

/// `None` if the statement is no procedure. A dry call only checks the procedure's name and finds its table.
pub async fn call_as_task(scope: &Scope, sql: &Sql, is_dry: bool) -> Result<Option<Called>> {
    const SHOWN_ROWS: usize = 10;
    let commits_before = scope.lake.commits();
    let outcome = match sql.statement()? {
        Statement::Call { procedure, arguments } => Box::pin(run(scope, &procedure, arguments, is_dry)).await?,
        Statement::Vacuum { table, .. } if is_dry => scope.table(&table).await.map(|_| Outcome::Done)?,
        Statement::Vacuum { table, retain_hours, is_dry } => {
            Box::pin(vacuum(scope, &table, retain_hours, is_dry)).await?
        }
        _ => return Ok(None),
    };
    let mut rows = Vec::new();
    if let Outcome::Rows(mut all) = outcome
        && let Some(batch) = all.batches.try_next().await?
    {
        rows = display::json_rows(&batch.slice(0, batch.num_rows().min(SHOWN_ROWS)))?;
    }
    Ok(Some(Called { has_committed: scope.lake.commits() > commits_before, result: rows.join(", ") }))
}

pub(super) async fn run(
    scope: &Scope,
    name: &[String],
    given: Vec<(Option<String>, Expr)>,
    is_dry: bool,
) -> Result<Outcome> {
    let mut scope = scope.clone();
    let mut catalogs: Vec<_> = scope.lake.catalog_names().map(String::from).collect();
    let local = match name.split_first().and_then(|(first, rest)| Some((scope.catalog(first)?, rest))) {
        Some((catalog, rest)) => {
            catalogs = vec![catalog.clone()];
            scope.settings.catalog = catalog;
            rest.join(".")
        }
        None => name.join("."),
    };
    let Some((_, procedure, parameters)) =
        PROCEDURES.into_iter().find(|(known, ..)| known.eq_ignore_ascii_case(&local))
    else {
        let near = suggestion(&local, PROCEDURES.map(|(known, ..)| known));
        let message = format!("the procedure `{}` is not supported{near}", name.join("."));
        return Err(Error::new(ErrorKind::Unsupported, message));
    };
    let scope = &scope;
    let arguments = Arguments::new(scope, parameters, given)?;
    // These hold their places for the arguments after them.
    for unsupported in ["sort_order", "location"] {
        if arguments.optional::<String>(unsupported)?.is_some() {
            return Err(Error::unsupported(format!("the argument `{unsupported}`")));
        }
    }
    let name = || arguments.required::<String>("table").map(|name| Sql::table_name(&name));
    let table = || async { scope.table(&name()?).await };
    match procedure {
        Procedure::Maintain => maintain::run(scope, &arguments, catalogs, is_dry).boxed().await,
        Procedure::Register if is_dry => Ok(Outcome::Done),
        _ if is_dry => table().await.map(|_| Outcome::Done),
        Procedure::Erase => {
            let condition: String = arguments.required("where")?;
            let is_dry = arguments.optional("dry_run")?.unwrap_or(false);
            let erased = erase(scope, &table().await?, &condition, is_dry).boxed().await?;
            numbers([
                ("deleted_rows_count", erased.rows as i64),
                ("expired_snapshots_count", erased.snapshots as i64),
                ("deleted_files_count", erased.files as i64),
            ])
        }
        Procedure::Register => register(scope, &name()?, arguments.required("metadata_file")?).await,
        Procedure::RewriteFiles => rewrite_files(scope, table().await?, &arguments).await,
        Procedure::RewriteManifests => {
            let done = maintenance::rewrite_manifests(scope, &table().await?).await?;
            numbers([("rewritten_manifests_count", done.removed as i64), ("added_manifests_count", done.added as i64)])
        }
        Procedure::Expire => expire(scope, table().await?, &arguments).await,
        Procedure::RemoveOrphans => {
            let is_dry = arguments.optional("dry_run")?.unwrap_or(false);
            let orphans = maintenance::remove_orphans(&table().await?, arguments.time("older_than")?, is_dry).await?;
            text_rows(["orphan_file_location"], orphans.into_iter().map(|location| [location]).collect())
                .map(Outcome::Rows)
        }
        Procedure::RollBack => {
            let [previous, current] =
                maintenance::roll_back(&table().await?, arguments.required("snapshot_id")?).await?;
            numbers([("previous_snapshot_id", previous.0), ("current_snapshot_id", current.0)])
        }
        Procedure::FastForward => fast_forward(table().await?, &arguments).await,
        Procedure::AddFiles => add_files(scope, table().await?, &arguments).await,
    }
}

/// As in Delta, a dry run gives the files, and a real one the table's folder.
pub(super) async fn vacuum(scope: &Scope, name: &[String], retain_hours: Option<f64>, is_dry: bool) -> Result<Outcome> {
    let table = scope.table(name).await?;
    let files = maintenance::vacuum(scope, &table, retain_hours, is_dry).await?;
    let paths = if is_dry { files } else { vec![table.metadata().location().into()] };
    text_rows(["path"], paths.into_iter().map(|path| [path]).collect()).map(Outcome::Rows)
}

fn numbers<const N: usize>(columns: [(&str, i64); N]) -> Result<Outcome> {
    let columns = columns.map(|(name, number)| (name, Arc::new(Int64Array::from(vec![number])) as ArrayRef));
    Ok(Outcome::Rows(RecordBatch::try_from_iter(columns)?.into()))
}

/// On the command line, a path may be relative.
fn location(scope: &Scope, written: String) -> String {
    if written.contains(':') || !scope.lake.config().reaches_host_files() {
        return written;
    }
    std::path::absolute(&written).map_or(written, |path| path.display().to_string())
}

async fn fast_forward(table: Table, arguments: &Arguments) -> Result<Outcome> {
    let branch: String = arguments.required("branch")?;
    table.check_is_no_materialized_view()?;
    let moved = maintenance::fast_forward(&table, &branch, &arguments.required::<String>("to")?).await?;
    let columns: [(_, ArrayRef); 3] = [
        ("branch_updated", Arc::new(StringArray::from(vec![branch]))),
        ("previous_ref", Arc::new(Int64Array::from(vec![moved.previous.map(|id| id.0)]))),
        ("updated_ref", Arc::new(Int64Array::from(vec![moved.current.0]))),
    ];
    Ok(Outcome::Rows(RecordBatch::try_from_iter(columns)?.into()))
}

async fn add_files(scope: &Scope, table: Table, arguments: &Arguments) -> Result<Outcome> {
    let source: String = arguments.required("source_table")?;
    let path = match Sql::table_name(&source).as_slice() {
        [format, path] if format.eq_ignore_ascii_case("parquet") => location(scope, path.clone()),
        _ => {
            let error = Error::unsupported(format!("adding files from {source}"));
            return Err(error.advise("only Parquet files can be added, as in source_table => '`parquet`.`/path`'"));
        }
    };
    // Neither changes what happens: duplicates are always refused, and footers are always read side by side.
    arguments.optional::<bool>("check_duplicate_files")?;
    arguments.optional::<NonZeroUsize>("parallelism")?;
    let mut filter = Vec::new();
    for (column, value) in arguments.entries("partition_filter")? {
        if value.value.is_null() {
            return Err(Error::invalid("in `partition_filter`, write NULL as '__HIVE_DEFAULT_PARTITION__'"));
        }
        filter.push((column, value.text()?));
    }
    let added = maintenance::add_files(scope, &table, &path, &filter).await?;
    numbers([("added_files_count", added.files as i64), ("changed_partition_count", added.partitions as i64)])
}

async fn register(scope: &Scope, name: &[String], file: String) -> Result<Outcome> {
    let name = free_name(scope, scope.table_name(name)?, None).await?;
    let file = location(scope, file);
    scope.lake.catalog(&name.catalog).await?.register_table(&name, &file).await?;
    let marked = async { scope.lake.load_table(&name, Case::Sensitive).await?.mark_as_shared().await };
    if !matches!(marked.await, Ok(CommitOutcome::Committed)) {
        scope.meter.notice(format!(
            "`{name}` could not be marked as shared; if another name or catalog has it too, set `gc.enabled` to false"
        ));
    }
    Ok(Outcome::Done)
}

async fn rewrite_files(scope: &Scope, table: Table, arguments: &Arguments) -> Result<Outcome> {
    // Either way, files are written in the table's own order.
    if let Some(other) = arguments
        .optional::<String>("strategy")?
        .filter(|name| !["binpack", "sort"].contains(&name.to_lowercase().as_str()))
    {
        return Err(Error::unsupported(format!("the strategy `{other}`")));
    }
    let options = arguments.options("options", &["min-input-files", "rewrite-all", "target-file-size-bytes"])?;
    let file_bytes = options.optional::<NonZeroUsize>("target-file-size-bytes")?.map(usize::from);
    let mut thresholds = Thresholds::on_request(&table, file_bytes)?;
    thresholds.small_files = options.optional("min-input-files")?.map_or(thresholds.small_files, NonZeroU64::get);
    if options.optional("rewrite-all")? == Some(true) {
        thresholds.delete_files = 0;
    }
    let done = maintenance::rewrite_files(scope, &table, &thresholds, file_bytes).await?;
    numbers([
        ("rewritten_data_files_count", done.removed as i64),
        ("added_data_files_count", done.added as i64),
        ("rewritten_bytes_count", done.bytes as i64),
    ])
}

async fn expire(scope: &Scope, table: Table, arguments: &Arguments) -> Result<Outcome> {
    let retain_last = arguments.optional::<NonZeroUsize>("retain_last")?.map(usize::from);
    let deleted = maintenance::expire_snapshots(scope, &table, arguments.time("older_than")?, retain_last).await?;
    let kinds = [
        ("deleted_data_files_count", FileKind::Content(DataContentType::Data)),
        ("deleted_position_delete_files_count", FileKind::Content(DataContentType::PositionDeletes)),
        ("deleted_equality_delete_files_count", FileKind::Content(DataContentType::EqualityDeletes)),
        ("deleted_manifest_files_count", FileKind::Manifest),
        ("deleted_manifest_lists_count", FileKind::ManifestList),
        ("deleted_statistics_files_count", FileKind::Statistics),
    ];
    numbers(kinds.map(|(name, kind)| (name, deleted.count(kind) as i64)))
}
