use std::time::Duration;

use serac_core::spec::{Events, Limits, NewColumns};
use serac_sandbox::Component;
use serac_spark::Sql;
use serde::{Deserialize, Serialize};

/// A task's logic, where that is a component.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ComponentLogic<C = Component> {
    pub component: C,
    pub limits: Limits,
    pub target: String,
    /// A query. Without it, the source is the tracked table.
    pub source: Option<Sql>,
    /// Key columns. With none, the task is a transform.
    pub on: Vec<String>,
    pub order_by: Vec<String>,
    pub config: serde_json::Value,
    pub new_columns: NewColumns,
    pub keeps_rejects: bool,
    /// If it applies change events, which no cluster does.
    #[serde(skip)]
    pub events: Option<EventLogic>,
}

#[derive(Clone, Debug)]
pub struct EventLogic {
    pub events: Events,
    pub keep: Keep,
}

/// How long events are remembered.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Keep {
    /// A sequence that is no time may count for each key by itself, so that nothing shows an event to be too old.
    ByDefault,
    For(Duration),
    Forever,
}

impl<C: Clone> ComponentLogic<C> {
    pub fn with<D>(&self, component: D) -> ComponentLogic<D> {
        let Self { limits, target, source, on, order_by, config, new_columns, keeps_rejects, events, .. } =
            self.clone();
        ComponentLogic { component, limits, target, source, on, order_by, config, new_columns, keeps_rejects, events }
    }
}
