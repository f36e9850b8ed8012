//! Runs other programs. All that they print goes to standard error, which leaves standard output to the caller.

use std::io::{self, ErrorKind};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// Whether it succeeded.
pub(crate) fn run(command: &mut Command) -> Result<bool> {
    let status = command.stdin(Stdio::null()).stdout(io::stderr()).status();
    Ok(status.map_err(|error| not_started(command, &error))?.success())
}

/// Whether it could be started and succeeded in time. If time runs out, it is killed.
pub(crate) fn run_within(command: &mut Command, limit: Duration) -> bool {
    let Ok(mut child) = command.stdin(Stdio::null()).stdout(io::stderr()).spawn() else { return false };
    let started = Instant::now();
    while started.elapsed() < limit {
        match child.try_wait() {
            Ok(Some(status)) => return status.success(),
            Ok(None) => thread::sleep(Duration::from_millis(50)),
            Err(_) => break,
        }
    }
    eprintln!("Gave up on {} after {limit:?}", command.get_program().display());
    // Either fails only if the process has already ended.
    let _ = child.kill();
    let _ = child.wait();
    false
}

/// Its standard output, trimmed, if it could be started and succeeded. Nothing is shown.
pub(crate) fn ask(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

pub(crate) fn not_started(command: &Command, error: &io::Error) -> Error {
    let program = command.get_program().display();
    match error.kind() {
        ErrorKind::NotFound => Error(format!("cannot run {program}: it is not installed, or not on the PATH")),
        _ => Error(format!("cannot run {program}: {error}")),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_never_ends_is_given_up_on() {
        assert!(!run_within(Command::new("tail").args(["-f", "/dev/null"]), Duration::ZERO));
    }

    #[test]
    fn a_program_that_ends_reports_its_status() {
        assert!(run_within(&mut Command::new("true"), Duration::MAX));
        assert!(!run_within(&mut Command::new("false"), Duration::MAX));
    }

    #[test]
    fn a_missing_program_is_named() {
        let error = run(&mut Command::new("serac-no-such-tool")).unwrap_err();
        assert_eq!(error.to_string(), "cannot run serac-no-such-tool: it is not installed, or not on the PATH");
    }
}
