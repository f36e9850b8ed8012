//! Each test loads small files through the public interface and checks every value or the whole message.

mod csv;
mod files;
mod inference;
mod json;
mod values;

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use tempfile::TempDir;

use crate::{Options, Result, infer_schema, read};

struct Load {
    folder: TempDir,
    files: Vec<PathBuf>,
    options: Options,
    table: Option<SchemaRef>,
}

fn file(name: &str, content: impl AsRef<[u8]>) -> Load {
    Load { folder: TempDir::new().unwrap(), files: Vec::new(), options: Options::default(), table: None }
        .and(name, content)
}

fn csv(content: impl AsRef<[u8]>) -> Load {
    file("t.csv", content)
}

fn json(content: impl AsRef<[u8]>) -> Load {
    file("t.jsonl", content)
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

    fn run(&self) -> Result<(Vec<RecordBatch>, Vec<String>)> {
        let table = self.table.clone().map_or_else(|| infer_schema(&self.files, &self.options), Ok)?;
        let (mut batches, mut notices) = (Vec::new(), Vec::new());
        for path in &self.files {
            let mut reader = read(path, table.clone(), &self.options)?;
            batches.extend(reader.by_ref().collect::<Result<Vec<_>>>()?);
            notices.extend(reader.notices());
        }
        Ok((batches, notices))
    }

    /// The inferred columns, as `name: type`.
    fn schema(&self) -> String {
        let schema = infer_schema(&self.files, &self.options).unwrap();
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
