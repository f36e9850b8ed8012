//! `COPY INTO` and `serac load`.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Fields;
use async_trait::async_trait;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serac_core::{ErrorKind, TaskId};
use serac_ingest::{Defaults, Options};
use serac_lake::progress::{Marker, Progress};
use serac_lake::spec::{MAIN_BRANCH, NestedFieldRef};
use serac_lake::types::{arrow_fields, arrow_schema, children};
use serac_lake::{Table, values};
use serac_merge::{Job, JobProgress, Loader, Step, Target};
use serac_source::JournalWrite;
use serac_source::files::copy::{NewFiles, new_files, unsure};
use serac_source::files::{FileSet, Guess, find};
use serac_spark::ast::Load;
use serac_spark::{Error, Result};

use super::evolve::evolved_if_allowed;
use crate::scope::Scope;

struct Files {
    scope: Scope,
    set: FileSet,
    journal: Option<JournalWrite>,
    guess: Option<Guess>,
}

#[derive(Default)]
struct CopyOptions {
    is_forced: bool,
    merges_schema: bool,
}

/// `COPY INTO` keeps its progress as a task does. No workload has this id.
pub(super) fn copy_task() -> TaskId {
    TaskId { workload: String::new(), task: "copy".into() }
}

pub(crate) fn parse_options(written: &[(String, String)]) -> Result<Options> {
    let mut options = Options::default();
    for (key, value) in written {
        options.set(key, value)?;
    }
    Ok(options)
}

pub(super) async fn find_files(scope: &Scope, load: &Load, catalog: &str) -> Result<FileSet> {
    let mut written = load.options.clone();
    // Every file's columns count in any case.
    written.retain(|(key, _)| !key.eq_ignore_ascii_case("mergeSchema"));
    let options = parse_options(&written)?;
    let access = scope.access_with_keys_of(catalog);
    Ok(FileSet { files: find(&access, &load.locations, load.folder.as_deref()).await?.into(), access, options })
}

/// Appends all the files, whether or not the target has had them.
pub(crate) fn append(scope: &Scope, target: Target, set: FileSet, guess: Option<Guess>) -> Job {
    Job::new(target, vec![Step::Load(Arc::new(Files { scope: scope.clone(), set, journal: None, guess }))])
}

pub(super) async fn copy_into(scope: &Scope, mut target: Target, load: &Load) -> Result<Job> {
    let CopyOptions { is_forced, merges_schema } = CopyOptions::of(load)?;
    let found = find_files(scope, load, &target.table.name().catalog).await?;
    if target.branch != MAIN_BRANCH && is_forced {
        return Ok(append(scope, target, found, None));
    } else if target.branch != MAIN_BRANCH {
        let error = Error::unsupported("recording the loaded files on a branch other than `main`");
        return Err(error.advise("to load them all, add COPY_OPTIONS ('force' = 'true')"));
    }
    let recalled = loaded_so_far(&target.table, is_forced).await?;
    let loaded = recalled.as_ref().and_then(|marker| marker.sources.first());
    let NewFiles { files, checkpoint, journal } =
        new_files(&found.access, &target.table, loaded, found.files.to_vec(), is_forced).await?;
    if files.is_empty() {
        return Ok(Job::new(target, Vec::new()));
    }
    let set = FileSet { files: files.into(), ..found };
    if merges_schema {
        let known = arrow_fields(target.table.schema().as_struct().fields())?;
        let all: Fields = set.infer(&known).await?;
        target =
            evolved_if_allowed(scope, target, &all.iter().map(|field| field.as_ref().clone()).collect::<Vec<_>>())?;
    }
    let progress = JobProgress { task: copy_task(), recalled, sources: vec![checkpoint] };
    let step = Step::Load(Arc::new(Files { scope: scope.clone(), set, journal, guess: None }));
    Ok(Job { progress: Some(progress), ..Job::new(target, vec![step]) })
}

async fn loaded_so_far(target: &Table, is_forced: bool) -> Result<Option<Marker>> {
    match target.progress(&copy_task()).await?.progress {
        Progress::At(marker) => Ok(Some(*marker)),
        Progress::NotStarted | Progress::Undone(_) => Ok(None),
        Progress::Unclear(_) if is_forced => Ok(target.recorded_marker(&copy_task())?),
        Progress::Unclear(_) => {
            Err(unsure(format!("the history of `{}` has been replaced or has expired", target.name())))
        }
    }
}

impl CopyOptions {
    fn of(load: &Load) -> Result<Self> {
        let mut options = Self::default();
        for (key, value) in &load.copy_options {
            let flag =
                value.to_lowercase().parse().map_err(|_| Error::invalid(format!("`{key}` must be true or false")));
            match key.to_lowercase().as_str() {
                "force" => options.is_forced = flag?,
                "mergeschema" => options.merges_schema = flag?,
                _ => {
                    let message = format!("unknown copy option `{key}`; the options are force and mergeSchema");
                    return Err(Error::new(ErrorKind::InvalidInput, message));
                }
            }
        }
        Ok(options)
    }
}

#[async_trait]
impl Loader for Files {
    fn batches(&self, columns: &[NestedFieldRef]) -> Result<BoxStream<'static, Result<(String, RecordBatch)>>> {
        let files = self.set.files.clone();
        let table = arrow_schema(columns)?;
        let batches = match &self.guess {
            Some(guess) => guess.batches(&self.set, table),
            None => self.set.batches(table, write_defaults(columns.iter())?),
        };
        Ok(batches.map_ok(move |batch| (files[batch.file].shown(), batch.rows)).boxed())
    }

    async fn finish(&self) -> Result<()> {
        let Some(journal) = &self.journal else { return Ok(()) };
        super::journal::append(&self.scope, journal).await
    }
}

fn write_defaults<'a>(fields: impl Iterator<Item = &'a NestedFieldRef>) -> Result<Defaults> {
    let mut defaults = Defaults::default();
    for field in fields {
        let mut own = write_defaults(children(&field.field_type).into_iter())?;
        let one_row = |value| values::repeated(Some(value), field, 1, values::DefaultKind::Write);
        own.value = field.write_default.as_ref().map(one_row).transpose()?;
        defaults.children.insert(field.name.clone(), own);
    }
    Ok(defaults)
}
