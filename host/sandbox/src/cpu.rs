//! The processor time that guests use. Unlike wall time, it does not grow while a guest sleeps or waits for a core.

use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Poll;
use std::time::Duration;

static NANOSECONDS: AtomicU64 = AtomicU64::new(0);
static MOST_NANOSECONDS: AtomicU64 = AtomicU64::new(u64::MAX);

/// Ends every call of this process once its guests have together used so much.
pub fn limit_cpu_time(most: Duration) {
    MOST_NANOSECONDS.store(most.as_nanos().try_into().unwrap_or(u64::MAX), Ordering::Relaxed);
}

pub fn cpu_time_left() -> Duration {
    Duration::from_nanos(MOST_NANOSECONDS.load(Ordering::Relaxed)).saturating_sub(cpu_time())
}

/// Of all guests that have run for this process, here or on a cluster, calls that are under way included.
pub fn cpu_time() -> Duration {
    Duration::from_nanos(NANOSECONDS.load(Ordering::Relaxed))
}

pub(crate) fn count(time: Duration) {
    NANOSECONDS.fetch_add(time.as_nanos() as u64, Ordering::Relaxed);
}

/// Tells `may_go_on` what each stretch of the call has taken. `None` if that has ended the call.
pub(crate) async fn metered<T>(
    call: impl Future<Output = T>,
    mut may_go_on: impl FnMut(Duration) -> bool,
) -> Option<T> {
    let mut call = std::pin::pin!(call);
    // A call may move between threads, but not within one poll.
    std::future::poll_fn(|context| {
        let before = thread_time();
        let polled = call.as_mut().poll(context);
        let spent = thread_time().saturating_sub(before);
        count(spent);
        if may_go_on(spent) && !cpu_time_left().is_zero() { polled.map(Some) } else { Poll::Ready(None) }
    })
    .await
}

#[allow(unsafe_code)]
fn thread_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `clock_gettime` writes only to the value that it is given, which outlives the call.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
