//! The arguments of a procedure, by name or by position.

use std::collections::HashMap;
use std::str::FromStr;

use chrono::{DateTime, Utc};
use serac_core::names::suggestion;
use serac_spark::ast::Expr;
use serac_spark::{Constant, Error, Result, Type};

use crate::binder::Binder;
use crate::scope::Scope;

pub(super) struct Arguments(HashMap<&'static str, Constant>);

impl Arguments {
    pub fn new(scope: &Scope, parameters: &[&'static str], given: Vec<(Option<String>, Expr)>) -> Result<Self> {
        let mut values = HashMap::new();
        for (index, (name, value)) in given.into_iter().enumerate() {
            let found = match &name {
                Some(name) => parameters.iter().find(|known| known.eq_ignore_ascii_case(name)),
                None => parameters.get(index),
            };
            let unknown = || {
                let what = name
                    .as_ref()
                    .map_or(format!("argument number {}", index + 1), |name| format!("the argument `{name}`"));
                Error::unsupported(what).advise(format!("the procedure takes `{}`", parameters.join("`, `")))
            };
            let parameter = *found.ok_or_else(unknown)?;
            let value = Binder::new(scope)
                .analyzer
                .argument(&value)
                .map_err(|error| error.context(format!("`{parameter}`")))?;
            if values.insert(parameter, value).is_some() {
                return Err(Error::invalid(format!("`{parameter}` is given twice")));
            }
        }
        Ok(Self(values))
    }

    pub fn required<T: FromStr>(&self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| Error::invalid(format!("the procedure needs the argument `{name}`")))
    }

    pub fn optional<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        self.0.get(name).map(|value| parsed(name, &value.text()?)).transpose()
    }

    pub fn time(&self, name: &str) -> Result<Option<DateTime<Utc>>> {
        match self.0.get(name) {
            Some(value) if value.data_type.is_numeric() => Err(Error::invalid(format!("`{name}` must be a timestamp"))),
            value => value.map(Constant::time).transpose().map_err(|error| error.context(format!("`{name}`"))),
        }
    }

    /// The entries of a map, which may have only these keys.
    pub fn options(&self, name: &str, keys: &[&'static str]) -> Result<Self> {
        let mut options = HashMap::new();
        for (key, value) in self.entries(name)? {
            let known = keys.iter().find(|known| **known == key);
            let known = known.ok_or_else(|| {
                Error::invalid(format!("the option `{key}` is not supported{}", suggestion(&key, keys)))
            })?;
            options.insert(*known, value);
        }
        Ok(Self(options))
    }

    /// Those of a map. One that is not given has none.
    pub fn entries(&self, name: &str) -> Result<Vec<(String, Constant)>> {
        let Some(map) = self.0.get(name) else { return Ok(Vec::new()) };
        if !matches!(map.data_type, Type::Map(..)) {
            return Err(Error::invalid(format!("`{name}` must be a map, as in map('key', 'value')")));
        }
        map.entries().map(|[key, value]| Ok((key.text()?, value))).collect()
    }
}

fn parsed<T: FromStr>(name: &str, text: &str) -> Result<T> {
    text.parse().map_err(|_| Error::invalid(format!("`{text}` is not valid for `{name}`")))
}
