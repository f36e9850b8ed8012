//! A recording as a file: a mark, a version, the contents, and a CRC-32 of all that. Numbers are little-endian.

use std::sync::Arc;

use arrow::datatypes::{Field, Schema};

use super::{RecordedColumn, Recording};
use crate::columns::{MAX_NESTING, arrow_field, children, field_type_name};
use crate::{Error, Result, Seed, TaskContext, wire};

const MARK: &[u8] = b"SERAC-BATCH\n";
const VERSION: u64 = 2;

impl Recording {
    pub fn to_bytes(&self) -> Vec<u8> {
        let context = &self.context;
        let mut out = Writer(MARK.to_vec());
        out.number(VERSION);
        for schema in [&context.source, &context.target] {
            out.list(schema.fields(), |out, field| out.field(field));
        }
        out.list(&context.keys, |out, &(source, target)| {
            out.number(source as u64);
            out.number(target as u64);
        });
        out.bytes(context.config.as_bytes());
        out.bytes(context.run_id.as_bytes());
        out.number(context.run_timestamp_micros.cast_unsigned());
        out.number(context.case_sensitive.into());
        out.number(context.reads_changes.into());
        out.bytes(&self.seed.0);
        out.bytes(&self.sides);
        out.list(&self.source, Writer::column);
        out.list(&self.target, Writer::column);
        let checksum = crc32fast::hash(&out.0);
        out.0.extend(checksum.to_le_bytes());
        out.0
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let rest = bytes.strip_prefix(MARK).ok_or_else(|| Error::host("the file is not a batch that Serac saved"))?;
        let damaged = || Error::host("the saved batch is damaged or cut short; save it again");
        let mut input = Reader(rest);
        let version: u64 = input.number().ok_or_else(damaged)?;
        if !(1..=VERSION).contains(&version) {
            return Err(Error::host(format!(
                "the saved batch has format {version}, and this Serac reads up to {VERSION}"
            )));
        }
        let (contents, checksum) = input.0.split_last_chunk().ok_or_else(damaged)?;
        if crc32fast::hash(&bytes[..bytes.len() - checksum.len()]) != u32::from_le_bytes(*checksum) {
            return Err(damaged());
        }
        let mut input = Reader(contents);
        input.recording(version).filter(|_| input.0.is_empty()).ok_or_else(damaged)
    }
}

struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, number: u64) {
        self.0.extend(number.to_le_bytes());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.0.extend_from_slice(bytes);
    }

    fn list<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        self.number(items.len() as u64);
        items.iter().for_each(|item| write(self, item));
    }

    fn field(&mut self, field: &Field) {
        self.bytes(field.name().as_bytes());
        self.bytes(field_type_name(field).unwrap_or_default().as_bytes());
        self.number(field.is_nullable().into());
        self.list(children(field.data_type()), |out, child| out.field(child));
    }

    fn column(&mut self, column: &RecordedColumn) {
        self.number(column.number as u64);
        self.list(&column.arrays, |out, array| {
            out.number(array.length.into());
            [&array.validity, &array.offsets, &array.values].into_iter().for_each(|buffer| out.bytes(buffer));
        });
    }
}

/// Allocates only for bytes that it has read, never for a length that the file claims.
struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        let (bytes, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        u64::from_le_bytes(*bytes).try_into().ok()
    }

    fn flag(&mut self) -> Option<bool> {
        self.number().map(|number: u8| number != 0)
    }

    fn bytes(&mut self) -> Option<Vec<u8>> {
        let length = self.number()?;
        let (bytes, rest) = self.0.split_at_checked(length)?;
        self.0 = rest;
        Some(bytes.to_vec())
    }

    fn text(&mut self) -> Option<String> {
        String::from_utf8(self.bytes()?).ok()
    }

    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        for _ in 0..self.number::<u64>()? {
            items.push(read(self)?);
        }
        Some(items)
    }

    fn field(&mut self, nesting_left: usize) -> Option<Field> {
        let name = self.text()?;
        let type_name = self.text()?;
        let nullable = self.flag()?;
        let children = self.list(|input| input.field(nesting_left.checked_sub(1)?))?;
        arrow_field(name, &type_name, nullable, children)
    }

    fn schema(&mut self) -> Option<Arc<Schema>> {
        self.list(|input| input.field(MAX_NESTING)).map(|fields| Arc::new(Schema::new(fields)))
    }

    fn column(&mut self) -> Option<RecordedColumn> {
        let array = |input: &mut Self| {
            let length = input.number()?;
            Some(wire::Array { length, validity: input.bytes()?, offsets: input.bytes()?, values: input.bytes()? })
        };
        Some(RecordedColumn { number: self.number()?, arrays: self.list(array)? })
    }

    /// Format 1 has the instance's number here, which with the run's id was its seed.
    fn seed(&mut self, version: u64, run_id: &str) -> Option<Seed> {
        if version > 1 {
            return self.bytes().map(Seed);
        }
        let instance: u32 = self.number()?;
        Some(Seed([&instance.to_le_bytes()[..], run_id.as_bytes()].concat()))
    }

    fn recording(&mut self, version: u64) -> Option<Recording> {
        let context = TaskContext {
            source: self.schema()?,
            target: self.schema()?,
            keys: self.list(|input| Some((input.number()?, input.number()?)))?,
            config: self.text()?,
            run_id: self.text()?,
            run_timestamp_micros: self.number::<u64>()?.cast_signed(),
            case_sensitive: self.flag()?,
            reads_changes: self.flag()?,
        };
        Some(Recording {
            seed: self.seed(version, &context.run_id)?,
            context,
            sides: self.bytes()?,
            source: self.list(Self::column)?,
            target: self.list(Self::column)?,
        })
    }
}
