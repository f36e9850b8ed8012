//! A store for a library that reads by itself. It writes nothing, and stays within the storage's root.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use object_store::path::Path;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore,
    PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use serac_core::ErrorKind;
use url::Url;

use super::location::Bucket;
use super::{Location, Storage};
use crate::error::Redacted;

#[derive(Debug)]
struct ReadOnly {
    store: Arc<dyn ObjectStore>,
    bucket: Option<Bucket>,
    root: Option<Location>,
}

impl Storage {
    /// The store that holds a folder, and the folder's URL. The store's paths are those of such URLs.
    pub async fn read_only(&self, folder: &str) -> serac_core::Result<(Arc<dyn ObjectStore>, Url)> {
        let folder = folder.trim_end_matches('/');
        let place = self.locate(folder)?;
        let (store, _) = self.resolve(folder).await?;
        let relocated = self.relocated(folder);
        let authority = match (&place.bucket, relocated.split_once("://")) {
            (Some(bucket), Some((scheme, _))) => format!("{scheme}://{}/", bucket.name),
            _ => "file:///".into(),
        };
        let bad = || ErrorKind::InvalidInput.error(format!("bad location {folder}"));
        let mut url = Url::parse(&authority).map_err(|_| bad())?;
        url.path_segments_mut().map_err(|()| bad())?.pop_if_empty().extend(place.key.split_terminator('/')).push("");
        let root = self.root.as_ref().map(|root| root.1.clone());
        Ok((Arc::new(ReadOnly { store, bucket: place.bucket, root }), url))
    }
}

impl ReadOnly {
    fn check(&self, path: Option<&Path>) -> Result<()> {
        let key = path.map(Path::to_string).unwrap_or_default();
        let place = Location { bucket: self.bucket.clone(), key };
        match &self.root {
            Some(root) if !root.holds(&place) => {
                Err(Error::PermissionDenied { path: place.key, source: "it is outside the catalog's root".into() })
            }
            _ => Ok(()),
        }
    }
}

fn refusal<T>() -> Result<T> {
    Err(Error::NotSupported { source: "Serac only reads here".into() })
}

impl fmt::Display for ReadOnly {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.store.fmt(f)
    }
}

#[async_trait]
impl ObjectStore for ReadOnly {
    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        self.check(Some(path))?;
        self.store.get_opts(path, options).await
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.check(prefix).map_or_else(|error| stream::iter([Err(error)]).boxed(), |()| self.store.list(prefix))
    }

    fn list_with_offset(&self, prefix: Option<&Path>, offset: &Path) -> BoxStream<'static, Result<ObjectMeta>> {
        match self.check(prefix) {
            Ok(()) => self.store.list_with_offset(prefix, offset),
            Err(error) => stream::iter([Err(error)]).boxed(),
        }
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.check(prefix)?;
        self.store.list_with_delimiter(prefix).await
    }

    async fn put_opts(&self, _: &Path, _: PutPayload, _: PutOptions) -> Result<PutResult> {
        refusal()
    }

    async fn put_multipart_opts(&self, _: &Path, _: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        refusal()
    }

    fn delete_stream(&self, _: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        stream::iter([refusal()]).boxed()
    }

    async fn copy_opts(&self, _: &Path, _: &Path, _: CopyOptions) -> Result<()> {
        refusal()
    }
}
