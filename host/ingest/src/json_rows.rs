//! Reads JSON objects one at a time: one a line, spread over lines, or the items of an array.

use memchr::{memchr2, memchr2_iter, memmem};
use serac_core::Result;

use crate::error::{Notice, Place, quoted};
use crate::input::Input;
use crate::json::entries;
use crate::row::{MAX_DEPTH, Row, Rows, Skipped, Value};
use crate::text::{MAX_ROW_BYTES, Text};

pub(crate) struct JsonRows {
    scanner: Scanner,
    /// The latest row, if it had a line to itself.
    line: String,
}

struct Scanner {
    text: Text,
    in_array: bool,
    /// What was read of the latest row, unless it had a line to itself.
    object: Vec<u8>,
    latest: Latest,
}

/// What the latest attempt at a row came to, and on which line that began.
#[derive(Clone, Copy)]
enum Latest {
    Nothing,
    OwnLine(u64),
    /// Its end is known, whether or not it is valid.
    Whole(u64),
    Unclosed(u64),
}

impl JsonRows {
    pub fn open(input: &Input) -> Result<Self> {
        let mut text = Text::open(input)?;
        text.skip_lines(input.options.skip_rows.unwrap_or(0))?;
        let scanner = Scanner { text, in_array: false, object: Vec::new(), latest: Latest::Nothing };
        Ok(Self { scanner, line: String::new() })
    }
}

impl Scanner {
    /// Moves to the opening brace of the next object, if there is one.
    fn find_object(&mut self) -> Result<bool> {
        loop {
            self.text.skip_whitespace()?;
            let line = self.text.line;
            match self.text.peek()? {
                Some(b'{') => return Ok(true),
                Some(b',') => {}
                Some(b'[') if !self.in_array && self.may_open_array()? => self.in_array = true,
                Some(b']') if self.in_array => self.in_array = false,
                None if self.in_array => return Err(self.text.error(line, "the file ends inside a JSON array")),
                None => return Ok(false),
                Some(_) => {
                    self.object = self.text.take_line(MAX_ROW_BYTES)?.unwrap_or_default();
                    self.latest = if self.in_array { Latest::Nothing } else { Latest::Whole(line) };
                    let found = quoted(&String::from_utf8_lossy(&self.object));
                    return Err(self.text.error(line, format!("each row must be a JSON object, not {found}")));
                }
            }
            self.text.next_byte()?;
        }
    }

    /// Where bad lines are set aside, one such as `[INFO] started` must not pass for the start of an array of rows.
    fn may_open_array(&mut self) -> Result<bool> {
        let is_lenient = self.text.marks_bad_bytes;
        Ok(!is_lenient || matches!(self.text.ahead()?[1..].trim_ascii_start(), [] | [b'{' | b']', ..]))
    }

    /// Copies the rest of the line, if it is at hand and may be one object. Nothing is consumed.
    fn copy_likely_object(&mut self, copy: &mut String) -> Result<bool> {
        let ahead = self.text.ahead()?;
        let line = memchr2(b'\n', b'\r', ahead).map(|end| &ahead[..end]).filter(|line| line.ends_with(b"}"));
        let line = line.filter(|_| !self.in_array).and_then(|line| std::str::from_utf8(line).ok());
        Ok(line.map(|line| line.clone_into(copy)).is_some())
    }

    /// Copies up to the matching brace, or to where that is plainly missing. The parser judges what lies between.
    fn copy_object(&mut self, line: u64) -> Result<()> {
        self.object.clear();
        let mut depth = 0;
        let mut in_string = false;
        let mut escaped = false;
        let mut last_visible = b' ';
        let mut is_closed = false;
        while let Some(byte) = self.text.next_byte()? {
            self.object.push(byte);
            match byte {
                _ if escaped => escaped = false,
                b'\\' => escaped = true,
                b'"' => in_string = !in_string,
                b'\r' | b'\n' if in_string => break,
                b'{' if !in_string && last_visible == b'}' => break,
                b'{' | b'[' if !in_string => depth += 1,
                b'}' | b']' if !in_string => depth -= 1,
                _ => {}
            }
            if !byte.is_ascii_whitespace() {
                last_visible = byte;
            }
            if depth == 0 {
                is_closed = true;
                break;
            } else if depth > MAX_DEPTH {
                self.latest = Latest::Unclosed(line);
                return Err(self.text.error(line, format!("the object is not closed, or nests over {MAX_DEPTH} deep")));
            } else if self.object.len() > MAX_ROW_BYTES {
                let limit = MAX_ROW_BYTES >> 20;
                return Err(self.text.error(line, format!("the object is not closed, or is over {limit} MiB long")));
            }
        }
        self.latest = if is_closed { Latest::Whole(line) } else { Latest::Unclosed(line) };
        Ok(())
    }

    /// An object that is not closed ends before the next line that begins with a brace.
    fn end_unclosed(&mut self, line: u64) -> Result<bool> {
        let mut searched = 0;
        while self.object.len() <= MAX_ROW_BYTES {
            if let Some(newline) = memmem::find(&self.object[searched..], b"\n{") {
                let following = self.object.split_off(searched + newline + 1);
                let lines = self.object.iter().filter(|byte| **byte == b'\n').count();
                self.text.put_back(following, line + lines as u64);
                return Ok(true);
            }
            searched = self.object.len().saturating_sub(1);
            let Some(byte) = self.text.next_byte()? else { return Ok(true) };
            self.object.push(byte);
        }
        Ok(false)
    }
}

impl Rows for JsonRows {
    fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        let scanner = &mut self.scanner;
        scanner.latest = Latest::Nothing;
        if !scanner.find_object()? {
            return Ok(None);
        }
        let line = scanner.text.line;
        if scanner.copy_likely_object(&mut self.line)? {
            let parsed = entries(&self.line, &Place::line(&scanner.text.path, line));
            if let Ok(entries) = parsed
                && entries.iter().all(|(_, value)| is_surely_shallow(value))
            {
                scanner.text.skip_within_line(self.line.len());
                scanner.latest = Latest::OwnLine(line);
                return Ok(Some(Row { line, bytes: self.line.len(), entries }));
            }
        }
        scanner.copy_object(line)?;
        let place = Place::line(&scanner.text.path, line);
        let object = std::str::from_utf8(&scanner.object).map_err(|_| scanner.text.malformed(line))?;
        Ok(Some(Row { line, bytes: object.len(), entries: entries(object, &place)? }))
    }

    fn skip_latest(&mut self) -> Result<Option<Skipped>> {
        let scanner = &mut self.scanner;
        let latest = scanner.latest;
        let line = match latest {
            Latest::OwnLine(line) => return Ok(Some(Skipped { line, text: self.line.clone() })),
            Latest::Whole(line) => line,
            Latest::Unclosed(line) if !scanner.in_array && scanner.end_unclosed(line)? => line,
            Latest::Unclosed(_) | Latest::Nothing => return Ok(None),
        };
        Ok(Some(Skipped { line, text: String::from_utf8_lossy(scanner.object.trim_ascii_end()).into() }))
    }

    fn header(&self) -> Option<(u64, Vec<&str>)> {
        None
    }

    fn implies_decimal_point(&self) -> bool {
        true
    }

    fn notices(&self) -> Vec<Notice> {
        Vec::new()
    }
}

fn is_surely_shallow(value: &Value) -> bool {
    match value {
        Value::Array(text) | Value::Object(text) => memchr2_iter(b'{', b'[', text.as_bytes()).count() < MAX_DEPTH,
        _ => true,
    }
}
