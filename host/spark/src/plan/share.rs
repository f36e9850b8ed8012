//! Decides for each shared part of a plan whether it is computed once, or anew in each place.
//!
//! Computing it anew lets each place filter it, and needs no memory. That is right only if it gives the same rows each
//! time, and it is done only for small parts, so that a plan does not double with each step.

use std::collections::HashMap;

use super::{Operator, Plan};

const MAX_COPIED_SIZE: usize = 100;

struct Inliner {
    uses: HashMap<usize, usize>,
    done: HashMap<usize, Plan>,
}

impl Plan {
    pub fn with_small_parts_copied(&self) -> Self {
        let mut uses = HashMap::new();
        self.for_each_node(&mut |node| *uses.entry(node.identity()).or_default() += 1);
        Inliner { uses, done: HashMap::new() }.visit(self)
    }
}

impl Inliner {
    #[recursive::recursive]
    fn visit(&mut self, plan: &Plan) -> Plan {
        if let Some(done) = self.done.get(&plan.identity()) {
            return done.clone();
        }
        let mut inputs: Vec<_> = plan.inputs().iter().map(|input| self.visit(input)).collect();
        let is_copied = matches!(plan.operator(), Operator::Shared)
            && (self.uses[&plan.identity()] == 1 || (inputs[0].is_repeatable() && inputs[0].size() <= MAX_COPIED_SIZE));
        let done = if is_copied { inputs.remove(0) } else { plan.with_inputs(inputs) };
        self.done.insert(plan.identity(), done.clone());
        done
    }
}
