use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use serac_core::ErrorKind;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::TypedParameters;
use super::ast::{Expr, Name, Query, Statement, Term};
use super::lexer::{Kind, Token, tokenize};
use super::parser::{self, Parsed, Parser};
use crate::error::Location;
use crate::types::Type;
use crate::{Error, Result};

const EXCERPT_WIDTH: usize = 100;

/// The values of `:name`, by name.
pub type Variables = Arc<BTreeMap<String, String>>;

/// One statement, expression or name, tokenized, with the text that it came from.
#[derive(Clone, Debug)]
pub struct Sql {
    pub(super) source: Arc<str>,
    pub(super) tokens: Arc<[Token]>,
    pub(super) variables: Variables,
    pub(super) typed_parameters: Option<TypedParameters>,
}

/// Whether `text` ends with a `;` that is not inside a string or a comment.
pub fn is_complete(text: &str) -> bool {
    tokenize(text).is_ok_and(|tokens| tokens.last().is_none_or(|last| last.kind == Kind::Symbol(";")))
}

/// A type, or a list of columns such as `id INT, name STRING`.
pub fn parse_schema(text: &str) -> Result<Type> {
    let sql = Sql::single(text)?;
    let field = sql.read(|parser| parser::data_type(parser, "")).or_else(|_| sql.read(parser::columns_as_struct));
    Type::of(&field.map_err(|error| sql.point_at(error))?.tree)
}

/// A list such as `id INT NOT NULL, name STRING`.
pub fn parse_columns(text: &str) -> Result<Vec<Field>> {
    let sql = Sql::single(text)?;
    match sql.read(parser::columns_as_struct).map_err(|error| sql.point_at(error))?.tree.data_type() {
        DataType::Struct(columns) => Ok(columns.iter().map(|column| column.as_ref().clone()).collect()),
        _ => Err(Error::internal("columns make a struct")),
    }
}

impl Sql {
    /// The statements of a script.
    pub fn split(script: &str) -> Result<Vec<Self>> {
        let whole = Self::whole(script.trim_start_matches('\u{feff}'))?;
        let statements =
            whole.tokens.split(|token| token.kind == Kind::Symbol(";")).filter(|tokens| !tokens.is_empty());
        Ok(statements.map(|tokens| whole.part(tokens)).collect())
    }

    /// The same, with values for its parameters.
    pub fn script(script: &str, variables: &Variables) -> Result<Vec<Self>> {
        Ok(Self::split(script)?.into_iter().map(|statement| statement.with_variables(variables)).collect())
    }

    fn whole(text: &str) -> Result<Self> {
        let empty =
            Self { source: text.into(), tokens: Arc::default(), variables: Arc::default(), typed_parameters: None };
        tokenize(text).map(|tokens| empty.part(&tokens)).map_err(|error| empty.point_at(error))
    }

    pub(super) fn part(&self, tokens: &[Token]) -> Self {
        Self { tokens: tokens.into(), ..self.clone() }
    }

    pub fn single(text: &str) -> Result<Self> {
        match <[Self; 1]>::try_from(Self::split(text)?) {
            Ok([one]) => Ok(one),
            Err(all) => Err(Error::invalid(format!("expected one statement or expression, found {}", all.len()))),
        }
    }

    #[must_use]
    pub fn with_variables(self, variables: &Variables) -> Self {
        Self { variables: variables.clone(), ..self }
    }

    #[must_use]
    pub fn with_typed_parameters(self, typed_parameters: Option<TypedParameters>) -> Self {
        Self { typed_parameters, ..self }
    }

    /// As it was written.
    pub fn text(&self) -> &str {
        &self.source[self.bytes()]
    }

    /// What is left of a text without its spacing and comments.
    pub fn tokens_of(text: &str) -> Result<Vec<String>> {
        Ok(tokenize(text)?.iter().map(|token| token.kind.to_string()).collect())
    }

    /// Where it starts in its script.
    pub fn line(&self) -> u64 {
        self.tokens.first().map_or(1, |first| first.at.line)
    }

    fn bytes(&self) -> Range<usize> {
        self.tokens.first().zip(self.tokens.last()).map_or(0..0, |(first, last)| first.bytes.start..last.bytes.end)
    }

