//! Counts, sizes and durations as people write them.

use std::time::Duration;

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn split(text: &str) -> Option<(f64, String)> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(|c: char| c.is_alphabetic()).unwrap_or(text.len()));
    Some((number.trim().parse().ok().filter(|number: &f64| *number >= 0.0)?, unit.to_lowercase()))
}

/// A kilobyte is 1,024 bytes, however it is spelt.
pub fn size(text: &str) -> Result<usize, String> {
    let bytes = split(text).and_then(|(number, unit)| {
        let power = ["", "k", "m", "g", "t"].iter().position(|prefix| {
            unit.strip_prefix(prefix)
                .is_some_and(|rest| matches!(rest, "" | "b") || (rest == "ib" && !prefix.is_empty()))
        })?;
        Some(number * 1024f64.powi(power as i32)).filter(|bytes| *bytes >= 1.0 && *bytes < (1u64 << 60) as f64)
    });
    bytes.map(|bytes| bytes as usize).ok_or_else(|| format!("`{text}` is not a size, such as 512MB"))
}

/// A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_secs(1_000_000_000);
    let parsed = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        // To the library, `M` would be a month.
        Err(_) => humantime::parse_duration(&text.to_lowercase()).ok(),
    };
    parsed.filter(|time| *time <= LONGEST).ok_or_else(|| format!("`{text}` is not a duration, such as 30s or 5m"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_in_powers_of_two() {
        assert_eq!(["512MB", "1.5 kib", "7"].map(size), [Ok(512 << 20), Ok(1536), Ok(7)]);
        assert!(["", "0", "-1MB", "MB", "1e99", "3 parsecs"].iter().all(|text| size(text).is_err()));
    }

    #[test]
    fn durations_take_a_unit_or_mean_seconds() {
        assert_eq!(
            ["250ms", "2", "1.5m", "5 M", "0.1s"].map(|text| duration(text).unwrap().as_millis()),
            [250, 2000, 90_000, 300_000, 100]
        );
        assert!(["soon", "-1s", "99999999999999999999d"].iter().all(|text| duration(text).is_err()));
    }
}
