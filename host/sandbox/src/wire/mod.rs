//! The types of `wit/task.wit`.

mod rules;

mod generated {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "task",
        exports: { default: async },
        additional_derives: [PartialEq],
    });
}

pub(crate) use generated::serac::task::types::{Actions, Array, Batch, Context, Field, Plan, TargetFilter};
pub(crate) use generated::{Task, TaskPre};
pub(crate) use rules::{kind, refuse_options, side};
