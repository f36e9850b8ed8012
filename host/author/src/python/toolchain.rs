//! Finds componentize-py and pip, installing them in the user's cache folder if need be.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Error, Result, cache, tool};

/// The SDK relies on how this version lays out a component's interpreter.
pub(super) const VERSION: &str = "0.25.1";
/// The Python that it puts into a component.
pub(super) const GUEST_PYTHON: &str = "3.14";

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
        let mut pip = pip(&environment.python()?, "install");
        if !tool::run(pip.args(["--force-reinstall", "--only-binary=:all:", &requirement]))? {
            return Err(Error(format!(
                "could not install {NAME}; put it on the PATH with `python3 -m pip install {requirement}`"
            )));
        }
    }
    Ok(Command::new(program))
}

/// An interpreter that has pip.
pub(super) fn python() -> Result<PathBuf> {
    Environment::lock()?.python()
}

pub(super) fn pip(python: &Path, subcommand: &str) -> Command {
    let mut pip = Command::new(python);
    pip.args(["-I", "-m", "pip", subcommand, "--quiet", "--no-input", "--disable-pip-version-check"]);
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
                "building a Python task needs `python3`, version 3.9 or later, with its `venv` module; on Debian and \
                 Ubuntu, run `sudo apt-get install python3-venv`"
                    .into(),
            ));
        }
        Ok(python)
    }
}
