//! The rows that a view's sources have gained and lost since its last refresh.

use std::sync::Arc;

use serac_lake::Table;
use serac_lake::changes::{Bound, ChangeType, Changes, Part, Span, VersionRange};
use serac_lake::spec::NestedField;
use serac_source::delta::DeltaTable;
use serac_source::iceberg::{Content, feed};
use serac_spark::plan::kept;
use serac_spark::{Column, Error, Expr, Plan, Result, Type};

use super::source::{Commits, Source, Unread};
use crate::binder::{Binder, Followed};
use crate::incremental::{ByTable, Extent, TableChange, table_key, table_rows};

#[derive(Default)]
pub(super) struct SourceChanges {
    pub changes: ByTable<TableChange>,
    pub extents: ByTable<Extent>,
    /// Of the Iceberg tables, each with its providers.
    parts: Vec<(Table, Vec<Part>, Vec<usize>)>,
}

impl SourceChanges {
    /// It reads only metadata.
    pub async fn list(sources: &[Source], unread: &[Unread], binder: &Binder) -> Result<Self> {
        let mut all = Self::default();
        for (source, unread) in sources.iter().zip(unread).filter(|(_, unread)| unread.changes_rows) {
            let keys: Vec<_> = source.providers.iter().map(table_key).collect();
            let (change, rows) = match (&source.table, &unread.commits) {
                (Followed::Iceberg(table), Commits::Iceberg(interval)) => {
                    let before = interval.from.and_then(|from| table.snapshot(from.snapshot_id));
                    let span = table.span(before, interval.snapshots()).await?;
                    let parts = span.changes.iter().flat_map(|commit| commit.parts.clone()).collect();
                    all.parts.push((table.clone(), parts, keys.clone()));
                    (of_snapshots(table, &span, binder)?, span.estimated_rows())
                }
                (Followed::Delta(table), Commits::Delta(Some(last))) => of_versions(table, *last, binder).await?,
                _ => return Err(Error::internal("a source's change has no start")),
            };
            for key in keys {
                all.changes.insert(key, change.clone());
                all.extents.insert(key, Extent { rows, rows_in_pages: rows });
            }
        }
        Ok(all)
    }

    /// Reads the delete files, to learn how many pages the changes are spread over.
    pub async fn measure_spread(&mut self) -> Result<()> {
        for (table, parts, keys) in &self.parts {
            let mut rows_in_pages = 0u64;
            for part in parts {
                rows_in_pages = rows_in_pages.saturating_add(part.rows_in_pages(table).await?);
            }
            for key in keys {
                self.extents.entry(*key).or_default().rows_in_pages = rows_in_pages;
            }
        }
        Ok(())
    }
}

/// The same column, under a name that no column of a feed and no address has.
pub(super) fn set_apart(field: &NestedField) -> Arc<NestedField> {
    Arc::new(NestedField { name: format!(".{}", field.name), ..field.clone() })
}

fn weight() -> Column {
    Column::new("__weight", Type::BigInt)
}

fn of_snapshots(table: &Table, span: &Span, binder: &Binder) -> Result<TableChange> {
    let fields: Vec<_> = table.schema().as_struct().fields().iter().map(|field| set_apart(field)).collect();
    let adds = |part: &Part| matches!(part.change, ChangeType::Insert | ChangeType::UpdatePostimage);
    let mut sides = Vec::new();
    let mut columns = Vec::new();
    for sign in [-1, 1] {
        // Adding up the weights pairs the rows, and looks only at the columns that are used.
        let side = |commit: &Changes| {
            let parts = commit.parts.iter().filter(|part| adds(part) == (sign > 0)).cloned().collect();
            Changes { snapshot: commit.snapshot.clone(), parts, needs_pairing: false }
        };
        let rows = binder.scan(table, Content::Feed(span.changes.iter().map(side).collect()), &fields)?;
        columns = rows.columns()[..fields.len()].to_vec();
        sides.push((rows, columns.iter().map(Column::expr).chain([Expr::bigint(sign)]).collect()));
    }
    Ok(TableChange {
        rows: Plan::union(sides, columns.iter().map(Column::fresh).chain([weight()]).collect()),
        has_passing_rows: span.has_passing_rows,
        only_adds: span.changes.iter().flat_map(|commit| &commit.parts).all(adds),
    })
}

/// With about how many rows it has.
async fn of_versions(table: &DeltaTable, last: u64, binder: &Binder) -> Result<(TableChange, u64)> {
    let range = VersionRange { from: Bound::Version(last as i64 + 1), to: None };
    let provider = table.changes(range, binder.scope.case).await?;
    let count = table_rows(&provider);
    let changes = Plan::scan(provider)?;
    let (own, of_feed) = changes.columns().split_at(changes.columns().len() - feed::fields().len());
    let is = |change: ChangeType| of_feed[0].expr().equals(&Expr::text(change.name()));
    let adds = Expr::any([is(ChangeType::Insert), is(ChangeType::UpdatePostimage)]);
    let sign = Expr::case([(adds, Expr::bigint(1))], Expr::bigint(-1));
    let rows = changes.project(own.iter().map(kept).chain([(weight(), sign)]));
    Ok((TableChange { rows, has_passing_rows: table.version() > last + 1, only_adds: false }, count))
}
