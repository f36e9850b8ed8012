//! Stopping where `latest` would have to guess which of two different rows came later.

use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray, UInt64Array};
use arrow::datatypes::DataType;
use arrow::util::display::array_value_to_string;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::error::Result as DfResult;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use serac_core::ErrorKind;
use serac_spark::{Error, Result};

const MAX_QUOTED_CHARACTERS: usize = 100;

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum Ties {
    /// A hash of all its arguments.
    Digest,
    /// Gives its first argument, and fails where its second is true. The row's key follows.
    Refuse,
}

impl Ties {
    pub fn call(self, arguments: Vec<Expr>) -> Expr {
        ScalarUDF::new_from_impl(self).call(arguments)
    }

    fn run(self, arguments: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let (Self::Refuse, [is_kept, is_rival, key @ ..]) = (self, arguments) else {
            let mut hashes = vec![0; rows];
            create_hashes(arguments, &RandomState::default(), &mut hashes)?;
            return Ok(Arc::new(UInt64Array::from(hashes)));
        };
        let Some(row) = is_rival.as_boolean().iter().position(|is_rival| is_rival == Some(true)) else {
            return Ok(is_kept.clone());
        };
        let key = quoted_key(key, row)?;
        let message = format!(
            "`latest` cannot tell which of the rows with the key ({key}) came later: they tie, and lie in files that \
             were rewritten, or whose commits have expired. Give `latest` a `by` that orders them, or set \
             trust_file_order = true in it to go by their places in the files"
        );
        Err(Error::new(ErrorKind::RepeatedKey, message))
    }
}

pub(super) fn quoted_key(key: &[ArrayRef], row: usize) -> Result<String> {
    let parts = key.iter().map(|part| array_value_to_string(part, row)).collect::<Result<Vec<_>, _>>()?;
    Ok(parts.join(", ").chars().take(MAX_QUOTED_CHARACTERS).collect())
}

impl ScalarUDFImpl for Ties {
    fn name(&self) -> &str {
        if *self == Self::Digest { "digest" } else { "refuse_ties" }
    }

    fn signature(&self) -> &Signature {
        static ANY: LazyLock<Signature> = LazyLock::new(|| Signature::variadic_any(Volatility::Immutable));
        &ANY
    }

    fn return_type(&self, _: &[DataType]) -> DfResult<DataType> {
        Ok(if *self == Self::Digest { DataType::UInt64 } else { DataType::Boolean })
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> DfResult<ColumnarValue> {
        let arguments = call.args.into_iter().map(|value| value.into_array(call.number_rows));
        Ok(ColumnarValue::Array(self.run(&arguments.collect::<DfResult<Vec<_>>>()?, call.number_rows)?))
    }
}
