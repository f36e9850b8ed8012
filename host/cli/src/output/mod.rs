//! Standard output is for results. Everything else goes to standard error.
//!
//! Values, names and messages come from tables that others write, so nothing is printed but through here.

mod messages;
mod rows;
mod table;

use std::borrow::Cow;
use std::fmt::{Display, Write as _};
use std::io::{ErrorKind, IsTerminal, Write};

use serac_core::{Error, Result};

pub use self::messages::{Log, Messages, changed, failure, note};
pub use self::rows::{Format, begin_file, rows};

/// Whether a terminal would obey the character, or reorder the text around it, and not show it.
fn is_command(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (c.is_control() && !matches!(c, '\n' | '\t'))
}

/// Spells each such character as JSON does, so JSON keeps its meaning.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_command) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_command(c) {
            _ = write!(shown, "\\u{:04x}", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

/// `false` means that the reader has gone, as `head` does. The statements that follow must still run.
pub fn line(text: impl Display) -> Result<bool> {
    write(printable(&format!("{text}\n")).as_bytes())
}

/// Rows for a program, which gets every character as it is stored unless it is a terminal.
pub fn data(bytes: &[u8]) -> Result<bool> {
    if std::io::stdout().is_terminal() {
        write(printable(&String::from_utf8_lossy(bytes)).as_bytes())
    } else {
        write(bytes)
    }
}

fn write(bytes: &[u8]) -> Result<bool> {
    let mut out = std::io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::invalid(format!("cannot write the output: {error}")))
        }
        written => Ok(written.is_ok()),
    }
}
