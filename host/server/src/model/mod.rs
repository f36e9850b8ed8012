//! What the API speaks of. Tenants, tokens, components, workloads and runs are stored in the same JSON form, so a new
//! field needs a default.

mod answers;
mod component;
mod names;
mod run;
mod tenant;
mod time;
mod usage;
mod workload;

pub use answers::*;
pub use component::{Component, Reference, UsedComponent, Version};
pub use names::{check_name, check_workload_name};
pub use run::{Run, RunRequest, Trigger};
pub use tenant::{Catalogs, Quotas, Role, Tenant, Token};
pub use time::Time;
pub use usage::{DailyUsage, Usage};
pub use workload::{Lag, Watch, Workload};
