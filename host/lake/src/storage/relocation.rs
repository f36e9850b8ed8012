//! Files that are no longer where their tables say.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Storage;

#[derive(Clone, Debug)]
pub(super) struct Relocations {
    /// Old and new prefixes, longest first.
    prefixes: Arc<[(String, String)]>,
    /// The last parts of a folder's path, and where that folder is now, wherever it was.
    moved: Option<Arc<(String, String)>>,
}

impl Relocations {
    pub fn new(relocate: &BTreeMap<String, String>) -> Self {
        let trimmed = |prefix: &String| prefix.trim_end_matches('/').to_string();
        let mut prefixes: Vec<_> = relocate.iter().map(|(old, new)| (trimmed(old), trimmed(new))).collect();
        prefixes.sort_by_key(|(old, _)| std::cmp::Reverse(old.len()));
        Self { prefixes: prefixes.into(), moved: None }
    }

    fn in_moved_folder(&self, location: &str) -> Option<String> {
        let (ending, folder) = self.moved.as_deref()?;
        let is_on_disk = location.starts_with("file:") || location.starts_with('/');
        let (_, rest) =
            location.split_once(ending.as_str()).filter(|_| is_on_disk && !location.starts_with(folder.as_str()))?;
        below(folder, rest)
    }
}

/// `None` if `rest` begins in the middle of a name.
fn below(folder: &str, rest: &str) -> Option<String> {
    (rest.is_empty() || rest.starts_with('/')).then(|| format!("{folder}{rest}"))
}

impl Storage {
    /// Takes each folder on disk whose path has this `ending` for an earlier place of `folder`.
    pub(crate) fn moved_to(mut self, folder: &str, ending: &str) -> Self {
        self.relocations.moved = Some(Arc::new((ending.into(), folder.into())));
        self
    }

    pub(crate) fn may_have_moved(&self) -> bool {
        self.relocations.moved.is_some()
    }

    pub(super) fn relocated(&self, location: &str) -> String {
        let moved =
            self.relocations.prefixes.iter().find_map(|(old, new)| below(new, location.strip_prefix(old.as_str())?));
        moved.or_else(|| self.relocations.in_moved_folder(location)).unwrap_or_else(|| location.to_string())
    }
}

#[cfg(test)]
mod tests {
    use serac_core::ErrorKind;

    use super::*;

    #[test]
    fn relocation_takes_the_longest_whole_prefix() {
        let pairs = [("s3://b/sales", "/a"), ("s3://b/sales/eu/", "/b")];
        let storage = Storage::new(&pairs.into_iter().map(|(old, new)| (old.into(), new.into())).collect());
        assert_eq!(storage.relocated("s3://b/sales/eu/x"), "/b/x");
        assert_eq!(storage.relocated("s3://b/sales/us/x"), "/a/us/x");
        assert_eq!(storage.relocated("s3://b/sales2/x"), "s3://b/sales2/x");
    }

    #[test]
    fn a_moved_folder_is_found_from_any_earlier_place_and_never_left() {
        let storage = Storage::new(&BTreeMap::new()).moved_to("file:///new/shop/files", "/shop/files");
        let storage = storage.within(Some("file:///new/shop/files")).unwrap();
        assert_eq!(storage.relocated("file:///old/shop/files/t/x"), "file:///new/shop/files/t/x");
        for outside in ["/old/shop/files2/x", "/old/shop/files/../x", "s3://b/shop/files/x", "/old/bank/files/x"] {
            assert_eq!(storage.locate(outside).unwrap_err().kind, ErrorKind::Forbidden, "{outside}");
        }
    }
}
