//! A place in a statement's tokens.

use std::sync::Arc;

use serac_core::ErrorKind;

use crate::error::Location;
use crate::syntax::Sql;
use crate::syntax::ast::TableReference;
use crate::syntax::lexer::{Kind, Token};
use crate::{Error, Result};

const MAX_NESTING: usize = 200;
/// How deep an expression may be, counting each operator of a chain such as `a + b + c`.
const MAX_DEPTH: usize = 4000;

/// A syntax tree, and what it names.
#[derive(Debug)]
pub struct Parsed<T> {
    pub tree: T,
    pub tables: Vec<Arc<TableReference>>,
    /// In lower case.
    pub functions: Vec<String>,
    pub has_parameters: bool,
}

pub struct Parser<'a> {
    pub(super) sql: &'a Sql,
    pub(super) index: usize,
    end: Token,
    /// For each `(`, the index of its `)`.
    closings: Vec<usize>,
    nesting: usize,
    /// Of the deepest expression that has been read since the innermost one began.
    depth: usize,
    /// Those that may be named here.
    pub(super) common_tables: Vec<String>,
    pub(super) named: Parsed<()>,
}

impl<'a> Parser<'a> {
    pub fn new(sql: &'a Sql) -> Self {
        let mut closings = vec![sql.tokens.len(); sql.tokens.len()];
        let mut open = Vec::new();
        for (index, token) in sql.tokens.iter().enumerate() {
            match token.kind {
                Kind::Symbol("(") => open.push(index),
                Kind::Symbol(")") if let Some(opening) = open.pop() => closings[opening] = index,
                _ => {}
            }
        }
        let after_last = sql.tokens.last().map(|last| last.at.after(&sql.source[last.bytes.clone()]));
        let end = Token { kind: Kind::End, at: after_last.unwrap_or(Location { line: 1, column: 1 }), bytes: 0..0 };
        let named = Parsed { tree: (), tables: Vec::new(), functions: Vec::new(), has_parameters: false };
        Self { sql, index: 0, end, closings, nesting: 0, depth: 0, common_tables: Vec::new(), named }
    }

    pub fn finish<T>(self, tree: T) -> Result<Parsed<T>> {
        if !self.is_done() {
            return Err(self.expected("the end of the statement"));
        }
        let Parsed { tables, functions, has_parameters, .. } = self.named;
        Ok(Parsed { tree, tables, functions, has_parameters })
    }

    pub(super) fn token(&self, ahead: usize) -> &Token {
        self.sql.tokens.get(self.index + ahead).unwrap_or(&self.end)
    }

    pub(super) fn peek(&self, ahead: usize) -> &Kind {
        &self.token(ahead).kind
    }

    /// What has been read from the token with this index on.
    pub(super) fn since(&self, start: usize) -> Sql {
        self.sql.part(&self.sql.tokens[start..self.index])
    }

    pub(super) fn here(&self) -> Location {
        self.token(0).at
    }

    pub(super) fn is_done(&self) -> bool {
        *self.peek(0) == Kind::End
    }

    pub(super) fn advance(&mut self) -> Kind {
        let kind = self.peek(0).clone();
        self.index += usize::from(kind != Kind::End);
        kind
    }

    /// How far ahead the token is that follows the parentheses which open so far ahead.
    pub(super) fn past_parentheses(&self, ahead: usize) -> usize {
        self.closings.get(self.index + ahead).map_or(ahead, |closing| closing + 1 - self.index)
    }

    /// A phrase is words and symbols with spaces between them.
    pub(super) fn is_ahead(&self, ahead: usize, phrase: &str) -> bool {
        phrase.split(' ').enumerate().all(|(index, wanted)| match self.peek(ahead + index) {
            Kind::Word(word) => word.eq_ignore_ascii_case(wanted),
            Kind::Symbol(symbol) => *symbol == wanted,
            _ => false,
        })
    }

    pub(super) fn is_any_ahead(&self, ahead: usize, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.is_ahead(ahead, phrase))
    }

    pub(super) fn at(&self, phrase: &str) -> bool {
        self.is_ahead(0, phrase)
    }

    pub(super) fn is_name_ahead(&self, ahead: usize) -> bool {
        matches!(self.peek(ahead), Kind::Word(_) | Kind::Quoted(_))
    }

    /// Takes the phrase if it is next.
    pub(super) fn words(&mut self, phrase: &str) -> bool {
        let found = self.at(phrase);
        if found {
            self.index += phrase.split(' ').count();
        }
        found
    }

    pub(super) fn any_of<'p>(&mut self, phrases: &[&'p str]) -> Option<&'p str> {
        phrases.iter().copied().find(|phrase| self.words(phrase))
    }

    pub(super) fn require(&mut self, phrase: &str) -> Result<()> {
        if self.words(phrase) { Ok(()) } else { Err(self.expected(phrase)) }
    }

    /// What follows the phrase, if that is next.
    pub(super) fn after<T>(&mut self, phrase: &str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.words(phrase).then(|| read(self)).transpose()
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        match self.peek(0) {
            Kind::Symbol("|>") => Error::unsupported("pipe syntax"),
            Kind::Other('$') if self.peek(1).to_string() == "{" => Error::unsupported("`${...}` in SQL")
                .advise("write :name for a value, and IDENTIFIER(:name || '.t') for a table's name"),
            found => Error::invalid(format!("syntax error: expected {what}, found {found}")),
        }
        .at(self.here())
    }

    /// The error for a form that Serac does not have: `prefix`, and then the next word.
    pub(super) fn refuse(&self, prefix: &str) -> Error {
        match self.peek(0) {
            Kind::End => Error::invalid(format!("syntax error: the statement ends after {prefix}")),
            next => Error::unsupported(format!("{prefix} {}", next.to_string().to_uppercase()).trim_start()),
        }
        .at(self.here())
    }

    /// Reads something that may hold another of its kind.
    #[recursive::recursive]
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(Error::new(ErrorKind::Limit, "the statement is nested too deeply").at(self.here()));
        }
        let beside = std::mem::take(&mut self.depth);
        self.nesting += 1;
        let inner = read(self);
        self.nesting -= 1;
        self.depth = self.depth.max(beside);
        inner
    }

    /// Notes an operator over what has been read.
    pub(super) fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let message = "the statement chains too many operators; use IN, VALUES or a join";
            return Err(Error::new(ErrorKind::Limit, message).at(self.here()));
        }
        Ok(())
    }
}
