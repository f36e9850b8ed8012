//! Each function returns the start of `text`, if that is personal. `previous` is the character before it.

pub(crate) fn email(previous: char, text: &str) -> Option<&str> {
    let belongs = |char: char| char.is_alphanumeric() || "@._%+-".contains(char);
    if belongs(previous) {
        return None;
    }
    let word = text.split(|char| !belongs(char)).next()?.trim_end_matches(['.', '-']);
    let (name, domain) = word.rsplit_once('@')?;
    (!name.is_empty() && domain.contains('.')).then_some(word)
}

/// The longest run of 13 to 19 digits that passes the Luhn check. Spaces or hyphens may divide it into groups.
pub(crate) fn card(previous: char, text: &str) -> Option<&str> {
    if previous.is_ascii_digit() {
        return None;
    }
    let bytes = text.as_bytes();
    let (mut digits, mut found) = (Vec::new(), None);
    for (at, byte) in bytes.iter().enumerate() {
        let digit_follows = bytes.get(at + 1).is_some_and(u8::is_ascii_digit);
        match byte {
            b'0'..=b'9' if digits.len() < 19 => digits.push(byte - b'0'),
            b' ' | b'-' if at > 0 && digit_follows => continue,
            _ => break,
        }
        if !digit_follows && digits.len() >= 13 && passes_luhn(&digits) {
            found = Some(&text[..=at]);
        }
    }
    found
}

fn passes_luhn(digits: &[u8]) -> bool {
    let weigh = |(place, &digit): (usize, &u8)| if place % 2 == 0 { digit } else { digit * 2 % 10 + digit / 5 };
    digits.iter().rev().enumerate().map(weigh).map(u32::from).sum::<u32>().is_multiple_of(10)
}
