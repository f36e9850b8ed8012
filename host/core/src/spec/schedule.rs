use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};

use crate::{Error, Result};

const LINE_BYTES: usize = 200;
const ON_CHANGE: &str = "on-change";

/// What starts a workload on a server.
#[derive(Clone, Debug)]
pub enum Schedule {
    Manual,
    OnChange,
    Cron(Box<Cron>, Tz),
}

impl Schedule {
    pub(crate) fn check_form(text: Option<&str>) -> Result<()> {
        match text {
            Some(other) if other != ON_CHANGE && !matches!(other.split_whitespace().count(), 5 | 6) => Err(
                Error::invalid(format!("`schedule` is `{other}`; write \"on-change\", or a cron line of five fields")),
            ),
            _ => Ok(()),
        }
    }

    pub(crate) fn parse(text: Option<&str>, zone: Option<&str>) -> Result<Self> {
        let unknown = |zone| Error::invalid(format!("`timezone` is `{zone}`; write a name such as Europe/Oslo"));
        let zone = zone.map_or(Ok(Tz::UTC), |zone| zone.parse().map_err(|_| unknown(zone)))?;
        match text {
            None => Ok(Self::Manual),
            Some(ON_CHANGE) => Ok(Self::OnChange),
            Some(line) => {
                let unfit = |cause: &dyn std::fmt::Display| Error::invalid(format!("`schedule` is `{line}`: {cause}"));
                if !line.is_ascii() || line.len() > LINE_BYTES {
                    return Err(Error::invalid(format!("`schedule` must be at most {LINE_BYTES} ASCII characters")));
                }
                // Quartz, and so Databricks, writes `0/5` for `*/5`.
                let parser = CronParser::builder().sloppy_ranges(true);
                let parser = parser.seconds(Seconds::Optional).year(Year::Disallowed).build();
                let schedule = Self::Cron(parser.parse(line).map_err(|error| unfit(&error))?.into(), zone);
                schedule.next_after(Utc::now()).map(|_| schedule).ok_or_else(|| unfit(&"that time never comes"))
            }
        }
    }

    /// `None` unless the clock starts the workload.
    pub fn next_after(&self, time: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let Self::Cron(cron, zone) = self else { return None };
        let whole_second = DateTime::from_timestamp(time.timestamp(), 0)?.with_timezone(zone);
        cron.find_next_occurrence(&whole_second, false).ok().map(|next| next.to_utc())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(line: &str, after: &str, count: usize) -> Vec<String> {
        let schedule = Schedule::parse(Some(line), Some("Europe/Oslo")).unwrap();
        let times = std::iter::successors(after.parse().ok(), |time| schedule.next_after(*time));
        times.skip(1).take(count).map(|time| time.format("%m-%d %H:%M").to_string()).collect()
    }

    #[test]
    fn a_daily_time_comes_once_on_the_days_when_clocks_change() {
        assert_eq!(times("30 2 * * *", "2027-03-27T12:00:00Z", 2), ["03-28 01:00", "03-29 00:30"]);
        assert_eq!(times("30 2 * * *", "2027-10-30T12:00:00Z", 2), ["10-31 00:30", "11-01 01:30"]);
    }

    #[test]
    fn an_hourly_line_goes_on_through_the_hour_that_repeats() {
        assert_eq!(times("0 * * * *", "2027-10-30T23:30:00Z", 3), ["10-31 00:00", "10-31 01:00", "10-31 02:00"]);
    }

    #[test]
    fn a_step_may_start_from_a_single_value() {
        assert_eq!(times("2/20 * * * *", "2027-01-01T00:10:00Z", 3), ["01-01 00:22", "01-01 00:42", "01-01 01:02"]);
    }

    #[test]
    fn a_line_that_can_never_fire_is_refused() {
        for (line, zone) in [("0 0 30 2 *", "UTC"), ("61 * * * *", "UTC"), ("* * * * *", "Mars/Olympus")] {
            assert!(Schedule::parse(Some(line), Some(zone)).is_err(), "{line} in {zone}");
        }
    }
}
