//! Carrying each row's origin through a plan, so that a failure can be traced to the row that it came from.

use std::collections::HashMap;

use super::{Operator, Plan};
use crate::expr::{Column, Expr, Report};
use crate::types::Type;

/// A plan, and its column of origins if its rows have any.
pub type Traced = (Plan, Option<Column>);

struct Tracer<'a> {
    origins: &'a [Column],
    report: &'a Report,
    shared: HashMap<usize, Traced>,
}

impl Plan {
    /// The same rows, with the values of `origins`, which are columns that some of its nodes make. A row that an
    /// expression fails on is reported, and goes on with a NULL. A row that several made up has no origin.
    pub fn traced(&self, origins: &[Column], report: &Report) -> Traced {
        Tracer { origins, report, shared: HashMap::new() }.trace(self)
    }
}

impl Tracer<'_> {
    #[recursive::recursive]
    fn trace(&mut self, plan: &Plan) -> Traced {
        if let Some(origin) = plan.own_columns().iter().find(|column| self.origins.contains(column)) {
            return (plan.clone(), Some(origin.clone()));
        }
        match plan.operator() {
            Operator::Recursion { .. } => return (plan.clone(), None),
            Operator::Shared if let Some(done) = self.shared.get(&plan.identity()) => return done.clone(),
            _ => {}
        }
        let inputs: Vec<_> = plan.inputs().iter().map(|input| self.trace(input)).collect();
        let traced = self.over(plan, inputs);
        if matches!(plan.operator(), Operator::Shared) {
            self.shared.insert(plan.identity(), traced.clone());
        }
        traced
    }

    fn over(&self, plan: &Plan, inputs: Vec<Traced>) -> Traced {
        let Some(first) = inputs.iter().find_map(|(_, origin)| origin.clone()) else {
            let is_same = inputs.iter().zip(plan.inputs()).all(|((new, _), old)| new.identity() == old.identity());
            let inputs = inputs.into_iter().map(|(input, _)| input).collect();
            return (if is_same { plan.clone() } else { plan.with_inputs(inputs) }, None);
        };
        let origin_of = |value: &Expr| match inputs.iter().find(|(input, _)| input.has_all_of(value)) {
            Some((_, origin)) => origin.clone(),
            None => Some(first.clone()),
        };
        let mut operator = plan.operator().mapped(&mut |value| value.with_parts_guarded(&origin_of, self.report));

        let mut own = plan.own_columns().to_vec();
        let passed_on = first.fresh();
        match &mut operator {
            Operator::Union => return (union(plan, inputs, &passed_on), Some(passed_on)),
            Operator::Project(values) => {
                values.push(first.expr());
                own.push(passed_on.clone());
            }
            _ => {}
        }
        let (inputs, origins): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
        let traced = Plan::new(operator, inputs, own);
        let origin = origins.into_iter().flatten().chain([passed_on]).find(|origin| traced.has(origin));
        (traced, origin)
    }
}

fn union(plan: &Plan, inputs: Vec<Traced>, origin: &Column) -> Plan {
    let lined_up = |((traced, origin), before): (Traced, &Plan)| {
        let origin = origin.map_or_else(|| Expr::null(Type::BigInt), |origin| origin.expr());
        (traced, before.columns().iter().map(Column::expr).chain([origin]).collect())
    };
    let columns = plan.own_columns().iter().chain([origin]).cloned().collect();
    Plan::union(inputs.into_iter().zip(plan.inputs()).map(lined_up), columns)
}
