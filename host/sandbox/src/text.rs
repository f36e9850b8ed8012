//! Makes a guest's text safe to show.

/// How much of a guest's text goes into an error message: a panic and some lines before it.
pub(crate) const EXCERPT_BYTES: usize = 2048;

/// A guest's text, cut to a size that suits an error message and safe to print.
pub(crate) fn excerpt(text: &str) -> String {
    let (kept, rest) = text.split_at(text.floor_char_boundary(EXCERPT_BYTES));
    strip_escapes(kept) + if rest.is_empty() { "" } else { "..." }
}

/// Drops every control character but newline and tab. That disarms any escape sequence; the common kinds also lose
/// their printable remainder.
pub(crate) fn strip_escapes(text: &str) -> String {
    const ESCAPE: char = '\x1b';
    const BELL: char = '\x07';
    let mut clean = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(char) = chars.next() {
        match char {
            ESCAPE => match chars.next_if(|next| matches!(next, '[' | ']' | '\\')) {
                Some('[') => {
                    while chars.next_if(|next| (' '..='?').contains(next)).is_some() {}
                    chars.next_if(|next| ('@'..='~').contains(next));
                }
                Some(']') => while chars.next_if(|next| !matches!(*next, BELL | ESCAPE | '\n')).is_some() {},
                _ => {}
            },
            '\n' | '\t' => clean.push(char),
            _ if char.is_control() => {}
            _ => clean.push(char),
        }
    }
    clean
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_control_characters_are_removed() {
        let text = "\x1b[1;31mred\x1b[0m \x1b]0;title\x07a\x1b]8;;link\x1b\\b\r\u{9b}\0\tc\n\x1b";
        assert_eq!(strip_escapes(text), "red ab\tc\n");
    }

    #[test]
    fn an_excerpt_is_cut_between_characters() {
        assert_eq!(excerpt(&"€".repeat(EXCERPT_BYTES)), "€".repeat(EXCERPT_BYTES / 3) + "...");
    }
}
