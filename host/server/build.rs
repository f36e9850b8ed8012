//! Lists the console's files for `src/api/console.rs`.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use walkdir::WalkDir;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=console");
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("console");
    let mut entries = Vec::new();
    for entry in WalkDir::new(&root).sort_by_file_name() {
        let path = entry?.into_path();
        if path.is_file() {
            let name = path.strip_prefix(&root)?;
            // Clones in other folders may share this output.
            let full_path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/console/\", {name:?})");
            entries.push(format!("({name:?}, include_bytes!({full_path})),\n"));
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("console.rs"), format!("&[{}]", entries.concat()))?)
}
