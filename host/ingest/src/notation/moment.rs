//! Dates and times as people write them.

use chrono::{FixedOffset, Month, NaiveDate, NaiveDateTime, NaiveTime};

use super::Readings;
use super::number::all_digits;

/// A date, with as much more as was written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Moment {
    pub date: NaiveDate,
    pub time: Option<NaiveTime>,
    pub offset: Option<FixedOffset>,
}

impl Moment {
    /// A moment without an offset is in UTC already.
    pub fn utc(&self) -> Option<NaiveDateTime> {
        let local = self.date.and_time(self.time.unwrap_or_default());
        self.offset.map_or(Some(local), |offset| local.checked_sub_offset(offset))
    }
}

/// The moment read with the day first and with the month first.
pub(crate) fn readings(text: &str) -> Readings<Moment> {
    if let Some(moment) = iso(text.as_bytes()) {
        return Readings::Agreed(moment);
    }
    let Some((date, time, offset)) = split(text) else { return Readings::None };
    let [day_first, month_first] = dates(date).unwrap_or_default();
    let moment = |date| Moment { date, time, offset };
    Readings::of(day_first.map(moment), month_first.map(moment))
}

/// A shortcut for the usual form: a date of ISO 8601, perhaps with a time to the second or finer, perhaps in UTC.
pub(crate) fn iso(text: &[u8]) -> Option<Moment> {
    let number = |digits: &[u8]| {
        digits.iter().try_fold(0, |number, digit| digit.is_ascii_digit().then(|| number * 10 + u32::from(digit - b'0')))
    };
    let (day @ [_, _, _, _, b'-', _, _, b'-', _, _], rest) = text.split_at_checked(10)? else { return None };
    let date = NaiveDate::from_ymd_opt(number(&day[..4])? as i32, number(&day[5..7])?, number(&day[8..])?)?;
    if rest.is_empty() {
        return Some(Moment { date, time: None, offset: None });
    }
    let (clock @ [b'T' | b' ', _, _, b':', _, _, b':', _, _], rest) = rest.split_at_checked(9)? else { return None };
    let (fraction, offset) = rest.strip_suffix(b"Z").map_or((rest, None), |rest| (rest, FixedOffset::east_opt(0)));
    let nanosecond = match fraction {
        [] => 0,
        [b'.', digits @ ..] if (1..=9).contains(&digits.len()) => number(digits)? * 10_u32.pow(9 - digits.len() as u32),
        _ => return None,
    };
    let time =
        NaiveTime::from_hms_nano_opt(number(&clock[1..3])?, number(&clock[4..6])?, number(&clock[7..])?, nanosecond)?;
    Some(Moment { date, time: Some(time), offset })
}

fn split(text: &str) -> Option<(&str, Option<NaiveTime>, Option<FixedOffset>)> {
    let Some(colon) = text.find(':') else { return Some((text, None, None)) };
    let date = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
    let clock = &text[date.len()..];
    let date = date.strip_suffix(['T', 't', ' '])?.trim_end_matches([' ', ',']);
    let (clock, zone) = clock.split_at(clock.find(['+', '-', 'Z', 'z', 'U', 'G']).unwrap_or(clock.len()));
    let offset = if zone.is_empty() { None } else { Some(offset(zone)?) };
    Some((date, Some(time(clock.trim_end())?), offset))
}

fn dates(text: &str) -> Option<[Option<NaiveDate>; 2]> {
    let date = |year: &str, month: Option<u32>, day: &str| {
        NaiveDate::from_ymd_opt(digits(year, 4, 4)? as i32, month?, digits(day, 1, 2)?)
    };
    if text.len() == 8 && all_digits(text) {
        return Some([date(&text[..4], digits(&text[4..6], 2, 2), &text[6..]); 2]);
    }
    let mut parts = text.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty());
    let (Some(a), Some(b), Some(c), None) = (parts.next(), parts.next(), parts.next(), parts.next()) else {
        return None;
    };
    let named = |name: &str| name.parse::<Month>().ok().map(|month| month.number_from_month());
    if !all_digits(a) {
        return Some([date(c, named(a), b); 2]);
    } else if !all_digits(b) {
        return Some([date(c, named(b), a).or_else(|| date(a, named(b), c)); 2]);
    }
    // Three numbers are a date only around the same mark twice: "1, 2, 2024" is a list.
    let mark = text.chars().nth(a.len()).filter(|mark| "-/.".contains(*mark))?;
    if !text.split(mark).map(str::trim_start).eq([a, b, c]) {
        return None;
    }
    Some(match a.len() {
        4 => [date(a, digits(b, 1, 2), c); 2],
        _ => [date(c, digits(b, 1, 2), a), date(c, digits(a, 1, 2), b)],
    })
}

/// `H:MM`, with optional seconds, their fraction, and AM or PM.
pub(crate) fn time(text: &str) -> Option<NaiveTime> {
    let clock = text.trim_end_matches(char::is_alphabetic);
    let mut parts = clock.trim_end().splitn(3, ':');
    let hour = digits(parts.next()?, 1, 2)?;
    let minute = digits(parts.next()?, 2, 2)?;
    let seconds = parts.next();
    let hour = match &text[clock.len()..] {
        "" => hour,
        "AM" | "am" if (1..=12).contains(&hour) => hour % 12,
        "PM" | "pm" if (1..=12).contains(&hour) => hour % 12 + 12,
        _ => return None,
    };
    let seconds = seconds.unwrap_or("00");
    let (second, fraction) = seconds.split_once(['.', ',']).unwrap_or((seconds, "0"));
    let nanosecond = digits(fraction, 1, 9)? * 10_u32.pow(9 - fraction.len() as u32);
    NaiveTime::from_hms_nano_opt(hour, minute, digits(second, 2, 2)?, nanosecond)
}

fn offset(zone: &str) -> Option<FixedOffset> {
    if matches!(zone, "Z" | "z" | "UTC" | "GMT") {
        return FixedOffset::east_opt(0);
    }
    let amount = zone.strip_prefix(['+', '-'])?;
    let (hours, minutes) = amount.split_once(':').or_else(|| amount.split_at_checked(2))?;
    let minutes = if amount.len() == 2 { 0 } else { digits(minutes, 2, 2).filter(|minutes| *minutes < 60)? };
    let seconds = (digits(hours, 2, 2)? * 60 + minutes) as i32 * 60;
    FixedOffset::east_opt(if zone.starts_with('-') { -seconds } else { seconds })
}

fn digits(text: &str, fewest: usize, most: usize) -> Option<u32> {
    ((fewest..=most).contains(&text.len()) && all_digits(text)).then(|| text.parse().ok())?
}
