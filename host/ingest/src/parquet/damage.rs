//! Turns the decoder's errors on damaged input, and its panics, into one message.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use serac_core::{Error, Result};

use crate::input::Input;

pub(super) fn damaged(input: &Input, reason: impl Display) -> Error {
    input.error(format!("the file is damaged or is not Parquet ({reason}); copy or export it again"))
}

pub(super) fn decoded<T, E: Display>(input: &Input, decode: impl FnOnce() -> std::result::Result<T, E>) -> Result<T> {
    contained(input, || decode().map_err(|error| damaged(input, error)))
}

/// For work on what the decoder gave, which is no more to be trusted.
pub(super) fn contained<T>(input: &Input, work: impl FnOnce() -> Result<T>) -> Result<T> {
    thread_local!(static DECODING: Cell<bool> = const { Cell::new(false) });
    static QUIET_HOOK: Once = Once::new();
    // A caught panic would still print its report. Other panics go on to the hook that was there.
    QUIET_HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !DECODING.get() {
                previous(info);
            }
        }));
    });
    let was_decoding = DECODING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    DECODING.set(was_decoding);
    outcome.map_err(|_| damaged(input, "its data cannot be decoded"))?
}
