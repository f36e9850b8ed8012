//! The interfaces as `wit/` spells them. This serves the macros and Serac's own tests, and may change.

use std::cell::RefCell;

use crate::plan::Shape;
use crate::{Error, Function, Result, Task};

#[allow(clippy::too_many_arguments, reason = "generated code takes each record field by field")]
pub mod bindings {
    wit_bindgen::generate!({
        path: "wit",
        world: "task",
        pub_export_macro: true,
        export_macro_name: "export_guest",
    });
}

pub mod function_bindings {
    wit_bindgen::generate!({
        path: "wit",
        world: "function",
        with: { "serac:task/types@1.0.0": crate::raw::bindings::serac::task::types },
        pub_export_macro: true,
        export_macro_name: "export_function_guest",
    });
}

pub use bindings::exports::serac::task::logic::Guest;
pub use bindings::serac::task::types::{Actions, Array, Batch, Context, Field, Options, Plan, TargetFilter};
pub use function_bindings::exports::serac::task::functions::{Arguments, Guest as FunctionGuest, Results, Signature};

pub use crate::function::{Argument, Callable, Returned};
pub use crate::typed::{Member, push_member, read_member};

pub mod side {
    pub const SOURCE: u8 = 1;
    pub const TARGET: u8 = 2;
    pub const REPEAT: u8 = 4;
}

pub mod kind {
    pub const KEEP: u8 = 0;
    pub const UPDATE: u8 = 1;
    pub const INSERT: u8 = 2;
    pub const DELETE: u8 = 3;
    pub const REJECT: u8 = 4;
    pub const COPY: u8 = 16;
    pub const WRITE: u8 = 32;
}

pub mod option {
    pub const UNMATCHED_TARGET: &str = "unmatched-target";
    /// The counter's name follows.
    pub const COUNT: &str = "count:";
}

/// A task, and the columns that it asked for.
pub(crate) struct Opened<T> {
    task: T,
    pub(crate) shape: Shape,
}

impl<T: Task> Opened<T> {
    pub(crate) fn new(context: Context) -> Result<(Self, Plan)> {
        let (task, plan) = T::open(&crate::Context::from_raw(context)?)?;
        let (plan, shape) = plan.into_raw();
        Ok((Self { task, shape }, plan))
    }

    pub(crate) fn apply(&mut self, batch: Batch) -> Result<Actions> {
        let batch = crate::Batch::from_raw(batch, &self.shape)?;
        self.task.apply(&batch)?.into_raw()
    }
}

type Apply = Box<dyn FnMut(Batch) -> Result<Actions>>;

thread_local! {
    static APPLY: RefCell<Option<Apply>> = const { RefCell::new(None) };
}

pub fn open<T: Task>(context: Context) -> Result<Plan, String> {
    crate::log::log_panics();
    let (mut opened, plan) = Opened::<T>::new(context).map_err(|error| error.to_string())?;
    APPLY.set(Some(Box::new(move |batch| opened.apply(batch))));
    Ok(plan)
}

pub fn apply(batch: Batch) -> Result<Actions, String> {
    let answer = APPLY.with_borrow_mut(|apply| match apply {
        Some(apply) => apply(batch),
        None => Err(Error::new("the task was given a batch before it was opened")),
    });
    answer.map_err(|error| error.to_string())
}

pub fn describe(functions: &[Function]) -> Vec<Signature> {
    crate::log::log_panics();
    functions.iter().map(Function::signature).collect()
}

pub fn call(functions: &[Function], index: u32, arguments: Arguments) -> Result<Results, String> {
    let function = functions.get(index as usize).ok_or_else(|| format!("there is no function number {index}"))?;
    let results = function.call(arguments).map_err(|error| error.to_string())?;
    let mut values = Vec::new();
    results.into_raw(&mut values);
    Ok(Results { values, options: Vec::new() })
}

/// Exports two functions as the component's `open` and `apply`.
#[doc(hidden)]
#[macro_export]
macro_rules! export_raw {
    ($open:expr, $apply:expr) => {
        const _: () = {
            struct Exported;

            impl $crate::raw::Guest for Exported {
                fn open(context: $crate::raw::Context) -> $crate::Result<$crate::raw::Plan, ::std::string::String> {
                    $open(context)
                }

                fn apply(batch: $crate::raw::Batch) -> $crate::Result<$crate::raw::Actions, ::std::string::String> {
                    $apply(batch)
                }
            }

            #[cfg(target_family = "wasm")]
    $crate::raw::bindings::export_guest!(Exported with_types_in $crate::raw::bindings);

            // A native build exports nothing. This keeps the task from counting as dead code there.
            #[cfg(not(target_family = "wasm"))]
            #[used]
            static OPEN: fn($crate::raw::Context) -> $crate::Result<$crate::raw::Plan, ::std::string::String> =
                <Exported as $crate::raw::Guest>::open;
        };
    };
}

/// Exports two functions as the component's `describe` and `call`.
#[doc(hidden)]
#[macro_export]
macro_rules! export_raw_functions {
    ($describe:expr, $call:expr) => {
        const _: () = {
            type SeracAnswer<T> = $crate::Result<T, ::std::string::String>;

            struct SeracFunctions;

            impl $crate::raw::FunctionGuest for SeracFunctions {
                fn describe(_: $crate::raw::Options) -> SeracAnswer<::std::vec::Vec<$crate::raw::Signature>> {
                    $describe()
                }

                fn call(index: u32, arguments: $crate::raw::Arguments) -> SeracAnswer<$crate::raw::Results> {
                    $call(index, arguments)
                }
            }

            #[cfg(target_family = "wasm")]
    $crate::raw::function_bindings::export_function_guest!(SeracFunctions with_types_in $crate::raw::function_bindings);

            // A native build exports nothing. This keeps the functions from counting as dead code there.
            #[cfg(not(target_family = "wasm"))]
            #[used]
            static SERAC_CALL: fn(u32, $crate::raw::Arguments) -> SeracAnswer<$crate::raw::Results> =
                <SeracFunctions as $crate::raw::FunctionGuest>::call;
        };
    };
}
