//! Joins in a `FROM` clause.

use super::Analyzer;
use super::scope::{Clause, find};
use crate::expr::{Column, Expr};
use crate::plan::{JoinKind, Operator, Plan};
use crate::relation::{Output, Relation};
use crate::syntax::ast::{self, Criteria};
use crate::{Error, Result};

impl Analyzer {
    /// It takes the present scope for its own.
    pub(super) fn join(&mut self, left: Relation, join: &ast::Join) -> Result<Relation> {
        let kind = match join.kind {
            ast::JoinKind::Inner => JoinKind::Inner,
            ast::JoinKind::Left => JoinKind::Left,
            _ if join.is_lateral => return Err(Error::invalid("a LATERAL join must be an inner or a left one")),
            ast::JoinKind::Right => JoinKind::Right,
            ast::JoinKind::Full => JoinKind::Full,
            ast::JoinKind::Semi => JoinKind::Semi,
            ast::JoinKind::Anti => JoinKind::Anti,
        };
        if join.is_lateral {
            self.scope.enter(Clause::Other("in a LATERAL join"), vec![left.outputs.clone()]);
        }
        let right = self.relation(&join.right)?;
        let both = [&left.outputs[..], &right.outputs].concat();
        self.scope.enter(Clause::Other("in ON"), vec![both.clone()]);
        let condition = match &join.criteria {
            // Spark drops the rows that have no match here, as if the join were an inner one.
            Criteria::None
                if kind == JoinKind::Left
                    && join.is_lateral
                    && generated_directly(&left.plan, &right.plan).is_some() =>
            {
                return Err(Error::unsupported("LEFT JOIN LATERAL of a generator, with no ON,").advise("add ON true"));
            }
            Criteria::None => Expr::boolean(true),
            Criteria::On(condition) => self.boolean(condition)?,
            Criteria::Using(names) => return self.join_using(&left, &right, kind, names),
            Criteria::Natural => {
                let is_shared =
                    |own: &&Output| right.visible().any(|other| self.environment.case.same(&own.name, &other.name));
                let names: Vec<_> = left.visible().filter(is_shared).map(|own| own.name.to_string()).collect();
                return self.join_using(&left, &right, kind, &names);
            }
        };
        let plan = self.join_plans(left.plan, right.plan, kind, &condition)?;
        Ok(Relation {
            plan,
            outputs: if matches!(kind, JoinKind::Semi | JoinKind::Anti) { left.outputs } else { both },
        })
    }

    /// A subquery in the condition is computed on the side that it reads.
    fn join_plans(&self, mut left: Plan, mut right: Plan, kind: JoinKind, condition: &Expr) -> Result<Plan> {
        let mut on = Vec::new();
        let mut after = Vec::new();
        for term in condition.conjuncts() {
            let mut reads_both = false;
            for column in term.columns() {
                let Some(read) = self.read_by_subquery(column) else { continue };
                match [&left, &right].map(|side| read.iter().any(|own| side.has(own))) {
                    [true, true] => reads_both = true,
                    [false, true] => right = self.provide(&right, &[column.expr()])?,
                    _ => left = self.provide(&left, &[column.expr()])?,
                }
            }
            if reads_both { after.push(term) } else { on.push(term) }
        }
        if !after.is_empty() && kind != JoinKind::Inner {
            return Err(Error::unsupported(
                "a subquery that reads both sides of an outer, semi or anti join, in its ON,",
            ));
        }
        let joined = match generated_directly(&left, &right).filter(|_| kind == JoinKind::Inner) {
            Some(generated) => generated.filter(on),
            None => left.join_laterally(&right, kind, Expr::all(on))?,
        };
        self.filter(&joined, &Expr::all(after))
    }

    /// The keys come first, each once, from the side that has the row.
    fn join_using(&self, left: &Relation, right: &Relation, kind: JoinKind, names: &[String]) -> Result<Relation> {
        let mut pairs = Vec::new();
        for name in names {
            let key_of = |side: &Relation, which: &str| {
                let found =
                    find(&side.outputs, std::slice::from_ref(name), self.environment.case)?.map(|(own, _)| own.clone());
                found.ok_or_else(|| Error::invalid(format!("the {which} side of the join has no column `{name}`")))
            };
            pairs.push([key_of(left, "left")?, key_of(right, "right")?]);
        }
        let equalities =
            pairs.iter().map(|[a, b]| self.call("=", vec![a.expr(), b.expr()])).collect::<Result<Vec<_>>>()?;
        let mut plan = left.plan.join_laterally(&right.plan, kind, Expr::all(equalities))?;
        let mut outputs = Vec::new();
        for [a, b] in &pairs {
            outputs.push(match kind {
                JoinKind::Right => b.clone(),
                JoinKind::Full => {
                    let either = self.call("coalesce", vec![a.expr(), b.expr()])?;
                    let column = Column::new(&*a.name, either.data_type().clone());
                    plan = plan.extend(vec![(column.clone(), either)]);
                    Output { column, qualifier: [].into(), ..a.clone() }
                }
                _ => a.clone(),
            });
        }
        let sides = if matches!(kind, JoinKind::Semi | JoinKind::Anti) { vec![left] } else { vec![left, right] };
        for output in sides.into_iter().flat_map(|side| &side.outputs) {
            let is_output = |key: &Output| key.column == output.column && key.name == output.name && !output.is_hidden;
            if !outputs[..pairs.len()].iter().any(is_output) {
                outputs.push(Output {
                    is_hidden: output.is_hidden || pairs.iter().flatten().any(is_output),
                    ..output.clone()
                });
            }
        }
        Ok(Relation { plan, outputs })
    }
}

/// `LATERAL explode(...)` needs no join: the generator can take the left rows themselves.
fn generated_directly(left: &Plan, right: &Plan) -> Option<Plan> {
    match (right.operator(), right.inputs()) {
        (Operator::Generate(generator), [input])
            if input.columns().is_empty() && matches!(input.operator(), Operator::Values(_)) =>
        {
            Some(left.generate(generator.clone(), right.own_columns().into()))
        }
        (Operator::Project(values), [input]) => {
            let own = right.own_columns().iter().cloned().zip(values.iter().cloned());
            Some(generated_directly(left, input)?.project(left.columns().iter().map(crate::plan::kept).chain(own)))
        }
        _ => None,
    }
}
