//! Compiled components on disk. An entry is a checksum, then wasmtime's own serialisation.

use std::fs;
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serac_core::compiled::entry_prefix;
use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component as MachineCode;

/// Some forty Python components. A stored function's code comes from a table, where no quota counts components.
const MOST_BYTES: u64 = 2 << 30;
const PRIVATE: u32 = 0o700;
const WRITABLE_BY_OTHERS: u32 = 0o022;

/// Entries are run as native code, so a folder or an entry that another user can write is not used.
pub(crate) struct DiskCache {
    folder: PathBuf,
    engine: Engine,
    engine_key: String,
}

impl DiskCache {
    pub(crate) fn new(folder: PathBuf, engine: &Engine) -> Self {
        let mut hasher = StableHasher(Sha256::new());
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self { folder, engine: engine.clone(), engine_key: format!("{:016x}", hasher.finish()) }
    }

    /// `None` if the entry is missing, damaged, untrusted or of no use to this engine.
    #[allow(unsafe_code)]
    pub(crate) fn load(&self, digest: &str) -> Option<MachineCode> {
        let name = self.entry_name(digest);
        let mut file = fs::File::open(self.folder.join(&name)).ok()?;
        // The open file is checked as well, since the folder could be swapped after its own check.
        if !is_trusted(&self.folder.metadata().ok()?) || !is_trusted(&file.metadata().ok()?) {
            return None;
        }
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        let (stored, code) = entry.split_first_chunk()?;
        if *stored != checksum(&name, code) {
            return None;
        }
        // SAFETY: `deserialize` needs bytes that `serialize` made. Only this user writes the file, and the checksum
        // shows that these are the bytes that it wrote under this name.
        unsafe { MachineCode::deserialize(&self.engine, code) }.ok()
    }

    /// The entry appears whole or not at all. It is not synced, since `load` notices one that a crash has torn.
    pub(crate) fn store(&self, digest: &str, code: &MachineCode) -> io::Result<()> {
        let name = self.entry_name(digest);
        let code = code.serialize().map_err(|error| io::Error::other(error.to_string()))?;
        make_private_folder(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&checksum(&name, &code))?;
        file.write_all(&code)?;
        file.persist(self.folder.join(name))?;
        serac_core::compiled::trim_compiled(&self.folder, MOST_BYTES);
        Ok(())
    }

    fn entry_name(&self, digest: &str) -> String {
        format!("{}{}.compiled", entry_prefix(digest), self.engine_key)
    }
}

/// Covers the name too, so that one component's code is never taken for another's.
fn checksum(name: &str, code: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(name.as_bytes());
    hasher.update(code);
    hasher.finalize().to_le_bytes()
}

fn make_private_folder(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new().mode(PRIVATE).recursive(true).create(folder)?;
    let metadata = folder.metadata()?;
    // Closing such a folder now would lend trust to whatever is already in it.
    if !is_trusted(&metadata) {
        return Err(io::Error::other("others can write to the cache folder"));
    }
    if metadata.mode() & 0o777 != PRIVATE {
        fs::set_permissions(folder, fs::Permissions::from_mode(PRIVATE))?;
    }
    Ok(())
}

#[allow(unsafe_code)]
fn is_trusted(metadata: &fs::Metadata) -> bool {
    // SAFETY: `geteuid` takes nothing, touches no memory and cannot fail.
    let user = unsafe { libc::geteuid() };
    metadata.uid() == user && metadata.mode() & WRITABLE_BY_OTHERS == 0
}

/// The standard hasher may change from one Rust release to the next.
struct StableHasher(Sha256);

impl Hasher for StableHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize().iter().take(8).fold(0, |hash, byte| hash << 8 | u64::from(*byte))
    }
}
