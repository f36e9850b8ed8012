//! Putting a segment's rows in the order of their hashes. Those are spread evenly, which a radix sort profits by.

/// Only these highest bits are ordered.
pub(super) const ORDERED_BITS: u32 = BUCKET_BITS + 2 * DIGIT_BITS;
const BUCKET_BITS: u32 = 8;
const DIGIT_BITS: u32 = 12;
const FEW: usize = 1024;

/// Each bucket is small enough to be sorted in the processor's cache.
pub(super) struct Buckets(Vec<Vec<u64>>);

impl Buckets {
    pub fn with_capacity(count: usize) -> Self {
        let each = count >> BUCKET_BITS;
        Self((0..1 << BUCKET_BITS).map(|_| Vec::with_capacity(each + each / 16)).collect())
    }

    pub fn push(&mut self, number: u64) {
        self.0[(number >> (64 - BUCKET_BITS)) as usize].push(number);
    }

    pub fn in_order(self) -> impl Iterator<Item = u64> {
        let mut scratch = Vec::new();
        self.0.into_iter().flat_map(move |mut bucket| {
            if bucket.len() < FEW {
                bucket.sort_unstable();
            } else {
                scratch.resize(bucket.len(), 0);
                by_digit(&bucket, &mut scratch, 64 - ORDERED_BITS);
                by_digit(&scratch, &mut bucket, 64 - ORDERED_BITS + DIGIT_BITS);
            }
            bucket
        })
    }
}

fn by_digit(from: &[u64], to: &mut [u64], shift: u32) {
    let digit = |number: &u64| (number >> shift) as usize % (1 << DIGIT_BITS);
    let mut places = [0u32; 1 << DIGIT_BITS];
    from.iter().for_each(|number| places[digit(number)] += 1);
    let mut total = 0;
    for place in &mut places {
        total += std::mem::replace(place, total);
    }
    for number in from {
        let place = &mut places[digit(number)];
        to[*place as usize] = *number;
        *place += 1;
    }
}
