use super::{OffsetStyle, Part, Pattern};
use crate::time::{Date, HOUR, MINUTE, MONTHS, SECOND, Zone, join};
use crate::{Error, Result};

#[derive(Clone, Copy)]
enum Slot {
    Year,
    IsBeforeChrist,
    Month,
    Day,
    DayOfYear,
    Hour,
    HourOfHalf,
    Half,
    Minute,
    Second,
    Nanos,
}

/// What has been read so far.
#[derive(Clone, Copy)]
struct Reading<'a> {
    rest: &'a str,
    slots: [Option<i64>; 11],
    zone: Option<Zone>,
    /// A zone's name that Java may know, and Serac does not.
    unknown_zone: Option<&'a str>,
}

impl Pattern {
    /// With no `zone`, the result is a local time.
    pub fn parse(&self, text: &str, zone: Option<Zone>) -> Result<i64> {
        let mut reading = Reading { rest: text, slots: [None; 11], zone: None, unknown_zone: None };
        let is_read = reading.parts(&self.parts).is_some() && reading.rest.is_empty();
        let local = reading.local_time(self.has_era).filter(|_| is_read);
        let unfit = || Error::bad_value(format!("'{text}' is no time of the pattern '{}'", self.text));
        if let (Some(name), Some(_)) = (reading.unknown_zone, local) {
            return Err(Error::unsupported(format!("reading the zone's name '{name}'")));
        }
        match (zone, reading.zone) {
            (Some(session), own) => own.unwrap_or(session).instant(local.ok_or_else(unfit)?),
            (None, None) => local.ok_or_else(unfit),
            (None, Some(_)) => Err(unfit()),
        }
    }
}

/// The fewest and the most digits of a number.
fn widths(part: &Part) -> Option<(usize, usize)> {
    let Part::Field(letter, count) = *part else { return None };
    Some(match (letter, count) {
        ('y', 2) => (2, 2),
        ('y', _) => (count, 19),
        ('S', _) => (1, count),
        ('D', 2 | 3) => (count, 3),
        ('M' | 'L' | 'D' | 'd' | 'H' | 'k' | 'K' | 'h' | 'm' | 's', 1) => (1, 19),
        ('M' | 'L' | 'd' | 'H' | 'k' | 'K' | 'h' | 'm' | 's', 2) => (2, 2),
        _ => return None,
    })
}

