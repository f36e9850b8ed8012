//! The steps at the top of a query that take one row at a time.

use serac_spark::plan::{Operator, kept};
use serac_spark::{Column, Expr, Plan};

#[derive(Clone)]
pub(super) struct Head {
    /// From the lowest up. The last is a projection.
    steps: Vec<Plan>,
}

impl Head {
    /// With the step under it.
    pub fn of(plan: &Plan) -> (Self, Plan) {
        let mut steps = Vec::new();
        let mut base = plan;
        while matches!(base.operator(), Operator::Project(_) | Operator::Filter(_) | Operator::Sort(_)) {
            steps.push(base.clone());
            base = &base.inputs()[0];
        }
        steps.reverse();
        (Self { steps }, base.clone())
    }

    /// The number of a column of the query that is this one of the base, unchanged.
    pub fn place_of(&self, column: &Column) -> Option<usize> {
        let names = self.steps.iter().fold(vec![column.clone()], names_after);
        self.steps.last()?.columns().iter().position(|own| names.contains(own))
    }

    pub fn has_filter(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.operator(), Operator::Filter(_)))
    }

    /// If it has one condition, that and the names which a column of the base has there.
    pub fn only_condition(&self, column: &Column) -> Option<(Expr, Vec<Column>)> {
        let mut names = vec![column.clone()];
        let mut conditions = Vec::new();
        for step in &self.steps {
            if let Operator::Filter(condition) = step.operator() {
                conditions.push((condition.clone(), names.clone()));
            }
            names = names_after(names, step);
        }
        conditions.pop().filter(|_| conditions.is_empty())
    }

    /// The query's columns, and then the `carried` ones of the base.
    pub fn over(&self, base: Plan, carried: &[Column]) -> Plan {
        self.steps.iter().fold(base, |rows, step| match step.operator() {
            Operator::Project(values) => {
                let own = step.own_columns().iter().cloned().zip(values.iter().cloned());
                rows.project(own.chain(carried.iter().map(kept)))
            }
            _ => step.with_inputs(vec![rows]),
        })
    }
}

fn names_after(names: Vec<Column>, step: &Plan) -> Vec<Column> {
    let Operator::Project(values) = step.operator() else { return names };
    let is_copy = |value: &Expr| value.as_column().is_some_and(|column| names.contains(column));
    step.own_columns().iter().zip(values).filter(|(_, value)| is_copy(value)).map(|(own, _)| own.clone()).collect()
}
