//! Appending Parquet files to a table without copying them.

use serac_core::ErrorKind;
use serac_lake::{Import, SourceFiles, Table};
use serac_spark::{Error, Result};

use crate::{Attempt, Committer, Context, Target, Written};

pub struct Added {
    pub files: usize,
    pub partitions: usize,
}

/// `filter` gives the values of partition columns that a file's folders must have.
pub async fn add_files(context: &Context, table: &Table, path: &str, filter: &[(String, String)]) -> Result<Added> {
    table.check_is_no_materialized_view()?;
    let source = &SourceFiles::list(table, path).await?;
    let planned = &Import::plan(table, source, filter).await?;
    let committer = &Committer::default();
    let attempt = |table: Table| async move {
        // The files of a commit that got no answer would pass for duplicates.
        if committer.landed(&table)?.is_some() {
            return Ok(Attempt::Done(()));
        }
        let import = if planned.suits(&table) { planned.clone() } else { Import::plan(&table, source, filter).await? };
        try_add(context, table, import, committer).await
    };
    committer.retry_on(table, attempt).await?;
    Ok(Added { files: planned.files.len(), partitions: planned.partition_count() })
}

async fn try_add(context: &Context, table: Table, import: Import, committer: &Committer) -> Result<Attempt<()>> {
    if let Some(path) = import.duplicate_in(&table).await? {
        let message = format!(
            "`{}` already has the file {path}, so none was added. Adding a file twice is not supported, \
             whatever `check_duplicate_files` says: a delete could not tell the two apart",
            table.name()
        );
        return Err(Error::new(ErrorKind::AlreadyExists, message).with_table(table.name()));
    }
    let properties = import.properties(&table);
    let mut written = Written::nothing(Target::on_main(table));
    written.publication.properties = properties;
    written.publication.added = import.files;
    // Another commit may have added the same files, so nothing is reused unchecked.
    let published = committer.publish(context, written, |_, _| Ok(()), |_| Ok(false)).await?;
    Ok(published.map(drop))
}
