//! A query's rows as the bytes of a file. Only a few rows are held at a time.

mod csv;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use arrow::ipc::writer::StreamWriter;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use serac_core::ErrorKind;
use serac_core::results::ResultFormat;
use serac_spark::{Error, Result, display};

use self::csv::Csv;
use crate::Rows;

/// A batch is encoded in slices of about this size.
const SLICE_BYTES: usize = 1 << 20;
const ROW_GROUP_BYTES: usize = 32 << 20;

type Chunks = BoxStream<'static, Result<Vec<u8>>>;

enum Binary {
    Arrow(Box<StreamWriter<Vec<u8>>>),
    Parquet(Box<ArrowWriter<Vec<u8>>>),
}

impl Rows {
    /// Batches that are small enough to be turned into text. None is empty.
    pub fn slices(self) -> BoxStream<'static, Result<RecordBatch>> {
        self.batches.map_ok(|batch| stream::iter(slices(batch)).map(Ok)).try_flatten().boxed()
    }

    /// A chunk of text ends with a row. A query that fails at once gives no bytes, not even a heading.
    pub async fn encoded(self, format: ResultFormat, threads: usize) -> Result<Chunks> {
        let schema = self.schema.clone();
        let mut rest = self.slices();
        let first = rest.try_next().await?;
        let slices = stream::iter(first.map(Ok)).chain(rest).boxed();
        Ok(match format {
            ResultFormat::Csv | ResultFormat::SpreadsheetCsv => {
                let csv = Csv { is_for_spreadsheet: format == ResultFormat::SpreadsheetCsv };
                let lines = side_by_side(slices, threads, move |slice| csv.lines(slice));
                stream::iter([Ok(csv.heading(&schema))]).chain(lines).boxed()
            }
            ResultFormat::JsonLines => {
                side_by_side(slices, threads, |slice| Ok((display::json_rows(slice)?.join("\n") + "\n").into()))
            }
            ResultFormat::Arrow => Binary::Arrow(StreamWriter::try_new(Vec::new(), &schema)?.into()).chunks(slices),
            ResultFormat::Parquet => Binary::parquet(schema)?.chunks(slices),
        })
    }
}

fn slices(batch: RecordBatch) -> impl Iterator<Item = RecordBatch> {
    let rows = batch.num_rows();
    let size = |column: &ArrayRef| column.to_data().get_slice_memory_size().unwrap_or(0);
    let row_bytes = batch.columns().iter().map(size).sum::<usize>() / rows.max(1);
    let step = (SLICE_BYTES / row_bytes.max(1)).max(1);
    (0..rows).step_by(step).map(move |start| batch.slice(start, step.min(rows - start)))
}

fn side_by_side(
    slices: BoxStream<'static, Result<RecordBatch>>,
    threads: usize,
    encode: impl Fn(&RecordBatch) -> Result<Vec<u8>> + Copy + Send + 'static,
) -> Chunks {
    let start = move |slice: Result<RecordBatch>| async move { tokio::spawn(async move { encode(&slice?) }).await? };
    slices.map(start).buffered(threads.max(1)).boxed()
}

fn not_for_parquet(cause: ParquetError) -> Error {
    Error::new(ErrorKind::Unsupported, format!("cannot write these rows as Parquet: {cause}"))
}

impl Binary {
    fn parquet(schema: SchemaRef) -> Result<Self> {
        let names: Vec<_> = schema.fields().iter().map(|field| field.name()).collect();
        if let Some((_, name)) = names.iter().enumerate().find(|(index, name)| names[..*index].contains(name)) {
            return Err(Error::invalid(format!("Parquet cannot hold two columns named `{name}`; rename one with AS")));
        }
        let properties = WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default())).build();
        Ok(Self::Parquet(ArrowWriter::try_new(Vec::new(), schema, Some(properties)).map_err(not_for_parquet)?.into()))
    }

    fn chunks(self, slices: BoxStream<'static, Result<RecordBatch>>) -> Chunks {
        let next = async |state: Option<(Self, BoxStream<'static, Result<RecordBatch>>)>| {
            let Some((mut writer, mut slices)) = state else { return Ok(None) };
            Ok(Some(match slices.try_next().await? {
                Some(slice) => (writer.add(&slice)?, Some((writer, slices))),
                None => (writer.finish()?, None),
            }))
        };
        stream::try_unfold(Some((self, slices)), next).try_filter(|chunk| std::future::ready(!chunk.is_empty())).boxed()
    }

    /// Returns the bytes that are ready.
    fn add(&mut self, slice: &RecordBatch) -> Result<Vec<u8>> {
        match self {
            Self::Arrow(writer) => {
                writer.write(slice)?;
                Ok(std::mem::take(writer.get_mut()))
            }
            Self::Parquet(writer) => {
                writer.write(slice).map_err(not_for_parquet)?;
                if writer.in_progress_size() >= ROW_GROUP_BYTES {
                    writer.flush().map_err(not_for_parquet)?;
                }
                Ok(std::mem::take(writer.inner_mut()))
            }
        }
    }

    fn finish(self) -> Result<Vec<u8>> {
        match self {
            Self::Arrow(writer) => Ok(writer.into_inner()?),
            Self::Parquet(writer) => writer.into_inner().map_err(not_for_parquet),
        }
    }
}
