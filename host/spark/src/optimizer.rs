//! DataFusion's optimizer, less the moves of filters that change a result.

use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, Join, LogicalPlan};
use datafusion::optimizer::push_down_filter::PushDownFilter;
use datafusion::optimizer::{ApplyOrder, Optimizer, OptimizerConfig, OptimizerRule};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;

pub fn logical_rules() -> Vec<Arc<dyn OptimizerRule + Send + Sync>> {
    let sound = Arc::new(SoundPushDown(PushDownFilter::new()));
    let rules = Optimizer::new().rules.into_iter();
    rules.map(|rule| if rule.name() == sound.name() { sound.clone() } else { rule }).collect()
}

/// Our scans take their filters from the logical plan.
pub fn physical_rules() -> Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>> {
    PhysicalOptimizer::new().rules.into_iter().filter(|rule| !rule.name().starts_with("FilterPushdown")).collect()
}

#[derive(Debug)]
struct SoundPushDown(PushDownFilter);

impl OptimizerRule for SoundPushDown {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        self.0.apply_order()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Filter(_) = &plan else { return self.0.rewrite(plan, config) };
        match below_filters(&plan) {
            // A total has a row even when a filter below it leaves none.
            LogicalPlan::Aggregate(aggregate) if matches!(aggregate.group_expr[..], [] | [Expr::GroupingSet(_)]) => {
                Ok(Transformed::no(plan))
            }
            // The two keys differ in an unmatched row, so a test of one says nothing about the other.
            LogicalPlan::Join(join) if join.join_type != JoinType::Inner => {
                let keys = join.on.clone();
                self.0.rewrite(with_keys(plan, &[])?, config)?.map_data(|plan| with_keys(plan, &keys))
            }
            _ => self.0.rewrite(plan, config),
        }
    }
}

fn below_filters(plan: &LogicalPlan) -> &LogicalPlan {
    if let LogicalPlan::Filter(filter) = plan { below_filters(&filter.input) } else { plan }
}

/// `plan` is a join, below any filters.
fn with_keys(plan: LogicalPlan, keys: &[(Expr, Expr)]) -> Result<LogicalPlan> {
    match plan {
        LogicalPlan::Join(join) => Ok(LogicalPlan::Join(Join { on: keys.into(), ..join })),
        filter => Ok(filter.map_children(|input| with_keys(input, keys).map(Transformed::yes))?.data),
    }
}
