use std::sync::{Arc, LazyLock};

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::error::Result as DfResult;
use datafusion::logical_expr::{
    ColumnarValue, Expr, Operator, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use super::{arithmetic, cast, round, unify};
use crate::{Error, Result};

/// An operation that Serac computes itself, on arguments whose types were settled when it was planned.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub enum Kernel {
    Arithmetic(Operator),
    Cast {
        null_on_error: bool,
    },
    /// Makes floats, or intervals, that Spark takes as equal the same.
    Normalise,
    Round,
}

#[derive(Debug, Eq, Hash, PartialEq)]
struct Call {
    kernel: Kernel,
    result: FieldRef,
}

impl Kernel {
    pub fn call(self, arguments: Vec<Expr>, result: Field) -> Expr {
        ScalarUDF::new_from_impl(Call { kernel: self, result: Arc::new(result.with_nullable(true)) }).call(arguments)
    }

    fn run(&self, arguments: &[ArrayRef], fields: &[FieldRef], result: &Field) -> Result<ArrayRef> {
        match (self, arguments, result.data_type()) {
            (Self::Arithmetic(operator), [left, right], result) => arithmetic::apply(*operator, left, right, result),
            (Self::Cast { null_on_error }, [value], _) => cast::cast(value, &fields[0], result, *null_on_error),
            (Self::Round, [value, digits], result) => round::floats(value, digits, result),
            (Self::Normalise, [value], DataType::Interval(_)) => unify::in_days(value),
            (Self::Normalise, [value], _) => Ok(arithmetic::normalised(value)),
            _ => Err(Error::new(serac_core::ErrorKind::Internal, format!("{self:?} was given the wrong arguments"))),
        }
    }
}

impl ScalarUDFImpl for Call {
    fn name(&self) -> &str {
        match self.kernel {
            Kernel::Arithmetic(Operator::Plus) => "add",
            Kernel::Arithmetic(Operator::Minus) => "subtract",
            Kernel::Arithmetic(Operator::Multiply) => "multiply",
            Kernel::Arithmetic(Operator::Modulo) => "remainder",
            Kernel::Arithmetic(_) => "divide",
            Kernel::Cast { null_on_error: true } => "try_cast",
            Kernel::Cast { .. } => "cast",
            Kernel::Normalise => "normalise",
            Kernel::Round => "round",
        }
    }

    fn signature(&self) -> &Signature {
        static ANY: LazyLock<Signature> = LazyLock::new(|| Signature::variadic_any(Volatility::Immutable));
        &ANY
    }

    fn return_type(&self, _: &[DataType]) -> DfResult<DataType> {
        Ok(self.result.data_type().clone())
    }

    fn return_field_from_args(&self, _: ReturnFieldArgs) -> DfResult<FieldRef> {
        Ok(self.result.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> DfResult<ColumnarValue> {
        let arguments =
            call.args.into_iter().map(|value| value.into_array(call.number_rows)).collect::<DfResult<Vec<_>>>()?;
        Ok(ColumnarValue::Array(self.kernel.run(&arguments, &call.arg_fields, &self.result)?))
    }
}
