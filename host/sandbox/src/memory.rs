use wasmtime::ResourceLimiter;

use crate::limits::Breach;

/// Each core instance, memory and table costs the host something that is not counted in bytes; a memory reserves
/// gigabytes of address space. Python, the largest guest, needs a few dozen instances and one memory.
const MAX_CORE_INSTANCES: usize = 256;
const MAX_MEMORIES: usize = 8;
const MAX_TABLES: usize = 64;

/// An interpreter tries a few times, and then says where it was.
const MAX_REFUSALS: usize = 64;

/// Holds the sum of an instance's memories and tables under one limit.
pub(crate) struct MemoryLimiter {
    limit: usize,
    used: usize,
    refusal: Option<Breach>,
    refusals: usize,
}

impl MemoryLimiter {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, used: 0, refusal: None, refusals: 0 }
    }

    /// Memories and tables never shrink, so this is also the peak.
    pub(crate) fn used(&self) -> usize {
        self.used
    }

    /// It must fail the call, even if the guest goes on: that might answer otherwise than with more memory.
    pub(crate) fn refusal(&self) -> Option<Breach> {
        self.refusal
    }

    fn grow(&mut self, current: usize, desired: usize, maximum: Option<usize>, unit: usize) -> wasmtime::Result<bool> {
        let wanted = self.used.saturating_add(desired.saturating_sub(current).saturating_mul(unit));
        if wanted > self.limit {
            self.refusal.get_or_insert(Breach::Memory { limit: self.limit, wanted });
            self.refusals += 1;
            wasmtime::ensure!(self.refusals <= MAX_REFUSALS, "memory limit");
            return Ok(false);
        }
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.used = wanted;
        Ok(true)
    }
}

impl ResourceLimiter for MemoryLimiter {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, 1)
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, size_of::<usize>())
    }

    fn instances(&self) -> usize {
        MAX_CORE_INSTANCES
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }

    fn tables(&self) -> usize {
        MAX_TABLES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memories_and_tables_share_one_limit() {
        let mut limiter = MemoryLimiter::new(1000);
        assert!(limiter.memory_growing(0, 400, None).unwrap());
        assert!(limiter.memory_growing(0, 400, None).unwrap());
        assert!(limiter.table_growing(0, 200 / size_of::<usize>(), None).unwrap());
        assert!(limiter.refusal().is_none());

        for _ in 0..MAX_REFUSALS {
            assert!(!limiter.memory_growing(400, 401, None).unwrap());
        }
        assert!(limiter.memory_growing(400, 401, None).is_err());
        assert!(matches!(limiter.refusal(), Some(Breach::Memory { limit: 1000, wanted: 1001 })));
        assert_eq!(limiter.used(), 1000);
    }

    #[test]
    fn growth_past_the_guests_own_maximum_fails_and_is_not_counted() {
        let mut limiter = MemoryLimiter::new(1000);
        assert!(!limiter.memory_growing(0, 400, Some(300)).unwrap());
        assert_eq!(limiter.used(), 0);
    }
}
