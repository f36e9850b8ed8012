//! Chooses the project's files that the component holds: its modules, its packages' data, and what `include` names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fmt, fs, io};

use globset::{GlobBuilder, GlobMatcher};

use super::manifest::{Manifest, is_identifier};
use super::private;
use crate::error::cannot;
use crate::{Error, Result};

const MAX_PACKAGE_DATA_BYTES: u64 = 1 << 20;
const DATA_SET_ENDINGS: [&str; 13] = [
    "arrow", "avro", "batch", "db", "duckdb", "feather", "jsonl", "log", "ndjson", "orc", "parquet", "sqlite",
    "sqlite3",
];
/// What tools leave in a project.
const LEFTOVER_ENDINGS: [&str; 4] = [".wasm", ".pyc", ".egg-info", "__pycache__"];
/// Nobody expects these in a component, so the build does not say that it left them out.
const NEVER_MISSED: [&str; 5] = ["README.md", "incoming", "pyproject.toml", "tests", "workload.toml"];
const MAX_LISTED: usize = 10;

/// Paths are from the project's folder. Its `Display` tells the author of the data that is held and left out.
#[derive(Default)]
pub(super) struct Selection {
    held: BTreeSet<String>,
    left_out: BTreeMap<String, &'static str>,
}

/// What a folder's files may be, which decides those that are held by default.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// Python can import from it.
    Modules,
    /// It has an `__init__.py`, or is within a folder that has.
    Package,
    /// It is within a package, and only modules are held.
    PackageTests,
    Other,
}

struct Walk<'a> {
    project: &'a Path,
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
    selection: Selection,
}

impl Selection {
    pub(super) fn of(project: &Path, manifest: &Manifest) -> Result<Self> {
        let include = Pattern::list("include", &manifest.include)?;
        let exclude = Pattern::list("exclude", &manifest.exclude)?;
        let mut walk = Walk { project, include, exclude, selection: Self::default() };
        walk.visit_folder("", Place::Modules)?;
        let Walk { include, mut selection, .. } = walk;
        for pattern in include {
            // A file's own name overrides every rule.
            if project.join(&pattern.text).is_file() {
                selection.left_out.remove(&pattern.text);
                selection.held.insert(pattern.text);
            } else if !selection.held.iter().any(|name| pattern.matches(name)) {
                return Err(Error(format!(
                    "`{}`, in `include` under [tool.serac], matches no file that a component may hold; a hidden file, \
                     a secret, a link or a part of a lake must be given by its whole path",
                    pattern.text
                )));
            }
        }
        Ok(selection)
    }

    pub(super) fn held(&self) -> &BTreeSet<String> {
        &self.held
    }
}

impl Walk<'_> {
    fn visit_folder(&mut self, prefix: &str, place: Place) -> Result<()> {
        let folder = self.project.join(prefix);
        let entries = fs::read_dir(&folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        for entry in entries.map_err(cannot("read", &folder))? {
            let Ok(own_name) = entry.file_name().into_string() else { continue };
            let name = format!("{prefix}{own_name}");
            if is_leftover(&own_name) || self.exclude.iter().any(|pattern| pattern.matches(&name)) {
                continue;
            }
            let path = entry.path();
            let kind = entry.file_type().map_err(cannot("read", &path))?;
            if kind.is_dir() {
                if private::is_lake(&path) {
                    self.selection.left_out.insert(format!("{name}/"), "is a lake");
                } else if !is_environment_or_build(&path) {
                    self.visit_folder(&format!("{name}/"), place.of_child(&path, &own_name, prefix.is_empty()))?;
                }
            } else if path.is_file() || kind.is_symlink() {
                match self.reason_to_leave_out(&name, &path, place)? {
                    Some(reason) => drop(self.selection.left_out.insert(name, reason)),
                    None => drop(self.selection.held.insert(name)),
                }
            }
        }
        Ok(())
    }

    fn reason_to_leave_out(&self, name: &str, path: &Path, place: Place) -> Result<Option<&'static str>> {
        let is_included = self.include.iter().any(|pattern| pattern.matches(name));
        if name.ends_with(".py") && path.is_file() && (place != Place::Other || is_included) {
            return Ok(None);
        }
        if path.is_symlink() {
            return Ok(Some("is a link"));
        }
        if !is_included {
            if place != Place::Package {
                return Ok(Some("is not a package's data"));
            }
            let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
            if DATA_SET_ENDINGS.iter().any(|known| ending == *known) {
                return Ok(Some("is named like a data set"));
            }
            if path.metadata().map_err(cannot("read", path))?.len() > MAX_PACKAGE_DATA_BYTES {
                return Ok(Some("is over 1 MiB"));
            }
        }
        private::reason(self.project, name)
    }
}

