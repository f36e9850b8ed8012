//! Which of a workload's tasks build on which.

use std::sync::Arc;

use serac_core::spec::NamedTables;
use serac_core::{Result, TableName};
use serac_spark::Sql;
use serac_spark::ast::TableReference;
use serac_sql::Engine;

use super::{Workload, WorkloadTask};
use crate::task::{Logic, Origin, Task};

impl Workload {
    /// The task and those that follow from it, in their order.
    pub fn downstream(&self, name: &str, engine: &Engine) -> Vec<&WorkloadTask> {
        self.reached_from(name, |from, to| self.feeds(from, to, engine))
    }

    /// The tasks before this one that it follows from, in their order.
    pub fn upstream(&self, name: &str, engine: &Engine) -> Vec<&WorkloadTask> {
        let reached = self.reached_from(name, |from, to| self.feeds(to, from, engine));
        let earlier = self.tasks.iter().take_while(|task| task.name != name);
        earlier.filter(|task| reached.iter().any(|own| own.name == task.name)).collect()
    }

    /// Whether a later task follows from this one.
    pub fn feeds_others(&self, task: &WorkloadTask, engine: &Engine) -> bool {
        let mut later = self.tasks.iter().skip_while(|other| other.name != task.name).skip(1);
        later.any(|other| self.feeds(task, other, engine))
    }

    /// Leaves out every task that does not follow from this one.
    pub fn narrow_to_downstream(&mut self, name: &str, engine: &Engine) -> Result<()> {
        self.task(Some(name))?;
        self.tasks = self.downstream(name, engine).into_iter().cloned().collect();
        self.outline.steps.retain(|step| self.tasks.iter().any(|task| task.name == step.name));
        Ok(())
    }

    fn reached_from(&self, name: &str, leads: impl Fn(&WorkloadTask, &WorkloadTask) -> bool) -> Vec<&WorkloadTask> {
        let (mut waiting, mut others): (Vec<_>, Vec<_>) = self.tasks.iter().partition(|task| task.name == name);
        while let Some(from) = waiting.pop() {
            waiting.extend(others.extract_if(.., |to| leads(from, to)));
        }
        self.tasks.iter().filter(|task| others.iter().all(|other| other.name != task.name)).collect()
    }

    fn feeds(&self, from: &WorkloadTask, to: &WorkloadTask, engine: &Engine) -> bool {
        let waits = self.outline.steps.iter().any(|step| step.name == to.name && step.after.contains(&from.name));
        let spelling = |task: &Task, name: TableName| {
            if task.case_sensitive { name.to_string() } else { name.to_string().to_lowercase() }
        };
        let written = from.task.named_tables(engine).target.map(|name| spelling(&from.task, name));
        let NamedTables { source, target, read } = to.task.named_tables(engine);
        waits || read.into_iter().chain(source).chain(target).any(|name| Some(spelling(&to.task, name)) == written)
    }
}

impl Task {
    pub fn named_tables(&self, engine: &Engine) -> NamedTables {
        let scope = self.scope(engine, &Default::default());
        let sql = match &self.logic {
            Logic::Sql(sql) => Some(sql),
            Logic::Component(logic) => logic.source.as_ref(),
        };
        let read = sql.and_then(|sql| sql.parse().ok()).map(|parsed| parsed.tables).unwrap_or_default();
        let source = self.track.as_ref().and_then(|track| match &track.origin {
            Origin::Table { name, .. } => scope.table_name(&Sql::table_name(name)).ok(),
            _ => None,
        });
        let alias = self.track.as_ref().and_then(|track| track.alias.as_ref());
        let is_table = |table: &&Arc<TableReference>| {
            let is_interval = matches!((&table.name[..], alias), ([name], Some(alias)) if scope.case.same(name, alias));
            table.arguments.is_none() && table.namesakes.is_empty() && !is_interval
        };
        NamedTables {
            source,
            target: self.target_name().and_then(|name| scope.table_name(&name)).ok(),
            read: read.iter().filter(is_table).filter_map(|table| scope.table_name(&table.name).ok()).collect(),
        }
    }
}
