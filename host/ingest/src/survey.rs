//! The values of a whole file that show how each column writes dates and numbers.

use std::collections::HashMap;

use serac_core::Result;

use crate::error::Place;
use crate::json;
use crate::notation::{Convention, Readings, SimpleNumber, moment, number};
use crate::row::Value;

/// Bounds memory when JSON keys are data. A column beyond it has no evidence, so its doubts are refused.
const MAX_COLUMNS: usize = 100_000;

/// A minus sign of three bytes and a point may stand before it.
const MAX_BYTES_TO_FIRST_DIGIT: usize = 5;

/// The conventions that some value of a column can only be read by.
#[derive(Clone, Copy, Default)]
pub(crate) struct Evidence {
    first: bool,
    second: bool,
}

impl Evidence {
    fn of<T>(readings: &Readings<T>) -> Self {
        Self { first: matches!(readings, Readings::First(_)), second: matches!(readings, Readings::Second(_)) }
    }

    pub fn is_empty(self) -> bool {
        !self.first && !self.second
    }

    pub fn convention(self) -> Option<Convention> {
        (self.first != self.second).then_some(if self.first { Convention::First } else { Convention::Second })
    }

    fn add_to(self, columns: &mut HashMap<String, Evidence>, place: &Place) {
        if self.is_empty() {
            return;
        }
        let column = place.column();
        if columns.len() < MAX_COLUMNS || columns.contains_key(&column) {
            let known = columns.entry(column).or_default();
            known.first |= self.first;
            known.second |= self.second;
        }
    }
}

#[derive(Default)]
pub(crate) struct Survey {
    pub numbers: HashMap<String, Evidence>,
    pub dates: HashMap<String, Evidence>,
    pub has_decimal_comma: bool,
}

impl Survey {
    pub fn observe(&mut self, value: &Value, place: &Place) -> Result<()> {
        match value {
            Value::Null | Value::Literal(_) => {}
            Value::Array(text) => json::items(text, place)?.iter().try_for_each(|item| self.observe(item, place))?,
            Value::Object(text) => {
                for (name, value) in &json::entries(text, place)? {
                    self.observe(value, &place.field(name))?;
                }
            }
            Value::Cell(_) | Value::String(_) => {
                let text = value.text().trim();
                if !text.bytes().take(MAX_BYTES_TO_FIRST_DIGIT).any(|byte| byte.is_ascii_digit()) {
                    return Ok(());
                }
                if let Some(simple) = SimpleNumber::parse(text, false) {
                    Evidence { first: simple.decimals > 0, second: false }.add_to(&mut self.numbers, place);
                    return Ok(());
                }
                match number::readings(text) {
                    Readings::None => Evidence::of(&moment::readings(text)).add_to(&mut self.dates, place),
                    readings => {
                        let evidence = Evidence::of(&readings);
                        self.has_decimal_comma |= evidence.second && text.contains(',');
                        evidence.add_to(&mut self.numbers, place);
                    }
                }
            }
        }
        Ok(())
    }
}
