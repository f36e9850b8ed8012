//! Cuts a large text file between rows, so that its pieces can be read side by side.

use std::fs::File;
use std::os::unix::fs::FileExt;

use arrow::datatypes::SchemaRef;
use encoding_rs::UTF_8;
use memchr::{memchr, memchr_iter, memmem, memrchr};
use serac_core::Result;

use crate::Options;
use crate::csv::Layout;
use crate::input::{Input, InputFile, Span, unreadable};
use crate::options::Format;
use crate::text::Text;

pub(crate) const PIECE_BYTES: usize = 4 << 20;
const UTF_8_MARK: &[u8] = b"\xEF\xBB\xBF";

/// A file, or some consecutive rows of one.
#[derive(Clone)]
pub struct Piece(pub(crate) Input);

impl Piece {
    /// A smaller file is one piece.
    pub const LEAST_CUT_BYTES: u64 = 2 * PIECE_BYTES as u64;

    /// Whether it is small enough for all its rows to be held at once.
    pub fn is_small(&self) -> bool {
        self.0.span.is_some_and(|span| span.end - span.start <= Self::LEAST_CUT_BYTES)
    }
}

#[derive(Clone, Copy)]
enum Syntax {
    Csv { delimiter: u8, quote: Option<u8> },
    Json,
}

/// The file's pieces, in order. They give the rows, the errors and the line numbers that the whole file would.
///
/// They are for loading into `table`, or without one for inferring types.
pub fn pieces(file: &InputFile, table: Option<SchemaRef>, options: &Options) -> Result<Vec<Piece>> {
    pieces_of(PIECE_BYTES, usize::MAX, Input::new(file, table, options))
}

/// The first of [`pieces`] for inferring types.
pub fn first_piece(file: &InputFile, options: &Options) -> Result<Piece> {
    Ok(pieces_of(PIECE_BYTES, 1, Input::new(file, None, options))?.swap_remove(0))
}

pub(crate) fn pieces_of(piece_bytes: usize, most_cuts: usize, input: Input) -> Result<Vec<Piece>> {
    let (file, is_gzipped) = input.open()?;
    let size = file.metadata().map_err(|error| unreadable(&input.path, error))?.len();
    let syntax = if is_gzipped || size < 2 * piece_bytes as u64 { None } else { syntax(&input, &file)? };
    let Some(syntax) = syntax else { return Ok(vec![Piece(input)]) };

    let mut spans = Vec::new();
    let mut rest = Span { start: 0, end: size, first_line: 1, is_last: true };
    let mut buffer = vec![0; piece_bytes];
    while spans.len() < most_cuts && size - rest.start >= 2 * piece_bytes as u64 {
        file.read_exact_at(&mut buffer, rest.start).map_err(|error| unreadable(&input.path, error))?;
        let mark = if rest.start == 0 && buffer.starts_with(UTF_8_MARK) { UTF_8_MARK.len() } else { 0 };
        let Some(length) = syntax.last_cut(&buffer[mark..]).map(|cut| cut + mark) else { break };
        let end = rest.start + length as u64;
        spans.push(Span { end, is_last: false, ..rest });
        rest = Span { start: end, first_line: rest.first_line + count_lines(&buffer[..length]), ..rest };
    }
    spans.push(rest);
    Ok(spans.into_iter().map(|span| Piece(Input { span: Some(span), ..input.clone() })).collect())
}

/// `None` if the file must be read from its start to its end.
fn syntax(input: &Input, file: &File) -> Result<Option<Syntax>> {
    let options = &input.options;
    let mut head = [0; 2];
    file.read_exact_at(&mut head, 0).map_err(|error| unreadable(&input.path, error))?;
    let is_utf_8 = options.encoding.is_none_or(|given| given == UTF_8) && !matches!(head, [0xFE, 0xFF] | [0xFF, 0xFE]);
    if !is_utf_8 || options.skip_rows.is_some_and(|rows| rows > 0) {
        return Ok(None);
    }
    Ok(match input.format()? {
        Format::Json => {
            let mut text = Text::open(input)?;
            text.skip_whitespace()?;
            (text.peek()? == Some(b'{')).then_some(Syntax::Json)
        }
        Format::Csv if options.escape.is_none() && options.skip_footer.is_none_or(|rows| rows == 0) => {
            let Layout { delimiter, skip_lines, .. } = Layout::detect(input)?;
            (skip_lines == 0).then_some(Syntax::Csv { delimiter, quote: options.quote.unwrap_or(Some(b'"')) })
        }
        _ => None,
    })
}

impl Syntax {
    /// Where the last row that begins in `text` does so. `text` begins with a row.
    fn last_cut(self, text: &[u8]) -> Option<usize> {
        match self {
            // Within an object, a comma would stand between the braces.
            Self::Json => memmem::rfind_iter(text, b"\n{")
                .find(|newline| text[..*newline].trim_ascii_end().ends_with(b"}"))
                .map(|newline| newline + 1),
            Self::Csv { quote: None, .. } => memrchr(b'\n', text).map(|newline| newline + 1),
            Self::Csv { delimiter, quote: Some(quote) } => last_line_outside_quotes(text, delimiter, quote),
        }
    }
}

fn last_line_outside_quotes(text: &[u8], delimiter: u8, quote: u8) -> Option<usize> {
    let mut cut = None;
    let mut position = 0;
    loop {
        let next_quote = memchr(quote, &text[position..]).map(|offset| position + offset);
        let unquoted = &text[position..next_quote.unwrap_or(text.len())];
        cut = memrchr(b'\n', unquoted).map(|newline| position + newline + 1).or(cut);
        let Some(opening) = next_quote else { return cut };
        position = opening + 1;
        let before = text[..opening].iter().rfind(|byte| **byte != b' ' || **byte == delimiter);
        if before.is_none_or(|byte| [delimiter, b'\n', b'\r'].contains(byte)) {
            let Some(length) = quoted_length(&text[position..], quote) else { return cut };
            position += length;
        }
    }
}

/// Up to and including the quote that closes a field.
fn quoted_length(text: &[u8], quote: u8) -> Option<usize> {
    let mut length = 0;
    loop {
        length += memchr(quote, &text[length..])? + 1;
        if text.get(length) != Some(&quote) {
            return Some(length);
        }
        length += 1;
    }
}

fn count_lines(text: &[u8]) -> u64 {
    let lone_returns = memchr_iter(b'\r', text).filter(|index| text.get(index + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', text).count() + lone_returns.count()) as u64
}
