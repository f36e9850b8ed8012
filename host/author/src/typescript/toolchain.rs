//! Installs the build's npm packages in the user's cache folder, at the versions of their lock file.

use std::path::Path;
use std::process::Command;

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::error::cannot;
use crate::{Error, Result, cache, embedded, tool};

const FILES: &str = "sdk/typescript-toolchain";
pub(super) const LOCK: &str = "package-lock.json";
const OLDEST_NODE: u32 = 20;

pub(super) fn file(name: &str) -> String {
    embedded::files(FILES).filter(|(own, _)| *own == name).map(|(_, text)| text).collect()
}

/// This binary's scripts, in a folder beside the packages that they import.
pub(super) struct Toolchain {
    scripts: TempDir,
}

impl Toolchain {
    pub(super) fn install() -> Result<Self> {
        require_node()?;
        let cache = cache::folder()?;
        let digest: String = Sha256::digest(file(LOCK)).iter().take(6).map(|byte| format!("{byte:02x}")).collect();
        let folder = cache.join(format!("typescript-{digest}"));
        let _lock = cache::lock(&cache, "typescript")?;
        let marker = folder.join("node_modules/.installed");
        if !marker.exists() {
            install_packages(&folder)?;
            embedded::write(&marker, "")?;
        }
        let scripts = tempfile::tempdir_in(&folder).map_err(cannot("create a folder in", &folder))?;
        for (name, text) in embedded::files(FILES) {
            embedded::write(&scripts.path().join(name), text)?;
        }
        Ok(Self { scripts })
    }

    /// A folder that lasts as long as this does.
    pub(super) fn scratch(&self) -> &Path {
        self.scripts.path()
    }

    pub(super) fn script(&self, name: &str) -> Command {
        let mut node = Command::new("node");
        node.arg(self.scripts.path().join(name));
        node
    }
}

fn require_node() -> Result<()> {
    let version = tool::ask(Command::new("node").arg("--version"));
    let major = version.as_deref().and_then(|text| text.strip_prefix('v')?.split('.').next()?.parse::<u32>().ok());
    if major.is_some_and(|major| major >= OLDEST_NODE) {
        return Ok(());
    }
    let found = version.unwrap_or_else(|| "none".into());
    Err(Error(format!("building TypeScript needs Node.js {OLDEST_NODE} or later, with npm; the PATH has {found}")))
}

fn install_packages(folder: &Path) -> Result<()> {
    eprintln!("Installing TypeScript, esbuild and componentize-qjs in {}", folder.display());
    for name in ["package.json", LOCK] {
        embedded::write(&folder.join(name), &file(name))?;
    }
    let mut npm = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
    // Each tool's program for this machine is an optional package.
    npm.args(["ci", "--ignore-scripts", "--include=optional", "--no-audit", "--no-fund", "--loglevel=error"]);
    if !tool::run(npm.current_dir(folder))? {
        return Err(Error(format!("npm could not install the tools for TypeScript in {}", folder.display())));
    }
    Ok(())
}
