use std::fs;
use std::path::Path;

use crate::error::cannot;
use crate::project::Project;
use crate::{Error, Language, Result, embedded, sdk};

/// Writes a new task, a plain upsert with its tests, into a folder that is missing or empty.
pub fn create(folder: &Path, language: Language) -> Result<()> {
    fs::create_dir_all(folder).map_err(cannot("create", folder))?;
    if fs::read_dir(folder).map_err(cannot("read", folder))?.next().is_some() {
        return Err(Error(format!("{} is not empty; give a new or empty folder", folder.display())));
    }
    let project = Project::at(folder)?;
    let component = toml::Value::from(project.component_name()).to_string();
    let own = format!("templates/{}", language.folder());
    for (name, template) in embedded::files("templates/common").chain(embedded::files(&own)) {
        let text = template.replace("{{package}}", &project.package_name()).replace("{{component}}", &component);
        embedded::write(&project.folder.join(name), &text)?;
    }
    sdk::refresh(&project.folder, language)
}
