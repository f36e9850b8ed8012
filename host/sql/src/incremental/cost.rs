//! Whether following a change costs less than computing all rows anew. Costs are in about a nanosecond of two cores.

use std::collections::HashMap;

use serac_spark::plan::{JoinKind, Operator};
use serac_spark::{Column, Error, Plan, Result, Type};

use super::scans::{ByTable, table_key, table_rows};
use super::steady::input_of;
use super::{Maintained, Method, Shortcut};

/// Of a value of a fixed size. Others count for several.
const READ: f64 = 3.0;
const JOIN: f64 = 3.0;
const GROUP: f64 = 4.0;
const SORT: f64 = 25.0;
const WRITE: f64 = 15.0;
/// Of a value that a step holds, with the adding up and the search for keys that go with that.
const HOLD: f64 = 25.0;
/// Of a changed value, which is picked from its page and given a sign.
const FEED: f64 = 12.0;
const LARGE_VALUE: f64 = 3.0;

/// The shares of its rows that a step is taken to keep, and so the size of a group.
const FILTERED: f64 = 0.3;
const GROUPED: f64 = 0.25;

/// Below these, the choice makes no difference to the time, and a small change is kinder to the view's readers.
const FREE_READING: f64 = 5e6;
const FREE_WORK: f64 = 2e5;

/// Near a tie, the full refresh is the safer one: its cost is known better.
const WORTHWHILE_SHARE: f64 = 0.85;

/// How much of a table has changed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extent {
    pub rows: u64,
    /// In the pages that hold the changed rows.
    pub rows_in_pages: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    full: f64,
    incremental: f64,
}

#[derive(Clone, Copy, Default)]
struct Costs {
    rows: f64,
    changed: f64,
    /// The share of its tables' pages that the change is spread over. Its matches are taken to be spread no less.
    spread: f64,
    /// Of reading all that is under the step, and of all other work for its rows.
    full_reading: f64,
    full_work: f64,
    /// The same for its change.
    reading: f64,
    work: f64,
}

struct Model<'a> {
    extents: &'a ByTable<Extent>,
    used: ByTable<Vec<usize>>,
    known: HashMap<usize, Costs>,
}

fn width<'a>(columns: impl IntoIterator<Item = &'a Column>) -> f64 {
    let is_large = |own: &Type| own.is_nested() || matches!(own, Type::String | Type::Binary);
    columns.into_iter().map(|column| if is_large(column.data_type()) { LARGE_VALUE } else { 1.0 }).sum::<f64>().max(1.0)
}

impl Maintained {
    pub fn estimate(&self, extents: &ByTable<Extent>, stored_rows: u64) -> Estimate {
        let mut model = Model { extents, used: self.used_columns(), known: HashMap::new() };
        let whole = model.costs(&self.rows);
        let stored_rows = stored_rows as f64;
        let stored_width = width(self.rows.columns());
        let mut own = whole;
        if let Method::ByKey(by_key) = &self.method {
            let input = input_of(&by_key.base);
            let below = model.costs(input);
            let per_row = match by_key.shortcut {
                Shortcut::Totals(_) if !by_key.head.has_filter() => GROUP * width(by_key.base.columns()),
                Shortcut::Latest(_) => 2.0 * HOLD * width(input.columns()),
                _ => HOLD * width(input.columns()) / GROUPED,
            };
            own = Costs { work: below.work + below.changed * per_row, ..below };
        }
        let reading = own.reading + own.spread * stored_rows * stored_width * READ;
        let replacing = own.changed.min(2.0 * stored_rows) * stored_width * (2.0 * HOLD + WRITE);
        Estimate {
            full: (whole.full_reading + whole.full_work + stored_rows * stored_width * WRITE).max(FREE_WORK),
            incremental: (reading - FREE_READING).max(0.0) + own.work + replacing,
        }
    }
}

impl Estimate {
    /// Of the cost of a full refresh.
    pub fn share(self) -> f64 {
        self.incremental / self.full
    }

    pub fn is_worthwhile(self) -> bool {
        self.share() < WORTHWHILE_SHARE
    }
}

