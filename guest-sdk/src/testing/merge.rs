//! A whole run in memory: the join before a task, and the writes after it.

use std::collections::HashSet;

use super::{Action, Answer, Harness, Row, Table};
use crate::{ArrayBuf, Error, Field, Fill, Result, Task, Value};

type Values<'a> = Vec<Value<'a>>;

/// A row of the batch, as row numbers of the two tables.
struct Pair {
    source: Option<usize>,
    target: Option<usize>,
    repeat: bool,
}

impl<T: Task> Harness<T> {
    /// Runs the task on all of `source`, in its order, and changes `target` as a run would. Returns the numbers of the
    /// rejected source rows, with their reasons.
    ///
    /// Updated rows keep their place, and inserted ones come last. Copied values are not cast, only widened.
    pub fn merge(&mut self, source: &Table, target: &mut Table) -> Result<Vec<(usize, String)>> {
        if source.fields() != self.setup.source || target.fields() != self.setup.target {
            return Err(Error::new("the tables do not have the schemas that the task was opened with"));
        }
        let (sources, targets) = (source.rows(), target.rows());
        let pairs = self.join(&sources, &targets)?;
        let row = |pair: &Pair| Row {
            source: pair.source.map(|source| sources[source].clone()),
            target: pair.target.map(|target| targets[target].clone()),
            repeat: pair.repeat,
        };
        let answer = self.apply(&pairs.iter().map(row).collect::<Vec<_>>())?;

        let mut rows: Vec<_> = targets.iter().cloned().map(Some).collect();
        let mut changed = vec![false; targets.len()];
        let mut claim = |row: usize| match pairs[row].target {
            Some(target) if !std::mem::replace(&mut changed[target], true) => Ok(target),
            Some(_) => Err(Error::new("a target row has more than one update or delete")),
            None => Err(Error::new("a source row that matched nothing has an update or a delete")),
        };
        // `apply` has refused any action that copies or rejects a row without a source.
        let source_of = |row: usize| pairs[row].source.map_or(&[][..], |source| &sources[source]);
        let (mut writes, mut rejects) = (0, Vec::new());
        for action in answer.actions() {
            match *action {
                Action::Update(row, fill) => {
                    let target = claim(row)?;
                    let source = source_of(row);
                    rows[target] = Some(self.filled(targets[target].clone(), fill, source, &answer, &mut writes));
                }
                Action::Insert(row, fill) => {
                    let nulls = vec![Value::Null; self.setup.target.len()];
                    rows.push(Some(self.filled(nulls, fill, source_of(row), &answer, &mut writes)));
                }
                Action::Delete(row) => rows[claim(row)?] = None,
                Action::Reject(row, _) if answer.actions().iter().filter(|other| other.row() == row).count() > 1 => {
                    return Err(Error::new("a rejected row has another action"));
                }
                Action::Reject(row, ref reason) => {
                    rejects.extend(pairs[row].source.map(|source| (source, reason.clone())))
                }
            }
        }
        let mut merged = Table::new(&self.setup.target);
        rows.iter().flatten().try_for_each(|row| merged.push(row))?;
        *target = merged;
        rejects.sort();
        Ok(rejects)
    }

    fn join(&self, sources: &[Values<'_>], targets: &[Values<'_>]) -> Result<Vec<Pair>> {
        let (source_key, target_key): (Vec<_>, Vec<_>) = self.keys.iter().copied().unzip();
        for &(from, to) in &self.keys {
            let (from, to) = (&self.setup.source[from as usize], &self.setup.target[to as usize]);
            if from.data_type() != to.data_type() {
                return Err(Error::new(format!("the key `{}` must have one type in both test tables", from.name())));
            }
        }
        let mut groups: Vec<(Option<Values<'_>>, Vec<usize>)> = Vec::new();
        for (number, row) in sources.iter().enumerate() {
            let key = key_of(row, &source_key);
            match groups.iter_mut().find(|(other, _)| key.is_some() && *other == key) {
                Some((_, group)) if self.plan.takes_repeats => group.push(number),
                Some(_) => return Err(Error::new("multiple source rows have one key, and the task takes no repeats")),
                None => groups.push((key, vec![number])),
            }
        }
        let candidates = self.filtered(targets)?;
        let mut pairs = Vec::new();
        for (key, group) in groups {
            let matches = candidates.iter().filter(|&&row| key.is_some() && key_of(&targets[row], &target_key) == key);
            let matches: Vec<_> = matches.copied().map(Some).collect();
            for target in if matches.is_empty() { vec![None] } else { matches } {
                pairs.extend(group.iter().map(|&source| Pair {
                    source: Some(source),
                    target,
                    repeat: source != group[0],
                }));
            }
        }
        if self.takes_unmatched_target() {
            let matched: HashSet<_> = pairs.iter().filter_map(|pair| pair.target).collect();
            let unmatched = candidates.into_iter().filter(|row| !matched.contains(row));
            pairs.extend(unmatched.map(|row| Pair { source: None, target: Some(row), repeat: false }));
        }
        Ok(pairs)
    }

    /// The target rows that the plan's filters let into the join.
    fn filtered(&self, targets: &[Values<'_>]) -> Result<Vec<usize>> {
        let mut rows: Vec<_> = (0..targets.len()).collect();
        for filter in &self.plan.target_filters {
            let column = filter.column as usize;
            let field = Field::optional("filter", self.setup.target[column].data_type().clone());
            let wanted = ArrayBuf::from_raw(&field, &mut vec![filter.value.clone()].into_iter())?;
            rows.retain(|&row| targets[row][column] == wanted.as_array().value(0));
        }
        Ok(rows)
    }

    fn filled<'a>(
        &self,
        mut row: Values<'a>,
        fill: Fill,
        source: &[Value<'a>],
        answer: &'a Answer,
        writes: &mut usize,
    ) -> Values<'a> {
        if fill != Fill::Write {
            self.plan.copied_columns.iter().for_each(|&(from, to)| row[to as usize] = source[from as usize]);
        }
        if fill != Fill::Copy {
            for (&column, values) in std::iter::zip(&self.plan.written_columns, &answer.written) {
                row[column as usize] = values.as_array().value(*writes);
            }
            *writes += 1;
        }
        row
    }
}

/// `None` matches nothing.
fn key_of<'a>(row: &[Value<'a>], columns: &[u32]) -> Option<Values<'a>> {
    let key: Vec<_> = columns.iter().map(|&column| row[column as usize]).collect();
    (!key.is_empty() && !key.contains(&Value::Null)).then_some(key)
}
