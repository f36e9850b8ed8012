use std::collections::HashMap;

use serac_core::names::Case;
use serac_lake::spec::{NestedField, NestedFieldRef, Type};
use serac_lake::types::with_children;
use serac_spark::{Result, Spelling};

/// The fields as a query sees them: respelt, and optional, so that any two of like type can be mixed.
pub fn respelt(fields: &[NestedFieldRef], spelling: &mut Spelling) -> Result<Vec<NestedFieldRef>> {
    check_distinct(fields, spelling.case())?;
    fields.iter().map(|field| Ok(respelt_field(field, true, spelling)?.into())).collect()
}

fn respelt_field(field: &NestedField, is_named: bool, spelling: &mut Spelling) -> serac_core::Result<NestedField> {
    if let Type::Struct(members) = &*field.field_type {
        check_distinct(members.fields(), spelling.case())?;
    }
    let name = if is_named { spelling.spell(&field.name) } else { field.name.clone() };
    let relaxed = with_children(field, |child| respelt_field(child, field.field_type.is_struct(), spelling))?;
    Ok(NestedField { name, required: false, ..relaxed })
}

fn check_distinct(fields: &[NestedFieldRef], case: Case) -> serac_core::Result<()> {
    let mut seen = HashMap::new();
    for field in fields.iter().filter(|_| case == Case::Insensitive) {
        if let Some(other) = seen.insert(field.name.to_lowercase(), &field.name) {
            return Err(serac_core::Error::invalid(match *other == field.name {
                true => format!("the column name `{other}` is reserved here; rename the column"),
                false => {
                    format!("`{other}` and `{}` differ only in case; SET spark.sql.caseSensitive = true", field.name)
                }
            }));
        }
    }
    Ok(())
}
