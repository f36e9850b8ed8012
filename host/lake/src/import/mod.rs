//! Taking Parquet files into a table where they lie, as Iceberg's `add_files` does.

mod columns;
mod describe;
mod partitions;
mod source;

use std::collections::{HashMap, HashSet};

use futures::{StreamExt, TryStreamExt, stream};
use iceberg::spec::NameMapping;
use serac_core::{Error, ErrorKind, Result};

use self::partitions::Partitioning;
use crate::error::Redacted;
use crate::evolve::name_mapping_of;
use crate::manifest::CONCURRENT_READS;
use crate::scan::NAME_MAPPING;
use crate::{ContentFile, Table};

pub use self::source::SourceFiles;

/// Files that have been checked against one state of a table.
#[derive(Clone, Debug)]
pub struct Import {
    pub files: Vec<ContentFile>,
    /// As JSON. It must be the table's from the commit on, since the files name their columns and give no ids.
    name_mapping: String,
    schema_id: i32,
    spec_id: i32,
}

impl Import {
    /// `filter` gives values of partition columns. Only the folders that have all of them are taken.
    pub async fn plan(table: &Table, source: &SourceFiles, filter: &[(String, String)]) -> Result<Self> {
        table.check_writable()?;
        let name_mapping = name_mapping_for(table);
        let mapping: NameMapping = name_mapping.parse().map_err(|_| table.bad_property(NAME_MAPPING))?;
        let partitioning = Partitioning::new(table)?;
        let wanted = partitioning.filter(filter)?;
        let mut files = Vec::new();
        for listed in &source.files {
            let partition = partitioning.of(source.folders_of(listed));
            let partition = partition.map_err(|error| refused(&listed.location, error))?;
            if wanted.iter().all(|(index, value)| partition[*index] == *value) {
                files.push(describe::outline(table, listed, partition));
            }
        }
        if files.is_empty() {
            return Err(ErrorKind::NotFound.error(format!("no folder in {} matches `partition_filter`", source.path)));
        }
        let reads: Vec<_> = files.into_iter().map(|file| describe::completed(table, &mapping, file)).collect();
        let files = stream::iter(reads).buffered(CONCURRENT_READS).try_collect().await?;
        let schema_id = table.metadata().current_schema_id();
        let spec_id = table.metadata().default_partition_spec_id();
        Ok(Self { files, name_mapping, schema_id, spec_id })
    }

    /// Whether the checks hold for this state of the table too.
    pub fn suits(&self, table: &Table) -> bool {
        self.schema_id == table.metadata().current_schema_id()
            && self.spec_id == table.metadata().default_partition_spec_id()
            && self.name_mapping == name_mapping_for(table)
    }

    /// Those to set in the commit that adds the files.
    pub fn properties(&self, table: &Table) -> HashMap<String, String> {
        match table.property(NAME_MAPPING) {
            Some(_) => HashMap::new(),
            None => HashMap::from([(NAME_MAPPING.into(), self.name_mapping.clone())]),
        }
    }

    pub fn partition_count(&self) -> usize {
        self.files.iter().map(|file| &file.partition).collect::<HashSet<_>>().len()
    }

    /// One of the files that the table has already, under any spelling of its location.
    pub async fn duplicate_in(&self, table: &Table) -> Result<Option<&str>> {
        let Some(head) = table.metadata().current_snapshot() else { return Ok(None) };
        let entries = table.live_entries(head).await?;
        let locate = |file: &ContentFile| table.storage().locate(&file.path).ok();
        let present: HashSet<_> = entries.iter().filter_map(|entry| locate(&entry.file)).collect();
        let duplicate = self.files.iter().find(|file| locate(file).is_some_and(|place| present.contains(&place)));
        Ok(duplicate.map(|file| file.path.as_str()))
    }
}

fn name_mapping_for(table: &Table) -> String {
    table.property(NAME_MAPPING).map_or_else(|| name_mapping_of(table.schema()), String::from)
}

fn refused(location: &str, error: Error) -> Error {
    crate::error::at_location(error, "cannot add", location)
}

fn invalid(message: String) -> Error {
    ErrorKind::InvalidInput.error(message)
}
