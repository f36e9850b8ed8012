//! The write that brings a view up to date.

use std::sync::Arc;

use serac_core::ErrorKind;
use serac_core::report::{Refresh, Stage, Strategy};
use serac_core::spec::RefreshPolicy;
use serac_lake::progress::ViewCheckpoint;
use serac_lake::scan::ScanFile;
use serac_merge::{
    Append, Clause, Clauses, Edit as Removal, Input, Job, JobProgress, Replaces, Setter, Side, Sides, Step, TargetFiles,
};
use serac_source::iceberg::{Content, address_fields};
use serac_spark::{Column, Error, Plan, Result};

use super::changes::{SourceChanges, set_apart};
use super::survey::{Need, ONE_FULL_REFRESH, Survey};
use crate::binder::Binder;
use crate::incremental::{Edit, Estimate, Evaluator, StoredRows, nothing_of};

/// How a refresh is to be done.
pub(super) enum Choice {
    Nothing,
    Progress,
    Incremental { changes: SourceChanges, estimate: Option<Estimate> },
    Full(String),
}

impl Choice {
    pub fn report(&self, survey: &Survey) -> Refresh {
        let (strategy, reason) = match self {
            Self::Nothing => (Strategy::None, "no source has a new commit".into()),
            Self::Progress => (Strategy::None, "the sources' new commits change no row".into()),
            Self::Incremental { estimate: None, .. } => {
                (Strategy::Incremental, "the view's policy is INCREMENTAL STRICT".into())
            }
            Self::Incremental { estimate: Some(estimate), .. } => (Strategy::Incremental, costs(*estimate)),
            Self::Full(reason) => (Strategy::Full, reason.clone()),
        };
        Refresh { strategy, reason, sources: survey.sources() }
    }
}

fn costs(estimate: Estimate) -> String {
    format!(
        "following the change is estimated at {:.0}% of the cost of a full refresh",
        (estimate.share() * 100.0).ceil()
    )
}

impl Survey {
    fn is_strict(&self) -> bool {
        self.query.definition.policy == RefreshPolicy::IncrementalStrict
    }

    pub async fn choose(&self) -> Result<Choice> {
        match &self.need {
            Need::Nothing => Ok(Choice::Nothing),
            Need::Progress => Ok(Choice::Progress),
            Need::AllRows(reason) => Ok(Choice::Full(reason.clone())),
            Need::Changes => match self.weigh().await {
                Err(error) => self.instead(error).await,
                chosen => chosen,
            },
        }
    }

    async fn weigh(&self) -> Result<Choice> {
        let Self { query, unread, .. } = self;
        let mut changes = SourceChanges::list(&query.sources, unread, &Binder::new(&query.scope)).await?;
        if self.is_strict() {
            return Ok(Choice::Incremental { changes, estimate: None });
        }
        let stored_rows = stored_count(&self.target.files().await?);
        let mut estimate = query.maintained.estimate(&changes.extents, stored_rows);
        if estimate.is_worthwhile() {
            changes.measure_spread().await?;
            estimate = query.maintained.estimate(&changes.extents, stored_rows);
        }
        Ok(if estimate.is_worthwhile() {
            Choice::Incremental { changes, estimate: Some(estimate) }
        } else {
            Choice::Full(costs(estimate))
        })
    }

    /// What to do where following a change has failed. A full refresh reads no old row, and so may not fail.
    async fn instead(&self, error: Error) -> Result<Choice> {
        let is_gone = error.kind == ErrorKind::Storage && error.details.missing.is_some();
        let is_lost =
            is_gone || matches!(error.kind, ErrorKind::Progress | ErrorKind::NotFound | ErrorKind::CorruptTable);
        // After another refresh, an expiry may take what this one is reading.
        if is_lost && !self.target.table.latest().await?.has_base_of(&self.target.table) {
            return Err(Error::new(ErrorKind::Conflict, error.message.clone()));
        }
        match error.kind {
            _ if is_lost && self.is_strict() => {
                let name = self.target.table.name();
                let message = format!("`{name}` has the policy INCREMENTAL STRICT, and {}", error.message);
                Err(Error::new(ErrorKind::Progress, message).with_table(name).advise(ONE_FULL_REFRESH))
            }
            ErrorKind::Limit | ErrorKind::BadValue if self.is_strict() => {
                Err(error.advise("if the query itself succeeds, so does REFRESH MATERIALIZED VIEW ... FULL"))
            }
            ErrorKind::Limit | ErrorKind::BadValue => Ok(Choice::Full(error.message.clone())),
            _ if is_lost => Ok(Choice::Full(error.message.clone())),
            _ => Err(error),
        }
    }

