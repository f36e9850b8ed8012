use std::path::{Path, PathBuf};
use std::{fs, process};

use crate::error::cannot;
use crate::project::Project;
use crate::{Language, Result, python, rust, sdk, typescript};

/// Builds the task in a folder into `FOLDER/NAME.wasm`, where NAME is the folder's name, and returns that path.
///
/// Progress and the tools' output go to standard error. A failed build leaves an earlier component as it was.
pub fn build(folder: &Path) -> Result<PathBuf> {
    let project = Project::at(folder)?;
    let language = project.language()?;
    sdk::refresh(&project.folder, language)?;
    let path = folder.join(project.component_name());
    let earlier = fs::read(&path).unwrap_or_default();
    let component = match language {
        Language::Rust => rust::build(&project.folder)?,
        Language::Python => python::build(&project.folder, &earlier)?,
        Language::TypeScript => typescript::build(&project.folder, &earlier)?,
    };
    if component == earlier {
        return Ok(path);
    }
    // A run that starts meanwhile must not read half a file.
    let partial = folder.join(format!(".partial-{}.wasm", process::id()));
    let written = fs::write(&partial, component).and_then(|()| fs::rename(&partial, &path));
    written.inspect_err(|_| drop(fs::remove_file(&partial))).map_err(cannot("write", &path))?;
    Ok(path)
}
