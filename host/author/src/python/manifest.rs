//! What `serac build` reads from pyproject.toml.

use std::fs;
use std::path::Path;

use serde::Deserialize;

use crate::error::cannot;
use crate::{Error, Result};

#[derive(Debug, PartialEq)]
pub(super) struct Manifest {
    pub(super) module: String,
    pub(super) attribute: String,
    pub(super) dependencies: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PyProject {
    project: Project,
    tool: Tools,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Project {
    dependencies: Vec<String>,
    dynamic: Vec<String>,
}

#[derive(Default, Deserialize)]
struct Tools {
    serac: Option<Serac>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Serac {
    task: String,
}

impl Manifest {
    pub(super) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("pyproject.toml");
        let text = fs::read_to_string(&path).map_err(cannot("read", &path))?;
        Self::parse(&text).map_err(|problem| Error(format!("{}: {problem}", path.display())))
    }

    fn parse(text: &str) -> std::result::Result<Self, String> {
        let PyProject { project, tool } = toml::from_str(text).map_err(|error| error.to_string())?;
        if project.dynamic.iter().any(|key| key == "dependencies") {
            return Err("dynamic dependencies are not supported; list them in `dependencies` under [project]".into());
        }
        let task = tool.serac.map(|serac| serac.task).unwrap_or_default();
        let (module, attribute) = task
            .split_once(':')
            .filter(|(module, attribute)| module.split('.').chain([*attribute]).all(is_identifier))
            .ok_or("name the task's module and its function or class under [tool.serac], as `task = \"task:merge\"`")?;
        // The SDK comes from this binary. A package of that name on a registry would be someone else's.
        let dependencies = project.dependencies.into_iter().filter(|requirement| !is_sdk(requirement)).collect();
        Ok(Self { module: module.into(), attribute: attribute.into(), dependencies })
    }
}

fn is_identifier(word: &str) -> bool {
    word.chars().next().is_some_and(|first| !first.is_numeric())
        && word.chars().all(|c| c.is_alphanumeric() || c == '_')
}

fn is_sdk(requirement: &str) -> bool {
    let name = requirement.trim_start().split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next();
    name.is_some_and(|name| name.replace(['_', '.'], "-").eq_ignore_ascii_case("serac-sdk"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sdk_is_never_fetched_from_a_registry() {
        let text = "project.dependencies = ['Serac_SDK >=0.1', 'idna==3.10', 'serac-sdk-extras']\n\
                    tool.serac.task = 'shop.orders:Merge'";
        let dependencies = vec!["idna==3.10".into(), "serac-sdk-extras".into()];
        let expected = Manifest { module: "shop.orders".into(), attribute: "Merge".into(), dependencies };
        assert_eq!(Manifest::parse(text), Ok(expected));
    }

    #[test]
    fn a_manifest_that_cannot_be_followed_is_refused() {
        for (text, problem) in [
            ("", "under [tool.serac]"),
            ("tool.serac.task = 'task'", "under [tool.serac]"),
            ("tool.serac.task = 'my-task:merge'", "under [tool.serac]"),
            ("tool.serac.task = \"task:merge')\"", "under [tool.serac]"),
            ("tool.serac.tsak = 'task:merge'", "unknown field `tsak`"),
            ("project.dynamic = ['dependencies']", "dynamic dependencies"),
            ("[project", "TOML parse error"),
        ] {
            let error = Manifest::parse(text).unwrap_err();
            assert!(error.contains(problem), "{text}: {error}");
        }
    }
}
