//! `array[i]`, `map[key]` and `element_at`.

use std::sync::LazyLock;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array, make_comparator};
use arrow::compute::{SortOptions, cast, take};
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::DFSchema;
use datafusion::error::Result as DfResult;
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawFieldAccessExpr};
use datafusion::logical_expr::{
    ColumnarValue, GetFieldAccess, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use serac_core::types::map_parts;

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum Element {
    /// Counts from 0.
    Subscript,
    /// Counts from 1, or back from -1.
    At,
    /// The same, but NULL where there is no such element.
    TryAt,
}

#[derive(Debug)]
pub struct SubscriptPlanner;

impl ExprPlanner for SubscriptPlanner {
    fn plan_field_access(
        &self,
        access: RawFieldAccessExpr,
        _: &DFSchema,
    ) -> DfResult<PlannerResult<RawFieldAccessExpr>> {
        match access.field_access {
            GetFieldAccess::ListIndex { key } => {
                Ok(PlannerResult::Planned(ScalarUDF::from(Element::Subscript).call(vec![access.expr, *key])))
            }
            GetFieldAccess::ListRange { .. } => {
                Err(Error::unsupported("a range in a subscript").advise("use slice").into())
            }
            GetFieldAccess::NamedStructField { .. } => Ok(PlannerResult::Original(access)),
        }
    }
}

impl Element {
    fn of_lists(self, lists: &ArrayRef, indexes: &ArrayRef) -> Result<ArrayRef> {
        let lists = lists.as_list::<i32>();
        let indexes = cast(indexes, &DataType::Int64)?;
        let element_of = |(row, index): (usize, Option<i64>)| {
            let Some(index) = index.filter(|_| lists.is_valid(row)) else { return Ok(None) };
            let length = i64::from(lists.value_length(row));
            let offset = match self {
                Self::Subscript => index,
                _ if index < 0 => length + index,
                _ => index - 1,
            };
            match (0..length).contains(&offset) {
                true => Ok(Some(lists.value_offsets()[row] as u32 + offset as u32)),
                false if self == Self::TryAt => Ok(None),
                false => Err(Error::bad_value(format!(
                    "index {index} is outside an array of {length}; use try_element_at to get NULL"
                ))),
            }
        };
        let elements: UInt32Array =
            indexes.as_primitive::<Int64Type>().iter().enumerate().map(element_of).collect::<Result<_>>()?;
        Ok(take(lists.values(), &elements, None)?)
    }

    fn of_maps(maps: &ArrayRef, keys: &ArrayRef) -> Result<ArrayRef> {
        let maps = maps.as_map();
        let compare = make_comparator(maps.keys(), &cast(keys, maps.key_type())?, SortOptions::default())?;
        let entries = |row: usize| maps.value_offsets()[row] as u32..maps.value_offsets()[row + 1] as u32;
        let index = |row: usize| entries(row).find(|entry| maps.is_valid(row) && compare(*entry as usize, row).is_eq());
        Ok(take(maps.values(), &(0..maps.len()).map(index).collect::<UInt32Array>(), None)?)
    }
}

impl ScalarUDFImpl for Element {
    fn name(&self) -> &str {
        match self {
            Self::Subscript => "subscript",
            Self::At => "element_at",
            Self::TryAt => "try_element_at",
        }
    }

    fn signature(&self) -> &Signature {
        static TWO: LazyLock<Signature> = LazyLock::new(|| Signature::any(2, Volatility::Immutable));
        &TWO
    }

    fn return_type(&self, arguments: &[DataType]) -> DfResult<DataType> {
        match arguments {
            [DataType::List(element), index] if index.is_integer() || index.is_null() => {
                Ok(element.data_type().clone())
            }
            [DataType::Map(entries, _), _] => Ok(map_parts(entries).map_err(Error::from)?.1.data_type().clone()),
            _ => Err(Error::invalid("only an array, by a whole number, or a map can be indexed").into()),
        }
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> DfResult<ColumnarValue> {
        let container = call.args[0].to_array(call.number_rows)?;
        let index = call.args[1].to_array(call.number_rows)?;
        let is_map = matches!(container.data_type(), DataType::Map(..));
        Ok(ColumnarValue::Array(if is_map {
            Self::of_maps(&container, &index)?
        } else {
            self.of_lists(&container, &index)?
        }))
    }
}
