//! A workload's variables. `${name}` stands in names, locations and addresses. SQL gets them as `:name`, never as text.

use std::collections::{BTreeMap, BTreeSet};

use super::{Spec, TaskSpec, toml_to_text};
use crate::names::suggestion;
use crate::{Error, Hint, Result};

const ENVIRONMENT_PREFIX: &str = "SERAC_VAR_";
const SECRET_PREFIX: &str = "SERAC_SECRET_";
const SECRET_NAME_BYTES: usize = 63;

/// Values from outside the workload. They come before its `[vars]`.
#[derive(Clone, Debug, Default)]
pub struct GivenValues {
    /// Each must be one that the workload has.
    pub named: BTreeMap<String, String>,
    /// Only the variables with Serac's prefixes are read, so a workload cannot reach any other.
    pub environment: Vec<(String, String)>,
}

impl GivenValues {
    fn in_environment(&self, prefix: &str, name: &str) -> Option<&String> {
        let is_it = |key: &str| key.strip_prefix(prefix).is_some_and(|own| own.eq_ignore_ascii_case(name));
        self.environment.iter().find(|(key, _)| is_it(key)).map(|(_, value)| value)
    }

    /// A platform often sets a variable that it has no value for to nothing, so that counts as none.
    pub fn secret(&self, name: &str) -> Option<String> {
        self.in_environment(SECRET_PREFIX, &name.replace('-', "_")).filter(|value| !value.is_empty()).cloned()
    }
}

struct Resolver<'a> {
    given: &'a GivenValues,
    defaults: BTreeMap<String, String>,
    used: BTreeMap<String, String>,
}

impl Resolver<'_> {
    fn value(&mut self, name: &str) -> Option<String> {
        let in_environment = self.given.in_environment(ENVIRONMENT_PREFIX, name);
        let value = self.given.named.get(name).or(in_environment).or(self.defaults.get(name))?;
        self.used.insert(name.into(), value.clone());
        Some(value.clone())
    }

    fn expand(&mut self, text: &mut String) -> Result<()> {
        let mut expanded = String::new();
        let mut rest = text.as_str();
        while let Some((before, after)) = rest.split_once("${") {
            expanded += before;
            if before.ends_with('$') {
                expanded.push('{');
                rest = after;
                continue;
            }
            let name = leading_name(after);
            let unclosed = || Error::invalid("`${` needs a variable's name and `}`; for the text itself, write `$${`");
            rest = after[name.len()..].strip_prefix('}').filter(|_| !name.is_empty()).ok_or_else(unclosed)?;
            expanded += &self.value(name).ok_or_else(|| missing(name))?;
        }
        *text = expanded + rest;
        Ok(())
    }
}

fn missing(name: &str) -> Error {
    Error::invalid(format!("the variable `{name}` has no value")).with_hint(Hint::SetVariable)
}

/// What is no name may be the secret itself, so it is not quoted.
pub fn missing_secret(name: &str) -> Error {
    if name.len() > SECRET_NAME_BYTES || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Error::invalid("`{ secret = ... }` takes the name of a secret, and not its value");
    }
    Error::invalid(format!("the secret `{name}` has no value")).with_hint(Hint::SetSecret)
}

fn leading_name(text: &str) -> &str {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or_default()
}

