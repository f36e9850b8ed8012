//! The statistics of a chunk and of its pages.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::{max, max_binary, min, min_binary};
use arrow::datatypes::{DataType, Int32Type, Int64Type};
use iceberg::spec::PrimitiveLiteral as Value;
use parquet::basic::Type as Physical;
use parquet::file::metadata::ColumnIndexBuilder;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::statistics::{Statistics, ValueStatistics};
use serac_core::Result;

use crate::error::from_parquet;
use crate::values;
use crate::write::metrics::{lower_bound, upper_bound};

/// A page's bounds are cut to this many characters, or bytes.
const PAGE_BOUND_LENGTH: usize = 64;

pub(super) struct Bounds {
    physical: Physical,
    is_text: bool,
    pages: ColumnIndexBuilder,
    range: Option<(Value, Value)>,
    nulls: u64,
}

impl Bounds {
    pub fn new(physical: Physical, is_text: bool) -> Self {
        Self { physical, is_text, pages: ColumnIndexBuilder::new(physical), range: None, nulls: 0 }
    }

    pub fn add_page(&mut self, page: &ArrayRef) {
        let nulls = page.null_count() as i64;
        self.nulls += nulls as u64;
        let Some((lower, upper)) = self.range_of(page) else {
            return self.pages.append(true, Vec::new(), Vec::new(), nulls);
        };
        let short_upper = upper_bound(&upper, PAGE_BOUND_LENGTH).unwrap_or_else(|| values::to_bytes(&upper));
        self.pages.append(false, lower_bound(&lower, PAGE_BOUND_LENGTH), short_upper, nulls);
        self.range = Some(match self.range.take() {
            Some((low, high)) => (if lower < low { lower } else { low }, if upper > high { upper } else { high }),
            None => (lower, upper),
        });
    }

    fn range_of(&self, page: &ArrayRef) -> Option<(Value, Value)> {
        let of_bytes = |bytes: &[u8]| match self.is_text {
            true => Value::String(String::from_utf8_lossy(bytes).into()),
            false => Value::Binary(bytes.into()),
        };
        Some(match page.data_type() {
            DataType::Int32 => {
                let page = page.as_primitive::<Int32Type>();
                (Value::Int(min(page)?), Value::Int(max(page)?))
            }
            DataType::Int64 => {
                let page = page.as_primitive::<Int64Type>();
                (Value::Long(min(page)?), Value::Long(max(page)?))
            }
            _ => {
                let page = page.as_binary::<i32>();
                (of_bytes(min_binary(page)?), of_bytes(max_binary(page)?))
            }
        })
    }

    pub fn finish(self) -> Result<(Statistics, ColumnIndexMetaData)> {
        let nulls = self.nulls;
        let statistics = match (self.range, self.physical) {
            (Some((Value::Int(lower), Value::Int(upper))), _) => signed(Some((lower, upper)), nulls).into(),
            (Some((Value::Long(lower), Value::Long(upper))), _) => signed(Some((lower, upper)), nulls).into(),
            (None, Physical::INT32) => signed::<i32>(None, nulls).into(),
            (None, Physical::INT64) => signed::<i64>(None, nulls).into(),
            (range, _) => {
                let bytes = |value: &Value| values::to_bytes(value).into();
                let (lower, upper) = range.map(|(lower, upper)| (bytes(&lower), bytes(&upper))).unzip();
                Statistics::byte_array(lower, upper, None, Some(nulls), false)
            }
        };
        Ok((statistics, self.pages.build().map_err(from_parquet)?))
    }
}

/// Old readers know only the fields that are ordered as signed numbers.
fn signed<T>(range: Option<(T, T)>, nulls: u64) -> ValueStatistics<T> {
    let (lower, upper) = range.unzip();
    ValueStatistics::new(lower, upper, None, Some(nulls), false).with_backwards_compatible_min_max(true)
}
