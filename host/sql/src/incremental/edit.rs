//! The stored rows to remove, and the rows to add.

use serac_spark::expr::{Comparison, exact_key};
use serac_spark::plan::{JoinKind, SortKey, WindowCall, WindowFunction, kept};
use serac_spark::{Column, Expr, Plan, Result, Type, Zone};

use super::change::{Change, Holding, nothing_of};
use super::evaluator::{Evaluator, mismatch, negative};
use super::keys::Keys;
use super::rules::grouping_values;
use super::steady::input_of;
use super::{ByKey, Maintained, Method, Shortcut, exprs};

pub(crate) struct StoredRows {
    /// With the columns of [`Maintained::rows`], by position, and then each row's file and position.
    pub rows: Plan,
    pub count: u64,
}

#[derive(Default)]
pub(crate) struct Edit {
    /// The file and the position of each.
    pub removed: Option<Plan>,
    pub added: Option<Plan>,
}

/// The new rows of the keys that a change touches, as far as a shortcut gives them.
struct Touched {
    /// Those that the keys had.
    stored: Holding,
    /// Of the base.
    known: Option<Plan>,
    /// The keys for which the query must be computed.
    unknown: Option<Keys>,
    keys: usize,
}

impl Evaluator {
    pub async fn edit(mut self, query: &Maintained, stored: &StoredRows) -> Result<Edit> {
        let columns = query.rows.columns();
        let (difference, candidates) = match &query.method {
            Method::Rows => (self.net_change(&query.rows).await?, None),
            Method::ByKey(by_key) => {
                let Some(touched) = self.touched(by_key, stored).await? else { return Ok(Edit::default()) };
                let new = self.new_rows(by_key, &touched, stored).await?;
                let old = touched.stored.plan();
                let difference = Change::between(old.in_columns(columns), new.unwrap_or(nothing_of(&query.rows)));
                (self.net(Some(difference)).await?, Some(old))
            }
        };
        let Some(difference) = difference else { return Ok(Edit::default()) };
        let added = difference.net.as_ref().map(|holding| holding.repeated_by(&difference.weight));
        let added = added.map(|rows| rows.project(columns.iter().map(kept)));
        Ok(Edit { added, removed: self.removed(&difference, columns, candidates, stored).await? })
    }

    async fn touched(&mut self, by_key: &ByKey, stored: &StoredRows) -> Result<Option<Touched>> {
        let ByKey { head, base, shortcut, .. } = by_key;
        let own_keys: Vec<_> = by_key.keys.iter().map(|(key, _)| key.expr()).collect();
        let stored_keys: Vec<_> = by_key.keys.iter().map(|(_, place)| stored.rows.columns()[*place].expr()).collect();
        let change = self.change(input_of(base)).await?;
        // Totals take a row that went and came back in their stride, unless that makes them look up its group.
        let change = match shortcut {
            Shortcut::Totals(_) if !head.has_filter() => self.real(change).await?,
            _ => self.net(change).await?,
        };
        let Some(change) = change else { return Ok(None) };
        let (changed, values) = match shortcut {
            Shortcut::Totals(totals) => (self.hold(&totals.of_change(&change)).await?.plan(), own_keys.clone()),
            _ => (change.rows.clone(), grouping_values(base)),
        };
        let Some(keys) = self.keys(&changed, stored_keys.iter().cloned().zip(values).collect()).await? else {
            return Ok(None);
        };
        let old = self.with_keys(&stored.rows, &keys).await?;
        let old = self.hold(&old).await?;
        let count = keys.rows.held.len();

        let (candidates, is_right, has_rows) = match shortcut {
            Shortcut::None => {
                let pairs = own_keys.into_iter().zip(keys.pairs.into_iter().map(|(_, key)| key)).collect();
                let unknown = Some(Keys { pairs, rows: keys.rows });
                return Ok(Some(Touched { stored: old, known: None, unknown, keys: count }));
            }
            Shortcut::Totals(totals) => {
                let parts = &old.columns[..old.columns.len() - 2];
                let parts = &parts[parts.len() - totals.columns().len()..];
                let of_stored = (old.plan(), [stored_keys, exprs(parts)].concat());
                let (groups, is_right) = totals.merged(&changed, of_stored, !head.has_filter());
                (groups, is_right, totals.has_rows())
            }
            Shortcut::Latest(latest) => {
                let (winners, is_right) = latest.winners(base, &change, &old.plan());
                (winners, is_right, Expr::boolean(true))
            }
        };
        let candidates = self.hold(&candidates).await?.plan();
        let doubtful = candidates.filter([is_right.negated()]);
        let unknown = self.keys(&doubtful, own_keys.iter().cloned().zip(own_keys.clone()).collect()).await?;
        Ok(Some(Touched { stored: old, known: Some(candidates.filter([is_right, has_rows])), unknown, keys: count }))
    }

    async fn new_rows(&mut self, by_key: &ByKey, touched: &Touched, stored: &StoredRows) -> Result<Option<Plan>> {
        let mut parts: Vec<_> = touched.known.iter().map(|base| by_key.rows_over(base)).collect();
        if let Some(keys) = &touched.unknown {
            let share_of_touched = keys.rows.held.len() as f64 / touched.keys as f64;
            self.budget.recompute(share_of_touched * touched.stored.held.len() as f64 / stored.count.max(1) as f64)?;
            parts.push(by_key.rows_over(&self.narrow(&by_key.base, keys).await?));
        }
        let columns = parts.first().map(|first| first.columns().to_vec());
        Ok(columns.map(|columns| Plan::union(parts.into_iter().map(|rows| (rows, exprs(&columns))), columns.clone())))
    }

    /// The addresses of as many stored copies of each row as its weight says.
    async fn removed(
        &mut self,
        difference: &Change,
        columns: &[Column],
        candidates: Option<Plan>,
        stored: &StoredRows,
    ) -> Result<Option<Plan>> {
        if difference.only_adds {
            return Ok(None);
        }
        let going = difference.rows.filter([difference.is_removal()]);
        let Some(going) = self.hold_any(&going).await? else { return Ok(None) };
        let (own, address) = stored.rows.columns().split_at(columns.len());
        let candidates = match candidates {
            Some(rows) => rows,
            None => {
                let pairs = exprs(own).into_iter().zip(columns.iter().cloned()).collect();
                self.narrow(&stored.rows, &Keys { pairs, rows: going.clone() }).await?
            }
        };
        let [key, wanted_key] = [(); 2].map(|()| Column::new("__key", Type::Binary));
        let copies = negative(difference.weight.expr());
        let wanted = going.plan().project([(wanted_key.clone(), exact_key(&exprs(columns))), kept(&difference.weight)]);
        let equal = candidates.project(address.iter().map(kept).chain([(key.clone(), exact_key(&exprs(own)))]));
        let equal = wanted.join(&equal, JoinKind::Inner, key.expr().equals(&wanted_key.expr()));
        let number = Column::new("__number", Type::Int);
        let call = (number.clone(), WindowCall::new(WindowFunction::RowNumber));
        let is_taken = number.expr().cast(&Type::BigInt, Zone::UTC).compare(Comparison::LessOrEqual, &copies);
        let taken = equal.window(vec![key.expr()], Vec::new(), vec![call]).filter([is_taken]);
        let taken = self.hold(&taken.project(address.iter().map(kept))).await?;
        if taken.held.len() as i64 != self.sum(&going.plan(), copies).await? {
            return Err(mismatch());
        }
        Ok(Some(taken.plan().sort(exprs(address).into_iter().map(SortKey::ascending).collect())))
    }
}