impl Spec {
    /// Puts each variable's value in its places. SQL from files must have been read by then.
    pub fn resolve(mut self, given: &GivenValues) -> Result<Self> {
        let mut resolver = self.resolver(given)?;
        resolver.expand(&mut self.name).map_err(|error| error.context("`name`"))?;
        [&mut self.id, &mut self.compute].into_iter().flatten().try_for_each(|text| resolver.expand(text))?;
        for (name, function) in &mut self.functions {
            resolver.expand(function.component_mut()).map_err(|error| error.context(format!("function `{name}`")))?;
        }
        for task in &mut self.task {
            let expanded = task.names_and_places().into_iter().try_for_each(|text| resolver.expand(text));
            expanded.map_err(|error| error.context(format!("task `{}`", task.name)))?;
            // The parser says which of these are parameters, and misses those that have no value.
            let written = serde_json::to_string(task).map_err(Error::internal)?;
            written.split(':').skip(1).for_each(|after| _ = resolver.value(leading_name(after)));
        }
        let known: BTreeSet<_> = resolver.defaults.keys().chain(resolver.used.keys()).collect();
        if let Some(name) = given.named.keys().find(|name| !known.contains(name)) {
            return Err(Error::invalid(format!("the workload has no variable `{name}`{}", suggestion(name, known))));
        }
        self.values.extend(resolver.used);
        Ok(self)
    }

    /// Where each task's `sql_file` is, if it has one.
    pub fn sql_files(&mut self, given: &GivenValues) -> Result<Vec<Option<String>>> {
        let mut resolver = self.resolver(given)?;
        let mut files: Vec<_> = self.task.iter().map(|task| task.sql_file.clone()).collect();
        files.iter_mut().flatten().try_for_each(|file| resolver.expand(file))?;
        // A variable that only these use is still the workload's.
        self.vars.extend(resolver.used.into_iter().map(|(name, value)| (name, value.into())));
        Ok(files)
    }

    fn resolver<'a>(&self, given: &'a GivenValues) -> Result<Resolver<'a>> {
        let default = |(name, value): (&String, &toml::Value)| {
            Ok((name.clone(), toml_to_text(value).map_err(|error| error.context(format!("`vars.{name}`")))?))
        };
        Ok(Resolver { given, defaults: self.vars.iter().map(default).collect::<Result<_>>()?, used: BTreeMap::new() })
    }
}

impl TaskSpec {
    fn names_and_places(&mut self) -> Vec<&mut String> {
        let own = [
            &mut self.id,
            &mut self.catalog,
            &mut self.namespace,
            &mut self.target,
            &mut self.rejects,
            &mut self.component,
        ];
        let tracked = self.track.iter_mut().flat_map(|track| {
            [
                &mut track.table,
                &mut track.files,
                &mut track.delta,
                &mut track.postgres,
                &mut track.branch,
                &mut track.slot,
                &mut track.keep_in,
            ]
        });
        let properties = self.properties.iter_mut().flatten().filter_map(|(_, value)| match value {
            toml::Value::String(text) => Some(text),
            _ => None,
        });
        own.into_iter().chain(tracked).flatten().chain(properties).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn namespace(written: &str, given: &GivenValues) -> Result<String> {
        let text = format!("name = 'w'\nvars = {{ a = 'own', n = 7 }}\n[[task]]\nname = 't'\nnamespace = '{written}'");
        Ok(Spec::from_toml(&text)?.resolve(given)?.task.remove(0).namespace.unwrap())
    }

    #[test]
    fn a_flag_comes_before_the_environment_and_that_before_the_file() {
        let mut given = GivenValues::default();
        assert_eq!(namespace("${a}_${n}", &given).unwrap(), "own_7");
        given.environment = vec![("SERAC_VAR_A".into(), "outer".into()), ("n".into(), "8".into())];
        assert_eq!(namespace("${a}_${n}", &given).unwrap(), "outer_7");
        given.named.insert("a".into(), "${n}".into());
        assert_eq!(namespace("${a} $${a} $a", &given).unwrap(), "${n} ${a} $a");
    }

    #[test]
    fn a_missing_variable_and_a_needless_one_are_errors() {
        let mut given = GivenValues::default();
        assert!(namespace("${b}", &given).unwrap_err().message.contains("`b` has no value"));
        assert!(namespace("${a", &given).unwrap_err().message.contains("needs a variable's name"));
        given.named.insert("aa".into(), "x".into());
        assert!(namespace("${a}", &given).unwrap_err().message.contains("no variable `aa`. Did you mean `a`?"));
    }
}
