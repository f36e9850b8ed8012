//! Installs a project's dependencies, none of which may need native code. The files are the same on every machine.

use std::fs;
use std::path::{Path, PathBuf};

use super::manifest::requires;
use super::{stage, toolchain};
use crate::error::cannot;
use crate::{Error, Result, embedded, tool};

const FALLBACK_SCRIPT: &str = include_str!("fallback.py");
/// These files of a `.dist-info` folder tell how and where the package was built or installed.
const INSTALLATION_NOTES: [&str; 4] = ["INSTALLER", "REQUESTED", "WHEEL", "direct_url.json"];

/// Fills `packages`, which always gets the time zones.
pub(super) fn install(requirements: &[String], project: &Path, packages: &Path) -> Result<()> {
    if !requirements.is_empty() {
        run_pip(requirements, project, packages)?;
    }
    if !packages.join("tzdata").exists() {
        let tzdata = toolchain::package(toolchain::TZDATA)?;
        for name in stage::file_names(&tzdata)? {
            stage::copy(&tzdata.join(&name), &packages.join(&name))?;
        }
    }
    let installed = Package::all(packages)?;
    refuse_native(&installed)?;
    remove_unusable(packages)?;
    renew_dateutil_zones(packages)?;
    installed.iter().try_for_each(|package| package.rewrite_record(packages))
}

fn run_pip(requirements: &[String], project: &Path, packages: &Path) -> Result<()> {
    let mut pip = toolchain::guest_pip_install()?;
    pip.current_dir(project).args(["--no-compile", "--no-warn-conflicts", "--target"]).arg(packages);
    // Otherwise a package that requires tzdata would bring the newest.
    let constraints = packages.with_file_name("constraints.txt");
    let names_tzdata = requirements.iter().any(|requirement| requires(requirement, "tzdata"));
    embedded::write(&constraints, if names_tzdata { "" } else { toolchain::TZDATA })?;
    eprintln!("Installing {}", requirements.join(", "));
    if !tool::run(pip.arg("--constraint").arg(constraints).arg("--").args(requirements))? {
        let manifest = project.join("pyproject.toml");
        return Err(Error(format!("pip could not install the dependencies in {}; see above", manifest.display())));
    }
    Ok(())
}

fn refuse_native(installed: &[Package]) -> Result<()> {
    let mut names = Vec::new();
    for package in installed.iter().filter(|package| package.is_native) {
        let answer = tool::ask(toolchain::script(FALLBACK_SCRIPT)?.arg(&package.info));
        if answer.as_deref() != Some("yes") {
            names.push(format!("`{}` {}", package.name, package.version));
        }
    }
    if names.is_empty() {
        return Ok(());
    }
    Err(Error(format!(
        "a component can hold only pure Python, and there is native code in {}, with no fallback; remove it from \
         `dependencies` in pyproject.toml, or remove what requires it",
        names.join(", ")
    )))
}

fn remove_unusable(packages: &Path) -> Result<()> {
    for name in stage::file_names(packages)? {
        let is_note = |(_, file)| INSTALLATION_NOTES.contains(&file);
        // A script's first line names the machine's Python.
        let is_script = name.starts_with("bin/");
        if is_script
            || is_library(&name)
            || name.ends_with(".pyc")
            || name.split_once(".dist-info/").is_some_and(is_note)
        {
            let path = packages.join(name);
            fs::remove_file(&path).map_err(cannot("remove", &path))?;
        }
    }
    Ok(())
}

fn renew_dateutil_zones(packages: &Path) -> Result<()> {
    let archive = packages.join("dateutil/zoneinfo/dateutil-zoneinfo.tar.gz");
    if !archive.exists() {
        return Ok(());
    }
    let mut script = toolchain::script(include_str!("dateutil_zones.py"))?;
    if !tool::run(script.arg(archive).arg(packages.join("tzdata")))? {
        return Err(Error("could not give python-dateutil the time zones of tzdata; see above".into()));
    }
    Ok(())
}

struct Package {
    /// Its `.dist-info` folder.
    info: PathBuf,
    name: String,
    version: String,
    record: String,
    is_native: bool,
}

