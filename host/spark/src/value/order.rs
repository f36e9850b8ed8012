//! Spark's order of values: NULL is the least, NaN is the greatest number, and -0.0 is 0.0.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use super::Value;

fn normal(number: f64) -> f64 {
    if number.is_nan() { f64::NAN } else { number + 0.0 }
}

fn sorted<'a, 'v>(entries: &'a [(Value<'v>, Value<'v>)]) -> Vec<&'a (Value<'v>, Value<'v>)> {
    let mut entries: Vec<_> = entries.iter().collect();
    entries.sort();
    entries
}

impl Ord for Value<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => a.cmp(b),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Float(a), Self::Float(b)) => normal(*a).total_cmp(&normal(*b)),
            (Self::Decimal(a), Self::Decimal(b)) => a.cmp(b),
            (Self::Boolean(a), Self::Boolean(b)) => a.cmp(b),
            (Self::Bytes(a), Self::Bytes(b)) => a.cmp(b),
            (Self::Interval(a), Self::Interval(b)) => a.cmp(b),
            (Self::List(a), Self::List(b)) => a.cmp(b),
            (Self::Map(a), Self::Map(b)) => sorted(a).cmp(&sorted(b)),
            _ => other.is_null().cmp(&self.is_null()),
        }
    }
}

impl PartialOrd for Value<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value<'_> {}

impl Hash for Value<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Null => state.write_u8(0),
            Self::Boolean(truth) => truth.hash(state),
            Self::Integer(number) => number.hash(state),
            Self::Float(number) => normal(*number).to_bits().hash(state),
            Self::Decimal(digits) => digits.hash(state),
            Self::Text(_) | Self::Bytes(_) => self.bytes().hash(state),
            Self::Interval(interval) => interval.hash(state),
            Self::List(items) => items.hash(state),
            Self::Map(entries) => sorted(entries).hash(state),
        }
    }
}

impl Value<'_> {
    /// The one value that stands for all that are equal to it.
    pub fn normalised(&self) -> Self {
        match self {
            Self::Float(number) => Self::Float(normal(*number)),
            Self::List(items) => items.iter().map(Self::normalised).collect(),
            Self::Map(entries) => {
                Self::Map(sorted(entries).iter().map(|(key, value)| (key.normalised(), value.normalised())).collect())
            }
            other => other.clone(),
        }
    }

    /// Appends bytes that compare as the value does.
    pub fn write_key(&self, key: &mut Vec<u8>) {
        key.push(u8::from(!self.is_null()));
        match self {
            Self::Null => {}
            Self::Boolean(truth) => key.push(u8::from(*truth)),
            Self::Integer(number) => key.extend((number ^ i64::MIN).to_be_bytes()),
            Self::Decimal(digits) => key.extend((digits ^ i128::MIN).to_be_bytes()),
            Self::Float(number) => {
                let bits = normal(*number).to_bits() as i64;
                key.extend((if bits < 0 { !bits } else { bits ^ i64::MIN }).to_be_bytes());
            }
            Self::Text(_) | Self::Bytes(_) => {
                for byte in self.bytes() {
                    key.push(*byte);
                    key.extend((*byte == 0).then_some(1));
                }
                key.extend([0, 0]);
            }
            Self::Interval(interval) => {
                let parts = [interval.months.into(), interval.days.into(), interval.micros];
                parts.into_iter().for_each(|part| Self::Integer(part).write_key(key));
            }
            Self::List(items) => write_all(items, key),
            Self::Map(entries) => write_all(sorted(entries).into_iter().flat_map(|(key, value)| [key, value]), key),
        }
    }
}

fn write_all<'a>(items: impl IntoIterator<Item = &'a Value<'a>>, key: &mut Vec<u8>) {
    for item in items {
        key.push(1);
        item.write_key(key);
    }
    key.push(0);
}
