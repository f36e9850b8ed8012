//! The folder for tools and intermediate files, which all of a user's builds share.

use std::env;
use std::fs::{self, File};
use std::path::{self, Path, PathBuf};

use crate::error::cannot;
use crate::{Error, Result};

/// The same folder that Serac's own scripts use. It is absolute, since tools run in other working folders.
pub(crate) fn folder() -> Result<PathBuf> {
    let variable = |name| path::absolute(env::var_os(name)?).ok();
    variable("SERAC_BUILD_DIR")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("serac")))
        .or_else(|| Some(env::home_dir()?.join(".cache/serac")))
        .ok_or_else(|| Error("there is no home folder to keep build tools in; set SERAC_BUILD_DIR".into()))
}

/// Other builds wait for the lock of this name until the file is dropped.
pub(crate) fn lock(folder: &Path, name: &str) -> Result<File> {
    fs::create_dir_all(folder).map_err(cannot("create", folder))?;
    let path = folder.join(format!("{name}.lock"));
    let file = File::create(&path).map_err(cannot("create", &path))?;
    if file.try_lock().is_err() {
        eprintln!("Waiting for another build, which holds {}", path.display());
        file.lock().map_err(cannot("lock", &path))?;
    }
    Ok(file)
}
