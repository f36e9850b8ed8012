use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Hint, Result, digest};

const KEY_BYTES: usize = 200;

/// What makes a write land once, however often it is sent. Both parts are digests.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct WriteKey {
    pub key: String,
    /// Of what the key was given for.
    pub request: String,
}

impl WriteKey {
    pub fn new(key: &str, request: &impl Serialize) -> Self {
        Self { key: digest(key.as_bytes()), request: digest(&serde_json::to_vec(request).unwrap_or_default()) }
    }

    /// The key, if it is fit for one.
    pub fn check(key: &[u8]) -> Result<&str> {
        let is_fit = (1..=KEY_BYTES).contains(&key.len()) && key.iter().all(|byte| (b' '..=b'~').contains(byte));
        let key = std::str::from_utf8(key).ok().filter(|_| is_fit);
        key.ok_or_else(|| Error::invalid(format!("an idempotency key has 1 to {KEY_BYTES} ASCII characters")))
    }

    /// For one statement of a script.
    #[must_use]
    pub fn of_statement(&self, number: usize) -> Self {
        Self { key: format!("{}/{number}", self.key), request: self.request.clone() }
    }

    /// Fails unless an earlier use of the key was for this request.
    pub fn check_repeats(&self, earlier_request: &str) -> Result<()> {
        if self.request == earlier_request {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Conflict, "that idempotency key was used for another request")
            .with_hint(Hint::NewKey))
    }
}
