//! What guests print.

use std::collections::BTreeSet;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use serac_core::spec::Limits;
use serac_core::{lock, secrets};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use crate::counters::check_count;
use crate::limits::{Breach, size};
use crate::text::{EXCERPT_BYTES, strip_escapes};
use crate::{Result, RunUsage, cpu};

/// The most that a guest may print in one write, and the longest line that is kept in one piece.
const WRITE_BYTES: usize = 64 << 10;

/// What the instances of one run have printed and used. Clones share it.
#[derive(Clone, Debug)]
pub struct RunLog(Arc<Mutex<Account>>);

/// What a [`RunLog`] holds.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Account {
    kept: Vec<u8>,
    limit: usize,
    usage: RunUsage,
    is_closed: bool,
    counter_names: BTreeSet<String>,
}

impl RunLog {
    pub fn new(limits: &Limits) -> Self {
        let account = Account {
            kept: Vec::new(),
            limit: limits.log_bytes,
            usage: RunUsage::default(),
            is_closed: false,
            counter_names: BTreeSet::new(),
        };
        Self(Arc::new(Mutex::new(account)))
    }

    /// Drops all that is printed from now on. Other use still counts.
    pub fn close(&self) {
        lock(&self.0).is_closed = true;
    }

    /// The log without secrets and terminal escapes. If it was cut short, a last line says so.
    pub fn text(&self) -> String {
        let log = lock(&self.0);
        let text = shown(&log.kept);
        match log.usage.log_bytes - log.kept.len() {
            0 => text,
            dropped => format!("{text}\n[{dropped} more bytes were over the log limit of {}]\n", size(log.limit)),
        }
    }

    pub fn usage(&self) -> RunUsage {
        lock(&self.0).usage
    }

    pub fn account(&self) -> Account {
        lock(&self.0).clone()
    }

    /// Counts what the run's instances on another machine did, and fails if the run is now over a limit.
    pub fn add(&self, other: &Account, limits: &Limits) -> Result<()> {
        self.append(&other.kept);
        self.admit_counters(&other.counter_names)?;
        let usage = &mut lock(&self.0).usage;
        let more = other.usage;
        usage.peak_memory_bytes = usage.peak_memory_bytes.max(more.peak_memory_bytes);
        usage.longest_call = usage.longest_call.max(more.longest_call);
        usage.time += more.time;
        usage.cpu_time += more.cpu_time;
        cpu::count(more.cpu_time);
        usage.largest_output_bytes = usage.largest_output_bytes.max(more.largest_output_bytes);
        usage.output_bytes = usage.output_bytes.saturating_add(more.output_bytes);
        usage.log_bytes = usage.log_bytes.saturating_add(more.log_bytes.saturating_sub(other.kept.len()));
        if usage.time > limits.run_time {
            Err(Breach::RunTime(limits.run_time).into())
        } else if usage.cpu_time > limits.cpu_time {
            Err(Breach::CpuTime.into())
        } else if usage.output_bytes > limits.run_output_bytes {
            Err(Breach::RunOutput(limits.run_output_bytes).into())
        } else {
            Ok(())
        }
    }

    pub(crate) fn admit_counters<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<()> {
        let known = &mut lock(&self.0).counter_names;
        known.extend(names.into_iter().cloned());
        check_count(known.len())
    }

    /// Returns the run's time so far.
    pub(crate) fn count_call(&self, time: Duration, memory_bytes: usize) -> Duration {
        let usage = &mut lock(&self.0).usage;
        usage.peak_memory_bytes = usage.peak_memory_bytes.max(memory_bytes);
        usage.longest_call = usage.longest_call.max(time);
        usage.time += time;
        usage.time
    }

    /// Returns the run's processor time so far.
    pub(crate) fn count_cpu(&self, time: Duration) -> Duration {
        let usage = &mut lock(&self.0).usage;
        usage.cpu_time += time;
        usage.cpu_time
    }

    /// Returns the run's output so far.
    pub(crate) fn count_output(&self, bytes: usize) -> usize {
        let usage = &mut lock(&self.0).usage;
        usage.largest_output_bytes = usage.largest_output_bytes.max(bytes);
        usage.output_bytes = usage.output_bytes.saturating_add(bytes);
        usage.output_bytes
    }

    fn append(&self, bytes: &[u8]) {
        let mut log = lock(&self.0);
        if log.is_closed {
            return;
        }
        let kept = &bytes[..bytes.len().min(log.limit - log.kept.len())];
        log.kept.extend_from_slice(kept);
        log.usage.log_bytes = log.usage.log_bytes.saturating_add(bytes.len());
    }
}

fn shown(printed: &[u8]) -> String {
    strip_escapes(&secrets::hidden_in_excerpt(String::from_utf8_lossy(printed).into()))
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
        shown(&recent.tail).trim().to_owned()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_of_two_instances_do_not_mix() {
        let run = RunLog::new(&Limits::default());
        let first = InstanceLog::new(&run);
        let second = InstanceLog::new(&run);
        first.print(b"one ");
        second.print(b"two\nthree");
        first.print(b"line\n");
        assert_eq!(second.end_call(), "two\nthree");
        assert_eq!(run.text(), "two\none line\nthree");
    }
}
