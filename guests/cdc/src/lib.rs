//! `builtin:cdc`: applies a change feed in its own order, or change events in any.

mod current;
mod events;
mod history;
mod mirror;
mod values;

#[cfg(test)]
mod tests;

use serac_sdk::{Actions, Batch, Context, Plan, Result, Task};
use serde::Deserialize;

use crate::current::Current;
use crate::events::Settings;
use crate::history::History;
use crate::mirror::Mirror;

/// The host makes it from the task's config, or from its `AUTO CDC`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    events: Option<Settings>,
}

enum Cdc {
    Mirror(Mirror),
    Current(Current),
    History(History),
}

impl Task for Cdc {
    fn open(context: &Context) -> Result<(Self, Plan)> {
        let config: Config = context.config()?;
        let mut plan = Plan::new();
        let task = match &config.events {
            None => Self::Mirror(Mirror::new(context, &mut plan)?),
            Some(settings @ Settings { period: Some(period), .. }) => {
                Self::History(History::new(settings, period, context, &mut plan)?)
            }
            Some(settings) => Self::Current(Current::new(settings, context, &mut plan)?),
        };
        Ok((task, plan))
    }

    fn apply(&mut self, batch: &Batch) -> Result<Actions> {
        match self {
            Self::Mirror(mirror) => mirror.apply(batch),
            Self::Current(current) => current.apply(batch),
            Self::History(history) => history.apply(batch),
        }
    }
}

serac_sdk::export!(Cdc);
