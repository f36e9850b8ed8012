//! Dates and times as a cast reads and writes them. `None` means that the text is no such value.

use std::ops::RangeInclusive;

use super::{Date, HOUR, MINUTE, SECOND, Zone, join, split};

pub fn trimmed(text: &str) -> &str {
    text.trim_matches(|c: char| c <= ' ' || c == '\u{7f}')
}

fn digits(text: &str, lengths: RangeInclusive<usize>) -> Option<i64> {
    text.parse().ok().filter(|_| lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit()))
}

/// `[+-]yyyy[-m[-d]]`, and whatever follows a whole date after a space or a `T`.
fn date_and_rest(text: &str, year_digits: usize) -> Option<(i64, Option<&str>)> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (date, rest) = unsigned.split_once([' ', 'T']).map_or((unsigned, None), |(date, rest)| (date, Some(rest)));
    let mut parts = date.split('-');
    let year = digits(parts.next()?, 4..=year_digits)?;
    let month = parts.next();
    let day = parts.next();
    if parts.next().is_some() || (day.is_none() && rest.is_some()) {
        return None;
    }
    let number = |part: Option<&str>| part.map_or(Some(1), |part| digits(part, 1..=2));
    let date = Date::new(if text.starts_with('-') { -year } else { year }, number(month)?, number(day)?)?;
    Some((date.days(), rest))
}

pub fn parse_date(text: &str) -> Option<i64> {
    let (days, _) = date_and_rest(trimmed(text), 7)?;
    i32::try_from(days).ok().map(i64::from)
}

/// `h[:m[:s[.fraction]]]` as nanoseconds, and the zone that may follow the seconds.
fn time_and_zone(text: &str) -> Option<(i64, Option<Zone>)> {
    let end = text.find(|c: char| !c.is_ascii_digit() && c != ':' && c != '.').unwrap_or(text.len());
    let (time, zone) = text.split_at(end);
    let (whole, fraction) = time.split_once('.').unwrap_or((time, ""));
    let parts = whole.split(':').map(|part| digits(part, 1..=2)).collect::<Option<Vec<_>>>()?;
    let has_more = time.contains('.') || !zone.is_empty();
    if parts.len() > 3 || (has_more && parts.len() < 3) || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let mut micros = 0;
    for ((part, unit), end) in parts.into_iter().zip([HOUR, MINUTE, SECOND]).zip([24, 60, 60]) {
        micros += (part < end).then_some(part * unit)?;
    }
    let zone = if zone.is_empty() { None } else { Some(Zone::parse(zone.trim())?) };
    Some((micros * 1000 + digits(&format!("{fraction:0<9.9}"), 9..=9)?, zone))
}

/// A time of day, in microseconds.
pub fn parse_time(text: &str) -> Option<i64> {
    let text = trimmed(text);
    let upper = text.to_ascii_uppercase();
    let half = upper.strip_suffix("AM").map(|rest| (rest, 0)).or(upper.strip_suffix("PM").map(|rest| (rest, 12)));
    let clock = half.map_or(text, |(rest, _)| rest.trim_end());
    let (nanos, None) = time_and_zone(bare_time(clock)?)? else { return None };
    let micros = nanos / 1000;
    match half {
        Some((_, hours)) => (HOUR..13 * HOUR).contains(&micros).then_some(micros % (12 * HOUR) + hours * HOUR),
        None => Some(micros),
    }
}

fn bare_time(text: &str) -> Option<&str> {
    let starts_with_hour = text.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(':');
    text.strip_prefix('T').or(starts_with_hour.then_some(text))
}

/// A time that has no date before it, and the zone that it names.
pub fn undated_time(text: &str) -> Option<(&str, Option<Zone>)> {
    let time = bare_time(trimmed(text))?;
    Some((time, time_and_zone(time)?.1))
}

/// Microseconds, and the nanoseconds beyond them. With no `zone`, it is a local time, and the text's own is ignored.
pub fn parse_timestamp(text: &str, zone: Option<Zone>) -> Option<(i64, i64)> {
    let (days, time) = date_and_rest(trimmed(text), 6)?;
    let (nanos, own_zone) = time.map_or(Some((0, None)), time_and_zone)?;
    let zone = zone.map(|session| own_zone.unwrap_or(session));
    let local = join(days, nanos / 1000).ok()?;
    Some((zone.map_or(Ok(local), |zone| zone.instant(local)).ok()?, nanos % 1000))
}

pub fn date_text(days: i64) -> String {
    let Date { year, month, day } = Date::of(days);
    match year {
        0..=9999 => format!("{year:04}-{month:02}-{day:02}"),
        _ => format!("{year:+05}-{month:02}-{day:02}"),
    }
}

/// `hh:mm:ss`, with no fraction.
pub fn clock_text(micros: i64) -> String {
    format!("{:02}:{:02}:{:02}", micros / HOUR, micros / MINUTE % 60, micros / SECOND % 60)
}

/// The point and the digits after it, unless they are all zeros.
pub fn fraction_text(nanos: i64) -> String {
    if nanos == 0 { String::new() } else { format!(".{nanos:09}").trim_end_matches('0').into() }
}

pub fn time_text(micros: i64, nanos_beyond: i64) -> String {
    clock_text(micros) + &fraction_text(micros % SECOND * 1000 + nanos_beyond)
}

pub fn timestamp_text(micros: i64, nanos_beyond: i64, zone: Zone) -> String {
    let time = (split(micros).1 + zone.offset_at(micros)).rem_euclid(super::DAY);
    format!("{} {}", date_text(zone.date_of(micros)), time_text(time, nanos_beyond))
}
