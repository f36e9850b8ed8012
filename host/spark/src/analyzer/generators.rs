//! Functions that give rows. Each is some array, with a row for each of its elements.

use super::Analyzer;
use super::calls::in_order;
use crate::expr::{Column, Expr};
use crate::functions::{self, Call};
use crate::plan::Generator;
use crate::syntax::ast::{self, Form};
use crate::types::Type;
use crate::types::coercion::{Widening, common_of};
use crate::{Error, Result};

pub(super) const NAMES: &str = "explode explode_outer posexplode posexplode_outer inline inline_outer json_tuple stack";

pub(super) fn exists(name: &str) -> bool {
    NAMES.split(' ').any(|own| own == name)
}

/// The call, if the expression is no more than that of a generator.
pub(super) fn as_generator(value: &ast::Expr) -> Option<&ast::Call> {
    let Form::Call(call) = &value.form else { return None };
    (exists(&call.name) && call.over.is_none() && call.filter.is_none() && !call.is_distinct).then_some(call)
}

impl Analyzer {
    /// Its columns have the `aliases`, or with none their usual names.
    pub(super) fn generator(
        &mut self,
        name: &str,
        written: &[ast::Expr],
        aliases: &[String],
    ) -> Result<(Generator, Vec<Column>)> {
        let base = name.trim_end_matches("_outer");
        let (array, spreads) = match base {
            "stack" => (self.stack(written)?, true),
            "json_tuple" => {
                let arguments = self.arguments(written)?;
                (functions::json_members(Call { name: "json_tuple", arguments, environment: &self.environment })?, true)
            }
            _ => {
                let given = in_order(name, &[if base == "inline" { "input" } else { "collection" }], written)?;
                let value =
                    self.expression(given[0].ok_or_else(|| Error::invalid(format!("`{name}` needs an argument")))?)?;
                match (base, value.data_type()) {
                    ("inline", Type::Array(element)) if matches!(**element, Type::Struct(_)) => (value, true),
                    ("explode" | "posexplode", Type::Array(_)) => (value, false),
                    ("explode" | "posexplode", Type::Map(..)) => (self.call("map_entries", vec![value])?, true),
                    (_, other) => return Err(Error::invalid(format!("`{name}` cannot take a value of type {other}"))),
                }
            }
        };
        let element = array.data_type().element();
        let has_position = base == "posexplode";
        let mut columns = Vec::from_iter(has_position.then(|| ("pos".to_string(), Type::Int)));
        match spreads {
            true => {
                columns.extend(element.members().iter().map(|member| (member.name.clone(), member.data_type.clone())))
            }
            false => columns.push(("col".into(), element)),
        }
        if !aliases.is_empty() && aliases.len() != columns.len() {
            return Err(Error::invalid(format!(
                "`{name}` gives {} columns, and {} are named",
                columns.len(),
                aliases.len()
            )));
        }
        let column = |(index, (own, data_type)): (usize, (String, Type))| {
            Column::new(aliases.get(index).unwrap_or(&own), data_type)
        };
        Ok((
            Generator { array, has_position, spreads, is_outer: base != name },
            columns.into_iter().enumerate().map(column).collect(),
        ))
    }

    fn stack(&mut self, written: &[ast::Expr]) -> Result<Expr> {
        let unfit = |problem: &str| Error::invalid(format!("`stack` {problem}"));
        let (count, values) =
            written.split_first().filter(|(_, values)| !values.is_empty()).ok_or_else(|| unfit("needs values"))?;
        let rows = Some(self.count(count)?)
            .filter(|rows| (1..=100_000).contains(rows))
            .ok_or_else(|| unfit("needs a number of rows"))?;
        let values = self.arguments(values)?;
        let width = values.len().div_ceil(rows);
        let mut types = Vec::new();
        for column in 0..width {
            let own =
                || values.iter().skip(column).step_by(width).map(Expr::data_type).filter(|own| **own != Type::Null);
            let shared = common_of(own(), Widening::Tightest).filter(|shared| own().all(|one| one == shared));
            types.push(shared.ok_or_else(|| unfit("needs the values of each column to have one type"))?);
        }
        let cell = |row: usize, column: usize| {
            let value = values.get(row * width + column).cloned().unwrap_or(Expr::null(Type::Null));
            (format!("col{column}"), value.converted(&types[column], self.environment.cast()))
        };
        self.call(
            "array",
            (0..rows).map(|row| functions::structure((0..width).map(|column| cell(row, column)).collect())).collect(),
        )
    }
}
