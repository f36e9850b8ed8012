//! From a plan to DataFusion's operators, which join, group and sort. They are given only columns, and no optimizer of
//! DataFusion's sees them, so each expression keeps its meaning and its place.
//!
//! Rows that come in one stream stay in one, and so keep their order.

mod accumulators;
mod aggregate;
mod exact_totals;
mod frames;
mod generate;
mod held;
mod join;
mod lowered;
mod node;
mod reuse;
mod spilling_join;
mod wanted_keys;
mod window;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use arrow::array::{Int64Array, RecordBatch};
use arrow::datatypes::SchemaRef;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::MemoryLimit;
use datafusion::physical_plan::limit::{GlobalLimitExec, LocalLimitExec};
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::union::UnionExec;
use futures::{StreamExt, stream};

pub use self::held::Held;
use self::lowered::{Lowered, batch_of, exprs, schema_of};
pub use self::node::{Batches, Exec, Node};
use self::wanted_keys::Scanned;
use crate::expr::{Column, Expr, Later, Restriction};
use crate::plan::{Operator, Plan, SortKey};
use crate::{Error, Result};

/// Reading a stream recurses through all the operators below it.
const MAX_DEPTH: usize = 1000;
/// What is assumed of rows that cannot be counted ahead.
const ASSUMED_ROWS: usize = 100_000;

type Needed = BTreeSet<Column>;

#[derive(Clone)]
struct Lowering {
    streams: usize,
    /// A join's smaller side is one hash table up to this many rows, and else one for each stream.
    max_collected_rows: usize,
    /// The memory limit, if there is one and rows may lose their order to stay within it.
    spills_at: Option<usize>,
    /// By the identity of a shared plan.
    shared: HashMap<usize, Lowered>,
    /// By a recursion's marker.
    previous: HashMap<Column, Vec<RecordBatch>>,
    depth: usize,
}

/// The operators that give these columns of a plan, under `schema`.
pub fn lower(plan: &Plan, columns: &[Column], schema: SchemaRef, context: &TaskContext) -> Result<Exec> {
    let may_reorder = context.session_config().options().optimizer.repartition_joins;
    let limit = if let MemoryLimit::Finite(bytes) = context.memory_pool().memory_limit() { Some(bytes) } else { None };
    let mut lowering = Lowering {
        spills_at: limit.filter(|_| may_reorder),
        streams: context.session_config().target_partitions(),
        max_collected_rows: context.session_config().options().optimizer.hash_join_single_partition_threshold_rows,
        shared: HashMap::new(),
        previous: HashMap::new(),
        depth: 0,
    };
    let lowered = lowering.lower(&plan.optimized(), &columns.iter().cloned().collect(), None)?;
    Ok(lowered.computing_as(exprs(columns), schema))
}

fn with_columns_of<'a>(needed: &'a Needed, values: impl IntoIterator<Item = &'a Expr>) -> Needed {
    needed.iter().chain(values.into_iter().flat_map(Expr::columns)).cloned().collect()
}

