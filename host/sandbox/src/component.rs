use std::fmt;
use std::sync::Arc;

use bytes::Bytes;

use crate::{Error, Result};

const BUILTINS: &[(&str, &[u8])] = &[
    ("cdc", include_bytes!("../builtins/cdc.wasm")),
    ("scd2", include_bytes!("../builtins/scd2.wasm")),
    ("upsert", include_bytes!("../builtins/upsert.wasm")),
];

/// The bytes of a component, not yet checked, and the name that messages give it.
#[derive(Clone)]
pub struct Component(Arc<Contents>);

struct Contents {
    name: String,
    digest: String,
    bytes: Bytes,
}

impl Component {
    /// `name` is given without the `builtin:` prefix. The component's own name has it.
    pub fn builtin(name: &str) -> Result<Self> {
        match BUILTINS.iter().find(|(known, _)| *known == name) {
            Some((_, bytes)) => Ok(Self::new(format!("builtin:{name}"), *bytes)),
            None => {
                let known: Vec<_> = BUILTINS.iter().map(|(known, _)| format!("builtin:{known}")).collect();
                Err(Error::invalid_component(format!(
                    "there is no component builtin:{name}; the built-in ones are: {}",
                    known.join(", ")
                )))
            }
        }
    }

    pub fn new(name: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        let digest = serac_core::digest(&bytes);
        Self(Arc::new(Contents { name: name.into(), digest, bytes }))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// `sha256:` and the hash of the bytes, in hexadecimal.
    pub fn digest(&self) -> &str {
        &self.0.digest
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// Some of its bytes, which are shared and not copied.
    pub(crate) fn part(&self, part: &[u8]) -> Bytes {
        self.0.bytes.slice_ref(part)
    }

    /// Tells the usual wrong files apart by their first bytes, which the compiler's message would not.
    pub(crate) fn check_header(&self) -> Result<()> {
        let problem = match self.bytes() {
            [0, b'a', b's', b'm', _, _, 1, 0, ..] => return Ok(()),
            [0, b'a', b's', b'm', _, _, 0, 0, ..] => {
                "it is a core WebAssembly module, not a component; build it for the target wasm32-wasip2"
            }
            [0x7f, b'E', b'L', b'F', ..] => {
                "it is precompiled or native code, which cannot be checked; give the .wasm component instead"
            }
            [] => "the file is empty; give a .wasm component",
            _ => "it is not WebAssembly; give a .wasm component",
        };
        Err(Error::invalid_component(problem))
    }
}

impl fmt::Debug for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Component").field("name", &self.name()).field("digest", &self.digest()).finish()
    }
}
