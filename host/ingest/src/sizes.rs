pub(crate) const BATCH_ROWS: usize = 8192;

/// Ends a batch of long rows early, to bound memory and to stay within Arrow's 32-bit offsets.
pub(crate) const BATCH_BYTES: usize = 8 << 20;

/// The most that a value takes in an array, apart from its text. A NULL takes it too.
pub(crate) const SLOT_BYTES: usize = 16;
