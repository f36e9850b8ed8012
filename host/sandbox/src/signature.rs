//! The functions that a component declares.

use std::collections::HashSet;

use arrow::datatypes::{DataType, Field, FieldRef};

use crate::columns::{MAX_NESTING, arrow_field};
use crate::text::excerpt;
use crate::{Error, Result, wire};

const MAX_FUNCTIONS: usize = 1024;
/// Of one function's parameters and result, nested ones included.
const MAX_FIELDS: usize = 1024;
const MAX_NAME_BYTES: usize = 128;
/// A NULL takes as much as a value, and the host allocates it.
const MAX_FIXED_BYTES: i32 = 1024;

#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    /// In lower case.
    pub name: String,
    /// A row with NULL for one that is not nullable must not be sent.
    pub parameters: Vec<FieldRef>,
    pub returns: FieldRef,
}

pub(crate) fn decode_signatures(written: Vec<wire::Signature>) -> Result<Vec<Signature>> {
    if written.len() > MAX_FUNCTIONS {
        return Err(Error::invalid_output(format!("it declares more than {MAX_FUNCTIONS} functions")));
    }
    let mut names = HashSet::new();
    let decode = |written: wire::Signature| {
        wire::refuse_options(&written.options)?;
        written.parameters.iter().chain(&written.returns).try_for_each(|field| wire::refuse_options(&field.options))?;
        let name = excerpt(&written.name);
        let signature = Signature::decode(written).and_then(|signature| match names.insert(signature.name.clone()) {
            true => Ok(signature),
            false => Err("is declared twice".into()),
        });
        signature.map_err(|problem| Error::invalid_output(format!("its function `{name}` {problem}")))
    };
    written.into_iter().map(decode).collect()
}

type Problem = String;

impl Signature {
    fn decode(written: wire::Signature) -> std::result::Result<Self, Problem> {
        let name = written.name.to_ascii_lowercase();
        let is_plain = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_plain || name.len() > MAX_NAME_BYTES {
            return Err(format!(
                "needs a name of at most {MAX_NAME_BYTES} letters, digits and `_`, with no digit first"
            ));
        }
        if written.parameters.len() + written.returns.len() > MAX_FIELDS {
            return Err(format!("has more than {MAX_FIELDS} fields"));
        }
        let parameters = top_fields(written.parameters)?;
        check_distinct(&parameters)?;
        let [returns] = <[Field; 1]>::try_from(top_fields(written.returns)?)
            .map_err(|all| format!("returns {} fields, and must return one", all.len()))?;
        Ok(Self {
            returns: returns.with_name(&name).into(),
            name,
            parameters: parameters.into_iter().map(FieldRef::from).collect(),
        })
    }
}

fn top_fields(flat: Vec<wire::Field>) -> std::result::Result<Vec<Field>, Problem> {
    let mut flat = flat.into_iter();
    let mut fields = Vec::new();
    while !flat.as_slice().is_empty() {
        fields.push(field(&mut flat, 0)?);
    }
    Ok(fields)
}

fn field(flat: &mut impl Iterator<Item = wire::Field>, depth: usize) -> std::result::Result<Field, Problem> {
    if depth > MAX_NESTING {
        return Err(format!("has a type that is nested more than {MAX_NESTING} deep"));
    }
    let own = flat.next().ok_or("has a field with more children than follow it")?;
    if own.name.len() > MAX_NAME_BYTES || own.name.contains(char::is_control) {
        return Err(format!("has a field whose name has a control character, or more than {MAX_NAME_BYTES} bytes"));
    }
    let mut children = (0..own.children).map(|_| field(flat, depth + 1)).collect::<std::result::Result<Vec<_>, _>>()?;
    match own.type_name.as_str() {
        "struct" => check_distinct(&children)?,
        "map" => children.iter_mut().take(1).for_each(|key| key.set_nullable(false)),
        _ => {}
    }
    let is_usable = |field: &Field| match field.data_type() {
        DataType::Null => false,
        DataType::Decimal128(precision, scale) => scale.unsigned_abs() <= *precision,
        DataType::FixedSizeBinary(width) => *width <= MAX_FIXED_BYTES,
        _ => true,
    };
    let unknown = format!("has a field of the type `{}` with {} children", excerpt(&own.type_name), own.children);
    let field = arrow_field(own.name, &own.type_name, !own.required, children);
    field.filter(is_usable).ok_or(unknown + ", which Serac does not know")
}

fn check_distinct(fields: &[Field]) -> std::result::Result<(), Problem> {
    let mut names = HashSet::new();
    let repeated = fields.iter().map(Field::name).find(|name| !name.is_empty() && !names.insert(name.to_lowercase()));
    repeated.map_or(Ok(()), |name| Err(format!("has two fields named `{name}`")))
}
