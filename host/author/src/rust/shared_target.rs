//! Keeps tasks apart in the target folder that they share.
//!
//! cargo knows a package by its name and its path within the workspace, and trusts modification times. So it would
//! take one folder's `my-task` for another's, and call it fresh.

use std::collections::{BTreeMap, BTreeSet};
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
    manifest_path: PathBuf,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    path: Option<PathBuf>,
}

/// Removes what other workspaces have built under the names of this project's own packages.
pub(super) fn claim(project: &Path, toolchain: &Toolchain) -> Result<()> {
    let failed = || Error(format!("cargo could not read the package in {}; its errors are above", project.display()));
    let mut cargo = toolchain.cargo(project);
    cargo.args(["metadata", "--no-deps", "--format-version=1"]).stdin(Stdio::null()).stderr(Stdio::inherit());
    let output = cargo.output().map_err(|error| tool::not_started(&cargo, &error))?;
    let metadata: Metadata = serde_json::from_slice(&output.stdout).map_err(|_| failed())?;

    let owner = metadata.workspace_root.to_string_lossy();
    let owners = toolchain.target_folder.join("owners");
    let records = own_packages(&metadata, project).into_iter().map(|name| (name, owners.join(name)));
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

/// The project's package, and those in the workspace's folder that it needs. Other members keep what they have built.
///
/// cargo knows a package outside that folder by its absolute path, which is enough.
fn own_packages<'a>(metadata: &'a Metadata, project: &Path) -> BTreeSet<&'a str> {
    let is_within = |path: &PathBuf| path.starts_with(&metadata.workspace_root);
    let is_project = |package: &&Package| package.manifest_path.parent() == Some(project);
    let mut pending: Vec<_> =
        metadata.packages.iter().filter(is_project).map(|package| package.name.as_str()).collect();
    let mut own = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if own.insert(name) {
            let member = metadata.packages.iter().filter(|package| package.name == name);
            let dependencies = member.flat_map(|package| &package.dependencies);
            let within = dependencies.filter(|dependency| dependency.path.as_ref().is_some_and(is_within));
            pending.extend(within.map(|dependency| dependency.name.as_str()));
        }
    }
    own
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_owns_its_package_and_what_it_needs_from_its_workspaces_folder() {
        let text = r#"{"workspace_root": "/all", "packages": [
            {"name": "task", "manifest_path": "/all/task/Cargo.toml", "dependencies": [
                {"name": "serde"}, {"name": "common", "path": "/all/common"}, {"name": "far", "path": "/far"}]},
            {"name": "common", "manifest_path": "/all/common/Cargo.toml", "dependencies": [
                {"name": "serac-sdk", "path": "/all/.serac-sdk/rust"}]},
            {"name": "sibling", "manifest_path": "/all/sibling/Cargo.toml", "dependencies": []}
        ]}"#;
        let metadata = serde_json::from_str(text).unwrap();
        assert_eq!(own_packages(&metadata, Path::new("/all/task")), ["common", "serac-sdk", "task"].into());
    }
}
