use std::collections::BTreeMap;

use serac_sandbox::Component;
use serac_source::files::ArrowData;
use serac_spark::Settings;

use crate::DeclaredFunctions;

/// What a session remembers from one statement to the next.
#[derive(Debug, Default)]
pub(crate) struct SessionState {
    pub settings: Settings,
    /// The temporary ones.
    pub functions: DeclaredFunctions,
    /// By what `USING COMPONENT` may call them.
    pub offered: BTreeMap<String, Component>,
    /// By their names in lower case.
    pub data: BTreeMap<String, ArrowData>,
}
