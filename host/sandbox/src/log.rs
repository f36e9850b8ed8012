//! What guests print, and how any text of theirs is made safe to show.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

use bytes::Bytes;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use crate::Limits;

/// How much of a guest's text goes into an error message: a panic and some lines before it.
const EXCERPT_BYTES: usize = 2048;

/// The most that a guest may print in one write, and the longest line that is kept in one piece.
const WRITE_BYTES: usize = 64 << 10;

/// What the instances of one run have printed. Clones share it.
#[derive(Clone, Debug)]
pub struct RunLog(Arc<Mutex<Capped>>);

#[derive(Debug)]
struct Capped {
    kept: Vec<u8>,
    limit: usize,
    dropped: u64,
}

impl RunLog {
    pub fn new(limits: &Limits) -> Self {
        Self(Arc::new(Mutex::new(Capped { kept: Vec::new(), limit: limits.log_bytes, dropped: 0 })))
    }

    /// The log without terminal escapes. If it was cut short, a last line says so.
    pub fn text(&self) -> String {
        let log = lock(&self.0);
        let text = strip_escapes(&String::from_utf8_lossy(&log.kept));
        match log.dropped {
            0 => text,
            dropped => format!("{text}\n[{dropped} more bytes were over the log limit of {} bytes]\n", log.limit),
        }
    }

    fn append(&self, bytes: &[u8]) {
        let mut log = lock(&self.0);
        let (kept, dropped) = bytes.split_at(bytes.len().min(log.limit - log.kept.len()));
        log.kept.extend_from_slice(kept);
        log.dropped += dropped.len() as u64;
    }
}

/// The standard output and error of one instance. Lines reach the run's log whole, so instances do not mix theirs.
#[derive(Clone)]
pub(crate) struct InstanceLog {
    run: RunLog,
    recent: Arc<Mutex<Recent>>,
}

#[derive(Default)]
struct Recent {
    open_line: Vec<u8>,
    /// Kept apart from the run's log, so that a panic can be reported when that is full.
    tail: Vec<u8>,
}

impl InstanceLog {
    pub(crate) fn new(run: &RunLog) -> Self {
        Self { run: run.clone(), recent: Arc::default() }
    }

    /// Passes on an unfinished line, and returns the last of what was printed since the call before.
    pub(crate) fn end_call(&self) -> String {
        let recent = std::mem::take(&mut *lock(&self.recent));
        self.run.append(&recent.open_line);
        strip_escapes(&String::from_utf8_lossy(&recent.tail)).trim().to_owned()
    }

    fn print(&self, bytes: &[u8]) {
        let Recent { open_line, tail } = &mut *lock(&self.recent);
        tail.extend_from_slice(&bytes[bytes.len().saturating_sub(EXCERPT_BYTES)..]);
        tail.drain(..tail.len().saturating_sub(EXCERPT_BYTES));

        let complete = match bytes.iter().rposition(|byte| *byte == b'\n') {
            _ if open_line.len() + bytes.len() > WRITE_BYTES => bytes.len(),
            Some(newline) => newline + 1,
            None => 0,
        };
        if complete > 0 {
            open_line.extend_from_slice(&bytes[..complete]);
            self.run.append(open_line);
            open_line.clear();
        }
        open_line.extend_from_slice(&bytes[complete..]);
    }
}

impl IsTerminal for InstanceLog {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for InstanceLog {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

#[async_trait::async_trait]
impl Pollable for InstanceLog {
    async fn ready(&mut self) {}
}

impl OutputStream for InstanceLog {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        bytes.chunks(WRITE_BYTES).for_each(|chunk| self.print(chunk));
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_BYTES)
    }
}

impl AsyncWrite for InstanceLog {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let accepted = bytes.len().min(WRITE_BYTES);
        self.print(&bytes[..accepted]);
        Poll::Ready(Ok(accepted))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

/// A guest's text, cut to a size that suits an error message and safe to print.
pub(crate) fn excerpt(text: &str) -> String {
    let (kept, rest) = text.split_at(text.floor_char_boundary(EXCERPT_BYTES));
    strip_escapes(kept) + if rest.is_empty() { "" } else { "..." }
}

/// Drops every control character but newline and tab. That disarms any escape sequence; the common kinds also lose
/// their printable remainder.
fn strip_escapes(text: &str) -> String {
    const ESCAPE: char = '\x1b';
    const BELL: char = '\x07';
    let mut clean = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(char) = chars.next() {
        match char {
            ESCAPE => match chars.next_if(|next| matches!(next, '[' | ']' | '\\')) {
                Some('[') => {
                    while chars.next_if(|next| (' '..='?').contains(next)).is_some() {}
                    chars.next_if(|next| ('@'..='~').contains(next));
                }
                Some(']') => while chars.next_if(|next| !matches!(*next, BELL | ESCAPE | '\n')).is_some() {},
                _ => {}
            },
            '\n' | '\t' => clean.push(char),
            _ if char.is_control() => {}
            _ => clean.push(char),
        }
    }
    clean
}

/// A log is still worth reading after a panic elsewhere.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_control_characters_are_removed() {
        let text = "\x1b[1;31mred\x1b[0m \x1b]0;title\x07a\x1b]8;;link\x1b\\b\r\u{9b}\0\tc\n\x1b";
        assert_eq!(strip_escapes(text), "red ab\tc\n");
    }

    #[test]
    fn lines_of_two_instances_do_not_mix() {
        let run = RunLog::new(&Limits::default());
        let (first, second) = (InstanceLog::new(&run), InstanceLog::new(&run));
        first.print(b"one ");
        second.print(b"two\nthree");
        first.print(b"line\n");
        assert_eq!(second.end_call(), "two\nthree");
        assert_eq!(run.text(), "two\none line\nthree");
    }

    #[test]
    fn an_excerpt_is_cut_between_characters() {
        assert_eq!(excerpt(&"€".repeat(EXCERPT_BYTES)), "€".repeat(EXCERPT_BYTES / 3) + "...");
    }
}
