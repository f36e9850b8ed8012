//! Expressions from parts whose types already agree.

use super::{Column, Comparison, Expr, Kind};
use crate::Result;
use crate::cast::Cast;
use crate::time::Zone;
use crate::types::Type;
use crate::value::Value;

/// No lambda has more parameters.
const MAX_BOUND_COLUMNS: u64 = 4;

impl Expr {
    pub fn literal(value: impl Into<Value<'static>>, data_type: Type) -> Self {
        Self::new(Kind::Literal(value.into()), Vec::new(), data_type)
    }

    pub fn null(data_type: Type) -> Self {
        Self::literal(Value::Null, data_type)
    }

    pub fn boolean(truth: bool) -> Self {
        Self::literal(truth, Type::Boolean)
    }

    pub fn int(number: i64) -> Self {
        Self::literal(number, Type::Int)
    }

    pub fn bigint(number: i64) -> Self {
        Self::literal(number, Type::BigInt)
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::literal(text.into(), Type::String)
    }

    /// For a value that is no text. Text needs the cast of its statement.
    pub fn cast(&self, to: &Type, zone: Zone) -> Self {
        self.converted(to, Cast::in_zone(zone))
    }

    /// Between types that need no zone. A value that does not fit becomes NULL.
    pub fn try_cast(&self, to: &Type) -> Self {
        self.converted(to, Cast { is_try: true, ..Cast::in_zone(Zone::UTC) })
    }

    pub fn converted(&self, to: &Type, cast: Cast) -> Self {
        if self.data_type() == to { self.clone() } else { Self::new(Kind::Cast(cast), vec![self.clone()], to.clone()) }
    }

    pub fn compare(&self, comparison: Comparison, other: &Self) -> Self {
        Self::new(Kind::Compare(comparison), vec![self.clone(), other.clone()], Type::Boolean)
    }

    pub fn equals(&self, other: &Self) -> Self {
        self.compare(Comparison::Equal, other)
    }

    pub fn is_null(&self) -> Self {
        Self::new(Kind::IsNull, vec![self.clone()], Type::Boolean)
    }

    pub fn negated(&self) -> Self {
        match self.kind() {
            Kind::Not => self.children()[0].clone(),
            _ => Self::new(Kind::Not, vec![self.clone()], Type::Boolean),
        }
    }

    pub fn all(terms: impl IntoIterator<Item = Self>) -> Self {
        Self::connected(Kind::And, terms)
    }

    pub fn any(terms: impl IntoIterator<Item = Self>) -> Self {
        Self::connected(Kind::Or, terms)
    }

    fn connected(kind: Kind, terms: impl IntoIterator<Item = Self>) -> Self {
        let own_terms = |term: Self| if *term.kind() == kind { term.children().to_vec() } else { vec![term] };
        let mut terms: Vec<_> = terms.into_iter().flat_map(own_terms).collect();
        match terms.len() {
            0 => Self::boolean(kind == Kind::And),
            1 => terms.remove(0),
            _ => Self::new(kind, terms, Type::Boolean),
        }
    }

    pub fn case(branches: impl IntoIterator<Item = (Self, Self)>, otherwise: Self) -> Self {
        let data_type = otherwise.data_type().clone();
        Self::new(Kind::Case, branches.into_iter().flat_map(<[Self; 2]>::from).chain([otherwise]).collect(), data_type)
    }

    pub fn or_else(&self, other: &Self) -> Self {
        Self::new(Kind::Coalesce, vec![self.clone(), other.clone()], self.data_type().clone())
    }

    /// What `body` makes of this value, which is computed once however often it is used.
    pub fn bound(&self, body: impl FnOnce(&Self) -> Result<Self>) -> Result<Self> {
        if self.size() <= 2 && !self.is_volatile() {
            return body(self);
        }
        let column = Column::new("value", self.data_type().clone());
        let result = body(&column.expr())?;
        let data_type = result.data_type().clone();
        let (mut columns, result) = result.binding(&[column]);
        Ok(Self::new(Kind::Let(columns.remove(0)), vec![self.clone(), result], data_type))
    }

    pub(crate) fn lambda(parameters: &[Column], body: &Self) -> Self {
        let (parameters, body) = body.binding(parameters);
        let data_type = body.data_type().clone();
        Self::new(Kind::Lambda(parameters), vec![body], data_type)
    }

    /// Gives columns that it binds the same identities wherever it is written, so that `GROUP BY` knows it again.
    /// They go by its size, which keeps them apart from those that its parts bind.
    fn binding(&self, columns: &[Column]) -> (Vec<Column>, Self) {
        let first = (self.size() as u64).wrapping_mul(MAX_BOUND_COLUMNS);
        let bound: Vec<_> = columns.iter().zip(first..).map(|(column, number)| column.numbered(number)).collect();
        let values = columns.iter().cloned().zip(bound.iter().map(Column::expr)).collect();
        (bound, self.substituted(&values))
    }
}
