//! Plans: trees of relational operators over columns that are known by their identity.

mod build;
mod decorrelate;
mod domain;
mod joins;
mod push_down;
mod share;
mod trace;
mod window;

use std::any::Any;
use std::collections::{BTreeSet, HashSet};
use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::physical_plan::ExecutionPlan;
use futures::future::BoxFuture;

pub use self::build::kept;
pub use self::window::{Bound, WindowCall, WindowFunction};
use crate::Result;
use crate::aggregates::{Aggregate, Order};
use crate::expr::{Column, Expr, Restriction};

/// Rows that a plan can read.
pub trait Table: Any + Debug + Send + Sync {
    /// Each field is as [`crate::Type::field`] gives it.
    fn schema(&self) -> SchemaRef;

    /// The columns with these numbers, in at most so many streams.
    fn scan(&self, columns: &[usize], restriction: &Restriction, streams: usize) -> Result<Arc<dyn ExecutionPlan>>;

    /// About how many it has, if that is known without reading.
    fn rows(&self) -> Option<u64> {
        None
    }

    fn needs_preparing(&self) -> bool {
        false
    }

    /// Reads what a scan with this restriction must know beforehand.
    fn prepare(&self, _: Restriction) -> BoxFuture<'_, Result<()>> {
        Box::pin(std::future::ready(Ok(())))
    }
}

/// Clones share their parts.
#[derive(Clone, Debug)]
pub struct Plan(Arc<Node>);

#[derive(Debug)]
struct Node {
    operator: Operator,
    inputs: Vec<Plan>,
    /// The columns that the operator makes.
    own: Vec<Column>,
    columns: Vec<Column>,
    known: HashSet<Column, ahash::RandomState>,
    /// The columns of enclosing queries that it reads.
    outer: BTreeSet<Column>,
    /// A shared part counts as one.
    size: usize,
    is_repeatable: bool,
}

#[derive(Clone, Debug)]
pub enum Operator {
    /// The conditions only let it skip rows.
    Scan {
        table: Arc<dyn Table>,
        conditions: Vec<Expr>,
    },
    Values(RecordBatch),
    Range {
        start: i64,
        end: i64,
        step: i64,
    },
    Project(Vec<Expr>),
    Filter(Expr),
    Join {
        kind: JoinKind,
        condition: Expr,
    },
    /// Its columns are the keys, and then the calls.
    Aggregate {
        keys: Vec<Expr>,
        calls: Vec<Aggregate>,
    },
    Window {
        partition: Vec<Expr>,
        order: Vec<SortKey>,
        /// The order among rows that tie. They still count as peers.
        ties: Vec<SortKey>,
        calls: Vec<WindowCall>,
    },
    Generate(Generator),
    Sort(Vec<SortKey>),
    Limit {
        skip: usize,
        fetch: Option<usize>,
    },
    /// Its inputs' columns go by position.
    Union,
    /// Its input may stand in several places, and gives the same rows in each.
    Shared,
    /// Its first input, and then its second again and again, until that gives no row.
    Recursion {
        marker: Column,
        max_levels: usize,
    },
    /// What the recursion with this marker gave last.
    Previous {
        marker: Column,
    },
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
    /// Each left row, with whether it has a match.
    Mark,
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct SortKey {
    pub value: Expr,
    pub descending: bool,
    pub nulls_first: bool,
}

/// A row for each element of an array.
#[derive(Clone, Debug)]
pub struct Generator {
    pub array: Expr,
    /// Whether the first column is the element's index.
    pub has_position: bool,
    /// Whether each member of an element is a column.
    pub spreads: bool,
    /// Whether an array with no elements gives a row of NULLs.
    pub is_outer: bool,
}

impl SortKey {
    pub fn ascending(value: Expr) -> Self {
        Self { value, descending: false, nulls_first: true }
    }

    pub fn descending(value: Expr) -> Self {
        Self { value, descending: true, nulls_first: false }
    }

    pub fn mapped(&self, change: &mut dyn FnMut(&Expr) -> Expr) -> Self {
        Self { value: change(&self.value), ..*self }
    }
}

impl Operator {
    pub fn mapped(&self, change: &mut dyn FnMut(&Expr) -> Expr) -> Self {
        match self {
            Self::Project(values) => Self::Project(values.iter().map(change).collect()),
            Self::Filter(condition) => Self::Filter(change(condition)),
            Self::Join { kind, condition } => Self::Join { kind: *kind, condition: change(condition) },
            Self::Aggregate { keys, calls } => Self::Aggregate {
                keys: keys.iter().map(&mut *change).collect(),
                calls: calls.iter().map(|call| call.mapped(change)).collect(),
            },
            Self::Window { partition, order, ties, calls } => Self::Window {
                partition: partition.iter().map(&mut *change).collect(),
                order: order.iter().map(|key| key.mapped(change)).collect(),
                ties: ties.iter().map(|key| key.mapped(change)).collect(),
                calls: calls.iter().map(|call| call.mapped(change)).collect(),
            },
            Self::Generate(generator) => Self::Generate(Generator { array: change(&generator.array), ..*generator }),
            Self::Sort(keys) => Self::Sort(keys.iter().map(|key| key.mapped(change)).collect()),
            other => other.clone(),
        }
    }

