//! Between bytes and text.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::{Call, Definition};
use crate::cast::text::utf8;
use crate::expr::Expr;
use crate::types::Type;
use crate::types::coercion::Want::{self, *};
use crate::value::Value;
use crate::{Error, Result};

const MIME_LINE: usize = 76;
const BYTES: Want = OneOf(&[Text, Binary]);

pub(super) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub const FUNCTIONS: &[Definition] = &[
    ("hex", |call| {
        call.takes(&[OneOf(&[BigInt, Binary, Text])])?.gives(Type::String, |row| match row[0] {
            Value::Integer(number) => Ok(format!("{number:X}").into()),
            _ => Ok(hex::encode_upper(row[0].bytes()).into()),
        })
    }),
    ("unhex", |call| call.takes(&[Text])?.gives(Type::Binary, |row| Ok(from_hex(row[0].text()).into()))),
    ("base64", |call| {
        call.takes(&[Binary])?.gives(Type::String, |row| {
            let lines: Vec<_> = row[0].bytes().chunks(MIME_LINE / 4 * 3).map(|line| BASE64.encode(line)).collect();
            Ok(lines.join("\r\n").into())
        })
    }),
    ("unbase64", |call| {
        let is_used = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
        call.takes(&[Text])?.gives(Type::Binary, move |row| from_base64(row[0].text(), is_used))
    }),
    ("to_binary try_to_binary", |call| {
        let call = call.takes_some(1, &[Text, Text])?.defaulting(1, Expr::text("hex"));
        let format = call.constant(1)?.text().to_ascii_lowercase();
        call.gives(Type::Binary, move |row| match (format.as_str(), row[0].text()) {
            ("hex", text) => {
                from_hex(text).map(Value::from).ok_or_else(|| Error::bad_value(format!("'{text}' is not hexadecimal")))
            }
            ("base64", text) => from_base64(text, |c| !c.is_ascii_whitespace()),
            ("utf-8" | "utf8", text) => Ok(text.as_bytes().into()),
            _ => Err(Error::bad_value(format!("'{format}' is no format; use hex, base64 or utf-8"))),
        })
    }),
    ("encode", |call| {
        call.takes(&[Text, Text])?.gives(Type::Binary, |row| Ok(encode(row[0].text(), row[1].text())?.into()))
    }),
    ("decode", |call| match call.len() {
        2 => call.takes(&[Binary, Text])?.gives(Type::String, |row| Ok(decode(row[0].bytes(), row[1].text())?.into())),
        _ => look_up(call.counted(3..)?),
    }),
    ("is_valid_utf8", |call| {
        call.takes(&[BYTES])?.gives(Type::Boolean, |row| Ok(str::from_utf8(row[0].bytes()).is_ok().into()))
    }),
    ("make_valid_utf8", |call| {
        call.takes(&[BYTES])?.gives(Type::String, |row| Ok(Value::Text(String::from_utf8_lossy(row[0].bytes()))))
    }),
    ("validate_utf8 try_validate_utf8", |call| {
        call.takes(&[BYTES])?.gives(Type::String, |row| Ok(decode(row[0].bytes(), "utf-8")?.into()))
    }),
];

fn from_hex(text: &str) -> Option<Vec<u8>> {
    hex::decode(format!("{}{text}", if text.len() % 2 == 1 { "0" } else { "" })).ok()
}

fn from_base64(text: &str, is_used: impl Fn(char) -> bool) -> Result<Value<'static>> {
    let used: String = text.chars().filter(|c| is_used(*c)).collect();
    let bytes = BASE64.decode(&used).ok().filter(|_| !used.ends_with('=') || used.len().is_multiple_of(4));
    bytes.map(Value::from).ok_or_else(|| Error::bad_value(format!("'{text}' is not Base64")))
}

fn unknown(charset: &str) -> Error {
    let known = "US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE or UTF-32";
    Error::bad_value(format!("there is no character set '{charset}'; use {known}"))
}

fn encode(text: &str, charset: &str) -> Result<Vec<u8>> {
    let narrow = |end: u32| text.chars().map(|c| ((c as u32) < end).then_some(c as u8)).collect();
    let mark = (!text.is_empty()).then_some(0xfeff);
    let bytes = match charset.to_ascii_lowercase().as_str() {
        "utf-8" => Some(text.into()),
        "us-ascii" => narrow(128),
        "iso-8859-1" => narrow(256),
        "utf-16" => Some(mark.into_iter().chain(text.encode_utf16()).flat_map(u16::to_be_bytes).collect()),
        "utf-16be" => Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        "utf-16le" => Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        "utf-32" => Some(text.chars().flat_map(|c| (c as u32).to_be_bytes()).collect()),
        _ => return Err(unknown(charset)),
    };
    bytes.ok_or_else(|| Error::bad_value(format!("'{text}' cannot be written in {charset}")))
}

fn decode(bytes: &[u8], charset: &str) -> Result<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
        (pairs, []) => char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok(),
        _ => None,
    };
    let text = match (charset.to_ascii_lowercase().as_str(), bytes) {
        ("utf-8", _) => utf8(bytes.into()).ok(),
        ("us-ascii", _) => utf8(bytes.into()).ok().filter(|text| text.is_ascii()),
        ("iso-8859-1", _) => Some(bytes.iter().copied().map(char::from).collect()),
        ("utf-16", [0xff, 0xfe, rest @ ..]) | ("utf-16le", rest) => utf16(rest, u16::from_le_bytes),
        ("utf-16", [0xfe, 0xff, rest @ ..]) | ("utf-16" | "utf-16be", rest) => utf16(rest, u16::from_be_bytes),
        ("utf-32", [0, 0, 0xfe, 0xff, rest @ ..] | rest) => match rest.as_chunks() {
            (units, []) => units.iter().map(|unit| char::from_u32(u32::from_be_bytes(*unit))).collect(),
            _ => None,
        },
        _ => return Err(unknown(charset)),
    };
    text.ok_or_else(|| Error::bad_value(format!("the bytes are not valid {charset}")))
}

/// Oracle's `decode(value, search, result, ..., default)`.
fn look_up(call: Call<'_>) -> Result<Expr> {
    call.arguments[0].bound(|value| {
        let mut branches = call.arguments[1..].to_vec();
        for pair in branches.chunks_exact_mut(2) {
            pair[0] = call.environment.call("<=>", vec![value.clone(), pair[0].clone()])?;
        }
        if branches.len().is_multiple_of(2) {
            branches.push(Expr::null(Type::String));
        }
        call.environment.call("when", branches)
    })
}
