//! Writing data files, position delete files and deletion vectors.

mod constant_chunk;
mod data;
mod deletes;
mod layout;
mod location;
mod metrics;
mod page_checksums;
mod parquet_file;
mod parquet_schema;
mod plain_chunk;
mod row_group;
mod settings;

pub use data::DataWriter;
pub use deletes::write_deletes;
pub use layout::{DerivedValue, Layout};
pub(crate) use metrics::describe_leaves;
pub(crate) use settings::{MetricsMode, WriteSettings};
pub use settings::{check_settings, target_file_size};

/// Ends the names of a rejects table's data files.
pub(crate) const REJECTS_SUFFIX: &str = "-rejects";
