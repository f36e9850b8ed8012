//! Where a command's tables are.

use std::ffi::CString;
use std::fs::DirBuilder;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use serac_core::{Error, Result, units};
use serac_lake::{Config, Connection, Lake};
use serac_sql::{Engine, EngineOptions};
use serac_task::{Location, Workload};
use tempfile::TempDir;

use crate::bundle::Bundle;
use crate::variables::{Variables, environment};

/// The hidden command that compiles a component in a process of its own.
pub const COMPILE_COMMAND: &str = "compile-component";

/// A function's temporary folder is small, and is also where a merge spills.
const TEMPORARY_CACHE_BYTES: u64 = 128 << 20;

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn folder() -> PathBuf {
    variable("SERAC_HOME").unwrap_or(".serac".into())
}

fn config() -> Result<Config> {
    let mut config = Config::load(&folder(), environment())?;
    config.cache_bytes = cache_bytes()?.unwrap_or(config.cache_bytes);
    Ok(config)
}

/// The engine over the user's own catalogs.
pub fn engine(memory_bytes: Option<usize>) -> Result<Engine> {
    engine_with(memory_bytes, None)
}

pub fn engine_with(memory_bytes: Option<usize>, threads: Option<usize>) -> Result<Engine> {
    engine_over(config()?, memory_bytes, threads)
}

/// For this process alone, a database's address gets a name, unless it is one.
pub fn engine_with_connection(name: &str, uri: &str) -> Result<Engine> {
    let mut config = config()?;
    if name != uri {
        config.connections.insert(name.into(), Connection { uri: uri.into() });
    }
    engine_over(config, None, None)
}

/// For a command that works only on the user's own catalogs.
pub fn check_no_server(reason: &str) -> Result<()> {
    variable("SERAC_SERVER").map_or(Ok(()), |_| Err(Error::invalid(format!("SERAC_SERVER is set, and {reason}"))))
}

fn engine_over(mut config: Config, memory_bytes: Option<usize>, threads: Option<usize>) -> Result<Engine> {
    // The catalogs' indexes are settled by now, so only what can be made again moves.
    if !is_writable(&config.home)
        && let Some(folder) = private_temporary_folder()
    {
        config.home = folder;
        config.cache_bytes = cache_bytes()?.unwrap_or(TEMPORARY_CACHE_BYTES);
    }
    open(config, EngineOptions { memory_bytes, threads, ..EngineOptions::default() }, None)
}

/// Whether files can be made in the folder, or the folder itself.
#[allow(unsafe_code)]
fn is_writable(folder: &Path) -> bool {
    let existing = folder.ancestors().find(|folder| folder.exists());
    let path = existing.and_then(|folder| CString::new(folder.as_os_str().as_bytes()).ok());
    // SAFETY: `access` only reads the string, which ends in a NUL and outlives the call.
    path.is_some_and(|path| unsafe { libc::access(path.as_ptr(), libc::W_OK) } == 0)
}

/// The same one for each run, so that a warm instance finds what the last run left.
#[allow(unsafe_code)]
fn private_temporary_folder() -> Option<PathBuf> {
    // SAFETY: `geteuid` takes nothing, touches no memory and cannot fail.
    let user = unsafe { libc::geteuid() };
    let folder = std::env::temp_dir().join(format!("serac-{user}"));
    _ = DirBuilder::new().mode(0o700).create(&folder);
    let found = folder.symlink_metadata().ok()?;
    (found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0).then_some(folder)
}

/// A workload, and the engine to run it on.
pub async fn workload(written: &Path, variables: &Variables) -> Result<(Workload, Engine)> {
    let engine = engine(None)?;
    Ok((Workload::load(&Location::new(&written.to_string_lossy()), engine.lake(), &variables.given()).await?, engine))
}

/// For reading a workload's own files, which takes no catalog.
pub fn lake() -> Result<Lake> {
    config().map(Lake::new)
}

pub fn server(database: Option<String>) -> Result<serac_server::Options> {
    let config = config()?;
    let compiled = variable("SERAC_COMPILED").unwrap_or(config.home.join("compiled"));
    Ok(serac_server::Options {
        key_file: variable("SERAC_KEY_FILE")
            .map_or(Ok(config.home.join("server.key")), std::path::absolute)
            .map_err(Error::internal)?,
        config,
        database: database.filter(|url| !url.is_empty()),
        program: program()?,
        compiled,
        check_cluster: |access| serac_cluster::connect(access).map(drop),
    })
}

/// This very program, even if an upgrade has replaced its file.
pub fn program() -> Result<PathBuf> {
    match Path::new("/proc/self/exe") {
        own if own.exists() => Ok(own.into()),
        _ => std::env::current_exe()
            .map_err(|error| Error::invalid(format!("cannot find this program's own file: {error}"))),
    }
}

pub fn compiler() -> Result<(PathBuf, Vec<String>)> {
    Ok((program()?, vec![COMPILE_COMMAND.into()]))
}

fn cache_bytes() -> Result<Option<u64>> {
    const NAME: &str = "SERAC_CACHE_SIZE";
    let Some(text) = variable(NAME).map(|value| value.to_string_lossy().into_owned()) else { return Ok(None) };
    let bytes = if text.trim() == "0" { Ok(0) } else { units::size(&text) };
    bytes.map(|bytes| Some(bytes as u64)).map_err(|cause| Error::invalid(format!("{NAME}: {cause}")))
}

/// An engine over an empty lake, which goes when the folder is dropped.
pub fn scratch() -> Result<(Engine, TempDir)> {
    let folder = TempDir::new().map_err(|error| Error::invalid(format!("cannot make a temporary folder: {error}")))?;
    let user_cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    Ok((open(Config::load(folder.path(), [])?, EngineOptions::default(), user_cache.as_deref())?, folder))
}

fn open(config: Config, options: EngineOptions, user_cache: Option<&Path>) -> Result<Engine> {
    let cache = variable("SERAC_COMPILED").or(user_cache.map(|folder| folder.join("serac/compiled")));
    let compiler = Some(compiler()?);
    let precompiled = Bundle::own()?.and_then(|bundle| bundle.trusted_code());
    Engine::new(Lake::new(config), EngineOptions { compiler, cache, precompiled, ..options })
}
