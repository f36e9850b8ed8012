use std::fmt::Write;

use super::{OffsetStyle, Part, Pattern};
use crate::time::{Date, HOUR, MINUTE, MONTHS, SECOND, WEEKDAYS, Zone, split, weekday};
use crate::{Error, Result};

/// The zones that Java names as the time zone database does, with their long names.
const ZONE_NAMES: &[(&str, i64, &str)] = &[
    ("UTC", 0, "Coordinated Universal Time"),
    ("GMT", 0, "Greenwich Mean Time"),
    ("BST", 60, "British Summer Time"),
    ("CET", 60, "Central European Standard Time"),
    ("CEST", 120, "Central European Summer Time"),
    ("EET", 120, "Eastern European Standard Time"),
    ("EEST", 180, "Eastern European Summer Time"),
    ("IST", 330, "India Standard Time"),
    ("CST", 480, "China Standard Time"),
    ("JST", 540, "Japan Standard Time"),
    ("KST", 540, "Korean Standard Time"),
    ("AEST", 600, "Australian Eastern Standard Time"),
    ("AEDT", 660, "Australian Eastern Daylight Time"),
    ("EST", -300, "Eastern Standard Time"),
    ("EDT", -240, "Eastern Daylight Time"),
    ("CST", -360, "Central Standard Time"),
    ("CDT", -300, "Central Daylight Time"),
    ("MST", -420, "Mountain Standard Time"),
    ("MDT", -360, "Mountain Daylight Time"),
    ("PST", -480, "Pacific Standard Time"),
    ("PDT", -420, "Pacific Daylight Time"),
];

struct Moment {
    instant: i64,
    zone: Zone,
    days: i64,
    date: Date,
    time: i64,
}

impl Pattern {
    pub fn format(&self, instant: i64, zone: Zone) -> Result<String> {
        let (days, time) = split(zone.local(instant)?);
        let mut text = String::new();
        self.write(&self.parts, &Moment { instant, zone, days, date: Date::of(days), time }, &mut text)?;
        Ok(text)
    }

    fn write(&self, parts: &[Part], moment: &Moment, text: &mut String) -> Result<()> {
        for part in parts {
            match part {
                Part::Literal(c) => text.push(*c),
                Part::Optional(inner) => self.write(inner, moment, text)?,
                Part::Field(letter, count) => match self.number(*letter, *count, moment) {
                    Some(number) => _ = write!(text, "{number:0count$}"),
                    None => *text += &self.words(*letter, *count, moment)?,
                },
            }
        }
        Ok(())
    }

    fn year(&self, date: Date) -> i64 {
        if self.has_era && date.year < 1 { 1 - date.year } else { date.year }
    }

    fn number(&self, letter: char, count: usize, Moment { date, time, .. }: &Moment) -> Option<i64> {
        let hour = time / HOUR;
        Some(match (letter, count) {
            ('y', 2) => self.year(*date).abs() % 100,
            ('M' | 'L', 1 | 2) => date.month,
            ('q' | 'Q', 1 | 2) => date.quarter(),
            ('d', _) => date.day,
            ('D', _) => date.day_of_year(),
            ('F', _) => (date.day - 1) % 7 + 1,
            ('H', _) => hour,
            ('k', _) => (hour + 23) % 24 + 1,
            ('K', _) => hour % 12,
            ('h', _) => (hour + 11) % 12 + 1,
            ('m', _) => time / MINUTE % 60,
            ('s', _) => time / SECOND % 60,
            ('S', _) => time % SECOND * 1000 / 10i64.pow(9 - count as u32),
            _ => return None,
        })
    }

    fn words(&self, letter: char, count: usize, moment: &Moment) -> Result<String> {
        let Moment { instant, zone, days, date, time } = *moment;
        let name = |long: &str| if count == 4 { long.to_string() } else { long[..3].to_string() };
        let offset = || zone.offset_at(instant) / SECOND;
        Ok(match (letter, count) {
            ('y', _) => match self.year(date) {
                year @ ..0 => format!("-{:0count$}", -year),
                year if count >= 4 && year >= 10i64.pow(count as u32) => format!("+{year}"),
                year => format!("{year:0count$}"),
            },
            ('G', 4) => if date.year > 0 { "Anno Domini" } else { "Before Christ" }.into(),
            ('G', _) => if date.year > 0 { "AD" } else { "BC" }.into(),
            ('M' | 'L', _) => name(MONTHS[date.month as usize - 1]),
            ('E', _) => name(WEEKDAYS[weekday(days) as usize]),
            ('q' | 'Q', 3) => format!("Q{}", date.quarter()),
            ('q' | 'Q', _) => format!("{} quarter", ["1st", "2nd", "3rd", "4th"][date.quarter() as usize - 1]),
            ('a', _) => if time < 12 * HOUR { "AM" } else { "PM" }.into(),
            ('V', _) => zone.to_string(),
            ('z', _) => zone_name(zone, instant, count == 4)?,
            ('O', _) | ('Z', 4) => from_greenwich(offset(), count == 4),
            _ => offset_text(offset(), &OffsetStyle::of(letter, count)),
        })
    }
}

fn zone_name(zone: Zone, instant: i64, is_long: bool) -> Result<String> {
    if let Zone::Offset(_) = zone {
        return Ok(zone.to_string());
    }
    let abbreviation = zone.abbreviation_at(instant).unwrap_or_default();
    let minutes = zone.offset_at(instant) / MINUTE;
    let known = ZONE_NAMES.iter().find(|(short, offset, _)| *short == abbreviation && *offset == minutes);
    let unknown =
        || Error::unsupported(format!("`z` in a date pattern, for a time in {zone},")).advise("use VV or XXX");
    known.map(|(short, _, long)| if is_long { long } else { short }.to_string()).ok_or_else(unknown)
}

fn sign(seconds: i64) -> char {
    if seconds < 0 { '-' } else { '+' }
}

fn from_greenwich(seconds: i64, is_long: bool) -> String {
    let size = seconds.abs();
    let mut text = String::from("GMT");
    if size > 0 {
        _ = write!(text, "{}{:0width$}", sign(seconds), size / 3600, width = 1 + usize::from(is_long));
    }
    if size % 3600 > 0 || (is_long && size > 0) {
        _ = write!(text, ":{:02}", size / 60 % 60);
    }
    if size % 60 > 0 {
        _ = write!(text, ":{:02}", size % 60);
    }
    text
}

fn offset_text(seconds: i64, style: &OffsetStyle) -> String {
    let size = seconds.abs();
    if size == 0 || (size < 60 && !style.has_seconds) {
        return style.zero.into();
    }
    let colon = if style.has_colons { ":" } else { "" };
    let mut text = format!("{}{:02}", sign(seconds), size / 3600);
    if style.needs_minutes || size / 60 % 60 > 0 {
        _ = write!(text, "{colon}{:02}", size / 60 % 60);
    }
    if style.has_seconds && size % 60 > 0 {
        _ = write!(text, "{colon}{:02}", size % 60);
    }
    text
}
