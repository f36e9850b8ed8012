//! The small pieces that statements are made of.

use serac_core::ErrorKind;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use crate::syntax::ast::{Name, Properties};
use crate::{Error, Result};

/// Matches phrases by their text, since many of Spark's words are not sqlparser's keywords.
pub(super) trait Words {
    fn at(&self, phrase: &str) -> bool;

    fn at_token(&self, token: &Token) -> bool;

    /// Takes the phrase if it is next.
    fn words(&mut self, phrase: &str) -> bool;

    fn any_of<'a>(&mut self, phrases: &[&'a str]) -> Option<&'a str> {
        phrases.iter().copied().find(|phrase| self.words(phrase))
    }

    fn require(&mut self, phrase: &str) -> Result<()>;

    /// The error for a form that Serac does not have: `prefix`, and then the next word.
    fn refuse(&self, prefix: &str) -> Error;
}

impl Words for Parser<'_> {
    fn at(&self, phrase: &str) -> bool {
        phrase.split(' ').enumerate().all(|(index, wanted)| match &self.peek_nth_token_ref(index).token {
            Token::Word(word) => word.quote_style.is_none() && word.value.eq_ignore_ascii_case(wanted),
            _ => false,
        })
    }

    fn at_token(&self, token: &Token) -> bool {
        self.peek_token_ref().token == *token
    }

    fn words(&mut self, phrase: &str) -> bool {
        let found = self.at(phrase);
        if found {
            phrase.split(' ').for_each(|_| self.advance_token());
        }
        found
    }

    fn require(&mut self, phrase: &str) -> Result<()> {
        if self.words(phrase) { Ok(()) } else { Ok(self.expected(phrase, self.peek_token())?) }
    }

    fn refuse(&self, prefix: &str) -> Error {
        let next = self.peek_token_ref();
        match next.token {
            Token::EOF => Error::invalid(format!("syntax error: the statement ends after {prefix}")),
            _ => {
                let message = format!("{prefix} {} is not supported", next.token.to_string().to_uppercase());
                Error::new(ErrorKind::Unsupported, message).at(next.span.start)
            }
        }
    }
}

pub(super) fn identifier(parser: &mut Parser) -> Result<String> {
    let token = parser.next_token();
    match &token.token {
        Token::Word(word) if !word.value.is_empty() => Ok(word.value.clone()),
        _ => Ok(parser.expected("a name", token)?),
    }
}

pub(in crate::syntax) fn name(parser: &mut Parser) -> Result<Name> {
    separated(parser, &Token::Period, identifier)
}

pub(super) fn string(parser: &mut Parser) -> Result<String> {
    let token = parser.next_token();
    match token.token {
        Token::SingleQuotedString(text) => Ok(text),
        _ => Ok(parser.expected("a string in quotes", token)?),
    }
}

pub(super) fn number<T: std::str::FromStr>(parser: &mut Parser) -> Result<T> {
    let token = parser.next_token();
    match &token.token {
        Token::Number(digits, _) if let Ok(number) = digits.parse() => Ok(number),
        _ => Ok(parser.expected("a whole number", token)?),
    }
}

pub(super) fn separated<T>(
    parser: &mut Parser,
    by: &Token,
    mut item: impl FnMut(&mut Parser) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = vec![item(parser)?];
    while parser.consume_token(by) {
        items.push(item(parser)?);
    }
    Ok(items)
}

/// Items between parentheses.
pub(super) fn list<T>(parser: &mut Parser, item: impl FnMut(&mut Parser) -> Result<T>) -> Result<Vec<T>> {
    parser.expect_token(&Token::LParen)?;
    let items = separated(parser, &Token::Comma, item)?;
    parser.expect_token(&Token::RParen)?;
    Ok(items)
}

/// Items, with or without parentheses around them.
pub(super) fn loose_list<T>(parser: &mut Parser, item: impl FnMut(&mut Parser) -> Result<T>) -> Result<Vec<T>> {
    if parser.at_token(&Token::LParen) { list(parser, item) } else { separated(parser, &Token::Comma, item) }
}

/// A quoted key, or an unquoted one such as `write.target-file-size-bytes`.
pub(super) fn property_key(parser: &mut Parser) -> Result<String> {
    if matches!(parser.peek_token_ref().token, Token::SingleQuotedString(_)) {
        return string(parser);
    }
    let mut key = identifier(parser)?;
    while parser.at_token(&Token::Period) || parser.at_token(&Token::Minus) {
        key += &parser.next_token().to_string();
        key += &identifier(parser)?;
    }
    Ok(key)
}

pub(super) fn property_value(parser: &mut Parser) -> Result<String> {
    if let Some(truth) = parser.any_of(&["true", "false"]) {
        return Ok(truth.into());
    }
    let sign = if parser.consume_token(&Token::Minus) { "-" } else { "" };
    match parser.peek_token().token {
        Token::Number(digits, _) => {
            parser.advance_token();
            Ok(format!("{sign}{digits}"))
        }
        _ => string(parser),
    }
}

pub(super) fn properties(parser: &mut Parser) -> Result<Properties> {
    list(parser, |parser| {
        let key = property_key(parser)?;
        _ = parser.consume_token(&Token::Eq);
        Ok((key, property_value(parser)?))
    })
}
