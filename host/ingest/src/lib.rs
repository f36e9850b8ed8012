//! Reads CSV, JSON Lines and Parquet files, as people save them, into Arrow batches.
//!
//! A text file goes through `pieces`, `input` (gzip), `format`, `text` (encoding) and `csv` or
//! `json_rows` to become rows.
//! `infer` chooses types for the rows and `columns` builds arrays from them. Both read values through
//! `spelling`, so they agree. `parquet` converts a Parquet file's columns. No value changes on either way: one
//! that its column cannot hold is an error.

mod arrow_stream;
mod columns;
mod csv;
mod defaults;
mod error;
mod flat_json;
mod format;
mod infer;
mod input;
mod json;
mod json_rows;
mod names;
mod notation;
mod options;
mod parquet;
mod pieces;
mod reader;
mod row;
mod scalars;
mod sizes;
mod spelling;
mod survey;
#[cfg(test)]
mod tests;
mod text;
mod words;

pub use arrow_stream::{ConvertedStream, arrow_as_parquet, is_arrow_name};
pub use defaults::Defaults;
pub use error::Notice;
pub use infer::Inference;
pub use input::InputFile;
pub use options::{NewNames, Options};
pub use pieces::{Piece, first_piece, pieces};
pub use reader::{BadLine, Reader, read};
pub use text::{decode_text, read_text};
