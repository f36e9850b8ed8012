//! An instance's random numbers. They follow from a seed, so that a saved batch can replay them.

use sha2::{Digest, Sha256};
use wasmtime_wasi::p2::bindings::random::{insecure, insecure_seed, random};

/// The host allocates these bytes, and cannot be interrupted while it fills them.
const MAX_RANDOM_BYTES: u64 = 1 << 20;

/// A guest may make keys or tokens of its numbers, so only a saved batch shows this.
#[derive(Clone)]
pub struct Seed(pub(crate) Vec<u8>);

impl Seed {
    /// One that no other instance has, in any task, round or process.
    pub(crate) fn fresh() -> Self {
        Self(rand::random::<[u8; 32]>().into())
    }
}

/// SHA-256 of a seed and a counter. Unlike a library's generator, it gives the same numbers in every release.
pub(crate) struct SeededRandom {
    seed: Sha256,
    counter: u64,
    /// Whether each request starts from the beginning.
    is_fixed: bool,
}

impl SeededRandom {
    pub(crate) fn new(seed: &Seed) -> Self {
        Self { seed: Sha256::new().chain_update(&seed.0), counter: 0, is_fixed: false }
    }

    /// For functions, whose results must not depend on the rows that came before.
    pub(crate) fn fixed() -> Self {
        Self { seed: Sha256::new(), counter: 0, is_fixed: true }
    }

    fn begin_request(&mut self) {
        if self.is_fixed {
            self.counter = 0;
        }
    }

    fn block(&mut self) -> [u8; 32] {
        self.counter += 1;
        self.seed.clone().chain_update(self.counter.to_le_bytes()).finalize().into()
    }

    fn number(&mut self) -> u64 {
        self.begin_request();
        let block = self.block();
        u64::from_le_bytes(std::array::from_fn(|index| block[index]))
    }

    fn bytes(&mut self, length: u64) -> wasmtime::Result<Vec<u8>> {
        if length > MAX_RANDOM_BYTES {
            wasmtime::bail!("it asked for {length} random bytes at once, and the most is {MAX_RANDOM_BYTES}");
        }
        self.begin_request();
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
        let mut random = SeededRandom::new(&Seed::fresh());
        assert_eq!(random.bytes(MAX_RANDOM_BYTES).unwrap().len() as u64, MAX_RANDOM_BYTES);
        assert!(random.bytes(MAX_RANDOM_BYTES + 1).is_err());
    }
}
