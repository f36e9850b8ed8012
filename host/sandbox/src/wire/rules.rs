//! What `wit/task.wit` gives only in prose.

use crate::text::excerpt;
use crate::{Error, Result};

pub(crate) mod side {
    pub const SOURCE: u8 = 1;
    pub const TARGET: u8 = 2;
    pub const REPEAT: u8 = 4;
}

pub(crate) mod kind {
    pub const KEEP: u8 = 0;
    pub const UPDATE: u8 = 1;
    pub const INSERT: u8 = 2;
    pub const DELETE: u8 = 3;
    pub const REJECT: u8 = 4;
    pub const COPY: u8 = 16;
    pub const WRITE: u8 = 32;
}

pub(crate) mod option {
    pub const UNMATCHED_TARGET: &str = "unmatched-target";
    pub const COUNT_PREFIX: &str = "count:";
}

/// For the options that are left when the known ones are taken out.
pub(crate) fn refuse_options(options: &[(String, String)]) -> Result<()> {
    match options.first() {
        None => Ok(()),
        Some((key, _)) => Err(Error::invalid_output(format!(
            "it sets the unknown option `{}`; the component may need a newer Serac",
            excerpt(key)
        ))),
    }
}
