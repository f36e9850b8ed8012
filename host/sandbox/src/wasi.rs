//! The world as a guest sees it: no network or environment, and a stopped clock.

use std::time::Duration;

use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtx};

use crate::log::InstanceLog;

pub(crate) fn context(run_timestamp_micros: i64, log: &InstanceLog) -> WasiCtx {
    // WASI's clock cannot show a time before 1970.
    let clock = StoppedClock(Duration::from_micros(u64::try_from(run_timestamp_micros).unwrap_or(0)));
    WasiCtx::builder()
        .stdout(log.clone())
        .stderr(log.clone())
        .wall_clock(clock)
        .monotonic_clock(clock)
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .build()
}

#[derive(Clone, Copy)]
struct StoppedClock(Duration);

impl HostWallClock for StoppedClock {
    fn resolution(&self) -> Duration {
        Duration::from_micros(1)
    }

    fn now(&self) -> Duration {
        self.0
    }
}

impl HostMonotonicClock for StoppedClock {
    fn resolution(&self) -> u64 {
        1_000
    }

    fn now(&self) -> u64 {
        0
    }
}