impl Package {
    fn all(packages: &Path) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for entry in fs::read_dir(packages).map_err(cannot("read", packages))? {
            let path = entry.map_err(cannot("read", packages))?.path();
            if path.extension().is_some_and(|extension| extension == "dist-info") {
                all.push(Self::read(path)?);
            }
        }
        all.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(all)
    }

    fn read(info: PathBuf) -> Result<Self> {
        let read = |name| {
            let path = info.join(name);
            fs::read(&path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).map_err(cannot("read", &path))
        };
        let record = read("RECORD")?;
        let metadata = read("METADATA")?;
        let header = |name| headers(&metadata, name).next().unwrap_or_default().to_owned();
        let for_any_platform = headers(&read("WHEEL")?, "Tag").any(|tag| tag.ends_with("-any"));
        let is_native = !for_any_platform || recorded_paths(&record).any(|path| is_library(path.trim_matches('"')));
        Ok(Self { name: header("Name"), version: header("Version"), info, record, is_native })
    }

    /// Lists only the files that remain, for `importlib.metadata`.
    fn rewrite_record(&self, packages: &Path) -> Result<()> {
        let remains = |path: &&str| !path.starts_with("..") && packages.join(path.trim_matches('"')).is_file();
        let mut lines: Vec<_> =
            recorded_paths(&self.record).filter(remains).map(|path| format!("{path},,\n")).collect();
        lines.sort();
        embedded::write(&self.info.join("RECORD"), &lines.concat())
    }
}

fn headers<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
}

/// A line of RECORD is a path, a hash and a size. The path keeps its quotes.
fn recorded_paths(record: &str) -> impl Iterator<Item = &str> {
    record.lines().filter_map(|line| line.rsplitn(3, ',').last())
}

fn is_library(path: &str) -> bool {
    let unversioned = path.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit());
    [".so", ".pyd", ".dylib", ".dll"].iter().any(|ending| unversioned.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::embedded::write;

    fn installed(packages: &Path, tag: &str, files: &[(&str, &str)]) -> Package {
        let info = packages.join("a-1.2.dist-info");
        let mut record = String::from("a-1.2.dist-info/WHEEL,sha256=x,1\r\n");
        for (name, text) in files {
            write(&packages.join(name), text).unwrap();
            record += &format!("{name},sha256=x,1\r\n");
        }
        write(&info.join("RECORD"), &record).unwrap();
        write(&info.join("WHEEL"), &format!("Wheel-Version: 1.0\nTag: {tag}\n")).unwrap();
        write(&info.join("METADATA"), "Metadata-Version: 2.4\nName: A\nVersion: 1.2\n").unwrap();
        Package::read(info).unwrap()
    }

    #[test]
    fn native_code_is_found_by_a_wheels_tag_or_by_its_files() {
        for (tag, file, is_native) in [
            ("py3-none-any", "a/also.py", false),
            ("cp311-cp311-manylinux_2_28_x86_64", "a/tool", true),
            ("py3-none-any", "a/_speed.abi3.so", true),
            ("py3-none-any", "a/libz.so.1.2", true),
        ] {
            let packages = tempfile::tempdir().unwrap();
            assert_eq!(installed(packages.path(), tag, &[(file, "")]).is_native, is_native, "{file}");
        }
    }

    #[test]
    fn nothing_of_the_machine_remains() {
        let folder = tempfile::tempdir().unwrap();
        let packages = folder.path();
        let package = installed(packages, "any", &[("bin/a", "#!/python"), ("a/b.so", ""), ("a/b.py", "")]);
        remove_unusable(packages).unwrap();
        package.rewrite_record(packages).unwrap();
        let left = ["a/b.py", "a-1.2.dist-info/METADATA", "a-1.2.dist-info/RECORD"];
        assert_eq!(stage::file_names(packages).unwrap(), left);
        assert_eq!(fs::read_to_string(package.info.join("RECORD")).unwrap(), "a/b.py,,\n");
    }

    #[test]
    fn native_code_is_optional_only_if_the_package_handles_its_absence() {
        const TRY_FAST: &str = "try:\n from ._fast import f\nexcept ImportError:\n from .slow import f";
        const TRY_MORE: &str = "try:\n from .more import *\nexcept ImportError:\n pass";
        const NEED_FAST: &str = "from a._fast import f";
        for (init, more, expected) in [
            (TRY_FAST, ("a/more.py", ""), "yes"),
            (TRY_MORE, ("a/more.py", NEED_FAST), "yes"),
            (NEED_FAST, ("a/_fast.py", ""), "yes"),
            (TRY_FAST, ("a/tests/test_fast.py", NEED_FAST), "yes"),
            (NEED_FAST, ("a/more.py", TRY_FAST), "no"),
            (TRY_FAST, ("a/more.py", NEED_FAST), "no"),
            (TRY_FAST, ("a/libother.so", ""), "no"),
            ("", ("a/more.py", NEED_FAST), "no"),
            ("def f():\n from . import _fast", ("a/more.py", ""), "no"),
            ("try:\n from . import _fast\nexcept ImportError:\n raise OSError", ("a/more.py", ""), "no"),
        ] {
            let packages = tempfile::tempdir().unwrap();
            let package = installed(packages.path(), "any", &[("a/_fast.abi3.so", ""), ("a/__init__.py", init), more]);
            let answer = tool::ask(Command::new("python3").args(["-I", "-c", FALLBACK_SCRIPT]).arg(package.info));
            assert_eq!(answer.as_deref(), Some(expected), "{init}\n{more:?}");
        }
    }
}
