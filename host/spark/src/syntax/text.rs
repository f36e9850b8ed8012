use std::sync::Arc;

use serac_core::ErrorKind;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sqlparser::ast::Expr;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Token, TokenWithSpan};

use super::ast::{Name, Statement};
use super::dialect::SparkDialect;
use super::{parser, tokens};
use crate::{Error, Result};

/// Planning recurses over a chain such as `a + b + c`, which the parser's own depth limit does not count.
const MAX_OPERATORS_IN_A_ROW: usize = 4000;
const EXCERPT_WIDTH: usize = 100;

/// One statement, expression or name, tokenized, with the text that it came from.
#[derive(Clone, Debug)]
pub struct Sql {
    source: Arc<str>,
    tokens: Vec<TokenWithSpan>,
}

/// Whether `text` ends with a `;` that is not inside a string or a comment.
pub fn is_complete(text: &str) -> bool {
    tokens::tokenize(text).is_ok_and(|tokens| tokens.last().is_none_or(|last| last.token == Token::SemiColon))
}

impl Sql {
    /// The statements of a script.
    pub fn split(script: &str) -> Result<Vec<Self>> {
        let source: Arc<str> = script.trim_start_matches('\u{feff}').into();
        let tokens = tokens::tokenize(&source).map_err(|error| {
            let error = Error::invalid(format!("syntax error: {}", error.message)).at(error.location);
            Self { source: source.clone(), tokens: Vec::new() }.point_at(error)
        })?;
        let statements = tokens.split(|token| token.token == Token::SemiColon).filter(|tokens| !tokens.is_empty());
        Ok(statements.map(|tokens| Self { source: source.clone(), tokens: tokens.into() }).collect())
    }

    pub fn single(text: &str) -> Result<Self> {
        match <[Self; 1]>::try_from(Self::split(text)?) {
            Ok([one]) => Ok(one),
            Err(all) => Err(Error::invalid(format!("expected one statement or expression, found {}", all.len()))),
        }
    }

    /// Fails if the text is not a statement that Serac knows. Nothing is looked up.
    pub fn check_syntax(&self) -> Result<()> {
        self.statement().map(drop).map_err(|error| self.point_at(error))
    }

    /// Whether the statement can change nothing in any catalog or table.
    pub fn only_reads(&self) -> Result<bool> {
        Ok(match self.statement().map_err(|error| self.point_at(error))? {
            Statement::Explain(inner, _) => matches!(*inner, Statement::Query(_)),
            Statement::Query(_)
            | Statement::Show(_)
            | Statement::Use(_)
            | Statement::UseCatalog(_)
            | Statement::Set { .. } => true,
            _ => false,
        })
    }

    pub fn is_explain(&self) -> bool {
        matches!(self.statement(), Ok(Statement::Explain(..)))
    }

    pub fn statement(&self) -> Result<Statement> {
        self.parse(parser::statement)
    }

    pub(crate) fn expression(&self) -> Result<Expr> {
        self.parse(|parser| Ok(parser.parse_expr()?))
    }

    /// The parts of a table's name that is given outside a statement, where it need not be quoted.
    pub fn table_name(text: &str) -> Name {
        let parsed = Self::single(text).and_then(|sql| sql.parse(parser::name)).ok().filter(|_| text.contains('`'));
        parsed.unwrap_or_else(|| text.split('.').map(String::from).collect())
    }

    /// A table's name that is given outside a statement, as it must be written in one.
    pub fn quoted_table_name(text: &str) -> String {
        Self::table_name(text).iter().map(|part| format!("`{}`", part.replace('`', "``"))).collect::<Vec<_>>().join(".")
    }

    fn parse<T>(&self, read: impl FnOnce(&mut Parser) -> Result<T>) -> Result<T> {
        self.check_chain_length()?;
        let mut parser = Parser::new(&SparkDialect).with_tokens_with_locations(self.tokens.clone());
        let parsed = read(&mut parser)?;
        match parser.peek_token() {
            end if end.token == Token::EOF => Ok(parsed),
            extra => Ok(parser.expected("the end of the statement", extra)?),
        }
    }

