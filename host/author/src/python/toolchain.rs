//! Finds componentize-py, pip and tzdata, installing them in the user's cache folder if need be.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::cannot;
use crate::{Error, Result, cache, tool};

/// The SDK relies on how this version lays out a component's interpreter.
pub(super) const VERSION: &str = "0.25.1";
/// `guest_pip.py` relies on this version's internals.
const PIP: &str = "pip==25.3";
/// The time zones of a project that names no version of its own.
pub(super) const TZDATA: &str = "tzdata==2026.6";

const INSTALL: [&str; 4] = ["install", "--quiet", "--no-input", "--disable-pip-version-check"];

pub(super) fn componentize_py() -> Result<Command> {
    const NAME: &str = "componentize-py";
    let is_pinned = |program: &Path| {
        tool::ask(Command::new(program).arg("--version"))
            .is_some_and(|text| text.split(' ').any(|word| word == VERSION))
    };
    if is_pinned(Path::new(NAME)) {
        return Ok(Command::new(NAME));
    }
    let environment = Environment::lock()?;
    let program = environment.program(NAME);
    if !is_pinned(&program) {
        let requirement = format!("{NAME}=={VERSION}");
        eprintln!("Installing {requirement} in {}", environment.folder.display());
        let mut pip = pip_install(&environment.python()?);
        if !tool::run(pip.args(["--force-reinstall", "--only-binary=:all:", &requirement]))? {
            return Err(Error(format!(
                "could not install {NAME}; put it on the PATH with `python3 -m pip install {requirement}`"
            )));
        }
    }
    Ok(Command::new(program))
}

/// The machine's Python, about to run this source.
pub(super) fn script(source: &str) -> Result<Command> {
    let mut python = Command::new(Environment::lock()?.python()?);
    python.args(["-I", "-c", source]);
    Ok(python)
}

/// `pip install`, choosing packages for a component's Python and not for the machine's.
pub(super) fn guest_pip_install() -> Result<Command> {
    let pinned = package(PIP)?;
    let mut pip = script(include_str!("guest_pip.py"))?;
    pip.arg(pinned).args(INSTALL);
    Ok(pip)
}

/// A folder that holds one pure package, given as `NAME==VERSION`.
pub(super) fn package(requirement: &str) -> Result<PathBuf> {
    let cache = cache::folder()?;
    let folder = cache.join(requirement.replace("==", "-"));
    let environment = Environment::lock()?;
    if folder.exists() {
        return Ok(folder);
    }
    eprintln!("Installing {requirement} in {}", folder.display());
    let partial = tempfile::tempdir_in(&cache).map_err(cannot("create a folder in", &cache))?;
    let target = partial.path().join("package");
    let mut pip = pip_install(&environment.python()?);
    pip.args(["--no-deps", "--no-compile", "--only-binary=:all:", requirement, "--target"]).arg(&target);
    if !tool::run(&mut pip)? {
        return Err(Error(format!("pip could not install {requirement}; see above")));
    }
    fs::rename(&target, &folder).map_err(cannot("create", &folder))?;
    Ok(folder)
}

fn pip_install(python: &Path) -> Command {
    let mut pip = Command::new(python);
    pip.args(["-I", "-m", "pip"]).args(INSTALL);
    pip
}

/// A virtual environment of Serac's own. Other builds wait while this exists, so none sees it half made.
struct Environment {
    folder: PathBuf,
    _lock: File,
}

impl Environment {
    fn lock() -> Result<Self> {
        let cache = cache::folder()?;
        let lock = cache::lock(&cache, "componentize-py")?;
        Ok(Self { folder: cache.join(format!("componentize-py-{VERSION}")), _lock: lock })
    }

    fn program(&self, name: &str) -> PathBuf {
        self.folder.join(if cfg!(windows) { "Scripts" } else { "bin" }).join(name)
    }

    /// Makes the environment anew if it is missing or broken, as it is once its Python has been removed.
    fn python(&self) -> Result<PathBuf> {
        let python = self.program("python");
        if tool::ask(Command::new(&python).args(["-I", "-c", "import pip"])).is_some() {
            return Ok(python);
        }
        let is_recent = |name: &&str| {
            tool::ask(Command::new(name).args(["-I", "-c", "import sys; sys.exit(sys.version_info < (3, 9))"]))
                .is_some()
        };
        let made = match ["python3", "python"].into_iter().find(is_recent) {
            Some(system) => tool::run(Command::new(system).args(["-I", "-m", "venv", "--clear"]).arg(&self.folder))?,
            None => false,
        };
        if !made {
            return Err(Error(
                "building a Python component needs `python3`, version 3.9 or later, with its `venv` module; on Debian and \
                 Ubuntu, run `sudo apt-get install python3-venv`"
                    .into(),
            ));
        }
        Ok(python)
    }
}
