//! Avro container files, with every value in its plain type.
//!
//! apache-avro encodes the values. It is not shown the logical types, because it takes a `fixed` UUID for a
//! string, and drops attributes that Iceberg needs when it writes a schema.

use std::collections::{HashMap, VecDeque};
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use apache_avro::types::Value;
use apache_avro::{Codec, DeflateSettings, Schema, from_avro_datum, to_avro_datum};
use serac_core::Result;
use serde_json::Value as Json;

use crate::error::corrupt;

const MAGIC: &[u8] = b"Obj\x01";
const SYNC_LENGTH: usize = 16;
/// In the header of a file of ours. Avro has no checksum, and a file that ends between two blocks is valid.
const CHECKSUM_KEY: &str = "serac.crc32";
/// Writers end a block when it has this much or more.
const FULL_BLOCK_BYTES: usize = 16_000;
const REMEMBERED_SCHEMAS: usize = 8;

/// A schema as it is written, and without what only describes values.
pub(super) struct Schemas {
    pub json: Json,
    text: String,
    plain: Schema,
}

impl Schemas {
    /// Parsing a schema costs more than reading a small manifest, and a table's manifests share few.
    pub fn parse(text: &str) -> Result<Arc<Self>> {
        static RECENT: Mutex<VecDeque<Arc<Schemas>>> = Mutex::new(VecDeque::new());
        let recent = || RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = recent().iter().find(|known| known.text == text) {
            return Ok(known.clone());
        }
        let json: Json = serde_json::from_str(text).map_err(corrupt)?;
        let parsed = Arc::new(Self { plain: plain_schema(&json)?, text: text.into(), json });
        let mut recent = recent();
        recent.truncate(REMEMBERED_SCHEMAS - 1);
        recent.push_front(parsed.clone());
        Ok(parsed)
    }
}

pub(super) struct Container {
    pub schema: Arc<Schemas>,
    pub records: Vec<Value>,
    /// Whether it ends just where a file that had lost whole blocks would.
    pub may_be_cut: bool,
}

/// The header's entries. What follows them is left in `rest`.
pub(super) fn header(rest: &mut &[u8]) -> Result<HashMap<String, Vec<u8>>> {
    *rest = rest.strip_prefix(MAGIC).ok_or_else(|| corrupt("it is not an Avro file"))?;
    let Value::Map(entries) = from_avro_datum(&Schema::map(Schema::Bytes), rest, None).map_err(corrupt)? else {
        return Err(corrupt("its Avro header is damaged"));
    };
    let bytes = |(key, value)| if let Value::Bytes(bytes) = value { Some((key, bytes)) } else { None };
    Ok(entries.into_iter().filter_map(bytes).collect())
}

fn checksum(schema: &str, blocks: &[u8]) -> String {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(schema.as_bytes());
    hasher.update(blocks);
    format!("{:08x}", hasher.finalize())
}

pub(super) fn read(mut rest: &[u8]) -> Result<Container> {
    let header = header(&mut rest)?;
    let text = |key: &str| std::str::from_utf8(header.get(key)?).ok();
    let schema_text = text("avro.schema").unwrap_or_default();
    let stated_checksum = header.get(CHECKSUM_KEY);
    if stated_checksum.is_some_and(|stated| *stated != checksum(schema_text, rest).into_bytes()) {
        return Err(corrupt("it is cut short or damaged: its checksum does not match"));
    }
    let schema = Schemas::parse(schema_text)?;
    let codec_name = text("avro.codec").unwrap_or("null");
    let codec = Codec::from_str(codec_name).map_err(|_| corrupt(format!("unknown codec `{codec_name}`")))?;

    let truncated = || corrupt("it is cut short or damaged");
    let sync = rest.split_off(..SYNC_LENGTH).ok_or_else(truncated)?;
    let mut records = Vec::new();
    let mut may_be_cut = stated_checksum.is_none();
    while !rest.is_empty() {
        let mut length = || match from_avro_datum(&Schema::Long, &mut rest, None).map_err(corrupt)? {
            Value::Long(length) => usize::try_from(length).map_err(|_| truncated()),
            _ => Err(truncated()),
        };
        let count = length()?;
        let size = length()?;
        let mut block = rest.split_off(..size).ok_or_else(truncated)?.to_vec();
        if rest.split_off(..SYNC_LENGTH) != Some(sync) {
            return Err(truncated());
        }
        codec.decompress(&mut block).map_err(corrupt)?;
        if count > block.len() {
            return Err(truncated());
        }
        may_be_cut = stated_checksum.is_none() && block.len() >= FULL_BLOCK_BYTES;
        let mut block = block.as_slice();
        for _ in 0..count {
            records.push(from_avro_datum(&schema.plain, &mut block, None).map_err(corrupt)?);
        }
    }
    Ok(Container { schema, records, may_be_cut })
}

pub(super) fn write(schema: &Json, records: Vec<Value>, metadata: &[(&str, String)]) -> Result<Vec<u8>> {
    let schema = Schemas::parse(&schema.to_string())?;
    let count = records.len();
    let mut block = Vec::new();
    for record in records {
        block.extend(to_avro_datum(&schema.plain, record).map_err(corrupt)?);
    }
    Codec::Deflate(DeflateSettings::default()).compress(&mut block).map_err(corrupt)?;

    let sync: [u8; SYNC_LENGTH] = rand::random();
    let length = |length: usize| to_avro_datum(&Schema::Long, length as i64);
    let mut blocks = sync.to_vec();
    // Some readers stop at a block of no records.
    if count > 0 {
        blocks.extend(
            [&length(count).map_err(corrupt)?[..], &length(block.len()).map_err(corrupt)?, &block, &sync].concat(),
        );
    }
    let own = [
        ("avro.schema", schema.text.clone()),
        ("avro.codec", "deflate".to_string()),
        (CHECKSUM_KEY, checksum(&schema.text, &blocks)),
    ];
    let header = metadata.iter().chain(&own).map(|(key, value)| (key.to_string(), Value::Bytes(value.clone().into())));
    let header = to_avro_datum(&Schema::map(Schema::Bytes), Value::Map(header.collect())).map_err(corrupt)?;
    Ok([MAGIC, &header, &blocks].concat())
}

/// The schema without what only describes values. Field names are made valid, as some writers leave them.
fn plain_schema(schema: &Json) -> Result<Schema> {
    fn strip(json: &mut Json) {
        match json {
            Json::Object(object) => {
                object.retain(|key, _| !matches!(key.as_str(), "logicalType" | "doc" | "default"));
                if let (true, Some(Json::String(name))) = (object.contains_key("field-id"), object.get_mut("name")) {
                    *name = valid_name(name);
                }
                object.values_mut().for_each(strip);
            }
            Json::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    let mut schema = schema.clone();
    strip(&mut schema);
    Schema::parse(&schema).map_err(corrupt)
}

/// Escapes a name as Iceberg's Java library does.
pub(super) fn valid_name(name: &str) -> String {
    let escape = |(index, c): (usize, char)| match c {
        '0'..='9' if index == 0 => format!("_{c}"),
        _ if c.is_ascii_alphanumeric() || c == '_' => c.to_string(),
        _ => format!("_x{:X}", u32::from(c)),
    };
    name.chars().enumerate().map(escape).collect()
}
