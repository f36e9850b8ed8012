//! What the API speaks of. Tenants, tokens, components, workloads and runs are stored in the same JSON form, so a new
//! field needs a default.

mod alert;
mod answers;
mod component;
mod names;
mod run;
mod stored;
mod tenant;
mod time;
mod token;
mod usage;
mod workload;

pub use alert::{Alert, AlertBody};
pub use answers::*;
pub use component::{Component, Reference, SHARED_PREFIX, UsedComponent, Version};
pub use names::{check_name, check_workload_name};
pub use run::{Run, RunRequest, Trigger};
pub use stored::Stored;
pub use tenant::{Catalogs, OPERATOR, Quotas, Secret, Tenant};
pub use time::Time;
pub use token::{Role, Token};
pub use usage::{DailyUsage, Usage};
pub use workload::{Lag, Revision, Totals, Watch, Workload, secrets_of_tasks};
