//! Values that a statement needs before it runs.

use arrow::array::ArrayRef;
use arrow::datatypes::Field;
use chrono::{DateTime, Utc};

use super::Analyzer;
use crate::cast::{Cast, check_cast};
use crate::syntax::ast;
use crate::types::Type;
use crate::value::Value;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Constant {
    pub value: Value<'static>,
    pub data_type: Type,
    cast: Cast,
}

impl Constant {
    pub fn cast(&self, to: &Type) -> Result<Self> {
        check_cast(&self.data_type, to)?;
        let value = self.cast.value(&self.value, &self.data_type, to)?.owned();
        Ok(Self { value, data_type: to.clone(), cast: self.cast })
    }

    /// As `CAST(... AS STRING)` gives it.
    pub fn text(&self) -> Result<String> {
        Ok(self.cast(&Type::String)?.value.text().into())
    }

    pub fn integer(&self) -> Result<i64> {
        Ok(self.cast(&Type::BigInt)?.value.integer())
    }

    pub fn time(&self) -> Result<DateTime<Utc>> {
        let micros = self.cast(&Type::Timestamp)?.value.integer();
        DateTime::from_timestamp_micros(micros).ok_or_else(|| Error::invalid("the time is out of range"))
    }

    /// Of a map.
    pub fn entries(&self) -> impl Iterator<Item = [Self; 2]> {
        let part = |value: &Value<'static>, data_type| Self { value: value.clone(), data_type, cast: self.cast };
        self.value
            .entries()
            .iter()
            .map(move |(key, value)| [part(key, self.data_type.key()), part(value, self.data_type.element())])
    }

    /// An array of one.
    pub fn to_array(&self) -> Result<ArrayRef> {
        self.value.to_array(&self.data_type)
    }

    pub fn field(&self) -> Field {
        self.data_type.field("")
    }
}

impl Analyzer {
    /// The value of an expression that reads no column.
    pub fn constant(&mut self, written: &ast::Expr) -> Result<Constant> {
        let value = self.scoped(|analyzer| analyzer.expression(written))?;
        if !value.columns().is_empty() {
            return Err(Error::invalid("this must be a constant").at(written.at));
        }
        let computed = value.constant().map_err(|error| error.at(written.at))?;
        Ok(Constant { value: computed, data_type: value.data_type().clone(), cast: self.environment.cast() })
    }

    /// The same, where NULL is no answer.
    pub fn argument(&mut self, written: &ast::Expr) -> Result<Constant> {
        let constant = self.constant(written)?;
        if constant.value.is_null() {
            Err(Error::invalid("this argument cannot be NULL").at(written.at))
        } else {
            Ok(constant)
        }
    }

    /// A number of rows.
    pub(super) fn count(&mut self, written: &ast::Expr) -> Result<usize> {
        let constant = self.argument(written)?;
        let is_whole = constant.data_type == Type::Int || matches!(written.form, ast::Form::Parameter(_));
        let count =
            is_whole.then(|| constant.integer()).transpose()?.filter(|count| (0..=i32::MAX.into()).contains(count));
        count
            .map(|count| count as usize)
            .ok_or_else(|| Error::invalid("this must be an INT that is not negative").at(written.at))
    }
}
