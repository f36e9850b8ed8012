//! Builds a Python task with componentize-py.

mod dependencies;
mod manifest;
mod toolchain;

use std::path::Path;
use std::process::Stdio;
use std::{env, fs};

use self::manifest::Manifest;
use crate::error::cannot;
use crate::stamp::Stamp;
use crate::{Error, Language, Result, embedded, sdk, tool};

const ENTRY_MODULE: &str = "_serac_entry";
const ENVIRONMENT: &str = "environment";
const WIT: &str = "wit";

/// Returns the component's bytes, which are `earlier` if nothing that went into them has changed.
pub(crate) fn build(folder: &Path, earlier: &[u8]) -> Result<Vec<u8>> {
    let manifest = Manifest::read(folder)?;
    let scratch = tempfile::tempdir().map_err(cannot("create a folder in", &env::temp_dir()))?;
    let stage = scratch.path();
    let packages = stage.join(ENVIRONMENT).join("lib/site-packages");
    fs::create_dir_all(&packages).map_err(cannot("create", &packages))?;
    dependencies::install(&manifest.dependencies, folder, &packages, &stage.join("wheels"))?;

    let sdk = sdk::unpack(stage, Language::Python)?;
    embedded::write(&sdk.join(format!("{ENTRY_MODULE}.py")), &entry_module(&manifest))?;
    for (name, text) in embedded::files("sdk/rust/wit") {
        embedded::write(&stage.join(WIT).join(name), text)?;
    }

    let stamp = stamp(folder, stage)?;
    if earlier.ends_with(&stamp) {
        return Ok(earlier.to_vec());
    }
    eprintln!("Building {}:{} with componentize-py {}", manifest.module, manifest.attribute, toolchain::VERSION);
    Ok([componentize(folder, &sdk, stage)?, stamp].concat())
}

fn stamp(project: &Path, stage: &Path) -> Result<Vec<u8>> {
    let mut stamp = Stamp::new(toolchain::VERSION);
    stamp.add_folder(project, |path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if !path.is_dir() {
            return !name.ends_with(".wasm");
        }
        let is_environment = path.join("pyvenv.cfg").exists();
        !(name.starts_with('.') || name == "__pycache__" || path == project.join("tests") || is_environment)
    })?;
    // These name the stage, which is a new folder each time.
    stamp.add_folder(stage, |path| !path.ends_with("direct_url.json") && !path.ends_with("RECORD"))?;
    Ok(stamp.into_section())
}

fn componentize(folder: &Path, sdk: &Path, stage: &Path) -> Result<Vec<u8>> {
    let component = stage.join("component.wasm");
    let mut command = toolchain::componentize_py()?;
    // It adds the packages of VIRTUAL_ENV, or else the machine's. So only declared ones get in.
    command.current_dir(stage).env("VIRTUAL_ENV", stage.join(ENVIRONMENT)).env("RUST_BACKTRACE", "0");
    command.args(["--quiet", "--wit-path", WIT, "--world", "task", "componentize", ENTRY_MODULE]);
    // The SDK takes the first of these for the project, when it shortens the paths in a traceback.
    command.arg("--python-path").arg(folder).arg("--python-path").arg(sdk).arg("--output").arg(&component);
    let output = command.stdin(Stdio::null()).output().map_err(|error| tool::not_started(&command, &error))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if !output.status.success() {
        return Err(Error(format!("cannot build {}:\n{}", folder.display(), cause(&printed, output.status))));
    }
    eprint!("{printed}");
    fs::read(&component).map_err(cannot("read", &component))
}

fn entry_module(manifest: &Manifest) -> String {
    let Manifest { module, attribute, .. } = manifest;
    format!(
        "import sys\n\
         sys.dont_write_bytecode = True\n\
         from componentize_py_types import Err\n\
         from serac_sdk._component import export\n\
         Logic = export('{module}', '{attribute}', Err)\n"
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
