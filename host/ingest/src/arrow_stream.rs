//! An Arrow stream is saved as Parquet, and so converted by the same rules.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::compute::cast;
use arrow::datatypes::{DataType, FieldRef, Fields, Schema};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::{Message, root_as_message};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use serac_core::{Error, Result};
use tempfile::{NamedTempFile, TempPath};

use crate::error::Place;
use crate::input::Input;
use crate::{InputFile, Options};

const FILE_MAGIC: &[u8] = b"ARROW1\0\0";
const CONTINUATION: i32 = -1;
const LARGEST_BATCH_BYTES: u64 = 2 << 30;
const ROW_GROUP_BYTES: usize = 32 << 20;

type Cause = Box<dyn std::error::Error>;

pub fn is_arrow_name(name: &str) -> bool {
    Path::new(name.to_lowercase().trim_end_matches(".gz"))
        .extension()
        .is_some_and(|ending| ending == "arrow" || ending == "arrows")
}

pub struct ConvertedStream {
    pub parquet: TempPath,
    /// The names of the columns that have Arrow's null type.
    pub untyped: Vec<String>,
}

pub fn arrow_as_parquet(file: &InputFile) -> Result<ConvertedStream> {
    let unfit = |cause: &dyn Display| -> Error {
        Place::file(&file.name).error(format!("cannot read it as an Arrow stream: {cause}"))
    };
    let content = Input::new(file, None, &Options::default()).seekable()?;
    // The decoder panics on some damaged streams.
    let outcome = catch_unwind(AssertUnwindSafe(|| convert(&content)));
    outcome.map_err(|_| unfit(&"its data cannot be decoded"))?.map_err(|cause| unfit(&cause))
}

fn convert(content: &File) -> Result<ConvertedStream, Cause> {
    check_sizes(at_start(content)?)?;
    let batches = StreamReader::try_new(at_start(content)?, None)?;
    let (output, saved) = NamedTempFile::new()?.into_parts();
    let plain = WriterProperties::builder().set_dictionary_enabled(false);
    let plain = plain.set_statistics_enabled(EnabledStatistics::None).build();
    let schema = Arc::new(Schema::new(batches.schema().fields().iter().map(writable).collect::<Fields>()));
    let mut writer = ArrowWriter::try_new(output, schema.clone(), Some(plain))?;
    for batch in batches {
        let batch = batch?;
        let columns =
            batch.columns().iter().zip(schema.fields()).map(|(values, field)| cast(values, field.data_type()));
        let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        writer.write(&RecordBatch::try_new_with_options(schema.clone(), columns.collect::<Result<_, _>>()?, &rows)?)?;
        if writer.in_progress_size() >= ROW_GROUP_BYTES {
            writer.flush()?;
        }
    }
    writer.close()?;
    let untyped = schema.fields().iter().filter(|field| field.data_type().is_null());
    Ok(ConvertedStream { parquet: saved, untyped: untyped.map(|field| field.name().clone()).collect() })
}

/// Parquet's writer takes no dictionary of views, which is how Polars sends categories.
fn writable(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Dictionary(_, values) if matches!(**values, DataType::Utf8View | DataType::BinaryView) => {
            *values.clone()
        }
        DataType::List(element) => DataType::List(writable(element)),
        DataType::LargeList(element) => DataType::LargeList(writable(element)),
        DataType::FixedSizeList(element, length) => DataType::FixedSizeList(writable(element), *length),
        DataType::Map(entries, is_sorted) => DataType::Map(writable(entries), *is_sorted),
        DataType::Struct(members) => DataType::Struct(members.iter().map(writable).collect()),
        _ => return field.clone(),
    };
    field.as_ref().clone().with_data_type(data_type).into()
}

/// An Arrow file is a stream between a mark and a footer.
fn at_start(content: &File) -> std::io::Result<BufReader<&File>> {
    let mut input = BufReader::new(content);
    input.rewind()?;
    let mut head = Vec::new();
    input.by_ref().take(FILE_MAGIC.len() as u64).read_to_end(&mut head)?;
    if head != FILE_MAGIC {
        input.rewind()?;
    }
    Ok(input)
}

/// The decoder allocates whatever size a message declares, and a failure of that would end the process.
fn check_sizes(mut input: BufReader<&File>) -> Result<(), Cause> {
    const CUT_SHORT: &str = "it is cut short, or is no such stream";
    let size = input.get_ref().metadata()?.len();
    let is_file = input.stream_position()? > 0;
    // Without its end mark, a stream that was cut between two batches would pass for whole.
    loop {
        let mut length = i32::from_le_bytes(read(&mut input).map_err(|_| CUT_SHORT)?);
        if length == CONTINUATION {
            length = i32::from_le_bytes(read(&mut input).map_err(|_| CUT_SHORT)?);
        }
        let left = size - input.stream_position()?;
        if length == 0 {
            return if left == 0 || is_file { Ok(()) } else { Err("more follows its end".into()) };
        }
        let length = u64::try_from(length).ok().filter(|length| *length <= left).ok_or(CUT_SHORT)?;
        let mut header = vec![0; length as usize];
        input.read_exact(&mut header)?;
        let message = root_as_message(&header).map_err(|_| "a message is damaged")?;
        let body = u64::try_from(message.bodyLength()).ok().filter(|body| *body <= left - length).ok_or(CUT_SHORT)?;
        let start = input.stream_position()?;
        if declared_bytes(&message, &mut input, start)?.max(body) > LARGEST_BATCH_BYTES {
            return Err(format!("a batch has over {} GiB; send smaller ones", LARGEST_BATCH_BYTES >> 30).into());
        }
        input.seek(std::io::SeekFrom::Start(start + body))?;
    }
}

/// What a batch takes once it is unpacked. A value that needs no bytes, such as a NULL, counts as one.
fn declared_bytes(message: &Message, input: &mut BufReader<&File>, body_start: u64) -> std::io::Result<u64> {
    let Some(batch) = message.header_as_record_batch().or_else(|| message.header_as_dictionary_batch()?.data()) else {
        return Ok(0);
    };
    let mut unpacked = 0u64;
    let packed = batch.buffers().into_iter().flatten().filter(|_| batch.compression().is_some());
    for buffer in packed.filter(|buffer| buffer.length() > 0) {
        input.seek(std::io::SeekFrom::Start(body_start.saturating_add(buffer.offset() as u64)))?;
        unpacked = unpacked.saturating_add(i64::from_le_bytes(read(input)?).max(0) as u64);
    }
    let longest = batch.nodes().into_iter().flatten().map(|node| node.length() as u64).max();
    Ok(unpacked.max(longest.unwrap_or(0)).max(batch.length() as u64))
}

fn read<const N: usize>(input: &mut impl Read) -> std::io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map(|()| bytes)
}
