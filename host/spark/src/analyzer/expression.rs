//! Expressions, other than calls.

use super::Analyzer;
use super::naming::written;
use super::scope::Clause;
use crate::cast::{Cast, check_cast};
use crate::expr::{Expr, Kind};
use crate::functions::{self, Call};
use crate::syntax::ast::{self, Form};
use crate::types::Type;
use crate::value::Value;
use crate::{Error, Result};

/// The operator and the operands of `NOT`, `AND` or `OR`. Spark takes `(x IN (SELECT ...)) = false` for a `NOT` too.
fn as_logic(form: &Form) -> Option<(&'static str, &[ast::Expr])> {
    let Form::Operator(name, operands) = form else { return None };
    match (*name, &operands[..]) {
        ("not" | "and" | "or", _) => Some((name, operands)),
        ("=", [test, truth])
            if matches!((&test.form, &truth.form), (Form::InSubquery(..), Form::Literal(Value::Boolean(false), _))) =>
        {
            Some(("not", &operands[..1]))
        }
        _ => None,
    }
}

impl Analyzer {
    #[recursive::recursive]
    pub(super) fn expression(&mut self, expr: &ast::Expr) -> Result<Expr> {
        match self.written_key(expr) {
            Some(key) => Ok(key),
            None => self.form(&expr.form).map_err(|error| error.at(expr.at)),
        }
    }

    /// In `HAVING`, the key of `GROUP BY` that is written the same.
    fn written_key(&self, expr: &ast::Expr) -> Option<Expr> {
        if self.scope.clause != Clause::Having || self.scope.written_keys.is_empty() {
            return None;
        }
        let text = written(expr).to_lowercase();
        self.scope.written_keys.iter().find(|(own, _)| *own == text).map(|(_, key)| key.clone())
    }

    fn form(&mut self, form: &Form) -> Result<Expr> {
        match form {
            Form::Literal(value, own) => Ok(Expr::literal(value.clone(), own.clone())),
            Form::Typed(own, text) => self.typed(own, text),
            Form::Parameter(value) => Ok(Expr::text(value)),
            // Hive's spelling.
            Form::Name(parts) if matches!(&parts[..], [only] if only.eq_ignore_ascii_case("grouping__id")) => {
                self.grouping(&ast::Call { name: "grouping_id".into(), ..ast::Call::default() })
            }
            Form::Name(parts) => self.name(parts),
            Form::Default => {
                self.name(&["default".into()]).map_err(|_| Error::invalid("DEFAULT must be a column's whole value"))
            }
            Form::Operator("struct", members) => self.structure(members),
            _ if let Some((name, operands)) = as_logic(form) => self.logic(name, operands, false),
            Form::Operator(name, operands) => {
                let operands = self.arguments(operands)?;
                self.call(name, operands)
            }
            Form::Call(call) => self.written_call(call),
            Form::Cast { value, to, is_try } => self.written_cast(value, to, *is_try),
            Form::Case { subject: None, branches } => {
                let branches = self.each(branches)?;
                self.call("when", branches)
            }
            Form::Case { subject: Some(subject), branches } => self.expression(subject)?.bound(|subject| {
                let mut branches = self.each(branches)?;
                for pair in branches.chunks_exact_mut(2) {
                    pair[0] = self.call("=", vec![subject.clone(), pair[0].clone()])?;
                }
                self.call("when", branches)
            }),
            Form::Subscript(value, key) => {
                functions::subscript(self.expression(value)?, self.expression(key)?, &self.environment)
            }
            Form::Path(value, steps) => {
                let arguments = vec![self.expression(value)?];
                functions::json_path(
                    Call { name: "json_path", arguments, environment: &self.environment },
                    steps.clone(),
                )
            }
            Form::Quantified { operator, is_all, value, patterns } => self.expression(value)?.bound(|value| {
                let mut tests = Vec::new();
                for pattern in self.each(patterns)? {
                    // A pattern that is not valid fails, even where another decides the result.
                    if pattern.as_literal().is_some() {
                        self.call(operator, vec![Expr::text(""), pattern.clone()])?.constant()?;
                    }
                    tests.push(self.call(operator, vec![value.clone(), pattern])?);
                }
                Ok(if *is_all { Expr::all(tests) } else { Expr::any(tests) })
            }),
            Form::Aliased(value, _) => self.expression(value),
            Form::Subquery(query) => self.scalar_subquery(query),
            Form::Exists(query) => self.exists(query),
            Form::InSubquery(value, query) => self.in_subquery(value, query, false),
            Form::Star { .. } => Err(Error::invalid("`*` cannot stand here")),
            Form::Lambda(..) => Err(Error::invalid("this function takes no lambda")),
            Form::Named(name, _) => Err(Error::unsupported(format!("naming the argument `{name}` of this function"))),
        }
    }

