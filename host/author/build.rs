//! Lists the files under `sdk` and `templates` for `src/embedded.rs`.
//!
//! Files that tools would act on where they lie, such as a `Cargo.toml` or a `.gitignore`, have `.in` after their names,
//! which is dropped here.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::{DirEntry, WalkDir};

fn main() -> Result<(), Box<dyn Error>> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let mut names = Vec::new();
    for folder in ["sdk", "templates"] {
        println!("cargo::rerun-if-changed={folder}");
        for entry in WalkDir::new(root.join(folder)).follow_links(true).into_iter().filter_entry(is_shipped) {
            let path = entry?.into_path();
            if path.is_file() {
                names.push(path.strip_prefix(&root)?.to_string_lossy().into_owned());
            }
        }
    }
    names.sort();
    let entries = names.iter().map(|name| {
        let path = name.strip_suffix(".in").unwrap_or(name);
        format!("({path:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {name:?}))),\n")
    });
    fs::write(Path::new(&env::var("OUT_DIR")?).join("files.rs"), format!("&[{}]", entries.collect::<String>()))?;
    Ok(())
}

fn is_shipped(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    name != "__pycache__" && (!name.starts_with('.') || name.ends_with(".in"))
}
