//! Explains a call that did not return: the cause, where the guest was, and what it last printed.

use std::fmt::Write;

use wasmtime::WasmBacktrace;
use wasmtime_wasi::I32Exit;

use crate::text::excerpt;
use crate::{Error, ErrorKind};

const NAME_BYTES: usize = 200;

pub(crate) fn detail(error: &wasmtime::Error) -> String {
    excerpt(&format!("{error:#}"))
}

pub(crate) fn trap(step: &str, error: &wasmtime::Error) -> Error {
    let message = match error.downcast_ref::<I32Exit>() {
        Some(I32Exit(status)) => format!("it exited with status {status} in {step}"),
        None => format!("it trapped in {step} ({})", excerpt(&error.root_cause().to_string())),
    };
    Error::new(ErrorKind::Guest, message)
}

pub(crate) fn with_evidence(cause: Error, last_printed: &str, backtrace: Option<&WasmBacktrace>) -> Error {
    let mut message = cause.to_string();
    if !last_printed.is_empty() {
        let _ = write!(message, "\nThe last that it printed:\n{last_printed}");
    }
    let functions = backtrace.map(function_names).unwrap_or_default();
    if !functions.is_empty() {
        let _ = write!(message, "\nIts backtrace, innermost first:\n  {}", functions.join("\n  "));
    }
    let mut error = Error::new(cause.kind(), message);
    error.limit = cause.limit;
    error
}

/// wasmtime demangles names only when it prints them, each as `N: ADDRESS - MODULE!NAME`.
fn function_names(backtrace: &WasmBacktrace) -> Vec<String> {
    let printed = backtrace.to_string();
    let mut names: Vec<_> = printed.lines().filter_map(|line| Some(without_hash(line.split_once('!')?.1))).collect();
    // How a panic becomes a trap is of no interest.
    let machinery = names.iter().position(|name| name.ends_with("::panicking::panic_fmt"));
    names.drain(..machinery.map_or(0, |last| last + 1));
    let describe = |calls: &[&str]| {
        let name = excerpt(&calls[0][..calls[0].floor_char_boundary(NAME_BYTES)]);
        if calls.len() == 1 { name } else { format!("{name} ({} times)", calls.len()) }
    };
    names.chunk_by(|inner, outer| inner == outer).take(backtrace.frames().len()).map(describe).collect()
}

/// Rust ends most names with `::h` and 16 hexadecimal digits, which tell a reader nothing.
fn without_hash(name: &str) -> &str {
    match name.rsplit_once("::h") {
        Some((path, hash)) if hash.len() == 16 && hash.bytes().all(|digit| digit.is_ascii_hexdigit()) => path,
        _ => name,
    }
}