    /// `is_negated` says whether an odd number of `NOT`s stand around it, which matters to [`Self::in_subquery`].
    #[recursive::recursive]
    fn logic(&mut self, operator: &str, written: &[ast::Expr], is_negated: bool) -> Result<Expr> {
        let is_negated = is_negated != (operator == "not");
        let mut operands = Vec::new();
        for operand in written {
            let value = match (self.written_key(operand), &operand.form) {
                (Some(key), _) => Ok(key),
                (_, form) if let Some((name, inner)) = as_logic(form) => self.logic(name, inner, is_negated),
                (_, Form::InSubquery(value, query)) => self.in_subquery(value, query, is_negated),
                (_, other) => self.form(other),
            };
            operands.push(value.map_err(|error| error.at(operand.at))?);
        }
        self.call(operator, operands)
    }

    pub(super) fn each(&mut self, all: &[ast::Expr]) -> Result<Vec<Expr>> {
        all.iter().map(|expr| self.expression(expr)).collect()
    }

    /// A `*` among them stands for its columns.
    pub(super) fn arguments(&mut self, all: &[ast::Expr]) -> Result<Vec<Expr>> {
        Ok(self.named_arguments(all)?.into_iter().map(|(_, value)| value).collect())
    }

    pub(super) fn named_arguments(&mut self, all: &[ast::Expr]) -> Result<Vec<(Option<String>, Expr)>> {
        let mut arguments = Vec::new();
        for expr in all {
            match &expr.form {
                Form::Star { of, except } => {
                    let columns = self.star(of, except).map_err(|error| error.at(expr.at))?;
                    arguments.extend(columns.into_iter().map(|(output, value)| (Some(output.name.to_string()), value)));
                }
                _ => arguments.push((expr.own_name().map(String::from), self.expression(expr)?)),
            }
        }
        Ok(arguments)
    }

    pub(super) fn structure(&mut self, members: &[ast::Expr]) -> Result<Expr> {
        let named = |(index, (name, value)): (usize, (Option<String>, Expr))| {
            (name.unwrap_or(format!("col{}", index + 1)), value)
        };
        Ok(functions::structure(self.named_arguments(members)?.into_iter().enumerate().map(named).collect()))
    }

    fn written_cast(&mut self, value: &ast::Expr, to: &Type, is_try: bool) -> Result<Expr> {
        let value = self.expression(value)?;
        self.explicit_cast(&value, to, is_try)
    }

    pub(super) fn explicit_cast(&self, value: &Expr, to: &Type, is_try: bool) -> Result<Expr> {
        check_cast(value.data_type(), to)?;
        let cast = Cast { is_try, ..self.environment.cast() };
        // Beside a decimal, a number that is cast has all the digits of its type, and a literal only its own.
        if to.is_integral() && value.data_type() == to && value.as_literal().is_some() {
            return Ok(Expr::new(Kind::Cast(cast), vec![value.clone()], to.clone()));
        }
        let special = value.as_literal().and_then(|text| self.special_time(text.text(), to));
        Ok(special.unwrap_or_else(|| value.converted(to, cast)))
    }

    /// As in `DATE 'yesterday'`.
    fn special_time(&self, text: &str, to: &Type) -> Option<Expr> {
        let zone = self.environment.zone;
        let today = || zone.date_of(self.environment.clock.read());
        let value = match text.trim().to_ascii_lowercase().as_str() {
            _ if !to.is_date_or_timestamp() => return None,
            "epoch" => Expr::literal(0i64, to.clone()),
            "now" => Expr::literal(self.environment.clock.read(), Type::Timestamp),
            "today" => Expr::literal(today(), Type::Date),
            "tomorrow" => Expr::literal(today() + 1, Type::Date),
            "yesterday" => Expr::literal(today() - 1, Type::Date),
            _ => return None,
        };
        Some(value.cast(to, zone))
    }

    fn typed(&self, own: &Type, text: &str) -> Result<Expr> {
        let value = self.environment.cast().flat(&Value::from(text), &Type::String, own)?.map(|value| value.owned());
        let literal = value.map(|value| Expr::literal(value, own.clone()));
        literal.or_else(|| self.special_time(text, own)).ok_or_else(|| Error::invalid(format!("'{text}' is no {own}")))
    }
}
