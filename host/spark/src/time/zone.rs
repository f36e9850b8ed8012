//! Time zones, under the names that Java takes. A local time counts microseconds as if it were in UTC.

use std::fmt::{self, Display};

use chrono::{DateTime, Offset, TimeZone};
use chrono_tz::{OffsetName, Tz};

use super::{DAY, Date, SECOND, in_range, join, split, weekday};
use crate::{Error, Result};

/// Java's own abbreviations.
const SHORT_NAMES: &str = "
    ACT=Australia/Darwin AET=Australia/Sydney AGT=America/Argentina/Buenos_Aires ART=Africa/Cairo AST=America/Anchorage
    BET=America/Sao_Paulo BST=Asia/Dhaka CAT=Africa/Harare CNT=America/St_Johns CST=America/Chicago CTT=Asia/Shanghai
    EAT=Africa/Addis_Ababa ECT=Europe/Paris IET=America/Indiana/Indianapolis IST=Asia/Kolkata JST=Asia/Tokyo
    MIT=Pacific/Apia NET=Asia/Yerevan NST=Pacific/Auckland PLT=Asia/Karachi PNT=America/Phoenix PRT=America/Puerto_Rico
    PST=America/Los_Angeles SST=Pacific/Guadalcanal VST=Asia/Ho_Chi_Minh EST=-05:00 MST=-07:00 HST=-10:00";

/// chrono-tz lists changes of the clock up to here. Later years repeat the rules.
const LAST_LISTED_YEAR: i64 = 2098;
const MAX_OFFSET_SECONDS: i64 = 18 * 3600;

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Zone {
    /// Seconds ahead of UTC.
    Offset(i64),
    Region(Tz),
}

impl Default for Zone {
    fn default() -> Self {
        Self::UTC
    }
}

impl Zone {
    pub const UTC: Self = Self::Region(Tz::UTC);

    pub fn named(name: &str) -> Result<Self> {
        Self::parse(name).ok_or_else(|| Error::bad_value(format!("there is no time zone '{name}'")))
    }

    /// A region, an abbreviation, or an offset such as `+5:30` or `GMT+1`.
    pub fn parse(name: &str) -> Option<Self> {
        let offset = ["UTC", "GMT", "UT"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
        if let Some((sign @ ("+" | "-"), size)) = offset.split_at_checked(1) {
            return offset_seconds(size).map(|seconds| Self::Offset(if sign == "-" { -seconds } else { seconds }));
        }
        match SHORT_NAMES.split_whitespace().find_map(|entry| entry.strip_prefix(name)?.strip_prefix('=')) {
            Some(long) => Self::parse(long),
            None if name == "Z" || name == "UT" => Some(Self::Offset(0)),
            None => name.parse().ok().map(Self::Region),
        }
    }

    pub fn is_fixed(self) -> bool {
        matches!(self, Self::Offset(_) | Self::UTC)
    }

    /// In microseconds.
    #[inline]
    pub fn offset_at(self, instant: i64) -> i64 {
        match self {
            Self::UTC => 0,
            Self::Offset(seconds) => seconds * SECOND,
            Self::Region(region) => i64::from(rule_at(region, instant).fix().local_minus_utc()) * SECOND,
        }
    }

    pub fn abbreviation_at(self, instant: i64) -> Option<String> {
        let Self::Region(region) = self else { return None };
        rule_at(region, instant).abbreviation().map(String::from)
    }

    pub fn local(self, instant: i64) -> Result<i64> {
        in_range(instant.checked_add(self.offset_at(instant)))
    }

    /// Of a local time that came twice, the first. One that was skipped moves on by the length of the gap.
    pub fn instant(self, local: i64) -> Result<i64> {
        self.instant_near(local, None)
    }

    /// The same, but a time that came twice has the offset of `near`.
    fn instant_near(self, local: i64, near: Option<i64>) -> Result<i64> {
        let before = self.offset_at(local.saturating_sub(DAY));
        let after = self.offset_at(local.saturating_add(DAY));
        let is_right = |offset: &i64| before == after || self.offset_at(local.saturating_sub(*offset)) == *offset;
        let preferred = near.map(|near| self.offset_at(near)).filter(|offset| [before, after].contains(offset));
        let offset = preferred.into_iter().chain([before, after]).find(is_right).unwrap_or(before);
        in_range(local.checked_sub(offset))
    }

    /// Changes an instant by its local time.
    pub fn shifted(self, instant: i64, change: impl FnOnce(i64) -> Result<i64>) -> Result<i64> {
        self.instant_near(change(self.local(instant)?)?, Some(instant))
    }

    pub fn date_of(self, instant: i64) -> i64 {
        let (days, time) = split(instant);
        days + (time + self.offset_at(instant)).div_euclid(DAY)
    }

    pub fn start_of(self, days: i64) -> Result<i64> {
        self.instant(join(days, 0)?)
    }
}

fn rule_at(region: Tz, instant: i64) -> <Tz as TimeZone>::Offset {
    let (days, time) = split(instant);
    let date = Date::of(days);
    let is_alike = |other: &Date| {
        other.is_in_leap_year() == date.is_in_leap_year()
            && weekday(other.start_of_year()) == weekday(date.start_of_year())
    };
    let listed = match date.year {
        ..=LAST_LISTED_YEAR => Some(date),
        _ => (2060..=LAST_LISTED_YEAR).rev().map(|year| Date { year, ..date }).find(is_alike),
    };
    let seconds = listed.unwrap_or(date).days() * (DAY / SECOND) + time / SECOND;
    let moment = DateTime::from_timestamp(seconds, 0).unwrap_or(DateTime::<chrono::Utc>::MIN_UTC);
    region.offset_from_utc_datetime(&moment.naive_utc())
}

/// `h`, `hh`, `h:m`, `hhmm`, `hh:mm:ss` or `hhmmss`.
fn offset_seconds(text: &str) -> Option<i64> {
    let parts: Vec<&str> = match text.len() {
        _ if text.contains(':') => text.split(':').collect(),
        1 | 2 => vec![text],
        4 | 6 => (0..text.len()).step_by(2).map(|at| text.get(at..at + 2)).collect::<Option<_>>()?,
        _ => return None,
    };
    let mut seconds = 0;
    for (index, part) in parts.iter().enumerate() {
        let is_number = (1..=2).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit());
        let number: i64 = part.parse().ok().filter(|number| is_number && *number < 60)?;
        seconds += number * [3600, 60, 1].get(index)?;
    }
    (seconds <= MAX_OFFSET_SECONDS).then_some(seconds)
}

impl Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Region(region) => f.write_str(region.name()),
            Self::Offset(0) => f.write_str("Z"),
            Self::Offset(seconds) => {
                let size = seconds.abs();
                write!(f, "{}{:02}:{:02}", if *seconds < 0 { '-' } else { '+' }, size / 3600, size / 60 % 60)?;
                if size % 60 == 0 { Ok(()) } else { write!(f, ":{:02}", size % 60) }
            }
        }
    }
}
