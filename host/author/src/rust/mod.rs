//! Builds a Rust component with cargo.

mod shared_target;
mod toolchain;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::Deserialize;

use self::toolchain::Toolchain;
use crate::error::cannot;
use crate::{Error, Result, cache, tool};

/// Returns the component's bytes.
pub(crate) fn build(folder: &Path) -> Result<Vec<u8>> {
    let cache = cache::folder()?;
    let _lock = cache::lock(&cache, "cargo")?;
    let toolchain = Toolchain::find_or_install(folder, &cache)?;
    shared_target::claim(folder, &toolchain)?;

    let mut cargo = toolchain.cargo(folder);
    cargo.args(["build", "--release", "--lib", "--message-format=json-render-diagnostics"]);
    // Whatever the profile says, keep the function names that make a backtrace readable.
    cargo.env("CARGO_PROFILE_RELEASE_STRIP", "debuginfo");
    let output = cargo.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| tool::not_started(&cargo, &error))?;
    if !output.status.success() {
        return Err(Error(format!("cargo could not build {}; its errors are above", folder.display())));
    }
    let manifest = folder.join("Cargo.toml");
    let artifact = find_artifact(&String::from_utf8_lossy(&output.stdout), &manifest).ok_or_else(|| {
        Error(format!(
            "cargo made no .wasm file; {} must be a package with `crate-type = [\"cdylib\"]` under [lib]",
            manifest.display()
        ))
    })?;
    let component = fs::read(&artifact).map_err(cannot("read", &artifact))?;
    check_exports(&component, folder)?;
    Ok(component)
}

#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

/// Dependencies may make .wasm files too.
fn find_artifact(messages: &str, manifest: &Path) -> Option<PathBuf> {
    let real = |path: &Path| fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Artifact>(line).ok())
        .filter(|artifact| real(&artifact.manifest_path) == real(manifest))
        .flat_map(|artifact| artifact.filenames)
        .find(|file| file.extension().is_some_and(|extension| extension == "wasm"))
}

/// A quick look for the usual slip. The sandbox makes the full check.
fn check_exports(component: &[u8], folder: &Path) -> Result<()> {
    let has = |name: &str| component.windows(name.len()).any(|window| window == name.as_bytes());
    if has("serac:task/logic@") || has("serac:task/functions@") {
        return Ok(());
    }
    Err(Error(format!(
        "{} exports no task and no function; add `serac_sdk::export!(YourTask);` or \
         `serac_sdk::export_functions!(your_function);` to its library",
        folder.display()
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MESSAGES: &str = r#"
{"reason":"compiler-artifact","manifest_path":"/dep/Cargo.toml","filenames":["/out/dep.wasm"]}
{"reason":"build-script-executed","package_id":"task"}
a line that a macro printed
{"reason":"compiler-artifact","manifest_path":"/task/Cargo.toml","filenames":["/out/libtask.rlib","/out/task.wasm"]}
{"reason":"compiler-artifact","manifest_path":"/plain/Cargo.toml","filenames":["/out/libplain.rlib"]}
"#;

    #[test]
    fn the_artifact_is_the_wasm_file_of_the_folders_own_package() {
        assert_eq!(find_artifact(MESSAGES, Path::new("/task/Cargo.toml")), Some("/out/task.wasm".into()));
        assert_eq!(find_artifact(MESSAGES, Path::new("/plain/Cargo.toml")), None);
    }

    #[test]
    fn a_library_that_exports_nothing_is_told_what_to_add() {
        let error = check_exports(b"\0asm\x0d\0\x01\0", Path::new("mine")).unwrap_err();
        assert!(error.to_string().contains("serac_sdk::export!"), "{error}");
    }
}
