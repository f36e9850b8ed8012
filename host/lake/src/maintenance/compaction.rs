//! Which data files are worth rewriting.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroU64;
use std::sync::Arc;

use iceberg::spec::{DataContentType, ManifestFile, SnapshotRef};
use serac_core::Result;

use crate::manifest::Partitions;
use crate::properties::AUTOMATIC_PROPERTY;
use crate::scan::ScanFile;
use crate::write::target_file_size;
use crate::{Entry, Table};

#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    /// A file below this size is small.
    small_bytes: u64,
    /// How many small files a partition must have.
    pub small_files: u64,
    /// How many delete files make a data file worth rewriting on its own.
    pub delete_files: u64,
    /// No further file is taken after this many bytes.
    budget_bytes: u64,
    /// How many of a partition's small files may stay, where each outweighs all that are smaller.
    spared_files: u64,
    /// A data file is worth rewriting once this share of its rows has position deletes.
    deleted_share: f64,
}

impl Thresholds {
    /// For a rewrite that the user asks for.
    pub fn on_request(table: &Table, file_bytes: Option<usize>) -> Result<Self> {
        let file_bytes = file_bytes.map_or_else(|| target_file_size(table), Ok)?;
        let small_bytes = file_bytes as u64 / 4 * 3;
        Ok(Self {
            small_bytes,
            small_files: 5,
            delete_files: 1,
            budget_bytes: u64::MAX,
            spared_files: 0,
            deleted_share: f64::INFINITY,
        })
    }

    /// For a rewrite that comes again and again, and so must not take a large file for a small change.
    pub fn scheduled(table: &Table) -> Result<Self> {
        Ok(Self {
            small_files: 8,
            spared_files: 4,
            delete_files: 8,
            deleted_share: 0.2,
            ..Self::on_request(table, None)?
        })
    }

    /// For the rewrite after a run, which must stay cheap. `None` if that is turned off.
    pub fn automatic(table: &Table) -> Result<Option<Self>> {
        let count = |key, default| table.parsed_property(key).map(|count| count.map_or(default, NonZeroU64::get));
        let target = target_file_size(table)? as u64;
        let small_files = count("serac.maintenance.max-small-files", 32)?;
        let thresholds = Self {
            small_bytes: target / 16,
            small_files,
            spared_files: small_files / 4,
            delete_files: count("serac.maintenance.max-delete-files", 8)?,
            budget_bytes: target,
            deleted_share: f64::INFINITY,
        };
        Ok((table.parsed_property(AUTOMATIC_PROPERTY)? != Some(false)).then_some(thresholds))
    }

    /// `false` where a snapshot's totals alone show that no threshold is reached.
    fn may_be_reached(&self, snapshot: &SnapshotRef) -> bool {
        let total =
            |key: &str| snapshot.summary().additional_properties.get(key).and_then(|count| count.parse::<u64>().ok());
        total("total-data-files").is_none_or(|count| count >= self.small_files)
            || total("total-delete-files").is_none_or(|count| count >= self.delete_files)
    }

    fn choose(&self, files: &[ScanFile]) -> Vec<usize> {
        let partition = |file: &ScanFile| (file.data.file.spec_id, file.data.file.partition.clone());
        let mut small: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, file) in files.iter().enumerate().filter(|(_, file)| file.data.file.size < self.small_bytes) {
            small.entry(partition(file)).or_default().push(index);
        }
        let crowded = small.into_values().filter(|indexes| indexes.len() as u64 >= self.small_files.max(2));
        let folded: HashSet<_> = crowded.flat_map(|indexes| self.without_largest(indexes, files)).collect();
        let mut chosen: Vec<_> = (0..files.len()).collect();
        chosen.retain(|index| folded.contains(index) || self.has_too_many_deletes(&files[*index]));
        // A partition's files stay together, so that a budget does not leave one of each.
        let mut firsts = HashMap::new();
        chosen.iter().for_each(|index| _ = firsts.entry(partition(&files[*index])).or_insert(*index));
        chosen.sort_by_cached_key(|index| firsts[&partition(&files[*index])]);
        let mut spent = 0u64;
        chosen.retain(|index| {
            let has_room = spent < self.budget_bytes;
            spent = spent.saturating_add(files[*index].data.file.size);
            has_room
        });
        chosen
    }

    fn has_too_many_deletes(&self, file: &ScanFile) -> bool {
        let deleted: f64 = file.own_deletes().map(|delete| delete.file.rows as f64).sum();
        file.deletes().count() as u64 >= self.delete_files || deleted > file.data.file.rows as f64 * self.deleted_share
    }

    /// Leaves what earlier folds made until its like has gathered, so that a row is rewritten only a few times.
    fn without_largest(&self, mut indexes: Vec<usize>, files: &[ScanFile]) -> Vec<usize> {
        let size = |index: &usize| files[*index].data.file.size;
        indexes.sort_by_key(size);
        for _ in 0..self.spared_files {
            let total: u64 = indexes.iter().map(size).sum();
            indexes.pop_if(|largest| size(largest) > total / 2);
        }
        indexes
    }
}

/// A rewrite of one snapshot's files that changes no row.
#[derive(Clone, Debug, Default)]
pub struct Compaction {
    pub files: Vec<ScanFile>,
    pub bytes: u64,
    /// Delete files that will apply to nothing, other than those that go with their one data file.
    pub spent_deletes: Vec<Arc<Entry>>,
}

impl Table {
    /// `false` where no threshold is reached in the partitions of these files, which a few manifests can show.
    pub async fn may_need_compaction(
        &self,
        snapshot: &SnapshotRef,
        thresholds: &Thresholds,
        near: &[Arc<Entry>],
    ) -> Result<bool> {
        if !thresholds.may_be_reached(snapshot) {
            return Ok(false);
        }
        let all = self.manifests(snapshot).await?;
        let partitions = Partitions::of(near.iter().map(|entry| &entry.file));
        let is_near =
            |manifest: &&ManifestFile| self.spans(manifest).is_empty() || partitions.may_be_in(manifest, self);
        let near: Vec<_> = all.iter().filter(is_near).cloned().collect();
        Ok(near.len() == all.len()
            || !thresholds.choose(&self.with_deletes_attached(self.live_entries_of(&near).await?)?).is_empty())
    }

    pub async fn compaction(&self, snapshot: &SnapshotRef, thresholds: &Thresholds) -> Result<Compaction> {
        let entries = self.live_entries(snapshot).await?;
        let files = self.with_deletes_attached(entries.clone())?;
        let chosen: HashSet<_> = thresholds.choose(&files).into_iter().collect();
        let (leaving, staying): (Vec<_>, Vec<_>) =
            files.iter().enumerate().partition(|(index, _)| chosen.contains(index));
        let accounted = staying
            .iter()
            .flat_map(|(_, file)| file.deletes())
            .chain(leaving.iter().flat_map(|(_, file)| file.own_deletes()));
        let accounted: HashSet<_> = accounted.map(|delete| delete.file.identity()).collect();
        let is_spent = |entry: &&Arc<Entry>| {
            entry.file.content != DataContentType::Data && !accounted.contains(&entry.file.identity())
        };
        Ok(Compaction {
            files: leaving.iter().map(|(_, file)| (*file).clone()).collect(),
            bytes: leaving.iter().map(|(_, file)| file.data.file.size).sum(),
            spent_deletes: entries.iter().filter(is_spent).cloned().collect(),
        })
    }
}
