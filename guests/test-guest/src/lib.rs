//! A task and SQL functions for Serac's own tests, in one component. The config's `mode` chooses what the task does.
//!
//! The modes in `honest` are sound tasks. Those in `unruly` strain the sandbox, and those in `malformed` break the
//! interface's rules for plans and answers. `counting` and `unmatched` use the interface's options, well and badly.

mod counting;
mod files;
mod functions;
mod honest;
mod malformed;
mod system;
mod unmatched;
mod unruly;

use std::cell::RefCell;
use std::collections::BTreeMap;

use serac_sdk::{Actions, Batch, Context, Plan, Result, Task, raw};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    mode: String,
    /// How much an unruly mode allocates, prints, recurses or sleeps. Without it, there is no end.
    amount: Option<usize>,
    /// Names and amounts that every answer gives as they stand here, sound or not.
    #[serde(default)]
    counters: BTreeMap<String, String>,
}

thread_local! {
    static CONFIG: RefCell<Config> = RefCell::default();
}

enum TestGuest {
    Echo(honest::Echo),
    SumRepeats(honest::SumRepeats),
    History(honest::History),
    RejectNegative(honest::RejectNegative),
    Counting(counting::Counting),
    Unmatched(unmatched::Unmatched),
    Unruly(unruly::Unruly),
}

impl Task for TestGuest {
    fn open(context: &Context) -> Result<(Self, Plan)> {
        let config: Config = context.config()?;
        let mode = config.mode.clone();
        CONFIG.set(config);
        match mode.as_str() {
            "echo" => open_as(context, Self::Echo),
            "sum-repeats" => open_as(context, Self::SumRepeats),
            "history" => open_as(context, Self::History),
            "reject-negative" => open_as(context, Self::RejectNegative),
            "count" | "count-names" => open_as(context, Self::Counting),
            mode if mode.starts_with("unmatched-") => open_as(context, Self::Unmatched),
            mode if mode.starts_with("bad-") => open_as(context, Self::Echo),
            _ => open_as(context, Self::Unruly),
        }
    }

    fn apply(&mut self, batch: &Batch) -> Result<Actions> {
        match self {
            Self::Echo(task) => task.apply(batch),
            Self::SumRepeats(task) => task.apply(batch),
            Self::History(task) => task.apply(batch),
            Self::RejectNegative(task) => task.apply(batch),
            Self::Counting(task) => task.apply(batch),
            Self::Unmatched(task) => task.apply(batch),
            Self::Unruly(task) => task.apply(batch),
        }
    }
}

fn open_as<T: Task>(context: &Context, wrap: fn(T) -> TestGuest) -> Result<(TestGuest, Plan)> {
    T::open(context).map(|(task, plan)| (wrap(task), plan))
}

fn open_and_spoil(context: raw::Context) -> Result<raw::Plan, String> {
    let mut plan = raw::open::<TestGuest>(context)?;
    CONFIG.with_borrow(|config| malformed::spoil_plan(&config.mode, &mut plan));
    Ok(plan)
}

fn apply_and_spoil(batch: raw::Batch) -> Result<raw::Actions, String> {
    let mut actions = raw::apply(batch)?;
    CONFIG.with_borrow(|config| {
        counting::add_unchecked(&config.counters, &mut actions);
        malformed::spoil_actions(&config.mode, &mut actions)
    })?;
    Ok(actions)
}

serac_sdk::export_raw!(open_and_spoil, apply_and_spoil);
serac_sdk::export_raw_functions!(functions::describe, functions::call);
