//! The world as a guest sees it: no files, network or environment, a stopped clock, and seeded random numbers.

use std::time::Duration;

use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::{HasSelf, Linker};
use wasmtime_wasi::p2::bindings::random::{insecure, insecure_seed, random};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtx};

use crate::guest_store::GuestState;
use crate::log::InstanceLog;

/// The host allocates these bytes, and cannot be interrupted while it fills them.
const MAX_RANDOM_BYTES: u64 = 1 << 20;

pub(crate) fn linker(engine: &Engine) -> wasmtime::Result<Linker<GuestState>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    linker.allow_shadowing(true);
    random::add_to_linker::<_, HasSelf<SeededRandom>>(&mut linker, GuestState::random)?;
    insecure::add_to_linker::<_, HasSelf<SeededRandom>>(&mut linker, GuestState::random)?;
    insecure_seed::add_to_linker::<_, HasSelf<SeededRandom>>(&mut linker, GuestState::random)?;
    Ok(linker)
}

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

/// SHA-256 of a seed and a counter. Unlike a library's generator, it gives the same numbers in every release.
pub(crate) struct SeededRandom {
    seed: Sha256,
    counter: u64,
}

impl SeededRandom {
    pub(crate) fn new(run_id: &str, instance_number: u32) -> Self {
        Self { seed: Sha256::new().chain_update(instance_number.to_le_bytes()).chain_update(run_id), counter: 0 }
    }

    fn block(&mut self) -> [u8; 32] {
        self.counter += 1;
        self.seed.clone().chain_update(self.counter.to_le_bytes()).finalize().into()
    }

    fn number(&mut self) -> u64 {
        let block = self.block();
        u64::from_le_bytes(std::array::from_fn(|index| block[index]))
    }

    fn bytes(&mut self, length: u64) -> wasmtime::Result<Vec<u8>> {
        if length > MAX_RANDOM_BYTES {
            wasmtime::bail!("it asked for {length} random bytes at once, and the most is {MAX_RANDOM_BYTES}");
        }
        Ok(std::iter::repeat_with(|| self.block()).flatten().take(length as usize).collect())
    }
}

impl random::Host for SeededRandom {
    fn get_random_bytes(&mut self, length: u64) -> wasmtime::Result<Vec<u8>> {
        self.bytes(length)
    }

    fn get_random_u64(&mut self) -> wasmtime::Result<u64> {
        Ok(self.number())
    }
}

impl insecure::Host for SeededRandom {
    fn get_insecure_random_bytes(&mut self, length: u64) -> wasmtime::Result<Vec<u8>> {
        self.bytes(length)
    }

    fn get_insecure_random_u64(&mut self) -> wasmtime::Result<u64> {
        Ok(self.number())
    }
}

impl insecure_seed::Host for SeededRandom {
    fn insecure_seed(&mut self) -> wasmtime::Result<(u64, u64)> {
        Ok((self.number(), self.number()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_bytes_are_given_up_to_the_cap_and_no_further() {
        let mut random = SeededRandom::new("run", 0);
        assert_eq!(random.bytes(MAX_RANDOM_BYTES).unwrap().len() as u64, MAX_RANDOM_BYTES);
        assert!(random.bytes(MAX_RANDOM_BYTES + 1).is_err());
    }
}
