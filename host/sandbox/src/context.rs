use arrow::datatypes::{Field, Schema, SchemaRef};

use crate::columns::{children, field_type_name, wire_length};
use crate::{Error, Result, wire};

/// What every instance of a run is told when it opens.
#[derive(Clone, Debug)]
pub struct TaskContext {
    pub source: SchemaRef,
    pub target: SchemaRef,
    /// Pairs of source and target column numbers. Empty for a transform.
    pub keys: Vec<(usize, usize)>,
    /// A JSON object.
    pub config: String,
    pub run_id: String,
    pub run_timestamp_micros: i64,
    pub case_sensitive: bool,
    /// Whether the source is a change feed.
    pub reads_changes: bool,
}

impl TaskContext {
    pub(crate) fn encode(&self) -> Result<wire::Context> {
        let options = [("case-sensitive", "true", self.case_sensitive), ("reads", "changes", self.reads_changes)];
        Ok(wire::Context {
            source: encode_schema(&self.source)?,
            target: encode_schema(&self.target)?,
            keys: self.keys.iter().map(|&key| self.encode_key(key)).collect::<Result<_>>()?,
            config: self.config.clone(),
            run_id: self.run_id.clone(),
            run_timestamp: self.run_timestamp_micros,
            options: options
                .iter()
                .filter(|(.., set)| *set)
                .map(|&(key, value, _)| (key.into(), value.into()))
                .collect(),
        })
    }

    fn encode_key(&self, (source, target): (usize, usize)) -> Result<(u32, u32)> {
        if source >= self.source.fields().len() || target >= self.target.fields().len() {
            return Err(Error::host(format!("the key ({source}, {target}) names a column that does not exist")));
        }
        Ok((wire_length(source)?, wire_length(target)?))
    }
}

fn encode_schema(schema: &Schema) -> Result<Vec<wire::Field>> {
    let mut flat = Vec::new();
    schema.fields().iter().try_for_each(|field| encode_field(field, &mut flat))?;
    Ok(flat)
}

fn encode_field(field: &Field, flat: &mut Vec<wire::Field>) -> Result<()> {
    let children = children(field.data_type());
    flat.push(wire::Field {
        name: field.name().clone(),
        type_name: field_type_name(field).unwrap_or_else(|| "unknown".into()),
        required: !field.is_nullable(),
        children: wire_length(children.len())?,
        options: Vec::new(),
    });
    children.iter().try_for_each(|child| encode_field(child, flat))
}
