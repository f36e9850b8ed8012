//! URLs, as Java's `URI` and `URLEncoder` have them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::Definition;
use crate::types::Type;
use crate::types::coercion::Want::*;
use crate::{Error, Result};

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'*').remove(b'_').remove(b' ');

pub const FUNCTIONS: &[Definition] = &[
    ("url_encode", |call| {
        call.takes(&[Text])?.gives(Type::String, |row| {
            Ok(utf8_percent_encode(row[0].text(), ENCODED).to_string().replace(' ', "+").into())
        })
    }),
    ("url_decode try_url_decode", |call| {
        call.takes(&[Text])?.gives(Type::String, |row| match row[0].text() {
            text if has_whole_escapes(text) => {
                Ok(percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned().into())
            }
            text => Err(Error::bad_value(format!("in '{text}', a `%` lacks its two digits"))),
        })
    }),
    ("parse_url try_parse_url", |call| {
        let call = call.expects(2, &[Text; 3])?;
        let key = call.compiled(2, |key| super::patterns::Regex::new(&format!("(&|^){key}=([^&]*)")))?;
        call.gives(Type::String, move |row| match (row[1].text(), row.get(2)) {
            (name, None) => Ok(Url::parse(row[0].text())?.part(name).into()),
            ("QUERY", Some(name)) => {
                let Some(query) = Url::parse(row[0].text())?.query else { return Ok(None::<bool>.into()) };
                Ok(key.with(name, |regex| regex.first(query)?.map(|found| found.group(2)).transpose())?.into())
            }
            _ => Ok(None::<bool>.into()),
        })
    }),
];

fn has_whole_escapes(text: &str) -> bool {
    text.split('%').skip(1).all(|rest| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2)
}

fn cut(text: &str, at: char) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
}

#[derive(Default)]
struct Url<'a> {
    scheme: Option<&'a str>,
    authority: Option<&'a str>,
    path: Option<&'a str>,
    query: Option<&'a str>,
    fragment: Option<&'a str>,
}

impl<'a> Url<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        Self::parts(text).ok_or_else(|| Error::bad_value(format!("'{text}' is no URL")))
    }

    fn parts(text: &'a str) -> Option<Self> {
        let is_illegal = |c: char| c.is_control() || c.is_whitespace() || "\"<>\\^`{|}".contains(c);
        let (rest, fragment) = cut(text, '#');
        if text.contains(is_illegal) || !has_whole_escapes(text) || fragment.is_some_and(|own| own.contains('#')) {
            return None;
        }
        let (scheme, rest) = match rest.split_once(':').filter(|(before, _)| !before.contains(['/', '?'])) {
            Some((scheme, rest)) => {
                let is_name = scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
                let is_scheme = is_name && scheme.starts_with(|c: char| c.is_ascii_alphabetic()) && !rest.is_empty();
                (Some(is_scheme.then_some(scheme)?), rest)
            }
            None => (None, rest),
        };
        if scheme.is_some() && !rest.starts_with('/') {
            return Some(Self { scheme, fragment, ..Self::default() });
        }
        let (located, query) = cut(rest, '?');
        let (authority, path) = match located.strip_prefix("//") {
            Some("") if query.is_none() && fragment.is_none() => return None,
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", located),
        };
        let authority = (!authority.is_empty()).then_some(authority);
        (!path.contains(['[', ']'])).then_some(Self { scheme, authority, path: Some(path), query, fragment })
    }

    /// The user and the host, if the authority is a server's.
    fn server(&self) -> Option<(Option<&'a str>, &'a str)> {
        let authority = self.authority?;
        let (user, address) = authority.split_once('@').map_or((None, authority), |(user, rest)| (Some(user), rest));
        let end =
            if address.starts_with('[') { address.find(']')? + 1 } else { address.find(':').unwrap_or(address.len()) };
        let (host, port) = address.split_at(end);
        let labels: Vec<_> = host.strip_suffix('.').unwrap_or(host).split('.').collect();
        let is_label = |label: &&str| {
            let is_plain = label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
            is_plain && !label.is_empty() && !label.starts_with('-') && !label.ends_with('-')
        };
        let ends_with_word = labels.len() == 1 || labels.last()?.starts_with(|c: char| c.is_ascii_alphabetic());
        let is_address =
            host.starts_with('[') || (labels.len() == 4 && labels.iter().all(|label| label.parse::<u8>().is_ok()));
        let has_port = port.is_empty() || port.strip_prefix(':')?.bytes().all(|byte| byte.is_ascii_digit());
        (has_port && (is_address || (labels.iter().all(is_label) && ends_with_word))).then_some((user, host))
    }

    fn part(&self, name: &str) -> Option<String> {
        let part = match name {
            "PROTOCOL" => self.scheme,
            "AUTHORITY" => self.authority,
            "USERINFO" => self.server()?.0,
            "HOST" => Some(self.server()?.1),
            "PATH" => self.path,
            "QUERY" => self.query,
            "REF" => self.fragment,
            "FILE" => {
                return Some(
                    self.query.map_or(self.path?.into(), |query| format!("{}?{query}", self.path.unwrap_or_default())),
                );
            }
            _ => None,
        };
        part.map(String::from)
    }
}
