//! The types of `wit/`.

mod rules;

mod task {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "task",
        exports: { default: async },
        additional_derives: [PartialEq],
    });
}

mod function {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "function",
        exports: { default: async },
        with: { "serac:task/types": super::task::serac::task::types },
    });
}

pub(crate) use function::exports::serac::task::functions::{Arguments, Signature};
pub(crate) use function::{Function, FunctionIndices};
pub(crate) use rules::{kind, option, refuse_options, side};
pub(crate) use task::serac::task::types::{Actions, Array, Batch, Context, Field, Plan, TargetFilter};
pub(crate) use task::{Task, TaskIndices};
