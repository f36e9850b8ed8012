//! Builds a Python component with componentize-py.
//!
//! The component is a snapshot of the interpreter, followed by custom sections: its files, a list of what the imports
//! read in the project's folder, and the stamp.

mod dependencies;
mod files;
mod manifest;
mod private;
mod reads;
mod stage;
mod toolchain;

use std::fs;
use std::path::Path;
use std::process::Stdio;

use self::files::Selection;
use self::manifest::{Export, Manifest};
use self::reads::Reads;
use self::stage::Stage;
use crate::error::cannot;
use crate::stamp::Stamp;
use crate::{Error, Kind, Language, Result, embedded, sdk, tool};

const ENTRY_MODULE: &str = "_serac_entry";

/// Returns the component's bytes, which are `earlier` if nothing that went into them has changed.
pub(crate) fn build(folder: &Path, earlier: &[u8]) -> Result<Vec<u8>> {
    let manifest = Manifest::read(folder)?;
    let stage = Stage::new()?;
    dependencies::install(&manifest.dependencies, folder, &stage.packages())?;
    let selection = Selection::of(folder, &manifest)?;
    for name in selection.held() {
        stage::copy(&folder.join(name), &stage.project().join(name))?;
    }
    sdk::unpack(stage.root(), Language::Python)?;
    embedded::write(&stage.sdk().join(format!("{ENTRY_MODULE}.py")), &entry_module(&manifest.export))?;
    for (name, text) in embedded::files("sdk/rust/wit") {
        embedded::write(&stage.wit().join(name), text)?;
    }

    let mut staged = Stamp::new(toolchain::VERSION);
    staged.add_folder(stage.root(), |_| true)?;
    if let Some(reads) = Reads::of_component(earlier)
        && reads.refuse_private(folder, &selection).is_ok()
        && earlier.ends_with(&reads.last_sections(folder, staged.clone())?)
    {
        return Ok(earlier.to_vec());
    }

    eprintln!("Building {} with componentize-py {}", manifest.export, toolchain::VERSION);
    eprint!("{selection}");
    // The imports can write to the stage, so this comes before them.
    let files = stage.file_sections()?;
    let snapshot = componentize(folder, &stage, manifest.export.kind())?;
    let reads = Reads::reported(&stage.sdk())?;
    reads.refuse_private(folder, &selection)?;
    Ok([snapshot, files, reads.last_sections(folder, staged)?].concat())
}

fn componentize(folder: &Path, stage: &Stage, kind: Kind) -> Result<Vec<u8>> {
    let component = stage.root().join("component.wasm");
    let mut command = toolchain::componentize_py()?;
    // It adds the packages of VIRTUAL_ENV, or else the machine's. So only declared ones get in.
    command.current_dir(stage.root()).env("VIRTUAL_ENV", stage.environment()).env("RUST_BACKTRACE", "0");
    command.arg("--quiet").arg("--wit-path").arg(stage.wit());
    command.args(["--world", kind.world(), "componentize", ENTRY_MODULE]);
    // Their order gives the folders their paths in the component.
    command.arg("--python-path").arg(folder).arg("--python-path").arg(stage.sdk()).arg("--output").arg(&component);
    let output = command.stdin(Stdio::null()).output().map_err(|error| tool::not_started(&command, &error))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if !output.status.success() {
        return Err(Error(format!("cannot build {}:\n{}", folder.display(), cause(&printed, output.status))));
    }
    eprint!("{printed}");
    fs::read(&component).map_err(cannot("read", &component))
}

fn entry_module(export: &Export) -> String {
    let definition = match export {
        Export::Task { module, attribute } => {
            format!("Logic = _component.export_task('{module}', '{attribute}', Err)")
        }
        Export::Functions { modules } => {
            format!("Functions = _component.export_functions(['{}'], Err)", modules.join("', '"))
        }
    };
    // The prefix keeps Python from the bytecode that tests have left in the project.
    format!(
        "import sys\n\
         sys.dont_write_bytecode = True\n\
         sys.pycache_prefix = '/no-bytecode'\n\
         from componentize_py_types import Err\n\
         from serac_sdk import _component\n\
         {definition}\n"
    )
}

/// The SDK marks what the task's own code raised, amid componentize-py's tracebacks.
fn cause(printed: &str, status: impl std::fmt::Display) -> String {
    match printed.rsplit_once("</serac>").and_then(|(before, _)| before.rsplit_once("<serac>")) {
        Some((_, marked)) => marked.replace("\n    ", "\n"),
        None => format!("componentize-py failed ({status})\n{}", printed.trim_end()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tasks_own_error_is_picked_out_of_the_tools_output() {
        let printed = "Traceback\nError: <serac>Oops\n  File x</serac>\n\
                       Caused by:\n    Error: <serac>Oops\n      File x</serac>\n";
        assert_eq!(cause(printed, 1), "Oops\n  File x");
        assert_eq!(cause("no memory\n", "signal: 9"), "componentize-py failed (signal: 9)\nno memory");
    }
}
