//! Reading this machine's files on the caller's thread. A merge makes many small reads, and handing each to another
//! thread would cost more than the read.

use std::fs::File;
use std::io::{Error, ErrorKind, Result};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use bytes::Bytes;

pub(super) async fn read(path: &Path) -> Result<Bytes> {
    let (file, length) = open(path).await?;
    read_range(&file, &(0..length))
}

pub(super) async fn read_ranges(path: &Path, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
    let (file, length) = open(path).await?;
    // Damaged metadata must not decide how much is allocated.
    if ranges.iter().any(|range| range.start > range.end || range.end > length) {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    ranges.iter().map(|range| read_range(&file, range)).collect()
}

async fn open(path: &Path) -> Result<(File, u64)> {
    // A scan that never waited could not be cancelled, and would starve the writers.
    tokio::task::yield_now().await;
    // Opening a pipe would wait for ever.
    let found = path.metadata()?;
    if !found.is_file() {
        return Err(Error::other("it is not a file"));
    }
    Ok((File::open(path)?, found.len()))
}

fn read_range(file: &File, range: &Range<u64>) -> Result<Bytes> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut bytes, range.start)?;
    Ok(bytes.into())
}
