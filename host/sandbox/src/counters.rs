//! What a task counts, by the options of its answers.

use serac_core::report::{Counters, MAX_COUNTERS};

use crate::text::excerpt;
use crate::{Error, Result, wire};

const MAX_NAME_BYTES: usize = 64;

pub(crate) fn take_counters(options: &mut Vec<(String, String)>) -> Result<Counters> {
    let mut counters = Counters::default();
    for (key, value) in options.extract_if(.., |(key, _)| key.starts_with(wire::option::COUNT_PREFIX)) {
        let name = &key[wire::option::COUNT_PREFIX.len()..];
        check_name(name)?;
        let Some(amount) = value.parse::<i64>().ok().and_then(|amount| u64::try_from(amount).ok()) else {
            let value = excerpt(&value);
            return Err(Error::invalid_output(format!(
                "it adds `{value}` to the counter `{name}`, which takes whole numbers from 0 to {}",
                i64::MAX
            )));
        };
        counters.add(&Counters([(name.into(), amount)].into()));
        check_count(counters.0.len())?;
    }
    Ok(counters)
}

fn check_name(name: &str) -> Result<()> {
    let is_plain = name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    if is_plain && name.len() <= MAX_NAME_BYTES {
        return Ok(());
    }
    Err(Error::invalid_output(format!(
        "it counts `{}`; a counter's name is a lower-case letter, then such letters, digits and `_`, \
         {MAX_NAME_BYTES} at most",
        excerpt(name)
    )))
}

pub(crate) fn check_count(names: usize) -> Result<()> {
    if names > MAX_COUNTERS {
        return Err(Error::invalid_output(format!(
            "it counts under more than {MAX_COUNTERS} names in one run; do not make a name of a row's value"
        )));
    }
    Ok(())
}
