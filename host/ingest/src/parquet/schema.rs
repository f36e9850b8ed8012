//! What a file's columns hold, and how to decode them so that nothing is lost.

use std::fs::File;
use std::slice::Iter;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Field, Fields, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::metadata::{FileMetaData, ParquetMetaData};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type, TypePtr};
use serac_core::Result;

use super::calendar::{Calendar, Writer};
use super::temporal;
use crate::error::Place;
use crate::scalars::{EXTENSION_KEY, UUID_EXTENSION};

const INT96_BYTES: i32 = 12;

pub(super) struct Column {
    pub name: String,
    pub kind: Kind,
}

pub(super) enum Kind {
    Struct(Vec<Column>),
    List(Box<Column>),
    /// Its entries, which are structs of a key and a value.
    Map(Box<Column>),
    Leaf(Leaf),
}

pub(super) struct Leaf {
    /// What the values mean. Text and bytes are decoded as views, and INT96 as its twelve bytes.
    pub data_type: DataType,
    /// The name of an Arrow extension type.
    pub extension: Option<String>,
    pub calendar: Calendar,
    has_nanoseconds: bool,
}

pub(super) fn read(file: &File) -> std::result::Result<(ArrowReaderMetadata, Vec<Column>), ParquetError> {
    let declared = ArrowReaderMetadata::load(file, ArrowReaderOptions::new())?;
    let footer = declared.metadata().file_metadata();
    let mut describer = Describer { leaves: footer.schema_descr().columns().iter(), writer: Writer::of(footer) };
    let (fields, columns) = describer.all(declared.schema().fields())?;

    let schema = SchemaDescriptor::new(with_raw_int96(&footer.schema_descr().root_schema_ptr())?);
    let created_by = footer.created_by().map(String::from);
    let footer = FileMetaData::new(footer.version(), footer.num_rows(), created_by, None, Arc::new(schema), None);
    let metadata = ParquetMetaData::new(footer, declared.metadata().row_groups().to_vec());
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    Ok((ArrowReaderMetadata::try_new(Arc::new(metadata), options)?, columns))
}

/// The decoder puts INT96 into 64 bits, which wraps far years or cuts nanoseconds. Fixed bytes are encoded alike.
fn with_raw_int96(node: &TypePtr) -> std::result::Result<TypePtr, ParquetError> {
    Ok(match node.as_ref() {
        Type::GroupType { basic_info, fields } => {
            let fields = fields.iter().map(with_raw_int96).collect::<std::result::Result<_, _>>()?;
            Arc::new(Type::GroupType { basic_info: basic_info.clone(), fields })
        }
        Type::PrimitiveType { basic_info, physical_type: Physical::INT96, .. } => {
            let bytes = Type::primitive_type_builder(basic_info.name(), Physical::FIXED_LEN_BYTE_ARRAY);
            Arc::new(bytes.with_length(INT96_BYTES).with_repetition(basic_info.repetition()).build()?)
        }
        Type::PrimitiveType { .. } => node.clone(),
    })
}

/// Walks Arrow's fields beside Parquet's leaves. Each step gives the field to decode, and its description.
struct Describer<'a> {
    leaves: Iter<'a, ColumnDescPtr>,
    writer: Writer,
}

impl Describer<'_> {
    fn all(&mut self, fields: &Fields) -> std::result::Result<(Vec<Field>, Vec<Column>), ParquetError> {
        fields.iter().map(|field| self.one(field)).collect()
    }

    fn one(&mut self, field: &Field) -> std::result::Result<(Field, Column), ParquetError> {
        use DataType::*;
        let (decoded, kind) = match field.data_type() {
            Struct(members) => {
                let (members, columns) = self.all(members)?;
                (Struct(members.into()), Kind::Struct(columns))
            }
            List(item) | LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
                let (item, column) = self.one(item)?;
                (List(item.into()), Kind::List(column.into()))
            }
            Map(entries, sorted) => {
                let (entries, column) = self.one(entries)?;
                (Map(entries.into(), *sorted), Kind::Map(column.into()))
            }
            _ => self.leaf(field)?,
        };
        Ok((field.clone().with_data_type(decoded), Column { name: field.name().clone(), kind }))
    }

    fn leaf(&mut self, field: &Field) -> std::result::Result<(DataType, Kind), ParquetError> {
        use DataType::*;
        let stored = self.leaves.next().ok_or_else(|| ParquetError::General("a column has no data".into()))?;
        let is_int96 = stored.physical_type() == Physical::INT96;
        let plain = match field.data_type() {
            Dictionary(_, values) => values,
            other => other,
        };
        // Views share the bytes of a dictionary or a page, so a batch of them stays small until it is cut.
        let (decoded, data_type) = match plain {
            Timestamp(_, zone) if is_int96 => {
                let zone = zone.clone().or_else(|| self.writer.is_spark.then(|| "UTC".into()));
                (FixedSizeBinary(INT96_BYTES), Timestamp(TimeUnit::Nanosecond, zone))
            }
            Utf8 | LargeUtf8 | Utf8View => (Utf8View, Utf8),
            Binary | LargeBinary | BinaryView if stored.converted_type() == ConvertedType::ENUM => (BinaryView, Utf8),
            Binary | LargeBinary | BinaryView => (BinaryView, Binary),
            Decimal32(precision, scale) | Decimal64(precision, scale) => {
                (Decimal128(*precision, *scale), Decimal128(*precision, *scale))
            }
            other => (other.clone(), other.clone()),
        };
        let extension = match stored.logical_type_ref() {
            Some(LogicalType::Uuid) => Some(UUID_EXTENSION.to_owned()),
            _ => field.metadata().get(EXTENSION_KEY).cloned(),
        };
        let calendar = self.writer.calendar(&data_type, is_int96);
        Ok((decoded, Kind::Leaf(Leaf { data_type, extension, calendar, has_nanoseconds: false })))
    }
}

