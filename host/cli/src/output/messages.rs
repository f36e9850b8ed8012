//! Standard error: for people, or as a line of JSON for each message.

use std::fmt::Display;
use std::io::Write;
use std::sync::OnceLock;

use serac_core::report::{Failure, RowCounts};
use serac_core::{Audience, Error};
use serde_json::json;

use super::printable;

#[derive(Clone, Copy, Default, Eq, PartialEq, clap::ValueEnum)]
pub enum Messages {
    #[default]
    Text,
    Json,
}

static CHOSEN: OnceLock<Messages> = OnceLock::new();

impl Messages {
    pub fn choose(self) {
        _ = CHOSEN.set(self);
    }

    pub fn are_json() -> bool {
        CHOSEN.get() == Some(&Self::Json)
    }
}

fn write(text: &str, as_json: impl FnOnce() -> serde_json::Value) {
    let line = if Messages::are_json() { as_json().to_string() } else { text.into() };
    // There is nowhere left to report a failure to write an error.
    _ = std::io::stderr().write_all(printable(&(line + "\n")).as_bytes());
}

pub fn note(text: impl Display) {
    let text = text.to_string();
    write(&text, || json!({"note": text.strip_prefix("note: ").unwrap_or(&text)}));
}

/// `text` says the same for people.
pub fn changed(text: impl Display, rows: RowCounts, is_repeated: bool) {
    write(&text.to_string(), || json!({"changed": rows, "repeated": is_repeated}));
}

pub fn failure(error: Error) {
    write(&format!("error: {error}"), || json!({"error": Failure::new(error, Audience::CommandLine)}));
}

/// Takes whole lines.
pub struct Log;

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        note(String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(line)));
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        std::io::stderr().flush()
    }
}
