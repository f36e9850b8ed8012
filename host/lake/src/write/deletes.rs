use std::collections::BTreeMap;
use std::sync::Arc;

use iceberg::metadata_columns::{RESERVED_FIELD_ID_DELETE_FILE_PATH as PATH_FIELD, RESERVED_FIELD_ID_POS};
use iceberg::spec::{DataContentType, FormatVersion};
use parquet::column::writer::{get_column_writer, get_typed_column_writer};
use parquet::data_type::Int64Type;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedPageWriter, SerializedRowGroupWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use roaring::RoaringTreemap;
use serac_core::{ErrorKind, Result};
use serde_json::json;
use tokio::task::JoinSet;
use uuid::Uuid;

use super::parquet_file::ParquetWriter;
use super::{Layout, constant_chunk, page_checksums, parquet_schema};
use crate::entry::PUFFIN;
use crate::error::{Redacted, from_parquet};
use crate::scan::{VECTOR_MAGIC, path_field, position_field};
use crate::types::arrow_schema;
use crate::{ContentFile, Entry, Staging};

const PUFFIN_MAGIC: &[u8] = b"PFA1";
const PAGE_ROWS: usize = 64 * 1024;
const GROUP_ROWS: usize = 8 * PAGE_ROWS;
const CONCURRENT_FILES: usize = 16;

/// Records, for each data file, all the positions that are deleted from it: as a deletion vector from format v3
/// on, and before that as a position delete file of its own.
pub async fn write_deletes(
    layout: &Arc<Layout>,
    staging: &Staging,
    deletes: Vec<(Arc<Entry>, RoaringTreemap)>,
) -> Result<Vec<ContentFile>> {
    let has_vectors = layout.table.metadata().format_version() >= FormatVersion::V3;
    let mut tasks = JoinSet::new();
    let mut files = Vec::new();
    let mut deletes = deletes.into_iter();
    loop {
        for (data, positions) in deletes.by_ref().take(CONCURRENT_FILES - tasks.len()) {
            let layout = layout.clone();
            let staging = staging.clone();
            if has_vectors {
                tasks.spawn(write_vector(layout, staging, data, positions));
            } else {
                tasks.spawn(write_positions(layout, staging, data, positions));
            }
        }
        match tasks.join_next().await {
            Some(file) => files.push(file??),
            None => return Ok(files),
        }
    }
}

fn deletes_of(data: &Entry, file: ContentFile) -> ContentFile {
    // Readers that ignore `referenced_data_file` find the data file by its bounds.
    let bounds = BTreeMap::from([(PATH_FIELD, data.file.path.clone().into())]);
    ContentFile {
        lower_bounds: bounds.clone(),
        upper_bounds: bounds,
        content: DataContentType::PositionDeletes,
        spec_id: data.file.spec_id,
        partition: data.file.partition.clone(),
        referenced_data_file: Some(data.file.path.clone()),
        ..file
    }
}

async fn write_positions(
    layout: Arc<Layout>,
    staging: Staging,
    data: Arc<Entry>,
    positions: RoaringTreemap,
) -> Result<ContentFile> {
    let fields = [path_field(), position_field()];
    let descriptor = parquet_schema::descriptor(&fields)?;
    let properties = (layout.settings.parquet())
        .set_data_page_row_count_limit(PAGE_ROWS)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_dictionary_enabled(false);
    let [path_column, position_column] = [0, 1].map(|leaf| descriptor.column(leaf));
    let schemas = (arrow_schema(&fields)?, descriptor);
    let of_positions = Arc::new(properties.clone().build());
    let of_file = properties.set_offset_index_disabled(true).build();
    let mut writer = ParquetWriter::create(&layout.table, &staging, "-deletes", schemas, of_file)?;

    let mut remaining = positions.into_iter().map(|position| position as i64).peekable();
    while remaining.peek().is_some() {
        let positions: Vec<_> = remaining.by_ref().take(GROUP_ROWS).collect();
        let fill = |group: &mut SerializedRowGroupWriter<Vec<u8>>| {
            constant_chunk::append(group, path_column.clone(), &data.file.path, positions.len() as u32)?;
            append_positions(group, position_column.clone(), of_positions.clone(), &positions)
        };
        writer.write_group(fill).await?;
    }
    let (file, _) = writer.finish().await?;
    Ok(deletes_of(&data, file))
}

/// They are plain, since Impala reads no delta encoding.
fn append_positions(
    group: &mut SerializedRowGroupWriter<Vec<u8>>,
    column: ColumnDescPtr,
    properties: Arc<WriterProperties>,
    positions: &[i64],
) -> Result<()> {
    let mut chunk = TrackedWrite::new(Vec::new());
    let pages = Box::new(SerializedPageWriter::new(&mut chunk));
    let mut writer = get_typed_column_writer::<Int64Type>(get_column_writer(column, properties, pages));
    writer.write_batch(positions, None, None).map_err(from_parquet)?;
    let closed = writer.close().map_err(from_parquet)?;
    page_checksums::append(group, &chunk.into_inner().map_err(from_parquet)?, closed)
}

/// Each has a Puffin file of its own, since DuckDB can take one vector of a file for another.
async fn write_vector(
    layout: Arc<Layout>,
    staging: Staging,
    data: Arc<Entry>,
    positions: RoaringTreemap,
) -> Result<ContentFile> {
    let mut body = VECTOR_MAGIC.to_vec();
    positions.serialize_into(&mut body).map_err(|error| ErrorKind::Internal.error(error.to_string()))?;
    let blob = [&(body.len() as u32).to_be_bytes(), &*body, &crc32fast::hash(&body).to_be_bytes()].concat();
    let footer = json!({"blobs": [{
        "type": "deletion-vector-v1",
        "fields": [RESERVED_FIELD_ID_POS],
        "snapshot-id": -1,
        "sequence-number": -1,
        "offset": PUFFIN_MAGIC.len(),
        "length": blob.len(),
        "properties": {"referenced-data-file": data.file.path, "cardinality": positions.len().to_string()},
    }]});
    let footer = footer.to_string();
    let footer_size = (footer.len() as u32).to_le_bytes();
    let no_flags = [0; 4];
    let bytes = [PUFFIN_MAGIC, &blob, PUFFIN_MAGIC, footer.as_bytes(), &footer_size, &no_flags, PUFFIN_MAGIC].concat();
    let file = ContentFile {
        path: layout.table.new_data_location(&format!("{}-deletes.puffin", Uuid::now_v7()))?,
        format: PUFFIN.into(),
        rows: positions.len(),
        size: bytes.len() as u64,
        content_offset: Some(PUFFIN_MAGIC.len() as i64),
        content_size: Some(blob.len() as i64),
        ..ContentFile::default()
    };
    staging.write(&file.path, bytes).await?;
    Ok(deletes_of(&data, file))
}
