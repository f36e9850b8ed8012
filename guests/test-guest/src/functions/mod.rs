//! The SQL functions. Those in `honest` are sound, those in `unruly` strain the sandbox, and those in `malformed` break
//! the interface's rules for answers.

mod honest;
mod malformed;
mod signatures;
mod unruly;

use serac_sdk::{Function, raw};

use crate::files;

thread_local! {
    static FUNCTIONS: Vec<Function> = [honest::all(), unruly::all(), malformed::all()].into_iter().flatten().collect();
}

/// If the component has a file `/describe`, that names a way to go wrong.
pub(crate) fn describe() -> Result<Vec<raw::Signature>, String> {
    let mut signatures = FUNCTIONS.with(|functions| raw::describe(functions));
    if let Ok(mode) = files::read("/describe") {
        signatures::spoil(mode.trim(), &mut signatures)?;
    }
    Ok(signatures)
}

pub(crate) fn call(index: u32, arguments: raw::Arguments) -> Result<raw::Results, String> {
    FUNCTIONS.with(|functions| {
        let mut results = raw::call(functions, index, arguments)?;
        malformed::spoil(functions[index as usize].name(), &mut results);
        Ok(results)
    })
}
