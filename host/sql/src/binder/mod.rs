//! From the names in a statement to tables. Each is loaded once and pinned, so the statement sees one state of it.

mod interval;
mod latest;
mod lost_order;
mod relations;
mod ties;

use serac_core::{SnapshotId, TableName};
use serac_lake::Table;
use serac_merge::Job;
use serac_source::{Provider, Reader};
use serac_spark::ast::Statement;
use serac_spark::{Analyzer, Result, Sql};

use crate::{PlannedFrom, PlannedLogic, Scope, Tracked};

pub struct Binder {
    pub scope: Scope,
    pub(crate) analyzer: Analyzer,
    pub(crate) tracked: Option<Tracked>,
    /// The snapshot of each table that was read as a whole.
    pub read: Vec<(TableName, Option<SnapshotId>)>,
    /// One for each time that the statement names the tracked interval.
    pub(crate) interval_scans: Vec<Provider>,
    /// Whether the statement reads all of the tracked source.
    pub reads_whole: bool,
    pinned: Vec<Table>,
}

impl Binder {
    pub fn new(scope: &Scope) -> Self {
        Self {
            scope: scope.clone(),
            analyzer: Analyzer::new(scope.state.clone(), scope.case, scope.now),
            tracked: None,
            read: Vec::new(),
            interval_scans: Vec::new(),
            reads_whole: false,
            pinned: Vec::new(),
        }
    }

    /// A new binder that sees each table as this one does.
    pub fn with_same_tables(&self) -> Self {
        let mut binder = Self::new(&self.scope);
        for table in &self.pinned {
            binder.pin(table);
        }
        binder
    }

    /// From now on, the source's name stands for this interval of it.
    pub fn track(&mut self, tracked: Tracked) {
        if let Some(table) = tracked.interval.source().table() {
            self.pin(table);
        }
        self.tracked = Some(tracked);
    }

    pub fn tracked(&self) -> Option<&Tracked> {
        self.tracked.as_ref()
    }

    pub fn reads_interval(&self) -> bool {
        !self.interval_scans.is_empty()
    }

    /// The statement, in the form that the analyzer takes.
    pub(crate) async fn bind(&mut self, sql: &Sql) -> Result<Statement> {
        let mut survey = self.analyzer.survey(sql)?;
        for factor in std::mem::take(&mut survey.factors) {
            self.resolve(factor).await?;
        }
        self.analyzer.bind(sql, survey)
    }

    /// Hands a job that this binder planned to the engine's cluster, if it has one.
    pub fn dispatch(&self, job: &mut Job, logic: PlannedLogic<'_>) -> Result<()> {
        let Some(cluster) = &self.scope.engine.cluster else { return Ok(()) };
        let planned =
            PlannedFrom { settings: &self.scope.settings, tables: &self.pinned, tracked: self.tracked(), logic };
        job.remote = cluster.dispatch(job, &self.scope, planned)?;
        Ok(())
    }

    pub(crate) fn reader(&mut self) -> Reader<'_> {
        Reader { spelling: &mut self.analyzer.spelling, stats: &self.scope.context.meter.scans }
    }
}
