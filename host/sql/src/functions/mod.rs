//! SQL functions that components compute.

mod instances;
pub(crate) mod stored;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serac_core::names::suggestion;
use serac_core::spec::Limits;
use serac_core::{ErrorKind, lock};
use serac_merge::Written;
use serac_sandbox::Component;
use serac_spark::{Error, External, FunctionRequest, Result, is_built_in};
use serde::{Deserialize, Serialize};

use self::instances::Instances;
use self::stored::StoredName;
use crate::Scope;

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
    declared: DeclaredFunctions,
    used: Mutex<DeclaredFunctions>,
    opened: tokio::sync::Mutex<Vec<Arc<Instances>>>,
}

impl Scope {
    #[must_use]
    pub fn with_functions(self, declared: DeclaredFunctions) -> Self {
        Self { functions: Arc::new(Functions { declared, ..Functions::default() }), ..self }
    }

    pub(crate) fn declared_functions(&self) -> &DeclaredFunctions {
        &self.functions.declared
    }

    /// Those that its statements have named so far.
    pub fn used_functions(&self) -> DeclaredFunctions {
        lock(&self.functions.used).clone()
    }

    /// Records in a commit which code computed its rows.
    pub fn add_function_digests(&self, written: &mut Written) {
        for (name, function) in self.used_functions() {
            written.publication.summary.insert(format!("{SUMMARY_PREFIX}{name}"), function.component.digest().into());
        }
    }

    /// A temporary function comes before a built-in one, and that before a stored one.
    pub(crate) async fn find_function(&self, request: &FunctionRequest) -> Result<Option<External>> {
        let name = &request.name;
        let may_be_temporary = !request.is_in_stored_view && !name.contains('.');
        if let Some(function) = self.functions.declared.get(name).filter(|_| may_be_temporary) {
            return self.open_function(name, function).await.map(Some);
        }
        if is_built_in(name) {
            return Ok(None);
        }
        let stored = StoredName::requested(self, request)?;
        let name = stored.to_string();
        let known = lock(&self.functions.used).get(&name).or(self.functions.declared.get(&name)).cloned();
        let function = match known {
            None => stored.load(self).await?,
            known => known,
        };
        let Some(function) = function else { return Ok(None) };
        Ok(Some(External { is_temporary: false, ..self.open_function(&name, &function).await? }))
    }

    /// Fails unless the component has the function.
    pub async fn open_function(&self, name: &str, function: &ComponentFunction) -> Result<External> {
        let instances = self.instances(name, function).await?;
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
        lock(&self.functions.used).insert(name.into(), function.clone());
        Ok(External {
            name: name.into(),
            is_temporary: true,
            parameters: signatures[index].parameters.clone(),
            returns: signatures[index].returns.clone(),
            compute: Arc::new(move |arguments, rows| instances.compute(index, arguments, rows)),
        })
    }

    async fn instances(&self, name: &str, function: &ComponentFunction) -> Result<Arc<Instances>> {
        let log = self.meter.function_log(name, &function.component, &function.limits);
        let mut opened = self.functions.opened.lock().await;
        if let Some(known) = opened.iter().find(|known| known.compute_for(function)) {
            return Ok(known.clone());
        }
        let instances = Arc::new(Box::pin(Instances::open(self, function, log)).await?);
        opened.push(instances.clone());
        Ok(instances)
    }
}

impl<C> ComponentFunction<C> {
    pub fn with<D>(&self, component: D) -> ComponentFunction<D> {
        ComponentFunction { component, export: self.export.clone(), limits: self.limits.clone() }
    }
}
