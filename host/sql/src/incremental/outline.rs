//! How each step of a query follows a change, in words.

use std::collections::HashSet;

use serac_spark::plan::{JoinKind, Operator};
use serac_spark::{Expr, Plan};

use super::prune::is_inner_join;
use super::rules::grouping_values;
use super::scans::{ByTable, table_key};
use super::steady::input_of;
use super::{Maintained, Method, Shortcut};

struct Outline<'a> {
    tables: &'a ByTable<String>,
    shown: HashSet<usize>,
    lines: Vec<String>,
}

fn listed(values: &[Expr]) -> String {
    format!("({})", values.iter().map(Expr::abridged).collect::<Vec<_>>().join(", "))
}

impl Maintained {
    /// `tables` has their names.
    pub fn outline(&self, tables: &ByTable<String>) -> Vec<String> {
        let (first, below) = match &self.method {
            Method::Rows => ("Remove and add the rows that changed".into(), &self.rows),
            Method::ByKey(by_key) => {
                let keys = listed(&grouping_values(&by_key.base));
                let first = match &by_key.shortcut {
                    Shortcut::None => format!("Compute the touched keys {keys} again, and replace their rows"),
                    Shortcut::Latest(_) => format!("Compare the changed rows with the stored row of their key {keys}"),
                    Shortcut::Totals(totals) if totals.has_extremes() || by_key.head.has_filter() => {
                        format!(
                            "Add to the totals of the touched groups {keys}, or where that fails compute them again"
                        )
                    }
                    Shortcut::Totals(_) => format!("Add to the totals of the touched groups {keys}"),
                };
                (first, input_of(&by_key.base))
            }
        };
        let mut outline = Outline { tables, shown: HashSet::new(), lines: vec![first] };
        outline.add(below, 1, false);
        outline.lines
    }
}

impl Outline<'_> {
    #[recursive::recursive]
    fn add(&mut self, plan: &Plan, depth: usize, is_in_inner_join: bool) {
        let line = match plan.operator() {
            Operator::Scan { table, .. } => self.tables.get(&table_key(table)).map(|name| format!("Changes of {name}")),
            Operator::Filter(condition) => Some(format!("Filter: {}", condition.abridged())),
            Operator::Union => Some("Union of the changes".into()),
            Operator::Join { kind: JoinKind::Inner, .. } => {
                (!is_in_inner_join).then(|| "Inner join: look up each side's change in the other sides".into())
            }
            Operator::Join { kind, condition } => {
                Some(format!("{kind:?} join on {}: join the rows that a change matches again", condition.abridged()))
            }
            Operator::Aggregate { .. } | Operator::Window { .. } => Some(format!(
                "Compute the touched keys {} as they were and as they are",
                listed(&grouping_values(plan))
            )),
            Operator::Shared if !self.shown.insert(plan.identity()) => {
                return self.lines.push(format!("{}The same change as above", "  ".repeat(depth)));
            }
            _ => None,
        };
        let below = depth + usize::from(line.is_some());
        self.lines.extend(line.map(|line| format!("{}{line}", "  ".repeat(depth))));
        plan.inputs().iter().for_each(|input| self.add(input, below, is_inner_join(plan)));
    }
}
