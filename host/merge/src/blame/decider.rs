//! A decider that halves a batch which has failed, until the rows at fault are alone.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{AsArray, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Int64Type;
use async_trait::async_trait;
use serac_spark::{Error, Result};

use crate::decide::{Decider, Repeats};
use crate::pairs::Pairs;
use crate::write::WorkerSink;
use crate::{Failures, Input, Side};

pub(super) struct Blaming {
    inner: Arc<dyn Decider>,
    /// The number of the source's column of origins.
    origin: usize,
    failures: Arc<Failures>,
}

/// The search through one batch.
struct Search<'a> {
    blaming: &'a Blaming,
    side: Side,
    trial: WorkerSink,
}

impl Blaming {
    pub fn around(inner: &Arc<dyn Decider>, origin: usize, failures: &Arc<Failures>) -> Arc<dyn Decider> {
        Arc::new(Self { inner: inner.clone(), origin, failures: failures.clone() })
    }
}

#[async_trait]
impl Decider for Blaming {
    fn source_columns(&self) -> BTreeSet<usize> {
        self.inner.source_columns().into_iter().chain([self.origin]).collect()
    }

    fn takes(&self, side: Side) -> bool {
        self.inner.takes(side)
    }

    fn repeats(&self) -> Repeats {
        self.inner.repeats()
    }

    fn only_copies(&self, source: usize, target: usize) -> bool {
        self.inner.only_copies(source, target)
    }

    async fn inserted(&self, pairs: Pairs) -> Result<Vec<u32>> {
        self.inner.inserted(pairs).await
    }

    async fn decide(&self, side: Side, mut pairs: Pairs, worker_sink: &WorkerSink) -> Result<()> {
        let trial = worker_sink.on_trial();
        let sink = if self.failures.has_new() { &trial } else { worker_sink };
        let error = match self.inner.decide(side, pairs.clone(), sink).await {
            Err(error) if side != Side::TargetOnly && error.is_of_a_row() => error,
            outcome => return outcome,
        };
        // Otherwise each half would read its columns again.
        let target_columns = (0..trial.columns().len()).filter(|_| pairs.target.is_some()).map(Input::Target);
        let inputs: Vec<_> = self.source_columns().into_iter().map(Input::Source).chain(target_columns).collect();
        pairs.fetch(&inputs).await?;
        let found = Search { blaming: self, side, trial }.through(pairs).await?;
        if found > 0 { Ok(()) } else { Err(error) }
    }
}

impl Search<'_> {
    /// Returns how many rows it blamed.
    async fn through(&self, pairs: Pairs) -> Result<usize> {
        let mut found = 0;
        let mut waiting = vec![pairs];
        while let Some(pairs) = waiting.pop() {
            let Some(error) = self.failure(&pairs).await? else { continue };
            let mut halves = pairs.cut_at([pairs.len / 2].into_iter())?;
            if halves.len() == 1 {
                halves = pairs.cut_at([1].into_iter())?;
            }
            match halves.len() {
                1 => found += self.through_key(pairs, error).await?,
                _ => waiting.extend(halves.into_iter().rev()),
            }
        }
        Ok(found)
    }

    /// The rows of one key count together, so the one at fault is the first that those before it cannot be followed by.
    async fn through_key(&self, mut pairs: Pairs, mut error: Error) -> Result<usize> {
        let mut found = 0;
        loop {
            let mut passing = 0;
            let mut failing = pairs.len;
            while failing - passing > 1 {
                let middle = passing.midpoint(failing);
                match self.failure(&of_one_key(&pairs, 0..middle)?).await? {
                    Some(own) => (failing, error) = (middle, own),
                    None => passing = middle,
                }
            }
            self.blame(&mut pairs, passing, error).await?;
            found += 1;

            pairs = of_one_key(&pairs, (0..pairs.len).filter(|row| *row != passing))?;
            match self.failure(&pairs).await? {
                Some(next) => error = next,
                None => return Ok(found),
            }
        }
    }

    async fn failure(&self, pairs: &Pairs) -> Result<Option<Error>> {
        if pairs.len == 0 {
            return Ok(None);
        }
        match self.blaming.inner.decide(self.side, pairs.clone(), &self.trial).await {
            Err(error) if error.is_of_a_row() => Ok(Some(error)),
            outcome => outcome.map(|()| None),
        }
    }

    async fn blame(&self, pairs: &mut Pairs, row: usize, error: Error) -> Result<()> {
        let origins = pairs.get(&[Input::Source(self.blaming.origin)]).await?;
        match origins[0].as_primitive::<Int64Type>().slice(row, 1).iter().flatten().next() {
            Some(origin) => self.blaming.failures.add(origin, error),
            None => Err(error),
        }
    }
}

fn of_one_key(pairs: &Pairs, rows: impl Iterator<Item = usize>) -> Result<Pairs> {
    let chosen = pairs.select(&UInt32Array::from_iter_values(rows.map(|row| row as u32)))?;
    let repeats = pairs.repeats.as_ref().map(|_| BooleanBuffer::collect_bool(chosen.len, |row| row > 0));
    Ok(Pairs { repeats, ..chosen })
}
