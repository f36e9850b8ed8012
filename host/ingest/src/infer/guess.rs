//! Follows the values of one column to the type that holds them all. Text holds anything.

use arrow::datatypes::{DataType, Field, TimeUnit};
use chrono::Timelike;
use serac_core::{Error, Result};

use super::numbers::Numbers;
use super::{Shape, declared};
use crate::error::{Place, quoted};
use crate::json;
use crate::notation::{self, Moment, is_non_finite};
use crate::row::Value;
use crate::spelling::Spelling;

#[derive(Default)]
pub(super) struct Column {
    /// The type that Parquet files give the column. It overrules the guess.
    declared: Option<Field>,
    /// A type that nothing overrules. Only its structs can get new members.
    known: Option<Field>,
    kind: Kind,
    numbers: Numbers,
    moments: Moments,
    /// A column of nothing but "NO" may be about Norway.
    has_sure_boolean: bool,
    item: Option<Box<Column>>,
    members: Shape,
    /// The first value with two readings. It does not matter if the column turns out to be text.
    doubt: Option<Error>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Unseen,
    Boolean,
    Number,
    Moment,
    Time,
    List,
    Struct,
    Text,
}

#[derive(Default)]
struct Moments {
    has_time: bool,
    has_offset: bool,
    lacks_offset: bool,
    has_nanoseconds: bool,
    exceeds_nanosecond_range: bool,
}

impl Column {
    pub fn known(field: &Field) -> Self {
        let column = Self { known: Some(field.clone()), kind: Kind::Text, ..Self::default() };
        match field.data_type() {
            DataType::Struct(members) => Self { kind: Kind::Struct, members: Shape::known(members), ..column },
            DataType::List(item) => Self { kind: Kind::List, item: Some(Self::known(item).into()), ..column },
            _ => column,
        }
    }

    /// Takes in the column's type in a Parquet file.
    pub fn declare(&mut self, field: &Field, place: &Place) -> Result<()> {
        match (&self.known, self.kind, field.data_type()) {
            (None, ..) => declared::merge(&mut self.declared, field, place),
            (_, Kind::List, DataType::List(item)) => self.item.get_or_insert_default().declare(item, place),
            (_, Kind::Struct, DataType::Struct(members)) => {
                let (positions, own) = self.members.find_or_add(members.iter().map(|it| it.name().as_str()), place)?;
                positions.iter().zip(members).try_for_each(|(at, it)| own[*at].declare(it, &place.field(it.name())))
            }
            _ => Ok(()),
        }
    }

    /// Takes in what later rows show.
    pub fn add(&mut self, later: Self, place: &Place) -> Result<()> {
        if let Some(field) = &later.declared {
            self.declare(field, place)?;
        }
        if let Some(item) = later.item {
            self.item.get_or_insert_default().add(*item, place)?;
        }
        if later.kind != Kind::Unseen {
            self.meet(later.kind);
        }
        self.numbers.add_all(&later.numbers);
        self.moments.add_all(&later.moments);
        self.has_sure_boolean |= later.has_sure_boolean;
        self.doubt = self.doubt.take().or(later.doubt);
        self.members.add(later.members, place)
    }

    fn meet(&mut self, kind: Kind) {
        if self.known.is_none() {
            self.kind = if self.kind == Kind::Unseen || self.kind == kind { kind } else { Kind::Text };
        }
    }

    pub fn observe(&mut self, value: &Value, place: &Place, spelling: &mut Spelling) -> Result<()> {
        if self.kind == Kind::Text || spelling.input.options.all_text || spelling.is_missing(value) {
            return Ok(());
        }
        let kind = match value {
            Value::Array(text) => {
                let item = self.item.get_or_insert_default();
                json::items(text, place)?.iter().try_for_each(|value| item.observe(value, place, spelling))?;
                Kind::List
            }
            Value::Object(text) => {
                self.members.observe(&json::entries(text, place)?, place, spelling)?;
                Kind::Struct
            }
            _ => self.observe_scalar(value, place, spelling),
        };
        self.meet(kind);
        Ok(())
    }

    fn observe_scalar(&mut self, value: &Value, place: &Place, spelling: &mut Spelling) -> Kind {
        if !matches!(value, Value::String(_))
            && let Some(simple) = spelling.simple_number(value).filter(|simple| simple.digits() <= f64::DIGITS)
            && spelling.patterned(value.text()).is_none()
        {
            self.numbers.add_simple(simple);
            return Kind::Number;
        }
        if matches!(self.kind, Kind::Moment) && self.moments.add_if_sure(value.text(), spelling) {
            return Kind::Moment;
        }
        let text = value.text().trim();
        // JSON has numbers and booleans of its own, so a string that looks like one is meant as text.
        if !matches!(value, Value::String(_)) && spelling.patterned(text).is_none() {
            if ["true", "false", "yes", "no"].iter().any(|word| text.eq_ignore_ascii_case(word)) {
                self.has_sure_boolean |= !text.eq_ignore_ascii_case("no");
                return Kind::Boolean;
            } else if self.observe_number(value, place, spelling) {
                return Kind::Number;
            }
        }
        if text.bytes().all(|byte| byte.is_ascii_digit()) && spelling.patterned(text).is_none() {
            return Kind::Text;
        }
        match spelling.moment(text, place) {
            Ok(Some(moment)) => self.moments.add(&moment),
            Ok(None) => return if is_sure_time(text) { Kind::Time } else { Kind::Text },
            Err(doubt) => self.doubt = self.doubt.take().or(Some(doubt)),
        }
        Kind::Moment
    }

