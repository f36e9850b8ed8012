//! What a view needs, as far as metadata shows.

use serac_core::ErrorKind;
use serac_core::report::{SourceProgress, Standing, ViewSource};
use serac_core::spec::RefreshPolicy;
use serac_lake::Table;
use serac_lake::progress::{Checkpoint, Marker, ViewCheckpoint};
use serac_lake::spec::MAIN_BRANCH;
use serac_merge::{Committer, Target};
use serac_spark::ast::Materialize;
use serac_spark::{Error, Result};

use super::query::Query;
use super::source::{Unread, recall, view_checkpoint};
use super::table::Subject;
use crate::binder::{Followed, Pins};
use crate::scope::Scope;

pub(super) struct Survey {
    pub target: Target,
    pub query: Query,
    pub recalled: Option<Marker>,
    /// One for each of the query's sources.
    pub unread: Vec<Unread>,
    pub need: Need,
    fingerprint: String,
}

#[derive(Clone, Eq, PartialEq)]
pub(super) enum Need {
    Nothing,
    /// No row has changed, and the marker is behind.
    Progress,
    Changes,
    /// With the reason, in words that follow "since".
    AllRows(String),
}

impl Subject<'_> {
    pub async fn bind(&self, scope: &Scope, pins: &Pins) -> Result<Query> {
        let sql = self.create.map(|create| &create.query);
        let query = Query::bind(scope, &self.name, self.definition.clone(), sql, pins).await?;
        let own = self.existing.as_ref().map(|table| table.metadata().uuid().to_string());
        if query.sources.iter().flat_map(|source| &source.bases).any(|base| Some(&base.id) == own.as_ref()) {
            return Err(Error::invalid(format!("the materialized view `{}` would read itself", self.name)));
        }
        Ok(query)
    }

    pub async fn recall(&self) -> Result<Option<Marker>> {
        if let Some(table) = &self.existing { recall(table).await } else { Ok(None) }
    }

    fn refusal(&self, kind: ErrorKind, reason: &str, advice: &str) -> Error {
        let message =
            format!("`{}` has the policy INCREMENTAL STRICT, and would need a full refresh, since {reason}", self.name);
        Error::new(kind, message).with_table(&self.name).advise(advice)
    }
}

pub(super) const ONE_FULL_REFRESH: &str = "REFRESH MATERIALIZED VIEW ... FULL allows one";

impl Survey {
    pub async fn new(
        scope: &Scope,
        subject: &Subject<'_>,
        query: Query,
        recalled: Option<Marker>,
        is_full: bool,
    ) -> Result<Self> {
        let is_strict = query.definition.policy == RefreshPolicy::IncrementalStrict;
        let may_refuse = is_strict && (subject.create.is_some() || !is_full);
        if let Some(obstacle) = query.obstacle().filter(|_| may_refuse) {
            return Err(subject.refusal(ErrorKind::Unsupported, obstacle, "change the query, or use the policy AUTO"));
        }
        let target = subject.target(scope, &query).await?;
        let mut unread = Vec::new();
        for source in &query.sources {
            unread.push(source.unread(recalled.as_ref()).await?);
        }
        let fingerprint = query.fingerprint(&target.table)?;
        let mut survey = Self { target, query, recalled, unread, need: Need::Nothing, fingerprint };
        survey.need = match subject.create {
            Some(_) if subject.existing.is_none() => Need::AllRows("the view is new".into()),
            Some(_) => Need::AllRows("the view has a new definition".into()),
            None if is_full => Need::AllRows("a full refresh was asked for".into()),
            None => match survey.lost_thread().await? {
                Some(reason) if is_strict => {
                    return Err(subject.refusal(ErrorKind::Progress, &reason, ONE_FULL_REFRESH));
                }
                Some(reason) => Need::AllRows(reason),
                None => survey.need_of_sources(),
            },
        };
        Ok(survey)
    }

