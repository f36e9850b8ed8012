use serac_sdk::{Actions, Batch, Context, Error, Fill, Input, Output, Plan, Result, Task};

pub(crate) fn upsert(actions: &mut Actions, batch: &Batch, row: usize, fill: Fill) {
    if batch.has_target(row) { actions.update(row, fill) } else { actions.insert(row, fill) }
}

/// An upsert that takes every source column through the sandbox, and writes it to the target column of its name.
pub(crate) struct Echo {
    columns: Vec<(Input, Output)>,
}

impl Task for Echo {
    fn open(context: &Context) -> Result<(Self, Plan)> {
        let mut plan = Plan::new();
        let mut columns = Vec::new();
        for source in context.source().columns() {
            let input = plan.read(source);
            if let Some(target) = context.target().find(source.name())? {
                columns.push((input, plan.write(target)?));
            }
        }
        Ok((Self { columns }, plan))
    }

    fn apply(&mut self, batch: &Batch) -> Result<Actions> {
        let mut actions = Actions::new(batch);
        batch.rows().for_each(|row| upsert(&mut actions, batch, row, Fill::Write));
        for &(input, output) in &self.columns {
            batch.column(input).iter().try_for_each(|value| actions.push(output, value))?;
        }
        Ok(actions)
    }
}

/// Adds the `n` of all of a key's rows to the target's `n`. A NULL counts as 0.
pub(crate) struct SumRepeats {
    added: Input,
    before: Input,
    after: Output,
}

impl Task for SumRepeats {
    fn open(context: &Context) -> Result<(Self, Plan)> {
        let (source, target) = (context.source(), context.target());
        let mut plan = Plan::new();
        plan.take_repeats();
        plan.copy(source.column("id")?, target.column("id")?)?;
        let (added, total) = (plan.read(source.column("n")?), target.column("n")?);
        Ok((Self { added, before: plan.read(total), after: plan.write(total)? }, plan))
    }

    fn apply(&mut self, batch: &Batch) -> Result<Actions> {
        let (added, before) = (batch.column(self.added).typed::<i64>()?, batch.column(self.before).typed::<i64>()?);
        let mut actions = Actions::new(batch);
        for group in batch.groups() {
            let row = group.start;
            let sum = group.filter_map(|row| added.get(row)).try_fold(before.get(row).unwrap_or(0), i64::checked_add);
            upsert(&mut actions, batch, row, Fill::CopyAndWrite);
            actions.push(self.after, sum.ok_or_else(|| Error::new("the sum of n overflows"))?)?;
        }
        Ok(actions)
    }
}

/// Keeps every version of a row, with `is_current` set on the last.
pub(crate) struct History {
    is_current: Output,
}

impl Task for History {
    fn open(context: &Context) -> Result<(Self, Plan)> {
        let is_current = context.target().column("is_current")?;
        let mut plan = Plan::new();
        plan.copy_by_name(context)?;
        plan.filter_target(is_current, true)?;
        Ok((Self { is_current: plan.write(is_current)? }, plan))
    }

    fn apply(&mut self, batch: &Batch) -> Result<Actions> {
        let mut actions = Actions::new(batch);
        for row in batch.rows() {
            if batch.has_target(row) {
                actions.update(row, Fill::Write);
                actions.push(self.is_current, false)?;
            }
            actions.insert(row, Fill::CopyAndWrite);
            actions.push(self.is_current, true)?;
        }
        Ok(actions)
    }
}

/// An upsert that rejects rows whose `n` is below 0.
pub(crate) struct RejectNegative {
    n: Input,
}

impl Task for RejectNegative {
    fn open(context: &Context) -> Result<(Self, Plan)> {
        let mut plan = Plan::new();
        plan.copy_by_name(context)?;
        Ok((Self { n: plan.read(context.source().column("n")?) }, plan))
    }

    fn apply(&mut self, batch: &Batch) -> Result<Actions> {
        let mut actions = Actions::new(batch);
        for (row, n) in batch.column(self.n).typed::<i64>()?.iter().enumerate() {
            match n {
                Some(n @ ..0) => actions.reject(row, format!("n is negative: {n}")),
                _ => upsert(&mut actions, batch, row, Fill::Copy),
            }
        }
        Ok(actions)
    }
}
