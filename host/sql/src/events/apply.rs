//! From the files of a run's events to the job that changes the target.

use std::sync::Arc;

use serac_core::spec::NewColumns;
use serac_lake::ContentFile;
use serac_lake::scan::ScanFile;
use serac_lake::spec::NestedFieldRef;
use serac_merge::{Failures, Guest, Job, Merge, Step, Target, Written};
use serac_source::iceberg::Content;
use serac_spark::expr::{Comparison, digest};
use serac_spark::{Column, Error, Expr, Plan, Result, Sql, Type, Value, display};
use serde_json::json;

use super::columns::Mapping;
use super::log::{Log, Marks, PendingLog, all_rows, column_for};
use super::prune::Pruner;
use super::{DELETE, KIND, ORIGIN, PUT, SEQUENCE, TRUNCATE};
use crate::own_sql::OwnSql;
use crate::{ComponentLogic, Keep, Scope, planner};

/// The values of `__age`, by which the component knows where a row is from.
const VERSION: u8 = 0;
const LOGGED: u8 = 1;
const NEW: u8 = 2;

pub struct Applier {
    pub(super) scope: Scope,
    pub(super) logic: ComponentLogic,
    pub(super) keep: Keep,
    pub(super) guest: Guest,
    pub(super) run_id: String,
    pub(super) mapping: Mapping,
    pub(super) log: Log,
}

pub struct Applied {
    pub written: Written,
    pub log: PendingLog,
}

/// Statements over a run's events, which they call `arrived`.
struct Planner<'a> {
    applier: &'a Applier,
    own: OwnSql,
    target: Target,
    /// Queries, whose rows together are what the component decides from.
    inputs: Vec<String>,
}

impl Applier {
    /// The target, as the job will leave its schema.
    pub fn target(&self) -> &Target {
        &self.mapping.target
    }

    /// Plans the second step as if there were no event.
    pub async fn check(&self) -> Result<()> {
        self.plan(&[], None).await.map(drop)
    }

    /// `arrivals` is the job that writes the events' files. Even a dry run writes those.
    pub async fn run(mut self, scope: &Scope, mut arrivals: Job, is_dry: bool) -> Result<Applied> {
        let failures = arrivals.failures.clone();
        let rejects = arrivals.rejects.take();
        let set_aside = std::mem::take(&mut arrivals.set_aside);
        let logged = arrivals.run(scope, false).await?;

        let apply = async {
            logged.publication.staging.finish_uploads().await?;
            let (job, marks) = self.plan(&logged.publication.added, failures.as_ref()).await?;
            Ok::<_, Error>((Job { rejects, set_aside, ..job }.run(scope, is_dry).await?, marks))
        };
        let applied = Box::pin(apply).await;
        if applied.is_err() {
            logged.publication.staging.discard().await;
        }
        let (mut written, marks) = applied?;
        written.result.counts.read = logged.result.counts.read;
        self.log.marks = marks;
        let pruner = Pruner::new(self.keep, &self.mapping);
        let log = PendingLog { scope: self.scope, log: self.log, form: self.mapping.form(), pruner, written: logged };
        Ok(Applied { written, log })
    }

    async fn plan(&self, files: &[ContentFile], failures: Option<&Arc<Failures>>) -> Result<(Job, Marks)> {
        let mut own = OwnSql::new(&self.scope);
        let log = &self.log;
        let files = Content::Files(files.iter().cloned().map(ScanFile::uncommitted).collect());
        let arrived = own.binder().scan(&log.table, files, log.table.schema().as_struct().fields())?;
        own.define("arrived", arrived.clone());
        let ends = format!("min({SEQUENCE}), max({SEQUENCE}), max(if({KIND} = {TRUNCATE}, {SEQUENCE}, NULL))");
        let ends = own.first_row(&format!("SELECT {ends} FROM arrived")).await?.unwrap_or_default();
        let [lowest, highest, truncated] = <[_; 3]>::try_from(ends).unwrap_or_default();
        let marks = Marks {
            highest: highest.max(log.marks.highest.clone()),
            truncated: truncated.max(log.marks.truncated.clone()),
            ..log.marks.clone()
        };
        own.define("arrived", self.since(&marks.truncated, arrived));

        let mut planner = Planner { applier: self, own, target: self.mapping.target.clone(), inputs: Vec::new() };
        if marks.truncated != log.marks.truncated && !planner.add_deletes_before(&marks.truncated).await? {
            let logged = all_rows(&planner.own.binder(), &log.table).await?;
            planner.add_events("logged", self.since(&marks.truncated, logged), LOGGED);
            planner.target.table = planner.target.table.emptied(true);
        } else if !lowest.is_null() && lowest <= log.marks.highest {
            planner.add_later_events(&lowest).await?;
        }
        planner.inputs.push(planner.events_in("arrived", NEW));
        Ok((planner.job(failures).await?, marks))
    }