impl Reading<'_> {
    fn parts(&mut self, parts: &[Part]) -> Option<()> {
        for (index, part) in parts.iter().enumerate() {
            match (part, widths(part)) {
                (Part::Literal(c), _) => self.word(c.encode_utf8(&mut [0; 4]))?,
                (Part::Optional(inner), _) => {
                    let mut attempt = *self;
                    if attempt.parts(inner).is_some() {
                        *self = attempt;
                    }
                }
                (Part::Field(letter, count), Some(own)) => {
                    // In `yyyyMMdd`, the year leaves the digits that the fields after it must have.
                    let following = parts[index + 1..].iter().map_while(widths);
                    let reserved = following.take_while(|(fewest, most)| fewest == most).map(|(width, _)| width).sum();
                    self.number(*letter, *count, own, reserved)?;
                }
                (Part::Field(letter, count), None) => self.name(*letter, *count)?,
            }
        }
        Some(())
    }

    fn word(&mut self, word: &str) -> Option<()> {
        let (start, rest) = self.rest.split_at_checked(word.len())?;
        start.eq_ignore_ascii_case(word).then(|| self.rest = rest)
    }

    fn choice<'w>(&mut self, words: impl IntoIterator<Item = &'w str>) -> Option<i64> {
        words.into_iter().position(|word| self.word(word).is_some()).map(|index| index as i64)
    }

    fn digits(&mut self, fewest: usize, most: usize, reserved: usize) -> Option<(i64, usize)> {
        let available = self.rest.bytes().take(most + reserved).take_while(u8::is_ascii_digit).count();
        let length = available.saturating_sub(reserved).max(fewest);
        let (digits, rest) = self.rest.split_at_checked(length).filter(|_| available >= fewest)?;
        self.rest = rest;
        Some((digits.parse().ok()?, length))
    }

    fn set(&mut self, slot: Slot, value: i64) -> Option<()> {
        (*self.slots[slot as usize].get_or_insert(value) == value).then_some(())
    }

    fn number(&mut self, letter: char, count: usize, (fewest, most): (usize, usize), reserved: usize) -> Option<()> {
        let sign = if letter == 'y' && count != 2 { self.choice(["+", "-"]) } else { None };
        let (number, length) = self.digits(fewest, most, if letter == 'S' { 0 } else { reserved })?;
        let within = |first: i64, last: i64| (first..=last).contains(&number).then_some(number);
        match (letter, sign) {
            ('y', _) if count == 2 => self.set(Slot::Year, 2000 + number),
            ('y', Some(1)) => self.set(Slot::Year, -within(1, i64::MAX)?),
            // A year that is longer than its pattern has a plus.
            ('y', _) if sign.is_some() != (count >= 4 && length > count) => None,
            ('y', _) => self.set(Slot::Year, number),
            ('M' | 'L', _) => self.set(Slot::Month, number),
            ('d', _) => self.set(Slot::Day, number),
            ('D', _) => self.set(Slot::DayOfYear, number),
            ('H', _) => self.set(Slot::Hour, within(0, 23)?),
            ('k', _) => self.set(Slot::Hour, within(1, 24)? % 24),
            ('K', _) => self.set(Slot::HourOfHalf, within(0, 11)?),
            ('h', _) => self.set(Slot::HourOfHalf, within(1, 12)? % 12),
            ('m', _) => self.set(Slot::Minute, within(0, 59)?),
            ('s', _) => self.set(Slot::Second, within(0, 59)?),
            _ => self.set(Slot::Nanos, number * 10i64.pow(9 - length as u32)),
        }
    }

    fn name(&mut self, letter: char, count: usize) -> Option<()> {
        let (slot, value) = match (letter, count) {
            ('G', 4) => (Slot::IsBeforeChrist, self.choice(["Anno Domini", "Before Christ"])?),
            ('G', _) => (Slot::IsBeforeChrist, self.choice(["AD", "BC"])?),
            ('M' | 'L', 4) => (Slot::Month, self.choice(MONTHS)? + 1),
            ('M' | 'L', _) => (Slot::Month, self.choice(MONTHS.map(|month| &month[..3]))? + 1),
            ('a', _) => (Slot::Half, self.choice(["AM", "PM"])?),
            ('V' | 'z', _) => return self.zone_name(letter == 'z'),
            ('O', _) | ('Z', 4) => {
                self.word("GMT")?;
                let style = OffsetStyle { zero: "", has_colons: true, needs_minutes: count == 4, has_seconds: true };
                return self.offset(&style, if count == 4 { 2 } else { 1 });
            }
            _ => return self.offset(&OffsetStyle::of(letter, count), 2),
        };
        self.set(slot, value)
    }

    fn offset(&mut self, style: &OffsetStyle, hour_digits: usize) -> Option<()> {
        let Some(sign) = self.choice(["+", "-"]) else {
            return self.word(style.zero).map(|()| self.zone = Some(Zone::Offset(0)));
        };
        let (hours, _) = self.digits(hour_digits, 2, 0)?;
        let mut next = || {
            let mut attempt = *self;
            attempt.word(if style.has_colons { ":" } else { "" })?;
            let (number, _) = attempt.digits(2, 2, 0).filter(|(number, _)| *number < 60)?;
            *self = attempt;
            Some(number)
        };
        let minutes = next().or((!style.needs_minutes).then_some(0))?;
        let seconds = style.has_seconds.then(next).flatten().unwrap_or(0);
        let size = hours * 3600 + minutes * 60 + seconds;
        self.zone = Some(Zone::Offset(if sign == 1 { -size } else { size }));
        (size <= 18 * 3600).then_some(())
    }

    fn zone_name(&mut self, takes_abbreviations: bool) -> Option<()> {
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && !"/_+-:".contains(c));
        let (name, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        let is_abbreviation = name.bytes().all(|byte| byte.is_ascii_alphabetic()) && (3..=4).contains(&name.len());
        let region = match name.to_ascii_uppercase().as_str() {
            "UTC" | "GMT" => "UTC",
            "PST" | "PDT" if takes_abbreviations => "America/Los_Angeles",
            "EST" | "EDT" if takes_abbreviations => "America/New_York",
            "CET" => "Europe/Paris",
            _ if is_abbreviation => {
                self.unknown_zone = Some(name);
                "UTC"
            }
            _ => name,
        };
        self.zone = Some(Zone::parse(region)?);
        self.rest = rest;
        Some(())
    }

    /// What the pattern leaves out is the start of 1970.
    fn local_time(&self, has_era: bool) -> Option<i64> {
        let get = |slot: Slot| self.slots[slot as usize];
        let year = match (get(Slot::Year), get(Slot::IsBeforeChrist)) {
            (Some(..1), _) if has_era => return None,
            (Some(year), Some(1)) => 1 - year,
            (year, _) => year.unwrap_or(1970),
        };
        let mut date = Date::new(year, get(Slot::Month).unwrap_or(1), get(Slot::Day).unwrap_or(1))?;
        if let Some(day) = get(Slot::DayOfYear) {
            date = Date::of(date.start_of_year() + day.min(400) - 1);
        }
        let half_hours = get(Slot::Half).unwrap_or(0) * 12 + get(Slot::HourOfHalf).unwrap_or(0);
        let hour = get(Slot::Hour).unwrap_or(half_hours);
        let stated =
            [(Slot::Month, date.month), (Slot::Day, date.day), (Slot::Half, hour / 12), (Slot::HourOfHalf, hour % 12)];
        if date.year != year || stated.into_iter().any(|(slot, value)| get(slot).is_some_and(|own| own != value)) {
            return None;
        }
        let part = |slot: Slot| get(slot).unwrap_or(0);
        let time = hour * HOUR + part(Slot::Minute) * MINUTE + part(Slot::Second) * SECOND + part(Slot::Nanos) / 1000;
        join(date.days(), time).ok()
    }
}
