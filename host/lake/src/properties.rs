//! Table properties that several modules read.

/// Turns off all maintenance that the user did not ask for.
pub(crate) const AUTOMATIC_PROPERTY: &str = "serac.maintenance.enabled";

pub(crate) const GC_PROPERTY: &str = "gc.enabled";
