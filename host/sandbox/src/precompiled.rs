//! Machine code that is made ahead, for a stated kind of machine.

use std::path::Path;

use serac_core::spec::Limits;
use wasmtime::Engine;
use wasmtime::component::Component as MachineCode;

use crate::engine::config;
use crate::text::excerpt;
use crate::{Component, Error, ErrorKind, Result};

/// Each architecture's CPU baselines, with the default first, and the compiler's flag for each.
const BASELINES: &[(&str, &str, Option<&str>)] = &[
    ("x86_64", "x86-64-v2", Some("x86-64-v2")),
    ("x86_64", "x86-64", None),
    ("x86_64", "x86-64-v3", Some("x86-64-v3")),
    ("x86_64", "x86-64-v4", Some("x86-64-v4")),
    ("aarch64", "armv8", None),
    ("aarch64", "armv8.2", Some("has_lse")),
];

pub struct Precompiler {
    engine: Engine,
    pub cpu: &'static str,
}

impl Precompiler {
    /// `target` is a triple, such as `x86_64-unknown-linux-gnu`.
    #[allow(unsafe_code)]
    pub fn new(target: &str, cpu: Option<&str>) -> Result<Self> {
        let own = std::env::consts::ARCH;
        let unsupported = |message| Error::new(ErrorKind::Unsupported, message);
        if target.split('-').next() != Some(own) {
            return Err(unsupported(format!(
                "this Serac compiles only for the architecture {own}; for {target}, use a Serac of that architecture"
            )));
        }
        let baselines = || BASELINES.iter().filter(|(architecture, ..)| *architecture == own);
        let (_, cpu, flag) = baselines().find(|(_, name, _)| cpu.is_none_or(|cpu| cpu == *name)).ok_or_else(|| {
            let known: Vec<_> = baselines().map(|(_, name, _)| *name).collect();
            unsupported(format!("the CPU baseline `{}` is not one of {}", cpu.unwrap_or_default(), known.join(", ")))
        })?;
        let unfit = |error| unsupported(format!("cannot compile for {target}: {error:#}"));
        let mut config = config(Limits::default().stack_bytes);
        // No message shows an offset in a function, and nothing unwinds through a guest. A bundle's size has a limit.
        config.generate_address_map(false).native_unwind_info(false);
        // With a target, the compiler assumes nothing of this machine's CPU.
        config.target(target).map_err(unfit)?;
        if let Some(flag) = flag {
            // SAFETY: the flag names only CPU features, and wasmtime checks those before it loads the code.
            unsafe { config.cranelift_flag_enable(flag) };
        }
        Ok(Self { engine: Engine::new(&config).map_err(unfit)?, cpu })
    }

    /// The name of the code's file, and its content. No limit holds here, so this is for the operator's own components.
    pub fn compile(&self, component: &Component) -> Result<(String, Vec<u8>)> {
        let invalid = |problem: String| Error::invalid_component(problem).in_component(component.name());
        if component.inspect()?.interface_version.is_none() {
            return Err(invalid("it does not implement `serac:task`".into()));
        }
        let code = self.engine.precompile_component(component.bytes());
        let code = code.map_err(|error| invalid(format!("it does not compile: {}", excerpt(&format!("{error:#}")))))?;
        Ok((file_name(component.digest()), code))
    }
}

fn file_name(digest: &str) -> String {
    digest.replace(':', "-") + ".cwasm"
}

/// `None` if the folder has no code for this digest.
#[allow(unsafe_code)]
pub(crate) fn load(engine: &Engine, folder: &Path, digest: &str) -> Result<Option<MachineCode>> {
    let path = folder.join(file_name(digest));
    if !path.exists() {
        return Ok(None);
    }
    // SAFETY: the file must be what `Precompiler` made, and must not change while it is mapped. The embedder has named
    // the folder as one that only those can write who could replace the program itself.
    let code = unsafe { MachineCode::deserialize_file(engine, &path) };
    code.map(Some).map_err(|error| {
        let message =
            format!("{} does not suit this machine or this Serac; bundle it again: {error:#}", path.display());
        Error::new(ErrorKind::Unsupported, message)
    })
}
