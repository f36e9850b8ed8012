//! What the name of the tracked table stands for: the rows of an interval.

use std::sync::Arc;

use datafusion::common::{ScalarValue, TableReference};
use datafusion::datasource::{ViewTable, provider_as_source};
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, lit};
use serac_core::types::UTC;
use serac_lake::changes::ChangeType;
use serac_source::iceberg::feed;
use serac_source::{AddressedRows, Interval, OrderedRows, Provider, TieRule};
use serac_spark::Result;

use super::Binder;
use crate::{Latest, Selection, Tracked};

impl Binder {
    /// `name` is what the statement calls the interval.
    pub(super) async fn interval(&mut self, name: &str, tracked: &Tracked) -> Result<Provider> {
        let interval = &*tracked.interval;
        if let Some(notice) = interval.notice().await? {
            self.scope.meter.notice(notice);
        }
        let rows = match &tracked.selection {
            Selection::All => interval.rows(&mut self.reader()).await?,
            Selection::InOrder(key) => {
                let OrderedRows { rows, unordered } = interval.rows_in_order(&mut self.reader()).await?;
                if let Some(unordered) = unordered {
                    self.check_order_is_known(&interval.source().name(), unordered, key).await?;
                }
                rows
            }
            Selection::Latest(latest) => self.latest_of(name, interval, latest).await?,
        };
        self.interval_scans.push(rows.clone());
        Ok(rows)
    }

    async fn latest_of(&mut self, name: &str, interval: &dyn Interval, latest: &Latest) -> Result<Provider> {
        let ties = TieRule { keeps_earliest: latest.keeps_earliest, trusts_file_order: latest.trusts_file_order };
        let AddressedRows { rows, unordered, inserted_at } =
            interval.rows_with_addresses(&mut self.reader(), ties).await?;
        let name = TableReference::bare(self.analyzer.spelling.spell(name));
        let mut rows = LogicalPlanBuilder::scan(name.clone(), provider_as_source(rows), None)?;
        if let Some((version, micros)) = inserted_at {
            let time = ScalarValue::TimestampMicrosecond(Some(micros), Some(UTC.into()));
            let values = [lit(ChangeType::Insert.name()), lit(version), lit(time)];
            let mut columns: Vec<_> = rows.schema().columns().into_iter().map(Expr::Column).collect();
            for (value, field) in values.into_iter().zip(feed::fields()) {
                columns.push(value.alias(self.analyzer.spelling.spell(&field.name)));
            }
            rows = rows.project(columns)?.alias(name)?;
        }
        let orders_by_change = interval.has_change_types() && inserted_at.is_none();
        let kept = self.latest_rows(rows, latest, orders_by_change, unordered)?;
        Ok(Arc::new(ViewTable::new(kept, None)))
    }
}
