//! Finding the table or the view that a name stands for, once.

use serac_core::{ErrorKind, TableName};
use serac_lake::spec::MAIN_BRANCH;
use serac_lake::{Table, View};
use serac_spark::{Error, Result};

use super::Binder;
use crate::scope::Home;

impl Binder {
    /// Makes this state of a table the one that the statement sees.
    pub fn pin(&mut self, table: &Table) {
        self.pinned.push(table.clone());
    }

    /// The same, in place of the state that it saw.
    pub fn repin(&mut self, table: &Table) {
        self.pinned.retain(|known| known.name() != table.name());
        self.pin(table);
    }

    /// Makes a name stand for a table that does not exist yet.
    pub fn pin_as(&mut self, parts: &[String], draft: &Table) -> Result<()> {
        self.drafted = Some((self.scope.table_name(parts)?, draft.clone()));
        Ok(())
    }

    /// The table that a statement writes, and the branch of it.
    pub async fn target(&mut self, parts: &[String]) -> Result<(Table, String)> {
        self.scope.check_is_no_temporary_view(parts)?;
        self.written = parts.into();
        if super::foreign::delta_location(parts).is_some() {
            return Err(Error::unsupported("writing a Delta table"));
        }
        let (table, branch) = match self.branch(parts, &self.scope.home()).await {
            Err(missing) if missing.kind == ErrorKind::NotFound => {
                return Err(self.scope.unless_a_view(parts, missing).await);
            }
            found => found?,
        };
        table.check_is_no_materialized_view()?;
        Ok((table, branch))
    }

    pub(super) async fn branch(&mut self, parts: &[String], home: &Home) -> Result<(Table, String)> {
        let (table, suffix) = self.table_and_suffix(parts, home).await?;
        let Some(suffix) = suffix else { return Ok((table, MAIN_BRANCH.into())) };
        let no_branch = || Error::invalid(format!("`{suffix}` names no branch; write branch_NAME"));
        Ok((table, suffix.strip_prefix("branch_").ok_or_else(no_branch)?.into()))
    }

    /// A table, and the part after its name if there is one, as in `t.snapshots` or `t.branch_audit`.
    pub(super) async fn table_and_suffix(&mut self, parts: &[String], home: &Home) -> Result<(Table, Option<String>)> {
        match (self.table(parts, home).await, parts.split_last()) {
            (Err(missing), Some((suffix, outer @ [_, ..]))) if missing.kind == ErrorKind::NotFound => {
                Ok((self.table(outer, home).await.map_err(|_| missing)?, Some(suffix.clone())))
            }
            (found, _) => Ok((found?, None)),
        }
    }

    pub(super) async fn table(&mut self, parts: &[String], home: &Home) -> Result<Table> {
        let name = self.full_name(parts, home)?;
        let drafted = self.drafted.iter().filter(|(written, _)| *written == name).map(|(_, draft)| draft);
        if let Some(table) = self.pinned.iter().filter(|table| *table.name() == name).chain(drafted).next() {
            return Ok(table.clone());
        }
        let loaded = self.scope.lake.load_table(&name, self.scope.case).await?;
        if let Some(table) = self.pinned.iter().find(|table| table.name() == loaded.name()) {
            return Ok(table.clone());
        }
        self.pin(&loaded);
        Ok(loaded)
    }

    pub(super) async fn view(&mut self, parts: &[String], home: &Home) -> Result<Option<View>> {
        let name = self.full_name(parts, home)?;
        let Some(loaded) = self.scope.lake.load_view(&name, self.scope.case).await? else { return Ok(None) };
        if let Some(view) = self.views.iter().find(|view| view.name == loaded.name) {
            return Ok(Some(view.clone()));
        }
        self.views.push(loaded.clone());
        Ok(Some(loaded))
    }

    /// A view's query may call its catalog by the name that another engine has for it.
    fn full_name(&self, parts: &[String], home: &Home) -> Result<TableName> {
        let calls_home = |first: &String, view: &View| {
            view.name.catalog == home.catalog && view.definition.catalog.as_ref() == Some(first)
        };
        let own = match parts {
            [first, rest @ ..] if rest.len() > 1 && self.scope.catalog(first).is_none() => {
                if self.views.iter().any(|view| calls_home(first, view)) { rest } else { parts }
            }
            _ => parts,
        };
        self.scope.table_name_from(home, own)
    }
}
