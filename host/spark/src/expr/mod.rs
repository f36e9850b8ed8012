//! Expressions whose names and types are settled. Serac evaluates them itself, so each part is computed once, and only
//! for the rows that reach it.

mod build;
mod column;
mod digest;
mod evaluate;
mod function;
mod guard;
mod keys;
mod restriction;
mod rows;
mod show;

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use arrow::array::ArrayRef;
use recursive::recursive;

pub use self::column::Column;
pub use self::digest::digest;
pub use self::function::{Datum, Function, Nulls};
pub use self::guard::Report;
pub use self::keys::{exact_key, normalised};
pub use self::restriction::{Later, RangeTest, Restriction};
pub use self::rows::{Rows, first_failure, shown_row, with_row};
use crate::cast::Cast;
use crate::types::Type;
use crate::value::Value;

/// Clones share their parts.
#[derive(Clone)]
pub struct Expr(Arc<Node>);

struct Node {
    kind: Kind,
    children: Vec<Expr>,
    data_type: Type,
    /// Those that it reads and does not bind itself, in order.
    columns: Arc<[Column]>,
    hash: u64,
    size: usize,
    is_volatile: bool,
    can_fail: bool,
    constant: OnceLock<ArrayRef>,
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub enum Kind {
    Column(Column),
    Literal(Value<'static>),
    Cast(Cast),
    Compare(Comparison),
    And,
    Or,
    Not,
    IsNull,
    /// Whether its child is one of these constants.
    In(Arc<Constants>),
    /// Each condition and its result, and then the result where none holds.
    Case,
    Coalesce,
    /// Its second child, in which the column stands for its first.
    Let(Column),
    /// Its child, as a function of these columns.
    Lambda(Vec<Column>),
    Call(Function),
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Comparison {
    Equal,
    /// Equal, or both NULL.
    Same,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    /// For the operands in the other order.
    pub fn swapped(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            symmetric => symmetric,
        }
    }
}

#[derive(Debug, Eq, PartialEq)]
pub struct Constants(pub HashSet<Value<'static>, ahash::RandomState>);

impl Hash for Constants {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.len().hash(state);
    }
}

impl Expr {
    pub fn new(kind: Kind, children: Vec<Self>, data_type: Type) -> Self {
        let mut hasher = DefaultHasher::new();
        (&kind, &children).hash(&mut hasher);
        let is_risky = match &kind {
            Kind::Cast(cast) => !cast.is_try && !crate::cast::loses_nothing(children[0].data_type(), &data_type),
            Kind::Call(function) => function.can_fail,
            _ => false,
        };
        let is_random = matches!(&kind, Kind::Call(function) if function.is_volatile);
        Self(Arc::new(Node {
            columns: free_columns(&kind, &children),
            hash: hasher.finish(),
            size: children.iter().fold(1, |size, child| child.size().saturating_add(size)),
            is_volatile: is_random || children.iter().any(Self::is_volatile),
            can_fail: is_risky || children.iter().any(Self::can_fail),
            constant: OnceLock::new(),
            kind,
            children,
            data_type,
        }))
    }

    pub fn kind(&self) -> &Kind {
        &self.0.kind
    }

    pub fn children(&self) -> &[Self] {
        &self.0.children
    }

    pub fn data_type(&self) -> &Type {
        &self.0.data_type
    }

    pub fn columns(&self) -> &[Column] {
        &self.0.columns
    }

    /// How many nodes it has.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// Whether it may give another value for the same row.
    pub fn is_volatile(&self) -> bool {
        self.0.is_volatile
    }

    pub fn can_fail(&self) -> bool {
        self.0.can_fail
    }

    pub fn is_constant(&self) -> bool {
        self.columns().is_empty() && !self.is_volatile() && !matches!(self.kind(), Kind::Lambda(_))
    }

    pub fn as_column(&self) -> Option<&Column> {
        if let Kind::Column(column) = self.kind() { Some(column) } else { None }
    }

    pub fn as_literal(&self) -> Option<&Value<'static>> {
        if let Kind::Literal(value) = self.kind() { Some(value) } else { None }
    }

    pub fn function_name(&self) -> Option<&'static str> {
        if let Kind::Call(function) = self.kind() { Some(function.name) } else { None }
    }

