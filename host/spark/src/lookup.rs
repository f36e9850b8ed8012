//! A query's rows as a function, for an expression that is evaluated outside any plan.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::physical_plan::execute_stream;
use futures::TryStreamExt;

use crate::expr::{Column, Expr, Nulls};
use crate::plan::Plan;
use crate::relation::{Output, Relation};
use crate::types::Type;
use crate::value::{Reader, Value};
use crate::{Error, Result};

/// Runs the plan now. The expression gives `value` of the plan's row that has the same `keys`.
pub async fn lookup(plan: Plan, keys: &[Column], value: &Column, context: &Arc<TaskContext>) -> Result<Expr> {
    let usual = if *value.data_type() == Type::Boolean { Value::Boolean(false) } else { Value::Null };
    let outputs = keys.iter().chain([value]).map(Output::of).collect();
    let mut batches = execute_stream(Relation { plan, outputs }.physical(context)?, context.clone())?;
    let memory = MemoryConsumer::new("the results of a subquery").register(context.memory_pool());
    let mut results = HashMap::new();
    while let Some(batch) = batches.try_next().await? {
        let readers = Reader::each(batch.columns())?;
        for row in 0..batch.num_rows() {
            let mut key: Vec<_> = readers.iter().map(|reader| reader.get(row).owned()).collect();
            let result = key.pop().ok_or_else(|| Error::internal("a subquery has no value"))?;
            if result != usual {
                memory.try_grow(key.iter().map(Value::size).sum::<usize>() + 2 * result.size())?;
                results.insert(key, result);
            }
        }
    }
    // The name tells two subqueries apart.
    let arguments = keys.iter().map(Column::expr).chain([Expr::text(value.name())]).collect();
    let count = keys.len();
    Ok(Expr::by_row("subquery", arguments, value.data_type().clone(), Nulls::Seen, move |row| {
        let _held = &memory;
        let results: &HashMap<Vec<Value<'_>>, Value<'static>> = &results;
        Ok(results.get(&row[..count]).unwrap_or(&usual).clone())
    }))
}
