//! Some toolchains never give the same bytes twice, so `serac build` ends their components with a digest of its inputs.

/// A custom section's id and size, and its name after the size of that. The digest follows.
const OPENING: &[u8] = b"\x00\x33\x12serac-build-inputs";

/// Only the component's maker vouches for it.
pub fn inputs_digest(component: &[u8]) -> Option<String> {
    let (before, digest) = component.split_last_chunk::<32>()?;
    before.ends_with(OPENING).then(|| format!("sha256:{}", hex::encode(digest)))
}
