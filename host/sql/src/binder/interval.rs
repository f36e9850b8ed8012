//! What the name of the tracked table stands for: the rows of an interval.

use serac_lake::changes::ChangeType;
use serac_source::iceberg::feed;
use serac_source::{AddressedRows, Interval, OrderedRows, Provider, TieRule};
use serac_spark::{Column, Expr, Plan, Result, Type, Value};

use super::Binder;
use crate::{Latest, Selection, Tracked};

/// One place where a statement names the tracked interval.
#[derive(Clone)]
pub(crate) struct IntervalUse {
    pub scanned: Provider,
    /// The rows that the name stands for.
    pub rows: Plan,
}

impl Binder {
    /// `name` is what the statement calls the interval.
    pub(super) async fn interval(&mut self, name: &[String], tracked: &Tracked) -> Result<Plan> {
        let interval = &*tracked.interval;
        if let Some(notice) = interval.notice().await? {
            self.scope.meter.notice(notice);
        }
        let plain = |scanned: Provider| Plan::scan(scanned.clone()).map(|rows| IntervalUse { scanned, rows });
        let used = match &tracked.selection {
            Selection::All => plain(interval.rows(self.reader()).await?)?,
            Selection::InOrder(key) => {
                let OrderedRows { rows, unordered } = interval.rows_in_order(self.reader()).await?;
                if let Some(unordered) = unordered {
                    self.check_order_is_known(&interval.source().name(), unordered, key).await?;
                }
                plain(rows)?
            }
            Selection::Latest(latest) => self.latest_of(name, interval, latest).await?,
        };
        self.reads_feed |= interval.has_change_types();
        self.interval_uses.push(used.clone());
        Ok(used.rows)
    }

    async fn latest_of(&self, name: &[String], interval: &dyn Interval, latest: &Latest) -> Result<IntervalUse> {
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
        let rows = self.latest_rows(rows, name, latest, orders_by_change, unordered)?;
        Ok(IntervalUse { scanned, rows })
    }
}
