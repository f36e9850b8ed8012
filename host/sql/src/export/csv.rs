//! Rows as CSV. NULL is an empty field, and an empty string is a quoted one.

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::{DataType, Schema};
use serac_spark::{Result, display};

/// Without it, Excel takes UTF-8 for the machine's own code page.
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Copy)]
pub(super) struct Csv {
    pub is_for_spreadsheet: bool,
}

impl Csv {
    pub fn heading(self, schema: &Schema) -> Vec<u8> {
        let mut line = Vec::from(if self.is_for_spreadsheet { BYTE_ORDER_MARK } else { "" });
        for (index, field) in schema.fields().iter().enumerate() {
            line.extend((index > 0).then_some(b','));
            self.add_cell(field.name(), true, &mut line);
        }
        line.push(b'\n');
        line
    }

    pub fn lines(self, batch: &RecordBatch) -> Result<Vec<u8>> {
        let mut columns = Vec::new();
        for (values, field) in batch.columns().iter().zip(batch.schema_ref().fields()) {
            let is_text = matches!(values.data_type(), DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View);
            columns.push((display::text(values, field)?, is_text));
        }
        let mut lines = Vec::new();
        for row in 0..batch.num_rows() {
            for (index, (texts, is_text)) in columns.iter().enumerate() {
                lines.extend((index > 0).then_some(b','));
                if texts.is_valid(row) {
                    self.add_cell(texts.value(row), *is_text, &mut lines);
                }
            }
            lines.push(b'\n');
        }
        Ok(lines)
    }

    fn add_cell(self, text: &str, is_text: bool, line: &mut Vec<u8>) {
        let is_formula = self.is_for_spreadsheet && is_text && text.trim_start().starts_with(['=', '+', '-', '@']);
        // In some countries a spreadsheet divides cells at a semicolon.
        let is_special =
            |byte| matches!(byte, b',' | b'"' | b'\n' | b'\r') || (self.is_for_spreadsheet && b";\t".contains(&byte));
        let needs_quotes = text.is_empty() || text.bytes().any(is_special) || text.trim().len() != text.len();
        line.extend(needs_quotes.then_some(b'"'));
        line.extend(is_formula.then_some(b'\''));
        if needs_quotes {
            line.extend_from_slice(text.replace('"', "\"\"").as_bytes());
            line.push(b'"');
        } else {
            line.extend_from_slice(text.as_bytes());
        }
    }
}
