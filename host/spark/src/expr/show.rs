//! Expressions as plans and errors show them.

use std::fmt::{self, Display, Formatter, Write};

use recursive::recursive;

use super::{Comparison, Expr, Kind};
use crate::cast::text::shown;
use crate::time::Zone;
use crate::types::Type;

const MAX_ABRIDGED_BYTES: usize = 100;

impl Expr {
    /// Its beginning.
    pub fn abridged(&self) -> String {
        struct Short(String);
        impl Write for Short {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                let room = MAX_ABRIDGED_BYTES - self.0.len();
                self.0 += &text[..text.floor_char_boundary(room)];
                if text.len() > room { Err(fmt::Error) } else { Ok(()) }
            }
        }
        let mut short = Short(String::new());
        if write!(short, "{self}").is_ok() { short.0 } else { short.0 + "..." }
    }

    fn operand(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_infix = matches!(self.kind(), Kind::Compare(_) | Kind::And | Kind::Or) || self.symbol().is_some();
        if is_infix { write!(f, "({self})") } else { write!(f, "{self}") }
    }

    fn symbol(&self) -> Option<&'static str> {
        self.function_name().filter(|name| self.children().len() == 2 && !name.starts_with(char::is_alphabetic))
    }

    fn infix(&self, symbol: &str, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, child) in self.children().iter().enumerate() {
            if index > 0 {
                write!(f, " {symbol} ")?;
            }
            child.operand(f)?;
        }
        Ok(())
    }

    fn applied(&self, name: &str, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{name}(")?;
        for (index, child) in self.children().iter().enumerate() {
            write!(f, "{}{child}", if index > 0 { ", " } else { "" })?;
        }
        f.write_char(')')
    }
}

impl Display for Expr {
    #[recursive]
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let children = self.children();
        match self.kind() {
            Kind::Column(column) => f.write_str(column.name()),
            Kind::Literal(value) if *self.data_type() == Type::String && !value.is_null() => {
                write!(f, "'{}'", value.text())
            }
            Kind::Literal(value) => f.write_str(&shown(value, self.data_type(), Zone::UTC)),
            Kind::Cast(cast) => {
                let name = if cast.is_try { "TRY_CAST" } else { "CAST" };
                write!(f, "{name}({} AS {})", children[0], self.data_type())
            }
            Kind::Compare(comparison) => self.infix(comparison.symbol(), f),
            Kind::And => self.infix("AND", f),
            Kind::Or => self.infix("OR", f),
            Kind::Not => f.write_str("NOT ").and_then(|()| children[0].operand(f)),
            Kind::IsNull => children[0].operand(f).and_then(|()| f.write_str(" IS NULL")),
            Kind::In(constants) => write!(f, "{} IN ({} values)", children[0], constants.0.len()),
            Kind::Case => self.applied("case", f),
            Kind::Coalesce => self.applied("coalesce", f),
            Kind::Let(column) => write!(f, "({} WITH {} = {})", children[1], column.name(), children[0]),
            Kind::Lambda(columns) => {
                let names: Vec<_> = columns.iter().map(|column| column.name()).collect();
                write!(f, "({}) -> {}", names.join(", "), children[0])
            }
            Kind::Call(function) => match self.symbol() {
                Some(symbol) => self.infix(symbol, f),
                None => self.applied(function.shown_name(), f),
            },
        }
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl Comparison {
    fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::Same => "<=>",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
        }
    }
}
