//! What each name in a `FROM` clause stands for.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use datafusion::catalog::MemTable;
use serac_core::ErrorKind;
use serac_lake::changes::{Bound, Changes, VersionRange};
use serac_lake::spec::{MAIN_BRANCH, NestedFieldRef, SnapshotRef};
use serac_lake::{SnapshotIds, Table};
use serac_source::Provider;
use serac_source::iceberg::{Content, IcebergProvider, metadata, respelt};
use serac_spark::{Error, Factor, Result, Sql, Version, integer_of, text_of, time_of};
use sqlparser::ast::Expr;

use super::Binder;
use crate::Tracked;

impl Binder {
    /// Makes this state of a table the one that the statement sees.
    pub fn pin(&mut self, table: &Table) {
        // A table whose names clash is refused only where its columns are needed.
        _ = respelt(table.schema().as_struct().fields(), &mut self.analyzer.spelling);
        self.analyzer.add_table_name(table.name().clone());
        self.pinned.push(table.clone());
    }

    async fn table(&mut self, parts: &[String]) -> Result<Table> {
        let name = self.scope.table_name(parts)?;
        if let Some(table) = self.pinned.iter().find(|table| *table.name() == name) {
            return Ok(table.clone());
        }
        let loaded = self.scope.table(parts).await?;
        if let Some(table) = self.pinned.iter().find(|table| table.name() == loaded.name()) {
            return Ok(table.clone());
        }
        self.pin(&loaded);
        Ok(loaded)
    }

    /// A table, and the part after its name if there is one, as in `t.snapshots` or `t.branch_audit`.
    async fn table_and_suffix(&mut self, parts: &[String]) -> Result<(Table, Option<String>)> {
        match (self.table(parts).await, parts.split_last()) {
            (Err(missing), Some((suffix, outer @ [_, ..]))) if missing.kind == ErrorKind::NotFound => {
                Ok((self.table(outer).await.map_err(|_| missing)?, Some(suffix.clone())))
            }
            (found, _) => Ok((found?, None)),
        }
    }

    /// The table that a statement writes, and the branch of it.
    pub async fn target(&mut self, parts: &[String]) -> Result<(Table, String)> {
        let (table, suffix) = self.table_and_suffix(parts).await?;
        let branch = branch_of(suffix.as_deref())?.to_string();
        Ok((table, branch))
    }

    pub(super) async fn resolve(&mut self, Factor { at, name, arguments, version }: Factor) -> Result<()> {
        let provider = match (arguments, version) {
            (Some(_), Some(_)) => Err(Error::invalid("only a table has versions")),
            (Some(arguments), None) => self.table_function(&name.join(".").to_lowercase(), arguments).await,
            (None, version) => self.named_table(&name, version).await,
        };
        let provider = provider.map_err(|error| error.at(at))?;
        self.analyzer.add_relation(at, provider);
        Ok(())
    }

    async fn named_table(&mut self, name: &[String], version: Option<Version>) -> Result<Provider> {
        let (table, suffix) = self.table_and_suffix(name).await?;

        if let (Some(tracked), None, None) = (self.tracked_as(&table), &suffix, &version) {
            return Box::pin(self.interval(&table.name().name, &tracked)).await;
        }
        let reference =
            suffix.as_ref().and_then(|suffix| suffix.strip_prefix("branch_").or(suffix.strip_prefix("tag_")));
        let snapshot = match (version, reference) {
            (Some(_), Some(_)) => return Err(Error::invalid("give a branch or tag, or a version, but not both")),
            (Some(version), None) => Some(self.snapshot_at(&table, version)?),
            (None, reference) => table.head(reference.unwrap_or(MAIN_BRANCH))?.map(|head| (head.clone(), false)),
        };
        let is_past = snapshot.as_ref().is_some_and(|(_, is_past)| *is_past)
            || suffix.as_ref().is_some_and(|s| s.starts_with("tag_"));
        let snapshot = snapshot.map(|(snapshot, _)| snapshot);
        self.read.push((table.name().clone(), snapshot.as_deref().map(SnapshotIds::id)));
        if let (Some(suffix), None) = (&suffix, reference) {
            let rows = metadata::read(&table, &suffix.to_lowercase(), snapshot.as_ref()).await?;
            let rows = rows.ok_or_else(|| {
                Error::unsupported(format!("the metadata table `{suffix}`")).advise("use snapshots, history or files")
            })?;
            let names = rows
                .schema()
                .fields()
                .iter()
                .map(|field| self.analyzer.spelling.spell(field.name()))
                .collect::<Vec<_>>();
            let rows = arrow::array::RecordBatch::try_from_iter_with_nullable(
                names.into_iter().zip(rows.columns()).map(|(name, column)| (name, column.clone(), true)),
            )?;
            return Ok(Arc::new(MemTable::try_new(rows.schema(), vec![vec![rows]])?));
        }
        // As in Spark, the past is shown in the schema that it had.
        let schema_then =
            snapshot.as_ref().filter(|_| is_past).and_then(|s| table.metadata().schema_by_id(s.schema_id()?));
        let fields = schema_then.unwrap_or(table.schema()).as_struct().fields();
        self.provider(&table, Content::Files(table.files(snapshot.as_ref()).await?), fields)
    }

