//! Builds a TypeScript component on QuickJS. The steps are the scripts of guest-sdk/typescript/toolchain.

mod toolchain;

use std::fs;
use std::path::Path;
use std::process::Command;

use self::toolchain::Toolchain;
use crate::error::cannot;
use crate::stamp::Stamp;
use crate::{Error, Language, Result, embedded, sdk, tool};

/// Returns the component's bytes, which are `earlier` if nothing that went into them has changed.
pub(crate) fn build(folder: &Path, earlier: &[u8]) -> Result<Vec<u8>> {
    sdk::unpack(&folder.join(sdk::FOLDER), Language::TypeScript)?;
    let toolchain = Toolchain::install()?;
    let inputs = toolchain.scratch().join("inputs");
    for (name, text) in embedded::files("sdk/rust/wit") {
        embedded::write(&inputs.join("wit").join(name), text)?;
    }
    embedded::write(&inputs.join("wit/typescript.wit"), &toolchain::file("worlds.wit"))?;
    run_step(toolchain.script("prepare.js").arg(&inputs), folder)?;

    // The bundle holds all of the project, its packages and the SDK that can reach the component.
    let mut stamp = Stamp::new(&(toolchain::file(toolchain::LOCK) + &toolchain::file("componentize.js")));
    stamp.add_folder(&inputs, |_| true)?;
    let stamp = stamp.into_section();
    if earlier.ends_with(&stamp) {
        return Ok(earlier.to_vec());
    }

    eprintln!("Building {} on QuickJS", folder.display());
    let output = toolchain.scratch().join("component.wasm");
    run_step(toolchain.script("componentize.js").arg(&inputs).arg(&output), folder)?;
    let component = fs::read(&output).map_err(cannot("read", &output))?;
    Ok([component, stamp].concat())
}

fn run_step(step: &mut Command, folder: &Path) -> Result<()> {
    let output = step.current_dir(folder).output().map_err(|error| tool::not_started(step, &error))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() {
        eprint!("{printed}");
        return Ok(());
    }
    let cause = if printed.is_empty() { format!("node failed ({})", output.status) } else { printed };
    Err(Error(format!("cannot build {}:\n{}", folder.display(), cause.trim_end())))
}
