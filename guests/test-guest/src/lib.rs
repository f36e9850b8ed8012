//! A task for Serac's own tests. The config's `mode` chooses what it does.
//!
//! The modes in `honest` are sound tasks. Those in `unruly` strain the sandbox, and those in `malformed` break the
//! interface's rules for plans and answers.

mod honest;
mod malformed;
mod system;
mod unruly;

use std::cell::RefCell;

use serac_sdk::{Actions, Batch, Context, Plan, Result, Task, raw};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    mode: String,
    /// How much an unruly mode allocates, prints, recurses or sleeps. Without it, there is no end.
    amount: Option<usize>,
}

thread_local! {
    static MODE: RefCell<String> = const { RefCell::new(String::new()) };
}

enum TestGuest {
    Echo(honest::Echo),
    SumRepeats(honest::SumRepeats),
    History(honest::History),
    RejectNegative(honest::RejectNegative),
    Unruly(unruly::Unruly),
}

impl Task for TestGuest {
    fn open(context: &Context) -> Result<(Self, Plan)> {
        let config: Config = context.config()?;
        MODE.set(config.mode.clone());
        match config.mode.as_str() {
            "echo" => open_as(context, Self::Echo),
            "sum-repeats" => open_as(context, Self::SumRepeats),
            "history" => open_as(context, Self::History),
            "reject-negative" => open_as(context, Self::RejectNegative),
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
            Self::Unruly(task) => task.apply(batch),
        }
    }
}

fn open_as<T: Task>(context: &Context, wrap: fn(T) -> TestGuest) -> Result<(TestGuest, Plan)> {
    T::open(context).map(|(task, plan)| (wrap(task), plan))
}

fn open_and_spoil(context: raw::Context) -> Result<raw::Plan, String> {
    let mut plan = raw::open::<TestGuest>(context)?;
    MODE.with_borrow(|mode| malformed::spoil_plan(mode, &mut plan));
    Ok(plan)
}

fn apply_and_spoil(batch: raw::Batch) -> Result<raw::Actions, String> {
    let mut actions = raw::apply(batch)?;
    MODE.with_borrow(|mode| malformed::spoil_actions(mode, &mut actions))?;
    Ok(actions)
}

serac_sdk::export_raw!(open_and_spoil, apply_and_spoil);