    /// An incremental refresh does most of its work here. It may end in another choice.
    pub async fn job(&self, choice: Choice) -> Result<(Option<Job>, Choice)> {
        let rows = &self.query.maintained.rows;
        let no_rows = || self.append(&nothing_of(rows));
        let (steps, replaces) = match &choice {
            Choice::Nothing => return Ok((None, choice)),
            Choice::Progress => (vec![no_rows()?], Replaces::Nothing),
            Choice::Full(_) => (vec![self.append(rows)?], Replaces::Everything),
            Choice::Incremental { changes, estimate } => match Box::pin(self.steps(changes, *estimate)).await {
                Ok(steps) if steps.is_empty() => (vec![no_rows()?], Replaces::Nothing),
                Ok(steps) => (steps, Replaces::Nothing),
                Err(error) => return Box::pin(self.job(self.instead(error).await?)).await,
            },
        };
        let progress =
            JobProgress { task: ViewCheckpoint::task(), recalled: self.recalled.clone(), sources: self.checkpoints() };
        let job = Job {
            replaces,
            progress: Some(progress),
            // Its marker vouches for all rows, so it must not pass another writer's commit.
            reads_target: true,
            refreshes_view: true,
            ..Job::new(self.target.clone(), steps)
        };
        job.layout()?;
        Ok((Some(job), choice))
    }

    async fn steps(&self, changes: &SourceChanges, estimate: Option<Estimate>) -> Result<Vec<Step>> {
        let Self { query, target, .. } = self;
        query.scope.meter.enter(Stage::Source);
        let files = target.files().await?;
        let context = query.scope.fitted_to(&query.maintained.rows).await?;
        let evaluator = Evaluator::new(&context, changes.changes.clone(), estimate);
        let Edit { removed, added } = evaluator.edit(&query.maintained, &self.stored_rows(&files)?).await?;
        let removal = removed.map(|rows| Step::Edit(Removal { files, query: rows.into(), assigned: Arc::default() }));
        Ok(removal.into_iter().chain(added.map(|rows| self.append(&rows)).transpose()?).collect())
    }

    /// In the query's own types, of which a table may hold wider ones.
    fn stored_rows(&self, files: &TargetFiles) -> Result<StoredRows> {
        let table = &self.target.table;
        let scope = &self.query.scope;
        let own = table.schema().as_struct().fields().iter().cloned().chain(table.total_fields()?);
        let fields: Vec<_> = own.map(|field| set_apart(&field)).chain(address_fields()).collect();
        let scan = Binder::new(scope).scan(table, Content::Files(files.list().clone()), &fields)?;
        let wanted = self.query.maintained.rows.columns();
        let typed = |(number, stored): (usize, &Column)| {
            let column = wanted.get(number).unwrap_or(stored).fresh();
            let value = stored.expr().cast(column.data_type(), scope.zone);
            (column, value)
        };
        Ok(StoredRows { rows: scan.project(scan.columns().iter().enumerate().map(typed)), count: stored_count(files) })
    }

    /// The rows have the view's columns, and then its totals.
    fn append(&self, rows: &Plan) -> Result<Step> {
        let sides = Sides::new(rows.columns().into(), Vec::new());
        let setter =
            |number| Ok(Setter { path: vec![number], value: sides.formula(sides.column(Input::Source(number)))? });
        let setters = (0..rows.columns().len()).map(setter).collect::<Result<_>>()?;
        let insert = Clause { side: Side::SourceOnly, condition: None, setters: Some(setters) };
        Ok(Step::Append(Append { query: rows.clone().into(), decider: Arc::new(Clauses(vec![insert])) }))
    }
}

fn stored_count(files: &TargetFiles) -> u64 {
    let live = |file: &ScanFile| {
        file.data.file.rows.saturating_sub(file.own_deletes().map(|own| own.file.rows).fold(0, u64::saturating_add))
    };
    files.list().iter().map(live).fold(0, u64::saturating_add)
}
