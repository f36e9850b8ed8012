//! Jobs that are put together by hand, on a table `t (id, amount)` in a scratch lake.

mod commits;
mod driver;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch};
use arrow::datatypes::Int64Type;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use futures::TryStreamExt;
use serac_core::names::{Case, DEFAULT_CATALOG, DEFAULT_NAMESPACE};
use serac_core::report::RowCounts;
use serac_core::{Audience, Cancellation, TableName};
use serac_lake::scan::{Filter, Scan};
use serac_lake::spec::{FormatVersion, NestedField, PrimitiveType, Schema, SortOrder, UnboundPartitionSpec};
use serac_lake::{Config, Lake, Table, TableDefinition};
use serac_spark::{Column, Plan, Relation, Result, Type, Zone, task_context};
use tempfile::TempDir;

use crate::{Clause, Clauses, Committer, Context, Input, Job, Join, Memory, Merge, Setter, Side, Sides, Step, Target};

type Row = (i64, i64);

struct Fixture {
    context: Context,
    _home: TempDir,
}

fn name() -> TableName {
    TableName { catalog: DEFAULT_CATALOG.into(), namespace: DEFAULT_NAMESPACE.into(), name: "t".into() }
}

fn source(rows: &[Row]) -> Relation {
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.0)));
    let amounts: ArrayRef = Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.1)));
    Plan::values(RecordBatch::try_from_iter([("id", ids), ("amount", amounts)]).unwrap()).unwrap().into()
}

impl Fixture {
    async fn new(memory_bytes: usize, rows: &[Row]) -> Self {
        let home = TempDir::new().unwrap();
        let runtime = RuntimeEnvBuilder::new().with_memory_pool(Arc::new(Memory::new(memory_bytes)));
        let context = Context {
            lake: Arc::new(Lake::new(Config::load(home.path(), []).unwrap())),
            execution: Arc::new(task_context(runtime.build_arc().unwrap(), 2)),
            workers: 2,
            case: Case::Insensitive,
            zone: Zone::UTC,
            now: chrono::Utc::now(),
            audience: Audience::CommandLine,
            meter: Arc::default(),
            cancellation: Cancellation::default(),
            write_key: None,
        };
        let column = |id, name| Arc::new(NestedField::optional(id, name, PrimitiveType::Long.into()));
        let definition = TableDefinition {
            schema: Schema::builder().with_fields([column(1, "id"), column(2, "amount")]).build().unwrap(),
            partition_spec: UnboundPartitionSpec::default(),
            sort_order: SortOrder::unsorted_order(),
            format_version: FormatVersion::V2,
            location: None,
            properties: Default::default(),
        };
        let draft = Table::draft(&context.lake, &name(), definition, false).await.unwrap();
        _ = draft.commit().await.unwrap();
        let fixture = Self { context, _home: home };
        fixture.merge(rows, &[Side::SourceOnly]).await.unwrap();
        fixture
    }

    async fn target(&self) -> Target {
        Target::on_main(self.context.lake.load_table(&name(), Case::Sensitive).await.unwrap())
    }

    /// Matched rows are updated, new ones inserted, and the target's others deleted, as far as `sides` has them.
    async fn job(&self, rows: &[Row], sides: &[Side]) -> Job {
        let target = self.target().await;
        let fields = target.table.schema().as_struct().fields();
        let source = source(rows);
        let target_columns = fields.iter().map(|field| Column::new(&field.name, Type::BigInt)).collect();
        let columns = Sides::new(source.columns(), target_columns);
        let copy = |column| {
            let value = columns.formula(columns.column(Input::Source(column))).unwrap();
            Setter { path: vec![column], value }
        };
        let clause = |side: &Side| Clause {
            side: *side,
            condition: None,
            setters: (*side != Side::TargetOnly).then(|| vec![copy(0), copy(1)]),
        };
        let on = columns.column(Input::Target(0)).equals(&columns.column(Input::Source(0)));
        let merge = Merge {
            source,
            target_fields: fields.into(),
            join: Join::new(&on, &columns, fields).unwrap(),
            order: Vec::new(),
            lone_targets: sides.contains(&Side::TargetOnly).then_some(Filter::EVERYTHING),
            decider: Arc::new(Clauses(sides.iter().map(clause).collect())),
            offers_latest: false,
            held_bytes: None,
        };
        Job::new(target, vec![Step::Merge(merge.into())])
    }

    async fn merge(&self, rows: &[Row], sides: &[Side]) -> Result<RowCounts> {
        let plan = || async { Ok(Some(self.job(rows, sides).await)) };
        let done = Committer::default().write(&self.context, plan, |_| Ok(())).await?;
        Ok(done.unwrap().result.counts)
    }

    async fn rows(&self) -> Vec<Row> {
        let target = self.target().await;
        let fields = target.table.schema().as_struct().fields().into();
        let files = target.files().await.unwrap();
        let scan = Scan::new(&target.table, files.list(), Filter::EVERYTHING, Arc::default()).unwrap();
        let mut batches = scan.slices(scan.split(1).concat()).map_ok(|slice| slice.read_live(&fields)).try_flatten();
        let mut rows = Vec::new();
        while let Some(batch) = batches.try_next().await.unwrap() {
            let [ids, amounts] =
                [0, 1].map(|column| batch.columns[column].as_primitive::<Int64Type>().values().to_vec());
            rows.extend(ids.into_iter().zip(amounts));
        }
        rows.sort_unstable();
        rows
    }
}
