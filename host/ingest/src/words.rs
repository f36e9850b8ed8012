//! Searches eight bytes at a time. Most fields are too short to repay a call of `memchr`.

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// Up to the first `mark`, or the end.
#[inline(always)]
pub(crate) fn length_before(mark: u8, text: &[u8]) -> usize {
    length_until(text, |word| equal(word, mark))
}

/// Up to the first quote, backslash or control character, or the end.
#[inline(always)]
pub(crate) fn length_before_special(text: &[u8]) -> usize {
    length_until(text, |word| equal(word, b'"') | equal(word, b'\\') | below(word, b' '))
}

#[inline(always)]
fn length_until(text: &[u8], flags: impl Fn(u64) -> u64) -> usize {
    let (words, tail) = text.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let found = flags(u64::from_le_bytes(*word));
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|byte| flags(u64::from(**byte)) & 0x80 == 0).count()
}

/// The lowest bit that is set is in the first such byte.
fn below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7)
}

fn equal(word: u64, byte: u8) -> u64 {
    below(word ^ (ONES * u64::from(byte)), 1)
}
