//! The compiler's own process.

use std::io::{self, Read};
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serac_core::spec::Limits;

use super::protocol::{Outcome, Request};
use crate::engine::new_engine;
use crate::resident::peak_memory_bytes;

/// A compiler can touch a few megabytes in this time, so that is how far it can pass its limit.
const WATCH_INTERVAL: Duration = Duration::from_millis(2);

/// Compiles one component from standard input, for [`Sandbox::with_compiler`](crate::Sandbox::with_compiler).
///
/// Return the result from `main` at once: if a limit was broken, only the end of the process stops the compiler.
pub fn serve_compilation() -> ExitCode {
    match compile_within_limits().and_then(|outcome| outcome.write(&mut io::stdout().lock())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("cannot compile a component: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Watches resident memory, because an allocator may reserve far more address space than `setrlimit` could allow.
/// It watches the time too, for the case that Serac is killed and cannot end this process.
fn compile_within_limits() -> io::Result<Outcome> {
    let started = Instant::now();
    let request = Request::read(&mut io::stdin())?;
    let (sender, finished) = mpsc::channel();
    std::thread::Builder::new().stack_size(8 << 20).spawn(move || sender.send(compile()))?;
    loop {
        let received = finished.recv_timeout(WATCH_INTERVAL);
        if peak_memory_bytes()? > request.memory_bytes {
            return Ok(Outcome::OverMemory);
        }
        match received {
            Ok(outcome) => return outcome,
            Err(RecvTimeoutError::Disconnected) => return Err(io::Error::other("the compiler panicked")),
            Err(RecvTimeoutError::Timeout) if started.elapsed() > request.time => return Ok(Outcome::OverTime),
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
}

fn compile() -> io::Result<Outcome> {
    let mut component = Vec::new();
    io::stdin().read_to_end(&mut component)?;
    let engine = new_engine(Limits::default().stack_bytes).map_err(io::Error::other)?;
    Ok(engine
        .precompile_component(&component)
        .map_or_else(|error| Outcome::Invalid(format!("{error:#}")), Outcome::Compiled))
}
