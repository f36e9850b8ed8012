//! Decodes text to UTF-8 and counts its lines. The encoding is never guessed.

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use serac_core::{Error, Result};

use crate::error::Place;
use crate::input::{Input, unreadable};

const CHUNK: usize = 64 << 10;

/// Bounds memory when a missing quote or brace makes the rest of the file one row.
pub(crate) const MAX_ROW_BYTES: usize = 64 << 20;

const ADVICE_FOR_LOADS: &str = "save the file as UTF-8, or set encoding=NAME, such as windows-1252 or utf-16le";
const ADVICE_WITHOUT_OPTIONS: &str = "save it as UTF-8";

#[derive(PartialEq)]
enum State {
    Decoding,
    /// Reported once the text before the bad bytes is used up, so that the line is right.
    Malformed,
    Finished,
}

pub(crate) struct Text {
    pub path: PathBuf,
    /// The line of the next byte, from 1. LF, CRLF and CR each end a line.
    pub line: u64,
    advice: &'static str,
    source: Box<dyn Read + Send>,
    source_ended: bool,
    raw: Vec<u8>,
    raw_used: usize,
    decoder: Decoder,
    state: State,
    decoded: Vec<u8>,
    decoded_used: usize,
    after_cr: bool,
}

/// A whole text file, such as a script, by the rule of [`decode_text`]. Line ends become `\n`.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes =
        std::fs::read(path).map_err(|error| Place::file(path).error(format!("cannot open the file: {error}")))?;
    Ok(decode_text(path, bytes)?.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Text in UTF-8, or in the encoding that its byte-order mark names. An error calls the text `name`.
pub fn decode_text(name: impl AsRef<Path>, bytes: Vec<u8>) -> Result<String> {
    let mut text = Text::new(name.as_ref(), Box::new(Cursor::new(bytes)), None, ADVICE_WITHOUT_OPTIONS)?;
    let mut decoded = Vec::new();
    while let Some(byte) = text.next_byte()? {
        decoded.push(byte);
    }
    String::from_utf8(decoded).map_err(|error| Place::file(name.as_ref()).error(error))
}

impl Text {
    pub fn open(input: &Input) -> Result<Self> {
        Self::new(&input.path, input.bytes()?, input.options.encoding, ADVICE_FOR_LOADS)
    }

    fn new(
        path: &Path,
        source: Box<dyn Read + Send>,
        encoding: Option<&'static Encoding>,
        advice: &'static str,
    ) -> Result<Self> {
        let mut text = Self {
            path: path.to_owned(),
            line: 1,
            advice,
            source,
            source_ended: false,
            raw: Vec::new(),
            raw_used: 0,
            // This decoder lets a byte-order mark overrule the encoding.
            decoder: encoding.unwrap_or(UTF_8).new_decoder(),
            state: State::Decoding,
            decoded: Vec::new(),
            decoded_used: 0,
            after_cr: false,
        };
        text.decode()?;
        // ASCII in UTF-16 is valid UTF-8 too, and would load with a zero byte after each letter.
        let mut first_line = text.decoded.trim_ascii_start().iter().take_while(|byte| !b"\r\n".contains(byte));
        if encoding.is_none() && first_line.any(|byte| *byte == 0) {
            return Err(text.error(1, format!("the text has zero bytes, as UTF-16 has; {advice}")));
        }
        Ok(text)
    }

    #[inline]
    pub fn peek(&mut self) -> Result<Option<u8>> {
        if self.decoded_used == self.decoded.len() {
            self.decode()?;
        }
        Ok(self.decoded.get(self.decoded_used).copied())
    }

    #[inline]
    pub fn next_byte(&mut self) -> Result<Option<u8>> {
        let byte = self.peek()?;
        if let Some(byte) = byte {
            self.decoded_used += 1;
            self.line += u64::from(byte == b'\r' || (byte == b'\n' && !self.after_cr));
            self.after_cr = byte == b'\r';
        }
        Ok(byte)
    }

    /// Consumes the next byte if it is `byte`.
    pub fn eat(&mut self, byte: u8) -> Result<bool> {
        Ok(self.peek()? == Some(byte) && self.next_byte()?.is_some())
    }

    pub fn skip_whitespace(&mut self) -> Result<()> {
        while self.peek()?.is_some_and(|byte| byte.is_ascii_whitespace()) {
            self.next_byte()?;
        }
        Ok(())
    }

    pub fn skip_lines(&mut self, count: usize) -> Result<()> {
        for _ in 0..count {
            if self.skip_line()?.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// Consumes a line, and returns its first bytes. `None` at the end.
    pub fn skip_line(&mut self) -> Result<Option<Vec<u8>>> {
        let line = self.line;
        let mut start = Vec::new();
        while let Some(byte) = self.next_byte()? {
            if self.line > line {
                if byte == b'\r' {
                    self.eat(b'\n')?;
                }
                return Ok(Some(start));
            } else if start.len() < 64 {
                start.push(byte);
            }
        }
        Ok((!start.is_empty()).then_some(start))
    }

    pub fn error(&self, line: u64, message: impl std::fmt::Display) -> Error {
        Place::line(&self.path, line).error(message)
    }

    fn read_raw(&mut self) -> Result<()> {
        if !self.source_ended && self.raw_used == self.raw.len() {
            self.raw.clear();
            self.raw_used = 0;
            let read = (&mut self.source).take(CHUNK as u64).read_to_end(&mut self.raw);
            self.source_ended = read.map_err(|error| unreadable(&self.path, error))? < CHUNK;
        }
        Ok(())
    }

    #[cold]
    fn decode(&mut self) -> Result<()> {
        self.decoded.clear();
        self.decoded_used = 0;
        while self.decoded.is_empty() && self.state != State::Finished {
            if self.state == State::Malformed {
                let encoding = self.decoder.encoding().name();
                return Err(self.error(self.line, format!("the text is not valid {encoding}; {}", self.advice)));
            }
            self.read_raw()?;
            self.decoded.resize(CHUNK, 0);
            let raw = &self.raw[self.raw_used..];
            let (outcome, read, written) =
                self.decoder.decode_to_utf8_without_replacement(raw, &mut self.decoded, self.source_ended);
            self.raw_used += read;
            self.decoded.truncate(written);
            match outcome {
                DecoderResult::Malformed(..) => self.state = State::Malformed,
                DecoderResult::InputEmpty if self.source_ended => self.state = State::Finished,
                _ => {}
            }
        }
        Ok(())
    }
}
