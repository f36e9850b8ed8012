//! The formats in which a query's rows leave Serac.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum ResultFormat {
    Csv,
    /// CSV in which no text can be taken for a formula.
    SpreadsheetCsv,
    JsonLines,
    Arrow,
    Parquet,
}

impl ResultFormat {
    pub fn name(self) -> &'static str {
        match self {
            Self::Csv | Self::SpreadsheetCsv => "csv",
            Self::JsonLines => "jsonl",
            Self::Arrow => "arrow",
            Self::Parquet => "parquet",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Csv, Self::JsonLines, Self::Arrow, Self::Parquet].into_iter().find(|format| format.name() == name)
    }

    pub fn is_text(self) -> bool {
        !matches!(self, Self::Arrow | Self::Parquet)
    }
}
