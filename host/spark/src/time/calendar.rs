//! The Gregorian calendar. chrono's ends in the year 262,142, and Spark's dates go on to 5,881,580.

use super::{DAY, in_range};
use crate::Result;

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

const DAYS_IN_400_YEARS: i64 = 146_097;
/// From the first of March of the year 0. With years that begin in March, the leap day is the last.
const DAYS_TO_1970: i64 = 719_468;

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Date {
    pub year: i64,
    pub month: i64,
    pub day: i64,
}

impl Date {
    pub fn new(year: i64, month: i64, day: i64) -> Option<Self> {
        let date = Self { year, month, day };
        let has_month = year.unsigned_abs() < 1_000_000_000 && (1..=12).contains(&month);
        (has_month && (1..=date.days_in_month()).contains(&day)).then_some(date)
    }

    pub fn of(days: i64) -> Self {
        let era = (days + DAYS_TO_1970).div_euclid(DAYS_IN_400_YEARS);
        let of_era = (days + DAYS_TO_1970).rem_euclid(DAYS_IN_400_YEARS);
        let year = (of_era - of_era / 1460 + of_era / 36_524 - of_era / 146_096) / 365;
        let of_year = of_era - (365 * year + year / 4 - year / 100);
        let since_march = (5 * of_year + 2) / 153;
        let month = (since_march + 2) % 12 + 1;
        Self { year: era * 400 + year + i64::from(month <= 2), month, day: of_year - (153 * since_march + 2) / 5 + 1 }
    }

    pub fn days(self) -> i64 {
        let year = self.year - i64::from(self.month <= 2);
        let of_era = year.rem_euclid(400);
        let of_year = (153 * ((self.month + 9) % 12) + 2) / 5 + self.day - 1;
        year.div_euclid(400) * DAYS_IN_400_YEARS + of_era * 365 + of_era / 4 - of_era / 100 + of_year - DAYS_TO_1970
    }

    pub fn is_in_leap_year(self) -> bool {
        self.year % 4 == 0 && (self.year % 100 != 0 || self.year % 400 == 0)
    }

    pub fn days_in_month(self) -> i64 {
        match self.month {
            2 => 28 + i64::from(self.is_in_leap_year()),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        }
    }

    pub fn start_of_year(self) -> i64 {
        Self { month: 1, day: 1, ..self }.days()
    }

    pub fn day_of_year(self) -> i64 {
        self.days() - self.start_of_year() + 1
    }

    pub fn quarter(self) -> i64 {
        (self.month + 2) / 3
    }
}

/// Monday is 0.
pub fn weekday(days: i64) -> i64 {
    (days + 3).rem_euclid(7)
}

/// The week's year and number, by ISO 8601.
pub fn week_of_year(days: i64) -> (i64, i64) {
    let thursday = Date::of(days - weekday(days) + 3);
    (thursday.year, (thursday.day_of_year() + 6) / 7)
}

/// A day that the new month lacks becomes its last.
pub fn add_months(days: i64, months: i64) -> Result<i64> {
    let date = Date::of(days);
    let total = in_range((date.year * 12 + date.month - 1).checked_add(months))?;
    let first = in_range(Date::new(total.div_euclid(12), total.rem_euclid(12) + 1, 1))?;
    Ok(Date { day: date.day.min(first.days_in_month()), ..first }.days())
}

/// A timestamp's day, and its microseconds within that.
pub fn split(micros: i64) -> (i64, i64) {
    (micros.div_euclid(DAY), micros.rem_euclid(DAY))
}

pub fn join(days: i64, micros: i64) -> Result<i64> {
    in_range(i64::try_from(i128::from(days) * i128::from(DAY) + i128::from(micros)).ok())
}

#[cfg(test)]
mod tests {
    use chrono::{Datelike, NaiveDate};

    use super::*;

    #[test]
    fn dates_agree_with_chrono() {
        for days in (-800_000..3_000_000).step_by(97) {
            let known = NaiveDate::from_epoch_days(days).unwrap();
            let date = Date::of(days.into());
            assert_eq!(
                (date.year, date.month, date.day),
                (known.year().into(), known.month().into(), known.day().into())
            );
            assert_eq!(date.days(), i64::from(days));
            assert_eq!(week_of_year(days.into()), (known.iso_week().year().into(), known.iso_week().week().into()));
        }
    }
}
