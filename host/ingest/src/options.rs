//! The `KEY=VALUE` options of a load.

use encoding_rs::Encoding;
use serac_core::{Error, Result};

use crate::notation::{Convention, Pattern};

const KEYS: &str = "dateFormat, dateOrder, decimalMark, delimiter (or sep), encoding, escape, format, header, \
                    inferSchema, nullValue, quote, roundFloats, skipEmptyRows, skipFooter, skipRepeatedHeaders, \
                    skipRows, timestampFormat, trim";

/// How to read files. Whatever is not set is decided from each file's content.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) format: Option<Format>,
    pub(crate) encoding: Option<&'static Encoding>,
    pub(crate) header: Option<bool>,
    pub(crate) delimiter: Option<u8>,
    /// `Some(None)` turns quoting off.
    pub(crate) quote: Option<Option<u8>>,
    pub(crate) escape: Option<u8>,
    pub(crate) skip_rows: Option<usize>,
    pub(crate) skip_footer: Option<usize>,
    pub(crate) skip_empty_rows: Option<bool>,
    pub(crate) skip_repeated_headers: Option<bool>,
    pub(crate) trim: Option<bool>,
    pub(crate) round_floats: bool,
    pub(crate) null_value: Option<String>,
    pub(crate) decimal_mark: Option<Convention>,
    pub(crate) date_order: Option<Convention>,
    pub(crate) date_format: Option<Pattern>,
    pub(crate) timestamp_format: Option<Pattern>,
    pub(crate) all_text: bool,
    /// Whether a line that is no row of the table is a [`crate::BadLine`], and not an error.
    pub sets_bad_lines_aside: bool,
    pub new_names: NewNames,
}

/// What becomes of a column or a key that the table lacks. It is never a bad line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum NewNames {
    #[default]
    Refuse,
    /// The same, in words for a task that has settled its files' columns.
    StopTask,
    Ignore,
}

impl Options {
    /// Letter case, `_` and `-` in the key do not matter.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let invalid = |reason: &str| Error::invalid(format!("option {key}={value} is not valid: {reason}"));
        let word = value.trim().to_lowercase();
        let flag = || word.parse::<bool>().map_err(|_| invalid("use true or false"));
        let count = || word.parse::<usize>().map_err(|_| invalid("use a number of lines"));
        let pattern = || Pattern::new(value).map_err(|reason| invalid(&reason));
        let character = || match value.as_bytes() {
            b"\\t" | b"tab" => Ok(b'\t'),
            [byte] if !matches!(byte, b'\r' | b'\n') => Ok(*byte),
            _ => Err(invalid("use one ASCII character, or tab")),
        };
        match key.trim().to_lowercase().replace(['_', '-'], "").as_str() {
            "format" => {
                self.format = Some(match word.as_str() {
                    "csv" => Format::Csv,
                    "json" | "jsonl" => Format::Json,
                    "parquet" => Format::Parquet,
                    _ => return Err(invalid("use csv, json, jsonl or parquet")),
                });
            }
            "encoding" => {
                let encoding = Encoding::for_label_no_replacement(value.as_bytes());
                self.encoding =
                    Some(encoding.ok_or_else(|| invalid("use a name such as utf-8, windows-1252 or shift_jis"))?);
            }
            "header" => self.header = Some(flag()?),
            "delimiter" | "sep" => self.delimiter = Some(character()?),
            "quote" if value.is_empty() || word == "none" => self.quote = Some(None),
            "quote" => self.quote = Some(Some(character()?)),
            "escape" => self.escape = Some(character()?),
            "skiprows" => self.skip_rows = Some(count()?),
            "skipfooter" => self.skip_footer = Some(count()?),
            "skipemptyrows" => self.skip_empty_rows = Some(flag()?),
            "skiprepeatedheaders" => self.skip_repeated_headers = Some(flag()?),
            "trim" => self.trim = Some(flag()?),
            "roundfloats" => self.round_floats = flag()?,
            "nullvalue" => self.null_value = Some(value.to_owned()),
            "decimalmark" => {
                self.decimal_mark = Some(match word.as_str() {
                    "point" | "." => Convention::POINT,
                    "comma" | "," => Convention::COMMA,
                    _ => return Err(invalid("use point or comma")),
                });
            }
            "dateorder" => {
                self.date_order = Some(match word.as_str() {
                    "dmy" => Convention::DAY_FIRST,
                    "mdy" => Convention::MONTH_FIRST,
                    _ => return Err(invalid("use dmy or mdy")),
                });
            }
            "dateformat" => self.date_format = Some(pattern()?),
            "timestampformat" => self.timestamp_format = Some(pattern()?),
            "inferschema" => self.all_text = !flag()?,
            _ => return Err(Error::invalid(format!("unknown option {key:?}; the options are {KEYS}"))),
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Csv,
    Json,
    Parquet,
}
