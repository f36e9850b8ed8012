//! Tokenizing, with Spark's literals put into forms that sqlparser reads rightly.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, TokenizerError};

use super::dialect::SparkDialect;

/// The tokens of `text`, without white space and comments.
pub(super) fn tokenize(text: &str) -> Result<Vec<TokenWithSpan>, TokenizerError> {
    let raw = Tokenizer::new(&SparkDialect, text).with_unescape(false).tokenize_with_location()?;
    let mut tokens = Vec::with_capacity(raw.len());
    let mut raw = raw.into_iter().peekable();
    while let Some(TokenWithSpan { token, span }) = raw.next() {
        let mut push = |token| tokens.push(TokenWithSpan { token, span });
        match (token, raw.peek().map(|next| &next.token)) {
            (Token::Whitespace(_), _) => {}
            (Token::SingleQuotedString(text), _) => push(Token::SingleQuotedString(unescape(&text, '\''))),
            (Token::DoubleQuotedString(text), _) => push(Token::SingleQuotedString(unescape(&text, '"'))),
            (Token::Word(word), Some(Token::SingleQuotedString(text) | Token::DoubleQuotedString(text)))
                if word.quote_style.is_none() && word.value.eq_ignore_ascii_case("r") =>
            {
                push(Token::SingleQuotedString(text.clone()));
                raw.next();
            }
            (Token::Word(word), _) if word.quote_style.is_some() => {
                push(Token::make_word(&word.value.replace("``", "`"), word.quote_style));
            }
            (Token::Number(digits, is_long), next) => {
                let suffix = match next {
                    Some(Token::Word(word)) if word.quote_style.is_none() => word.value.to_uppercase(),
                    _ => String::new(),
                };
                let literal_type = match suffix.as_str() {
                    "Y" => Some("TINYINT"),
                    "S" => Some("SMALLINT"),
                    "F" => Some("FLOAT"),
                    "D" => Some("DOUBLE"),
                    "L" => Some("BIGINT"),
                    "" if is_long => Some("BIGINT"),
                    "" if digits.contains(['e', 'E']) => Some("DOUBLE"),
                    _ => None,
                };
                let has_type_suffix = !is_long && (literal_type.is_some() || suffix == "BD");
                // A name may begin with digits, as in `30d_sales`.
                let may_take_word = !suffix.is_empty() && (has_type_suffix || !digits.contains('.'));
                if let Some(TokenWithSpan { token: Token::Word(word), .. }) = raw.next_if(|_| may_take_word)
                    && !has_type_suffix
                {
                    push(Token::make_word(
                        &format!("{digits}{}{}", if is_long { "L" } else { "" }, word.value),
                        Some('`'),
                    ));
                    continue;
                }
                match literal_type {
                    Some(name) => {
                        [Token::make_keyword(name), Token::SingleQuotedString(digits)].into_iter().for_each(push)
                    }
                    None if suffix == "BD" && !digits.contains(['.', 'e', 'E']) => {
                        push(Token::Number(digits + ".", false))
                    }
                    None => push(Token::Number(digits, false)),
                }
            }
            (other, _) => push(other),
        }
    }
    Ok(with_changes_as_calls(with_versions_as_calls(tokens)))
}

/// sqlparser takes only a number after `VERSION AS OF`, so the clause is respelt as `AT(version)`.
fn with_versions_as_calls(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut out: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    for token in tokens {
        if let ([.., version, r#as, of], Token::Number(..) | Token::SingleQuotedString(_)) = (&out[..], &token.token)
            && (is(version, "VERSION") || is(version, "SYSTEM_VERSION"))
            && is(r#as, "AS")
            && is(of, "OF")
        {
            out.truncate(out.len() - 3);
            out.pop_if(|last| matches!(&last.token, Token::Word(word) if word.keyword == Keyword::FOR));
            let span = token.span;
            let call = [Token::make_keyword("AT"), Token::LParen, token.token, Token::RParen];
            out.extend(call.map(|token| TokenWithSpan { token, span }));
        } else {
            out.push(token);
        }
    }
    out
}

/// Respells `t CHANGES FROM VERSION a [TO VERSION b]`, and its form with `TIMESTAMP`, as `table_changes('t', a, b)`.
fn with_changes_as_calls(mut tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    fn bound<'a>(tokens: &'a [TokenWithSpan], word: &str) -> Option<&'a Token> {
        let [first, kind, value, ..] = tokens else { return None };
        let fits = match value.token {
            Token::Number(..) => is(kind, "VERSION"),
            Token::SingleQuotedString(_) => is(kind, "TIMESTAMP"),
            _ => false,
        };
        (fits && is(first, word)).then_some(&value.token)
    }
    let mut at = 1;
    while at < tokens.len() {
        let follows_a_name = is(&tokens[at], "CHANGES") && matches!(tokens[at - 1].token, Token::Word(_));
        let Some(from) = bound(&tokens[at + 1..], "FROM").filter(|_| follows_a_name) else {
            at += 1;
            continue;
        };
        let mut start = at - 1;
        while start >= 2 && tokens[start - 1].token == Token::Period {
            start -= 2;
        }
        let name = Token::SingleQuotedString(tokens[start..at].iter().map(ToString::to_string).collect());
        let mut call = vec![Token::make_word("table_changes", None), Token::LParen, name, Token::Comma, from.clone()];
        let to = bound(&tokens[at + 4..], "TO").cloned();
        let end = at + if to.is_some() { 7 } else { 4 };
        call.extend(to.into_iter().flat_map(|to| [Token::Comma, to]).chain([Token::RParen]));
        let span = tokens[start].span;
        tokens.splice(start..end, call.into_iter().map(|token| TokenWithSpan { token, span }));
        at = start + 1;
    }
    tokens
}

fn is(token: &TokenWithSpan, name: &str) -> bool {
    matches!(&token.token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(name))
}

fn unescape(text: &str, quote: char) -> String {
    let mut out = String::with_capacity(text.len());
    let mut units = Vec::new();
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        let code = |digits: std::ops::Range<usize>, radix| {
            let text = rest.get(digits).filter(|text| text.chars().all(|c| c.is_digit(radix)))?;
            u32::from_str_radix(text, radix).ok()
        };
        // A pair of `\u` escapes can spell one character.
        if let (true, Some(unit)) = (c == '\\' && rest.starts_with('u'), code(1..5, 16)) {
            units.push(unit as u16);
            chars.nth(4);
            continue;
        }
        out.push_str(&String::from_utf16_lossy(&std::mem::take(&mut units)));
        if c != '\\' {
            out.push(c);
            if c == quote {
                chars.next();
            }
        } else if let Some(wide) = code(1..9, 16).filter(|_| rest.starts_with('U')).and_then(char::from_u32) {
            out.push(wide);
            chars.nth(8);
        } else if let Some(octal) = code(0..3, 8).filter(|code| *code < 128).and_then(char::from_u32) {
            out.push(octal);
            chars.nth(2);
        } else {
            match chars.next() {
                Some('0') => out.push('\0'),
                Some('b') => out.push('\u{8}'),
                Some('n') => out.push('\n'),
                Some('r') => out.push('\r'),
                Some('t') => out.push('\t'),
                Some('Z') => out.push('\u{1a}'),
                Some(wildcard @ ('%' | '_')) => out.extend(['\\', wildcard]),
                other => out.extend(other),
            }
        }
    }
    out + &String::from_utf16_lossy(&units)
}
