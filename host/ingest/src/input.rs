//! Opens a file, and unpacks gzip.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use arrow::datatypes::SchemaRef;
use flate2::read::MultiGzDecoder;
use serac_core::{Error, Result};

use crate::Options;
use crate::error::Place;

/// All that is needed to read a file from its start, as often as needed.
#[derive(Clone)]
pub(crate) struct Input {
    pub path: PathBuf,
    pub options: Options,
    /// `None` while the schema is being inferred.
    pub table: Option<SchemaRef>,
}

impl Input {
    pub fn error(&self, message: impl Display) -> Error {
        Place::file(&self.path).error(message)
    }

    /// The file at its start, and whether it is gzipped.
    fn open(&self) -> Result<(File, bool)> {
        let open = || {
            // Asked before opening, because opening a pipe waits for its writer.
            if !std::fs::metadata(&self.path)?.is_file() {
                return Err(std::io::Error::other("it is a folder, a pipe or a device; name a regular file"));
            }
            let mut file = File::open(&self.path)?;
            let mut magic = Vec::new();
            (&mut file).take(2).read_to_end(&mut magic)?;
            file.rewind()?;
            Ok((file, magic == [0x1F, 0x8B]))
        };
        open().map_err(|error| self.error(format!("cannot open the file: {error}")))
    }

    pub fn bytes(&self) -> Result<Box<dyn Read + Send>> {
        Ok(match self.open()? {
            (file, true) => Box::new(MultiGzDecoder::new(file)),
            (file, false) => Box::new(file),
        })
    }

    /// The content with random access. A gzipped file is unpacked to a temporary one.
    pub fn seekable(&self) -> Result<File> {
        let (file, gzipped) = self.open()?;
        if !gzipped {
            return Ok(file);
        }
        let mut unpacked =
            tempfile::tempfile().map_err(|error| self.error(format!("cannot create a temporary file: {error}")))?;
        std::io::copy(&mut MultiGzDecoder::new(file), &mut unpacked).map_err(|error| unreadable(&self.path, error))?;
        Ok(unpacked)
    }
}

/// Each file once, whatever paths or links name it. A file that cannot be found stays, to fail when it is read.
pub fn distinct_files(files: &[PathBuf]) -> Vec<&PathBuf> {
    let mut seen = HashSet::new();
    files.iter().filter(|path| path.metadata().map_or(true, |file| seen.insert((file.dev(), file.ino())))).collect()
}

pub(crate) fn unreadable(path: &Path, error: std::io::Error) -> Error {
    Place::file(path).error(match error.kind() {
        std::io::ErrorKind::UnexpectedEof => "the gzip data ends early; copy or export the file again".to_owned(),
        _ => format!("cannot read the file: {error}"),
    })
}
