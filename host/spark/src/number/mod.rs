//! Decimals and floats, as Java rounds, reads and writes them.

pub mod decimal;
pub mod float;
