use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serac_core::{Error, Result};
use serac_sandbox::{Component, Precompiler};
use serac_task::{Location, Logic, Workload, WrittenWorkload};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::bundle::{COMPILED, FORMAT_VERSION, MANIFEST, Manifest, WORKLOAD};
use crate::home;
use crate::output::line;
use crate::variables::Variables;

/// Lambda starts the file of this name.
const BOOTSTRAP: (&str, &str) =
    ("bootstrap", "#!/bin/sh\ncase $0 in */*) folder=${0%/*} ;; *) folder=. ;; esac\nexec \"$folder/serac\" lambda\n");
const PROGRAM: &str = "serac";
const SYSTEM: &str = match (cfg!(target_vendor = "apple"), cfg!(target_env = "musl")) {
    (true, _) => "apple-darwin",
    (_, true) => "unknown-linux-musl",
    _ => "unknown-linux-gnu",
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A workload's path or URL
    file: String,
    /// A new folder, or a new file whose name ends in .zip
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
    /// Where it will run, such as x86_64-unknown-linux-gnu. The default is this program's own target
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// The oldest CPU that it must run on: x86-64, x86-64-v2 (the default), -v3 or -v4; or armv8 (the default) or armv8.2
    #[arg(long, value_name = "BASELINE")]
    cpu: Option<String>,
    /// The same version of Serac, built for the target. The default is this program
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    #[command(flatten)]
    variables: Variables,
}

/// By their paths in the bundle.
type Files = BTreeMap<String, Vec<u8>>;

impl Arguments {
    pub async fn run(self) -> Result<()> {
        if self.out.symlink_metadata().is_ok() {
            return Err(Error::invalid(format!("{} exists; remove it, or choose another --out", self.out.display())));
        }
        let own = format!("{}-{SYSTEM}", std::env::consts::ARCH);
        let target = self.target.unwrap_or(own.clone());
        let compiler = Precompiler::new(&target, self.cpu.as_deref())?;
        let binary = match self.binary {
            Some(path) => path,
            None if target == own => home::program()?,
            None => {
                return Err(Error::invalid(format!("this program is for {own}; name one for {target} with --binary")));
            }
        };
        let program =
            fs::read(&binary).map_err(|error| Error::invalid(format!("cannot read {}: {error}", binary.display())))?;
        let location = Location::new(&self.file);
        let lake = home::lake()?;
        let given = self.variables.given();
        let workload = Workload::load(&location, &lake, &given).await?;
        let mut written = WrittenWorkload::read(&location, &lake, &given).await?;
        // The environment may hold secrets, and the bundle will have its own.
        written.set_variables(&given.named);
        let mut files = contents(&workload, written.keys, &compiler)?;
        let serac = env!("CARGO_PKG_VERSION").into();
        let cpu = compiler.cpu;
        let manifest =
            serde_json::json!(Manifest { version: FORMAT_VERSION, serac, target: target.clone(), cpu: cpu.into() });
        files.insert(MANIFEST.into(), format!("{manifest:#}\n").into());
        files.extend([(PROGRAM.into(), program), (BOOTSTRAP.0.into(), BOOTSTRAP.1.into())]);
        write(&self.out, &files)
            .map_err(|error| Error::invalid(format!("cannot write {}: {error}", self.out.display())))?;
        line(format_args!("{}: `{}` for {target}, {cpu}", self.out.display(), workload.outline.name)).map(drop)
    }
}

/// The spec, with each component pinned to its copy in the bundle, and the components with their machine code.
fn contents(workload: &Workload, mut spec: toml::Table, compiler: &Precompiler) -> Result<Files> {
    let mut files = Files::new();
    let mut pins = BTreeMap::new();
    let mut pin = |component: &Component| {
        let key = (component.name().to_owned(), component.digest().to_owned());
        if !pins.contains_key(&key) {
            pins.insert(key.clone(), add_component(&mut files, component, compiler)?);
        }
        Ok::<_, Error>(pins[&key].clone())
    };
    let tasks = spec.get_mut("task").and_then(toml::Value::as_array_mut).into_iter().flatten();
    for written in tasks.filter_map(toml::Value::as_table_mut) {
        let task = workload.task(written.get("name").and_then(toml::Value::as_str))?;
        if let Logic::Component(logic) = &task.task.logic {
            written.extend(pin(&logic.component)?.map(|pinned| ("component".into(), pinned.into())));
        }
    }
    for (name, written) in spec.get_mut("functions").and_then(toml::Value::as_table_mut).into_iter().flatten() {
        let function = workload.tasks.first().and_then(|first| first.task.functions.get(&name.to_lowercase()));
        let function = function.ok_or_else(|| Error::invalid("the workload changed while it was being read"))?;
        let Some(pinned) = pin(&function.component)? else { continue };
        match written {
            toml::Value::Table(keys) => _ = keys.insert("component".into(), pinned.into()),
            short => *short = pinned.into(),
        }
    }
    files.insert(WORKLOAD.into(), spec.to_string().into());
    Ok(files)
}

/// Returns what the spec is to call it, unless it is built in.
fn add_component(files: &mut Files, component: &Component, compiler: &Precompiler) -> Result<Option<String>> {
    let (name, code) = compiler.compile(component)?;
    files.insert(format!("{COMPILED}/{name}"), code);
    if component.name().starts_with("builtin:") {
        return Ok(None);
    }
    let digest = component.digest();
    let stem = Path::new(component.name()).file_stem().unwrap_or_default().to_string_lossy();
    let path = format!("components/{stem}-{}.wasm", &digest[digest.len() - 12..]);
    let pinned = format!("{path}@{digest}");
    files.insert(path, component.bytes().into());
    Ok(Some(pinned))
}

/// Lambda runs a bundle as another user, and machine code that others can write is not trusted.
fn mode(name: &str) -> u32 {
    if [PROGRAM, BOOTSTRAP.0].contains(&name) { 0o755 } else { 0o644 }
}

/// The bundle appears whole or not at all.
fn write(out: &Path, files: &Files) -> io::Result<()> {
    let parent = out.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(parent)?;
    let scratch = tempfile::tempdir_in(parent)?;
    let draft = scratch.path().join("bundle");
    if out.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip")) {
        write_zip(&draft, files)?;
    } else {
        write_folder(&draft, files)?;
    }
    fs::rename(draft, out)
}

fn write_folder(folder: &Path, files: &Files) -> io::Result<()> {
    for (name, content) in files {
        let path = folder.join(name);
        let parent = path.parent().unwrap_or(folder);
        fs::create_dir_all(parent)?;
        fs::set_permissions(parent, Permissions::from_mode(0o755))?;
        fs::write(&path, content)?;
        fs::set_permissions(&path, Permissions::from_mode(mode(name)))?;
    }
    Ok(())
}

fn write_zip(path: &Path, files: &Files) -> io::Result<()> {
    let mut zip = ZipWriter::new(File::create(path)?);
    let options = SimpleFileOptions::default();
    zip.add_directory(COMPILED, options.unix_permissions(0o755))?;
    // Lambda takes a zip of at most 50 MB.
    let options = options.compression_method(CompressionMethod::Deflated).compression_level(Some(9));
    for (name, content) in files {
        zip.start_file(name, options.unix_permissions(mode(name)))?;
        zip.write_all(content)?;
    }
    zip.finish()?.sync_all()
}
