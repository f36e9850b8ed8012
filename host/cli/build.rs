//! Asks the linker for a smaller release binary, or a debug one that starts sooner, in each way that works here.

use std::env;
use std::path::Path;
use std::process::Command;

/// Folding identical functions needs lld, and packed relocations need glibc 2.36.
const RELEASE_OPTIONS: &[&str] = &["-Wl,--icf=all", "-Wl,-z,pack-relative-relocs"];
/// Relocating takes most of a debug binary's start, which the tests pay thousands of times. A release keeps its
/// random address, as a defence.
const DEBUG_OPTIONS: &[&str] = &["-no-pie"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    if variable("HOST") != variable("TARGET") {
        return;
    }
    let options = if variable("PROFILE") == "release" { RELEASE_OPTIONS } else { DEBUG_OPTIONS };
    for option in options.iter().filter(|option| works(&variable("RUSTC"), variable("OUT_DIR").as_ref(), option)) {
        println!("cargo::rustc-link-arg-bins={option}");
    }
}

/// Whether a program that is linked with the option starts.
fn works(rustc: &str, folder: &Path, option: &str) -> bool {
    let source = folder.join("probe.rs");
    let program = folder.join("probe");
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let mut compile = Command::new(rustc);
    compile.args(flags.split('\x1f').filter(|flag| !flag.is_empty())).arg(&source).arg("-o").arg(&program);
    compile
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .arg(format!("-Clink-arg={option}"));
    std::fs::write(&source, "fn main() {}").is_ok() && succeeds(&mut compile) && succeeds(&mut Command::new(&program))
}
