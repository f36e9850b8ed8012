//! Reads the numbers and dates of one file. A value with two readings is settled by an option or by the
//! other values of its column, or else refused.

use std::borrow::Cow;

use serac_core::Result;

use crate::error::{Notices, Place, quoted};
use crate::format::open_rows;
use crate::input::Input;
use crate::notation::{Convention, Moment, Readings, SimpleNumber, is_null_word, moment, number};
use crate::row::{Value, visit_rows};
use crate::survey::Survey;

pub(crate) struct Spelling {
    pub input: Input,
    pub notices: Notices,
    pub implies_decimal_point: bool,
}

impl Spelling {
    pub fn new(input: Input, implies_decimal_point: bool) -> Self {
        Self { input, notices: Notices::default(), implies_decimal_point }
    }

    /// For a Parquet file, whose text has no evidence gathered: only an option settles a doubt.
    pub fn without_survey(input: Input) -> Self {
        input.survey.get_or_init(|| Ok(Survey::default()));
        Self::new(input, true)
    }

    /// For the values in the names of a file's folders, of which its rows say nothing.
    pub fn of_folders(input: &Input) -> Self {
        Self::without_survey(Input { survey: Default::default(), ..input.clone() })
    }

    /// Whether the value stands for NULL in a column that is not text. Only CSV needs words for it.
    #[inline]
    pub fn is_missing(&self, value: &Value) -> bool {
        let text = || value.text().trim();
        match (value, &self.input.options.null_value) {
            (Value::Null, _) => true,
            (Value::Cell(cell), None) if cell.starts_with(|first: char| first.is_ascii_digit()) => false,
            (Value::Cell(_), _) if text().is_empty() => true,
            (_, Some(null)) => text() == null,
            (Value::Cell(_), None) => is_null_word(text()),
            (_, None) => false,
        }
    }

    /// The value, if it is a number that is quick to read. [`Self::number`] reads all others.
    #[inline]
    pub fn simple_number(&self, value: &Value) -> Option<SimpleNumber> {
        match (value, self.input.options.decimal_mark) {
            (Value::Literal(text), _) => SimpleNumber::parse(text, true),
            (_, Some(Convention::COMMA)) => None,
            (_, mark) => SimpleNumber::parse(value.text(), mark.is_some()),
        }
    }

    /// The number in Rust's own syntax, or `None` if the value is not a number.
    pub fn number<'a>(&mut self, value: &'a Value, place: &Place) -> Result<Option<Cow<'a, str>>> {
        let text = value.text().trim();
        let readings = number::readings(text);
        let mut convention = self.input.options.decimal_mark;
        if matches!(value, Value::Literal(_)) {
            convention = Some(Convention::POINT);
        }
        if let (Readings::Either(with_point, with_comma), None) = (&readings, convention) {
            let point_is_implied = self.implies_decimal_point && text.contains('.');
            let survey = self.survey()?;
            let evidence = survey.numbers.get(&place.column()).copied().unwrap_or_default();
            let is_plain = point_is_implied && evidence.is_empty() && !survey.has_decimal_comma;
            convention = evidence.convention().or(is_plain.then_some(Convention::POINT));
            if convention.is_none() {
                return Err(place.error(format!(
                    "{} could be {with_point} or {with_comma}; \
                     set decimalMark=point for the first, or decimalMark=comma for the second",
                    quoted(text)
                )));
            }
        }
        Ok(readings.under(convention))
    }

    /// The value read by `timestampFormat` or `dateFormat`.
    pub fn patterned(&self, text: &str) -> Option<Moment> {
        let options = &self.input.options;
        [&options.timestamp_format, &options.date_format].into_iter().flatten().find_map(|pattern| pattern.parse(text))
    }

    /// `None` if the text is not a date or a timestamp.
    pub fn moment(&mut self, text: &str, place: &Place) -> Result<Option<Moment>> {
        if let Some(moment) = self.patterned(text) {
            return Ok(Some(moment));
        }
        let readings = moment::readings(text);
        let options = &self.input.options;
        let pattern = if text.contains(':') { &options.timestamp_format } else { &options.date_format };
        if pattern.is_some() && !matches!(readings, Readings::Agreed(_)) {
            return Ok(None);
        }
        let mut convention = options.date_order;
        if let (Readings::Either(day_first, month_first), None) = (&readings, convention) {
            convention = self.survey()?.dates.get(&place.column()).and_then(|evidence| evidence.convention());
            if convention.is_none() {
                return Err(place.error(format!(
                    "{} could be {} or {}; set dateOrder=dmy for the first, or dateOrder=mdy for the second",
                    quoted(text),
                    day_first.date,
                    month_first.date
                )));
            }
        }
        Ok(readings.under(convention))
    }

    fn survey(&self) -> Result<&Survey> {
        self.input.survey.get_or_init(|| take_survey(&self.input.whole())).as_ref().map_err(Clone::clone)
    }
}

fn take_survey(input: &Input) -> Result<Survey> {
    let mut survey = Survey::default();
    visit_rows(&mut *open_rows(input)?, &input.options, |row| {
        let place = Place::line(&input.path, row.line);
        row.entries.iter().try_for_each(|(name, value)| survey.observe(value, &place.field(name)))
    })?;
    Ok(survey)
}
