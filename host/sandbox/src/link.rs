//! Gives compiled code the host's side of its imports.

use wasmtime::Engine;
use wasmtime::component::{Component as MachineCode, HasData, HasSelf, Linker};
use wasmtime_wasi::p2::bindings::filesystem::{preopens, types};
use wasmtime_wasi::p2::bindings::random::{insecure, insecure_seed, random};

use crate::failure::detail;
use crate::files::FileSystem;
use crate::guest_store::{GuestState, Linked};
use crate::random::SeededRandom;
use crate::{Error, Result};

pub(crate) fn link(linker: &Linker<GuestState>, code: &MachineCode) -> Result<Linked> {
    let unfit = |error| Error::invalid_component(format!("its imports do not fit Serac's: {}", detail(&error)));
    linker.instantiate_pre(code).map_err(unfit)
}

struct HasFiles;

impl HasData for HasFiles {
    type Data<'a> = FileSystem<'a>;
}

pub(crate) fn linker(engine: &Engine) -> wasmtime::Result<Linker<GuestState>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    linker.allow_shadowing(true);
    random::add_to_linker::<_, HasSelf<SeededRandom>>(&mut linker, GuestState::random)?;
    insecure::add_to_linker::<_, HasSelf<SeededRandom>>(&mut linker, GuestState::random)?;
    insecure_seed::add_to_linker::<_, HasSelf<SeededRandom>>(&mut linker, GuestState::random)?;
    types::add_to_linker::<_, HasFiles>(&mut linker, GuestState::files)?;
    preopens::add_to_linker::<_, HasFiles>(&mut linker, GuestState::files)?;
    Ok(linker)
}
