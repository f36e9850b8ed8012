//! SQL functions that components compute.

mod instances;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serac_core::names::suggestion;
use serac_core::spec::Limits;
use serac_core::{ErrorKind, lock};
use serac_merge::{Context, Written};
use serac_sandbox::{Component, Sandbox};
use serac_spark::{Error, External, Result};
use serde::{Deserialize, Serialize};

use self::instances::Instances;

const SUMMARY_PREFIX: &str = "serac.function.";

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ComponentFunction<C = Component> {
    pub component: C,
    /// What the component calls it.
    pub export: String,
    pub limits: Limits,
}

/// By their names in lower case. A stored function's has its catalog and namespace too.
pub type DeclaredFunctions = BTreeMap<String, ComponentFunction>;

/// Those of one statement or one run of a task, which thus sees one version of each.
#[derive(Debug, Default)]
pub(crate) struct Functions {
    pub declared: DeclaredFunctions,
    used: Mutex<DeclaredFunctions>,
    opened: tokio::sync::Mutex<Vec<Arc<Instances>>>,
}

impl Functions {
    pub fn new(declared: DeclaredFunctions) -> Self {
        Self { declared, ..Self::default() }
    }

    /// Those that its statements have named so far.
    pub fn used(&self) -> DeclaredFunctions {
        lock(&self.used).clone()
    }

    /// Records in a commit which code computed its rows.
    pub fn add_digests(&self, written: &mut Written) {
        for (name, function) in self.used() {
            written.publication.summary.insert(format!("{SUMMARY_PREFIX}{name}"), function.component.digest().into());
        }
    }

    pub async fn open(
        &self,
        context: &Context,
        sandbox: &Sandbox,
        name: &str,
        function: &ComponentFunction,
    ) -> Result<External> {
        let instances = self.instances(context, sandbox, name, function).await?;
        let signatures = instances.signatures();
        let missing = || {
            let names = signatures.iter().map(|signature| &signature.name);
            let near = suggestion(&function.export, names);
            let component = function.component.name();
            Error::new(
                ErrorKind::NotFound,
                format!("component {component} has no function `{}`{near}", function.export),
            )
        };
        let index = signatures.iter().position(|signature| signature.name.eq_ignore_ascii_case(&function.export));
        let index = index.ok_or_else(missing)?;
        lock(&self.used).insert(name.into(), function.clone());
        Ok(External {
            name: name.into(),
            is_temporary: true,
            parameters: signatures[index].parameters.clone(),
            returns: signatures[index].returns.clone(),
            compute: Arc::new(move |arguments, rows| instances.compute(index, arguments, rows)),
        })
    }

    async fn instances(
        &self,
        context: &Context,
        sandbox: &Sandbox,
        name: &str,
        function: &ComponentFunction,
    ) -> Result<Arc<Instances>> {
        let log = context.meter.function_log(name, &function.component, &function.limits);
        let mut opened = self.opened.lock().await;
        if let Some(known) = opened.iter().find(|known| known.compute_for(function)) {
            return Ok(known.clone());
        }
        let instances = Arc::new(Box::pin(Instances::open(context, sandbox, function, log)).await?);
        opened.push(instances.clone());
        Ok(instances)
    }
}

impl<C> ComponentFunction<C> {
    pub fn with<D>(&self, component: D) -> ComponentFunction<D> {
        ComponentFunction { component, export: self.export.clone(), limits: self.limits.clone() }
    }
}
