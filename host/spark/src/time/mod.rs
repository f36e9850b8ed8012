//! Dates, times, zones and intervals. A date counts days since 1970, and a timestamp counts microseconds.

mod calendar;
pub mod interval;
mod pattern;
pub mod text;
mod zone;

pub use self::calendar::{Date, MONTHS, WEEKDAYS, add_months, join, split, week_of_year, weekday};
pub use self::pattern::{Pattern, Purpose};
pub use self::zone::Zone;
use crate::{Error, Result};

pub const SECOND: i64 = 1_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// The result of checked arithmetic on a time or an interval.
pub fn in_range<T>(result: Option<T>) -> Result<T> {
    result.ok_or_else(|| Error::bad_value("overflow: a date, a time or an interval is out of range"))
}
