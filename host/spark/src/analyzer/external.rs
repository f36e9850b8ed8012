//! Functions that the caller computes, a batch at a time.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, BooleanArray, UInt32Array, new_null_array};
use arrow::buffer::NullBuffer;
use arrow::compute::{filter, take};
use arrow::datatypes::{Field, FieldRef};

use super::calls::in_order;
use super::{Analyzer, function_groups};
use crate::cast::Assignment;
use crate::expr::{Datum, Expr, Function};
use crate::settings::Saved;
use crate::syntax::{Parsed, ast};
use crate::types::Type;
use crate::{Error, Result};

type Compute = dyn Fn(&[ArrayRef], usize) -> Result<ArrayRef> + Send + Sync;

/// Its arguments must decide its result.
#[derive(Clone)]
pub struct External {
    /// No other function of the statement has it.
    pub name: Arc<str>,
    pub is_temporary: bool,
    /// A NULL for one that is not nullable makes the result NULL.
    pub parameters: Vec<FieldRef>,
    pub returns: FieldRef,
    /// It gets arrays of the parameters' types, and their length.
    pub compute: Arc<Compute>,
}

/// A name that is called, for the caller to look up.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct FunctionRequest {
    /// In lower case, after any namespace as a statement would write it.
    pub name: String,
    /// Where a short name is looked up.
    pub catalog: String,
    pub namespace: String,
    pub is_in_stored_view: bool,
}

#[derive(Clone, Default)]
pub(super) struct Externals {
    pending: VecDeque<FunctionRequest>,
    asked: HashSet<FunctionRequest>,
    found: HashMap<FunctionRequest, External>,
}

impl Externals {
    pub fn has_temporary(&self) -> bool {
        self.found.values().any(|external| external.is_temporary)
    }
}

pub fn is_built_in(name: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> =
        LazyLock::new(|| function_groups().into_iter().flat_map(|(_, names)| names).collect());
    NAMES.contains(name)
}

impl Analyzer {
    /// One that has seen no statement, and knows the external functions that this one does.
    pub fn with_same_functions(&self, now: chrono::DateTime<chrono::Utc>) -> Self {
        Self { externals: self.externals.clone(), ..Self::new(&self.settings, now) }
    }

    fn function_request(&self, name: &str, within: Option<&Saved>, is_in_stored_view: bool) -> FunctionRequest {
        FunctionRequest {
            name: name.into(),
            catalog: within.map_or(&self.settings.catalog, |saved| &saved.catalog).clone(),
            namespace: within.map_or(&self.settings.namespace, |saved| &saved.namespace).clone(),
            is_in_stored_view,
        }
    }

    pub(super) fn note_calls<T>(&mut self, parsed: &Parsed<T>, within: Option<&Saved>, is_in_stored_view: bool) {
        for name in &parsed.functions {
            let request = self.function_request(name, within, is_in_stored_view);
            let is_in_sql = !is_in_stored_view && self.settings.functions.contains_key(name);
            if !is_in_sql && self.externals.asked.insert(request.clone()) {
                self.externals.pending.push_back(request);
            }
        }
    }

    /// A request that names no external function needs no answer.
    pub fn next_function_request(&mut self) -> Option<FunctionRequest> {
        self.externals.pending.pop_front()
    }

    pub fn supply_function(&mut self, request: FunctionRequest, external: External) {
        self.externals.found.insert(request, external);
    }

    pub(super) fn external(&self, name: &str) -> Option<External> {
        if self.externals.found.is_empty() {
            return None;
        }
        self.externals.found.get(&self.function_request(name, self.expanded.as_ref(), self.is_in_stored_view)).cloned()
    }

    pub(super) fn external_names(&self) -> impl Iterator<Item = &str> {
        self.externals.found.keys().map(|request| request.name.as_str())
    }

    pub(super) fn call_external(&mut self, external: External, written: &[ast::Expr]) -> Result<Expr> {
        let assignment = Assignment { case: self.environment.case, cast: self.environment.cast(), is_evolving: false };
        let names: Vec<_> = external.parameters.iter().map(|parameter| parameter.name().as_str()).collect();
        let mut arguments = Vec::new();
        for (parameter, given) in external.parameters.iter().zip(in_order(&external.name, &names, written)?) {
            let missing = || Error::invalid(format!("`{}` needs its argument `{}`", external.name, parameter.name()));
            let value = self.expression(given.ok_or_else(missing)?)?;
            // A cast would pair a struct's members by their positions.
            arguments.push(if value.data_type().is_nested() {
                let fits = assignment.check(&value.data_type().field(""), parameter);
                fits.map_err(|error| Error::invalid(format!("`{}` cannot take {}", external.name, error.message)))?;
                value
            } else {
                self.as_argument(&external.name, parameter, &value)?
            });
        }

        let result = Type::of(&external.returns)?;
        let given_name = Some(external.name.clone());
        let given = arguments.iter().map(|argument| argument.data_type().field("")).collect();
        let call = Call { external, given, result: result.field(""), assignment };
        let mut function = Function::of_arrays("external", move |arguments, rows| call.evaluate(arguments, rows));
        function.given_name = given_name;
        Ok(function.call(arguments, result))
    }
}

struct Call {
    external: External,
    /// The arguments' types.
    given: Vec<Field>,
    result: Field,
    assignment: Assignment,
}

impl Call {
    fn evaluate(&self, arguments: &[Datum], rows: usize) -> Result<ArrayRef> {
        let arrays = arguments.iter().map(|argument| argument.to_array(rows)).collect::<Result<Vec<_>>>()?;
        let required = arrays.iter().zip(&self.external.parameters).filter(|(_, parameter)| !parameter.is_nullable());
        let nulls =
            required.fold(None, |all, (array, _)| NullBuffer::union(all.as_ref(), array.logical_nulls().as_ref()));
        let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) else { return self.compute(arrays, rows) };
        if nulls.null_count() == rows {
            return Ok(new_null_array(self.result.data_type(), rows));
        }

        let is_sent = BooleanArray::new(nulls.inner().clone(), None);
        let sent = arrays.iter().map(|array| filter(array, &is_sent)).collect::<Result<_, _>>()?;
        let results = self.compute(sent, rows - nulls.null_count())?;
        let mut indexes = vec![0; rows];
        nulls.valid_indices().zip(0..).for_each(|(row, index)| indexes[row] = index);
        Ok(take(&results, &UInt32Array::new(indexes.into(), Some(nulls)), None)?)
    }

    fn compute(&self, mut arrays: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef> {
        for ((array, given), parameter) in arrays.iter_mut().zip(&self.given).zip(&self.external.parameters) {
            *array = self.assignment.apply(array, given, parameter)?;
        }
        let results = (self.external.compute)(&arrays, rows)?;
        self.assignment.apply(&results, &self.external.returns, &self.result)
    }
}
