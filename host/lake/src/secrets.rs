//! Keeps secrets out of messages. Servers and libraries quote what they were sent, so every error passes through here.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use serac_core::secrets::{LEAST_BYTES, masked};

/// Issued secrets are replaced as a follower runs, and the oldest have long since expired.
const MAX_ISSUED: usize = 1024;

static KNOWN: Mutex<Known> = Mutex::new(Known { configured: Vec::new(), issued: VecDeque::new() });

struct Known {
    configured: Vec<String>,
    issued: VecDeque<String>,
}

pub(crate) fn note_configured(secret: &str) {
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.configured.retain(|other| other != secret);
    known.configured.push(secret.into());
}

/// A token or a key that a server gave us.
pub(crate) fn note_issued(secret: &str) {
    let issued = &mut KNOWN.lock().unwrap_or_else(PoisonError::into_inner).issued;
    issued.retain(|other| other != secret);
    issued.push_front(secret.into());
    issued.truncate(MAX_ISSUED);
}

pub fn hidden(text: String) -> String {
    let known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let secrets = known.configured.iter().chain(&known.issued).filter(|secret| secret.len() >= LEAST_BYTES);
    let in_form = |secret: &String| url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    masked(text, secrets.flat_map(|secret| [secret.clone(), in_form(secret)]))
}
