//! Reads the rows of a CSV file under its header.

mod body;
mod layout;
mod split;

use serac_core::Result;

use self::body::Body;
pub(crate) use self::layout::Layout;
use self::split::{Record, Splitter};
use crate::Options;
use crate::error::{Notice, Place, quoted};
use crate::input::Input;
use crate::notation::is_number;
use crate::row::{Row, Rows, Skipped, Value, add_entry};

pub(crate) struct CsvRows {
    body: Body,
    options: Options,
    delimiter: u8,
    header_line: u64,
    /// One for each field up to the last named one. `None` for a column without a name, which must be empty.
    names: Vec<Option<String>>,
    /// Set by the first row. Rows may all end in a delimiter, but a single one that does may have slipped.
    width: Option<usize>,
    /// A writer that quotes even numbers also quotes its text for NULL.
    quotes_everything: bool,
    has_end_of_file: bool,
    /// `None` after a failure that was no record's own.
    current: Option<Box<Record>>,
}

impl CsvRows {
    pub fn open(input: &Input) -> Result<Self> {
        let whole = input.whole();
        let mut rows = Self::open_start(if input.has_start() { input } else { &whole }, Layout::detect(&whole)?)?;
        if !input.has_start() {
            // The file's first row settles the width. If it is bad, the first piece says so.
            while rows.width.is_none() && !matches!(rows.advance(), Ok(false)) && rows.current.is_some() {}
            let splitter = Splitter::open(input, rows.delimiter, 0)?;
            rows.body = Body::new(splitter, rows.body.header.take(), rows.names.len(), &input.options);
        }
        Ok(Self { has_end_of_file: input.has_end(), ..rows })
    }

    fn open_start(input: &Input, layout: Layout) -> Result<Self> {
        let Layout { delimiter, skip_lines, title_line, sample, .. } = layout;
        let mut splitter = Splitter::open(input, delimiter, skip_lines)?;
        let has_header = input.options.header != Some(false);
        let header = if has_header { splitter.next_filled()? } else { None };
        if let Some(fault) = header.as_ref().and_then(|header| header.fault.clone()) {
            return Err(fault);
        }
        let names = match &header {
            Some(header) => names_in_header(header, &sample),
            None if has_header => Vec::new(),
            None => names_by_position(sample.first(), input)?,
        };
        let mut body = Body::new(splitter, header, names.len(), &input.options);
        if let Some(line) = title_line {
            let message = "skipped a title, from here down to the header; skipRows=N sets how many lines to skip";
            body.notices.add(&Place::line(&input.path, line), message);
        }
        let all_quoted = sample.iter().flat_map(Record::fields).all(|(_, quoted)| quoted);
        Ok(Self {
            body,
            options: input.options.clone(),
            delimiter,
            header_line: sample.first().map_or(1, |first| first.line),
            names,
            width: None,
            quotes_everything: all_quoted && sample.iter().flat_map(Record::filled).any(is_number),
            has_end_of_file: false,
            current: None,
        })
    }

    /// Moves `current` to the next row.
    fn advance(&mut self) -> Result<bool> {
        self.body.splitter.spare = self.current.take();
        self.current = self.body.next_record()?;
        let Some(current) = &self.current else { return Ok(false) };
        if let Some(fault) = &current.fault {
            return Err(fault.clone());
        }
        if current.is_blank() {
            return Ok(true);
        }
        let place = Place::line(&self.body.splitter.text.path, current.line);
        let is_last = self.has_end_of_file && self.body.is_at_end() && self.options.skip_footer.is_none();
        if is_last && let Some(label) = totals_label(current) {
            let label = quoted(label);
            return Err(place.error(format!(
                "the last row, {label}, looks like a sum of the others; \
                 set skipFooter=1 to leave it out, or skipFooter=0 to load it"
            )));
        }
        let found = current.width();
        let expected = self.width.unwrap_or(found.max(self.names.len()));
        let header_width = self.body.header.as_ref().map_or(self.names.len(), Record::width);
        let is_overfull = found > header_width && current.extent() > header_width;
        if found != expected || is_overfull {
            let expected = if is_overfull && found == expected { header_width } else { expected };
            let advice = match (found > expected, is_last) {
                (true, _) => "quote values that hold the delimiter, or set delimiter=C or skipRows=N",
                (false, true) => "the file may be cut short; if the line is a footer, set skipFooter=1",
                (false, false) => "give each row all its fields, empty or not",
            };
            let fields = if found == 1 { "field" } else { "fields" };
            let delimiter = char::from(self.delimiter);
            return Err(place.error(format!("found {found} {fields} split at {delimiter:?}, not {expected}; {advice}")));
        }
        self.width = Some(expected);
        Ok(true)
    }
}

