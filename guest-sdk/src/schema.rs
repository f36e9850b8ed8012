use std::fmt;

use crate::{Error, Field, Result, Type, raw};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Source,
    Target,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Source => "source",
            Self::Target => "target",
        })
    }
}

/// A top-level field of the source or of the target. It knows which.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub(crate) side: Side,
    pub(crate) number: u32,
    field: Field,
}

impl Column {
    pub fn field(&self) -> &Field {
        &self.field
    }

    pub fn name(&self) -> &str {
        self.field.name()
    }

    pub fn data_type(&self) -> &Type {
        self.field.data_type()
    }
}

/// The columns of the source or of the target.
#[derive(Clone, Debug)]
pub struct Schema {
    side: Side,
    columns: Vec<Column>,
    case_sensitive: bool,
}

impl Schema {
    pub(crate) fn from_raw(side: Side, flat: Vec<raw::Field>, case_sensitive: bool) -> Result<Self> {
        let mut flat = flat.into_iter();
        let mut columns = Vec::new();
        while flat.len() > 0 {
            columns.push(Column { side, number: columns.len() as u32, field: Field::from_raw(&mut flat)? });
        }
        Ok(Self { side, columns, case_sensitive })
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Like [`find`](Self::find), but a missing column is an error that lists those there are.
    pub fn column(&self, name: &str) -> Result<&Column> {
        self.find(name)?.ok_or_else(|| {
            let names: Vec<_> = self.columns.iter().map(Column::name).collect();
            Error::new(format!("the {} has no column `{name}`; its columns are: {}", self.side, names.join(", ")))
        })
    }

    /// Letter case counts only if the task sets `case_sensitive`. A name that fits two columns is an error.
    pub fn find(&self, name: &str) -> Result<Option<&Column>> {
        let mut matches = self.columns.iter().filter(|column| self.same_name(column.name(), name));
        match (matches.next(), matches.next()) {
            (Some(first), Some(second)) => Err(Error::new(format!(
                "`{name}` could mean the {} column `{}` or `{}`; rename one, or set case_sensitive = true",
                self.side,
                first.name(),
                second.name()
            ))),
            (found, _) => Ok(found),
        }
    }

    fn same_name(&self, left: &str, right: &str) -> bool {
        if self.case_sensitive {
            left == right
        } else if left.is_ascii() && right.is_ascii() {
            left.eq_ignore_ascii_case(right)
        } else {
            left.chars().flat_map(char::to_lowercase).eq(right.chars().flat_map(char::to_lowercase))
        }
    }
}
