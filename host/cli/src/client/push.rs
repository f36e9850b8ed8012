//! Sending files' rows to a server.

use std::path::Path;

use futures::{TryStreamExt, stream};
use reqwest::header::CONTENT_LENGTH;
use reqwest::multipart::{Form, Part};
use reqwest::{Body, Method};
use serac_core::{Error, Result};
use serac_server::Loaded;
use serac_source::files::FoundFile;
use tokio_util::io::ReaderStream;

use super::{Connection, escaped, parsed};

const CHUNK_BYTES: usize = 1 << 20;

/// With its size. The file is opened only when its turn comes, since there may be thousands.
pub(super) fn content(name: &Path, path: &Path) -> Result<(Body, u64)> {
    let unreadable =
        |cause: &dyn std::fmt::Display| Error::invalid(format!("{}: cannot open the file: {cause}", name.display()));
    let found = path.metadata().map_err(|cause| unreadable(&cause))?;
    if !found.is_file() {
        return Err(unreadable(&"it is a pipe or a device; name a regular file"));
    }
    let opened = stream::once(tokio::fs::File::open(path.to_owned()))
        .map_ok(|file| ReaderStream::with_capacity(file, CHUNK_BYTES));
    Ok((Body::wrap_stream(opened.try_flatten()), found.len()))
}

impl Connection {
    pub async fn push(
        &self,
        table: &str,
        files: &[FoundFile],
        options: &[(String, String)],
        key: Option<&str>,
    ) -> Result<Loaded> {
        let mut fetched = Vec::new();
        for file in files {
            fetched.push((file.relative_path(), file.fetch().await?));
        }
        let request = self.request(Method::POST, &format!("/tables/{}/rows", escaped(table)), key).query(options);
        let request = if let [(name, file)] = &fetched[..] {
            let (body, size) = content(&file.input.name, &file.input.content)?;
            request.query(&[("name", name)]).header(CONTENT_LENGTH, size).body(body)
        } else {
            let mut form = Form::new();
            for (name, file) in &fetched {
                let (body, size) = content(&file.input.name, &file.input.content)?;
                form = form.part("file", Part::stream_with_length(body, size).file_name(name.to_string()));
            }
            request.multipart(form)
        };
        let answer = self.answer(request).await?;
        parsed(answer.status(), &self.body(answer).await?)
    }
}