impl Model<'_> {
    #[recursive::recursive]
    fn costs(&mut self, plan: &Plan) -> Costs {
        if let Some(known) = self.known.get(&plan.identity()) {
            return *known;
        }
        let inputs: Vec<_> = plan.inputs().iter().map(|input| self.costs(input)).collect();
        let below = inputs.iter().fold(Costs::default(), Costs::beside);
        let costs = match plan.operator() {
            Operator::Scan { table, .. } => {
                let rows = table_rows(table) as f64;
                let used = self.used.get(&table_key(table)).into_iter().flatten();
                let width = width(used.map(|number| &plan.columns()[*number]));
                let extent = self.extents.get(&table_key(table)).copied().unwrap_or_default();
                let in_pages = extent.rows_in_pages.max(extent.rows) as f64;
                Costs {
                    rows,
                    changed: extent.rows as f64,
                    spread: (in_pages / rows.max(1.0)).min(1.0),
                    full_reading: rows * width * READ,
                    reading: in_pages * width * READ,
                    work: extent.rows as f64 * width * FEED,
                    ..below
                }
            }
            Operator::Filter(_) => below.keeping(FILTERED),
            Operator::Join { kind, .. } => join(plan, *kind, inputs[0], inputs[1]),
            Operator::Aggregate { keys, calls } => {
                let per_row = GROUP * (2 * keys.len() + calls.len()) as f64;
                let touched = if keys.is_empty() && below.changed > 0.0 { 1.0 } else { below.share() / GROUPED };
                below.regrouping(plan, per_row, touched).keeping(GROUPED)
            }
            Operator::Window { .. } => below.regrouping(plan, SORT * width(plan.columns()), below.share() / GROUPED),
            Operator::Sort(_) => {
                Costs { full_work: below.full_work + below.rows * SORT * width(plan.columns()), ..below }
            }
            _ => below,
        };
        self.known.insert(plan.identity(), costs);
        costs
    }
}

impl Costs {
    fn beside(self, other: &Self) -> Self {
        Self {
            rows: self.rows + other.rows,
            changed: self.changed + other.changed,
            spread: self.spread.max(other.spread),
            full_reading: self.full_reading + other.full_reading,
            full_work: self.full_work + other.full_work,
            reading: self.reading + other.reading,
            work: self.work + other.work,
        }
    }

    /// Of its rows that changed.
    fn share(self) -> f64 {
        self.changed / self.rows.max(1.0)
    }

    fn keeping(self, share: f64) -> Self {
        Self { rows: self.rows * share, changed: self.changed * share, ..self }
    }

    /// `touched` is the share of the rows that are in a group which changed.
    fn regrouping(self, plan: &Plan, per_row: f64, touched: f64) -> Self {
        let again = self.rows * touched.min(1.0);
        Self {
            changed: 2.0 * again,
            full_work: self.full_work + self.rows * per_row,
            reading: self.reading + self.spread.max(touched).min(1.0) * self.full_reading,
            work: self.work + again * (HOLD * width(plan.inputs()[0].columns()) + 2.0 * per_row),
            ..self
        }
    }
}

fn join(plan: &Plan, kind: JoinKind, left: Costs, right: Costs) -> Costs {
    let both = left.beside(&right);
    let rows = if matches!(kind, JoinKind::Semi | JoinKind::Anti | JoinKind::Mark) {
        left.rows
    } else {
        left.rows.max(right.rows)
    };
    let changed = rows * (left.share() + right.share());
    // An outer join also looks for the other matches of each row that the change matches.
    let others = if kind == JoinKind::Inner { 0.0 } else { right.spread * right.full_reading };
    let held = if kind == JoinKind::Inner { changed } else { changed + right.changed / GROUPED };
    Costs {
        rows,
        changed,
        full_work: both.full_work + (both.rows + left.rows.min(right.rows)) * JOIN * width(plan.columns()),
        reading: both.reading + left.spread * right.full_reading + right.spread * left.full_reading + others,
        work: both.work + held * HOLD * width(plan.columns()),
        ..both
    }
}

/// What a refresh may still spend before a full one is the better choice after all.
pub(super) struct Budget {
    full: f64,
    left: f64,
}

impl Budget {
    /// With no estimate, it has no end.
    pub fn new(estimate: Option<Estimate>) -> Self {
        match estimate {
            Some(Estimate { full, incremental }) => {
                Self { full, left: (full / 2.0).max(2.0 * incremental) + FREE_READING }
            }
            None => Self { full: 0.0, left: f64::INFINITY },
        }
    }

    pub fn hold(&mut self, rows: usize, columns: &[Column]) -> Result<()> {
        self.spend(rows as f64 * width(columns) * HOLD / 2.0, "the change reaches more rows than it seemed to")
    }

    /// For computing this share of the query's rows again.
    pub fn recompute(&mut self, share: f64) -> Result<()> {
        self.spend(2.0 * share * self.full, "the change touches a large part of the view's groups")
    }

    fn spend(&mut self, cost: f64, reason: &str) -> Result<()> {
        self.left -= cost;
        if self.left < 0.0 { Err(Error::limit("refresh_cost", reason)) } else { Ok(()) }
    }
}