    /// Why the stored rows cannot be taken for the query's at the recorded states.
    async fn lost_thread(&self) -> Result<Option<String>> {
        let Some(marker) = &self.recalled else {
            return Ok(Some("the view's history no longer shows its last refresh".into()));
        };
        if !self.target.table.is_unchanged_since(marker).await? {
            return Ok(Some(
                "another writer has changed the view's rows, or removed the history that would tell".into(),
            ));
        }
        let is_same = view_checkpoint(marker).is_some_and(|own| own.fingerprint == self.fingerprint);
        let changed =
            "the definition has changed, or that of a table, a view, a function or a column which the query uses";
        let gap = self.unread.iter().find_map(|source| source.gap.clone());
        Ok(gap.or((!is_same).then(|| changed.into())))
    }

    fn need_of_sources(&self) -> Need {
        if let Some(unrest) = &self.query.unrest {
            return Need::AllRows(unrest.clone());
        }
        if !self.unread.iter().any(|source| source.changes_rows) {
            let is_behind = self.unread.iter().any(|source| source.report.progress.pending_snapshots > 0);
            return if is_behind || self.target.is_altered { Need::Progress } else { Need::Nothing };
        }
        match self.query.obstacle() {
            _ if self.query.definition.policy == RefreshPolicy::Full => {
                Need::AllRows("the view's policy is FULL".into())
            }
            Some(obstacle) => Need::AllRows(obstacle.clone()),
            None => Need::Changes,
        }
    }

    pub fn sources(&self) -> Vec<ViewSource> {
        self.unread.iter().map(|source| source.report.clone()).collect()
    }

    /// For the marker of this refresh.
    pub fn checkpoints(&self) -> Vec<Checkpoint> {
        let sources = &self.query.sources;
        let mut bases: Vec<_> = sources.iter().flat_map(|source| source.bases.clone()).collect();
        bases.sort();
        bases.dedup();
        let own = Checkpoint::View(ViewCheckpoint { fingerprint: self.fingerprint.clone(), bases });
        sources.iter().map(|source| source.table.checkpoint()).chain([own]).collect()
    }
}

impl Query {
    /// Has the sources' expiry keep what the view has not read. A source may be read-only to us, which is no failure.
    pub async fn leave_notes(&self, view: &Table) {
        for source in &self.sources {
            let Followed::Iceberg(table) = &source.table else { continue };
            let committer = &Committer::default();
            let attempt = |table: Table| async move {
                committer.commit_metadata(&table.with_reader(&ViewCheckpoint::task(), MAIN_BRANCH, view)?).await
            };
            if let Err(error) = committer.retry_on(table, attempt).await {
                let name = table.name();
                self.scope.meter.notice(format!(
                    "`{name}` has no note that `{}` reads it, so its expiry will not wait: {error}",
                    view.name()
                ));
            }
        }
    }
}

/// For a view that has a new name.
pub(crate) async fn leave_notes_of(scope: &Scope, view: &Table) -> Result<()> {
    let Some(definition) = view.materialization()? else { return Ok(()) };
    Query::bind(scope, view.name(), definition, None, &Pins::default()).await?.leave_notes(view).await;
    Ok(())
}

/// How far the view that a statement refreshes has read its sources.
pub async fn standing(scope: &Scope, statement: &Materialize) -> Result<Standing> {
    let existing = Subject::load(scope, statement).await?;
    let Some(subject) = Subject::new(scope, statement, existing).await? else { return Ok(Standing::default()) };
    let recalled = subject.recall().await?;
    let query = subject.bind(scope, &Pins::default()).await?;
    let published = recalled.as_ref().map(|marker| marker.published.snapshot_id);
    let mut sources = Vec::new();
    let mut is_outdated = true;
    if subject.existing.is_some() {
        let survey = Survey::new(scope, &subject, query, recalled, false).await?;
        sources = survey.sources();
        // Time alone starts no run.
        is_outdated = matches!(&survey.need, Need::AllRows(reason) if Some(reason) != survey.query.unrest.as_ref());
    } else {
        for source in &query.sources {
            sources.push(source.unread(None).await?.report);
        }
    }
    let mut progress = SourceProgress::of_view(&sources);
    progress.pending_snapshots = progress.pending_snapshots.max(is_outdated.into());
    let target = subject.existing.map(|table| table.name().clone());
    Ok(Standing { source: None, view_sources: Some(sources), progress, target, published })
}
