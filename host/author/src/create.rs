use std::fs;
use std::path::Path;

use crate::error::cannot;
use crate::project::Project;
use crate::{Error, Kind, Language, Result, embedded, sdk};

/// Writes a new component, with its tests and a workload, into a folder that is missing or empty.
pub fn create(folder: &Path, language: Language, kind: Kind) -> Result<()> {
    fs::create_dir_all(folder).map_err(cannot("create", folder))?;
    if fs::read_dir(folder).map_err(cannot("read", folder))?.next().is_some() {
        return Err(Error(format!("{} is not empty; give a new or empty folder", folder.display())));
    }
    let project = Project::at(folder)?;
    let component = toml::Value::from(project.component_name()).to_string();
    let common = format!("templates/{}/common", kind.world());
    let own = format!("templates/{}/{}", kind.world(), language.folder());
    for (name, template) in embedded::files(&common).chain(embedded::files(&own)) {
        let text = template.replace("{{package}}", &project.package_name()).replace("{{component}}", &component);
        embedded::write(&project.folder.join(name), &text)?;
    }
    sdk::refresh(&project.folder, language)
}
