//! Finds the delimiter and the header from the first records of a CSV file.

use std::cmp::Reverse;

use serac_core::{Error, Result};

use super::split::{Record, Splitter};
use crate::error::{Place, quoted};
use crate::input::Input;
use crate::names::position;
use crate::notation::{is_null_word, is_number, is_number_or_date};
use crate::text::Text;

const DELIMITERS: [u8; 4] = *b"\t,;|";
const SAMPLE_RECORDS: usize = 100;
const SAMPLE_BYTES: usize = 1 << 20;

pub(crate) struct Layout {
    pub delimiter: u8,
    /// The lines above the header.
    pub skip_lines: usize,
    /// The first line of a title that was found without `skipRows`.
    pub title_line: Option<u64>,
    /// The first records from the header on, without blank ones.
    pub(super) sample: Vec<Record>,
    /// Set where the first line can be read as a title or as the header.
    doubt: Option<Error>,
}

impl Layout {
    pub fn detect(input: &Input) -> Result<Self> {
        let hint = match Text::open(input)?.take_line(64)?.unwrap_or_default()[..] {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', byte] => Some(byte),
            [b'"', b's', b'e', b'p', b'=', byte, b'"'] => Some(byte),
            _ => None,
        };
        let skip_lines = input.options.skip_rows.unwrap_or(0).max(usize::from(hint.is_some()));
        let mut layout = match input.options.delimiter.or(hint) {
            Some(delimiter) => Self::with(input, delimiter, skip_lines)?,
            None => Self::best(input, skip_lines)?,
        };
        if let Some(doubt) = layout.doubt.take() {
            return Err(doubt);
        }
        if input.options.header.is_none() {
            layout.check_header(input)?;
        }
        if input.options.trim.is_none() {
            layout.check_padding(input)?;
        }
        Ok(layout)
    }

    fn best(input: &Input, skip_lines: usize) -> Result<Self> {
        let layouts = DELIMITERS.iter().map(|delimiter| Self::with(input, *delimiter, skip_lines));
        let mut layouts = layouts.collect::<Result<Vec<_>>>()?;
        layouts.sort_by_cached_key(|layout| Reverse(layout.fitting_records()));
        match &layouts[..] {
            [best, ..] if best.fitting_records() == 0 => Self::with(input, b',', skip_lines),
            // Values seldom hold tabs, so a tab wins a tie.
            [best, next, ..] if best.fitting_records() == next.fitting_records() && best.delimiter != b'\t' => {
                let best = char::from(best.delimiter);
                let next = char::from(next.delimiter);
                Err(input.error(format!(
                    "both {best:?} and {next:?} could separate the fields; set delimiter={best} or delimiter={next}"
                )))
            }
            _ => Ok(layouts.swap_remove(0)),
        }
    }

    fn with(input: &Input, delimiter: u8, skip_lines: usize) -> Result<Self> {
        let mut splitter = Splitter::open(input, delimiter, skip_lines)?;
        let mut sample = Vec::new();
        let mut bytes = 0;
        // An error only ends the sample: it may come from a wrong delimiter, and else the real read reports it.
        while let Ok(Some(record)) = splitter.next_filled()
            && record.fault.is_none()
        {
            bytes += record.bytes();
            sample.push(record);
            if sample.len() == SAMPLE_RECORDS || (bytes > SAMPLE_BYTES && sample.len() > 2) {
                break;
            }
        }
        let mut layout = Self { delimiter, skip_lines, title_line: None, sample, doubt: None };
        if input.options.skip_rows.is_none() && input.options.header != Some(false) {
            layout.skip_title(input);
        }
        Ok(layout)
    }

    /// How many records have the header's columns, if it has several.
    fn fitting_records(&self) -> usize {
        match self.sample.first() {
            Some(header) if header.width() > 1 => self.sample.iter().filter(|record| fits(record, header)).count(),
            _ => 0,
        }
    }

