//! A write, as data.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::stream::BoxStream;
use serac_core::TaskId;
use serac_lake::Staging;
use serac_lake::changes::FEED_PROPERTY;
use serac_lake::progress::{Checkpoint, Marker};
use serac_lake::scan::Filter;
use serac_lake::spec::NestedFieldRef;
use serac_lake::write::Layout;
use serac_spark::{Batches, Error, Relation, Result};
use tokio::sync::mpsc;

use crate::decide::{Decider, Repeats};
use crate::write::{Mode, Output, Rejects, Replaces};
use crate::{Context, Failures, Formula, Join, RejectStage, Target, TargetFiles};

/// A write that is planned against one state of its target. Nothing has been changed yet.
pub struct Job {
    pub target: Target,
    /// At most one of them removes rows.
    pub steps: Vec<Step>,
    pub replaces: Replaces,
    pub rejects: Option<Rejects>,
    /// Rows that its logic did not get, each with the reason first. They are read once, after the steps.
    pub set_aside: Mutex<Vec<(RejectStage, Batches)>>,
    /// Set if it looks for the rows that it fails on.
    pub failures: Option<Arc<Failures>>,
    /// In a dry run, it takes the rows that would be added.
    pub tap: Option<mpsc::Sender<RecordBatch>>,
    /// For a statement that keeps progress of its own.
    pub progress: Option<JobProgress>,
    /// Whether a query of the job reads the target.
    pub reads_target: bool,
    /// No other job may change the rows of a materialized view.
    pub refreshes_view: bool,
    /// Whether a struct may lack members that its column has.
    pub evolves_schema: bool,
    /// Where the steps run, if not in this process.
    pub remote: Option<Arc<dyn Remote>>,
}

#[derive(Clone)]
pub struct JobProgress {
    pub task: TaskId,
    /// What the job was planned from.
    pub recalled: Option<Marker>,
    pub sources: Vec<Checkpoint>,
}

pub enum Step {
    Append(Append),
    Load(Arc<dyn Loader>),
    Edit(Edit),
    Merge(Box<Merge>),
    /// Writes the live rows of these files anew.
    Rewrite {
        files: TargetFiles,
        file_bytes: usize,
    },
}

pub struct Append {
    pub query: Relation,
    pub decider: Arc<dyn Decider>,
}

pub struct Edit {
    /// What the query scans.
    pub files: TargetFiles,
    /// Gives each row's file and position. For an update, its old columns follow, and then the new values.
    pub query: Relation,
    /// Where each new value goes. A delete has none.
    pub assigned: Arc<[Vec<usize>]>,
}

#[derive(Clone)]
pub struct Merge {
    pub source: Relation,
    /// The target's columns, as the formulas and the decider know them.
    pub target_fields: Arc<[NestedFieldRef]>,
    pub join: Join,
    /// The order of a key's source rows, before their commit order.
    pub order: Vec<Formula>,
    /// Keeps the target rows that may change although no source row matches them.
    pub lone_targets: Option<Filter>,
    pub decider: Arc<dyn Decider>,
    /// Whether the way out of a repeated key is the task's `latest`.
    pub offers_latest: bool,
    /// Source rows beyond this go to disk, even if the memory limit has room for them.
    pub held_bytes: Option<usize>,
}

#[async_trait]
pub trait Loader: Send + Sync {
    /// Each batch has some of these columns, and comes with its file's name.
    fn batches(&self, columns: &[NestedFieldRef]) -> Result<BoxStream<'static, Result<(String, RecordBatch)>>>;

    /// Stores what must be stored before the rows are committed.
    async fn finish(&self) -> Result<()>;
}

#[async_trait]
pub trait Remote: Send + Sync {
    /// The files for the commit go in `staging`.
    async fn run(&self, job: &Job, context: &Context, staging: &Staging, is_dry: bool) -> Result<Output>;
}

impl Job {
    pub fn new(target: Target, steps: Vec<Step>) -> Self {
        Self {
            target,
            steps,
            replaces: Replaces::Nothing,
            rejects: None,
            set_aside: Mutex::default(),
            failures: None,
            tap: None,
            progress: None,
            reads_target: false,
            refreshes_view: false,
            evolves_schema: false,
            remote: None,
        }
    }

    /// Refuses a table that cannot be written safely. No file is made before this has passed.
    pub fn layout(&self) -> Result<Arc<Layout>> {
        let Target { table, branch, .. } = &self.target;
        table.head(branch)?;
        if !table.is_branch(branch) {
            let message = format!("`{branch}` is a tag of `{}`, and a tag cannot be written", table.name());
            return Err(Error::invalid(message).with_table(table.name()));
        }
        if !self.refreshes_view && !matches!(self.steps[..], [Step::Rewrite { .. }]) {
            table.check_is_no_materialized_view()?;
        }
        table.parsed_property::<bool>(FEED_PROPERTY)?;
        let removes_rows = self.steps.iter().any(|step| !matches!(step, Step::Append(_) | Step::Load(_)));
        let layout = Layout::new(table, removes_rows)?;
        Ok(match self.steps[..] {
            [Step::Rewrite { file_bytes, .. }] => layout.with_file_bytes(file_bytes),
            _ => layout,
        })
    }

    /// How rows are removed, if any step removes some.
    pub fn mode(&self) -> Result<Option<Mode>> {
        for step in &self.steps {
            let operation = match step {
                Step::Append(_) | Step::Load(_) => continue,
                Step::Rewrite { .. } => return Ok(Some(Mode::CopyOnWrite)),
                Step::Merge(_) => "merge",
                Step::Edit(edit) if edit.assigned.is_empty() => "delete",
                Step::Edit(_) => "update",
            };
            return Mode::of(&self.target.table, operation).map(Some);
        }
        Ok(None)
    }
}

impl Append {
    pub(crate) fn source_columns(&self) -> Vec<usize> {
        self.decider.source_columns().into_iter().collect()
    }

    /// The query, with only the columns that are used.
    pub fn rows(&self) -> Relation {
        self.query.select(&self.source_columns())
    }
}

impl Merge {
    pub fn source_columns(&self) -> Vec<usize> {
        let inputs = self.join.formulas().chain(&self.order).flat_map(|formula| &formula.inputs);
        let used: BTreeSet<_> =
            inputs.filter_map(|input| input.source()).chain(self.decider.source_columns()).collect();
        used.into_iter().collect()
    }

    pub fn source_context(&self, context: &Context) -> Context {
        if self.decider.repeats() == Repeats::Grouped { context.in_order() } else { context.clone() }
    }

    /// The source's query, with only the columns that are used.
    pub fn rows(&self) -> Relation {
        self.source.select(&self.source_columns())
    }
}
