use std::collections::HashMap;

use serac_lake::ErrorKind;
use serac_lake::names::Case;
use serac_lake::spec::{NestedField, NestedFieldRef, Type};
use serac_lake::types::with_children;

use crate::Result;

/// One spelling for all names that differ only in case: the first that was met.
#[derive(Debug)]
pub struct Spelling {
    case: Case,
    by_lower_case: HashMap<String, String>,
}

impl Spelling {
    pub fn new(case: Case) -> Self {
        Self { case, by_lower_case: HashMap::new() }
    }

    pub fn spell(&mut self, name: &str) -> String {
        match self.case {
            Case::Sensitive => name.to_string(),
            Case::Insensitive => {
                self.by_lower_case.entry(name.to_lowercase()).or_insert_with(|| name.to_string()).clone()
            }
        }
    }

    /// The fields as a query sees them: respelt, and optional, so that any two of like type can be mixed.
    pub fn fields(&mut self, fields: &[NestedFieldRef]) -> Result<Vec<NestedFieldRef>> {
        self.check_distinct(fields)?;
        fields.iter().map(|field| Ok(self.field(field, true)?.into())).collect()
    }

    fn field(&mut self, field: &NestedField, is_named: bool) -> serac_lake::Result<NestedField> {
        if let Type::Struct(members) = &*field.field_type {
            self.check_distinct(members.fields())?;
        }
        let name = if is_named { self.spell(&field.name) } else { field.name.clone() };
        let relaxed = with_children(field, |child| self.field(child, field.field_type.is_struct()))?;
        Ok(NestedField { name, required: false, ..relaxed })
    }

    fn check_distinct(&self, fields: &[NestedFieldRef]) -> serac_lake::Result<()> {
        let mut seen = HashMap::new();
        for field in fields.iter().filter(|_| self.case == Case::Insensitive) {
            if let Some(other) = seen.insert(field.name.to_lowercase(), &field.name) {
                return Err(ErrorKind::InvalidInput.error(match *other == field.name {
                    true => format!("the column name `{other}` is reserved here; rename the column"),
                    false => format!(
                        "`{other}` and `{}` differ only in case; SET spark.sql.caseSensitive = true",
                        field.name
                    ),
                }));
            }
        }
        Ok(())
    }
}
