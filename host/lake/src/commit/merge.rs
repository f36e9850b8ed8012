//! Which of a snapshot's manifests are folded into one.

use std::collections::BTreeMap;

use iceberg::spec::ManifestFile;
use serac_core::Result;

use super::manifests::kind_of_manifest;
use crate::Table;
use crate::properties::AUTOMATIC_PROPERTY;

const DEFAULT_TARGET_BYTES: i64 = 8 << 20;

/// How many manifests of one kind a commit may leave before it folds them.
pub(crate) fn merge_threshold(table: &Table) -> Result<usize> {
    table.parsed_property::<i64>("commit.manifest.target-size-bytes")?;
    let is_on = table.parsed_property("commit.manifest-merge.enabled")?.or(table.parsed_property(AUTOMATIC_PROPERTY)?);
    let count = table.parsed_property("commit.manifest.min-count-to-merge")?.unwrap_or(100);
    Ok(if is_on == Some(false) { usize::MAX } else { count })
}

impl Table {
    /// Divides manifests, newest first, into runs that each become one. A kind with under `threshold` small manifests
    /// stays as it is.
    pub fn manifest_groups(
        &self,
        mut manifests: Vec<ManifestFile>,
        threshold: usize,
    ) -> Result<Vec<Vec<ManifestFile>>> {
        let target = self.parsed_property("commit.manifest.target-size-bytes")?.unwrap_or(DEFAULT_TARGET_BYTES);
        manifests.retain(|manifest| manifest.has_added_files() || manifest.has_existing_files());
        let mut small = BTreeMap::<_, usize>::new();
        let is_small = |manifest: &&ManifestFile| manifest.manifest_length < target / 2;
        for manifest in manifests.iter().filter(is_small) {
            *small.entry(kind_of_manifest(manifest)).or_default() += 1;
        }
        small.retain(|(_, spec_id), _| self.check_computable(*spec_id).is_ok());
        let mut groups: Vec<Vec<_>> = Vec::new();
        // For each kind that is folded, its last group and that group's size.
        let mut open: BTreeMap<_, (usize, i64)> = BTreeMap::new();
        for manifest in manifests {
            let kind = kind_of_manifest(&manifest);
            let length = manifest.manifest_length;
            match open.get_mut(&kind).filter(|(_, size)| size.saturating_add(length) <= target) {
                Some((group, size)) => {
                    *size += length;
                    groups[*group].push(manifest);
                }
                None => {
                    if small.get(&kind).is_some_and(|count| *count >= threshold) {
                        open.insert(kind, (groups.len(), length));
                    }
                    groups.push(vec![manifest]);
                }
            }
        }
        Ok(groups)
    }
}
