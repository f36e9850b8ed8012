use std::io::Read;

use serac_core::{Error, Result};

/// All of standard input.
pub fn piped_text() -> Result<String> {
    let mut bytes = Vec::new();
    let read = std::io::stdin().read_to_end(&mut bytes);
    read.map_err(|error| Error::invalid(format!("cannot read standard input: {error}")))?;
    serac_ingest::decode_text("standard input", bytes)
}
