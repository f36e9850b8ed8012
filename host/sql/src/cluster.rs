use std::fmt::Debug;
use std::sync::Arc;

use serac_lake::{Table, View};
use serac_merge::{Context, Guest, Job, Remote};
use serac_spark::{Result, Settings, Sql};

use crate::{ComponentLogic, DeclaredFunctions, Tracked};

/// Computes writes on other machines.
pub trait Cluster: Debug + Send + Sync {
    /// `None` leaves the job to this process.
    fn dispatch(&self, job: &Job, context: &Context, planned: PlannedFrom<'_>) -> Result<Option<Arc<dyn Remote>>>;
}

/// All that another machine needs to come to the same job.
pub struct PlannedFrom<'a> {
    pub settings: &'a Settings,
    pub functions: DeclaredFunctions,
    pub tables: &'a [Table],
    pub views: &'a [View],
    pub tracked: Option<&'a Tracked>,
    pub logic: PlannedLogic<'a>,
}

pub enum PlannedLogic<'a> {
    Sql(&'a Sql),
    /// The logic has a `source`.
    Component {
        logic: &'a ComponentLogic,
        guest: &'a Guest,
        run_id: &'a str,
    },
}
