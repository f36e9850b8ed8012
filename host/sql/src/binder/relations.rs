//! What each name in a `FROM` clause stands for.

use std::sync::Arc;

use serac_core::ErrorKind;
use serac_lake::changes::{Bound, Changes, VersionRange};
use serac_lake::spec::{MAIN_BRANCH, NestedFieldRef, SnapshotRef};
use serac_lake::{SnapshotIds, Table};
use serac_source::iceberg::{Content, IcebergProvider, metadata};
use serac_spark::ast::Version;
use serac_spark::{Constant, Error, Found, Plan, Relation, Request, Result, Sql};

use super::foreign::delta_location;
use super::{Binder, Followed};
use crate::scope::{Home, name_parts};
use crate::{Tracked, views};

impl Binder {
    pub(super) async fn find(&mut self, request: &Request) -> Result<Found> {
        let Request { name, arguments, named, version, .. } = request;
        let home = &Home { catalog: request.catalog.clone(), namespace: request.namespace.clone() };
        if let Some(arguments) = arguments {
            if version.is_some() {
                return Err(Error::invalid("only a table has versions"));
            }
            let rows = match (name.join(".").to_lowercase().as_str(), named.first()) {
                ("read_files", _) => Box::pin(self.read_files(arguments, named)).await?,
                (function, Some((argument, _))) => {
                    return Err(Error::invalid(format!("`{function}` has no argument `{argument}`")));
                }
                (function, None) => self.table_function(function, arguments, home).await?,
            };
            return Ok(Found::Rows(rows.qualified(name)));
        }
        if let [only] = &name[..]
            && let Some(rows) = self.defined.get(only.as_str())
        {
            return Ok(Found::Rows(Relation::from(rows.clone()).fresh().qualified(name)));
        }
        if let Some(data) = self.scope.given_data(name).filter(|_| !request.is_in_stored_view()).cloned() {
            if version.is_some() {
                return Err(Error::invalid("only a table has versions"));
            }
            return Ok(Found::Rows(Box::pin(self.data_rows(&data)).await?.qualified(name)));
        }
        if let Some(location) = delta_location(name) {
            let rows = Box::pin(self.delta_rows(location, version.as_ref())).await?;
            return Ok(Found::Rows(Relation::from(rows).qualified(name)));
        }
        if let Some(tracked) = self.tracked_by_alias(name).filter(|_| !request.is_in_stored_view()) {
            if version.is_some() {
                return Err(Error::invalid("only a table has versions"));
            }
            let rows = Box::pin(self.interval(name, &tracked)).await?;
            return Ok(Found::Rows(tracked.relation(rows).qualified(name)));
        }
        let found = self.table_and_suffix(name, home).await;
        // Like a table, a view comes before a part of another table.
        if found.as_ref().map_or_else(|error| error.kind == ErrorKind::NotFound, |(_, suffix)| suffix.is_some()) {
            match self.view(name, home).await {
                Ok(Some(view)) => return views::expandable(&self.scope, &view).map(Found::View),
                // A catalog that cannot list views must not hide what was found of the table.
                Err(error) if !matches!(error.kind, ErrorKind::NotFound | ErrorKind::Forbidden) => return Err(error),
                _ => {}
            }
        }
        let (table, suffix) = found?;
        let qualifier: Vec<_> = name_parts(table.name()).into_iter().chain(suffix.clone()).collect();
        let rows = match (self.tracked_as(&table), &suffix, version) {
            (Some(tracked), None, None) => Box::pin(self.interval(&qualifier, &tracked)).await?,
            _ => self.table_rows(&table, suffix, version.as_ref()).await?,
        };
        Ok(Found::Rows(Relation::from(rows).qualified(&qualifier)))
    }

    async fn table_rows(
        &mut self,
        table: &Table,
        suffix: Option<String>,
        version: Option<&Version<Constant>>,
    ) -> Result<Plan> {
        let reference =
            suffix.as_ref().and_then(|suffix| suffix.strip_prefix("branch_").or(suffix.strip_prefix("tag_")));
        let snapshot = match (version, reference) {
            (Some(_), Some(_)) => return Err(Error::invalid("give a branch or tag, or a version, but not both")),
            (Some(version), None) => Some(snapshot_at(table, version)?),
            (None, reference) => table.head(reference.unwrap_or(MAIN_BRANCH))?.map(|head| (head.clone(), false)),
        };
        let is_past = snapshot.as_ref().is_some_and(|(_, is_past)| *is_past)
            || suffix.as_ref().is_some_and(|s| s.starts_with("tag_"));
        let snapshot = snapshot.map(|(snapshot, _)| snapshot);
        self.read.push((table.name().clone(), snapshot.as_deref().map(SnapshotIds::id)));
        if version.is_some() || suffix.is_some() {
            self.unfollowed = Some("a version, a branch or a metadata table");
        }
        if let (Some(suffix), None) = (&suffix, reference) {
            let rows = metadata::read(table, &suffix.to_lowercase(), snapshot.as_ref()).await?;
            let rows = rows.ok_or_else(|| {
                Error::unsupported(format!("the metadata table `{suffix}`"))
                    .advise("use snapshots, history, files, manifests, partitions or refs")
            })?;
            return Plan::values(rows);
        }
        // As in Spark, the past is shown in the schema that it had.
        let schema_then =
            snapshot.as_ref().filter(|_| is_past).and_then(|s| table.metadata().schema_by_id(s.schema_id()?));
        let fields = schema_then.unwrap_or(table.schema()).as_struct().fields();
        let content = Content::of_snapshot(table, snapshot.as_ref()).await?;
        let provider = Arc::new(IcebergProvider::new(table, content, fields, self.reader())?);
        if version.is_none() && suffix.is_none() {
            self.followed.push((provider.clone(), Followed::Iceberg(table.clone())));
        }
        Plan::scan(provider)
    }

