//! The task author's loop: `serac new` and `serac build`.
//!
//! Both need only the binary, which embeds the SDKs and the templates.

mod build;
mod cache;
mod create;
mod embedded;
mod error;
mod project;
mod python;
mod rust;
mod sdk;
mod tool;

#[cfg(test)]
mod tests;

pub use build::build;
pub use create::create;
pub use error::{Error, Result};

/// The language that a task is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
}

impl Language {
    /// Its folder under `sdk` and `templates`.
    fn folder(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
        }
    }

    fn manifest(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Python => "pyproject.toml",
        }
    }
}
