//! Decodes text to UTF-8 and counts its lines. The encoding is never guessed.

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Decoder, DecoderResult, UTF_8};
use serac_core::{Error, Result};

use crate::error::Place;
use crate::input::{Input, unreadable};

const CHUNK: usize = 64 << 10;

/// UTF-8 never has it.
const BAD_BYTE: u8 = 0xFF;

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
    /// Whether bytes that are not valid become [`BAD_BYTE`], and so spoil only their own row.
    pub marks_bad_bytes: bool,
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
    let mut text = Text::new(name.as_ref(), Box::new(Cursor::new(bytes)), UTF_8.new_decoder(), ADVICE_WITHOUT_OPTIONS);
    text.check_is_no_utf_16()?;
    let mut decoded = Vec::new();
    while let Some(byte) = text.next_byte()? {
        decoded.push(byte);
    }
    String::from_utf8(decoded).map_err(|error| Place::file(name.as_ref()).error(error))
}

impl Text {
    pub fn open(input: &Input) -> Result<Self> {
        let encoding = input.options.encoding.unwrap_or(UTF_8);
        // The first decoder lets a byte-order mark overrule the encoding.
        let decoder =
            if input.has_start() { encoding.new_decoder() } else { encoding.new_decoder_without_bom_handling() };
        let mut text = Self::new(&input.path, input.bytes()?, decoder, ADVICE_FOR_LOADS);
        text.line = input.span.map_or(1, |span| span.first_line);
        text.marks_bad_bytes = input.options.sets_bad_lines_aside;
        text.decode()?;
        if input.has_start() && input.options.encoding.is_none() {
            text.check_is_no_utf_16()?;
        }
        Ok(text)
    }

    fn new(path: &Path, source: Box<dyn Read + Send>, decoder: Decoder, advice: &'static str) -> Self {
        Self {
            path: path.to_owned(),
            line: 1,
            marks_bad_bytes: false,
            advice,
            source,
            source_ended: false,
            raw: Vec::new(),
            raw_used: 0,
            decoder,
            state: State::Decoding,
            decoded: Vec::new(),
            decoded_used: 0,
            after_cr: false,
        }
    }

    /// ASCII in UTF-16 is valid UTF-8 too, and would load with a zero byte after each letter.
    fn check_is_no_utf_16(&mut self) -> Result<()> {
        let mut first_line = self.ahead()?.trim_ascii_start().iter().take_while(|byte| !b"\r\n".contains(byte));
        if first_line.any(|byte| *byte == 0) {
            return Err(self.error(1, format!("the text has zero bytes, as UTF-16 has; {}", self.advice)));
        }
        Ok(())
    }

    /// As much of what follows as is decoded. It is empty only at the end.
    #[inline]
    pub fn ahead(&mut self) -> Result<&[u8]> {
        if self.decoded_used == self.decoded.len() {
            self.decode()?;
        }
        Ok(&self.decoded[self.decoded_used..])
    }

    /// Consumes some of what is [`Self::ahead`], among which no line ends.
    #[inline]
    pub fn skip_within_line(&mut self, bytes: usize) {
        self.decoded_used += bytes;
        self.after_cr &= bytes == 0;
    }

    /// Makes consumed text, which begins a line, come next again.
    pub fn put_back(&mut self, text: Vec<u8>, line: u64) {
        match self.decoded_used.checked_sub(text.len()) {
            Some(start) => self.decoded_used = start,
            None => _ = self.decoded.splice(..std::mem::take(&mut self.decoded_used), text),
        }
        self.line = line;
        self.after_cr = false;
    }

    #[inline]
    pub fn peek(&mut self) -> Result<Option<u8>> {
        Ok(self.ahead()?.first().copied())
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
            if self.take_line(1)?.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// Consumes a line, and returns its first bytes. `None` at the end.
    pub fn take_line(&mut self, max_bytes: usize) -> Result<Option<Vec<u8>>> {
        let line = self.line;
        let mut start = Vec::new();
        while let Some(byte) = self.next_byte()? {
            if self.line > line {
                if byte == b'\r' {
                    self.eat(b'\n')?;
                }
                return Ok(Some(start));
            } else if start.len() < max_bytes {
                start.push(byte);
            }
        }
        Ok((!start.is_empty()).then_some(start))
    }

    pub fn error(&self, line: u64, message: impl std::fmt::Display) -> Error {
        Place::line(&self.path, line).error(message)
    }

    pub fn malformed(&self, line: u64) -> Error {
        self.error(line, format!("the text is not valid {}; {}", self.decoder.encoding().name(), self.advice))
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
                return Err(self.malformed(self.line));
            }
            self.read_raw()?;
            self.decoded.resize(CHUNK, 0);
            let raw = &self.raw[self.raw_used..];
            let (outcome, read, written) =
                self.decoder.decode_to_utf8_without_replacement(raw, &mut self.decoded, self.source_ended);
            self.raw_used += read;
            self.decoded.truncate(written);
            match outcome {
                DecoderResult::Malformed(..) if self.marks_bad_bytes => self.decoded.push(BAD_BYTE),
                DecoderResult::Malformed(..) => self.state = State::Malformed,
                DecoderResult::InputEmpty if self.source_ended => self.state = State::Finished,
                _ => {}
            }
        }
        Ok(())
    }
}
