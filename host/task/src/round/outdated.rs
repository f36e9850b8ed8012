//! Rejected rows that a later retry must not apply, since a round has applied them or has judged them anew.

use serac_lake::Table;
use serac_lake::progress::{OutdatedRejects, StagedRejects};
use serac_spark::Result;
use serac_sql::Screen;

use super::Round;
use super::recall::Recalled;
use crate::refresh;

impl Round<'_> {
    pub(super) async fn outdated_rejects(
        &self,
        recalled: &Recalled,
        target: &Table,
        screen: &Screen,
        judges_all: bool,
    ) -> Result<Option<OutdatedRejects>> {
        let starts_over = recalled.is_refresh || recalled.marker.as_ref().is_some_and(refresh::is_restart);
        let run_id = self.options.run_id.clone();
        Ok(match &screen.retried {
            Some(retried) => Some(OutdatedRejects::Retried(retried.id.clone())),
            None if starts_over => Some(OutdatedRejects::Before(run_id)),
            None if self.options.replay.is_some() => None,
            None if judges_all => Some(OutdatedRejects::RowsBefore(run_id)),
            None => self.undone_rejects(recalled, target).await?,
        })
    }

    /// The rejects table is ahead of the marker only after a rollback of the target.
    pub(super) async fn undone_rejects(&self, recalled: &Recalled, target: &Table) -> Result<Option<OutdatedRejects>> {
        let published = recalled.marker.as_ref().map(|marker| marker.published);
        let Some(rejects) = self.task.rejects_table(self.scope, true).await? else { return Ok(None) };
        let last = StagedRejects::last_appended(&rejects, &self.task.id, target).await?;
        if last <= published.map(|published| published.sequence_number)
            || last > Some(target.metadata().last_sequence_number())
        {
            return Ok(None);
        }
        let run_id = self.options.run_id.clone();
        let Some(published) = published else { return Ok(Some(OutdatedRejects::Before(run_id))) };
        let main = target.ancestry(target.metadata().current_snapshot());
        let oldest = main.take_while(|snapshot| snapshot.sequence_number() >= published.sequence_number).last();
        let position = recalled.unread.progress_before().from_snapshot;
        Ok(oldest.map(|snapshot| OutdatedRejects::Undone {
            after_ms: Table::clock_time_ms(snapshot),
            position,
            run_id,
        }))
    }
}
