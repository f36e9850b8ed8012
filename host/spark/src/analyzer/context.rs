//! What DataFusion's SQL planner may look up.

use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::TableReference;
use datafusion::config::ConfigOptions;
use datafusion::datasource::provider_as_source;
use datafusion::error::Result as DfResult;
use datafusion::execution::SessionStateDefaults;
use datafusion::logical_expr::planner::{ContextProvider, ExprPlanner, RelationPlanner, TypePlanner};
use datafusion::logical_expr::{AggregateUDF, HigherOrderUDF, ScalarUDF, TableSource, WindowUDF};
use datafusion::sql::planner::{NullOrdering, ParserOptions, SqlToRel};
use datafusion_spark::planner::SparkFunctionPlanner;

use super::Analyzer;
use super::factors::FactorPlanner;
use crate::semantics::SubscriptPlanner;
use crate::semantics::functions::{FUNCTIONS, NATIVE_PREFIX};
use crate::{Error, syntax};

/// With a number after it, the name that a resolved table has in a rewritten statement.
pub(super) const RELATION_PREFIX: &str = "\0relation ";

static PLANNERS: LazyLock<Vec<Arc<dyn ExprPlanner>>> = LazyLock::new(|| {
    let ours: [Arc<dyn ExprPlanner>; 2] = [Arc::new(SparkFunctionPlanner), Arc::new(SubscriptPlanner)];
    ours.into_iter().chain(SessionStateDefaults::default_expr_planners()).collect()
});

impl Analyzer {
    pub(super) fn planner(&self) -> SqlToRel<'_, Self> {
        let options = ParserOptions::new()
            .with_enable_ident_normalization(false)
            .with_parse_float_as_decimal(true)
            .with_map_string_types_to_utf8view(false)
            .with_default_null_ordering(NullOrdering::NullsMin)
            .with_collect_spans(true);
        SqlToRel::new_with_options(self, options)
    }
}

impl ContextProvider for Analyzer {
    fn get_table_source(&self, name: TableReference) -> DfResult<Arc<dyn TableSource>> {
        let number = name.table().strip_prefix(RELATION_PREFIX).and_then(|number| number.parse::<usize>().ok());
        let provider = number.and_then(|number| self.providers.get(number));
        Ok(provider_as_source(provider.ok_or_else(|| Error::invalid(format!("`{name}` cannot be read here")))?.clone()))
    }

    fn get_expr_planners(&self) -> &[Arc<dyn ExprPlanner>] {
        &PLANNERS
    }

    fn get_relation_planners(&self) -> &[Arc<dyn RelationPlanner>] {
        static FACTORS: LazyLock<[Arc<dyn RelationPlanner>; 1]> = LazyLock::new(|| [Arc::new(FactorPlanner)]);
        &*FACTORS
    }

    fn get_type_planner(&self) -> Option<Arc<dyn TypePlanner>> {
        Some(Arc::new(SparkTypes))
    }

    /// The planner asks for DataFusion's own functions by name, for syntax such as `TRIM(LEADING ...)`.
    fn get_function_meta(&self, name: &str) -> Option<Arc<ScalarUDF>> {
        let native = || FUNCTIONS.scalars.get(&format!("{NATIVE_PREFIX}{name}")).filter(|_| !FUNCTIONS.has(name));
        FUNCTIONS.scalars.get(name).or_else(native).cloned()
    }

    fn get_higher_order_meta(&self, _: &str) -> Option<Arc<HigherOrderUDF>> {
        None
    }

    fn get_aggregate_meta(&self, name: &str) -> Option<Arc<AggregateUDF>> {
        FUNCTIONS.aggregates.get(name).cloned()
    }

    fn get_window_meta(&self, name: &str) -> Option<Arc<WindowUDF>> {
        FUNCTIONS.windows.get(name).cloned()
    }

    fn get_variable_type(&self, _: &[String]) -> Option<DataType> {
        None
    }

    fn options(&self) -> &ConfigOptions {
        self.state.config_options()
    }

    fn udf_names(&self) -> Vec<String> {
        FUNCTIONS.names().map(String::from).collect()
    }

    fn higher_order_function_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn udaf_names(&self) -> Vec<String> {
        self.udf_names()
    }

    fn udwf_names(&self) -> Vec<String> {
        self.udf_names()
    }
}

#[derive(Debug)]
struct SparkTypes;

impl TypePlanner for SparkTypes {
    /// The name tells a cast that the user wrote from one that the planner adds.
    fn plan_type_field(&self, written: &sqlparser::ast::DataType) -> DfResult<Option<FieldRef>> {
        Ok(Some(syntax::types::field("cast", written)?.into()))
    }
}