    fn tracked_by_alias(&self, name: &[String]) -> Option<Tracked> {
        let tracked = self.tracked.as_ref()?;
        let [name] = name else { return None };
        self.scope.case.same(tracked.alias.as_ref()?, name).then(|| tracked.clone())
    }

    async fn whole(&mut self, name: &[String], home: &Home) -> Result<Relation> {
        let tracked = match self.tracked_by_alias(name) {
            Some(tracked) => tracked,
            None => {
                let table = self.table(name, home).await?;
                self.tracked_as(&table)
                    .ok_or_else(|| Error::invalid("`whole` reads only the table that a task tracks"))?
            }
        };
        self.reads_whole = true;
        let rows = tracked.relation(Plan::scan(tracked.interval.all_rows_at_end(self.reader()).await?)?);
        let plan = self.screen(rows.clone().qualified(name), name, false)?;
        Ok(Relation { plan, ..rows })
    }

    fn tracked_as(&self, table: &Table) -> Option<Tracked> {
        let tracked = self.tracked.as_ref()?;
        (tracked.interval.source().table()?.name() == table.name()).then(|| tracked.clone())
    }

    pub(crate) fn scan(&self, table: &Table, content: Content, columns: &[NestedFieldRef]) -> Result<Plan> {
        Plan::scan(Arc::new(IcebergProvider::new(table, content, columns, self.reader())?))
    }

    async fn table_function(&mut self, function: &str, arguments: &[Constant], home: &Home) -> Result<Relation> {
        match (function, arguments) {
            ("whole", [name]) => self.whole(&Sql::table_name(&name.text()?), home).await,
            ("table_changes" | "net_changes", [name, from, to @ ..]) if to.len() < 2 => {
                let range = VersionRange { from: bound_of(from)?, to: to.first().map(bound_of).transpose()? };
                self.changes(&name.text()?, home, range, function == "net_changes").await.map(Relation::from)
            }
            ("whole", _) => Err(Error::invalid("write whole('table')")),
            ("table_changes" | "net_changes", _) => {
                Err(Error::invalid(format!("write {function}('table', from) or {function}('table', from, to)")))
            }
            _ => Err(Error::unsupported(format!("the table function `{function}`"))
                .advise("use read_files, table_changes, net_changes, whole, range, or a generator such as explode")),
        }
    }

    async fn changes(&mut self, name: &str, home: &Home, range: VersionRange, is_net: bool) -> Result<Plan> {
        self.unfollowed = Some("a change feed");
        let name = Sql::table_name(name);
        match delta_location(&name) {
            Some(_) if is_net => {
                return Err(Error::unsupported("`net_changes` of a Delta table").advise("use table_changes"));
            }
            Some(location) => return Box::pin(self.delta_changes(location, range)).await,
            None => {}
        }
        let (table, branch) = self.branch(&name, home).await?;
        let snapshots = range.snapshots(&table, &branch).await?;
        self.read.push((table.name().clone(), snapshots.last().map(|last| last.id())));
        let commits = match (is_net, snapshots.first(), snapshots.last()) {
            (true, Some(first), Some(last)) => {
                vec![Changes::between(&table.files_before(first).await?, &table.files(Some(last)).await?, last)]
            }
            _ => table.changes_of_each(&snapshots).await?,
        };
        self.reads_feed = true;
        self.scan(&table, Content::Feed(commits.into()), table.schema().as_struct().fields())
    }
}

/// The snapshot, and whether it is a fixed one rather than the head of a branch.
fn snapshot_at(table: &Table, version: &Version<Constant>) -> Result<(SnapshotRef, bool)> {
    let name = table.name();
    let missing =
        |what: String| Error::new(ErrorKind::NotFound, format!("table `{name}` has {what}; see {name}.snapshots"));
    let text = match version {
        Version::Time(time) => {
            let time = time.time()?;
            let then = table.moves_of_main().into_iter().rfind(|(_, moved)| *moved <= time.timestamp_millis());
            let snapshot = then.and_then(|(head, _)| table.snapshot(head));
            return Ok((snapshot.ok_or_else(|| missing(format!("no snapshot as old as {time}")))?.clone(), true));
        }
        Version::Named(version) => version.text()?,
    };
    if let Some(head) = table.metadata().snapshot_for_ref(&text) {
        return Ok((head.clone(), !table.is_branch(&text)));
    }
    let numbered = text.parse().ok().and_then(|number| table.version(number));
    Ok((numbered.ok_or_else(|| missing(format!("no snapshot, version, branch or tag {text}")))?.clone(), true))
}

fn bound_of(value: &Constant) -> Result<Bound> {
    // A parameter is text.
    let is_number = value.data_type.is_numeric() || value.text()?.parse::<i64>().is_ok();
    if is_number { value.integer().map(Bound::Version) } else { value.time().map(Bound::Time) }
}
