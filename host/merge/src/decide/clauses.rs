use std::collections::BTreeSet;

use async_trait::async_trait;
use serac_spark::Result;

use super::{Decider, Repeats};
use crate::Side;
use crate::actions::{RowActions, Value};
use crate::formula::{Formula, Input};
use crate::pairs::Pairs;
use crate::write::WorkerSink;

/// The `WHEN` clauses of a `MERGE`. For each row, the first that holds decides.
pub struct Clauses(pub Vec<Clause>);

pub struct Clause {
    pub side: Side,
    pub condition: Option<Formula>,
    /// With none, the clause deletes.
    pub setters: Option<Vec<Setter>>,
}

pub struct Setter {
    /// A column's number, and then those of the struct members that lead to the one to set.
    pub path: Vec<usize>,
    pub value: Formula,
}

impl Clauses {
    fn of(&self, side: Side) -> impl Iterator<Item = &Clause> {
        self.0.iter().filter(move |clause| clause.side == side)
    }
}

#[async_trait]
impl Decider for Clauses {
    fn source_columns(&self) -> BTreeSet<usize> {
        let values = self.0.iter().flat_map(|clause| clause.setters.iter().flatten()).map(|setter| &setter.value);
        let formulas = self.0.iter().flat_map(|clause| &clause.condition).chain(values);
        formulas.flat_map(|formula| &formula.inputs).filter_map(|input| input.source()).collect()
    }

    fn takes(&self, side: Side) -> bool {
        self.of(side).next().is_some()
    }

    fn only_copies(&self, source: usize, target: usize) -> bool {
        let is_copy = |setter: &Setter| {
            let from = setter.value.column();
            setter.path.len() == 1 && [Some(Input::Source(source)), Some(Input::Target(target))].contains(&from)
        };
        self.0.iter().all(|clause| {
            match clause.setters.as_ref().map(|all| all.iter().find(|setter| setter.path[0] == target)) {
                Some(Some(setter)) => is_copy(setter),
                Some(None) => clause.side != Side::SourceOnly,
                None => true,
            }
        })
    }

    fn repeats(&self) -> Repeats {
        let is_bare_delete = |clause: &Clause| clause.condition.is_none() && clause.setters.is_none();
        if self.of(Side::Matched).all(is_bare_delete) { Repeats::Ignored } else { Repeats::NoneOfATargetRow }
    }

    async fn inserted(&self, mut undecided: Pairs) -> Result<Vec<u32>> {
        let numbers = |pairs: &Pairs| pairs.source.iter().flat_map(|source| source.rows.values().to_vec()).collect();
        let conditions: Vec<_> = self.of(Side::SourceOnly).map(|clause| &clause.condition).collect();
        let mut inserted: Vec<Vec<u32>> = Vec::new();
        for condition in conditions {
            let Some(condition) = condition else {
                inserted.push(numbers(&undecided));
                break;
            };
            let (chosen, others) = undecided.split_by(condition).await?;
            inserted.push(numbers(&chosen));
            undecided = undecided.select(&others)?;
        }
        Ok(inserted.concat())
    }

    async fn decide(&self, side: Side, mut undecided: Pairs, worker_sink: &WorkerSink) -> Result<()> {
        let clauses: Vec<_> = self.of(side).collect();
        for clause in clauses {
            let chosen = match &clause.condition {
                Some(condition) => {
                    let (chosen, others) = undecided.split_by(condition).await?;
                    undecided = undecided.select(&others)?;
                    chosen
                }
                None => std::mem::take(&mut undecided),
            };
            if chosen.len > 0 {
                worker_sink.apply(clause.actions(chosen).await?).await?;
            }
            if undecided.len == 0 {
                break;
            }
        }
        Ok(())
    }
}

impl Clause {
    async fn actions(&self, mut pairs: Pairs) -> Result<RowActions> {
        let Some(setters) = &self.setters else { return Ok(RowActions::Delete(pairs)) };
        let inputs: Vec<_> = setters.iter().flat_map(|setter| setter.value.inputs.clone()).collect();
        pairs.fetch(&inputs).await?;
        let mut values = Vec::new();
        for Setter { path, value } in setters {
            values.push(Value { path: path.clone(), values: pairs.evaluate(value).await?, field: value.field.clone() });
        }
        Ok(if self.side == Side::SourceOnly {
            RowActions::Insert(pairs.len, values)
        } else {
            RowActions::Update(pairs, values)
        })
    }
}
