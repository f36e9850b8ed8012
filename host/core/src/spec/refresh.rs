//! What must be known of materialized views where no SQL is parsed.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RefreshPolicy {
    #[default]
    Auto,
    IncrementalStrict,
    Full,
}

impl RefreshPolicy {
    pub const ALL: [Self; 3] = [Self::Auto, Self::IncrementalStrict, Self::Full];

    /// As SQL writes it.
    pub fn words(self) -> &'static str {
        match self {
            Self::Auto => "AUTO",
            Self::IncrementalStrict => "INCREMENTAL STRICT",
            Self::Full => "FULL",
        }
    }
}

/// Whether a statement refreshes a materialized view, as its first words show.
pub(super) fn is_refresh(sql: &str) -> bool {
    let begins_with = |phrase: &str| {
        let after_word = |rest, word: &str| {
            let (start, rest) = after_blanks(rest).split_at_checked(word.len())?;
            start.eq_ignore_ascii_case(word).then_some(rest)
        };
        phrase.split(' ').try_fold(sql, after_word).is_some()
    };
    begins_with("REFRESH MATERIALIZED") || begins_with("CREATE OR REFRESH")
}

fn after_blanks(mut text: &str) -> &str {
    let mut open_comments = 0usize;
    loop {
        let mut rest = text.chars();
        text = match (rest.next(), text.get(..2)) {
            (_, Some("/*")) => {
                open_comments += 1;
                &text[2..]
            }
            (_, Some("*/")) if open_comments > 0 => {
                open_comments -= 1;
                &text[2..]
            }
            (Some(_), _) if open_comments > 0 => rest.as_str(),
            (_, Some("--")) => text.trim_start_matches(|own| own != '\n' && own != '\r'),
            (Some(first), _) if first.is_whitespace() || ['\u{feff}', ';'].contains(&first) => rest.as_str(),
            _ => return text,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_case_do_not_hide_a_refresh() {
        assert!(is_refresh("\u{feff}-- gold\r\n/* a /* b */ é */ refresh\n\tMaterialized VIEW v"));
        assert!(is_refresh("CREATE /**/ OR REFRESH MATERIALIZED VIEW v AS SELECT 1"));
        assert!(!is_refresh("-- REFRESH MATERIALIZED VIEW v\nINSERT INTO t VALUES (1)"));
        assert!(!is_refresh("REFRESH TABLE t"));
        assert!(!is_refresh("/* REFRESH MATERIALIZED"));
    }
}
