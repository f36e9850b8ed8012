//! Which of a file's pages have been read. A chunk may be read in several passes, and each page counts once.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use parquet::file::page_index::offset_index::OffsetIndexMetaData;

use crate::scan::ScanStats;

/// By row group and leaf column.
#[derive(Debug, Default)]
pub(super) struct Tally(Mutex<HashMap<(usize, usize), Vec<bool>>>);

impl Tally {
    /// Counts the pages that hold a row of these ascending ranges.
    pub fn add(&self, chunk: (usize, usize), offsets: &OffsetIndexMetaData, ranges: &[Range<usize>], to: &ScanStats) {
        let starts = || offsets.page_locations().iter().map(|page| page.first_row_index as usize);
        let mut chunks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let were_read = chunks.entry(chunk).or_insert_with(|| {
            to.pages_given.add(starts().len() as u64);
            vec![false; starts().len()]
        });
        let mut rest = ranges.iter().peekable();
        let mut new = 0;
        for ((start, end), was_read) in starts().zip(starts().skip(1).chain([usize::MAX])).zip(were_read) {
            while rest.next_if(|range| range.end <= start).is_some() {}
            if rest.peek().is_some_and(|range| range.start < end) {
                new += u64::from(!std::mem::replace(was_read, true));
            }
        }
        to.pages_read.add(new);
    }
}
