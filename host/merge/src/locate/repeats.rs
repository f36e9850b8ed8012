//! Source rows that share a key or a target row.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::Field;
use serac_core::ErrorKind;
use serac_lake::types::arrow_field;
use serac_spark::{Error, Result, display};

use super::{MAX_GATHERED_ROWS, Probe};
use crate::decide::Repeats;
use crate::formula::Input;
use crate::pairs::{Pairs, SourceRows};

impl Probe {
    pub(super) fn repeated_key(&self, row: usize) -> Result<Error> {
        Ok(self.repeat_error("have the key", self.shown_key(row)?))
    }

    pub(super) fn repeated_target(&self, pairs: &Pairs, row: usize) -> Result<Error> {
        let column =
            |number: &usize| Ok((arrow_field(&self.fields[*number])?, &pairs.columns[&Input::Target(*number)]));
        let columns = self.probed.iter().map(column).collect::<Result<_>>()?;
        Ok(self.repeat_error("match the target row with", shown(columns, row)?))
    }

    /// As in Spark, that is no error. But it is seldom meant, and the key's next change will have two rows to change.
    pub async fn notice_of_double_insert(&self) -> Result<Option<String>> {
        let repeats: HashSet<_> = match self.merge.decider.repeats() {
            Repeats::NoneOfATargetRow | Repeats::Ignored if !self.merge.join.keys.is_empty() => {
                self.index.repeats().collect()
            }
            _ => return Ok(None),
        };
        if repeats.is_empty() {
            return Ok(None);
        }
        let is_unmatched = |row: &u32| !self.is_matched[*row as usize].load(Relaxed);
        let firsts = (0..self.staged.len as u32).filter(|row| !repeats.contains(row));
        let keys = firsts.filter(|first| self.index.chain(*first).nth(1).is_some());
        let keys: Vec<Vec<_>> = keys.map(|first| self.index.chain(first).filter(is_unmatched).collect()).collect();

        let mut inserted = HashSet::new();
        for rows in keys.concat().chunks(MAX_GATHERED_ROWS) {
            let source = Some(SourceRows { staged: self.staged.clone(), rows: rows.to_vec().into() });
            inserted.extend(self.merge.decider.inserted(Pairs { len: rows.len(), source, ..Pairs::default() }).await?);
        }
        let is_double = |rows: &&Vec<u32>| rows.iter().filter(|row| inserted.contains(*row)).count() > 1;
        let Some(rows) = keys.iter().find(is_double) else { return Ok(None) };
        let key = self.shown_key(rows[0] as usize)?;
        Ok(Some(format!("the MERGE inserts the key ({key}) more than once; unless that is meant, {}", self.way_out())))
    }

    fn shown_key(&self, row: usize) -> Result<String> {
        let keys = self.merge.join.keys.iter().zip(&self.source_keys).map(|(key, values)| {
            let column = key.target.inputs.iter().find_map(|input| input.target()).unwrap_or_default();
            (key.source.field.as_ref().clone().with_name(&self.fields[column].name), values)
        });
        shown(keys.collect(), row)
    }

    fn repeat_error(&self, relation: &str, key: String) -> Error {
        let message = format!("multiple source rows {relation} ({key}); {}", self.way_out());
        Error::new(ErrorKind::RepeatedKey, message).with_row_key(key)
    }

    fn way_out(&self) -> &'static str {
        if self.merge.offers_latest {
            "keep one row for each key with the task's `latest`, as in latest = { key = [\"id\"], by = \"version\" }"
        } else {
            "keep one source row for each key, as with QUALIFY row_number() OVER (PARTITION BY ...) = 1"
        }
    }
}

fn shown(columns: Vec<(Field, &ArrayRef)>, row: usize) -> Result<String> {
    let mut shown = Vec::new();
    for (field, values) in columns {
        let text = display::text(&values.slice(row, 1), &field)?;
        shown.push(format!("{} = {}", field.name(), text.iter().flatten().next().unwrap_or("NULL")));
    }
    Ok(shown.join(", "))
}