impl Lowering {
    /// It has at least the plan's columns that are `needed`. Only the first `fetch` rows will be read.
    #[recursive::recursive]
    fn lower(&mut self, plan: &Plan, needed: &Needed, fetch: Option<usize>) -> Result<Lowered> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Error::limit("plan_depth", format!("the query has more than {MAX_DEPTH} steps in a row")));
        }
        let kept: Vec<_> = plan.columns().iter().filter(|column| needed.contains(column)).cloned().collect();
        let lowered = self.lower_operator(plan, kept, fetch);
        self.depth -= 1;
        lowered
    }

    fn lower_operator(&mut self, plan: &Plan, kept: Vec<Column>, fetch: Option<usize>) -> Result<Lowered> {
        let needed: Needed = kept.iter().cloned().collect();
        let numbers: Vec<_> =
            (0..plan.columns().len()).filter(|number| needed.contains(&plan.columns()[*number])).collect();
        match plan.operator() {
            Operator::Scan { table, conditions } => {
                let later = Later::default();
                let parts = vec![Restriction::of(conditions, plan.columns()), Restriction::Later(later.clone())];
                let exec = table.scan(&numbers, &Restriction::All(parts), self.streams)?;
                let rows = exec.partition_statistics(None)?.num_rows.get_value().copied().unwrap_or(ASSUMED_ROWS);
                let scanned = numbers.iter().map(|column| Scanned { later: later.clone(), column: *column, rows });
                let scanned = Arc::new(kept.iter().cloned().zip(scanned).collect());
                Ok(Lowered { scanned, ..Lowered::new(exec, &kept, rows) })
            }
            Operator::Values(rows) => Ok(Lowered::of_batches(vec![rows.project(&numbers)?], &kept)),
            Operator::Range { start, end, step } => Ok(range(*start, *end, *step, plan.columns())),
            Operator::Project(values) => {
                let values: Vec<_> = numbers.iter().map(|number| values[*number].clone()).collect();
                let input = self.lower(&plan.inputs()[0], &with_columns_of(&Needed::new(), &values), fetch)?;
                Ok(input.defining(&kept, values))
            }
            Operator::Filter(condition) => Ok(self
                .lower(&plan.inputs()[0], &with_columns_of(&needed, [condition]), None)?
                .filter(condition, &kept)),
            Operator::Sort(keys) => self.sort(&plan.inputs()[0], keys, &kept, fetch),
            Operator::Limit { skip, fetch } => {
                let most = fetch.map(|rows| rows.saturating_add(*skip));
                let mut input = self.lower(&plan.inputs()[0], &needed, most)?;
                if let Some(most) = most {
                    input.exec = Arc::new(LocalLimitExec::new(input.exec, most));
                    input.rows = input.rows.min(most);
                }
                Ok(Lowered {
                    exec: Arc::new(GlobalLimitExec::new(lowered::gathered(input.exec), *skip, *fetch)),
                    scanned: Arc::default(),
                    ..input
                })
            }
            Operator::Union => self.union(plan, &numbers, &kept),
            Operator::Join { kind, condition } => self.join(plan, *kind, condition, &kept),
            Operator::Aggregate { keys, calls } => self.aggregate(plan, keys, calls, &needed),
            Operator::Window { partition, order, ties, calls } => {
                self.window(plan, partition, [order, ties], calls, &needed)
            }
            Operator::Generate(generator) => self.generate(plan, generator, &needed),
            Operator::Shared => self.shared(plan),
            Operator::Recursion { marker, max_levels } => self.recursion(plan, marker, *max_levels),
            Operator::Previous { marker } => {
                Ok(Lowered::of_batches(self.previous.get(marker).cloned().unwrap_or_default(), plan.columns()))
            }
        }
    }

    fn sort(&mut self, input: &Plan, keys: &[SortKey], kept: &[Column], fetch: Option<usize>) -> Result<Lowered> {
        let needed = with_columns_of(&kept.iter().cloned().collect(), keys.iter().map(|key| &key.value));
        let input = self.lower(input, &needed, None)?;
        let mut values = lowered::Values::new(exprs(kept));
        let places: Vec<_> = keys.iter().map(|key| (values.key(&key.value), key)).collect();
        let exec = input.computing(values.all);
        let Some(order) = lowered::ordering(&exec, &places) else { return Ok(Lowered::new(exec, kept, input.rows)) };
        let mut exec = lowered::sorted(exec, order.clone(), fetch.map(|rows| rows.max(1)));
        if lowered::streams(&exec) > 1 {
            exec = Arc::new(SortPreservingMergeExec::new(order, exec));
        }
        Ok(Lowered::new(exec, kept, input.rows))
    }

    fn union(&mut self, union: &Plan, numbers: &[usize], kept: &[Column]) -> Result<Lowered> {
        let schema = schema_of(&exprs(kept));
        let mut inputs = Vec::new();
        let mut rows = 0usize;
        for input in union.inputs() {
            let own: Vec<_> = numbers.iter().map(|number| input.columns()[*number].clone()).collect();
            let lowered = self.lower(input, &own.iter().cloned().collect(), None)?;
            rows = rows.saturating_add(lowered.rows);
            inputs.push(lowered.computing_as(exprs(&own), schema.clone()));
        }
        let is_small = inputs.iter().all(|input| lowered::streams(input) == 1);
        Ok(Lowered::new(if is_small { Node::chain(inputs, schema) } else { UnionExec::try_new(inputs)? }, kept, rows))
    }
}

fn range(start: i64, end: i64, step: i64, columns: &[Column]) -> Lowered {
    let distance = (i128::from(end) - i128::from(start)) * i128::from(step.signum());
    let rows = (distance.max(0) as u64).div_ceil(step.unsigned_abs()) as usize;
    let schema = schema_of(&exprs(columns));
    let exec = Node::leaf(format!("Range: {rows} rows"), schema.clone(), (1, Some(rows)), move |_, context| {
        let schema = schema.clone();
        let size = context.session_config().batch_size();
        let batch = move |first: usize| {
            let numbers = (first..rows).take(size).map(|index| start.wrapping_add(step.wrapping_mul(index as i64)));
            batch_of(&schema, vec![Arc::new(Int64Array::from_iter_values(numbers))], size.min(rows - first))
        };
        stream::iter((0..rows).step_by(size).map(batch)).boxed()
    });
    Lowered::new(exec, columns, rows)
}
