//! Splits CSV text into records.
//!
//! The csv crate would do, but it accepts unclosed and misplaced quotes, which merge rows without a word,
//! and it does not tell `""` from an empty field.

use memchr::memchr2;
use serac_core::{Error, Result};

use crate::input::Input;
use crate::text::{MAX_ROW_BYTES, Text};
use crate::words::length_before;

#[derive(Clone, Default)]
pub(super) struct Record {
    pub line: u64,
    /// The line after the record's last one.
    pub next_line: u64,
    text: String,
    spans: Vec<Span>,
    is_blank: bool,
    /// What is wrong with its quotes or its bytes.
    pub fault: Option<Error>,
}

/// Where a field is in its record's text.
#[derive(Clone)]
struct Span {
    start: usize,
    end: usize,
    is_quoted: bool,
}

impl Record {
    pub fn width(&self) -> usize {
        self.spans.len()
    }

    /// About its size in the file.
    pub fn bytes(&self) -> usize {
        self.text.len() + self.width()
    }

    /// Each field, and whether it was quoted.
    pub fn fields(&self) -> impl Iterator<Item = (&str, bool)> + Clone {
        self.spans.iter().map(|span| (&self.text[span.start..span.end], span.is_quoted))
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

    /// The record as a file could have it.
    pub fn written(&self, delimiter: u8) -> String {
        let field = |(text, is_quoted): (&str, bool)| {
            if is_quoted { format!("\"{}\"", text.replace('"', "\"\"")) } else { text.into() }
        };
        self.fields().map(field).collect::<Vec<_>>().join(&char::from(delimiter).to_string())
    }

    /// Nothing but delimiters and spaces.
    pub fn is_blank(&self) -> bool {
        self.is_blank
    }

    /// Nothing but delimiters.
    pub fn is_empty(&self) -> bool {
        self.is_blank && self.spans.iter().all(|span| span.start == span.end)
    }
}

pub(super) struct Splitter {
    pub text: Text,
    delimiter: u8,
    quote: Option<u8>,
    escape: Option<u8>,
    /// Whether a misplaced quote is a record's fault, and not an error.
    goes_on_after_faults: bool,
    /// One that has served, for its buffers.
    pub spare: Option<Box<Record>>,
}

impl Splitter {
    pub fn open(input: &Input, delimiter: u8, skip_lines: usize) -> Result<Self> {
        let mut text = Text::open(input)?;
        text.skip_lines(skip_lines)?;
        let quote = input.options.quote.unwrap_or(Some(b'"'));
        let escape = input.options.escape.filter(|escape| Some(*escape) != quote);
        let goes_on_after_faults = input.options.sets_bad_lines_aside;
        Ok(Self { text, delimiter, quote, escape, goes_on_after_faults, spare: None })
    }

    pub fn next_filled(&mut self) -> Result<Option<Record>> {
        while let Some(record) = self.next_record()? {
            if !record.is_blank() {
                return Ok(Some(*record));
            }
        }
        Ok(None)
    }

    pub fn next_record(&mut self) -> Result<Option<Box<Record>>> {
        if self.text.peek()?.is_none() {
            return Ok(None);
        }
        let line = self.text.line;
        let mut record = self.spare.take().unwrap_or_default();
        let mut bytes = std::mem::take(&mut record.text).into_bytes();
        let Record { spans, fault, .. } = &mut *record;
        bytes.clear();
        spans.clear();
        *fault = None;
        if !self.split_plain_line(&mut bytes, spans)? {
            spans.clear();
            *fault = self.split(&mut bytes, spans)?;
        }
        // A stray quote may have taken in the rows that follow it.
        if let Some(fault) = fault.take_if(|_| !self.goes_on_after_faults || bytes.trim_ascii_end().contains(&b'\n')) {
            return Err(fault);
        }
        record.text = String::from_utf8(bytes).unwrap_or_else(|error| {
            *fault = Some(self.text.malformed(line));
            // One byte for another, so that the fields' spans stay right.
            let marked = error
                .as_bytes()
                .utf8_chunks()
                .map(|chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len()));
            marked.collect()
        });
        let is_blank = record.fields().all(|(field, is_quoted)| !is_quoted && field.trim_start().is_empty());
        record.is_blank = is_blank;
        record.line = line;
        record.next_line = self.text.line.max(line + 1);
        Ok(Some(record))
    }

