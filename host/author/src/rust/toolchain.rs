//! Chooses a Rust that can build components, and installs one if there is none.
//!
//! `scripts/guest-toolchain` makes the same choices in the same folders, so the two share their work.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use crate::{Error, Result, tool};

const WASI: &str = "wasm32-wasip2";
/// conda-forge has no standard library for WASI. On this target, the linker makes the component.
const BARE: &str = "wasm32-unknown-unknown";
const CONDA_RUST: &str = "1.96";

/// The download is some tens of megabytes, and rustup can wait for ever behind a firewall.
const RUSTUP_LIMIT: Duration = Duration::from_secs(180);

pub(super) struct Toolchain {
    pub(super) target: &'static str,
    /// One for all tasks, so that their dependencies are compiled once.
    pub(super) target_folder: PathBuf,
    cargo: PathBuf,
    variables: Vec<(&'static str, OsString)>,
}

impl Toolchain {
    pub(super) fn find_or_install(project: &Path, cache: &Path) -> Result<Self> {
        let conda = cache.join("guest-toolchain");
        let has_wasi = || has_target(Path::new("rustc"), project, WASI);
        let has_conda = || has_target(&conda.join("bin/rustc"), project, BARE);
        let wants_conda = env::var_os("SERAC_GUEST_TOOLCHAIN").is_some_and(|choice| choice == "conda");
        // Once the fallback is installed, do not wait for rustup again.
        if !wants_conda && (has_wasi() || (!has_conda() && add_wasi(project) && has_wasi())) {
            let target_folder = cache.join("guests");
            return Ok(Self { target: WASI, target_folder, cargo: "cargo".into(), variables: Vec::new() });
        }
        if has_conda() || (install_conda(&conda) && has_conda()) {
            return Self::conda(&conda, project, cache.join("guests/conda"));
        }
        Err(Error(if wants_conda {
            "SERAC_GUEST_TOOLCHAIN is conda, but micromamba could not install Rust; install micromamba, or unset it"
                .into()
        } else if tool::ask(Command::new("rustup").arg("--version")).is_some() {
            format!("this Rust cannot build components; run `rustup target add {WASI}`")
        } else {
            format!(
                "building a Rust task needs Rust with the target {WASI}; install it with \
                 `curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- --target {WASI}`"
            )
        }))
    }

    fn conda(prefix: &Path, project: &Path, target_folder: PathBuf) -> Result<Self> {
        let linker = component_linker(prefix)
            .or_else(|| component_linker(&print(Path::new("rustc"), project, &["sysroot"])?))
            .ok_or_else(|| Error(format!("no installed Rust has wasm-component-ld; run `rustup target add {WASI}`")))?;
        let bin = prefix.join("bin");
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([bin.clone()].into_iter().chain(env::split_paths(&path)))
            .map_err(|error| Error(format!("cannot put {} on the PATH: {error}", bin.display())))?;
        let variables = vec![("PATH", path), ("CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_LINKER", linker.into())];
        Ok(Self { target: BARE, target_folder, cargo: bin.join("cargo"), variables })
    }

    /// It runs in the project, so that its rust-toolchain.toml and .cargo/config.toml count.
    pub(super) fn cargo(&self, project: &Path) -> Command {
        let mut cargo = Command::new(&self.cargo);
        cargo.current_dir(project).envs(self.variables.iter().cloned());
        cargo.env("CARGO_BUILD_TARGET", self.target).env("CARGO_TARGET_DIR", &self.target_folder);
        cargo
    }
}

fn print(rustc: &Path, project: &Path, arguments: &[&str]) -> Option<PathBuf> {
    tool::ask(Command::new(rustc).current_dir(project).arg("--print").args(arguments)).map(PathBuf::from)
}

fn has_target(rustc: &Path, project: &Path, target: &str) -> bool {
    print(rustc, project, &["target-libdir", "--target", target]).is_some_and(|libraries| libraries.is_dir())
}

fn add_wasi(project: &Path) -> bool {
    tool::run_within(Command::new("rustup").current_dir(project).args(["target", "add", WASI]), RUSTUP_LIMIT)
}

fn install_conda(prefix: &Path) -> bool {
    if tool::ask(Command::new("micromamba").arg("--version")).is_none() {
        return false;
    }
    eprintln!("Installing Rust {CONDA_RUST} from conda-forge in {}", prefix.display());
    let mut micromamba = Command::new("micromamba");
    micromamba.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]).arg(prefix);
    micromamba.args([format!("rust={CONDA_RUST}"), format!("rust-std-{BARE}={CONDA_RUST}")]);
    tool::run(&mut micromamba).unwrap_or(false)
}

/// Rust ships the linker that wraps a core module as a component, whichever targets are installed.
fn component_linker(sysroot: &Path) -> Option<PathBuf> {
    let name = format!("wasm-component-ld{}", env::consts::EXE_SUFFIX);
    let hosts = fs::read_dir(sysroot.join("lib/rustlib")).ok()?;
    hosts.flatten().map(|host| host.path().join("bin").join(&name)).find(|linker| linker.is_file())
}
