//! What `serac build` reads from pyproject.toml.

use std::path::Path;
use std::{fmt, fs};

use serde::Deserialize;

use crate::error::cannot;
use crate::{Error, Kind, Result};

const NAME_THE_TASK: &str =
    "name the task's module and its function or class under [tool.serac], as `task = \"task:merge\"`";
const NAME_THE_FUNCTIONS: &str = "name the module of the SQL functions under [tool.serac], as `functions = \"texts\"`";

#[derive(Debug, PartialEq)]
pub(super) struct Manifest {
    pub(super) export: Export,
    pub(super) dependencies: Vec<String>,
    pub(super) include: Vec<String>,
    pub(super) exclude: Vec<String>,
}

/// Its names are Python identifiers, so they can stand in generated code.
#[derive(Debug, PartialEq)]
pub(super) enum Export {
    Task { module: String, attribute: String },
    Functions { modules: Vec<String> },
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
#[serde(default)]
struct Tools {
    serac: Serac,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Serac {
    task: Option<String>,
    functions: Option<Modules>,
    include: Vec<String>,
    exclude: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a module's name, or a list of them")]
enum Modules {
    One(String),
    Several(Vec<String>),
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
        let Serac { task, functions, include, exclude } = tool.serac;
        let export = match (task, functions) {
            (Some(task), None) => Export::task(&task).ok_or(NAME_THE_TASK)?,
            (None, Some(modules)) => Export::functions(modules).ok_or(NAME_THE_FUNCTIONS)?,
            (None, None) => return Err(format!("{NAME_THE_TASK}, or {NAME_THE_FUNCTIONS}")),
            (Some(_), Some(_)) => return Err("[tool.serac] has both `task` and `functions`; keep one".into()),
        };
        // The SDK comes from this binary. A package of that name on a registry would be someone else's.
        let dependencies = project.dependencies.into_iter().filter(|one| !requires(one, "serac-sdk")).collect();
        Ok(Self { export, dependencies, include, exclude })
    }
}

impl Export {
    fn task(text: &str) -> Option<Self> {
        let (module, attribute) = text.split_once(':')?;
        let is_valid = is_module(module) && is_identifier(attribute);
        is_valid.then(|| Self::Task { module: module.into(), attribute: attribute.into() })
    }

    fn functions(modules: Modules) -> Option<Self> {
        let modules = match modules {
            Modules::One(module) => vec![module],
            Modules::Several(modules) => modules,
        };
        let is_valid = !modules.is_empty() && modules.iter().all(|module| is_module(module));
        is_valid.then_some(Self::Functions { modules })
    }

    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Task { .. } => Kind::Task,
            Self::Functions { .. } => Kind::Function,
        }
    }
}

impl fmt::Display for Export {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Task { module, attribute } => write!(formatter, "{module}:{attribute}"),
            Self::Functions { modules } => write!(formatter, "the functions in {}", modules.join(", ")),
        }
    }
}

fn is_module(name: &str) -> bool {
    name.split('.').all(is_identifier)
}

pub(super) fn is_identifier(word: &str) -> bool {
    word.chars().next().is_some_and(|first| !first.is_numeric())
        && word.chars().all(|c| c.is_alphanumeric() || c == '_')
}

pub(super) fn requires(requirement: &str, package: &str) -> bool {
    let name = requirement.trim_start().split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next();
    name.is_some_and(|name| name.replace(['_', '.'], "-").eq_ignore_ascii_case(package))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sdk_is_never_fetched_from_a_registry() {
        let text = "project.dependencies = ['Serac_SDK >=0.1', 'idna==3.10', 'serac-sdk-extras']\n\
                    tool.serac.task = 'shop.orders:Merge'";
        let manifest = Manifest::parse(text).unwrap();
        assert_eq!(manifest.dependencies, ["idna==3.10", "serac-sdk-extras"]);
        assert_eq!(manifest.export, Export::Task { module: "shop.orders".into(), attribute: "Merge".into() });
    }

    #[test]
    fn functions_are_in_one_module_or_several_however_the_file_was_saved() {
        let export = |text| Manifest::parse(text).unwrap().export.to_string();
        assert_eq!(export("\u{feff}[tool.serac]\r\nfunctions = 'texts'\r\n"), "the functions in texts");
        assert_eq!(export("tool.serac.functions = ['a.b', 'c']"), "the functions in a.b, c");
    }

    #[test]
    fn a_manifest_that_cannot_be_followed_is_refused() {
        for (text, problem) in [
            ("", "under [tool.serac]"),
            ("tool.serac.task = 'task'", "under [tool.serac]"),
            ("tool.serac.task = 'my-task:merge'", "under [tool.serac]"),
            ("tool.serac.task = \"task:merge')\"", "under [tool.serac]"),
            ("tool.serac.functions = 'texts:shout'", "`functions = \"texts\"`"),
            ("tool.serac.functions = []", "`functions = \"texts\"`"),
            ("tool.serac.functions = 1", "a module's name"),
            ("tool.serac = { task = 'a:b', functions = 'a' }", "both `task` and `functions`"),
            ("tool.serac.tsak = 'task:merge'", "unknown field `tsak`"),
            ("project.dynamic = ['dependencies']", "dynamic dependencies"),
            ("[project", "TOML parse error"),
        ] {
            let error = Manifest::parse(text).unwrap_err();
            assert!(error.contains(problem), "{text}: {error}");
        }
    }
}
