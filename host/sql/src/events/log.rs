//! The log of a target's events. A column is named after the id of the target's, and so outlasts a rename.

use arrow::datatypes::Field;
use serac_core::names::Case;
use serac_core::{ErrorKind, Hint, SnapshotId};
use serac_lake::Table;
use serac_lake::progress::{Checkpoint, EventsCheckpoint, EventsForm, Replica, SideTable};
use serac_lake::spec::NestedFieldRef;
use serac_lake::types::{FieldIds, arrow_field, iceberg_field};
use serac_merge::{Attempt, Committer, Target, Written};
use serac_source::iceberg::Content;
use serac_spark::{Error, Expr, Plan, Result, Type, Value, display};

use super::columns::Mapping;
use super::prune::Pruner;
use super::{ARRIVED, KIND, ORIGIN, PURPOSE, SEQUENCE};
use crate::scope::{of_side_table, three_parts};
use crate::side_tables::{at_snapshot, keep};
use crate::{Binder, Scope, planner};

const VERSION: (&str, &str) = ("serac.events.version", "1");

pub(super) struct Log {
    /// As the target's marker has it, with a column for each of the target's.
    pub table: Table,
    pub base: Option<SnapshotId>,
    pub sequence_type: Type,
    pub marks: Marks,
    pub pruned_ms: i64,
    pub first_columns: Vec<i32>,
}

/// Sequences. Each is NULL, which is the least of values, until there is one.
#[derive(Clone, Default)]
pub(super) struct Marks {
    pub highest: Value<'static>,
    pub horizon: Value<'static>,
    pub truncated: Value<'static>,
}

/// A run's events, in files that the log has yet to take.
pub struct PendingLog {
    pub(super) scope: Scope,
    pub(super) log: Log,
    pub(super) form: EventsForm,
    pub(super) pruner: Pruner,
    pub(super) written: Written,
}

pub(super) fn column_for(field_id: i32) -> String {
    format!("c{field_id}")
}

fn unfit(problem: String) -> Error {
    Error::new(ErrorKind::Progress, problem).with_hint(Hint::FullRefresh)
}

pub(super) fn other_form(target: &Table) -> Error {
    unfit(format!("`{}` has had events with another key, SCD type or IGNORE NULL UPDATES", target.name()))
}

impl Log {
    pub async fn open(
        outer: &Scope,
        mapping: &Mapping,
        checkpoint: Option<EventsCheckpoint>,
        is_dry: bool,
    ) -> Result<Self> {
        let scope = &outer.for_side_table();
        let target = &mapping.target.table;
        if checkpoint.as_ref().is_some_and(|checkpoint| checkpoint.form != mapping.form()) {
            return Err(other_form(target));
        }
        let side = checkpoint.as_ref().map_or_else(|| SideTable::of(target, PURPOSE), |it| it.log.table.clone());
        let name = side.beside(target);
        let fields = fields(mapping)?;
        let only_drafts = is_dry || !target.exists();
        let found = planner::find_or_create(scope, &three_parts(&name), &fields, &[VERSION], only_drafts).await;
        let table = found.map_err(|error| of_side_table(error, &name))?;
        if table.property(VERSION.0) != Some(VERSION.1) {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!("`{name}` has a format that this Serac does not know"),
            ));
        }

        let Some(checkpoint) = checkpoint else {
            return Ok(Self {
                table: with_only(&table, &fields)?.emptied(true),
                base: None,
                sequence_type: mapping.sequence_type.clone(),
                marks: Marks::default(),
                first_columns: mapping.values().map(|field| field.id).collect(),
                pruned_ms: outer.now.timestamp_millis(),
            });
        };
        let base = checkpoint.log.snapshot;
        if table.snapshot(base).is_none() {
            return Err(unfit(format!(
                "`{name}` no longer has snapshot {base}, with the events that the target has had"
            )));
        }
        let table = planner::evolved(Target::on_main(at_snapshot(&table, base)?), &fields, Case::Sensitive)?.table;
        let sequence_type = Type::of(&arrow_field(field_named(&table, SEQUENCE)?)?)?;
        if sequence_type != mapping.sequence_type && !serac_spark::loses_nothing(&mapping.sequence_type, &sequence_type)
        {
            let own = &mapping.sequence_type;
            return Err(unfit(format!("the sequence is of type {own}, and earlier events had one of {sequence_type}")));
        }
        let value = |json: &Option<String>| display::from_json(json.as_deref().unwrap_or("null"), &sequence_type);
        let marks = Marks {
            highest: value(&checkpoint.highest)?,
            horizon: value(&checkpoint.horizon)?,
            truncated: value(&checkpoint.truncated)?,
        };
        Ok(Self {
            table,
            base: Some(base),
            sequence_type,
            marks,
            pruned_ms: checkpoint.pruned_ms,
            first_columns: checkpoint.first_columns,
        })
    }

    /// The target's columns that it has and the mapping lacks.
    pub fn columns_beyond(&self, mapping: &Mapping) -> Vec<NestedFieldRef> {
        let is_logged = |field: &&NestedFieldRef| self.table.schema().field_by_name(&column_for(field.id)).is_some();
        let logged = mapping.target.table.schema().as_struct().fields().iter().filter(is_logged);
        logged.filter(|field| mapping.fields().all(|own| own.id != field.id)).cloned().collect()
    }

    pub fn literal(&self, sequence: &Value<'static>) -> Expr {
        Expr::literal(sequence.clone(), self.sequence_type.clone())
    }

    pub fn json(&self, sequence: &Value<'_>) -> Option<String> {
        sequence.present().map(|sequence| display::json(sequence, &self.sequence_type))
    }
}