    /// The terms of an `AND`, or else itself.
    pub fn conjuncts(&self) -> Vec<Self> {
        match self.kind() {
            Kind::And => self.children().to_vec(),
            Kind::Literal(value) if value.is_true() => Vec::new(),
            _ => vec![self.clone()],
        }
    }

    /// The two sides of `a = b`, `a <=> b` or `a = b OR (a IS NULL AND b IS NULL)`, and whether NULLs are equal.
    /// The last is `a <=> b` only where NULL counts as false.
    pub fn as_equality(&self) -> Option<(&Self, &Self, bool)> {
        match (self.kind(), self.children()) {
            (Kind::Compare(Comparison::Equal), [left, right]) => Some((left, right, false)),
            (Kind::Compare(Comparison::Same), [left, right]) => Some((left, right, true)),
            (Kind::Or, [first, second]) => first.or_both_null(second).or_else(|| second.or_both_null(first)),
            _ => None,
        }
    }

    fn or_both_null(&self, otherwise: &Self) -> Option<(&Self, &Self, bool)> {
        let (Kind::Compare(Comparison::Equal), [left, right]) = (self.kind(), self.children()) else { return None };
        let tests = otherwise.conjuncts();
        let is_tested = |side: &Self| tests.contains(&side.is_null()) || tests.contains(&side.unwidened().is_null());
        (tests.len() == 2 && is_tested(left) && is_tested(right) && left != right).then_some((left, right, true))
    }

    /// Without a cast that loses nothing.
    pub fn unwidened(&self) -> &Self {
        match (self.kind(), self.children()) {
            (Kind::Cast(_), [inner]) if crate::cast::loses_nothing(inner.data_type(), self.data_type()) => inner,
            _ => self,
        }
    }

    /// Replaces the largest parts for which `replacement` has something.
    #[recursive]
    pub fn replaced(&self, replacement: &mut dyn FnMut(&Self) -> Option<Self>) -> Self {
        if let Some(other) = replacement(self) {
            return other;
        }
        let children: Vec<_> = self.children().iter().map(|child| child.replaced(replacement)).collect();
        if children.iter().zip(self.children()).all(|(new, old)| Arc::ptr_eq(&new.0, &old.0)) {
            return self.clone();
        }
        Self::new(self.kind().clone(), children, self.data_type().clone())
    }

    pub fn substituted(&self, values: &HashMap<Column, Self>) -> Self {
        self.replaced(&mut |part| match part.as_column() {
            _ if !part.columns().iter().any(|column| values.contains_key(column)) => Some(part.clone()),
            column => values.get(column?).cloned(),
        })
    }

    #[recursive]
    pub fn for_each_part(&self, visit: &mut dyn FnMut(&Self)) {
        visit(self);
        self.children().iter().for_each(|child| child.for_each_part(visit));
    }
}

fn free_columns(kind: &Kind, children: &[Expr]) -> Arc<[Column]> {
    let bound = match (kind, children) {
        (Kind::Column(column), _) => return [column.clone()].into(),
        (Kind::Let(column), _) => std::slice::from_ref(column),
        (Kind::Lambda(columns), _) => columns,
        (_, [only]) => return only.0.columns.clone(),
        _ => &[],
    };
    let read = children.iter().flat_map(Expr::columns);
    let mut columns: Vec<_> = read.filter(|column| !bound.contains(column)).cloned().collect();
    columns.sort();
    columns.dedup();
    columns.into()
}

/// Two that are equal give the same value for the same row.
impl PartialEq for Expr {
    #[recursive]
    fn eq(&self, other: &Self) -> bool {
        let sign = |expr: &Self| expr.as_literal().map(|value| value.float().is_sign_negative());
        Arc::ptr_eq(&self.0, &other.0)
            || (self.0.hash == other.0.hash
                && !self.is_volatile()
                && (self.kind(), self.data_type(), sign(self)) == (other.kind(), other.data_type(), sign(other))
                && self.children() == other.children())
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}
