//! A column's default, which Iceberg stores as a value.

use chrono::{DateTime, Utc};
use serac_core::ErrorKind;
use serac_lake::from_iceberg;
use serac_lake::spec::{Literal, NestedField, Type as IcebergType};
use serac_lake::types::arrow_field;
use serac_lake::values::{self, DefaultKind};
use serac_spark::{Analyzer, Assignment, Cast, Error, Expr, Reader, Result, Type, ast};

use crate::scope::Scope;

/// What `DEFAULT written` gives a field.
pub fn stored(scope: &Scope, field: &NestedField, written: &ast::Expr) -> Result<Option<Literal>> {
    let value_at = |now: DateTime<Utc>| {
        let value = Analyzer::new(&scope.settings, now).value(written, &[])?;
        let constant = value.is_constant().then(|| value.constant()).transpose()?;
        Ok::<_, Error>(constant.map(|constant| (constant, value.data_type().clone())))
    };
    // One that follows the clock differs at another time.
    let at_another_time = value_at(DateTime::UNIX_EPOCH).map_err(|error| match error.kind {
        ErrorKind::Unsupported => error.context("a DEFAULT, which can call only built-in functions"),
        _ => error,
    })?;
    let Some((value, data_type)) = value_at(scope.now)?.filter(|own| Some(own) == at_another_time.as_ref()) else {
        return Err(Error::unsupported("a DEFAULT that is not a constant").at(written.at));
    };
    if value.is_null() {
        return Ok(None);
    }
    if !field.field_type.is_primitive() {
        return Err(Error::unsupported("a DEFAULT for a struct, an array or a map").at(written.at));
    }
    let assignment = Assignment { cast: Cast::in_zone(scope.zone), ..scope.assignment(false) };
    let values = assignment.apply(&value.to_array(&data_type)?, &data_type.field(""), &arrow_field(field)?)?;
    let literal = values::from_array(&values)?.pop().flatten().map(Literal::Primitive);
    let is_finite = !data_type.is_floating() || value.float().is_finite();
    match (literal, Type::of(&arrow_field(field)?)?) {
        _ if !is_finite => Err(Error::unsupported("a DEFAULT that is NaN or infinite").at(written.at)),
        (_, Type::Uuid) => {
            let bytes = Reader::new(&values)?.get(0).bytes().try_into().map(u128::from_be_bytes);
            Ok(bytes.ok().map(|number| Literal::Primitive(serac_lake::spec::PrimitiveLiteral::UInt128(number))))
        }
        (literal, _) => Ok(literal),
    }
}

/// What the word `DEFAULT` stands for in a write.
pub fn value(field: &NestedField) -> Result<Expr> {
    let values = values::repeated(field.write_default.as_ref(), field, 1, DefaultKind::Write)?;
    Ok(Expr::literal(Reader::new(&values)?.get(0).owned(), Type::of(&arrow_field(field)?)?))
}

/// The field in a wider type, in which its defaults are stored too.
pub fn retyped(field: &NestedField, wider: Box<IcebergType>) -> Result<NestedField> {
    let widened = |default: &Option<Literal>| match default.clone() {
        Some(value) => Literal::try_from_json(value.try_into_json(&field.field_type)?, &wider),
        None => Ok(None),
    };
    Ok(NestedField {
        initial_default: widened(&field.initial_default).map_err(from_iceberg)?,
        write_default: widened(&field.write_default).map_err(from_iceberg)?,
        field_type: wider,
        ..field.clone()
    })
}
