//! Each test loads small files through the public interface and checks every value or the whole message.

mod bad_lines;
mod batches;
mod csv;
mod damage;
mod files;
mod inference;
mod json;
mod parquet_times;
mod parquet_values;
mod pieces;
mod values;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use serac_core::Result;
use tempfile::TempDir;

use crate::input::Input;
use crate::pieces::{PIECE_BYTES, pieces_of};
use crate::{BadLine, Defaults, Inference, InputFile, Options, Piece, read};

struct Load {
    folder: TempDir,
    files: Vec<PathBuf>,
    options: Options,
    defaults: Defaults,
    table: Option<SchemaRef>,
    piece_bytes: usize,
    folder_values: Vec<(String, Option<String>)>,
}

fn file(name: &str, content: impl AsRef<[u8]>) -> Load {
    let folder = TempDir::new().unwrap();
    Load {
        folder,
        files: Vec::new(),
        options: Options::default(),
        defaults: Defaults::default(),
        table: None,
        piece_bytes: PIECE_BYTES,
        folder_values: Vec::new(),
    }
    .and(name, content)
}

fn csv(content: impl AsRef<[u8]>) -> Load {
    file("t.csv", content)
}

fn json(content: impl AsRef<[u8]>) -> Load {
    file("t.jsonl", content)
}

/// A Parquet file whose one column, `v`, has the values.
fn parquet(values: impl Array + 'static) -> Load {
    file("t.parquet", parquet_bytes([("v", Arc::new(values) as ArrayRef)], WriterProperties::new()))
}

fn parquet_bytes<'a>(columns: impl IntoIterator<Item = (&'a str, ArrayRef)>, properties: WriterProperties) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn nullable(name: &str, data_type: DataType) -> Field {
    Field::new(name, data_type, true)
}

impl Load {
    fn and(mut self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.folder.path().join(name);
        std::fs::write(&path, content).unwrap();
        self.files.push(path);
        self
    }

    fn with(mut self, key: &str, value: &str) -> Self {
        self.options.set(key, value).unwrap();
        self
    }

    fn into_table(mut self, fields: impl IntoIterator<Item = Field>) -> Self {
        self.table = Some(Arc::new(Schema::new(Vec::from_iter(fields))));
        self
    }

    /// Into a table whose one column, `v`, has the type.
    fn into_column(self, data_type: DataType) -> Self {
        self.into_table([nullable("v", data_type)])
    }

    /// `path` leads from a column to the field that has the default.
    fn with_default(mut self, path: &[&str], value: impl Array + 'static) -> Self {
        let field =
            path.iter().fold(&mut self.defaults, |parent, name| parent.children.entry(name.to_string()).or_default());
        field.value = Some(Arc::new(value));
        self
    }

    fn pieces(&self, path: &Path, table: Option<SchemaRef>) -> Result<Vec<Piece>> {
        let file = InputFile { name: path.into(), content: path.into(), folder_values: self.folder_values.clone() };
        pieces_of(self.piece_bytes, usize::MAX, Input::new(&file, table, &self.options))
    }

    fn infer(&self, known: &Fields) -> Result<SchemaRef> {
        let mut inference = Inference::new(known);
        for path in &self.files {
            for piece in self.pieces(path, None)? {
                inference.add(Inference::of(&piece, known)?, &piece)?;
            }
        }
        Ok(Arc::new(Schema::new(inference.fields()?)))
    }

    fn run(&self) -> Result<(Vec<RecordBatch>, Vec<String>, Vec<BadLine>)> {
        let table = self.table.clone().map_or_else(|| self.infer(&Fields::empty()), Ok)?;
        let mut batches = Vec::new();
        let mut notices = Vec::new();
        let mut bad_lines = Vec::new();
        for path in &self.files {
            for piece in self.pieces(path, Some(table.clone()))? {
                let mut reader = read(piece, &self.defaults)?;
                batches.extend(reader.by_ref().collect::<Result<Vec<_>>>()?);
                notices.extend(reader.notices().into_iter().map(|notice| notice.text));
                bad_lines.extend(reader.take_bad_lines());
            }
        }
        Ok((batches, notices, bad_lines))
    }

    /// The inferred columns, as `name: type`.
    fn schema(&self) -> String {
        let schema = self.infer(&Fields::empty()).unwrap();
        let columns = schema.fields().iter().map(|field| format!("{}: {}", field.name(), field.data_type()));
        Vec::from_iter(columns).join(", ")
    }

    /// Each row, with `|` between its values.
    fn rows(&self) -> Vec<String> {
        let options = FormatOptions::new().with_null("NULL");
        let mut rows = Vec::new();
        for batch in self.run().unwrap().0 {
            let columns = Vec::from_iter(batch.columns().iter().map(|c| ArrayFormatter::try_new(c, &options).unwrap()));
            let row = |index| Vec::from_iter(columns.iter().map(|column| column.value(index).to_string())).join("|");
            rows.extend((0..batch.num_rows()).map(row));
        }
        rows
    }

    fn notices(&self) -> Vec<String> {
        self.run().unwrap().1.iter().map(|notice| self.without_folder(notice)).collect()
    }

    fn error(&self) -> String {
        self.without_folder(&self.run().unwrap_err().to_string())
    }

    fn without_folder(&self, message: &str) -> String {
        message.replace(&format!("{}{}", self.folder.path().display(), std::path::MAIN_SEPARATOR), "")
    }
}
