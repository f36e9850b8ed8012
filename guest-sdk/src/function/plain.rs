//! Calls a plain Rust function for each row, in a loop that is compiled for its types.

use super::{Argument, Arguments, BatchFunction, Returned};
use crate::{ArrayBuf, Field, Result};

/// A plain function or a [`BatchFunction`]. `Parameters` only keeps the implementations apart.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a SQL function",
    note = "`serac_sdk::export_functions` lists the types that a function may take and give"
)]
pub trait Callable<'a, Parameters> {
    fn parameters(&self) -> Vec<Field>;

    fn returns(&self) -> Field;

    fn call(&self, arguments: &'a Arguments, results: &mut ArrayBuf) -> Result<()>;
}

impl<F: BatchFunction> Callable<'_, Arguments> for F {
    fn parameters(&self) -> Vec<Field> {
        BatchFunction::parameters(self)
    }

    fn returns(&self) -> Field {
        BatchFunction::returns(self)
    }

    fn call(&self, arguments: &Arguments, results: &mut ArrayBuf) -> Result<()> {
        BatchFunction::call(self, arguments, results)
    }
}

macro_rules! callable {
    ($($type:ident $name:ident),*) => {
        impl<'a, Plain, R: Returned, $($type: Argument<'a>),*> Callable<'a, ($($type,)*)> for Plain
        where
            Plain: Fn($($type),*) -> R,
        {
            fn parameters(&self) -> Vec<Field> {
                vec![$($type::field(stringify!($name))),*]
            }

            fn returns(&self) -> Field {
                R::field("result")
            }

            fn call(&self, arguments: &'a Arguments, results: &mut ArrayBuf) -> Result<()> {
                let [$($name),*] = arguments.columns.as_slice() else {
                    unreachable!("the arguments are read by the function's own parameters")
                };
                for _row in arguments.rows() {
                    $(let $name = $type::read($name, _row).map_err(|error| error.within(stringify!($name)))?;)*
                    self($($name),*).push_to(results)?;
                }
                Ok(())
            }
        }
    };
}

callable!();
callable!(A arg1);
callable!(A arg1, B arg2);
callable!(A arg1, B arg2, C arg3);
callable!(A arg1, B arg2, C arg3, D arg4);
callable!(A arg1, B arg2, C arg3, D arg4, E arg5);
callable!(A arg1, B arg2, C arg3, D arg4, E arg5, F arg6);
callable!(A arg1, B arg2, C arg3, D arg4, E arg5, F arg6, G arg7);
callable!(A arg1, B arg2, C arg3, D arg4, E arg5, F arg6, G arg7, H arg8);
callable!(A arg1, B arg2, C arg3, D arg4, E arg5, F arg6, G arg7, H arg8, I arg9);
callable!(A arg1, B arg2, C arg3, D arg4, E arg5, F arg6, G arg7, H arg8, I arg9, J arg10);
callable!(A arg1, B arg2, C arg3, D arg4, E arg5, F arg6, G arg7, H arg8, I arg9, J arg10, K arg11);
callable!(A arg1, B arg2, C arg3, D arg4, E arg5, F arg6, G arg7, H arg8, I arg9, J arg10, K arg11, L arg12);
