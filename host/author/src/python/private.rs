//! Tells the files that must not reach a component unasked, since it is uploaded and shared.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use crate::Result;
use crate::error::cannot;

const KEY_ENDINGS: [&str; 11] =
    ["env", "gpg", "jks", "kdbx", "key", "keystore", "keytab", "p12", "pfx", "ppk", "tfvars"];
const SECRET_WORDS: [&str; 7] = ["apikey", "credential", "credentials", "passwd", "password", "secret", "secrets"];
/// A key or a workload shows itself within this much.
const SAMPLE_BYTES: u64 = 64 << 10;

/// Why the file is private, if it is. `name` is its path from the project's folder.
pub(super) fn reason(project: &Path, name: &str) -> Result<Option<&'static str>> {
    if name.split('/').any(|part| part.starts_with('.')) {
        return Ok(Some("is hidden"));
    }
    if name.ends_with(".py") {
        return Ok(None);
    }
    let lower = name.to_lowercase();
    let has_key_ending = lower.rsplit_once('.').is_some_and(|(_, ending)| KEY_ENDINGS.contains(&ending));
    let has_secret_word = lower.split(|c: char| !c.is_ascii_alphabetic()).any(|word| SECRET_WORDS.contains(&word));
    if has_key_ending || has_secret_word {
        return Ok(Some("is named like a secret"));
    }
    let text = sample(&project.join(name))?;
    if text.contains("PRIVATE KEY-----") {
        return Ok(Some("holds a private key"));
    }
    let is_workload = lower.ends_with(".toml") && text.contains("[[task]]");
    if is_workload || ["workload.toml", "serac.toml"].iter().any(|own| Path::new(&lower).ends_with(own)) {
        return Ok(Some("is a workload or Serac's settings"));
    }
    Ok(None)
}

/// Whether the folder is Serac's home, or an Iceberg or Delta table.
pub(super) fn is_lake(folder: &Path) -> bool {
    let is_table_metadata = |entry: fs::DirEntry| entry.file_name().to_string_lossy().ends_with(".metadata.json");
    let is_home = folder.join("catalog.db").exists() && !folder.join("__init__.py").exists();
    is_home
        || folder.join("_delta_log").exists()
        || fs::read_dir(folder.join("metadata")).is_ok_and(|entries| entries.flatten().any(is_table_metadata))
}

fn sample(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(SAMPLE_BYTES).read_to_end(&mut bytes)).map_err(cannot("read", path))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
