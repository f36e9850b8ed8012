//! Checks that compiled code is a task, and imports nothing that the host withholds.

use wasmtime::Engine;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component as MachineCode, HasSelf, Linker};
use wasmtime_wasi::p2::bindings::random::{insecure, insecure_seed, random};

use crate::guest_store::GuestState;
use crate::random::SeededRandom;
use crate::text::excerpt;
use crate::{Error, Result, wire};

pub(crate) type LinkedTask = wire::TaskPre<GuestState>;

const WORLD: &str = "serac:task/task@1.0.0";
const LOGIC: &str = "serac:task/logic@1.0.0";

/// Files and sockets are here because language runtimes import them unasked. A guest can open neither.
const WASI_PACKAGES: [&str; 6] =
    ["wasi:cli", "wasi:clocks", "wasi:filesystem", "wasi:io", "wasi:random", "wasi:sockets"];

pub(crate) fn link(linker: &Linker<GuestState>, code: &MachineCode) -> Result<LinkedTask> {
    check_imports(code)?;
    if code.get_export_index(None, LOGIC).is_none() {
        return Err(wrong_world(&format!("it does not export `{LOGIC}`")));
    }
    let explain = |error: wasmtime::Error| wrong_world(&excerpt(&format!("{error:#}")));
    let instance = linker.instantiate_pre(code).map_err(explain)?;
    wire::TaskPre::new(instance).map_err(explain)
}

pub(crate) fn wrong_world(detail: &str) -> Error {
    Error::invalid_component(format!("it does not implement the world {WORLD}: {detail}"))
}

fn check_imports(code: &MachineCode) -> Result<()> {
    let component_type = code.component_type();
    let refused: Vec<_> = component_type
        .imports(code.engine())
        .filter(|(name, import)| !matches!(import.ty, ComponentItem::Type(_)) && !is_granted(name))
        .map(|(name, _)| format!("`{name}`"))
        .collect();
    if refused.is_empty() {
        return Ok(());
    }
    Err(Error::invalid_component(format!(
        "it imports {}, which Serac does not grant; a task may import only version 0.2 of {}",
        excerpt(&refused.join(", ")),
        WASI_PACKAGES.join(", ")
    )))
}

fn is_granted(import: &str) -> bool {
    let (interface, version) = import.split_once('@').unwrap_or((import, ""));
    match interface.split_once('/') {
        Some(("serac:task", "types")) => version.starts_with("1."),
        Some((package, _)) => WASI_PACKAGES.contains(&package) && version.starts_with("0.2."),
        None => false,
    }
}

pub(crate) fn linker(engine: &Engine) -> wasmtime::Result<Linker<GuestState>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    linker.allow_shadowing(true);
    random::add_to_linker::<_, HasSelf<SeededRandom>>(&mut linker, GuestState::random)?;
    insecure::add_to_linker::<_, HasSelf<SeededRandom>>(&mut linker, GuestState::random)?;
    insecure_seed::add_to_linker::<_, HasSelf<SeededRandom>>(&mut linker, GuestState::random)?;
    Ok(linker)
}
