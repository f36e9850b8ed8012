//! What a server's child process does: one piece of a tenant's work, which the server orders on standard input.

mod abridge;
mod push;
mod sql;
mod tables;
mod tasks;
mod watch;
mod work;
mod worker;

pub use work::work;
