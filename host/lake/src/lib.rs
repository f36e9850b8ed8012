//! Iceberg for Serac: catalogs, storage, snapshot intervals, scans, writers, progress and commits.
//!
//! The `iceberg` crate supplies the types of schemas, specs and snapshots. The files that hold them are read and written
//! here, because a MERGE needs row positions, exact bounds, a commit that never rebases by itself, and everyone's tables.

pub mod ahead;
mod cache;
mod catalog;
pub mod changes;
pub mod commit;
mod config;
mod confinement;
mod connect;
mod connections;
mod draft;
mod entry;
mod error;
pub mod evolve;
mod footer_checksums;
mod human_text;
mod import;
mod lake;
mod lake_views;
pub mod maintenance;
mod manifest;
mod manifest_cache;
mod metadata;
mod pinned;
mod placeholder;
pub mod progress;
mod properties;
mod recent;
mod rules;
pub mod scan;
mod scratch;
mod secrets;
pub mod sizes;
mod snapshot;
mod storage;
mod table;
mod table_files;
mod timeline;
pub mod transform;
pub mod types;
pub mod values;
mod view;
pub mod write;

pub use catalog::{Catalog, CommitOutcome, Stored, TableChange};
pub use config::{CatalogKeys, Config, Connection};
pub use confinement::Claim;
pub use connections::without_password;
pub use draft::TableDefinition;
pub use entry::{ContentFile, Entry};
pub use error::from_iceberg;
pub use human_text::human_text;
pub use iceberg::spec;
pub use import::{Import, SourceFiles};
pub use lake::Lake;
pub use metadata::{Metadata, MetadataEdit, Update};
pub use pinned::PinnedLake;
pub use placeholder::Placeholder;
pub use rules::Rule;
pub use scratch::Scratch;
pub use secrets::hidden;
pub use snapshot::SnapshotIds;
pub use storage::{Listed, NewFile, Staging, Storage, Volume, download_url};
pub use table::Table;
pub use view::{View, ViewDefinition};
