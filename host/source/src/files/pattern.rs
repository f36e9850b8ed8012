//! A path or a URL that may have wildcards.

use globset::{GlobBuilder, GlobMatcher};
use serac_spark::{Error, Result};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

pub(super) struct Pattern {
    /// Up to the first part with a wildcard. With none, it may be a file.
    pub base: String,
    /// What follows it.
    rest: Option<Rest>,
}

struct Rest {
    written: String,
    whole: GlobMatcher,
    /// For each of the leading folders whose name the pattern constrains.
    folders: Vec<GlobMatcher>,
}

/// Writers give such names to their unfinished files and their notes.
pub(super) fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || (name.starts_with('_') && !name.contains('=')) || name.ends_with("._COPYING_")
}

impl Pattern {
    pub fn literal(location: &str) -> Self {
        Self { base: location.into(), rest: None }
    }

    pub fn new(written: &str) -> Result<Self> {
        let Some(wildcard) = written.find(WILDCARDS) else { return Ok(Self::literal(written)) };
        let (base, rest) = written.split_at(written[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
        let rest = rest.trim_end_matches('/');
        let glob = |text: &str| GlobBuilder::new(text).literal_separator(true).build().map(|it| it.compile_matcher());
        let whole = glob(rest).map_err(|error| Error::invalid(format!("{written}: bad pattern: {}", error.kind())))?;
        // A part does not compile if it is half of a choice with a slash in it.
        let folders = rest.split('/').take_while(|part| !part.contains("**")).map_while(|part| glob(part).ok());
        Ok(Self { base: base.into(), rest: Some(Rest { written: rest.into(), whole, folders: folders.collect() }) })
    }

    pub fn has_wildcards(&self) -> bool {
        self.rest.is_some()
    }

    /// Whether a folder with this name, with `depth` others between it and the base, may hold a match.
    pub fn may_enter(&self, name: &str, depth: usize) -> bool {
        self.rest.as_ref().and_then(|rest| rest.folders.get(depth)).is_none_or(|folder| folder.is_match(name))
    }

    /// For a path below the base. A folder that matches stands for all that it holds.
    pub fn matches(&self, path: &str) -> bool {
        let Some(rest) = &self.rest else { return true };
        let folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
        [path].into_iter().chain(folders).any(|part| rest.whole.is_match(part) || part == rest.written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_files_and_whole_folders() {
        let paths = ["a.json", "a.csv", "2026/b.json", "2026/01/c.json", "old/d.json"];
        for (written, base, expected) in [
            ("in/*.json", "in/", &["a.json"][..]),
            ("s3://b/in/**/*.json", "s3://b/in/", &["a.json", "2026/b.json", "2026/01/c.json", "old/d.json"]),
            ("20??/", "", &["2026/b.json", "2026/01/c.json"]),
            ("/in/{old,2026/01}/*", "/in/", &["2026/01/c.json", "old/d.json"]),
        ] {
            let pattern = Pattern::new(written).unwrap();
            let is_reached = |path: &str| {
                let folders = path.rsplit_once('/').into_iter().flat_map(|(folders, _)| folders.split('/'));
                folders.enumerate().all(|(depth, name)| pattern.may_enter(name, depth))
            };
            let found: Vec<_> = paths.into_iter().filter(|path| is_reached(path) && pattern.matches(path)).collect();
            assert_eq!((pattern.base.as_str(), &found[..]), (base, expected), "{written}");
        }
    }
}