    /// Drops the records above a header that names the table's columns. Any other title could be data, and is a doubt.
    fn skip_title(&mut self, input: &Input) {
        let filled: Vec<_> = self.sample.iter().map(|record| record.filled().count()).collect();
        let frequency = |count: &usize| (filled.iter().filter(|other| *other == count).count(), *count);
        let usual = filled.iter().copied().filter(|count| *count > 1).max_by_key(frequency);
        let Some(start) = usual.and_then(|usual| filled.iter().position(|count| *count >= usual)) else { return };
        let (title, table) = self.sample.split_at(start);
        let ([first, ..], Some(last), [header, rows @ ..]) = (title, title.last(), table) else { return };

        let named = names_table_columns(header, input);
        let set_apart = header.line > last.next_line;
        let is_caption = |record: &Record| {
            record.filled().count() == 1 || record.fields().flat_map(|(field, _)| field.chars()).next() == Some('#')
        };
        let possible = !names_table_columns(first, input)
            && (named || (!rows.is_empty() && !header.filled().any(is_number_or_date)))
            && (named || set_apart || title.iter().all(is_caption))
            && !title.iter().skip(1).any(|record| !set_apart && !is_caption(record) && fits(record, header));
        if !possible {
            return;
        }
        let skip_lines = header.line as usize - 1;
        let has_values = rows.iter().any(|row| row.filled().any(is_number_or_date));
        if named {
            self.title_line = Some(first.line);
        } else if set_apart || has_values || rows.iter().all(|row| fits(row, header)) {
            self.doubt = Some(Place::line(&input.path, first.line).error(format!(
                "{} could be a title or the header; set skipRows={skip_lines} for a title, \
                 or skipRows={} for the header",
                quoted(first.fields().map(|(field, _)| field).collect::<String>().trim()),
                first.line - 1
            )));
        } else {
            return;
        }
        self.skip_lines = skip_lines;
        self.sample.drain(..start);
    }

    /// Spaces belong to a value. But where the header has them too, they may only line up the columns.
    fn check_padding(&self, input: &Input) -> Result<()> {
        let [header, rows @ ..] = &self.sample[..] else { return Ok(()) };
        if input.options.header == Some(false) || header.padded().next().is_none() {
            return Ok(());
        }
        for row in rows {
            if let Some(text) = row.padded().find(|field| !is_number_or_date(field.trim())) {
                return Err(Place::line(&input.path, row.line).error(format!(
                    "the spaces in {} could be padding, as in the header; \
                     set trim=true to remove them, or trim=false to keep them",
                    quoted(text)
                )));
            }
        }
        Ok(())
    }

    /// Refuses a header that looks like data, and a first row that looks like more header.
    fn check_header(&self, input: &Input) -> Result<()> {
        let [header, rows @ ..] = &self.sample[..] else { return Ok(()) };
        if let Some(value) = header.filled().find(|field| is_number_or_date(field))
            && !names_table_columns(header, input)
        {
            return Err(Place::line(&input.path, header.line).error(format!(
                "{} looks like a value, not a column name; set header=false if the file has no header, \
                 header=true if this is it, or skipRows=N if it comes later",
                quoted(value)
            )));
        }
        if header.width() == 1 {
            return Ok(());
        }
        // For each filled field of a record, whether it is a word above nothing but numbers.
        let labels = |index: usize| -> Vec<bool> {
            let Some([record, below @ ..]) = self.sample.get(index..) else { return Vec::new() };
            let is_label = |(column, field): (usize, &str)| {
                let values = below.iter().filter_map(|row| row.trimmed().nth(column)).filter(|value| !value.is_empty());
                let is_null = is_null_word(field) || input.options.null_value.as_deref() == Some(field);
                !is_null && !is_number(field) && values.clone().count() > 1 && values.clone().all(is_number)
            };
            record.trimmed().enumerate().filter(|(_, field)| !field.is_empty()).map(is_label).collect()
        };
        let refuse = |record: &Record, reason: &str| {
            let word = quoted(record.filled().next().unwrap_or_default());
            Err(Place::line(&input.path, record.line)
                .error(format!("{word} {reason}, or set header=true if it is data")))
        };
        if labels(1).contains(&true) && !labels(1).contains(&false) {
            return refuse(&rows[0], "stands above numbers, like a unit; remove the line");
        }
        if input.table.is_none()
            && let Some(index) = self.sample.windows(2).position(|pair| pair[1].line > pair[0].next_line)
            && labels(index + 1).contains(&true)
            && !rows[index].filled().any(is_number_or_date)
        {
            let skip = rows[index].line - 1;
            return refuse(&rows[index], &format!("could start the real header; set skipRows={skip} if so"));
        }
        Ok(())
    }
}

fn fits(record: &Record, header: &Record) -> bool {
    record.width() == header.width() || (record.width() >= header.extent() && record.extent() <= header.extent())
}

fn names_table_columns(record: &Record, input: &Input) -> bool {
    input.table.as_ref().is_some_and(|table| {
        let names: Vec<_> = table.fields().iter().map(|field| field.name()).collect();
        record.extent() > 0 && record.filled().all(|name| position(&names, name).is_some())
    })
}
