//! A write's job on several machines.
//!
//! `job` divides it into rounds of pieces. Apache DataFusion Ballista carries them: each round is one Ballista job, and
//! each piece one of its tasks. Ballista tracks the executors, gives each piece to one, and gives it to another if that
//! is lost.

#[cfg(feature = "ballista")]
mod ballista;
#[cfg(feature = "ballista")]
mod job;
mod options;
#[cfg_attr(feature = "ballista", expect(dead_code, reason = "compiled so that the one pass of clippy sees it"))]
mod refusal;

#[cfg(feature = "ballista")]
pub use ballista::{connect, execute, schedule};
pub use options::{ExecutorOptions, SchedulerOptions};
#[cfg(not(feature = "ballista"))]
pub use refusal::{connect, execute, schedule};
