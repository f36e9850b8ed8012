//! The parts of a file's description that the `iceberg` crate cannot serialize. Nothing is stored in this form.

pub(super) mod status {
    use iceberg::spec::ManifestStatus;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(status: &ManifestStatus, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_i32(*status as i32)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ManifestStatus, D::Error> {
        i32::deserialize(deserializer)?.try_into().map_err(D::Error::custom)
    }
}

pub(super) mod partition {
    use iceberg::spec::PrimitiveLiteral;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::entry::Partition;

    /// Floats go by their bits, since JSON has no NaN.
    #[derive(Deserialize, Serialize)]
    enum Value {
        Boolean(bool),
        Int(i32),
        Long(i64),
        Float(u32),
        Double(u64),
        String(String),
        Binary(Vec<u8>),
        Int128(i128),
        UInt128(u128),
        AboveMax,
        BelowMin,
    }

    pub fn serialize<S: Serializer>(partition: &Partition, serializer: S) -> Result<S::Ok, S::Error> {
        let value = |literal| match literal {
            PrimitiveLiteral::Boolean(value) => Value::Boolean(value),
            PrimitiveLiteral::Int(value) => Value::Int(value),
            PrimitiveLiteral::Long(value) => Value::Long(value),
            PrimitiveLiteral::Float(value) => Value::Float(value.0.to_bits()),
            PrimitiveLiteral::Double(value) => Value::Double(value.0.to_bits()),
            PrimitiveLiteral::String(value) => Value::String(value),
            PrimitiveLiteral::Binary(value) => Value::Binary(value),
            PrimitiveLiteral::Int128(value) => Value::Int128(value),
            PrimitiveLiteral::UInt128(value) => Value::UInt128(value),
            PrimitiveLiteral::AboveMax => Value::AboveMax,
            PrimitiveLiteral::BelowMin => Value::BelowMin,
        };
        serializer.collect_seq(partition.iter().map(|literal| literal.clone().map(value)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Partition, D::Error> {
        let literal = |value| match value {
            Value::Boolean(value) => PrimitiveLiteral::Boolean(value),
            Value::Int(value) => PrimitiveLiteral::Int(value),
            Value::Long(value) => PrimitiveLiteral::Long(value),
            Value::Float(bits) => PrimitiveLiteral::Float(f32::from_bits(bits).into()),
            Value::Double(bits) => PrimitiveLiteral::Double(f64::from_bits(bits).into()),
            Value::String(value) => PrimitiveLiteral::String(value),
            Value::Binary(value) => PrimitiveLiteral::Binary(value),
            Value::Int128(value) => PrimitiveLiteral::Int128(value),
            Value::UInt128(value) => PrimitiveLiteral::UInt128(value),
            Value::AboveMax => PrimitiveLiteral::AboveMax,
            Value::BelowMin => PrimitiveLiteral::BelowMin,
        };
        Ok(Vec::<Option<Value>>::deserialize(deserializer)?.into_iter().map(|value| value.map(literal)).collect())
    }
}
