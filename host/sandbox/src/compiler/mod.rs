//! Turns a component into machine code. wasmtime does not bound what a hostile file makes its compiler use, so the
//! work goes to a process that can be ended.

mod child;
mod protocol;

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serac_core::spec::Limits;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use wasmtime::Engine;
use wasmtime::component::Component as MachineCode;

use self::protocol::{Outcome, Request};
use crate::limits::Breach;
use crate::text::excerpt;
use crate::{Component, Error, Result};

pub use self::child::serve_compilation;

/// Room for a panic's message.
const STDERR_BYTES: usize = 16 << 10;

#[derive(Clone)]
pub(crate) enum Compiler {
    /// Has no memory limit, and runs on in the background once its time is up.
    InProcess,
    Child {
        program: PathBuf,
        args: Vec<String>,
    },
}

impl Compiler {
    pub(crate) async fn compile(&self, engine: &Engine, component: &Component, limits: &Limits) -> Result<MachineCode> {
        let work = async {
            match self {
                Self::InProcess => {
                    let engine = engine.clone();
                    let component = component.clone();
                    let code = off_thread(move || MachineCode::from_binary(&engine, component.bytes())).await?;
                    code.map_err(|error| does_not_compile(&format!("{error:#}")))
                }
                Self::Child { program, args } => {
                    let engine = engine.clone();
                    let code = run_child(program, args, component, limits).await?;
                    off_thread(move || load(&engine, &code)).await?
                }
            }
        };
        tokio::time::timeout(limits.compile_time, work).await.map_err(|_| Breach::CompileTime(limits.compile_time))?
    }
}

/// Dropping the future kills the child.
async fn run_child(program: &Path, args: &[String], component: &Component, limits: &Limits) -> Result<Vec<u8>> {
    let cannot_run = |error| Error::host(format!("cannot run the compiler {}: {error}", program.display()));
    let mut child = Command::new(program)
        .args(args)
        // The environment may hold credentials.
        .env_clear()
        .envs(std::env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(cannot_run)?;

    let request = Request { memory_bytes: limits.compile_memory_bytes as u64, time: limits.compile_time };
    let stdin = child.stdin.take();
    let send = async move {
        let Some(mut stdin) = stdin else { return Ok(()) };
        stdin.write_all(&request.to_bytes()).await?;
        stdin.write_all(component.bytes()).await
    };
    // A child that stops reading has failed, and its answer or its exit says why.
    let (_, stdout, stderr) = tokio::join!(
        send,
        read_up_to(child.stdout.take(), limits.compile_memory_bytes.saturating_add(STDERR_BYTES)),
        read_up_to(child.stderr.take(), STDERR_BYTES)
    );
    let status = child.wait().await.map_err(cannot_run)?;
    match Outcome::parse(stdout) {
        Some(Outcome::Compiled(code)) => Ok(code),
        Some(Outcome::Invalid(message)) => Err(does_not_compile(&message)),
        Some(Outcome::OverMemory) => Err(Breach::CompileMemory(limits.compile_memory_bytes).into()),
        Some(Outcome::OverTime) => Err(Breach::CompileTime(limits.compile_time).into()),
        None => {
            let said = excerpt(String::from_utf8_lossy(&stderr).trim());
            Err(Error::host(format!("the compiler ended without an answer ({status}). {said}").trim_end()))
        }
    }
}

/// A failed read leaves the answer short, which parsing notices.
async fn read_up_to(pipe: Option<impl AsyncRead + Unpin>, limit: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let _ = pipe.take(limit as u64).read_to_end(&mut bytes).await;
    }
    bytes
}

#[allow(unsafe_code)]
fn load(engine: &Engine, code: &[u8]) -> Result<MachineCode> {
    // SAFETY: `deserialize` needs bytes that wasmtime made. These came whole, by a private pipe, from the program
    // that the embedder named as its compiler.
    unsafe { MachineCode::deserialize(engine, code) }
        .map_err(|error| Error::host(format!("the compiler's code does not suit this Serac: {error:#}")))
}

fn does_not_compile(message: &str) -> Error {
    Error::invalid_component(format!("it does not compile: {}", excerpt(message)))
}

pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::host(format!("the compiler stopped: {error}")))
}
