//! The component author's loop: `serac new` and `serac build`.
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
mod stamp;
mod tool;
mod typescript;

#[cfg(test)]
mod tests;

pub use build::build;
pub use create::create;
pub use error::{Error, Result};

/// The world of `wit/` that a component implements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Task,
    Function,
}

impl Kind {
    /// Also its folder under `templates`.
    fn world(self) -> &'static str {
        match self {
            Self::Task => "task",
            Self::Function => "function",
        }
    }
}

/// The language that a component is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    TypeScript,
}

impl Language {
    const ALL: [Self; 3] = [Self::Rust, Self::Python, Self::TypeScript];

    /// Its folder under `sdk` and `templates`.
    fn folder(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::TypeScript => "typescript",
        }
    }

    fn manifest(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Python => "pyproject.toml",
            Self::TypeScript => "package.json",
        }
    }
}
