//! A workload's `[functions]`.

use std::collections::BTreeMap;

use serac_core::spec::{FunctionKeys, FunctionSpec, function_name, parse_limits};
use serac_core::{Error, Result};
use serac_sql::{ComponentFunction, DeclaredFunctions};

use super::Supplies;

pub(super) fn build(written: &BTreeMap<String, FunctionSpec>, supplies: &Supplies) -> Result<DeclaredFunctions> {
    let mut functions = DeclaredFunctions::new();
    for (name, spec) in written {
        let name = function_name(name)?;
        let function =
            one(&name, spec.keys(), supplies).map_err(|error| error.context(format!("function `{name}`")))?;
        if functions.insert(name.clone(), function).is_some() {
            return Err(Error::invalid(format!("two functions have the name `{name}`, since SQL ignores its case")));
        }
    }
    Ok(functions)
}

fn one(name: &str, keys: FunctionKeys, supplies: &Supplies) -> Result<ComponentFunction> {
    Ok(ComponentFunction {
        component: (supplies.component)(&keys.component)?,
        export: keys.function.unwrap_or(name.into()),
        limits: parse_limits(&keys.limits, supplies.ceilings).map_err(Error::invalid)?,
    })
}
