//! The usual way to write a number, which is read in one pass.

/// Digits, perhaps with a minus before them and a point between them. It cannot be read with a decimal comma.
#[derive(Clone, Copy)]
pub(crate) struct SimpleNumber {
    /// The number without its point.
    pub unscaled: i64,
    pub whole_digits: u32,
    pub decimals: u32,
}

const MAX_DIGITS: usize = 18;

impl SimpleNumber {
    /// With `has_sure_point`, the point of `1.234` is known to be no separator of thousands.
    #[inline]
    pub fn parse(text: &str, has_sure_point: bool) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text).as_bytes();
        if unsigned.len() > MAX_DIGITS {
            return None;
        }
        let mut magnitude = 0;
        let mut point = None;
        for (index, byte) in unsigned.iter().enumerate() {
            match byte {
                b'0'..=b'9' => magnitude = magnitude * 10 + i64::from(byte - b'0'),
                b'.' if point.is_none() => point = Some(index),
                _ => return None,
            }
        }
        let whole_digits = point.unwrap_or(unsigned.len());
        let decimals = point.map_or(0, |point| unsigned.len() - point - 1);
        let may_be_grouped = !has_sure_point && decimals == 3 && whole_digits <= 3 && unsigned[0] != b'0';
        let is_simple = whole_digits > 0 && (point.is_none() || decimals > 0) && !may_be_grouped;
        let unscaled = if unsigned.len() < text.len() { -magnitude } else { magnitude };
        is_simple.then_some(Self { unscaled, whole_digits: whole_digits as u32, decimals: decimals as u32 })
    }

    pub fn digits(self) -> u32 {
        self.whole_digits + self.decimals
    }

    /// The same number without zeros at either end.
    pub fn trimmed(mut self) -> Self {
        while self.decimals > 0 && self.unscaled % 10 == 0 {
            self.unscaled /= 10;
            self.decimals -= 1;
        }
        let digits = self.unscaled.unsigned_abs().checked_ilog10().map_or(0, |log| log + 1);
        Self { whole_digits: digits.saturating_sub(self.decimals), ..self }
    }
}
