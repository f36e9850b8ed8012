//! Values from text, in the forms that Spark's casts take. `None` means that the text is no such value.

use arrow::array::timezone::Tz;
use chrono::format::{Parsed, StrftimeItems};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, TimeZone, Utc};

fn digits(text: &str, lengths: std::ops::RangeInclusive<usize>) -> Option<u32> {
    text.parse().ok().filter(|_| lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit()))
}

/// `yyyy[-m[-d]]`, and whatever follows a whole date after a space or a `T`.
fn date_and_rest(text: &str) -> Option<(NaiveDate, &str)> {
    let (date, rest) = text.trim().split_once([' ', 'T']).unwrap_or((text.trim(), ""));
    let mut parts = date.split('-');
    let year = digits(parts.next()?, 4..=6)?;
    let month = parts.next();
    let day = parts.next();
    let number = |part: Option<&str>| part.map_or(Some(1), |part| digits(part, 1..=2));
    let is_whole = parts.next().is_none() && (day.is_some() || rest.is_empty());
    Some((NaiveDate::from_ymd_opt(year as i32, number(month)?, number(day)?).filter(|_| is_whole)?, rest))
}

pub(super) fn days(text: &str) -> Option<i32> {
    Some(date_and_rest(text)?.0.to_epoch_days())
}

/// A date, then optionally `h[:m[:s[.fraction]]]` and a zone. The zone is left out unless `is_zoned`.
pub(super) fn timestamp(text: &str, is_zoned: bool) -> Option<DateTime<Utc>> {
    let (date, rest) = date_and_rest(text)?;
    let (time, zone) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != ':' && c != '.').unwrap_or(rest.len()));
    let (time, fraction) = time.split_once('.').unwrap_or((time, ""));
    let mut parts = time.split(':').filter(|_| !rest.is_empty());
    let mut number = || parts.next().map_or(Some(0), |part| digits(part, 1..=2));
    let nanoseconds = digits(&format!("{fraction:0<9.9}"), 9..=9)?;
    let local = date.and_time(NaiveTime::from_hms_nano_opt(number()?, number()?, number()?, nanoseconds)?);
    let zone: Tz = match zone.trim() {
        _ if parts.next().is_some() => return None,
        "" | "Z" => return Some(local.and_utc()),
        zone => named_zone(zone)?,
    };
    Some(if is_zoned { zone.from_local_datetime(&local).earliest()?.to_utc() } else { local.and_utc() })
}

/// Java's own abbreviations.
const SHORT_ZONES: &str = "
    ACT=Australia/Darwin AET=Australia/Sydney AGT=America/Argentina/Buenos_Aires ART=Africa/Cairo AST=America/Anchorage
    BET=America/Sao_Paulo BST=Asia/Dhaka CAT=Africa/Harare CNT=America/St_Johns CST=America/Chicago CTT=Asia/Shanghai
    EAT=Africa/Addis_Ababa ECT=Europe/Paris IET=America/Indiana/Indianapolis IST=Asia/Kolkata JST=Asia/Tokyo
    MIT=Pacific/Apia NET=Asia/Yerevan NST=Pacific/Auckland PLT=Asia/Karachi PNT=America/Phoenix PRT=America/Puerto_Rico
    PST=America/Los_Angeles SST=Pacific/Guadalcanal VST=Asia/Ho_Chi_Minh";

/// A region, an abbreviation, or an offset such as `+5:30` or `GMT+1`.
fn named_zone(name: &str) -> Option<Tz> {
    let offset = ["UTC", "GMT", "UT"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    if let Some((sign @ ("+" | "-"), size)) = offset.split_at_checked(1) {
        let unparted = || size.split_at_checked(2).filter(|_| size.len() == 4).unwrap_or((size, "0"));
        let (hours, minutes) = size.split_once(':').unwrap_or_else(unparted);
        return format!("{sign}{:02}:{:02}", digits(hours, 1..=2)?, digits(minutes, 1..=2)?).parse().ok();
    }
    let region = || SHORT_ZONES.split_whitespace().find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='));
    name.parse().ok().or_else(|| region()?.parse().ok())
}

/// Reads one field of a pattern off the start of `text`. chrono alone would take numbers of any length.
fn read_field<'a>(parsed: &mut Parsed, text: &'a str, field: &str) -> Option<&'a str> {
    let (fewest, most) = match field {
        "%Y" => (4, 4),
        "%m" | "%d" | "%H" | "%I" | "%M" | "%S" => (2, 2),
        "%-m" | "%-d" | "%-H" => (1, 2),
        "%3f" => (1, 3),
        "%6f" => (1, 6),
        _ => return chrono::format::parse_and_remainder(parsed, text, StrftimeItems::new(field)).ok(),
    };
    let (number, rest) = text.split_at(text.bytes().take(most).take_while(u8::is_ascii_digit).count());
    digits(number, fewest..=most)?;
    let read = match field.ends_with('f') {
        true => parsed.set_nanosecond(format!("{number:0<9}").parse().ok()?),
        false => chrono::format::parse(parsed, number, StrftimeItems::new(field)),
    };
    read.ok().map(|()| rest)
}

/// By a pattern of chrono's. What the pattern leaves out is the first month, day, hour or minute.
pub(super) fn by_pattern(mut text: &str, mut pattern: &str) -> Option<NaiveDateTime> {
    let mut parsed = Parsed::new();
    while let Some((literal, rest)) = pattern.split_once('%') {
        let end = literal.len() + rest.find(|c: char| c.is_ascii_alphabetic() || c == '%')? + 2;
        text = read_field(&mut parsed, text.strip_prefix(literal)?, &pattern[literal.len()..end])?;
        pattern = &pattern[end..];
    }
    let date =
        NaiveDate::from_ymd_opt(parsed.year().unwrap_or(1970), parsed.month().unwrap_or(1), parsed.day().unwrap_or(1))?;
    let hour = parsed.hour_div_12().unwrap_or(0) * 12 + parsed.hour_mod_12().unwrap_or(0);
    let minute = parsed.minute().unwrap_or(0);
    let second = parsed.second().unwrap_or(0);
    date.and_hms_nano_opt(hour, minute, second, parsed.nanosecond().unwrap_or(0)).filter(|_| text == pattern)
}

pub(super) fn boolean(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "t" | "true" | "y" | "yes" | "1" => Some(true),
        "f" | "false" | "n" | "no" | "0" => Some(false),
        _ => None,
    }
}

/// A number with its exponent written out, which is the only form that Arrow reads as a decimal.
pub(super) fn plain_number(text: &str) -> Option<String> {
    let (number, exponent) = text.trim().split_once(['e', 'E']).unwrap_or((text.trim(), "0"));
    let (sign, number) = number.split_at(usize::from(number.starts_with(['+', '-'])));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits = format!("{whole}{fraction}");
    let exponent = exponent.parse::<i16>().ok()?;
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let point = whole.len() as isize + isize::from(exponent);
    let zeros_before = (-point).max(0) as usize;
    let zeros_after = (point - digits.len() as isize).max(0) as usize;
    let padded = format!("{}{digits}{}", "0".repeat(zeros_before), "0".repeat(zeros_after));
    let (whole, fraction) = padded.split_at(point.max(0) as usize);
    // No decimal has more than 38 digits of fraction, and one more decides the rounding.
    Some(format!("{}0{whole}.{fraction:.39}", sign.trim_start_matches('+')))
}
