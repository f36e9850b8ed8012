//! `wasi:filesystem` on a component's own files.

use std::ops::Bound::{Excluded, Unbounded};

use bytes::Bytes;
use wasmtime::component::{Resource, ResourceTable};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, DirectoryEntryStream,
    ErrorCode, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::{Files, Node, ROOT};

/// The host copies these bytes, and cannot be interrupted meanwhile.
const MAX_READ_BYTES: u64 = 1 << 20;

/// The bindings fix the types of handles. The table holds an [`Open`] for each.
type Handle = Resource<Descriptor>;
type Listing = Resource<DirectoryEntryStream>;

pub(crate) struct FileSystem<'a> {
    pub files: &'a Files,
    pub table: &'a mut ResourceTable,
}

struct Open {
    node: usize,
    /// The last name that a listing has given.
    listed: String,
}

impl FileSystem<'_> {
    fn open<T: 'static>(&mut self, node: usize) -> FsResult<Resource<T>> {
        let handle = self.table.push(Open { node, listed: String::new() })?;
        Ok(Resource::new_own(handle.rep()))
    }

    fn opened<T: 'static>(&mut self, handle: &Resource<T>) -> FsResult<&mut Open> {
        Ok(self.table.get_mut(&Resource::<Open>::new_borrow(handle.rep()))?)
    }

    fn close<T: 'static>(&mut self, handle: &Resource<T>) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Open>::new_own(handle.rep()))?;
        Ok(())
    }

    fn node(&mut self, handle: &Handle) -> FsResult<usize> {
        Ok(self.opened(handle)?.node)
    }

    fn find(&mut self, folder: &Handle, path: &str) -> FsResult<usize> {
        let start = self.node(folder)?;
        Ok(self.files.find(start, path)?)
    }

    fn content_from(&mut self, file: &Handle, offset: u64) -> FsResult<Bytes> {
        let node = self.node(file)?;
        match &self.files.0[node] {
            Node::File(content) => Ok(content.slice(offset.min(content.len() as u64) as usize..)),
            Node::Folder { .. } => Err(ErrorCode::IsDirectory.into()),
        }
    }

    fn describe(&self, node: usize) -> DescriptorStat {
        let (type_, size) = match &self.files.0[node] {
            Node::File(content) => (DescriptorType::RegularFile, content.len() as u64),
            Node::Folder { .. } => (DescriptorType::Directory, 0),
        };
        DescriptorStat {
            type_,
            link_count: 1,
            size,
            data_access_timestamp: None,
            data_modification_timestamp: None,
            status_change_timestamp: None,
        }
    }
}

/// C libraries take it for the inode's number, and take 0 for none.
fn identity(node: usize) -> MetadataHashValue {
    MetadataHashValue { lower: node as u64 + 1, upper: 0 }
}

impl preopens::Host for FileSystem<'_> {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Handle, String)>> {
        if self.files.0.is_empty() {
            return Ok(Vec::new());
        }
        Ok(vec![(self.open(ROOT)?, "/".into())])
    }
}

impl types::Host for FileSystem<'_> {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(&mut self, _: Resource<wasmtime::Error>) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(None)
    }
}

impl types::HostDirectoryEntryStream for FileSystem<'_> {
    async fn read_directory_entry(&mut self, listing: Listing) -> FsResult<Option<DirectoryEntry>> {
        let files = self.files;
        let open = self.opened(&listing)?;
        let Node::Folder { children, .. } = &files.0[open.node] else { return Err(ErrorCode::NotDirectory.into()) };
        let Some((name, node)) = children.range::<str, _>((Excluded(&*open.listed), Unbounded)).next() else {
            return Ok(None);
        };
        open.listed.clone_from(name);
        Ok(Some(DirectoryEntry { type_: self.describe(*node).type_, name: name.clone() }))
    }

    fn drop(&mut self, listing: Listing) -> wasmtime::Result<()> {
        self.close(&listing)
    }
}

