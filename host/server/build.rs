//! Lists the console's files for `src/api/console.rs`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=console");
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("console");
    let (mut folders, mut entries) = (vec![PathBuf::new()], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(root.join(&folder))? {
            let name = folder.join(entry?.file_name());
            match root.join(&name) {
                path if path.is_dir() => folders.push(name),
                path => entries.push(format!("({name:?}, include_bytes!({path:?})),\n")),
            }
        }
    }
    entries.sort();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("console.rs"), format!("&[{}]", entries.concat()))?)
}
