//! Splits CSV text into records.
//!
//! The csv crate would do, but it accepts unclosed and misplaced quotes, which merge rows without a word,
//! and it does not tell `""` from an empty field.

use serac_core::Result;

use crate::input::Input;
use crate::text::{MAX_ROW_BYTES, Text};

#[derive(Clone, Default)]
pub(super) struct Record {
    pub line: u64,
    /// The line after the record's last one.
    pub next_line: u64,
    pub text: String,
    /// Where each field ends in `text`, and whether it was quoted.
    ends: Vec<(usize, bool)>,
}

impl Record {
    pub fn width(&self) -> usize {
        self.ends.len()
    }

    /// Each field, and whether it was quoted.
    pub fn fields(&self) -> impl Iterator<Item = (&str, bool)> + Clone {
        let mut start = 0;
        self.ends.iter().map(move |&(end, quoted)| (&self.text[std::mem::replace(&mut start, end)..end], quoted))
    }

    pub fn trimmed(&self) -> impl Iterator<Item = &str> + Clone {
        self.fields().map(|(field, _)| field.trim())
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> + Clone {
        self.trimmed().filter(|field| !field.is_empty())
    }

    /// The unquoted fields that have a space at either end.
    pub fn padded(&self) -> impl Iterator<Item = &str> {
        self.fields().filter(|(field, quoted)| !quoted && field.trim_matches(' ') != *field).map(|(field, _)| field)
    }

    /// The width without empty fields at the end.
    pub fn extent(&self) -> usize {
        self.trimmed().enumerate().filter(|(_, field)| !field.is_empty()).last().map_or(0, |(index, _)| index + 1)
    }

    /// Nothing but delimiters and spaces.
    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty() && self.ends.iter().all(|(_, quoted)| !quoted)
    }

    /// Nothing but delimiters.
    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.is_blank()
    }
}

pub(super) struct Splitter {
    pub text: Text,
    delimiter: u8,
    quote: Option<u8>,
    escape: Option<u8>,
    /// The bytes and fields of the last record, to size the next.
    last_size: (usize, usize),
}

impl Splitter {
    pub fn open(input: &Input, delimiter: u8, skip_lines: usize) -> Result<Self> {
        let mut text = Text::open(input)?;
        text.skip_lines(skip_lines)?;
        let quote = input.options.quote.unwrap_or(Some(b'"'));
        let escape = input.options.escape.filter(|escape| Some(*escape) != quote);
        Ok(Self { text, delimiter, quote, escape, last_size: (0, 0) })
    }

    pub fn next_filled(&mut self) -> Result<Option<Record>> {
        while let Some(record) = self.next_record()? {
            if !record.is_blank() {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    pub fn next_record(&mut self) -> Result<Option<Record>> {
        if self.text.peek()?.is_none() {
            return Ok(None);
        }
        let line = self.text.line;
        let mut bytes = Vec::with_capacity(self.last_size.0);
        let mut ends = Vec::with_capacity(self.last_size.1);
        let mut start = 0;
        let mut quoted = false;
        let mut only_spaces = true;
        loop {
            match self.text.next_byte()? {
                Some(byte) if byte == self.delimiter => {
                    ends.push((bytes.len(), quoted));
                    start = bytes.len();
                    quoted = false;
                    only_spaces = true;
                }
                end @ (None | Some(b'\n' | b'\r')) => {
                    if end == Some(b'\r') {
                        self.text.eat(b'\n')?;
                    }
                    ends.push((bytes.len(), quoted));
                    break;
                }
                Some(b' ') if quoted => {}
                Some(_) if quoted => {
                    let message = format!(
                        "field {} goes on after its closing quote; close or double the quote, \
                         or set escape=\\ or quote=none",
                        ends.len() + 1
                    );
                    return Err(self.text.error(line, message));
                }
                Some(byte) if only_spaces && Some(byte) == self.quote => {
                    bytes.truncate(start);
                    self.copy_quoted(byte, &mut bytes)?;
                    quoted = true;
                }
                Some(byte) => {
                    only_spaces &= byte == b' ';
                    bytes.push(byte);
                }
            }
            if bytes.len() + ends.len() * size_of::<(usize, bool)>() > MAX_ROW_BYTES {
                return Err(self.text.error(line, format!("the row is over {} MiB long", MAX_ROW_BYTES >> 20)));
            }
        }
        self.last_size = (bytes.len(), ends.len());
        let text = String::from_utf8(bytes).map_err(|error| self.text.error(line, error))?;
        Ok(Some(Record { line, next_line: self.text.line.max(line + 1), text, ends }))
    }

    fn copy_quoted(&mut self, quote: u8, bytes: &mut Vec<u8>) -> Result<()> {
        let line = self.text.line;
        while let Some(byte) = self.text.next_byte()? {
            if byte == quote && !self.text.eat(quote)? {
                return Ok(());
            } else if Some(byte) == self.escape && !self.text.eat(byte)? && self.text.eat(quote)? {
                bytes.push(quote);
            } else {
                bytes.push(byte);
            }
            if bytes.len() > MAX_ROW_BYTES {
                let limit = MAX_ROW_BYTES >> 20;
                return Err(self.text.error(line, format!("a quote opens here and is not closed within {limit} MiB")));
            }
        }
        Err(self.text.error(line, "a quote opens here and is never closed; close it, or set quote=none"))
    }
}
