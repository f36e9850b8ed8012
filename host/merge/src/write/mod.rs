//! From row actions to data files and delete files.

mod files;
mod rejects;
mod removals;
mod replace;
mod rows;
mod sink;

use std::sync::Arc;

use arrow::array::RecordBatch;
use serac_core::report::{Counters, Preview, RowCounts};
use serac_lake::changes::ChangeType;
use serac_lake::progress::StagedRejects;
use serac_lake::spec::NestedFieldRef;
use serac_lake::write::Layout;
use serac_lake::{ContentFile, Staging};
use serac_spark::Result;
use tokio::sync::mpsc;

use self::files::NewFile;
use self::sink::Manner;
use crate::Context;

pub use self::rejects::Rejects;
pub use self::removals::{Mode, Removal, Settled};

pub use self::replace::Replaces;

pub(crate) use self::sink::old_values;
pub use self::sink::{PREVIEWED_ROWS, Sink, WorkerSink};

/// What a job did, or in a dry run would do.
#[derive(Clone, Debug, Default)]
pub struct WriteResult {
    pub counts: RowCounts,
    pub counters: Counters,
    pub rejects: Option<StagedRejects>,
    /// The columns by which a merge searched its target, if its new files are worth indexing by them.
    pub key: Vec<NestedFieldRef>,
    /// In a dry run, the first actions of each kind.
    pub preview: Vec<Preview>,
}

/// All that a job has written.
#[derive(Default)]
pub struct Output {
    pub result: WriteResult,
    pub data_files: Vec<ContentFile>,
    /// Its record covers the new rows too.
    pub removals: Settled,
}

/// How one job's rows are written.
pub struct WriteOptions<'a> {
    pub layout: Arc<Layout>,
    pub mode: Mode,
    pub rejects: Option<&'a Rejects>,
    pub evolves_schema: bool,
    pub is_dry: bool,
    pub tap: Option<mpsc::Sender<RecordBatch>>,
}

/// Runs `fill` beside the writers that empty its sink.
pub async fn write<T, F: Future<Output = Result<T>>>(
    options: WriteOptions<'_>,
    staging: &Staging,
    context: &Context,
    fill: impl FnOnce(Arc<Sink>) -> F,
) -> Result<(T, Output)> {
    let WriteOptions { layout, mode, rejects, evolves_schema, is_dry, tap } = options;
    let (queues, writers) = files::start(&layout, staging, context)?;
    let rejects = rejects.map(|rejects| rejects.writer(staging, context)).transpose()?;
    let removals = removals::Removals::new(&layout, staging, mode);
    let builder = rows::RowBuilder::new(&layout, context.assignment(evolves_schema));
    let previews = is_dry || context.lake.is_rehearsal();
    let sink = Arc::new(Sink::new(builder, queues, removals, rejects, Manner { is_dry, previews, tap }));
    let fill_and_close = async {
        let filled = fill(sink.clone()).await?;
        Ok((filled, sink.close(context).await?))
    };
    let ((filled, mut output), new_files) = futures::try_join!(fill_and_close, writers.finish())?;
    for NewFile { file, inserted, updated } in new_files {
        output.removals.record.add(ChangeType::Insert, &file.path, &inserted);
        output.removals.record.add(ChangeType::UpdatePostimage, &file.path, &updated);
        output.data_files.push(file);
    }
    Ok((filled, output))
}