    pub fn expressions(&self) -> Vec<Expr> {
        let mut all = Vec::new();
        self.mapped(&mut |expr| {
            all.push(expr.clone());
            expr.clone()
        });
        all
    }

    /// Whether its rows depend on the order in which its input's arrive.
    pub fn depends_on_order(&self) -> bool {
        match self {
            Self::Limit { .. } => true,
            Self::Aggregate { calls, .. } => calls.iter().any(|call| call.fold.order != Order::NotAtAll),
            Self::Window { calls, .. } => calls.iter().any(WindowCall::depends_on_order),
            _ => false,
        }
    }
}

impl Plan {
    pub fn new(operator: Operator, inputs: Vec<Self>, own: Vec<Column>) -> Self {
        let passed = match &operator {
            Operator::Project(_) | Operator::Aggregate { .. } | Operator::Union | Operator::Recursion { .. } => &[],
            Operator::Join { kind: JoinKind::Semi | JoinKind::Anti | JoinKind::Mark, .. } => &inputs[..1],
            _ => &inputs[..],
        };
        let columns: Vec<_> = passed.iter().flat_map(Self::columns).chain(&own).cloned().collect();
        let expressions = operator.expressions();
        let read =
            expressions.iter().flat_map(Expr::columns).filter(|column| !inputs.iter().any(|input| input.has(column)));
        let mut outer: BTreeSet<_> = inputs.iter().flat_map(Self::outer).chain(read).cloned().collect();
        match &operator {
            Operator::Previous { marker } => _ = outer.insert(marker.clone()),
            Operator::Recursion { marker, .. } => _ = outer.remove(marker),
            _ => {}
        }
        let below = inputs.iter().filter(|_| !matches!(operator, Operator::Shared));
        Self(Arc::new(Node {
            size: below.clone().fold(1, |size, input| input.size().saturating_add(size)),
            is_repeatable: !operator.depends_on_order()
                && !expressions.iter().any(Expr::is_volatile)
                && below.clone().all(Self::is_repeatable),
            known: columns.iter().cloned().collect(),
            operator,
            inputs,
            own,
            columns,
            outer,
        }))
    }

    pub fn operator(&self) -> &Operator {
        &self.0.operator
    }

    pub fn inputs(&self) -> &[Self] {
        &self.0.inputs
    }

    pub fn own_columns(&self) -> &[Column] {
        &self.0.own
    }

    pub fn columns(&self) -> &[Column] {
        &self.0.columns
    }

    pub fn has(&self, column: &Column) -> bool {
        self.0.known.contains(column)
    }

    pub fn has_all_of(&self, expr: &Expr) -> bool {
        expr.columns().iter().all(|column| self.has(column))
    }

    pub fn outer(&self) -> &BTreeSet<Column> {
        &self.0.outer
    }

    pub fn size(&self) -> usize {
        self.0.size
    }

    /// Whether it is sure to give the same rows if it is computed twice.
    pub fn is_repeatable(&self) -> bool {
        self.0.is_repeatable
    }

    /// The same for all clones, and for no other plan that is alive.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }

    pub fn with_inputs(&self, inputs: Vec<Self>) -> Self {
        Self::new(self.operator().clone(), inputs, self.own_columns().into())
    }

    /// Shows each node to `visit`, and a shared part only once.
    pub fn for_each_node(&self, visit: &mut dyn FnMut(&Self)) {
        let mut seen = HashSet::new();
        let mut waiting = vec![self];
        while let Some(node) = waiting.pop() {
            visit(node);
            if !matches!(node.operator(), Operator::Shared) || seen.insert(node.identity()) {
                waiting.extend(node.inputs());
            }
        }
    }

    /// The node that decides how many rows there are, below those that give one for one at most.
    fn below(&self, passes: fn(&Operator) -> bool) -> &Self {
        let mut node = self;
        while passes(node.operator()) {
            node = &node.inputs()[0];
        }
        node
    }

    pub fn is_sorted(&self) -> bool {
        use Operator::*;
        let keeps_order =
            |operator: &Operator| matches!(operator, Project(_) | Filter(_) | Limit { .. } | Generate(_) | Shared);
        matches!(self.below(keeps_order).operator(), Sort(_))
    }

    pub fn has_at_most_one_row(&self) -> bool {
        use Operator::*;
        match self
            .below(|operator| matches!(operator, Project(_) | Filter(_) | Sort(_) | Window { .. } | Shared))
            .operator()
        {
            Values(rows) => rows.num_rows() <= 1,
            Aggregate { keys, .. } => keys.is_empty(),
            Limit { fetch, .. } => fetch.is_some_and(|rows| rows <= 1),
            _ => false,
        }
    }
}
