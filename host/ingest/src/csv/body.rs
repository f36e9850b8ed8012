//! The records between the header and the footer.

use std::collections::VecDeque;

use serac_core::Result;

use super::split::{Record, Splitter};
use crate::Options;
use crate::error::{Notices, Place};

pub(super) struct Body {
    pub splitter: Splitter,
    pub notices: Notices,
    pub header: Option<Record>,
    options: Options,
    /// How many fields a record without values needs to be a row.
    columns: usize,
    /// Records read ahead, to know the footer when it comes. One record stands for a whole run of empty rows.
    ahead: VecDeque<Box<Record>>,
    /// How many of those have values. Only they count as a footer.
    filled_ahead: usize,
}

impl Body {
    pub fn new(splitter: Splitter, header: Option<Record>, columns: usize, options: &Options) -> Self {
        Self {
            splitter,
            notices: Notices::default(),
            header,
            options: options.clone(),
            columns,
            ahead: VecDeque::new(),
            filled_ahead: 0,
        }
    }

    pub fn next_record(&mut self) -> Result<Option<Box<Record>>> {
        self.read_ahead()?;
        let Some(record) = self.ahead.pop_front() else { return Ok(None) };
        if record.is_blank() {
            if record.line + 1 < record.next_line {
                let mut rest = record.clone();
                rest.line += 1;
                self.ahead.push_front(rest);
            }
        } else if self.filled_ahead <= self.options.skip_footer.unwrap_or(0) {
            self.ahead.clear();
            self.filled_ahead = 0;
            return Ok(None);
        } else {
            self.filled_ahead -= 1;
        }
        Ok(Some(record))
    }

    /// Whether the file has no values after the last record that was given.
    pub fn is_at_end(&self) -> bool {
        self.filled_ahead == 0
    }

    fn read_ahead(&mut self) -> Result<()> {
        while self.filled_ahead <= self.options.skip_footer.unwrap_or(1) {
            let Some(record) = self.splitter.next_record()? else { break };
            if !self.is_row(&record)? {
                continue;
            }
            match self.ahead.back_mut() {
                Some(run) if record.is_empty() && run.is_empty() && run.next_line == record.line => {
                    run.next_line = record.next_line;
                }
                _ => {
                    self.filled_ahead += usize::from(!record.is_blank());
                    self.ahead.push_back(record);
                }
            }
        }
        Ok(())
    }

    fn is_row(&mut self, record: &Record) -> Result<bool> {
        let place = Place::line(&self.splitter.text.path, record.line);
        if record.is_blank() {
            let has_all_fields = self.columns > 0 && record.width() >= self.columns;
            if has_all_fields && self.options.skip_empty_rows.is_none() {
                self.notices.add(&place, "loaded a row without values; skipEmptyRows=true leaves such rows out");
            }
            return Ok(has_all_fields && self.options.skip_empty_rows != Some(true));
        }
        // Files that were joined keep their byte-order marks.
        let fields = record.trimmed().map(|field| field.strip_prefix('\u{feff}').unwrap_or(field));
        if !self.header.as_ref().is_some_and(|header| header.width() > 1 && header.trimmed().eq(fields)) {
            return Ok(true);
        }
        match self.options.skip_repeated_headers {
            Some(is_skipped) => Ok(!is_skipped),
            None => Err(place.error(
                "the row repeats the header; \
                 set skipRepeatedHeaders=true to leave it out, or skipRepeatedHeaders=false to load it",
            )),
        }
    }
}
