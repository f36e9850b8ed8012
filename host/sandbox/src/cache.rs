//! Compiled components on disk. An entry is a checksum, then wasmtime's own serialisation.

use std::fs;
use std::hash::{Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component as MachineCode;

use crate::component::hex;

/// Entries are run as native code, so the folder must be one that only the host can write.
pub(crate) struct DiskCache {
    folder: PathBuf,
    engine: Engine,
    engine_key: String,
}

impl DiskCache {
    pub(crate) fn new(folder: PathBuf, engine: &Engine) -> Self {
        let mut hasher = StableHasher(Sha256::new());
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self { folder, engine: engine.clone(), engine_key: hex(&hasher.finish().to_be_bytes()) }
    }

    /// `None` if the entry is missing, damaged or of no use to this engine.
    #[allow(unsafe_code)]
    pub(crate) fn load(&self, digest: &str) -> Option<MachineCode> {
        let name = self.entry_name(digest);
        let entry = fs::read(self.folder.join(&name)).ok()?;
        let (stored, code) = entry.split_first_chunk()?;
        if *stored != checksum(&name, code) {
            return None;
        }
        // SAFETY: `deserialize` needs bytes that `serialize` made. Only `store` writes this folder, and the checksum
        // shows that these are the bytes that it wrote under this name.
        unsafe { MachineCode::deserialize(&self.engine, code) }.ok()
    }

    /// The entry appears whole or not at all. It is not synced, since `load` notices one that a crash has torn.
    pub(crate) fn store(&self, digest: &str, code: &MachineCode) -> io::Result<()> {
        let name = self.entry_name(digest);
        let code = code.serialize().map_err(|error| io::Error::other(error.to_string()))?;
        create_private_folder(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&checksum(&name, &code))?;
        file.write_all(&code)?;
        file.persist(self.folder.join(name))?;
        Ok(())
    }

    fn entry_name(&self, digest: &str) -> String {
        format!("{}-{}.compiled", digest.replace(':', "-"), self.engine_key)
    }
}

/// Covers the name too, so that one component's code is never taken for another's.
fn checksum(name: &str, code: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(name.as_bytes());
    hasher.update(code);
    hasher.finalize().to_le_bytes()
}

fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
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
