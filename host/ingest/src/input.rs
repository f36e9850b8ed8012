//! Opens a file, and unpacks gzip.

use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use flate2::read::MultiGzDecoder;
use serac_core::{Error, Result};

use crate::Options;
use crate::error::Place;
use crate::survey::Survey;

/// A file to read.
#[derive(Clone, Debug)]
pub struct InputFile {
    /// What messages call it. Its extension may tell its format.
    pub name: PathBuf,
    /// Where its bytes are on this machine.
    pub content: PathBuf,
    /// The columns that folders such as `day=2026-01-31` give all its rows.
    pub folder_values: Vec<(String, Option<String>)>,
}

/// All that is needed to read a file or a piece of one from its start, as often as needed.
#[derive(Clone)]
pub(crate) struct Input {
    /// The file's name.
    pub path: PathBuf,
    pub file: Arc<InputFile>,
    pub options: Options,
    /// `None` while the schema is being inferred.
    pub table: Option<SchemaRef>,
    pub span: Option<Span>,
    /// Of the whole file. It is taken at the first value with two readings, so that other files need no extra pass.
    pub survey: Arc<OnceLock<Result<Survey>>>,
}

/// The bytes of a piece.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub start: u64,
    pub end: u64,
    pub first_line: u64,
    pub is_last: bool,
}

impl Input {
    pub fn new(file: &InputFile, table: Option<SchemaRef>, options: &Options) -> Self {
        let path = file.name.clone();
        Self { path, file: file.clone().into(), options: options.clone(), table, span: None, survey: Arc::default() }
    }

    pub fn whole(&self) -> Self {
        Self { span: None, ..self.clone() }
    }

    pub fn has_start(&self) -> bool {
        self.span.is_none_or(|span| span.start == 0)
    }

    pub fn has_end(&self) -> bool {
        self.span.is_none_or(|span| span.is_last)
    }

    pub fn error(&self, message: impl Display) -> Error {
        Place::file(&self.path).error(message)
    }

    /// The file at its start, and whether it is gzipped.
    pub fn open(&self) -> Result<(File, bool)> {
        let open = || {
            // Asked before opening, because opening a pipe waits for its writer.
            if !std::fs::metadata(&self.file.content)?.is_file() {
                return Err(std::io::Error::other("it is a pipe or a device; name a regular file"));
            }
            let mut file = File::open(&self.file.content)?;
            let mut magic = Vec::new();
            (&mut file).take(2).read_to_end(&mut magic)?;
            file.rewind()?;
            Ok((file, magic == [0x1F, 0x8B]))
        };
        open().map_err(|error| self.error(format!("cannot open the file: {error}")))
    }

    pub fn bytes(&self) -> Result<Box<dyn Read + Send>> {
        let (mut file, is_gzipped) = self.open()?;
        Ok(match self.span {
            Some(span) => {
                file.seek(SeekFrom::Start(span.start)).map_err(|error| unreadable(&self.path, error))?;
                Box::new(file.take(span.end - span.start))
            }
            None if is_gzipped => Box::new(MultiGzDecoder::new(file)),
            None => Box::new(file),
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

pub(crate) fn unreadable(path: &Path, error: std::io::Error) -> Error {
    Place::file(path).error(match error.kind() {
        std::io::ErrorKind::UnexpectedEof => "the gzip data ends early; copy or export the file again".to_owned(),
        _ => format!("cannot read the file: {error}"),
    })
}
