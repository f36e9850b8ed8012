//! Keeps secrets out of messages. Servers and libraries quote what they were sent, so every error passes through here.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

/// Hiding anything shorter would garble every message, and show the secret by doing so.
const MIN_LENGTH: usize = 4;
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

pub fn hidden(mut text: String) -> String {
    let known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let mut secrets: Vec<_> = known.configured.iter().chain(&known.issued).filter(|s| s.len() >= MIN_LENGTH).collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    for secret in secrets {
        let in_form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        text = text.replace(secret, "***").replace(&in_form, "***");
    }
    text
}