    /// The events of keys that a truncation leaves. One that has its sequence comes after it.
    fn since(&self, truncated: &Value<'static>, events: Plan) -> Plan {
        let named = |name: &str| events.columns().iter().find(|column| column.name() == name).map(Column::expr);
        let is_of_key = named(KIND).map(|kind| kind.compare(Comparison::Less, &Expr::int(TRUNCATE)));
        let sequence = named(SEQUENCE).filter(|_| !truncated.is_null());
        let survives = sequence.map(|own| own.compare(Comparison::GreaterOrEqual, &self.log.literal(truncated)));
        events.filter(is_of_key.into_iter().chain(survives))
    }
}

fn name_of(field: &NestedFieldRef) -> String {
    Sql::quoted_name(&field.name)
}

fn joined(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}

fn only_merge(mut job: Job) -> Result<Merge> {
    match job.steps.pop() {
        Some(Step::Merge(merge)) => Ok(*merge),
        _ => Err(Error::internal("a merge was planned as something else")),
    }
}

impl Planner<'_> {
    fn events_in(&self, rows: &str, age: u8) -> String {
        let own = |field: &NestedFieldRef| format!("{} AS {}", column_for(field.id), name_of(field));
        let columns = joined(self.applier.mapping.fields().map(own), ", ");
        let origin = if age == NEW { ORIGIN } else { "CAST(NULL AS BIGINT)" };
        let no_end = format!("if(false, {SEQUENCE}, NULL)");
        format!(
            "SELECT {columns}, {SEQUENCE}, {no_end} AS __end, {KIND}, {age} AS __age, {origin} AS {ORIGIN} FROM {rows}"
        )
    }

    fn add_events(&mut self, name: &'static str, rows: Plan, age: u8) {
        self.own.define(name, rows);
        self.inputs.push(self.events_in(name, age));
    }

    /// Turns a truncation into deletes, if the target has rows that outlast it: the log lacks those of a first copy.
    async fn add_deletes_before(&mut self, truncated: &Value<'static>) -> Result<bool> {
        let Applier { log, mapping, .. } = self.applier;
        let Some(name) = &mapping.stored_sequence else { return Ok(false) };
        let binder = self.own.binder();
        let rows = all_rows(&binder, &self.target.table).await?;
        let Some(stored) = rows.columns().iter().find(|column| column.name() == name) else { return Ok(false) };
        let sequence = binder.analyzer.cast(&stored.expr(), &log.sequence_type)?;
        let outlasts = sequence.compare(Comparison::GreaterOrEqual, &log.literal(truncated));
        self.own.define("outlasting", rows.filter([outlasts.clone()]));
        if self.own.first_row("SELECT 1 FROM outlasting").await?.is_none() {
            return Ok(false);
        }

        let goes = outlasts.or_else(&Expr::boolean(false)).negated();
        let named = |field: &NestedFieldRef| format!("{} AS {}", name_of(field), column_for(field.id));
        let columns = joined(mapping.fields().map(named), ", ");
        self.own.define("truncated", rows.filter([goes]));
        let deletes =
            format!("(SELECT {columns}, {} AS {SEQUENCE}, {DELETE} AS {KIND} FROM truncated)", Sql::quoted_name(name));
        self.inputs.push(self.events_in(&deletes, LOGGED));
        Ok(true)
    }

    /// The rows `t` of a table that have a key of `events` and meet a condition. To the condition, `s.__first` is the
    /// lowest sequence that the key has there.
    async fn look_up(
        &self,
        table: &Target,
        column: fn(&NestedFieldRef) -> String,
        events: &str,
        condition: &str,
    ) -> Result<Plan> {
        let mut own = self.own.clone();
        let name = own.pin(&table.table);
        let mapping = &self.applier.mapping;
        let key = joined(mapping.key().map(|field| column_for(field.id)), ", ");
        let on =
            joined(mapping.key().map(|field| format!("t.{} = s.{}", column(field), column_for(field.id))), " AND ");
        let firsts = format!("SELECT {key}, min({SEQUENCE}) AS __first FROM {events} GROUP BY {key}");
        let search = format!("MERGE INTO {name} t USING ({firsts}) s ON {on} AND {condition} WHEN MATCHED THEN DELETE");
        only_merge(own.job(&search).await?)?.matched_rows(table.clone(), &own.scope)
    }

    /// The logged events that do not come before their key's new ones.
    async fn add_later_events(&mut self, lowest: &Value<'static>) -> Result<()> {
        let Applier { log, mapping, .. } = self.applier;
        let mut condition = format!("t.{SEQUENCE} >= s.__first");
        // This lets the search pass over the files of earlier runs.
        if log.sequence_type.is_numeric() || log.sequence_type.is_date_or_timestamp() {
            self.own.set("lowest", display::json(lowest, &log.sequence_type).trim_matches('"'));
            condition += &format!(" AND t.{SEQUENCE} >= CAST(:lowest AS {})", log.sequence_type);
        }
        let table = Target::on_main(log.table.clone());
        let column = |field: &NestedFieldRef| column_for(field.id);
        let mut logged = self.look_up(&table, column, "arrived", &condition).await?;
        // A version shows only the last of its untracked values, so the earlier ones must come from the log.
        if !mapping.untracked.is_empty() {
            self.own.define("later", logged);
            logged = self.look_up(&table, column, "later", "true").await?;
        }
        self.add_events("logged", logged, LOGGED);
        Ok(())
    }

    /// The stored versions that do not end before their key's new events.
    async fn add_versions(&mut self, [start, end]: [String; 2]) -> Result<()> {
        let is_reached = format!("(t.{end} IS NULL OR t.{end} >= s.__first)");
        let versions = self.look_up(&self.target, name_of, "arrived", &is_reached).await?;
        self.own.define("stored", versions);
        let columns = joined(self.applier.mapping.fields().map(name_of), ", ");
        let period = format!("{start} AS {SEQUENCE}, {end} AS __end");
        let rest = format!("{PUT} AS {KIND}, {VERSION} AS __age, CAST(NULL AS BIGINT) AS {ORIGIN}");
        self.inputs.insert(0, format!("SELECT {columns}, {period}, {rest} FROM stored"));
        Ok(())
    }

    async fn job(mut self, failures: Option<&Arc<Failures>>) -> Result<Job> {
        let mapping = &self.applier.mapping;
        let Some([start, end]) = mapping.period.as_ref().map(|period| period.each_ref().map(name_of)) else {
            return self.decision(self.target.clone(), failures).await;
        };
        if self.target.table.has_data_files().await? {
            self.add_versions([start.clone(), end.clone()]).await?;
        }
        // A key's versions lie in several files, so the component gets them as rows, and answers with rows.
        let nowhere = Target { table: self.target.table.emptied(true), ..self.target.clone() };
        let decision = only_merge(self.decision(nowhere.clone(), failures).await?)?;
        self.own.define("versions", decision.added_rows(nowhere, &self.own.scope)?);

        let name = self.own.pin(&self.target.table);
        let pair = |column: String| format!("t.{column} = s.{column}");
        let on = joined(mapping.key().map(name_of).chain([start.clone()]).map(pair), " AND ");
        let set = joined(mapping.values().map(name_of).chain([end.clone()]).map(pair), ", ");
        let is_gone = format!("s.{end} <=> s.{start}");
        let merge = format!(
            "MERGE INTO {name} t USING versions s ON {on} WHEN MATCHED AND {is_gone} THEN DELETE \
             WHEN MATCHED THEN UPDATE SET {set} WHEN NOT MATCHED THEN INSERT *"
        );
        let job = self.own.job(&merge).await?;
        Ok(Job { target: self.target, reads_target: true, failures: failures.cloned(), ..job })
    }

    /// The component's merge of all inputs.
    async fn decision(&self, target: Target, failures: Option<&Arc<Failures>>) -> Result<Job> {
        let Applier { mapping, log, guest, run_id, .. } = self.applier;
        let events = self.own.query(&self.inputs.join(" UNION ALL ")).await?;
        let digest_of = |name: &str, is_wanted: &dyn Fn(i32) -> bool| {
            let values = mapping.values().zip(events.columns().into_iter().skip(mapping.key_length));
            let values: Vec<_> = values.filter(|(field, _)| is_wanted(field.id)).map(|(_, column)| column).collect();
            (Column::new(name, Type::BigInt), digest(&values))
        };
        let digests =
            [digest_of("__digest", &|_| true), digest_of("__first_digest", &|id| log.first_columns.contains(&id))];
        let named = events.outputs.iter().map(|it| (Column::new(&*it.name, it.column.data_type().clone()), it.expr()));
        let events = events.plan.project(named.chain(digests));
        let origins: Vec<_> = events.columns().iter().filter(|column| column.name() == ORIGIN).cloned().collect();
        let mut own = self.own.clone();
        own.define("events", events);

        let names =
            |fields: &mut dyn Iterator<Item = &NestedFieldRef>| fields.map(|it| it.name.clone()).collect::<Vec<_>>();
        let config = json!({"events": {
            "values": names(&mut mapping.values()),
            "ignores_nulls": mapping.ignores_nulls,
            "stored_sequence": mapping.stored_sequence,
            "period": mapping.period.as_ref().map(|period| names(&mut period.iter())),
            "untracked": mapping.untracked,
        }});
        let logic = ComponentLogic {
            on: names(&mut mapping.key()),
            // Of two events that cannot both be, the later to come is at fault.
            order_by: vec!["__age".into()],
            new_columns: NewColumns::Ignore,
            keeps_rejects: false,
            config,
            ..self.applier.logic.clone()
        };
        let source = Sql::single("SELECT * FROM events")?;
        let mut job = planner::component::plan(&mut own.binder(), target, &logic, &source, guest, run_id).await?;
        if let Some(failures) = failures {
            job.blame(&origins, failures);
        }
        Ok(job)
    }
}
