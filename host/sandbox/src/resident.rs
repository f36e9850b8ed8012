//! How much memory this process has held.

use std::io;

/// On Linux `getrusage` starts from the peak of the parent process, so it serves only where there is no `/proc`.
pub fn peak_memory_bytes() -> io::Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes = |line: &str| {
        let value = line.strip_prefix("VmHWM:").or_else(|| line.strip_prefix("VmRSS:"))?;
        value.split_whitespace().next()?.parse::<u64>().ok()
    };
    status.lines().filter_map(kibibytes).max().map_or_else(peak_from_getrusage, |kibibytes| Ok(kibibytes << 10))
}

#[allow(unsafe_code)]
fn peak_from_getrusage() -> io::Result<u64> {
    // SAFETY: `rusage` is plain numbers, for which zeros are valid, and `getrusage` writes only within it.
    let (status, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_SELF, &raw mut usage), usage)
    };
    if status != 0 {
        return Err(io::Error::last_os_error());
    }
    let unit = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    Ok(u64::try_from(usage.ru_maxrss).unwrap_or(0) * unit)
}