fn fields(mapping: &Mapping) -> Result<Vec<Field>> {
    let own = |field: &NestedFieldRef| Ok(Type::of(&arrow_field(field)?)?.field(&column_for(field.id)));
    let mut fields = mapping.fields().map(own).collect::<Result<Vec<_>>>()?;
    fields.push(mapping.sequence_type.field(SEQUENCE));
    fields.extend([Type::Int.field(KIND), Type::Timestamp.field(ARRIVED), Type::BigInt.field(ORIGIN)]);
    Ok(fields)
}

fn field_named<'a>(table: &'a Table, name: &str) -> Result<&'a NestedFieldRef> {
    let missing = || Error::new(ErrorKind::CorruptTable, format!("`{}` has no column `{name}`", table.name()));
    table.schema().field_by_name(name).ok_or_else(missing)
}

/// A log that begins anew may have had other columns.
fn with_only(table: &Table, fields: &[Field]) -> Result<Table> {
    let mut edit = serac_lake::evolve::SchemaEdit::new(table, Case::Sensitive);
    let mut columns = Vec::new();
    for field in fields {
        let wanted = Type::of(&arrow_field(&iceberg_field(field, &mut FieldIds::default())?)?)?;
        let is_fit =
            |own: &&NestedFieldRef| arrow_field(own).is_ok_and(|own| Type::of(&own).is_ok_and(|own| own == wanted));
        columns.push(match table.schema().field_by_name(field.name()).filter(is_fit) {
            Some(own) => own.clone(),
            None => iceberg_field(field, &mut edit.ids)?.into(),
        });
    }
    edit.columns = columns;
    Ok(edit.finish()?)
}

pub(super) async fn all_rows(binder: &Binder, table: &Table) -> Result<Plan> {
    let files = table.files(table.metadata().current_snapshot()).await?;
    binder.scan(table, Content::Files(files), table.schema().as_struct().fields())
}

impl PendingLog {
    pub async fn discard(&self) {
        self.written.publication.staging.discard().await;
    }

    /// Returns the checkpoint that the target is to hold, unless there has been no event.
    pub async fn store(self) -> Result<Attempt<Option<Checkpoint>>> {
        let name = self.log.table.name().clone();
        self.try_store().await.map_err(|error| of_side_table(error, &name))
    }

    async fn try_store(self) -> Result<Attempt<Option<Checkpoint>>> {
        let Self { scope, mut log, form, pruner, written } = self;
        let mut snapshot = log.base;
        if !written.publication.added.is_empty() {
            let before = written.target.clone();
            let published = Committer::default().publish(&scope, written, |_, _| Ok(()), |_| Ok(false)).await?;
            let Attempt::Done(commit) = published else { return Ok(Attempt::Stale) };
            let pruned = pruner.prune_if_due(&scope, &mut log, commit.snapshot).await?;
            snapshot = Some(keep(&scope, &before, pruned, &[], log.base).await?);
        }
        let name = log.table.name();
        let table = SideTable { namespace: name.namespace.clone(), name: name.name.clone() };
        Ok(Attempt::Done(snapshot.map(|snapshot| {
            Checkpoint::Events(Box::new(EventsCheckpoint {
                log: Replica { table, snapshot },
                form,
                highest: log.json(&log.marks.highest),
                horizon: log.json(&log.marks.horizon),
                truncated: log.json(&log.marks.truncated),
                pruned_ms: log.pruned_ms,
                first_columns: log.first_columns.clone(),
            }))
        })))
    }
}
