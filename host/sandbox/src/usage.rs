//! What guests have used, to set beside their limits.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Action, wire};

/// What an instance has used so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Wall time inside calls.
    pub time: Duration,
    pub peak_memory_bytes: usize,
}

/// What all instances of a run have used so far.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq, Serialize)]
pub struct RunUsage {
    /// Of the instance that used most.
    pub peak_memory_bytes: usize,
    pub longest_call: Duration,
    /// Wall time inside calls, summed over instances.
    pub time: Duration,
    pub cpu_time: Duration,
    pub largest_output_bytes: usize,
    pub output_bytes: usize,
    /// What was printed, whether or not it was kept.
    pub log_bytes: usize,
}

/// The host memory that an answer takes. Actions that name their rows count as decoded, since the batch's size does
/// not bound their number.
pub(crate) fn answer_bytes(answer: &wire::Actions) -> usize {
    let values = answer.values.iter().map(array_bytes);
    let reasons = answer.reasons.iter().map(|reason| size_of::<String>() + reason.len());
    let action_bytes = if answer.rows.is_empty() { 1 } else { size_of::<Action>() };
    values.chain(reasons).fold(answer.kinds.len().saturating_mul(action_bytes), usize::saturating_add)
}

pub(crate) fn array_bytes(array: &wire::Array) -> usize {
    array.validity.len() + array.offsets.len() + array.values.len()
}
