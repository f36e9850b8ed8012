//! A bundle: the program, a workload and its components' machine code, in one folder.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serac_core::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use crate::output::note;

pub const MANIFEST: &str = "bundle.json";
pub const WORKLOAD: &str = "workload.toml";
pub const COMPILED: &str = "compiled";
pub const FORMAT_VERSION: u32 = 1;

const WRITABLE_BY_OTHERS: u32 = 0o022;

#[derive(Deserialize, Serialize)]
pub struct Manifest {
    pub version: u32,
    pub serac: String,
    pub target: String,
    pub cpu: String,
}

/// Only ever the one that this program lies in: whoever can write there could replace the program anyway.
pub struct Bundle {
    program: PathBuf,
    folder: PathBuf,
}

impl Bundle {
    pub fn own() -> Result<Option<Self>> {
        let Ok(program) = std::env::current_exe() else { return Ok(None) };
        let folder = program.parent().unwrap_or(Path::new("/")).to_path_buf();
        let Ok(json) = std::fs::read(folder.join(MANIFEST)) else { return Ok(None) };
        match serde_json::from_slice::<Manifest>(&json) {
            Ok(Manifest { version: FORMAT_VERSION, .. }) => Ok(Some(Self { program, folder })),
            _ => {
                let message = format!("{} is not of a format that this Serac knows", folder.join(MANIFEST).display());
                Err(Error::new(ErrorKind::Unsupported, message))
            }
        }
    }

    pub fn workload(&self) -> PathBuf {
        self.folder.join(WORKLOAD)
    }

    /// The folder of machine code, unless someone other than the program's owner can change what is in it.
    pub fn trusted_code(&self) -> Option<PathBuf> {
        let compiled = self.folder.join(COMPILED);
        let owner = self.program.metadata().ok()?.uid();
        let is_guarded =
            |found: Metadata| !found.is_symlink() && found.uid() == owner && found.mode() & WRITABLE_BY_OTHERS == 0;
        let files = std::fs::read_dir(&compiled).ok()?.map(|entry| entry.map(|entry| entry.path()));
        let mut paths = [Ok(self.folder.clone()), Ok(compiled.clone())].into_iter().chain(files);
        if paths.all(|path| path.and_then(|path| path.symlink_metadata()).is_ok_and(is_guarded)) {
            return Some(compiled);
        }
        note(format_args!(
            "note: {} is not used, since others than the program's owner can write there",
            compiled.display()
        ));
        None
    }
}
