//! What the name of the tracked table stands for: the rows of an interval.

use std::ops::Range;

use serac_lake::changes::ChangeType;
use serac_merge::RejectStage;
use serac_source::iceberg::feed;
use serac_source::{AddressedRows, Interval, OrderedRows, Provider, TieRule};
use serac_spark::{Column, Error, Expr, Plan, Result, Type, Value};

use super::Binder;
use crate::{Latest, Selection, Tracked};

/// One place where a statement names the tracked interval.
#[derive(Clone)]
pub(crate) struct IntervalUse {
    pub scanned: Provider,
    /// The rows that the name stands for.
    pub rows: Plan,
}

/// The rows before any is left out, and what `latest` must know of them.
struct Scanned {
    provider: Provider,
    rows: Plan,
    orders_by_change: bool,
    unordered: Range<usize>,
}

impl Scanned {
    fn of(provider: Provider, rows: Plan) -> Self {
        Self { provider, rows, orders_by_change: false, unordered: 0..0 }
    }
}

impl Binder {
    /// `name` is what the statement calls the interval.
    pub(super) async fn interval(&mut self, name: &[String], tracked: &Tracked) -> Result<Plan> {
        let interval = &*tracked.interval;
        let retried = self.screen.retried.clone().filter(|retried| retried.stage == RejectStage::Source);
        if let Some(notice) = interval.notice().await? {
            self.scope.meter.notice(notice);
        }
        let latest = tracked.selection.latest();
        let plain = |scanned: Provider| Ok::<_, Error>(Scanned::of(scanned.clone(), Plan::scan(scanned)?));
        let Scanned { provider, rows, orders_by_change, unordered } = match (retried, &tracked.selection) {
            (Some(retried), selection) => {
                let provider = interval.rows(self.reader()).await?;
                let rows = retried.rows(&provider.schema(), latest.is_some())?;
                if let Selection::InOrder(key) = selection {
                    self.check_order_is_known(&interval.source().name(), rows.clone(), key).await?;
                }
                // Mending a row moves it, so nothing shows which of two came later.
                let unordered = 0..i64::MAX as usize;
                Scanned { provider, rows, orders_by_change: interval.has_change_types(), unordered }
            }
            (_, Selection::All) => plain(interval.rows(self.reader()).await?)?,
            (_, Selection::InOrder(key)) => {
                let OrderedRows { rows, unordered } = interval.rows_in_order(self.reader()).await?;
                if let Some(unordered) = unordered {
                    self.check_order_is_known(&interval.source().name(), Plan::scan(unordered)?, key).await?;
                }
                plain(rows)?
            }
            (_, Selection::Latest(latest)) => self.with_addresses(interval, latest).await?,
        };
        let mut rows = self.screen(tracked.relation(rows).qualified(name), name, true)?;
        if let Some(latest) = latest {
            rows = self.latest_rows(rows, name, latest, orders_by_change, unordered)?;
        }
        self.reads_feed |= interval.has_change_types();
        self.interval_uses.push(IntervalUse { scanned: provider, rows: rows.clone() });
        Ok(rows)
    }

    async fn with_addresses(&self, interval: &dyn Interval, latest: &Latest) -> Result<Scanned> {
        let ties = TieRule { keeps_earliest: latest.keeps_earliest, trusts_file_order: latest.trusts_file_order };
        let AddressedRows { rows: scanned, unordered, inserted_at } =
            interval.rows_with_addresses(self.reader(), ties).await?;
        let mut rows = Plan::scan(scanned.clone())?;
        if let Some((version, micros)) = inserted_at {
            let time = Expr::literal(Value::Integer(micros), Type::Timestamp);
            let values = [Expr::text(ChangeType::Insert.name()), Expr::bigint(version), time];
            let named = feed::fields().into_iter().zip(values);
            rows = rows.extend(
                named.map(|(field, value)| (Column::new(&field.name, value.data_type().clone()), value)).collect(),
            );
        }
        let orders_by_change = interval.has_change_types() && inserted_at.is_none();
        Ok(Scanned { provider: scanned, rows, orders_by_change, unordered })
    }
}
