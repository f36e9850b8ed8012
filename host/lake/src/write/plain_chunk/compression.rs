//! Compressing a column's pages with Zstandard, in the quicker of two ways that serves about as well.

use std::cell::RefCell;

use serac_core::{ErrorKind, Result};
use zstd::zstd_safe::{CCtx, CParameter, ParamSwitch, compress_bound, get_error_name};

use crate::error::Redacted;

pub(super) const LEVEL: i32 = 1;
/// Both ways are tried on one page in this many.
const PAGES_PER_TRIAL: usize = 32;
/// The quicker way may take one part in this many more.
const TOLERANCE_DIVISOR: usize = 8;
/// How far the search for repeats leaps, which is as good as no search.
const LEAP_BYTES: u32 = 1024;

thread_local! {
    static CONTEXT: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
}

/// Repeats save little in random text or numbers. Without them a page is written and read in half the time.
#[derive(Default)]
pub(super) struct Compressor {
    pages: usize,
    seeks_repeats: bool,
}

impl Compressor {
    pub fn compress(&mut self, page: &[u8]) -> Result<Vec<u8>> {
        self.pages += 1;
        if self.pages % PAGES_PER_TRIAL != 1 {
            return compressed(page, self.seeks_repeats);
        }
        let thorough = compressed(page, true)?;
        let quick = compressed(page, false)?;
        self.seeks_repeats = quick.len() > thorough.len() + thorough.len() / TOLERANCE_DIVISOR;
        Ok(if self.seeks_repeats { thorough } else { quick })
    }
}

fn compressed(page: &[u8], seeks_repeats: bool) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(compress_bound(page.len()));
    let outcome = CONTEXT.with_borrow_mut(|context| {
        context.set_parameter(CParameter::CompressionLevel(LEVEL))?;
        context.set_parameter(CParameter::LiteralCompressionMode(ParamSwitch::Enable))?;
        context.set_parameter(CParameter::TargetLength(if seeks_repeats { 0 } else { LEAP_BYTES }))?;
        context.compress2(&mut bytes, page)
    });
    outcome.map_err(|code| ErrorKind::Internal.error(format!("cannot compress a page: {}", get_error_name(code))))?;
    Ok(bytes)
}