    fn tracked_as(&self, table: &Table) -> Option<Tracked> {
        let tracked = self.tracked.as_ref()?;
        (tracked.interval.source().table()?.name() == table.name()).then(|| tracked.clone())
    }

    pub(crate) fn provider(&mut self, table: &Table, content: Content, columns: &[NestedFieldRef]) -> Result<Provider> {
        Ok(Arc::new(IcebergProvider::new(table, content, columns, &mut self.reader())?))
    }

    /// The snapshot, and whether it is a fixed one rather than the head of a branch.
    fn snapshot_at(&mut self, table: &Table, version: Version) -> Result<(SnapshotRef, bool)> {
        let name = table.name();
        let missing =
            |what: String| Error::new(ErrorKind::NotFound, format!("table `{name}` has {what}; see {name}.snapshots"));
        let text = match version {
            Version::Time(time) => {
                let time = time_of(&self.analyzer.argument(time)?)?;
                let then = table.moves_of_main().into_iter().rfind(|(_, moved)| *moved <= time.timestamp_millis());
                let snapshot = then.and_then(|(head, _)| table.snapshot(head));
                return Ok((snapshot.ok_or_else(|| missing(format!("no snapshot as old as {time}")))?.clone(), true));
            }
            Version::Named(version) => text_of(&self.analyzer.argument(version)?)?,
        };
        if let Some(head) = table.metadata().snapshot_for_ref(&text) {
            return Ok((head.clone(), !table.is_branch(&text)));
        }
        let numbered = text.parse().ok().and_then(|number| table.version(number));
        Ok((numbered.ok_or_else(|| missing(format!("no snapshot, version, branch or tag {text}")))?.clone(), true))
    }

    async fn table_function(&mut self, function: &str, arguments: Vec<Expr>) -> Result<Provider> {
        let arguments =
            arguments.into_iter().map(|argument| self.analyzer.argument(argument)).collect::<Result<Vec<_>>>()?;
        match (function, &arguments[..]) {
            ("range", _) => self.analyzer.range(&arguments),
            ("whole", [name]) => {
                let table = self.table(&Sql::table_name(&text_of(name)?)).await?;
                let untracked = || Error::invalid("`whole` reads only the table that a task tracks");
                let tracked = self.tracked_as(&table).ok_or_else(untracked)?;
                self.reads_whole = true;
                tracked.interval.all_rows_at_end(&mut self.reader()).await
            }
            ("table_changes" | "net_changes", [name, from, to @ ..]) if to.len() < 2 => {
                let range = VersionRange { from: bound_of(from)?, to: to.first().map(bound_of).transpose()? };
                self.changes(&text_of(name)?, range, function == "net_changes").await
            }

            ("whole", _) => Err(Error::invalid("write whole('table')")),
            ("table_changes" | "net_changes", _) => {
                Err(Error::invalid(format!("write {function}('table', from) or {function}('table', from, to)")))
            }
            _ => Err(Error::unsupported(format!("the table function `{function}`"))
                .advise("use table_changes, net_changes, whole or range")),
        }
    }

    async fn changes(&mut self, name: &str, range: VersionRange, is_net: bool) -> Result<Provider> {
        let (table, branch) = self.target(&Sql::table_name(name)).await?;
        let snapshots = range.snapshots(&table, &branch).await?;
        self.read.push((table.name().clone(), snapshots.last().map(|last| last.id())));
        let mut commits = Vec::new();
        if let (true, Some(first), Some(last)) = (is_net, snapshots.first(), snapshots.last()) {
            commits.push(Changes::between(&table.files_before(first).await?, &table.files(Some(last)).await?, last));
        } else {
            for snapshot in &snapshots {
                commits.push(table.changes(snapshot).await?);
            }
        }
        self.provider(&table, Content::Feed(commits.into()), table.schema().as_struct().fields())
    }
}

fn branch_of(suffix: Option<&str>) -> Result<&str> {
    suffix.map_or(Ok(MAIN_BRANCH), |suffix| {
        suffix
            .strip_prefix("branch_")
            .ok_or_else(|| Error::invalid(format!("`{suffix}` names no branch; write branch_NAME")))
    })
}

fn bound_of(value: &ArrayRef) -> Result<Bound> {
    if value.data_type().is_numeric() { integer_of(value).map(Bound::Version) } else { time_of(value).map(Bound::Time) }
}
