//! What a source's columns mean as events, and which of the target's they go to.

use arrow::datatypes::Field;
use serac_core::ErrorKind;
use serac_core::names::{Case, suggestion};
use serac_core::spec::Events;
use serac_lake::progress::EventsForm;
use serac_lake::spec::NestedFieldRef;
use serac_lake::types::arrow_field;
use serac_merge::Target;
use serac_source::iceberg::feed;
use serac_spark::{Error, Expr, Output, Plan, Result, Sql, Type, loses_nothing};

use crate::planner::component::{source_query, with_new_columns};
use crate::{Binder, ComponentLogic};

const START: &str = "__START_AT";
const END: &str = "__END_AT";
/// The component gets these beside an event's own columns.
const RESERVED: [&str; 7] = ["__sequence", "__end", "__kind", "__age", "__origin", "__digest", "__first_digest"];

pub(super) struct Source {
    pub rows: Plan,
    /// Those that the target is to have.
    pub chosen: Vec<Output>,
    pub key: Vec<Output>,
    pub sequence: Expr,
    pub is_delete: Expr,
    pub is_truncation: Expr,
    /// Those of the chosen whose change starts no new version.
    untracked: Vec<Output>,
}

/// The target's side.
#[derive(Clone)]
pub(super) struct Mapping {
    pub target: Target,
    /// The key's columns, and then the others. Each comes with the source's.
    pub columns: Vec<(NestedFieldRef, Output)>,
    /// Those that the log has and these events lack. Other events may have set them.
    pub logged_only: Vec<NestedFieldRef>,
    pub key_length: usize,
    pub sequence_type: Type,
    /// The column that holds a row's sequence, if one does.
    pub stored_sequence: Option<String>,
    /// The columns for a version's start and end, in a history.
    pub period: Option<[NestedFieldRef; 2]>,
    pub untracked: Vec<String>,
    pub ignores_nulls: bool,
}

/// The columns of a target that is made for these events.
pub async fn implied_fields(
    binder: &mut Binder,
    logic: &ComponentLogic,
    events: &Events,
    query: &Sql,
) -> Result<Vec<Field>> {
    let source = Source::of(binder, logic, events, query).await?;
    let period = [START, END].map(|name| source.sequence.data_type().field(name));
    Ok(source.chosen.iter().map(Output::field).chain(period.into_iter().filter(|_| events.keeps_history())).collect())
}

impl Source {
    pub async fn of(binder: &mut Binder, logic: &ComponentLogic, events: &Events, query: &Sql) -> Result<Self> {
        let rows = source_query(binder, query).await.map_err(|error| query.point_at(error).context("the source"))?;
        let rows = rows.qualified(events.alias.as_slice());
        let conditions = events.delete_when.iter().chain(&events.truncate_when);
        binder.bind_terms(&events.sequence_by.iter().chain(conditions).cloned().collect::<Vec<_>>()).await?;
        let case = binder.scope.case;
        let is_of_feed =
            |output: &&Output| binder.reads_feed && feed::fields().iter().any(|own| own.name == *output.name);
        let chosen = match &events.columns {
            Some(names) => named(&rows.outputs, names, case)?,
            None => {
                let plain: Vec<_> = rows.outputs.iter().filter(|output| !is_of_feed(output)).cloned().collect();
                without(&plain, &named(&rows.outputs, &events.except_columns, case)?)
            }
        };
        if let Some(own) = chosen.iter().find(|output| case.position(&output.name, RESERVED).is_some()) {
            return Err(Error::invalid(format!(
                "the name `{}` is reserved; rename that column, or leave it out",
                own.name
            )));
        }
        let key = named(&rows.outputs, &logic.on, case)?;
        if let Some(twice) = key.iter().find(|part| key.iter().filter(|other| other.name == part.name).count() > 1) {
            return Err(Error::invalid(format!("the key names `{}` twice", twice.name)));
        }
        if let Some(left_out) = without(&key, &chosen).first() {
            return Err(Error::invalid(format!("the key's column `{}` cannot be left out", left_out.name)));
        }
        let untracked = match &events.track_history_on {
            Some(names) => without(&chosen, &named(&chosen, names, case)?),
            None => named(&rows.outputs, &events.track_history_except, case)?,
        };

        let sequence = match &events.sequence_by[..] {
            [only] => only.clone(),
            several => format!("struct({}\n)", several.join("\n, ")),
        };
        let sequence =
            binder.terms(&[sequence], &rows.outputs).map_err(|error| error.context("the sequence"))?.remove(0);
        if sequence.is_volatile() || sequence.columns().is_empty() {
            return Err(Error::invalid("the sequence must follow from an event's columns, with no random value"));
        }
        let condition = |text: &Option<String>, what: &str| match text {
            Some(text) => binder.condition(text, &rows.outputs).map_err(|error| error.context(what)),
            None => Ok(Expr::boolean(false)),
        };
        Ok(Self {
            sequence,
            is_delete: condition(&events.delete_when, "the condition for deletes")?,
            is_truncation: condition(&events.truncate_when, "the condition for truncations")?,
            untracked: without(&untracked, &key),
            rows: rows.plan,
            chosen,
            key,
        })
    }

