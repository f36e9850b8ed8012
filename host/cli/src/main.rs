//! The `serac` command.

mod backend;
mod bundle;
mod cases;
mod client;
mod commands;
mod home;
mod input;
mod invocation;
mod logging;
mod output;
mod placement;
mod progress;
mod signals;
mod summary;
mod variables;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use serac_core::Error;

use crate::commands::Command;
use crate::output::Messages;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Planning recurses over a statement. A stack's pages cost nothing until they are used.
const STACK_BYTES: usize = 512 << 20;

/// Incremental, exactly-once MERGE for Apache Iceberg.
#[derive(Parser)]
#[command(
    name = "serac",
    version,
    after_help = "Tables live in SERAC_HOME, by default ./.serac. Start with `serac demo`."
)]
struct Cli {
    /// Print each stage of the work, and how long it took
    #[arg(long, global = true)]
    verbose: bool,
    /// The form of notes and errors on standard error
    #[arg(long, global = true, value_enum, default_value_t)]
    messages: Messages,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let Cli { verbose, messages, command } = Cli::parse();
    messages.choose();
    if matches!(command, Command::Compile) {
        return serac_sandbox::serve_compilation();
    }
    // A server has a log of its own, and does no such work itself.
    if verbose && !matches!(command, Command::Serve(_)) {
        logging::show_stages();
    }
    // A fault in a library is reported once, as an error, by whoever catches it.
    if std::env::var_os("SERAC_TRACE_PANICS").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let outcome = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| run(command));
    output::failure(match outcome.map(|thread| thread.join()) {
        Ok(Ok(Ok(code))) => exit_at_once(code),
        Ok(Ok(Err(error))) => error,
        Ok(Err(payload)) => Error::from_panic(&*payload),
        Err(error) => Error::invalid(format!("cannot start a thread: {error}")),
    });
    ExitCode::FAILURE
}

/// An ordinary exit has the allocator give back its memory piece by piece, which is a twentieth of a small run.
#[allow(unsafe_code)]
fn exit_at_once(code: ExitCode) -> ! {
    _ = std::io::stdout().flush();
    // SAFETY: `_exit` touches no memory. It skips exit handlers, and nothing that was written waits for one.
    unsafe { libc::_exit(i32::from(code != ExitCode::SUCCESS)) }
}

fn run(command: Command) -> serac_core::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES / 16).build();
    let runtime = runtime.map_err(|error| Error::invalid(format!("cannot start threads: {error}")))?;
    let outcome = runtime.block_on(command.run());
    // Shutting down would detach threads as they exit, a race in which glibc can crash. The process ends anyway.
    std::mem::forget(runtime);
    outcome
}
