//! Where a table keeps its files.

use super::Metadata;

pub(crate) const DATA_FOLDER_PROPERTY: &str = "write.data.path";
pub(crate) const METADATA_FOLDER_PROPERTY: &str = "write.metadata.path";

pub(crate) fn data_folder(metadata: &Metadata) -> String {
    folder(metadata, DATA_FOLDER_PROPERTY, "data")
}

pub(crate) fn metadata_folder(metadata: &Metadata) -> String {
    folder(metadata, METADATA_FOLDER_PROPERTY, "metadata")
}

fn folder(metadata: &Metadata, property: &str, default: &str) -> String {
    match metadata.properties().get(property) {
        Some(folder) => folder.trim_end_matches('/').to_string(),
        None => format!("{}/{default}", metadata.location().trim_end_matches('/')),
    }
}
