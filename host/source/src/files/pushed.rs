//! Files that come in the body of a request.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mime::Mime;
use serac_core::{ErrorKind, WriteKey, digest_of_reader};
use serac_spark::{Error, Result};
use tempfile::{NamedTempFile, TempPath};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio_util::io::ReaderStream;

use super::FoundFile;
use crate::blocking::on_thread;

const MOST_PARTS: usize = 10_000;
const CHUNK_BYTES: usize = 1 << 20;

/// A request's body, which is on disk.
#[derive(Debug)]
pub struct Body {
    pub path: PathBuf,
    pub content_type: Option<String>,
    /// The query's pairs: the file's `name`, and the options of a load.
    pub query: Vec<(String, String)>,
}

pub struct Pushed {
    pub files: Vec<FoundFile>,
    pub options: Vec<(String, String)>,
}

fn unusable(cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot keep the body in the temporary folder: {cause}"))
}

const ARROW: &str = "arrows";

/// As an option of a load names it, which is also the ending of such a file's name.
fn format_of(media_type: &Mime) -> Option<&'static str> {
    Some(match media_type.essence_str() {
        "text/csv" | "text/tab-separated-values" => "csv",
        "application/json" | "application/jsonl" | "application/x-ndjson" => "jsonl",
        "application/vnd.apache.parquet" => "parquet",
        "application/vnd.apache.arrow.stream" | "application/vnd.apache.arrow.file" => ARROW,
        _ => return None,
    })
}

impl Body {
    /// It takes the file over.
    pub async fn open(self) -> Result<Pushed> {
        let content = TempPath::try_from_path(self.path).map_err(unusable)?;
        let (mut names, mut options): (Vec<_>, Vec<_>) = self.query.into_iter().partition(|(key, _)| key == "name");
        let media_type = self.content_type.and_then(|text| text.parse().ok()).unwrap_or(mime::APPLICATION_OCTET_STREAM);
        if let Some(boundary) = media_type.get_param(mime::BOUNDARY) {
            return Ok(Pushed { files: parts(&content, boundary.as_str()).await?, options });
        }
        let format = format_of(&media_type);
        let stated = [
            ("format", format.filter(|format| *format != ARROW)),
            ("delimiter", (media_type.subtype() == "tab-separated-values").then_some("tab")),
            // Many clients say UTF-8 of any text, and a byte order mark knows better.
            (
                "encoding",
                media_type.get_param(mime::CHARSET).filter(|name| *name != mime::UTF_8).map(|name| name.as_str()),
            ),
        ];
        // The query's own options come later, and so win.
        options.splice(..0, stated.into_iter().filter_map(|(key, value)| Some((key.into(), value?.into()))));
        let mut name = names.pop().map_or("body".into(), |(_, name)| name);
        if format == Some(ARROW) && !serac_ingest::is_arrow_name(&name) {
            name = format!("{name}.{ARROW}");
        }
        Ok(Pushed { files: vec![FoundFile::temporary(name, content).map_err(unusable)?], options })
    }
}

async fn parts(content: &Path, boundary: &str) -> Result<Vec<FoundFile>> {
    let malformed = |cause: multer::Error| Error::invalid(format!("the body is not multipart/form-data: {cause}"));
    let mut input = BufReader::new(tokio::fs::File::open(content).await.map_err(unusable)?);
    // If its first bytes are late and come with the end, the parser takes the body for incomplete.
    input.fill_buf().await.map_err(unusable)?;
    let chunks = ReaderStream::with_capacity(input, CHUNK_BYTES);
    let mut body = multer::Multipart::new(chunks, boundary);
    let mut files = Vec::new();
    while let Some(mut part) = body.next_field().await.map_err(malformed)? {
        let no_file = || Error::invalid("each part of the body must be a file; options go in the URL's query");
        let name = part.file_name().ok_or_else(no_file)?.to_string();
        if files.len() == MOST_PARTS {
            return Err(Error::limit("files", format!("a push has at most {MOST_PARTS} files")));
        }
        let (file, path) = NamedTempFile::new().map_err(unusable)?.into_parts();
        let mut file = tokio::fs::File::from_std(file);
        while let Some(chunk) = part.chunk().await.map_err(malformed)? {
            file.write_all(&chunk).await.map_err(unusable)?;
        }
        file.flush().await.map_err(unusable)?;
        files.push(FoundFile::temporary(name, path).map_err(unusable)?);
    }
    Ok(files)
}

/// The key for a load of these files. Their names do not count, since a client may choose others when it retries.
pub async fn load_key(
    key: Option<&str>,
    table: &str,
    files: &[FoundFile],
    options: &[(String, String)],
) -> Result<Option<WriteKey>> {
    let Some(key) = key else { return Ok(None) };
    let mut contents = Vec::new();
    for file in files {
        let local = file.fetch().await?;
        let hash = move || {
            let unreadable = |cause| Error::invalid(format!("cannot read {}: {cause}", local.input.name.display()));
            let digest = std::fs::File::open(&local.input.content).and_then(digest_of_reader).map_err(unreadable)?;
            Ok((digest, local.input.folder_values.clone()))
        };
        contents.push(on_thread(hash).await?);
    }
    Ok(Some(WriteKey::new(key, &(table, options, contents))))
}

impl FoundFile {
    /// The folders in its name give its rows values.
    pub(super) fn temporary(name: String, content: TempPath) -> std::io::Result<Self> {
        let listed = Self::on_disk(name.clone(), &Arc::from(""), name, &content.metadata()?);
        Ok(listed.with_content(content))
    }
}