    /// Whether a column says what an event is, and so is of use even where the target lacks it.
    fn describes_events(&self, output: &Output) -> bool {
        [&self.sequence, &self.is_delete, &self.is_truncation].iter().any(|it| it.columns().contains(&output.column))
    }
}

fn named(outputs: &[Output], names: &[String], case: Case) -> Result<Vec<Output>> {
    let known = || outputs.iter().map(|output| &*output.name);
    let find = |name: &String| {
        let missing = || format!("the events have no column `{name}`{}", suggestion(name, known()));
        let index = case.position(name, known()).ok_or_else(|| Error::new(ErrorKind::NotFound, missing()))?;
        Ok(outputs[index].clone())
    };
    names.iter().map(find).collect()
}

fn without(outputs: &[Output], others: &[Output]) -> Vec<Output> {
    outputs.iter().filter(|output| others.iter().all(|other| other.name != output.name)).cloned().collect()
}

impl Mapping {
    pub fn new(
        binder: &Binder,
        source: &Source,
        mut target: Target,
        logic: &ComponentLogic,
        events: &Events,
    ) -> Result<Self> {
        let case = binder.scope.case;
        let column = |target: &Target, name: &str| {
            let fields = target.table.schema().as_struct().fields();
            case.position(name, fields.iter().map(|field| &field.name)).map(|index| fields[index].clone())
        };
        let is_new = |output: &&Output| column(&target, &output.name).is_none() && !source.describes_events(output);
        let new: Vec<_> = source.chosen.iter().filter(is_new).map(Output::field).collect();
        let shared = source.chosen.iter().filter(|output| column(&target, &output.name).is_some());
        let shared = shared.map(Output::field).collect();
        target = with_new_columns(target, new, shared, logic.new_columns, case)?;

        let needed = |name: &str, role: &str| {
            let message = || format!("`{}` has no column `{name}`, for {role}", target.table.name());
            column(&target, name).ok_or_else(|| Error::invalid(message()))
        };
        let mut columns = Vec::new();
        for output in &source.key {
            columns.push((needed(&output.name, "the key")?, output.clone()));
        }
        let period = match events.keeps_history() {
            true => Some([needed(START, "a version's start")?, needed(END, "a version's end")?]),
            false => None,
        };
        for output in without(&source.chosen, &source.key) {
            let is_free = |field: &NestedFieldRef| period.iter().flatten().all(|own| own.id != field.id);
            columns.extend(column(&target, &output.name).filter(is_free).map(|field| (field, output)));
        }

        let own_type = source.sequence.data_type();
        let mut sequence_type = own_type.clone();
        let mut stored_sequence = None;
        if let Some([start, end]) = &period {
            sequence_type = Type::of(&arrow_field(start)?)?;
            let fits = loses_nothing(own_type, &sequence_type) || *own_type == sequence_type;
            if !fits || Type::of(&arrow_field(end)?)? != sequence_type || end.required {
                return Err(Error::invalid(format!(
                    "the sequence is of type {own_type}, so {START} and {END} must be too, and {END} must allow NULL"
                )));
            }
        } else if let Some((field, _)) = columns.iter().find(|(_, it)| source.sequence.as_column() == Some(&it.column))
        {
            let stored_type = Type::of(&arrow_field(field)?)?;
            if !events.ignore_null_updates && (*own_type == stored_type || loses_nothing(own_type, &stored_type)) {
                sequence_type = stored_type;
                stored_sequence = Some(field.name.clone());
            }
        }
        let is_untracked = |output: &Output| source.untracked.iter().any(|own| own.name == output.name);
        Ok(Self {
            untracked: columns.iter().filter(|(_, it)| is_untracked(it)).map(|(field, _)| field.name.clone()).collect(),
            logged_only: Vec::new(),
            key_length: source.key.len(),
            ignores_nulls: events.ignore_null_updates,
            target,
            columns,
            sequence_type,
            stored_sequence,
            period,
        })
    }

    pub fn fields(&self) -> impl Iterator<Item = &NestedFieldRef> {
        self.columns.iter().map(|(field, _)| field).chain(&self.logged_only)
    }

    pub fn key(&self) -> impl Iterator<Item = &NestedFieldRef> {
        self.fields().take(self.key_length)
    }

    pub fn values(&self) -> impl Iterator<Item = &NestedFieldRef> {
        self.fields().skip(self.key_length)
    }

    pub fn form(&self) -> EventsForm {
        let mut key: Vec<_> = self.key().map(|field| field.id).collect();
        key.sort_unstable();
        EventsForm { key, keeps_history: self.period.is_some(), ignores_nulls: self.ignores_nulls }
    }
}
