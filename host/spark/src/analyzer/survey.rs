//! The first reading of a statement: which tables it names, and which names it coins.

use std::ops::ControlFlow;

use serac_core::names::Case;
use sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Query, Select, SelectItem, TableAlias, TableFactor,
    TableVersion, VisitorMut,
};
use sqlparser::tokenizer::Location;

use crate::syntax::ast::Name;
use crate::{Error, Result};

/// A table, or a table function, in a `FROM` clause.
pub struct Factor {
    pub at: Location,
    pub name: Name,
    pub arguments: Option<Vec<Expr>>,
    pub version: Option<Version>,
}

pub enum Version {
    /// A snapshot id, a sequence number, a branch or a tag.
    Named(Expr),
    Time(Expr),
}

pub struct Survey {
    case: Case,
    /// For each enclosing query, its common table expressions and how many of them are defined by now.
    enclosing: Vec<(Vec<String>, usize)>,
    pub factors: Vec<Factor>,
    pub(super) aliases: Vec<String>,
    pub(super) headings: Vec<String>,
    pub(super) table_aliases: Vec<String>,
}

impl Survey {
    pub(super) fn new(case: Case) -> Self {
        Self {
            case,
            enclosing: Vec::new(),
            factors: Vec::new(),
            aliases: Vec::new(),
            headings: Vec::new(),
            table_aliases: Vec::new(),
        }
    }

    fn is_common_table(&self, name: &[String]) -> bool {
        let mut defined = self.enclosing.iter().flat_map(|(names, defined)| names.iter().take(*defined));
        matches!(name, [name] if defined.any(|known| self.case.same(known, name)))
    }

    fn note_alias(&mut self, alias: Option<&TableAlias>) {
        self.table_aliases.extend(alias.map(|alias| alias.name.value.clone()));
        self.aliases.extend(alias.iter().flat_map(|alias| &alias.columns).map(|column| column.name.value.clone()));
    }

    fn factor(&mut self, factor: &TableFactor) -> Result<()> {
        match factor {
            TableFactor::Derived { lateral: true, .. } => {
                Err(Error::unsupported("a LATERAL subquery").advise("use a join"))
            }
            TableFactor::Table { sample: Some(_), .. } | TableFactor::Derived { sample: Some(_), .. } => {
                Err(Error::unsupported("TABLESAMPLE"))
            }
            TableFactor::Table { name, alias, args, version, with_hints, with_ordinality: false, .. }
                if with_hints.is_empty() =>
            {
                self.note_alias(alias.as_ref());
                let parts: Vec<_> = name.0.iter().filter_map(|part| part.as_ident()).collect();
                let at = parts.first().map_or(Location::empty(), |first| first.span.start);
                let name: Name = parts.iter().map(|part| part.value.clone()).collect();
                let arguments = args.as_ref().map(|call| plain_arguments(&call.args)).transpose()?;
                let version = version.as_ref().map(version_of).transpose()?;
                if arguments.is_some() || !self.is_common_table(&name) {
                    self.factors.push(Factor { at, name, arguments, version });
                } else if version.is_some() {
                    return Err(Error::invalid("only a table has versions"));
                }
                Ok(())
            }
            TableFactor::Derived { alias, .. } | TableFactor::NestedJoin { alias, .. } => {
                self.note_alias(alias.as_ref());
                Ok(())
            }
            other => Err(Error::unsupported(format!("`{other}` in a FROM clause"))),
        }
    }
}

fn version_of(version: &TableVersion) -> Result<Version> {
    match version {
        TableVersion::TimestampAsOf(time) | TableVersion::ForSystemTimeAsOf(time) => {
            return Ok(Version::Time(time.clone()));
        }
        TableVersion::VersionAsOf(version) => return Ok(Version::Named(version.clone())),
        TableVersion::Function(Expr::Function(call)) if call.name.to_string().eq_ignore_ascii_case("AT") => {
            if let FunctionArguments::List(list) = &call.args
                && let Ok([version]) = <[Expr; 1]>::try_from(plain_arguments(&list.args)?)
            {
                return Ok(Version::Named(version));
            }
        }
        _ => {}
    }
    Err(Error::unsupported(format!("`{version}`")).advise("use VERSION AS OF or TIMESTAMP AS OF"))
}

pub(super) fn plain_arguments(arguments: &[FunctionArg]) -> Result<Vec<Expr>> {
    let plain = |argument: &FunctionArg| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => Ok(value.clone()),
        other => Err(Error::unsupported(format!("the argument `{other}`"))),
    };
    arguments.iter().map(plain).collect()
}

impl VisitorMut for Survey {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        let tables = || query.with.iter().flat_map(|with| &with.cte_tables);
        tables().for_each(|table| self.note_alias(Some(&table.alias)));
        self.enclosing.push((tables().map(|table| table.alias.name.value.clone()).collect(), 0));
        ControlFlow::Continue(())
    }

    /// A query's definitions are the first queries that are visited within it.
    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<Error> {
        self.enclosing.pop();
        if let Some((_, defined)) = self.enclosing.last_mut() {
            *defined += 1;
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        for item in &select.projection {
            if let SelectItem::ExprWithAlias { alias, .. } = item {
                self.aliases.push(alias.value.clone());
                self.headings.extend((self.enclosing.len() == 1).then(|| alias.value.clone()));
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        if let Expr::Function(function) = expr {
            self.aliases.extend(super::calls::member_names(function).map(|name| name.clone()));
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        super::rewrite::flow(self.factor(factor))
    }
}
