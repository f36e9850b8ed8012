//! Encrypts what the database must not show. The key is a file, so a copy of the database alone gives nothing away.

use std::io::Write;
use std::path::Path;

use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use serac_core::{Error, Result};

/// What a sealed value begins with.
const FORMAT_VERSION: &str = "1:";

pub struct Vault(LessSafeKey);

impl Vault {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read(path).map_err(|cause| {
            Error::invalid(format!(
                "cannot read the key {}, under which the database's secrets are encrypted: {cause}. \
                 Put a copy there, or name one in SERAC_KEY_FILE",
                path.display()
            ))
        })?;
        let key = hex::decode(text.trim_ascii()).ok().and_then(|bytes| UnboundKey::new(&AES_256_GCM, &bytes).ok());
        let unfit = || Error::invalid(format!("the key {} must hold 64 hexadecimal digits", path.display()));
        Ok(Self(LessSafeKey::new(key.ok_or_else(unfit)?)))
    }

    /// The file is durable before anything is sealed under it.
    pub fn read_or_make(path: &Path) -> Result<Self> {
        let make = || {
            let folder = path.parent().unwrap_or(path);
            std::fs::create_dir_all(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            writeln!(draft, "{}", hex::encode(rand::random::<[u8; 32]>()))?;
            draft.as_file().sync_all()?;
            draft.persist_noclobber(path)?;
            std::fs::File::open(folder)?.sync_all()
        };
        if !path.exists() {
            make().map_err(|cause| Error::invalid(format!("cannot make the key {}: {cause}", path.display())))?;
        }
        Self::read(path)
    }

    /// It opens only for the same `place`, so that it cannot be moved to another tenant's row.
    pub fn seal(&self, place: &str, text: &str) -> Result<String> {
        let nonce: [u8; NONCE_LEN] = rand::random();
        let mut bytes = text.as_bytes().to_vec();
        let sealed = self.0.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(place), &mut bytes);
        sealed.map_err(|_| Error::internal("a value is too large to encrypt"))?;
        Ok(format!("{FORMAT_VERSION}{}{}", hex::encode(nonce), hex::encode(bytes)))
    }

    pub fn open(&self, place: &str, sealed: &str) -> Result<String> {
        let open = || {
            let mut bytes = hex::decode(sealed.strip_prefix(FORMAT_VERSION)?).ok()?;
            let (nonce, rest) = bytes.split_first_chunk_mut()?;
            let text = self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(place), rest).ok()?;
            String::from_utf8(text.to_vec()).ok()
        };
        open().ok_or_else(|| Error::internal(format!("the server's key does not open the record of {place}")))
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_value_opens_only_under_its_key_and_in_its_place() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("key");
        let sealed = Vault::read_or_make(&path).unwrap().seal("shop", "hunter2").unwrap();
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
        let again = Vault::read_or_make(&path).unwrap();
        assert_eq!(again.open("shop", &sealed).unwrap(), "hunter2");
        assert!(again.open("bank", &sealed).is_err());
        assert!(Vault::read_or_make(&folder.path().join("other")).unwrap().open("shop", &sealed).is_err());
    }
}
