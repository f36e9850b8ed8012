//! The clock, random numbers and environment, on either target that guests are built for.

pub(crate) use target::{clock_micros, environment_variables, random, sleep_millis};
pub(crate) use wasi_random::wasi::random::random::get_random_u64;

/// The standard library asks for random bytes only once, to seed its hash tables.
mod wasi_random {
    wit_bindgen::generate!({
        generate_all,
        inline: "
            package serac:test-random;
            world random { import wasi:random/random@0.2.1; }

            package wasi:random@0.2.1 {
                interface random { get-random-u64: func() -> u64; }
            }
        ",
    });
}

#[cfg(not(target_os = "unknown"))]
mod target {
    use std::hash::{BuildHasher, RandomState};
    use std::time::{Duration, UNIX_EPOCH};

    pub(crate) fn clock_micros() -> u128 {
        UNIX_EPOCH.elapsed().unwrap_or_default().as_micros()
    }

    pub(crate) fn sleep_millis(millis: u64) {
        std::thread::sleep(Duration::from_millis(millis.min(u32::MAX.into())));
    }

    pub(crate) fn random() -> u64 {
        RandomState::new().hash_one(())
    }

    pub(crate) fn environment_variables() -> usize {
        std::env::vars_os().count()
    }
}

/// The standard library of `wasm32-unknown-unknown` has none of these, so they are imported by hand.
#[cfg(target_os = "unknown")]
mod target {
    wit_bindgen::generate!({
        generate_all,
        inline: "
            package serac:test-guest;
            world system {
                import wasi:cli/environment@0.2.1;
                import wasi:clocks/monotonic-clock@0.2.1;
                import wasi:clocks/wall-clock@0.2.1;
            }

            package wasi:cli@0.2.1 {
                interface environment { get-environment: func() -> list<tuple<string, string>>; }
            }
            package wasi:io@0.2.1 {
                interface poll { resource pollable { block: func(); } }
            }
            package wasi:clocks@0.2.1 {
                interface monotonic-clock {
                    use wasi:io/poll@0.2.1.{pollable};
                    type duration = u64;
                    subscribe-duration: func(when: duration) -> pollable;
                }
                interface wall-clock {
                    record datetime { seconds: u64, nanoseconds: u32 }
                    now: func() -> datetime;
                }
            }
        ",
    });

    pub(crate) fn clock_micros() -> u128 {
        let now = wasi::clocks::wall_clock::now();
        std::time::Duration::new(now.seconds, now.nanoseconds).as_micros()
    }

    pub(crate) fn sleep_millis(millis: u64) {
        wasi::clocks::monotonic_clock::subscribe_duration(millis.saturating_mul(1_000_000)).block();
    }

    pub(crate) fn random() -> u64 {
        super::get_random_u64()
    }

    pub(crate) fn environment_variables() -> usize {
        wasi::cli::environment::get_environment().len()
    }
}