impl types::HostDescriptor for FileSystem<'_> {
    async fn open_at(
        &mut self,
        folder: Handle,
        _: PathFlags,
        path: String,
        how: OpenFlags,
        access: DescriptorFlags,
    ) -> FsResult<Handle> {
        if how.contains(OpenFlags::CREATE)
            || how.contains(OpenFlags::TRUNCATE)
            || access.contains(DescriptorFlags::WRITE)
        {
            return Err(ErrorCode::ReadOnly.into());
        }
        let node = self.find(&folder, &path)?;
        if how.contains(OpenFlags::DIRECTORY) && matches!(self.files.0[node], Node::File(_)) {
            return Err(ErrorCode::NotDirectory.into());
        }
        self.open(node)
    }

    fn drop(&mut self, handle: Handle) -> wasmtime::Result<()> {
        self.close(&handle)
    }

    async fn read(&mut self, file: Handle, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let rest = self.content_from(&file, offset)?;
        let length = rest.len().min(length.min(MAX_READ_BYTES) as usize);
        Ok((rest[..length].to_vec(), rest.is_empty()))
    }

    fn read_via_stream(&mut self, file: Handle, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let stream: DynInputStream = Box::new(MemoryInputPipe::new(self.content_from(&file, offset)?));
        Ok(self.table.push(stream)?)
    }

    async fn read_directory(&mut self, folder: Handle) -> FsResult<Listing> {
        let node = self.find(&folder, ".")?;
        self.open(node)
    }

    async fn get_flags(&mut self, _: Handle) -> FsResult<DescriptorFlags> {
        Ok(DescriptorFlags::READ)
    }

    async fn get_type(&mut self, handle: Handle) -> FsResult<DescriptorType> {
        Ok(self.stat(handle).await?.type_)
    }

    async fn stat(&mut self, handle: Handle) -> FsResult<DescriptorStat> {
        self.node(&handle).map(|node| self.describe(node))
    }

    async fn stat_at(&mut self, folder: Handle, _: PathFlags, path: String) -> FsResult<DescriptorStat> {
        self.find(&folder, &path).map(|node| self.describe(node))
    }

    async fn metadata_hash(&mut self, handle: Handle) -> FsResult<MetadataHashValue> {
        self.node(&handle).map(identity)
    }

    async fn metadata_hash_at(&mut self, folder: Handle, _: PathFlags, path: String) -> FsResult<MetadataHashValue> {
        self.find(&folder, &path).map(identity)
    }

    async fn is_same_object(&mut self, one: Handle, other: Handle) -> wasmtime::Result<bool> {
        Ok(self.node(&one)? == self.node(&other)?)
    }

    /// There are no links, and that is how POSIX says so.
    async fn readlink_at(&mut self, folder: Handle, path: String) -> FsResult<String> {
        self.find(&folder, &path)?;
        Err(ErrorCode::Invalid.into())
    }

    async fn advise(&mut self, _: Handle, _: u64, _: u64, _: Advice) -> FsResult<()> {
        Ok(())
    }

    async fn sync(&mut self, _: Handle) -> FsResult<()> {
        Ok(())
    }

    async fn sync_data(&mut self, _: Handle) -> FsResult<()> {
        Ok(())
    }

    async fn write(&mut self, _: Handle, _: Vec<u8>, _: u64) -> FsResult<u64> {
        Err(ErrorCode::ReadOnly.into())
    }

    fn write_via_stream(&mut self, _: Handle, _: u64) -> FsResult<Resource<DynOutputStream>> {
        Err(ErrorCode::ReadOnly.into())
    }

    fn append_via_stream(&mut self, _: Handle) -> FsResult<Resource<DynOutputStream>> {
        Err(ErrorCode::ReadOnly.into())
    }

    async fn set_size(&mut self, _: Handle, _: u64) -> FsResult<()> {
        Err(ErrorCode::ReadOnly.into())
    }

    async fn set_times(&mut self, _: Handle, _: NewTimestamp, _: NewTimestamp) -> FsResult<()> {
        Err(ErrorCode::ReadOnly.into())
    }

    async fn set_times_at(
        &mut self,
        _: Handle,
        _: PathFlags,
        _: String,
        _: NewTimestamp,
        _: NewTimestamp,
    ) -> FsResult<()> {
        Err(ErrorCode::ReadOnly.into())
    }

    async fn create_directory_at(&mut self, _: Handle, _: String) -> FsResult<()> {
        Err(ErrorCode::ReadOnly.into())
    }

    async fn remove_directory_at(&mut self, _: Handle, _: String) -> FsResult<()> {
        Err(ErrorCode::ReadOnly.into())
    }

    async fn unlink_file_at(&mut self, _: Handle, _: String) -> FsResult<()> {
        Err(ErrorCode::ReadOnly.into())
    }

    async fn link_at(&mut self, _: Handle, _: PathFlags, _: String, _: Handle, _: String) -> FsResult<()> {
        Err(ErrorCode::ReadOnly.into())
    }

    async fn rename_at(&mut self, _: Handle, _: String, _: Handle, _: String) -> FsResult<()> {
        Err(ErrorCode::ReadOnly.into())
    }

    async fn symlink_at(&mut self, _: Handle, _: String, _: String) -> FsResult<()> {
        Err(ErrorCode::ReadOnly.into())
    }
}
