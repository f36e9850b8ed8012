//! A workload as it is written, and the order and the times at which its tasks start.

mod events;
mod functions;
mod limits;
mod maintenance;
mod notify;
mod outline;
mod refresh;
mod schedule;
mod start;
mod task;
mod variables;
mod workload;

pub use self::events::Events;
pub use self::functions::{FunctionKeys, FunctionSpec, function_name};
pub use self::limits::{Limits, parse_limits, parse_text_limits};
pub use self::maintenance::{History, Maintenance};
pub use self::notify::{Notify, Webhook};
pub use self::outline::{Outline, RetryPolicy, TaskOutline};
pub use self::refresh::RefreshPolicy;
pub use self::schedule::Schedule;
pub use self::start::{Resume, Start, parse_resume};
pub use self::task::{NamedTables, NewColumns, OnError, Reads, TaskSpec, TrackSpec, list};
pub use self::variables::{GivenValues, missing_secret};
pub use self::workload::{Overlap, Spec, toml_to_json, toml_to_text};
