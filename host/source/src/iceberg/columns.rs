use std::collections::HashMap;

use serac_core::names::Case;
use serac_lake::spec::{NestedField, NestedFieldRef, Type};
use serac_lake::types::with_children;
use serac_spark::Result;

/// The fields as a query sees them: optional, so that any two of like type can be mixed.
pub fn optional(fields: &[NestedFieldRef], case: Case) -> Result<Vec<NestedFieldRef>> {
    check_distinct(fields, case)?;
    fields.iter().map(|field| Ok(optional_field(field, case)?.into())).collect()
}

fn optional_field(field: &NestedField, case: Case) -> serac_core::Result<NestedField> {
    if let Type::Struct(members) = &*field.field_type {
        check_distinct(members.fields(), case)?;
    }
    let relaxed = with_children(field, |child| optional_field(child, case))?;
    Ok(NestedField { required: false, ..relaxed })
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