impl Column {
    pub fn may_have_nanoseconds(&self) -> bool {
        match &self.kind {
            Kind::Struct(members) => members.iter().any(Self::may_have_nanoseconds),
            Kind::List(inner) | Kind::Map(inner) => inner.may_have_nanoseconds(),
            Kind::Leaf(leaf) => matches!(leaf.data_type, DataType::Timestamp(TimeUnit::Nanosecond, _)),
        }
    }

    pub fn find_nanoseconds(&mut self, values: &ArrayRef) {
        if !self.may_have_nanoseconds() {
            return;
        }
        match &mut self.kind {
            Kind::Struct(members) => {
                for (member, values) in members.iter_mut().zip(values.as_struct().columns()) {
                    member.find_nanoseconds(values);
                }
            }
            Kind::List(inner) | Kind::Map(inner) => inner.find_nanoseconds(&super::convert::items(values).1),
            Kind::Leaf(leaf) => leaf.has_nanoseconds |= temporal::has_nanoseconds(values),
        }
    }

    /// A field that holds every value of the column. It has the type `Null` where the file gives none.
    pub fn table_field(&self, place: &Place) -> Result<Field> {
        let data_type = match &self.kind {
            Kind::Struct(members) => {
                let members = members.iter().map(|member| member.table_field(&place.field(&member.name)));
                DataType::Struct(members.collect::<Result<_>>()?)
            }
            Kind::List(item) => DataType::List(item.table_field(place)?.with_name("element").into()),
            Kind::Map(entries) => {
                let [key, value] = entries.key_and_value(place)?;
                let key = key.table_field(place)?.with_name("key").with_nullable(false);
                let value = value.table_field(place)?.with_name("value");
                DataType::Map(Field::new_struct("entries", vec![key, value], false).into(), false)
            }
            Kind::Leaf(leaf) => leaf.table_type(place)?,
        };
        let field = Field::new(&self.name, data_type, true);
        Ok(match &self.kind {
            Kind::Leaf(leaf) if leaf.is_uuid() => {
                field.with_metadata([(EXTENSION_KEY.to_owned(), UUID_EXTENSION.to_owned())].into())
            }
            _ => field,
        })
    }

    /// Of a map's entries.
    pub fn key_and_value(&self, place: &Place) -> Result<[&Column; 2]> {
        match &self.kind {
            Kind::Struct(pair) if pair.len() == 2 => Ok([&pair[0], &pair[1]]),
            _ => Err(place.error("the map's entries are not pairs")),
        }
    }
}

impl Leaf {
    pub fn is_uuid(&self) -> bool {
        self.data_type == DataType::FixedSizeBinary(16) && self.extension.as_deref() == Some(UUID_EXTENSION)
    }

    /// Refuses counts whose unit a table would lose.
    pub fn check_supported(&self, place: &Place) -> Result<()> {
        let kind = match self.data_type {
            DataType::Duration(_) => "durations",
            DataType::Interval(_) => "intervals",
            _ if self.extension.as_deref() == Some("pandas.period") => "periods",
            _ => return Ok(()),
        };
        Err(place.error(format!("Iceberg has no type for {kind}; export them as numbers, dates or text")))
    }

    fn table_type(&self, place: &Place) -> Result<DataType> {
        use DataType::*;
        self.check_supported(place)?;
        Ok(match &self.data_type {
            Int8 | Int16 | UInt8 | UInt16 => Int32,
            UInt32 => Int64,
            UInt64 => Decimal128(20, 0),
            Float16 => Float32,
            Decimal256(precision, scale) if *precision <= DECIMAL128_MAX_PRECISION => Decimal128(*precision, *scale),
            Decimal256(..) => Utf8,
            Date64 => Date32,
            Time32(_) | Time64(_) => Time64(TimeUnit::Microsecond),
            Timestamp(_, zone) => {
                let unit = if self.has_nanoseconds { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
                Timestamp(unit, zone.as_ref().map(|_| "+00:00".into()))
            }
            other => other.clone(),
        })
    }
}
