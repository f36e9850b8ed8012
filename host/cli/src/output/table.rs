//! Rows in a frame, drawn a page at a time. If a later page needs wider columns, it gets a heading of its own.

use arrow::array::{Array, StringArray};
use serac_core::Result;
use unicode_width::UnicodeWidthStr;

use super::{line, printable};

const PAGE_BYTES: usize = 4 << 20;
/// A longer value is shown whole and pushes the frame out, so that it does not pad every other row to its length.
const WIDEST_COLUMN: usize = 400;
/// Padding can make a page's text many times its size, so that is printed in portions.
const PRINTED_BYTES: usize = 64 << 10;

type Row = Vec<String>;

pub struct Table {
    headings: Row,
    widths: Vec<usize>,
    /// Those of the last heading that was printed.
    drawn_widths: Option<Vec<usize>>,
    page: Vec<Row>,
    page_bytes: usize,
}

fn cell(text: &str) -> String {
    // A tab has no width of its own.
    printable(text).replace('\t', "\\t")
}

fn width(cell: &str) -> usize {
    cell.split('\n').map(UnicodeWidthStr::width).max().unwrap_or(0).min(WIDEST_COLUMN)
}

/// Each `bool` says whether the output is still read.
impl Table {
    pub fn new<'a>(headings: impl Iterator<Item = &'a str>) -> Self {
        let headings: Row = headings.map(cell).collect();
        let widths = headings.iter().map(|heading| width(heading)).collect();
        Self { headings, widths, drawn_widths: None, page: Vec::new(), page_bytes: 0 }
    }

    pub fn add(&mut self, columns: &[StringArray]) -> Result<bool> {
        for index in 0..columns.first().map_or(0, Array::len) {
            let text = |column: &StringArray| cell(if column.is_valid(index) { column.value(index) } else { "NULL" });
            let row: Row = columns.iter().map(text).collect();
            for (widest, cell) in self.widths.iter_mut().zip(&row) {
                *widest = width(cell).max(*widest);
                self.page_bytes += size_of::<String>() + cell.len();
            }
            self.page.push(row);
            if self.page_bytes >= PAGE_BYTES && !self.print_page()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn finish(mut self) -> Result<()> {
        if self.print_page()? {
            line(self.rule())?;
        }
        Ok(())
    }

    fn print_page(&mut self) -> Result<bool> {
        if self.drawn_widths.as_ref() != Some(&self.widths) {
            line(format_args!("{0}\n{1}\n{0}", self.rule(), self.drawn(&self.headings)))?;
            self.drawn_widths = Some(self.widths.clone());
        }
        self.page_bytes = 0;
        let mut text = String::new();
        for row in std::mem::take(&mut self.page) {
            if !text.is_empty() {
                text.push('\n');
            }
            text += &self.drawn(&row);
            if text.len() >= PRINTED_BYTES && !line(std::mem::take(&mut text))? {
                return Ok(false);
            }
        }
        if text.is_empty() { Ok(true) } else { line(text) }
    }

    fn rule(&self) -> String {
        self.widths.iter().fold("+".into(), |rule: String, width| rule + &"-".repeat(width + 2) + "+")
    }

    /// A value's further lines stay within its column.
    fn drawn(&self, row: &[String]) -> String {
        let height = row.iter().map(|cell| cell.split('\n').count()).max().unwrap_or(1);
        let mut cells: Vec<_> = row.iter().map(|cell| cell.split('\n')).collect();
        let mut text = String::new();
        for _ in 0..height {
            text += if text.is_empty() { "|" } else { "\n|" };
            for (lines, width) in cells.iter_mut().zip(&self.widths) {
                let shown = lines.next().unwrap_or_default();
                let padding = " ".repeat(width.saturating_sub(shown.width()));
                text.extend([" ", shown, &padding, " |"]);
            }
        }
        text
    }
}
