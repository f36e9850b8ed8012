//! The functions that a statement can call.
//!
//! They are datafusion-spark's, and those of DataFusion's own that mean the same as Spark's. The rest of
//! DataFusion's are left out, since a function of the same name with another meaning would give wrong rows.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use datafusion::execution::SessionStateDefaults;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF, WindowUDF};

use super::element::Element;

/// Reaches any of DataFusion's functions, for [`super::macros`] to build on.
pub const NATIVE_PREFIX: &str = "datafusion:";

/// `spark_name=datafusion_name`, or one name for both.
const SAME_SCALARS: &str = "
    acos acosh array_distinct array_join=array_to_string array_max array_min
    array_remove=array_remove_all asin asinh atan atan2 atanh bit_length btrim
    cbrt concat_ws contains cos cosh cot degrees endswith=ends_with exp find_in_set greatest
    instr=strpos lcase=lower least levenshtein lower lpad make_date map map_entries map_keys map_values md5
    named_struct nanvl nullif octet_length pi radians rand=random random repeat reverse rpad sin sinh
    split_part sqrt startswith=starts_with substring_index tan tanh translate trim=btrim ucase=upper upper uuid";

const SAME_AGGREGATES: &str = "
    any=bool_or any_value=first_value approx_count_distinct=approx_distinct bit_and bit_or bit_xor bool_and bool_or corr count covar_pop
    covar_samp every=bool_and first=first_value first_value grouping last=last_value last_value max min
    some=bool_or std=stddev stddev stddev_pop stddev_samp=stddev sum var_pop var_samp=var variance=var";

const SAME_WINDOWS: &str = "
    cume_dist dense_rank first=first_value first_value lag last=last_value last_value lead nth_value ntile percent_rank
    rank row_number";

pub struct Functions {
    pub scalars: HashMap<String, Arc<ScalarUDF>>,
    pub aggregates: HashMap<String, Arc<AggregateUDF>>,
    pub windows: HashMap<String, Arc<WindowUDF>>,
}

pub static FUNCTIONS: LazyLock<Functions> = LazyLock::new(|| {
    let mut spark_scalars = datafusion_spark::all_default_scalar_functions();
    spark_scalars.extend([Element::At, Element::TryAt].map(|element| Arc::new(element.into())));
    spark_scalars.extend(super::scalars::Scalar::ALL.map(|scalar| Arc::new(scalar.into())));
    spark_scalars.extend(super::text::Text::ALL.map(|text| Arc::new(text.into())));
    let scalar_names = |f: &ScalarUDF| [&[f.name().to_string()], f.aliases()].concat();
    let aggregate_names = |f: &AggregateUDF| [&[f.name().to_string()], f.aliases()].concat();
    // datafusion-spark's `avg` takes no decimals and no DISTINCT.
    let mut spark_aggregates = datafusion_spark::all_default_aggregate_functions();
    spark_aggregates.retain(|function| function.name() != "avg");
    Functions {
        scalars: table(SessionStateDefaults::default_scalar_functions(), SAME_SCALARS, spark_scalars, scalar_names),
        aggregates: table(
            SessionStateDefaults::default_aggregate_functions(),
            &format!("{SAME_AGGREGATES} avg mean=avg"),
            spark_aggregates,
            aggregate_names,
        ),
        windows: table(SessionStateDefaults::default_window_functions(), SAME_WINDOWS, Vec::new(), |f| {
            vec![f.name().into()]
        }),
    }
});

fn table<F>(
    native: Vec<Arc<F>>,
    same: &str,
    spark: Vec<Arc<F>>,
    names: impl Fn(&F) -> Vec<String>,
) -> HashMap<String, Arc<F>> {
    let mut table = HashMap::new();
    for function in native {
        table.extend(names(&function).into_iter().map(|name| (format!("{NATIVE_PREFIX}{name}"), function.clone())));
    }
    for entry in same.split_whitespace() {
        let (name, native_name) = entry.split_once('=').unwrap_or((entry, entry));
        let function = table.get(&format!("{NATIVE_PREFIX}{native_name}")).cloned();
        table.extend(function.map(|function| (name.to_string(), function)));
    }
    for function in spark {
        table.extend(names(&function).into_iter().map(|name| (name, function.clone())));
    }
    table
}

impl Functions {
    pub fn has(&self, name: &str) -> bool {
        self.scalars.contains_key(name) || self.aggregates.contains_key(name) || self.windows.contains_key(name)
    }

    /// Every name that users may call.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let registered = self.scalars.keys().chain(self.aggregates.keys()).chain(self.windows.keys());
        registered.map(String::as_str).filter(|name| !name.starts_with(NATIVE_PREFIX)).chain(super::macros::names())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_function_exists() {
        let names = [SAME_SCALARS, SAME_AGGREGATES, SAME_WINDOWS].into_iter().flat_map(str::split_whitespace);
        let missing: Vec<_> = names.filter(|entry| !FUNCTIONS.has(entry.split('=').next().unwrap())).collect();
        assert_eq!(missing, [""; 0]);
    }
}
