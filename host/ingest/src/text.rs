//! Decodes a file to UTF-8 and counts its lines.

use std::io::Read;
use std::path::PathBuf;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::error::{Notices, Place};
use crate::input::{Input, unreadable};
use crate::{Error, Result};

const CHUNK: usize = 64 << 10;
const LONGEST_CHARACTER: usize = 4;

/// Bounds memory when a missing quote or brace makes the rest of the file one row.
pub(crate) const MAX_ROW_BYTES: usize = 64 << 20;

enum Decoding {
    /// Only ASCII so far.
    Undecided,
    /// Windows-1252, for as long as the text looks like it.
    Western,
    Known(Decoder),
    /// Reported once the text before the bad bytes is used up, so that the line is right.
    Malformed(&'static Encoding),
    Finished,
}

pub(crate) struct Text {
    pub path: PathBuf,
    /// The line of the next byte, from 1. LF, CRLF and CR each end a line.
    pub line: u64,
    pub notices: Notices,
    source: Box<dyn Read + Send>,
    source_ended: bool,
    raw: Vec<u8>,
    raw_used: usize,
    decoding: Decoding,
    decoded: Vec<u8>,
    decoded_used: usize,
    after_cr: bool,
}

/// A whole text file, such as a script, in whichever encoding its editor saved it. Line ends become `\n`.
pub fn read_text(path: &std::path::Path) -> Result<String> {
    let mut text = Text::open(&Input { path: path.into(), options: crate::Options::default(), table: None })?;
    let mut bytes = Vec::new();
    while let Some(byte) = text.next_byte()? {
        if byte == b'\r' {
            text.eat(b'\n')?;
        }
        bytes.push(if byte == b'\r' { b'\n' } else { byte });
    }
    String::from_utf8(bytes).map_err(|error| Place::file(path).error(error))
}

impl Text {
    pub fn open(input: &Input) -> Result<Self> {
        let mut text = Self {
            path: input.path.clone(),
            line: 1,
            notices: Notices::default(),
            source: input.bytes()?,
            source_ended: false,
            raw: Vec::new(),
            raw_used: 0,
            decoding: Decoding::Undecided,
            decoded: Vec::new(),
            decoded_used: 0,
            after_cr: false,
        };
        text.read_raw()?;
        let marked = Encoding::for_bom(&text.raw).map(|(encoding, _)| encoding);
        if let Some(encoding) = marked.or(input.options.encoding).or_else(|| unmarked_utf16(&text.raw)) {
            text.decoding = Decoding::Known(encoding.new_decoder_with_bom_removal());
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
        let (line, mut start) = (self.line, Vec::new());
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
        if !self.source_ended && self.raw.len() - self.raw_used < LONGEST_CHARACTER {
            self.raw.drain(..std::mem::take(&mut self.raw_used));
            let read = (&mut self.source).take(CHUNK as u64).read_to_end(&mut self.raw);
            self.source_ended = read.map_err(|error| unreadable(&self.path, error))? < CHUNK;
        }
        Ok(())
    }

    #[cold]
    fn decode(&mut self) -> Result<()> {
        self.decoded.clear();
        self.decoded_used = 0;
        while self.decoded.is_empty() {
            self.read_raw()?;
            match &mut self.decoding {
                Decoding::Finished => break,
                Decoding::Undecided | Decoding::Western => self.guess()?,
                Decoding::Malformed(encoding) => {
                    let name = encoding.name();
                    return Err(self.error(self.line, format!("the text is not valid {name}; set encoding=NAME")));
                }
                Decoding::Known(decoder) => {
                    self.decoded.resize(CHUNK, 0);
                    let raw = &self.raw[self.raw_used..];
                    let (outcome, read, written) =
                        decoder.decode_to_utf8_without_replacement(raw, &mut self.decoded, self.source_ended);
                    self.raw_used += read;
                    self.decoded.truncate(written);
                    match outcome {
                        DecoderResult::Malformed(..) => self.decoding = Decoding::Malformed(decoder.encoding()),
                        DecoderResult::InputEmpty if self.source_ended => self.decoding = Decoding::Finished,
                        _ => {}
                    }
                }
            }
        }
        Ok(())
    }

    /// Decodes one run of ASCII or of other bytes. The first of the latter decides the encoding.
    fn guess(&mut self) -> Result<()> {
        let raw = &self.raw[self.raw_used..];
        let ascii = Encoding::ascii_valid_up_to(raw);
        if ascii > 0 {
            self.decoded.extend_from_slice(&raw[..ascii]);
            self.raw_used += ascii;
            return Ok(());
        }
        let start = &raw[..raw.len().min(LONGEST_CHARACTER)];
        let is_utf8 = Encoding::utf8_valid_up_to(start) > 0;
        if start.is_empty() || (is_utf8 && matches!(self.decoding, Decoding::Undecided)) {
            self.decoding = Decoding::Known(UTF_8.new_decoder_without_bom_handling());
            return Ok(());
        }
        // Any bytes decode as Windows-1252. But Western words have few accents in a row, unlike other scripts.
        let run = start.iter().take_while(|byte| !byte.is_ascii()).count();
        let (letters, _) = WINDOWS_1252.decode_without_bom_handling(&start[..run]);
        if is_utf8 || run > 2 || letters.chars().any(char::is_control) {
            let message = "the file is not UTF-8 and does not look like Windows-1252; \
                           set encoding=NAME, such as encoding=windows-1251 or encoding=shift_jis";
            return Err(self.error(self.line, message));
        }
        self.decoded.extend_from_slice(letters.as_bytes());
        self.raw_used += run;
        self.decoding = Decoding::Western;
        let place = Place::line(&self.path, self.line);
        self.notices.add(&place, "the file is not UTF-8 and is read as Windows-1252; encoding=NAME sets another");
        Ok(())
    }
}

/// UTF-16 without a byte-order mark shows in the zero bytes of its ASCII characters.
fn unmarked_utf16(raw: &[u8]) -> Option<&'static Encoding> {
    let zeros = |first| raw.iter().take(64).skip(first).step_by(2).filter(|byte| **byte == 0).count();
    let enough = (raw.len().min(64) / 4).max(1);
    [(1, UTF_16LE), (0, UTF_16BE)].into_iter().find(|(first, _)| zeros(*first) >= enough).map(|(_, encoding)| encoding)
}
