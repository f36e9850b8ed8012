//! Where a table keeps its files.

use super::Metadata;

pub(crate) fn data_folder(metadata: &Metadata) -> String {
    folder(metadata, "write.data.path", "data")
}

pub(crate) fn metadata_folder(metadata: &Metadata) -> String {
    folder(metadata, "write.metadata.path", "metadata")
}

fn folder(metadata: &Metadata, property: &str, default: &str) -> String {
    match metadata.properties().get(property) {
        Some(folder) => folder.trim_end_matches('/').to_string(),
        None => format!("{}/{default}", metadata.location().trim_end_matches('/')),
    }
}