    fn observe_number(&mut self, value: &Value, place: &Place, spelling: &mut Spelling) -> bool {
        let text = value.text().trim();
        match spelling.number(value, place) {
            Ok(Some(plain)) => {
                self.numbers.add(text, &plain);
                let is_unexpected = spelling.implies_decimal_point && spelling.input.options.decimal_mark.is_none();
                if is_unexpected && self.doubt.is_none() && plain.contains('.') && !text.contains('.') {
                    self.doubt = Some(place.error(format!(
                        "{} could be {plain} or a list; \
                         set decimalMark=comma for the number, or decimalMark=point to keep it as text",
                        quoted(text)
                    )));
                }
            }
            Ok(None) if is_non_finite(text) => self.numbers.add_non_finite(),
            Ok(None) => return false,
            Err(doubt) => self.doubt = self.doubt.take().or(Some(doubt)),
        }
        true
    }

    pub fn field(self, name: &str) -> Result<Field> {
        if let Some(known) = self.known {
            return Ok(match (known.data_type(), self.item) {
                (DataType::Struct(_), _) => known.with_data_type(DataType::Struct(self.members.fields()?)),
                (DataType::List(own), Some(item)) => {
                    let item = item.field(own.name())?;
                    known.with_data_type(DataType::List(item.into()))
                }
                _ => known,
            });
        }
        if let Some(declared) = self.declared.filter(|declared| !declared.data_type().is_null()) {
            return Ok(declared::settled(&declared).with_name(name));
        }
        if let (Kind::Number | Kind::Moment, Some(doubt)) = (self.kind, self.doubt) {
            return Err(doubt);
        }
        let data_type = match self.kind {
            Kind::Boolean if self.has_sure_boolean => DataType::Boolean,
            Kind::Number => self.numbers.data_type(),
            Kind::Moment => self.moments.data_type(),
            Kind::Time => DataType::Time64(TimeUnit::Microsecond),
            Kind::List => DataType::List(self.item.unwrap_or_default().field("element")?.into()),
            Kind::Struct if !self.members.names.is_empty() => DataType::Struct(self.members.fields()?),
            _ => DataType::Utf8,
        };
        Ok(Field::new(name, data_type, true))
    }
}

/// Without seconds, AM or PM, 10:30 may be a score or a duration.
fn is_sure_time(text: &str) -> bool {
    (text.matches(':').count() == 2 || text.ends_with(['M', 'm']))
        && notation::time(text).is_some_and(|time| time.nanosecond().is_multiple_of(1000))
}

impl Moments {
    /// A shortcut for a text of the usual form, which is no number and which no pattern can read otherwise.
    fn add_if_sure(&mut self, text: &str, spelling: &Spelling) -> bool {
        let moment = notation::moment::iso(text.as_bytes()).filter(|_| spelling.patterned(text).is_none());
        moment.inspect(|moment| self.add(moment)).is_some()
    }

    fn add_all(&mut self, other: &Self) {
        self.has_time |= other.has_time;
        self.has_offset |= other.has_offset;
        self.lacks_offset |= other.lacks_offset;
        self.has_nanoseconds |= other.has_nanoseconds;
        self.exceeds_nanosecond_range |= other.exceeds_nanosecond_range;
    }

    fn add(&mut self, moment: &Moment) {
        self.has_time |= moment.time.is_some() || moment.offset.is_some();
        self.has_offset |= moment.offset.is_some();
        self.lacks_offset |= moment.offset.is_none();
        self.has_nanoseconds |= moment.time.is_some_and(|time| !time.nanosecond().is_multiple_of(1000));
        self.exceeds_nanosecond_range |= moment.utc().and_then(|utc| utc.and_utc().timestamp_nanos_opt()).is_none();
    }

    fn data_type(&self) -> DataType {
        let zone = self.has_offset.then(|| "+00:00".into());
        match self {
            Self { has_time: false, .. } => DataType::Date32,
            // Nothing says which zone the others are in.
            Self { has_offset: true, lacks_offset: true, .. } => DataType::Utf8,
            Self { has_nanoseconds: false, .. } => DataType::Timestamp(TimeUnit::Microsecond, zone),
            Self { exceeds_nanosecond_range: false, .. } => DataType::Timestamp(TimeUnit::Nanosecond, zone),
            _ => DataType::Utf8,
        }
    }
}