    fn check_chain_length(&self) -> Result<()> {
        let mut chains = vec![0];
        for token in &self.tokens {
            match (&token.token, chains.last_mut()) {
                (Token::LParen, _) => chains.push(0),
                (Token::RParen, _) => _ = chains.pop(),
                (Token::Comma, Some(chain)) => *chain = 0,
                (Token::Word(word), _) if word.keyword == sqlparser::keywords::Keyword::NoKeyword => {}
                (Token::Number(..) | Token::SingleQuotedString(_) | Token::Period, _) | (_, None) => {}
                (_, Some(chain)) => *chain += 1,
            }
            if chains.iter().sum::<usize>() > MAX_OPERATORS_IN_A_ROW {
                let message = "the statement chains too many operators; use IN, VALUES or a join";
                return Err(Error::new(ErrorKind::Limit, message).at(token.span.start));
            }
        }
        Ok(())
    }

    /// The same text with its words, quoted or not, spelt otherwise.
    pub(crate) fn respelt(&self, mut spell: impl FnMut(&str) -> String) -> Self {
        let mut respelt = self.clone();
        for token in &mut respelt.tokens {
            if let Token::Word(word) = &mut token.token {
                word.value = spell(&word.value);
            }
        }
        respelt
    }

    /// Adds the line that an error is about, with a mark under the place.
    pub fn point_at(&self, mut error: Error) -> Error {
        let given = error.details.location.take().filter(|(line, _)| *line > 0);
        let given = given.map(|(line, column)| Location::new(line, column));
        if let Some(at) = given.or_else(|| self.find_missing_name(&error)) {
            error.details.excerpt = self.excerpt(at);
        }
        error
    }

    fn excerpt(&self, at: Location) -> Option<String> {
        let line = self.source.lines().nth(at.line as usize - 1)?;
        let column = at.column.saturating_sub(1) as usize;
        let skipped = column.saturating_sub(EXCERPT_WIDTH / 2);
        let shown: String = line.chars().skip(skipped).take(EXCERPT_WIDTH).collect();
        let number = at.line.to_string();
        let gutter = " ".repeat(number.len());
        let indent = " ".repeat(column - skipped);
        Some(format!(" {number} | {}\n {gutter} | {indent}^", shown.replace('\t', " ")))
    }

    /// Where the name that was not found first stands.
    fn find_missing_name(&self, error: &Error) -> Option<Location> {
        let name = error.details.missing.as_ref().filter(|_| error.kind == ErrorKind::NotFound)?;
        let is_name =
            |token: &&TokenWithSpan| matches!(&token.token, Token::Word(w) if w.value.eq_ignore_ascii_case(name));
        self.tokens.iter().find(is_name).map(|token| token.span.start)
    }
}

impl Sql {
    fn start(&self) -> Option<(u64, u64)> {
        self.tokens.first().map(|first| (first.span.start.line, first.span.start.column))
    }
}

/// The whole script goes along, so that an error points at the same line.
impl Serialize for Sql {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&*self.source, self.start()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Sql {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (script, start): (String, _) = Deserialize::deserialize(deserializer)?;
        let found = Self::split(&script).map_err(D::Error::custom)?.into_iter().find(|sql| sql.start() == start);
        found.ok_or_else(|| D::Error::custom("no statement starts there"))
    }
}

impl From<ParserError> for Error {
    fn from(error: ParserError) -> Self {
        let text = match error {
            ParserError::TokenizerError(text) | ParserError::ParserError(text) => text,
            ParserError::RecursionLimitExceeded => {
                return Error::new(ErrorKind::Limit, "the statement is nested too deeply");
            }
        };
        let (message, span) = text.rsplit_once(" at Line: ").unwrap_or((&text, ""));
        let message = message
            .replace("Expected: ", "expected ")
            .replace("found: EOF", "found the end")
            .replace("found: ", "found ");
        let mut error = Error::invalid(format!("syntax error: {message}"));
        let numbers = span.split_once(", Column: ");
        error.details.location = numbers.and_then(|(line, column)| line.parse().ok().zip(column.parse().ok()));
        error
    }
}