    /// Takes a record whose line is at hand, and whose quotes stand only at the ends of fields. Most are such.
    fn split_plain_line(&mut self, bytes: &mut Vec<u8>, spans: &mut Vec<Span>) -> Result<bool> {
        let ahead = self.text.ahead()?;
        let Some(length) = memchr2(b'\n', b'\r', ahead).filter(|_| self.escape.is_none()) else { return Ok(false) };
        let line = &ahead[..length];
        let mut start = 0;
        loop {
            let rest = &line[start..];
            let after = match (self.quote, rest.first()) {
                (Some(quote), Some(first)) if *first == quote => {
                    let end = start + 1 + length_before(quote, &rest[1..]);
                    spans.push(Span { start: start + 1, end, is_quoted: true });
                    end + 1
                }
                (Some(quote), Some(b' ')) if rest.trim_ascii_start().starts_with(&[quote]) => return Ok(false),
                _ => {
                    let end = start + length_before(self.delimiter, rest);
                    spans.push(Span { start, end, is_quoted: false });
                    end
                }
            };
            if after == length {
                break;
            } else if line.get(after) != Some(&self.delimiter) {
                return Ok(false);
            }
            start = after + 1;
        }
        bytes.extend_from_slice(line);
        self.text.skip_within_line(length);
        if self.text.next_byte()? == Some(b'\r') {
            self.text.eat(b'\n')?;
        }
        Ok(true)
    }

    /// Takes any record, and returns its first fault.
    fn split(&mut self, bytes: &mut Vec<u8>, spans: &mut Vec<Span>) -> Result<Option<Error>> {
        let line = self.text.line;
        let mut fault = None;
        let mut start = 0;
        let mut quoted = false;
        let mut only_spaces = true;
        loop {
            match self.text.next_byte()? {
                Some(byte) if byte == self.delimiter => {
                    spans.push(Span { start, end: bytes.len(), is_quoted: quoted });
                    start = bytes.len();
                    quoted = false;
                    only_spaces = true;
                }
                end @ (None | Some(b'\n' | b'\r')) => {
                    if end == Some(b'\r') {
                        self.text.eat(b'\n')?;
                    }
                    spans.push(Span { start, end: bytes.len(), is_quoted: quoted });
                    return Ok(fault);
                }
                Some(b' ') if quoted => {}
                Some(byte) if quoted => {
                    let message = format!(
                        "field {} goes on after its closing quote; close or double the quote, \
                         or set escape=\\ or quote=none",
                        spans.len() + 1
                    );
                    if !self.goes_on_after_faults {
                        return Err(self.text.error(line, message));
                    }
                    fault = fault.or_else(|| Some(self.text.error(line, message)));
                    only_spaces = false;
                    bytes.push(byte);
                }
                Some(byte) if only_spaces && Some(byte) == self.quote => {
                    bytes.truncate(start);
                    let unclosed = self.copy_quoted(byte, bytes)?;
                    fault = fault.or(unclosed);
                    quoted = true;
                }
                Some(byte) => {
                    only_spaces &= byte == b' ';
                    bytes.push(byte);
                }
            }
            if bytes.len() + spans.len() * size_of::<Span>() > MAX_ROW_BYTES {
                return Err(self.text.error(line, format!("the row is over {} MiB long", MAX_ROW_BYTES >> 20)));
            }
        }
    }

    /// Returns a fault if the file ends first.
    fn copy_quoted(&mut self, quote: u8, bytes: &mut Vec<u8>) -> Result<Option<Error>> {
        let line = self.text.line;
        while let Some(byte) = self.text.next_byte()? {
            if byte == quote && !self.text.eat(quote)? {
                return Ok(None);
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
        Ok(Some(self.text.error(line, "a quote opens here and is never closed; close it, or set quote=none")))
    }
}
