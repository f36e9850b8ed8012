//! Tells a file's format from its first bytes and its name, and opens its rows.

use std::io::Read;

use serac_core::Result;

use crate::csv::CsvRows;
use crate::input::{Input, unreadable};
use crate::json_rows::JsonRows;
use crate::options::Format;
use crate::row::Rows;
use crate::text::Text;

/// Files that people take for loadable, by their first bytes.
const FOREIGN: [(&[u8], &str); 9] = [
    (b"PK\x03\x04", "a zip archive or an Excel workbook"),
    (b"\xD0\xCF\x11\xE0", "an Excel workbook"),
    (b"\x28\xB5\x2F\xFD", "compressed with zstd"),
    (b"BZh91AY", "compressed with bzip2"),
    (b"\xFD7zXZ", "compressed with xz"),
    (b"Obj\x01", "an Avro file"),
    (b"ARROW1\0", "an Arrow file"),
    (b"\xFF\xFF\xFF\xFF", "an Arrow stream"),
    (b"\xFF\xFE\0\0", "UTF-32 text"),
];

impl Input {
    pub fn format(&self) -> Result<Format> {
        let mut head = Vec::new();
        self.bytes()?.take(262).read_to_end(&mut head).map_err(|error| unreadable(&self.path, error))?;
        let foreign = FOREIGN.iter().find(|(magic, _)| head.starts_with(magic)).map(|(_, kind)| *kind);
        if let Some(kind) = foreign.or((head.get(257..) == Some(b"ustar")).then_some("a tar archive")) {
            return Err(self.error(format!("the file is {kind}; save it as CSV, JSON Lines or Parquet")));
        }
        // The byte after the magic tells Parquet from a CSV header that starts with PAR1.
        let is_parquet =
            matches!(head[..], [b'P', b'A', b'R', b'1', next, ..] if next < b' ' && !next.is_ascii_whitespace());
        match self.options.format {
            Some(Format::Csv | Format::Json) if is_parquet => {
                return Err(self.error("the file is Parquet; set format=parquet"));
            }
            Some(format) => return Ok(format),
            None if is_parquet => return Ok(Format::Parquet),
            None => {}
        }
        let name = self.path.to_string_lossy().to_lowercase();
        Ok(match name.trim_end_matches(".gz").rsplit('.').next() {
            Some("parquet") => Format::Parquet,
            Some("json" | "jsonl" | "ndjson") => Format::Json,
            _ if self.starts_like_json()? => Format::Json,
            _ => Format::Csv,
        })
    }

    fn starts_like_json(&self) -> Result<bool> {
        let mut text = Text::open(self)?;
        let mut visible = || text.skip_whitespace().and_then(|()| text.next_byte());
        Ok(matches!((visible()?, visible()?), (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{'))))
    }
}

pub(crate) fn open_rows(input: &Input) -> Result<Box<dyn Rows>> {
    Ok(match input.whole().format()? {
        Format::Json => Box::new(JsonRows::open(input)?),
        _ => Box::new(CsvRows::open(input)?),
    })
}