    /// Fails if the text is not a statement that Serac knows. Nothing is looked up.
    pub fn check_syntax(&self) -> Result<()> {
        self.statement().map(drop).map_err(|error| self.point_at(error))
    }

    /// Whether the statement can change nothing in any catalog or table.
    pub fn only_reads(&self) -> Result<bool> {
        Ok(match self.statement().map_err(|error| self.point_at(error))? {
            Statement::Explain(inner, _) => matches!(*inner, Statement::Query(_)),
            Statement::CreateView(view) => view.is_temporary,
            Statement::CreateComponentFunction(function) => function.is_temporary,
            Statement::DropFunction { is_temporary, .. } => is_temporary,
            Statement::Query(_)
            | Statement::Show(_)
            | Statement::Use(_)
            | Statement::UseCatalog(_)
            | Statement::Set { .. }
            | Statement::Reset(_)
            | Statement::Tuning(_)
            | Statement::CreateFunction(_) => true,
            _ => false,
        })
    }

    pub fn is_explain(&self) -> bool {
        matches!(self.statement(), Ok(Statement::Explain(..)))
    }

    pub fn statement(&self) -> Result<Statement> {
        Ok(self.parse()?.tree)
    }

    pub fn parse(&self) -> Result<Parsed<Statement>> {
        self.read(parser::statement)
    }

    pub fn query(&self) -> Result<Parsed<Query>> {
        self.read(parser::query)
    }

    pub fn expression(&self) -> Result<Parsed<Expr>> {
        self.read(parser::expression)
    }

    /// A column or a transform of one, as in `PARTITIONED BY`.
    pub fn partition_term(&self) -> Result<Term> {
        Ok(self.read(parser::term).map_err(|error| self.point_at(error))?.tree)
    }

    /// The parts of a table's name that is given outside a statement, where it need not be quoted.
    pub fn table_name(text: &str) -> Name {
        let parsed = Self::single(text).and_then(|sql| sql.read(parser::name)).ok().filter(|_| text.contains('`'));
        parsed.map_or_else(|| text.split('.').map(String::from).collect(), |parsed| parsed.tree)
    }

    /// A table's name that is given outside a statement, as it must be written in one.
    pub fn quoted_table_name(text: &str) -> String {
        Self::table_name(text).iter().map(|part| Self::quoted_name(part)).collect::<Vec<_>>().join(".")
    }

    /// Always in backquotes, so that it may be a keyword.
    pub fn quoted_name(name: &str) -> String {
        format!("`{}`", name.replace('`', "``"))
    }

    pub(super) fn read<T>(&self, read: impl FnOnce(&mut Parser<'_>) -> Result<T>) -> Result<Parsed<T>> {
        let mut parser = Parser::new(self);
        let tree = read(&mut parser)?;
        parser.finish(tree)
    }

    /// Adds the line that an error is about, with a mark under the place.
    pub fn point_at(&self, mut error: Error) -> Error {
        let given = error.details.location.take().filter(|(line, _)| *line > 0);
        let given = given.map(|(line, column)| Location { line, column });
        if let (Some(at), None) = (given.or_else(|| self.find_missing_name(&error)), &error.details.excerpt) {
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
        let is_name = |token: &&Token| matches!(&token.kind, Kind::Word(own) | Kind::Quoted(own) if own.eq_ignore_ascii_case(name));
        self.tokens.iter().find(is_name).map(|token| token.at)
    }
}

/// The whole script goes along, so that an error points at the same line.
impl Serialize for Sql {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&*self.source, self.bytes(), &self.variables, &self.typed_parameters).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Sql {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (script, bytes, variables, typed): (String, Range<usize>, Variables, _) =
            Deserialize::deserialize(deserializer)?;
        let whole = Self::whole(&script).map_err(D::Error::custom)?;
        let tokens: Vec<_> = whole.tokens.iter().filter(|token| bytes.contains(&token.bytes.start)).cloned().collect();
        Ok(whole.part(&tokens).with_variables(&variables).with_typed_parameters(typed))
    }
}
