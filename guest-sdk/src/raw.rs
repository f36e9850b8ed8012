//! The task interface as `wit/task.wit` spells it. This serves the macros and Serac's own tests, and may change.

use std::cell::RefCell;

use crate::plan::Shape;
use crate::{Error, Result, Task};

#[allow(clippy::too_many_arguments, reason = "generated code takes each record field by field")]
pub mod bindings {
    wit_bindgen::generate!({
        path: "wit",
        world: "task",
        pub_export_macro: true,
        export_macro_name: "export_guest",
    });
}

pub use bindings::exports::serac::task::logic::Guest;
pub use bindings::serac::task::types::{Actions, Array, Batch, Context, Field, Plan, TargetFilter};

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
