use std::fmt;

use crate::{Error, Result, raw};

/// An Iceberg type. It prints as Iceberg names it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Date,
    Time,
    Timestamp,
    TimestampTz,
    TimestampNs,
    TimestampTzNs,
    String,
    Uuid,
    Fixed(usize),
    Binary,
    Struct(Vec<Field>),
    /// Holds the element.
    List(Box<Field>),
    /// Holds the key and the value.
    Map(Box<[Field; 2]>),
    /// A type that this SDK does not know, by its name. Such a column can be copied, but not read or written.
    Other(String),
}

static PLAIN_TYPES: [(&str, Type); 14] = [
    ("boolean", Type::Boolean),
    ("int", Type::Int),
    ("long", Type::Long),
    ("float", Type::Float),
    ("double", Type::Double),
    ("date", Type::Date),
    ("time", Type::Time),
    ("timestamp", Type::Timestamp),
    ("timestamptz", Type::TimestampTz),
    ("timestamp_ns", Type::TimestampNs),
    ("timestamptz_ns", Type::TimestampTzNs),
    ("string", Type::String),
    ("uuid", Type::Uuid),
    ("binary", Type::Binary),
];

impl Type {
    /// A struct's fields, a list's element, or a map's key and value.
    pub fn children(&self) -> &[Field] {
        match self {
            Self::Struct(fields) => fields,
            Self::List(element) => std::slice::from_ref(element),
            Self::Map(pair) => pair.as_slice(),
            _ => &[],
        }
    }

    /// The bytes that one value takes, for types whose values all take the same.
    pub(crate) fn width(&self) -> Option<usize> {
        match self {
            Self::Int | Self::Float | Self::Date => Some(4),
            Self::Long | Self::Double | Self::Time => Some(8),
            Self::Timestamp | Self::TimestampTz | Self::TimestampNs | Self::TimestampTzNs => Some(8),
            Self::Decimal { .. } | Self::Uuid => Some(16),
            Self::Fixed(width) => Some(*width),
            _ => None,
        }
    }

    pub(crate) fn has_offsets(&self) -> bool {
        matches!(self, Self::String | Self::Binary | Self::List(_) | Self::Map(_))
    }

    fn parse(name: &str, mut children: Vec<Field>) -> Option<Self> {
        let between = |start, end| name.strip_prefix(start)?.strip_suffix(end);
        if let Some((precision, scale)) = between("decimal(", ')').and_then(|both| both.split_once(',')) {
            return Some(Self::Decimal { precision: precision.parse().ok()?, scale: scale.parse().ok()? });
        }
        if let Some(width) = between("fixed[", ']') {
            return width.parse().ok().map(Self::Fixed);
        }
        match name {
            "struct" => Some(Self::Struct(children)),
            "list" => children.pop().map(|element| Self::List(Box::new(element))),
            "map" => children.try_into().ok().map(Self::Map),
            _ => PLAIN_TYPES.iter().find(|(plain, _)| *plain == name).map(|(_, data_type)| data_type.clone()),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            Self::Fixed(width) => write!(f, "fixed[{width}]"),
            Self::Struct(_) => f.write_str("struct"),
            Self::List(_) => f.write_str("list"),
            Self::Map(_) => f.write_str("map"),
            Self::Other(name) => f.write_str(name),
            plain => f.write_str(PLAIN_TYPES.iter().find(|(_, known)| known == plain).ok_or(fmt::Error)?.0),
        }
    }
}

/// A name and a type: of a column, or of a part of a nested column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    name: String,
    data_type: Type,
    required: bool,
}

impl Field {
    /// A field that may be NULL.
    pub fn optional(name: impl Into<String>, data_type: Type) -> Self {
        Self { name: name.into(), data_type, required: false }
    }

    /// A field that may not be NULL.
    pub fn required(name: impl Into<String>, data_type: Type) -> Self {
        Self { name: name.into(), data_type, required: true }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn data_type(&self) -> &Type {
        &self.data_type
    }

    pub fn is_required(&self) -> bool {
        self.required
    }

    /// Takes a field and all that is nested in it from a flattened schema.
    pub(crate) fn from_raw(flat: &mut std::vec::IntoIter<raw::Field>) -> Result<Self> {
        let field = flat.next().ok_or_else(|| Error::new("the host sent a schema that ends early"))?;
        let children = (0..field.children).map(|_| Self::from_raw(flat)).collect::<Result<_>>()?;
        let data_type = Type::parse(&field.type_name, children).unwrap_or(Type::Other(field.type_name));
        Ok(Self { name: field.name, data_type, required: field.required })
    }

    pub(crate) fn flatten(fields: &[Self]) -> Vec<raw::Field> {
        let mut flat = Vec::new();
        fields.iter().for_each(|field| field.to_raw(&mut flat));
        flat
    }

    fn to_raw(&self, flat: &mut Vec<raw::Field>) {
        let children = self.data_type.children();
        flat.push(raw::Field {
            name: self.name.clone(),
            type_name: self.data_type.to_string(),
            required: self.required,
            children: children.len() as u32,
            options: Vec::new(),
        });
        children.iter().for_each(|child| child.to_raw(flat));
    }
}
