use std::fmt;

use datafusion::error::{DataFusionError, Result as DfResult};
use datafusion::execution::memory_pool::{
    FairSpillPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation, UnboundedMemoryPool,
};

/// Operators that can spill share half of the limit. Spilling itself takes memory, and would find none if they
/// could fill the whole.
#[derive(Debug)]
pub struct Memory {
    limit: usize,
    spillable: FairSpillPool,
    held: UnboundedMemoryPool,
}

impl Memory {
    pub fn new(limit: usize) -> Self {
        Self { limit, spillable: FairSpillPool::new(limit / 2), held: UnboundedMemoryPool::default() }
    }

    fn pool_of(&self, consumer: &MemoryConsumer) -> &dyn MemoryPool {
        if consumer.can_spill() { &self.spillable } else { &self.held }
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} MiB", self.limit >> 20)
    }
}

impl MemoryPool for Memory {
    fn name(&self) -> &str {
        "serac"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.pool_of(consumer).register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.pool_of(consumer).unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, additional: usize) {
        self.pool_of(reservation.consumer()).grow(reservation, additional);
    }

    fn shrink(&self, reservation: &MemoryReservation, less: usize) {
        self.pool_of(reservation.consumer()).shrink(reservation, less);
    }

    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> DfResult<()> {
        if self.reserved().saturating_add(additional) > self.limit {
            let user = reservation.consumer().name();
            return Err(DataFusionError::ResourcesExhausted(format!("The limit is {self}, and it ran out for {user}")));
        }
        self.pool_of(reservation.consumer()).try_grow(reservation, additional)
    }

    fn reserved(&self) -> usize {
        self.spillable.reserved() + self.held.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.limit)
    }
}
