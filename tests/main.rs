//! End-to-end tests, in one binary because linking is slow. Those that need another engine are in `python`.

// A test fails by panicking, and so do its helpers.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod authoring;
mod bad_input;
mod bounded;
mod commands;
mod components;
mod conflicts;
mod cost;
mod examples;
mod feed_workloads;
mod foreign_tables;
mod key_copy;
mod key_index;
mod loading;
mod misbehaving;
mod progress;
mod random_histories;
mod rejects;
mod simulation;
mod spilling;
mod sql_files;
mod sql_logic;
mod support;
