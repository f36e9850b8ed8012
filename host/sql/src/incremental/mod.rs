//! What a change to some tables does to the rows of a query.
//!
//! A change is rows with weights: +1 for a row that came, and -1 for one that went. Only the tables' present rows are
//! ever searched. What a table held before is what it holds now, without its change.
//!
//! The work goes in steps, each of which holds its rows. So the next step knows its keys, and reads few pages.

mod change;
mod cost;
mod edit;
mod evaluator;
mod head;
mod inner_join;
mod keys;
mod latest;
mod narrow;
mod obstacle;
mod outer_join;
mod outline;
mod prune;
mod rules;
mod scans;
mod steady;
mod totals;

use arrow::datatypes::Field;
use serac_spark::plan::Operator;
use serac_spark::{Column, Expr, Plan, Relation};

pub(crate) use self::change::{TableChange, nothing_of};
pub(crate) use self::cost::{Estimate, Extent};
pub(crate) use self::edit::{Edit, StoredRows};
pub(crate) use self::evaluator::Evaluator;
use self::head::Head;
use self::latest::Latest;
pub(crate) use self::scans::{ByTable, table_key, table_rows};
use self::totals::Totals;

/// It is in every view's fingerprint. Raise it when the rows that a view stores for a query come to differ.
pub(crate) const RULES_VERSION: u32 = 1;

/// A query, and the way in which its stored rows are kept up to date.
pub(crate) struct Maintained {
    /// All its rows: the query's columns, and then the totals that are stored with them.
    pub rows: Plan,
    width: usize,
    method: Method,
    /// Where there is an obstacle, the rows can only be computed whole.
    pub obstacle: Option<String>,
    /// Whether the query gives other rows each time.
    pub is_volatile: bool,
}

enum Method {
    /// The query's own change says which rows to remove and to add.
    Rows,
    /// The rows show the keys of the query's last groups or partitions, so those that changed can be replaced.
    ByKey(Box<ByKey>),
}

struct ByKey {
    head: Head,
    /// An aggregate or a window.
    base: Plan,
    /// Its keys, each with its number among the stored columns.
    keys: Vec<(Column, usize)>,
    shortcut: Shortcut,
}

/// How a key's new rows may follow from its stored ones.
enum Shortcut {
    None,
    Totals(Totals),
    Latest(Latest),
}

fn exprs(columns: &[Column]) -> Vec<Expr> {
    columns.iter().map(Column::expr).collect()
}

impl Maintained {
    pub fn new(query: &Relation, may_follow_changes: bool) -> Self {
        let whole = query.plan.renamed(&query.columns());
        let width = whole.columns().len();
        let pruned = prune::pruned(&whole.optimized());
        let is_volatile = obstacle::random_value(&pruned).is_some();
        let obstacle = obstacle::find(&pruned);
        if obstacle.is_some() || !may_follow_changes {
            return Self { rows: pruned, width, method: Method::Rows, obstacle, is_volatile };
        }
        let (head, base) = Head::of(&pruned);
        let (rows, method) = match ByKey::of(&head, &base) {
            Some(by_key) => (by_key.rows_over(&by_key.base), Method::ByKey(by_key.into())),
            None => (head.over(steady::steadied(&base), &[]), Method::Rows),
        };
        Self { rows, width, method, obstacle, is_volatile }
    }

    pub fn totals(&self) -> Vec<Field> {
        self.rows.columns()[self.width..].iter().map(|total| total.data_type().field(total.name())).collect()
    }

    /// The numbers of the columns that the query reads of each table.
    pub fn used_columns(&self) -> ByTable<Vec<usize>> {
        scans::used_columns(&self.rows)
    }
}

impl ByKey {
    fn of(head: &Head, base: &Plan) -> Option<Self> {
        let keys: Vec<_> = match base.operator() {
            Operator::Aggregate { keys, .. } => base.own_columns()[..keys.len()].into(),
            Operator::Window { partition, .. } => {
                partition.iter().map(|key| key.as_column().cloned()).collect::<Option<_>>()?
            }
            _ => return None,
        };
        let keys = keys.into_iter().map(|key| Some((key.clone(), head.place_of(&key)?))).collect::<Option<_>>()?;
        let mut base = steady::steadied_below(base);
        let mut shortcut = Latest::of(head, &base).map_or(Shortcut::None, Shortcut::Latest);
        if let Some(totals) = Totals::of(&base) {
            base = totals.over(steady::input_of(&base));
            shortcut = Shortcut::Totals(totals);
        }
        Some(Self { head: head.clone(), base, keys, shortcut })
    }

    /// The stored rows for these rows of its base.
    fn rows_over(&self, base: &Plan) -> Plan {
        match &self.shortcut {
            Shortcut::Totals(totals) => self.head.over(totals.with_results(base), &totals.columns()),
            _ => self.head.over(base.clone(), &[]),
        }
    }
}
