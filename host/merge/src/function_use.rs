use serac_core::spec::Limits;
use serac_sandbox::{Component, RunLog};

/// A component whose functions a statement or a task has named, with what they have printed and used.
#[derive(Clone, Debug)]
pub struct FunctionUse {
    pub component: Component,
    pub limits: Limits,
    pub log: RunLog,
    pub names: Vec<String>,
}
