//! Avro container files, with every value in its plain type.
//!
//! apache-avro encodes the values. It is not shown the logical types, because it takes a `fixed` UUID for a
//! string, and drops attributes that Iceberg needs when it writes a schema.

use std::collections::{HashMap, VecDeque};
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use apache_avro::types::Value;
use apache_avro::{Codec, DeflateSettings, Schema, from_avro_datum, to_avro_datum};
use serde_json::Value as Json;

use crate::{Error, Result};

const MAGIC: &[u8] = b"Obj\x01";
const SYNC_LENGTH: usize = 16;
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
        let json: Json = serde_json::from_str(text).map_err(Error::corrupt)?;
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
}

pub(super) fn read(bytes: &[u8]) -> Result<Container> {
    let mut rest = bytes.strip_prefix(MAGIC).ok_or_else(|| Error::corrupt("it is not an Avro file"))?;
    let Value::Map(header) = from_avro_datum(&Schema::map(Schema::Bytes), &mut rest, None)? else {
        return Err(Error::corrupt("its Avro header is damaged"));
    };
    let text = |key: &str| match header.get(key) {
        Some(Value::Bytes(bytes)) => std::str::from_utf8(bytes).ok(),
        _ => None,
    };
    let schema = Schemas::parse(text("avro.schema").unwrap_or_default())?;
    let codec_name = text("avro.codec").unwrap_or("null");
    let codec = Codec::from_str(codec_name).map_err(|_| Error::corrupt(format!("unknown codec `{codec_name}`")))?;

    let truncated = || Error::corrupt("it is cut short or damaged");
    let sync = rest.split_off(..SYNC_LENGTH).ok_or_else(truncated)?;
    let mut records = Vec::new();
    while !rest.is_empty() {
        let mut length = || match from_avro_datum(&Schema::Long, &mut rest, None)? {
            Value::Long(length) => usize::try_from(length).map_err(|_| truncated()),
            _ => Err(truncated()),
        };
        let (count, size) = (length()?, length()?);
        let mut block = rest.split_off(..size).ok_or_else(truncated)?.to_vec();
        if rest.split_off(..SYNC_LENGTH) != Some(sync) {
            return Err(truncated());
        }
        codec.decompress(&mut block)?;
        if count > block.len() {
            return Err(truncated());
        }
        let mut block = block.as_slice();
        for _ in 0..count {
            records.push(from_avro_datum(&schema.plain, &mut block, None)?);
        }
    }
    Ok(Container { schema, records })
}

pub(super) fn write(container: Container, metadata: &[(&str, String)]) -> Result<Vec<u8>> {
    let own = [("avro.schema", container.schema.text.clone()), ("avro.codec", "deflate".to_string())];
    let header: HashMap<_, _> =
        metadata.iter().chain(&own).map(|(key, value)| (key.to_string(), Value::Bytes(value.clone().into()))).collect();
    let count = container.records.len();
    let mut block = Vec::new();
    for record in container.records {
        block.extend(to_avro_datum(&container.schema.plain, record)?);
    }
    Codec::Deflate(DeflateSettings::default()).compress(&mut block)?;

    let sync: [u8; SYNC_LENGTH] = rand::random();
    let header = to_avro_datum(&Schema::map(Schema::Bytes), Value::Map(header))?;
    let length = |length: usize| to_avro_datum(&Schema::Long, length as i64);
    Ok([MAGIC, &header, &sync, &length(count)?, &length(block.len())?, &block, &sync].concat())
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
    Ok(Schema::parse(&schema)?)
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