impl Rows for CsvRows {
    fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        self.advance()?;
        let Some(current) = &self.current else { return Ok(None) };
        let place = Place::line(&self.body.splitter.text.path, current.line);
        let mut entries = Vec::with_capacity(self.names.len());
        for (index, (field, is_quoted)) in current.fields().enumerate() {
            let text = if self.options.trim == Some(true) && !is_quoted { field.trim_matches(' ') } else { field };
            let Some(Some(name)) = self.names.get(index) else {
                if text.trim_matches(' ').is_empty() {
                    continue;
                }
                return Err(place.error(format!(
                    "field {} holds {} but has no name in the header on line {}; name it, or set skipRows=N \
                     if the header comes later",
                    index + 1,
                    quoted(text),
                    self.header_line
                )));
            };
            let is_null = match self.options.null_value.as_deref() {
                Some(null) if text == null => !is_quoted || null.is_empty() || self.quotes_everything,
                _ => text.is_empty() && !is_quoted,
            };
            add_entry(&mut entries, name, || if is_null { Value::Null } else { Value::Cell(text) });
        }
        Ok(Some(Row { line: current.line, bytes: current.bytes(), entries }))
    }

    fn skip_latest(&mut self) -> Result<Option<Skipped>> {
        Ok(self.current.take().map(|record| Skipped { line: record.line, text: record.written(self.delimiter) }))
    }

    fn header(&self) -> Option<(u64, Vec<&str>)> {
        Some((self.header_line, self.names.iter().flatten().map(String::as_str).collect()))
    }

    fn implies_decimal_point(&self) -> bool {
        self.delimiter == b','
    }

    fn notices(&self) -> Vec<Notice> {
        self.body.notices.all()
    }
}

fn names_in_header(header: &Record, sample: &[Record]) -> Vec<Option<String>> {
    let names = header.trimmed().take(header.extent());
    let mut names: Vec<_> = names.map(|name| (!name.is_empty()).then(|| name.to_owned())).collect();
    // Data frames are saved with their index in a first column without a name.
    if let Some(name @ None) = names.first_mut()
        && sample.iter().any(|record| record.trimmed().next() != Some(""))
    {
        *name = Some("_c0".to_owned());
    }
    names
}

/// `first` is the first record with values.
fn names_by_position(first: Option<&Record>, input: &Input) -> Result<Vec<Option<String>>> {
    let Some(table) = &input.table else {
        return Ok((0..first.map_or(0, Record::width)).map(|index| Some(format!("_c{index}"))).collect());
    };
    let expected = table.fields().len();
    if let Some(first) = first.filter(|first| first.width() < expected || first.extent() > expected) {
        let found = first.width();
        return Err(Place::line(&input.path, first.line).error(format!(
            "with header=false a row needs one field for each of the table's columns: found {found}, not {expected}"
        )));
    }
    Ok(table.fields().iter().map(|field| Some(field.name().clone())).collect())
}

fn totals_label(record: &Record) -> Option<&str> {
    let label = record.filled().next()?;
    let word = label.trim_end_matches(':').to_lowercase();
    let is_label = matches!(word.as_str(), "total" | "totals" | "grand total" | "sum");
    (is_label && record.filled().any(is_number)).then_some(label)
}
