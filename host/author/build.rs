//! Lists the files under `sdk` and `templates` for `src/embedded.rs`.
//!
//! Files that tools would act on where they lie, such as a `Cargo.toml` or a `.gitignore`, have `.in` after their names,
//! which is dropped here.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn Error>> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let mut names = Vec::new();
    for folder in ["sdk", "templates"] {
        println!("cargo::rerun-if-changed={folder}");
        list(&root, folder, &mut names)?;
    }
    names.sort();
    let entries = names.iter().map(|name| {
        let path = name.strip_suffix(".in").unwrap_or(name);
        format!("({path:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {name:?}))),\n")
    });
    fs::write(Path::new(&env::var("OUT_DIR")?).join("files.rs"), format!("&[{}]", entries.collect::<String>()))?;
    Ok(())
}

fn list(root: &Path, folder: &str, names: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(root.join(folder))? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name == "__pycache__" || (name.starts_with('.') && !name.ends_with(".in")) {
            continue;
        }
        let path = format!("{folder}/{name}");
        if root.join(&path).is_dir() {
            list(root, &path, names)?;
        } else {
            names.push(path);
        }
    }
    Ok(())
}
