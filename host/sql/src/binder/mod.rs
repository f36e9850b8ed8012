//! From the names in a statement to tables. Each is loaded once and pinned, so the statement sees one state of it.

mod foreign;
mod interval;
mod latest;
mod lost_order;
mod pins;
mod relations;
mod screen;
mod tables;
mod ties;

use std::collections::{BTreeMap, HashMap};

use futures::FutureExt;
use serac_core::{SnapshotId, TableName};
use serac_lake::{Table, View};
use serac_merge::Job;
use serac_source::delta::DeltaTable;
use serac_source::{Provider, Reader};
use serac_spark::{Analyzer, Column, Parsed, Plan, Result, Sql};

pub(crate) use self::interval::IntervalUse;
pub(crate) use self::latest::adds_a_row;
pub(crate) use self::pins::{Followed, Pins};
use self::screen::Screened;
pub use self::screen::{Retried, Screen, Unmet};
use crate::{PlannedFrom, PlannedLogic, Scope, Tracked};

pub struct Binder {
    pub scope: Scope,
    pub(crate) analyzer: Analyzer,
    pub(crate) tracked: Option<Tracked>,
    /// The snapshot of each table that was read as a whole.
    pub read: Vec<(TableName, Option<SnapshotId>)>,
    /// The scans of tables as they are now.
    pub(crate) followed: Vec<(Provider, Followed)>,
    /// What else it reads, in words, if anything.
    pub(crate) unfollowed: Option<&'static str>,
    /// A location that it reads, which depends on the working folder.
    pub(crate) relative_path: Option<String>,
    pub(crate) interval_uses: Vec<IntervalUse>,
    /// Whether it reads changes, which have the columns of a feed.
    pub(crate) reads_feed: bool,
    /// Whether the statement reads all of the tracked source.
    pub reads_whole: bool,
    /// Whether it reads files, a Delta table or a database, which only this machine may reach.
    reads_foreign: bool,
    pub(crate) reads_given_data: bool,
    pinned: Vec<Table>,
    /// A table that does not exist yet, by the name that a statement gives it.
    drafted: Option<(TableName, Table)>,
    delta_tables: HashMap<String, DeltaTable>,
    views: Vec<View>,
    /// Rows that Serac's own statements have a name for.
    pub(crate) defined: BTreeMap<&'static str, Plan>,
    /// The name of the table that the statement writes.
    pub(crate) written: Vec<String>,
    pub screen: Screen,
    screened: Option<Screened>,
    /// The columns that say which source row a row is from.
    pub(crate) origins: Vec<Column>,
    /// Of logic that is likely to be a mistake.
    pub warnings: Vec<String>,
}

impl Binder {
    pub fn new(scope: &Scope) -> Self {
        Self {
            scope: scope.clone(),
            analyzer: Analyzer::new(&scope.settings, scope.now),
            tracked: None,
            read: Vec::new(),
            followed: Vec::new(),
            unfollowed: None,
            relative_path: None,
            interval_uses: Vec::new(),
            reads_whole: false,
            reads_foreign: false,
            reads_given_data: false,
            pinned: Vec::new(),
            drafted: None,
            delta_tables: HashMap::new(),
            views: Vec::new(),
            reads_feed: false,
            defined: BTreeMap::new(),
            written: Vec::new(),
            screen: Screen::default(),
            screened: None,
            origins: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// A new binder that sees each table and view as this one does.
    pub fn with_same_tables(&self) -> Self {
        Self {
            pinned: self.pinned.clone(),
            drafted: self.drafted.clone(),
            views: self.views.clone(),
            ..Self::new(&self.scope)
        }
    }

    /// From now on, the source's name stands for this interval of it.
    pub fn track(&mut self, tracked: Tracked) {
        match tracked.interval.source().table() {
            Some(table) => self.pin(table),
            None => self.reads_foreign = true,
        }
        self.tracked = Some(tracked);
    }

    pub fn tracked(&self) -> Option<&Tracked> {
        self.tracked.as_ref()
    }

    pub fn reads_interval(&self) -> bool {
        !self.interval_uses.is_empty()
    }

    /// Gives the analyzer all that a statement names.
    pub(crate) async fn bind<T>(&mut self, parsed: &Parsed<T>) -> Result<()> {
        self.bind_terms(&self.terms_of_source()).await?;
        self.analyzer.load(parsed)?;
        self.answer_requests().await
    }

    /// The expressions in a task's `latest` and `expect`.
    fn terms_of_source(&self) -> Vec<String> {
        let latest = self.tracked.iter().flat_map(|tracked| tracked.selection.latest());
        let of_latest = latest.flat_map(|latest| latest.key.iter().chain(&latest.by));
        of_latest.chain(self.screen.expectations.values()).cloned().collect()
    }

    /// Finds the functions that these expressions of a spec call. What is wrong with them shows when they are used.
    pub(crate) async fn bind_terms(&mut self, texts: &[String]) -> Result<()> {
        for text in texts {
            let parsed =
                Sql::single(text).and_then(|sql| sql.with_variables(&self.scope.settings.variables).expression());
            if let Ok(parsed) = parsed {
                self.analyzer.load(&Parsed { tables: Vec::new(), ..parsed })?;
            }
        }
        self.find_functions().await
    }

    pub(crate) async fn answer_requests(&mut self) -> Result<()> {
        // A table's arguments may call a function, and so may the query of a view.
        self.find_functions().await?;
        while let Some(request) = self.analyzer.next_request()? {
            let found = self.find(&request).await.map_err(|error| request.blame(error))?;
            let found = self.screen_if_first(&request, found)?;
            self.analyzer.supply(&request, found)?;
            self.find_functions().await?;
        }
        self.find_functions().await
    }

    async fn find_functions(&mut self) -> Result<()> {
        while let Some(request) = self.analyzer.next_function_request() {
            if let Some(function) = self.scope.find_function(&request).boxed().await? {
                self.analyzer.supply_function(request, function);
            }
        }
        Ok(())
    }

    /// Hands a job that this binder planned to the engine's cluster, if it has one.
    pub fn dispatch(&self, job: &mut Job, logic: PlannedLogic<'_>) -> Result<()> {
        let Some(cluster) = &self.scope.engine.cluster else { return Ok(()) };
        if self.reads_foreign {
            self.scope.meter.notice("the cluster reads only Iceberg tables, so this machine does the work");
            return Ok(());
        } else if self.screen.changes_rows() || job.target.table.is_emptied() {
            let work = if job.target.table.is_emptied() { "a full refresh" } else { "setting rows aside" };
            self.scope.meter.notice(format!("{work} is not done on the cluster, so this machine does the work"));
            return Ok(());
        } else if self.drafted.is_some() {
            return Ok(());
        }
        let planned = PlannedFrom {
            settings: &self.scope.settings,
            functions: self.scope.functions.used(),
            tables: &self.pinned,
            views: &self.views,
            tracked: self.tracked(),
            logic,
        };
        job.remote = cluster.dispatch(job, &self.scope, planned)?;
        Ok(())
    }

    pub(crate) fn reader(&self) -> Reader<'_> {
        Reader { case: self.scope.case, stats: &self.scope.context.meter.scans }
    }
}