impl Place {
    fn of_child(self, folder: &Path, name: &str, is_top: bool) -> Self {
        match self {
            Self::Modules if (is_top && name == "tests") || !is_identifier(name) => Self::Other,
            Self::Modules if folder.join("__init__.py").is_file() => Self::Package,
            Self::Package if name == "tests" => Self::PackageTests,
            same => same,
        }
    }
}

pub(super) fn is_leftover(name: &str) -> bool {
    name.starts_with('.') || LEFTOVER_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// To install a dependency from a folder, setuptools copies its modules to `build` there.
fn is_environment_or_build(folder: &Path) -> bool {
    let is_build = folder.ends_with("build") && folder.join("lib").is_dir() && !folder.join("__init__.py").exists();
    is_build || folder.join("pyvenv.cfg").exists()
}

struct Pattern {
    text: String,
    glob: GlobMatcher,
}

impl Pattern {
    fn list(key: &str, texts: &[String]) -> Result<Vec<Self>> {
        let parse = |given: &String| {
            let refusal = |problem: &str| Error(format!("`{given}`, in `{key}` under [tool.serac], {problem}"));
            let text = given.trim_start_matches("./").trim_end_matches('/');
            if text.split('/').any(|part| ["", ".", ".."].contains(&part)) {
                return Err(refusal("must be a path within the project's folder, such as `data/*.csv`"));
            }
            let glob = GlobBuilder::new(text).literal_separator(true).build();
            let glob = glob.map_err(|error| refusal(&format!("is no pattern: {}", error.kind())))?;
            Ok(Self { text: text.into(), glob: glob.compile_matcher() })
        };
        texts.iter().map(parse).collect()
    }

    /// A folder stands for all that is within it.
    fn matches(&self, name: &str) -> bool {
        let is_match = |path: &Path| path == Path::new(&self.text) || self.glob.is_match(path);
        Path::new(name).ancestors().any(|path| !path.as_os_str().is_empty() && is_match(path))
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let data = self.held.iter().filter(|name| !name.ends_with(".py")).cloned();
        write_list(formatter, "The component holds this data:", data.collect())?;
        let is_missed = |name: &str| !NEVER_MISSED.iter().any(|usual| Path::new(name).starts_with(usual));
        let missed = self.left_out.iter().filter(|(name, _)| is_missed(name));
        let lines = missed.map(|(name, reason)| format!("{name}, which {reason}"));
        let heading = "A running component cannot read these, unless `include` under [tool.serac] names them:";
        write_list(formatter, heading, lines.collect())
    }
}

fn write_list(formatter: &mut fmt::Formatter, heading: &str, lines: Vec<String>) -> fmt::Result {
    if lines.is_empty() {
        return Ok(());
    }
    writeln!(formatter, "{heading}")?;
    for line in lines.iter().take(MAX_LISTED) {
        writeln!(formatter, "  {line}")?;
    }
    if lines.len() > MAX_LISTED {
        writeln!(formatter, "  and {} more", lines.len() - MAX_LISTED)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::embedded::write;

    const HELD: [&str; 7] = [
        "helpers/more.py",
        "shop/__init__.py",
        "shop/rates.csv",
        "shop/secrets.py",
        "shop/tests/util.py",
        "shop/text-files/en.txt",
        "task.py",
    ];
    const LEFT_OUT: [(&str, &str); 21] = [
        (".env", ""),
        ("build/lib/shop/__init__.py", ""),
        ("data/a.csv", ""),
        ("data/b.parquet", ""),
        ("data/deploy.key", ""),
        ("env/pyvenv.cfg", ""),
        ("env/site.py", ""),
        ("helpers/notes.txt", ""),
        ("shop/.env", ""),
        ("shop/__pycache__/a.pyc", ""),
        ("shop/client_secret.json", ""),
        ("shop/home/catalog.db", ""),
        ("shop/home/rows.csv", ""),
        ("shop/id_ed25519", "-----BEGIN OPENSSH PRIVATE KEY-----"),
        ("shop/nightly.toml", "\u{feff}[[task]]\r\n"),
        ("shop/orders.parquet", ""),
        ("shop/prod.ENV", ""),
        ("shop/t/metadata/1.metadata.json", ""),
        ("shop/tests/people.csv", ""),
        ("tests/test_task.py", ""),
        ("workload.toml", ""),
    ];

    fn select(settings: &str) -> Result<Selection> {
        let folder = tempfile::tempdir().unwrap();
        let large = "x".repeat(MAX_PACKAGE_DATA_BYTES as usize + 1);
        let manifest = format!("[tool.serac]\ntask = 'task:merge'\n{settings}");
        let others = [("shop/large.csv", large.as_str()), ("pyproject.toml", &manifest)];
        for (name, text) in HELD.map(|name| (name, "")).into_iter().chain(LEFT_OUT).chain(others) {
            write(&folder.path().join(name), text).unwrap();
        }
        #[cfg(unix)]
        std::os::unix::fs::symlink("../.env", folder.path().join("shop/link.txt")).unwrap();
        Selection::of(folder.path(), &Manifest::read(folder.path())?)
    }

    fn added_by(settings: &str) -> Vec<String> {
        select(settings).unwrap().held.into_iter().filter(|name| !HELD.contains(&name.as_str())).collect()
    }

    #[test]
    fn by_default_modules_and_harmless_package_data_are_held() {
        let selection = select("").unwrap();
        assert_eq!(Vec::from_iter(selection.held()), HELD);
        let said = selection.to_string();
        assert!(said.contains("holds this data:\n  shop/rates.csv\n"), "{said}");
        assert!(said.contains("  shop/large.csv, which is over 1 MiB\n") && !said.contains("workload.toml"), "{said}");
    }

    #[test]
    fn a_pattern_takes_data_sets_and_only_a_whole_path_takes_a_secret() {
        assert_eq!(added_by("include = ['data/']"), ["data/a.csv", "data/b.parquet"]);
        assert_eq!(
            added_by("include = ['shop/*']"),
            ["shop/large.csv", "shop/orders.parquet", "shop/tests/people.csv"]
        );
        assert_eq!(added_by("include = ['./data/deploy.key', '.env']"), [".env", "data/deploy.key"]);
        assert_eq!(added_by("include = ['data']\nexclude = ['**/*.parquet']"), ["data/a.csv"]);
        assert!(!select("exclude = ['shop/rates.csv']").unwrap().held.contains("shop/rates.csv"));
    }

    #[test]
    fn a_pattern_that_cannot_be_followed_is_refused() {
        for (pattern, problem) in [
            ("dtaa/*", "matches no file"),
            ("data/*.key", "by its whole path"),
            ("../other", "within the project's folder"),
            ("/data", "within the project's folder"),
            ("data/[", "is no pattern"),
        ] {
            let error = select(&format!("include = ['{pattern}']")).err().unwrap().to_string();
            assert!(error.contains(pattern) && error.contains(problem), "{error}");
        }
    }
}
