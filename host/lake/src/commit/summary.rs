//! A snapshot's operation and counts, under the names that other engines use.

use std::collections::HashMap;

use iceberg::spec::{DataContentType, Operation, SnapshotRef, Summary};

use super::{Publication, Purpose};
use crate::ContentFile;

/// A quantity: its keys for added, removed and total, and how much of it a file holds.
type Measure = (&'static str, &'static str, Option<&'static str>, fn(&ContentFile) -> u64);

const MEASURES: [Measure; 9] = [
    ("added-data-files", "deleted-data-files", Some("total-data-files"), |f| is_data(f).into()),
    ("added-records", "deleted-records", Some("total-records"), |f| rows_if(f, DataContentType::Data)),
    ("added-delete-files", "removed-delete-files", Some("total-delete-files"), |f| (!is_data(f)).into()),
    ("added-dvs", "removed-dvs", None, |f| f.is_deletion_vector().into()),
    ("added-position-delete-files", "removed-position-delete-files", None, |f| {
        (f.content == DataContentType::PositionDeletes && !f.is_deletion_vector()).into()
    }),
    ("added-equality-delete-files", "removed-equality-delete-files", None, |f| {
        (f.content == DataContentType::EqualityDeletes).into()
    }),
    ("added-position-deletes", "removed-position-deletes", Some("total-position-deletes"), |f| {
        rows_if(f, DataContentType::PositionDeletes)
    }),
    ("added-equality-deletes", "removed-equality-deletes", Some("total-equality-deletes"), |f| {
        rows_if(f, DataContentType::EqualityDeletes)
    }),
    ("added-files-size", "removed-files-size", Some("total-files-size"), |f| {
        f.content_size.map_or(f.size, |size| size as u64)
    }),
];

const ENGINE_KEY: &str = "engine-name";
const ENGINE: &str = "serac";

pub(crate) fn is_ours(snapshot: &SnapshotRef) -> bool {
    snapshot.summary().additional_properties.get(ENGINE_KEY).is_some_and(|name| name == ENGINE)
}

fn is_data(file: &ContentFile) -> bool {
    file.content == DataContentType::Data
}

fn rows_if(file: &ContentFile, content: DataContentType) -> u64 {
    if file.content == content { file.rows } else { 0 }
}

pub(super) fn of(publication: &Publication, parent: Option<&SnapshotRef>) -> Summary {
    let mut entries: HashMap<_, _> = publication.summary.clone();
    entries.insert(ENGINE_KEY.into(), ENGINE.into());
    entries.insert("engine-version".into(), env!("CARGO_PKG_VERSION").into());
    for (added_key, removed_key, total_key, measure) in MEASURES {
        let added: u64 = publication.added.iter().map(measure).sum();
        let removed: u64 = publication.removed.iter().map(|entry| measure(&entry.file)).sum();
        // A total that the parent does not give is left out, not guessed.
        let total = total_key.and_then(|key| {
            let before = parent.map_or(Some(0), |p| p.summary().additional_properties.get(key)?.parse::<u64>().ok())?;
            Some((key, before.checked_add(added)?.checked_sub(removed)?))
        });
        let changes = [(added_key, added), (removed_key, removed)].into_iter().filter(|(_, count)| *count > 0);
        entries.extend(changes.chain(total).map(|(key, count)| (key.to_string(), count.to_string())));
    }

    let adds_rows = publication.added.iter().any(is_data);
    let removes_rows = !publication.removed.is_empty() || !publication.added.iter().all(is_data);
    let operation = match (adds_rows, removes_rows) {
        _ if publication.purpose != Purpose::ChangeRows => Operation::Replace,
        (_, false) => Operation::Append,
        (false, true) => Operation::Delete,
        (true, true) => Operation::Overwrite,
    };
    Summary { operation, additional_properties: entries }
}
