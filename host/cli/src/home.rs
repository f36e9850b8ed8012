//! Where a command's tables are.

use std::path::{Path, PathBuf};

use serac_engine::{Engine, EngineOptions, Error, Result};
use serac_lake::{Config, Lake};
use serac_workload::units;
use tempfile::TempDir;

/// The hidden command that compiles a component in a process of its own.
pub const COMPILE_COMMAND: &str = "compile-component";

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn folder() -> PathBuf {
    variable("SERAC_HOME").unwrap_or(".serac".into())
}

fn config() -> Result<Config> {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let mut config = Config::load(&folder(), variables)?;
    config.cache_bytes = cache_bytes()?.unwrap_or(config.cache_bytes);
    Ok(config)
}

/// The engine over the user's own catalogs.
pub fn engine(memory_bytes: Option<usize>) -> Result<Engine> {
    open(config()?, memory_bytes, None)
}

pub fn server(database: Option<String>) -> Result<serac_server::Options> {
    let config = config()?;
    let compiled = variable("SERAC_COMPILED").unwrap_or(config.home.join("compiled"));
    Ok(serac_server::Options {
        config,
        database: database.filter(|url| !url.is_empty()),
        program: program()?,
        compiled,
    })
}

/// This very program, even if an upgrade has replaced its file.
fn program() -> Result<PathBuf> {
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
    Ok((open(Config::load(folder.path(), [])?, None, user_cache.as_deref())?, folder))
}

fn open(config: Config, memory_bytes: Option<usize>, user_cache: Option<&Path>) -> Result<Engine> {
    let cache = variable("SERAC_COMPILED").or(user_cache.map(|folder| folder.join("serac/compiled")));
    Engine::new(Lake::new(config), EngineOptions { memory_bytes, threads: None, compiler: Some(compiler()?), cache })
}
