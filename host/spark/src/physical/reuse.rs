//! Rows that are kept to be read again: those of a shared plan, and those of a recursion's last level.

use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::MemoryConsumer;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};

use super::held::{Held, bytes_of};
use super::lowered::{Lowered, exprs, gathered, schema_of};
use super::node::read;
use super::{ASSUMED_ROWS, Batches, Exec, Lowering, Node};
use crate::expr::Column;
use crate::plan::Plan;
use crate::{Error, Result};

impl Lowering {
    fn all_of(&mut self, plan: &Plan, like: &[Column]) -> Result<(Exec, usize)> {
        let lowered = self.lower(plan, &plan.columns().iter().cloned().collect(), None)?;
        Ok((gathered(lowered.computing_as(exprs(plan.columns()), schema_of(&exprs(like)))), lowered.rows))
    }

    pub(super) fn shared(&mut self, plan: &Plan) -> Result<Lowered> {
        if let Some(known) = self.shared.get(&plan.identity()) {
            return Ok(known.clone());
        }
        let (input, rows) = self.all_of(&plan.inputs()[0], plan.columns())?;
        let computed = OnceLock::new();
        let own = input.clone();
        let open = Arc::new(move |context: Arc<TaskContext>| -> Batches {
            let kept = computed.get_or_init(|| Held::collect(own.clone(), context, |_| Ok(())).boxed().shared());
            kept.clone().into_stream().map_ok(|held| held.read(0, 1)).try_flatten().boxed()
        });
        let place = |label: &str, shown: Vec<Exec>| {
            let open = open.clone();
            Lowered::new(
                Node::whole(label.into(), shown, input.schema(), move |context| open(context)),
                plan.columns(),
                rows,
            )
        };
        self.shared.insert(plan.identity(), place("Rows that are kept elsewhere", Vec::new()));
        Ok(place("Kept for several readers", vec![input.clone()]))
    }

    pub(super) fn recursion(&mut self, plan: &Plan, marker: &Column, max_levels: usize) -> Result<Lowered> {
        let (first, _) = self.all_of(&plan.inputs()[0], plan.columns())?;
        let (step, _) = self.all_of(&plan.inputs()[1], plan.columns())?;
        let levels =
            Levels { lowering: self.clone(), plan: plan.clone(), marker: marker.clone(), max_levels, level: 0 };
        let exec = Node::whole("Recursion".into(), vec![first.clone(), step], first.schema(), move |context| {
            let next = |(mut levels, exec, context): (Levels, Option<Exec>, Arc<TaskContext>)| async move {
                let Some(exec) = exec else { return Ok::<_, Error>(None) };
                let memory = MemoryConsumer::new("a level of a recursive query").register(context.memory_pool());
                let counted = read(&exec, 0, &context)
                    .map(|batch| batch.and_then(|batch| Ok(memory.try_grow(bytes_of(&batch)?).map(|()| batch)?)));
                let batches: Vec<_> = counted.try_collect().await?;
                let following = levels.after(&batches)?;
                Ok(Some((stream::iter(batches).map(Ok), (levels, following, context))))
            };
            stream::try_unfold((levels.clone(), Some(first.clone()), context), next).try_flatten().boxed()
        });
        Ok(Lowered::new(exec, plan.columns(), ASSUMED_ROWS))
    }
}

#[derive(Clone)]
struct Levels {
    lowering: Lowering,
    plan: Plan,
    marker: Column,
    max_levels: usize,
    level: usize,
}

impl Levels {
    /// The operators for the level that follows these rows, unless there are none.
    fn after(&mut self, batches: &[RecordBatch]) -> Result<Option<Exec>> {
        if batches.iter().all(|batch| batch.num_rows() == 0) {
            return Ok(None);
        }
        self.level += 1;
        if self.level > self.max_levels {
            let message = format!("a recursive query has more than {} levels", self.max_levels);
            return Err(Error::limit("recursion_levels", message).advise("add MAX RECURSION LEVEL after its name"));
        }
        self.lowering.previous.insert(self.marker.clone(), batches.into());
        Ok(Some(self.lowering.all_of(&self.plan.inputs()[1], self.plan.columns())?.0))
    }
}
