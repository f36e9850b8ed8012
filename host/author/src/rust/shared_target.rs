//! Keeps tasks apart in the target folder that they share.
//!
//! cargo knows a package by its name and its path within the workspace, and trusts modification times. So it would
//! take one folder's `my-task` for another's, and call it fresh.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::Deserialize;

use super::toolchain::Toolchain;
use crate::{Error, Result, embedded, tool};

#[derive(Deserialize)]
struct Metadata {
    workspace_root: PathBuf,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    path: Option<PathBuf>,
}

/// Removes what other workspaces have built under the names of this one's own packages.
pub(super) fn claim(project: &Path, toolchain: &Toolchain) -> Result<()> {
    let failed = || Error(format!("cargo could not read the package in {}; its errors are above", project.display()));
    let mut cargo = toolchain.cargo(project);
    cargo.args(["metadata", "--no-deps", "--format-version=1"]).stdin(Stdio::null()).stderr(Stdio::inherit());
    let output = cargo.output().map_err(|error| tool::not_started(&cargo, &error))?;
    let metadata: Metadata = serde_json::from_slice(&output.stdout).map_err(|_| failed())?;

    let owner = metadata.workspace_root.to_string_lossy();
    let records = own_packages(&metadata).map(|name| (name, toolchain.target_folder.join("owners").join(name)));
    let foreign: BTreeMap<_, _> =
        records.filter(|(_, record)| !fs::read_to_string(record).is_ok_and(|recorded| recorded == owner)).collect();
    if foreign.is_empty() {
        return Ok(());
    }
    let mut clean = toolchain.cargo(project);
    clean.args(["clean", "--quiet", "--release", "--target", toolchain.target]);
    if !tool::run(clean.args(foreign.keys().map(|name| format!("--package={name}"))))? {
        return Err(failed());
    }
    foreign.values().try_for_each(|record| embedded::write(record, &owner))
}

/// cargo knows a package outside the workspace's folder by its absolute path, which is enough.
fn own_packages(metadata: &Metadata) -> impl Iterator<Item = &str> {
    let is_within = |path: &PathBuf| path.starts_with(&metadata.workspace_root);
    metadata.packages.iter().flat_map(move |package| {
        let within = package.dependencies.iter().filter(move |one| one.path.as_ref().is_some_and(is_within));
        within.map(|dependency| dependency.name.as_str()).chain([package.name.as_str()])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workspace_owns_its_members_and_the_dependencies_in_its_folder() {
        let text = r#"{"workspace_root": "/task", "packages": [{"name": "task", "dependencies": [
            {"name": "serde"}, {"name": "serac-sdk", "path": "/task/.serac-sdk/rust"}, {"name": "far", "path": "/far"}
        ]}]}"#;
        let metadata = serde_json::from_str(text).unwrap();
        assert_eq!(own_packages(&metadata).collect::<Vec<_>>(), ["serac-sdk", "task"]);
    }
}
