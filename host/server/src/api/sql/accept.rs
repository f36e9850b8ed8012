//! The media types of a script's answer.

use axum::http::{HeaderMap, StatusCode, header};
use mime::Mime;
use serac_core::ErrorKind;
use serac_core::results::ResultFormat;

use crate::error::{ApiError, Result};
use crate::script::SCRIPT_MEDIA_TYPE;
use crate::worker::AnswerForm;

/// A form's first is the one that an answer has.
const MEDIA_TYPES: [(&str, AnswerForm); 7] = [
    ("application/json", AnswerForm::Document),
    ("text/csv", AnswerForm::File(ResultFormat::Csv)),
    ("application/x-ndjson", AnswerForm::File(ResultFormat::JsonLines)),
    ("application/jsonl", AnswerForm::File(ResultFormat::JsonLines)),
    ("application/vnd.apache.arrow.stream", AnswerForm::File(ResultFormat::Arrow)),
    ("application/vnd.apache.parquet", AnswerForm::File(ResultFormat::Parquet)),
    (SCRIPT_MEDIA_TYPE, AnswerForm::Script(ResultFormat::Arrow)),
];

pub(super) fn media_type(form: AnswerForm) -> &'static str {
    match form {
        AnswerForm::Script(_) => SCRIPT_MEDIA_TYPE,
        AnswerForm::File(ResultFormat::Csv | ResultFormat::SpreadsheetCsv) => "text/csv; charset=utf-8",
        _ => MEDIA_TYPES.iter().find(|(_, own)| *own == form).map_or("", |(name, _)| name),
    }
}

/// The one of the highest quality. Of equals, one that is named comes before a wildcard, and then the first.
pub(super) fn preferred(headers: &HeaderMap) -> Result<AnswerForm> {
    let lists = headers.get_all(header::ACCEPT).iter().filter_map(|value| value.to_str().ok());
    let ranges: Vec<Mime> =
        lists.flat_map(|list| list.split(',')).filter_map(|range| range.trim().parse().ok()).collect();
    if ranges.is_empty() {
        return Ok(AnswerForm::Document);
    }
    let offer = |range: &Mime| {
        let quality: f32 = range.get_param("q").map_or(Some(1.0), |text| text.as_str().parse().ok())?;
        let is_wildcard = range.subtype() == mime::STAR;
        let fits = |name: &str| match is_wildcard {
            true => range.type_() == mime::STAR || name.starts_with(range.type_().as_str()),
            false => name == range.essence_str(),
        };
        let (_, form) = MEDIA_TYPES.iter().find(|(name, _)| fits(name)).filter(|_| quality > 0.0)?;
        let form = match (form, range.get_param("rows")) {
            (AnswerForm::Script(_), Some(name)) => AnswerForm::Script(ResultFormat::named(name.as_str())?),
            _ => *form,
        };
        Some((((quality * 1000.0) as u32, !is_wildcard), form))
    };
    let best = ranges.iter().rev().filter_map(offer).max_by_key(|(rank, _)| *rank);
    best.map(|(_, form)| form).ok_or_else(|| {
        let known = MEDIA_TYPES.map(|(name, _)| name).join(", ");
        ApiError::new(
            StatusCode::NOT_ACCEPTABLE,
            ErrorKind::InvalidInput,
            format!("`Accept` must allow one of {known}"),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(accept: &str) -> Option<&'static str> {
        preferred(&HeaderMap::from_iter([(header::ACCEPT, accept.parse().unwrap())])).ok().map(media_type)
    }

    #[test]
    fn quality_comes_first_and_then_a_name_and_then_the_order() {
        assert_eq!(chosen("text/csv;q=0.5, application/jsonl"), Some("application/x-ndjson"));
        assert_eq!(chosen("*/*, text/csv"), Some("text/csv; charset=utf-8"));
        assert_eq!(chosen("application/json, text/csv"), Some("application/json"));
        assert_eq!(chosen("text/html, */*;q=0.8"), Some("application/json"));
        assert_eq!(chosen("text/html, text/csv;q=0"), None);
    }
}
