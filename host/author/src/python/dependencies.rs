//! Installs a project's dependencies, none of which may need native code.

use std::fs;
use std::path::{Path, PathBuf};

use super::toolchain::{self, GUEST_PYTHON};
use crate::error::cannot;
use crate::{Error, Result, tool};

/// Fills `packages`, and may use `wheels` for downloads.
///
/// pip first resolves for this machine. Asked for pure wheels at once, it would quietly fall back to whichever old
/// version had one, and the component would differ from what the project's tests ran.
pub(super) fn install(requirements: &[String], project: &Path, packages: &Path, wheels: &Path) -> Result<()> {
    if requirements.is_empty() {
        return Ok(());
    }
    let python = toolchain::python()?;
    let install_with = |files: &[PathBuf]| {
        let mut pip = toolchain::pip(&python, "install");
        pip.current_dir(project).args(["--no-compile", "--no-warn-conflicts", "--target"]).arg(packages);
        if !tool::run(pip.arg("--").args(files).args(requirements))? {
            let manifest = project.join("pyproject.toml");
            return Err(Error(format!("pip could not install the dependencies in {}; see above", manifest.display())));
        }
        native_packages(packages)
    };
    eprintln!("Installing {}", requirements.join(", "));
    let mut native = install_with(&[])?;
    if native.is_empty() {
        return Ok(());
    }
    // Some packages are native only for speed, and publish a pure wheel too.
    native.retain(|package| !(package.is_from_index && download_pure(&python, package, wheels)));
    refuse(&native)?;
    let files = fs::read_dir(wheels).map_err(cannot("read", wheels))?.flatten().map(|entry| entry.path());
    fs::remove_dir_all(packages).map_err(cannot("remove", packages))?;
    refuse(&install_with(&files.collect::<Vec<_>>())?)
}

fn download_pure(python: &Path, package: &Package, wheels: &Path) -> bool {
    let mut pip = toolchain::pip(python, "download");
    pip.args(["--no-deps", "--only-binary=:all:", "--platform=any", "--implementation=py", "--abi=none"]);
    pip.args(["--python-version", GUEST_PYTHON, "--dest"]).arg(wheels);
    tool::ask(pip.arg("--").arg(format!("{}=={}", package.name, package.version))).is_some()
}

fn refuse(native: &[Package]) -> Result<()> {
    if native.is_empty() {
        return Ok(());
    }
    let names: Vec<_> = native.iter().map(|package| format!("`{}` {}", package.name, package.version)).collect();
    Err(Error(format!(
        "a component can hold only pure Python, and there is native code in {}; remove it from `dependencies` in \
         pyproject.toml, or remove what requires it",
        names.join(", ")
    )))
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Package {
    name: String,
    version: String,
    /// If it came from a path or a URL, an index's package of the same name may be a stranger's.
    is_from_index: bool,
}

fn native_packages(packages: &Path) -> Result<Vec<Package>> {
    let mut native = Vec::new();
    for entry in fs::read_dir(packages).map_err(cannot("read", packages))? {
        let info = entry.map_err(cannot("read", packages))?.path();
        if info.extension().is_none_or(|extension| extension != "dist-info") {
            continue;
        }
        let read = |name| {
            let path = info.join(name);
            fs::read(&path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).map_err(cannot("read", &path))
        };
        let for_any_platform = headers(&read("WHEEL")?, "Tag").any(|tag| tag.ends_with("-any"));
        if !for_any_platform || read("RECORD")?.lines().any(is_library) {
            let metadata = read("METADATA")?;
            let header = |name| headers(&metadata, name).next().unwrap_or_default().to_owned();
            let is_from_index = !info.join("direct_url.json").exists();
            native.push(Package { name: header("Name"), version: header("Version"), is_from_index });
        }
    }
    native.sort();
    Ok(native)
}

fn headers<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
}

/// Takes a line of RECORD: a path, a hash and a size.
fn is_library(line: &str) -> bool {
    let path = line.rsplitn(3, ',').last().unwrap_or(line).trim_matches('"');
    [".so", ".pyd", ".dylib", ".dll"].iter().any(|ending| path.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::embedded::write;

    #[test]
    fn native_code_is_found_by_a_wheels_tag_or_by_its_files() {
        let packages = tempfile::tempdir().unwrap();
        for (name, tag, file) in [
            ("pure", "py3-none-any", "pure/also.py"),
            ("tagged", "cp311-cp311-manylinux_2_28_x86_64", "tagged/tool"),
            ("Mis-Tagged", "py3-none-any", "mis_tagged/_speed.abi3.so"),
        ] {
            let info = packages.path().join(format!("{name}-1.2.dist-info"));
            write(&info.join("WHEEL"), &format!("Wheel-Version: 1.0\nTag: {tag}\n")).unwrap();
            write(&info.join("RECORD"), &format!("{file},sha256=x,1\n")).unwrap();
            write(&info.join("METADATA"), &format!("Metadata-Version: 2.4\nName: {name}\nVersion: 1.2\n")).unwrap();
        }
        write(&packages.path().join("tagged-1.2.dist-info/direct_url.json"), "{}").unwrap();
        let package = |name: &str, is_from_index| Package { name: name.into(), version: "1.2".into(), is_from_index };
        let expected = [package("Mis-Tagged", true), package("tagged", false)];
        assert_eq!(native_packages(packages.path()).unwrap(), expected);
        let error = refuse(&expected).unwrap_err();
        assert!(error.to_string().contains("native code in `Mis-Tagged` 1.2, `tagged` 1.2;"), "{error}");
    }
}
