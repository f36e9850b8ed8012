use std::collections::{BTreeMap, HashSet};

use iceberg::spec::{DataContentType, FormatVersion, ManifestContentType, ManifestFile, ManifestStatus, SnapshotRef};
use serac_core::{ErrorKind, Result, SnapshotId};
use uuid::Uuid;

use super::{Publication, Purpose, RECORD_KEY, merge_threshold};
use crate::error::Redacted;
use crate::manifest::{Partitions, list, write_manifest};
use crate::metadata::folders::metadata_folder;
use crate::{ContentFile, Entry, Staging, Table};

pub(super) struct ManifestList {
    pub location: String,
    /// How many row ids the snapshot takes, if the table has row lineage.
    pub assigned_row_ids: Option<u64>,
}

/// Files can share a manifest if they share this: whether they are deletes, and their partition spec.
type Kind = (bool, i32);

fn kind_of(file: &ContentFile) -> Kind {
    (file.content != DataContentType::Data, file.spec_id)
}

pub(super) fn kind_of_manifest(manifest: &ManifestFile) -> Kind {
    (manifest.content == ManifestContentType::Deletes, manifest.partition_spec_id)
}

/// Writes the new snapshot's manifests and their list. One that loses no file and is not folded is carried over.
pub(super) async fn write(
    table: &Table,
    parent: Option<&SnapshotRef>,
    id: SnapshotId,
    publication: &Publication,
    staging: &Staging,
) -> Result<ManifestList> {
    let inherited = match parent {
        Some(parent) => table.manifests(parent).await?,
        None => Vec::new(),
    };
    // The commit adds a manifest of its own.
    let threshold =
        if publication.purpose == Purpose::FoldManifests { 0 } else { merge_threshold(table)?.saturating_sub(1) };

    let mut added: BTreeMap<Kind, Vec<Entry>> = BTreeMap::new();
    let sequence_number = table.metadata().next_sequence_number();
    for file in &publication.added {
        added.entry(kind_of(file)).or_default().push(Entry {
            status: ManifestStatus::Added,
            snapshot_id: id,
            sequence_number,
            file_sequence_number: Some(sequence_number),
            file: file.clone(),
        });
    }
    let mut manifests = Vec::new();
    for entries in added.values() {
        manifests.push(write_manifest(table, staging, id, entries).await?);
    }

    let removed: HashSet<_> = publication.removed.iter().map(|entry| entry.file.identity()).collect();
    let removed_kinds: HashSet<_> = publication.removed.iter().map(|entry| kind_of(&entry.file)).collect();
    let removed_from = Partitions::of(publication.removed.iter().map(|entry| &entry.file));
    let may_lose = |manifest: &ManifestFile| {
        removed_kinds.contains(&kind_of_manifest(manifest)) && removed_from.may_be_in(manifest, table)
    };
    // The entry of a file that has left still has its bounds.
    let is_untidy =
        |manifest: &ManifestFile| publication.purpose == Purpose::FoldManifests && manifest.has_deleted_files();
    let mut found = 0;
    let groups = table.manifest_groups(inherited, threshold)?;
    let is_folded = |group: &[ManifestFile]| group.len() > 1 || group.iter().any(is_untidy);
    let is_read = |group: &[ManifestFile]| is_folded(group) || group.iter().any(may_lose);
    let read: Vec<_> = groups.iter().filter(|group| is_read(group)).flatten().cloned().collect();
    table.entries(&read).await?;
    for group in groups {
        if is_read(&group) {
            // Oldest first, which keeps the order of one commit's files.
            let entries = table.entries(&group).await?;
            let live = entries.iter().rev().flat_map(|entries| entries.iter()).filter(|entry| entry.is_live());
            let leaving = live.clone().filter(|entry| removed.contains(&entry.file.identity())).count();
            if leaving > 0 || (is_folded(&group) && live.clone().next().is_some()) {
                found += leaving;
                let entries: Vec<_> =
                    live.map(|entry| carried(entry, id, removed.contains(&entry.file.identity()))).collect();
                manifests.push(write_manifest(table, staging, id, &entries).await?);
                continue;
            }
        }
        manifests.extend(group);
    }
    // One path listed twice would lose both copies of its rows when only one was meant.
    if found != publication.removed.len() {
        return Err(ErrorKind::CorruptTable.error(format!(
            "table `{}` lists {found} of the {} files that this commit replaces; is a file listed twice?",
            table.name(),
            publication.removed.len()
        )));
    }
    write_list(table, parent, id, manifests, publication, staging).await
}

fn carried(entry: &Entry, id: SnapshotId, leaves: bool) -> Entry {
    if leaves {
        Entry { status: ManifestStatus::Deleted, snapshot_id: id, ..entry.clone() }
    } else {
        Entry { status: ManifestStatus::Existing, ..entry.clone() }
    }
}

async fn write_list(
    table: &Table,
    parent: Option<&SnapshotRef>,
    id: SnapshotId,
    mut manifests: Vec<ManifestFile>,
    publication: &Publication,
    staging: &Staging,
) -> Result<ManifestList> {
    // Lists of format v1 may leave out the counts that later versions require.
    for manifest in manifests.iter_mut().filter(|m| m.added_rows_count.is_none() || m.added_files_count.is_none()) {
        let entries = table.entries(std::slice::from_ref(manifest)).await?.concat();
        let counts = |status| {
            let rows: Vec<_> = entries.iter().filter(|e| e.status == status).map(|entry| entry.file.rows).collect();
            (Some(rows.len() as u32), Some(rows.iter().sum()))
        };
        (manifest.added_files_count, manifest.added_rows_count) = counts(ManifestStatus::Added);
        (manifest.existing_files_count, manifest.existing_rows_count) = counts(ManifestStatus::Existing);
        (manifest.deleted_files_count, manifest.deleted_rows_count) = counts(ManifestStatus::Deleted);
    }

    let metadata = table.metadata();
    let version = metadata.format_version();
    let mut header = vec![
        ("snapshot-id", id.to_string()),
        ("parent-snapshot-id", parent.map_or("null".into(), |parent| parent.snapshot_id().to_string())),
        ("sequence-number", metadata.next_sequence_number().to_string()),
        ("format-version", (version as u8).to_string()),
    ];
    let assigned_row_ids =
        (version >= FormatVersion::V3).then(|| assign_row_ids(&mut manifests, metadata.next_row_id()));
    header.extend(assigned_row_ids.map(|_| ("first-row-id", metadata.next_row_id().to_string())));
    header.extend(publication.record.clone().map(|record| (RECORD_KEY, record)));

    // Some stores for tables take only the names that Java's library gives.
    let location = format!("{}/snap-{id}-1-{}.avro", metadata_folder(metadata), Uuid::new_v4());
    table.write_file(staging, &location, list::encode(&manifests, version, &header)?).await?;
    Ok(ManifestList { location, assigned_row_ids })
}

/// Gives ids from `first` on to the rows of the data manifests that have none, and returns how many it took.
fn assign_row_ids(manifests: &mut [ManifestFile], first: u64) -> u64 {
    let mut next = first;
    for manifest in manifests.iter_mut().filter(|m| m.content == ManifestContentType::Data && m.first_row_id.is_none())
    {
        manifest.first_row_id = Some(next);
        next = [manifest.existing_rows_count, manifest.added_rows_count]
            .into_iter()
            .flatten()
            .fold(next, u64::saturating_add);
    }
    next - first
}
