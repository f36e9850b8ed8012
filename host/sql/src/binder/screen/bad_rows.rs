//! The rows that a screen holds back. They have a scan of their own, since a query may read its source twice, or not
//! to the end.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::datatypes::Int64Type;
use futures::{StreamExt, TryStreamExt, stream};
use serac_core::lock;
use serac_core::units::counted;
use serac_merge::{Failures, Meter};
use serac_spark::expr::shown_row;
use serac_spark::{Batches, Column, Error, Expr, Output, Relation, Result, Type, display};

use super::{Screened, has_failed};
use crate::Binder;

/// How many rows have failed each expectation, as far as they have been read.
#[derive(Clone, Debug, Default)]
pub struct Unmet(Arc<Mutex<BTreeMap<String, u64>>>);

impl Unmet {
    pub fn counts(&self) -> BTreeMap<String, u64> {
        lock(&self.0).clone()
    }
}

/// Gives each bad row its reason.
struct Judge {
    unmet: Unmet,
    failures: Option<Arc<Failures>>,
    found: Mutex<HashSet<i64>>,
}

impl Binder {
    /// Each has its reason first. `None` if no row can be bad.
    pub fn bad_rows(&self, unmet: &Unmet) -> Option<Batches> {
        let screened = self.screened.as_ref()?;
        let failures = self.screen.failures.clone().filter(|failures| !failures.known().is_empty());
        if screened.meets.is_empty() && failures.is_none() {
            return None;
        }
        *lock(&unmet.0) = self.screen.expectations.keys().map(|name| (name.clone(), 0)).collect();
        let query = screened.bad_rows(failures.as_deref());
        let scope = self.scope.clone();
        let batches = stream::once(async move { scope.streams(&query).await.map(stream::select_all) });
        let batches = batches.map_ok(|batches| batches.map_err(Error::from)).try_flatten();

        let judge = Arc::new(Judge { unmet: unmet.clone(), failures, found: Mutex::default() });
        let last = judge.clone();
        let meter = self.reads_whole.then(|| self.scope.meter.clone());
        let end = stream::once(async move { last.check_all_found(meter.as_deref()).err().map(Err) })
            .filter_map(std::future::ready);
        Some(batches.map(move |batch| judge.with_reasons(&batch?)).chain(end).boxed())
    }

    /// Fails if any source row fails an expectation.
    pub async fn check_expectations(&self, unmet: &Unmet) -> Result<()> {
        let Some(mut batches) = self.bad_rows(unmet) else { return Ok(()) };
        let mut example = None;
        while let Some(mut batch) = batches.try_next().await? {
            if example.is_none() && batch.num_rows() > 0 {
                batch.remove_column(0);
                example = display::json_rows(&batch.slice(0, 1))?.pop();
            }
        }
        let Some(example) = example else { return Ok(()) };
        let failed = unmet.counts().into_iter().filter(|(_, rows)| *rows > 0);
        let counts: Vec<_> = failed.map(|(name, rows)| format!("`{name}` by {rows}")).collect();
        Err(Error::bad_value(format!(
            "the task's expectations are not met by some source rows: {}. One is {example}; \
             to keep such rows and go on, set the task's `rejects`",
            counts.join(", ")
        )))
    }

    /// The `key` of the source row with this origin, or its first columns if it has none of those.
    pub async fn describe_row(&self, origin: i64, key: &[String]) -> Result<Option<String>> {
        let Some(screened) = &self.screened else { return Ok(None) };
        let mut outputs: Vec<_> = screened.rows.visible().cloned().collect();
        let is_key = |output: &Output| self.scope.case.position(&output.name, key).is_some();
        if outputs.iter().any(is_key) {
            outputs.retain(is_key);
        }
        let plan = screened.rows.plan.filter([screened.origin().equals(&Expr::bigint(origin))]);
        let Some(row) = self.scope.first_row(&Relation { plan, outputs: outputs.clone() }).await? else {
            return Ok(None);
        };
        let columns = outputs.iter().zip(row.columns());
        Ok(Some(shown_row(columns.map(|(output, values)| (&*output.name, output.column.data_type(), values)), 0)))
    }
}

impl Screened {
    /// Its columns are the origin, whether each expectation is met, and the source's.
    fn bad_rows(&self, failures: Option<&Failures>) -> Relation {
        let origin = if failures.is_some() { self.origin() } else { Expr::bigint(0) };
        let values = [origin].into_iter().chain(self.meets.iter().cloned());
        let verdicts: Vec<_> =
            values.map(|value| (Column::new("__verdict", value.data_type().clone()), value)).collect();
        let columns: Vec<_> = verdicts.iter().map(|(column, _)| column.clone()).collect();

        let failed = failures.map(|failures| has_failed(columns[0].expr(), failures));
        let is_bad = Expr::any(columns[1..].iter().map(|meets| meets.expr().negated()).chain(failed));
        let own = self.rows.outputs.iter().map(|output| Output::new(&output.heading, output.column.clone()));
        Relation {
            plan: self.rows.plan.extend(verdicts).filter([is_bad]),
            outputs: columns.iter().map(Output::of).chain(own).collect(),
        }
    }
}

impl Judge {
    fn with_reasons(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut unmet = lock(&self.unmet.0);
        let known = self.failures.as_ref().map(|failures| failures.known()).unwrap_or_default();
        let mut reasons = Vec::new();
        for (row, origin) in batch.column(0).as_primitive::<Int64Type>().values().iter().enumerate() {
            let mut names = Vec::new();
            for ((name, count), meets) in unmet.iter_mut().zip(&batch.columns()[1..]) {
                if !meets.as_boolean().value(row) {
                    *count += 1;
                    names.push(name.as_str());
                }
            }
            match known.get(origin) {
                Some(reason) => {
                    lock(&self.found).insert(*origin);
                    reasons.push(reason.to_string());
                }
                None => reasons.push(names.join(", ")),
            }
        }
        let own = batch.schema_ref().fields().iter().zip(batch.columns()).skip(1 + unmet.len());
        let own = own.map(|(field, values)| (field.clone(), values.clone()));
        let reasons: ArrayRef = Arc::new(StringArray::from(reasons));
        let (fields, columns): (Vec<_>, Vec<_>) =
            [(Type::String.field("reason").into(), reasons)].into_iter().chain(own).unzip();
        Ok(RecordBatch::try_new(arrow::datatypes::Schema::new(fields).into(), columns)?)
    }

    /// A row that was left out and is not here would be lost, unless it is an earlier interval's. There is a `meter` if
    /// the logic reads those.
    fn check_all_found(&self, meter: Option<&Meter>) -> Result<()> {
        let known = self.failures.as_ref().map_or(0, |failures| failures.known().len());
        match (known.saturating_sub(lock(&self.found).len()), meter) {
            (0, _) => {}
            (count, Some(meter)) => meter.notice(format!(
                "whole() left out {} of earlier runs, on which the logic fails",
                counted(count, "row")
            )),
            (_, None) => {
                return Err(Error::bad_value(
                    "the task's logic fails on a row that is not among the new rows of its source, and so cannot be rejected",
                ));
            }
        }
        Ok(())
    }
}
