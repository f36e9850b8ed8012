//! A call whose arguments are yet to be checked against its function's signature.

use std::ops::RangeBounds;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serac_core::lock;
use serac_core::names::Case;

use crate::cast::Cast;
use crate::expr::{Datum, Expr, Function, Nulls};
use crate::time::Zone;
use crate::types::Type;
use crate::types::coercion::{Want, Widening, common_of};
use crate::value::Value;
use crate::{Error, Result};

/// What a function may know of its statement.
#[derive(Clone, Debug)]
pub struct Environment {
    pub zone: Zone,
    /// As it was written when it was set.
    pub zone_name: String,
    pub clock: Arc<Clock>,
    /// Whether text with only a time casts to that time of today.
    pub dates_times: bool,
    pub case: Case,
    pub catalog: String,
    pub namespace: String,
}

impl Environment {
    pub fn cast(&self) -> Cast {
        Cast { now: self.dates_times.then_some(self.clock.micros), ..Cast::in_zone(self.zone) }
    }
}

/// The time that a statement sees.
#[derive(Debug)]
pub struct Clock {
    micros: i64,
    is_read: AtomicBool,
}

impl Clock {
    pub fn at(micros: i64) -> Self {
        Self { micros, is_read: AtomicBool::new(false) }
    }

    pub fn read(&self) -> i64 {
        self.is_read.store(true, Ordering::Relaxed);
        self.micros
    }

    pub fn is_read(&self) -> bool {
        self.is_read.load(Ordering::Relaxed)
    }
}

pub struct Call<'a> {
    pub name: &'static str,
    pub arguments: Vec<Expr>,
    pub environment: &'a Environment,
}

impl Call<'_> {
    pub fn zone(&self) -> Zone {
        self.environment.zone
    }

    pub fn len(&self) -> usize {
        self.arguments.len()
    }

    /// An argument that is left out has the type of NULL.
    pub fn type_of(&self, index: usize) -> Type {
        self.arguments.get(index).map_or(Type::Null, |argument| argument.data_type().clone())
    }

    pub fn is_try(&self) -> bool {
        self.name.starts_with("try_")
    }

    /// Another call in the same statement.
    pub fn other(&self, name: &'static str, arguments: Vec<Expr>) -> Self {
        Self { name, arguments, environment: self.environment }
    }

    pub fn invalid(&self, problem: impl std::fmt::Display) -> Error {
        Error::invalid(format!("`{}` {problem}", self.name))
    }

    /// The error for arguments that fit no signature.
    pub fn mismatch(&self) -> Error {
        let types: Vec<_> = self.arguments.iter().map(|argument| argument.data_type().to_string()).collect();
        self.invalid(format!("cannot take ({})", types.join(", "))).advise("add a CAST")
    }

    pub fn counted(self, counts: impl RangeBounds<usize>) -> Result<Self> {
        match self.len() {
            count if counts.contains(&count) => Ok(self),
            1 => Err(self.invalid("cannot take 1 argument")),
            count => Err(self.invalid(format!("cannot take {count} arguments"))),
        }
    }

    pub fn takes(self, wants: &[Want]) -> Result<Self> {
        self.takes_some(wants.len(), wants)
    }

    /// The arguments after the first `required` may be left out.
    pub fn takes_some(self, required: usize, wants: &[Want]) -> Result<Self> {
        let call = self.counted(required..=wants.len())?;
        wants.iter().enumerate().take(call.len()).try_fold(call, |call, (index, want)| call.converting(index, *want))
    }

    /// The last of `wants` is for any number of arguments.
    pub fn takes_many(self, required: usize, wants: &[Want]) -> Result<Self> {
        let call = self.counted(required..)?;
        (0..call.len()).try_fold(call, |call, index| call.converting(index, wants[index.min(wants.len() - 1)]))
    }

    pub fn converting(self, index: usize, want: Want) -> Result<Self> {
        match want.converts(&self.type_of(index)) {
            Some(converted) => Ok(self.casting(index, &converted)),
            None => Err(self.unfit(index, want)),
        }
    }

    /// For the functions that convert nothing, not even NULL.
    pub fn requiring(self, index: usize, want: Want) -> Result<Self> {
        if index >= self.len() || want.accepts(&self.type_of(index)) { Ok(self) } else { Err(self.unfit(index, want)) }
    }

    /// For the functions that convert nothing but NULL.
    pub fn expecting(self, index: usize, want: Want) -> Result<Self> {
        if self.type_of(index) == Type::Null { self.converting(index, want) } else { self.requiring(index, want) }
    }

    /// The same for each argument. Those after the first `required` may be left out.
    pub fn expects(self, required: usize, wants: &[Want]) -> Result<Self> {
        let call = self.counted(required..=wants.len())?;
        wants.iter().enumerate().try_fold(call, |call, (index, want)| call.expecting(index, *want))
    }

    fn unfit(&self, index: usize, want: Want) -> Error {
        self.invalid(format!(
            "needs argument {} to be {}, and it is {}",
            index + 1,
            want.describe(),
            self.type_of(index)
        ))
    }

    pub fn casting(mut self, index: usize, to: &Type) -> Self {
        if let Some(argument) = self.arguments.get_mut(index) {
            *argument = argument.converted(to, self.environment.cast());
        }
        self
    }

    /// Brings these arguments to one type.
    pub fn unifying(self, indexes: impl Iterator<Item = usize> + Clone, widening: Widening) -> Result<(Self, Type)> {
        let types = indexes.clone().map(|index| self.arguments[index].data_type());
        let common = common_of(types, widening).ok_or_else(|| self.mismatch())?;
        Ok((indexes.fold(self, |call, index| call.casting(index, &common)), common))
    }

    pub fn ordering(self, data_type: &Type) -> Result<Self> {
        if data_type.is_orderable() {
            Ok(self)
        } else {
            Err(self.invalid(format!("cannot compare values of type {data_type}")))
        }
    }

    /// Supplies the argument at this index, if it is the first that is left out.
    pub fn defaulting(mut self, index: usize, default: Expr) -> Self {
        if self.len() == index {
            self.arguments.push(default);
        }
        self
    }

    /// An argument that is left out is NULL.
    pub fn constant(&self, index: usize) -> Result<Value<'static>> {
        match self.arguments.get(index) {
            Some(argument) if argument.is_constant() => argument.constant(),
            Some(_) => Err(self.invalid(format!("needs argument {} to be a constant", index + 1))),
            None => Ok(Value::Null),
        }
    }

    pub fn argument(mut self, index: usize) -> Result<Expr> {
        Ok(self.arguments.swap_remove(index))
    }

    /// A NULL argument gives NULL, and so does a failure if the name begins with `try_`.
    pub fn gives(
        self,
        result: Type,
        kernel: impl for<'a> Fn(&'a [Value<'a>]) -> Result<Value<'a>> + Send + Sync + 'static,
    ) -> Result<Expr> {
        let nulls = if self.is_try() { Nulls::OnFailure } else { Nulls::Strict };
        Ok(Expr::by_row(self.name, self.arguments, result, nulls, kernel))
    }

    /// The kernel sees NULL arguments.
    pub fn gives_for_all(
        self,
        result: Type,
        kernel: impl for<'a> Fn(&'a [Value<'a>]) -> Result<Value<'a>> + Send + Sync + 'static,
    ) -> Result<Expr> {
        Ok(Expr::by_row(self.name, self.arguments, result, Nulls::Seen, kernel))
    }

    /// The kernel must give NULL wherever an argument is.
    pub fn gives_arrays(
        self,
        result: Type,
        kernel: impl Fn(&[Datum], usize) -> Result<arrow::array::ArrayRef> + Send + Sync + 'static,
    ) -> Result<Expr> {
        let mut function = Function::of_arrays(self.name, kernel);
        function.is_strict = true;
        Ok(function.call(self.arguments, result))
    }

    /// For an argument that is text in some small language. A constant one is compiled now.
    pub fn compiled<T>(
        &self,
        index: usize,
        compile: impl Fn(&str) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Compiled<T>> {
        let constant = self.arguments.get(index).filter(|argument| argument.is_constant());
        let text = constant.and_then(|argument| argument.constant().ok()).filter(|text| !text.is_null());
        // Spark fails on a bad value only when a row reaches it.
        let fixed = match text.map(|text| compile(text.text())) {
            Some(Err(error)) if error.kind != serac_core::ErrorKind::BadValue => return Err(error),
            other => other.and_then(Result::ok),
        };
        Ok(Compiled { fixed, last: Mutex::new(None), compile: Box::new(compile) })
    }
}

type Compile<T> = dyn Fn(&str) -> Result<T> + Send + Sync;

pub struct Compiled<T> {
    fixed: Option<T>,
    last: Mutex<Option<(String, Arc<T>)>>,
    compile: Box<Compile<T>>,
}

impl<T> Compiled<T> {
    pub fn with<R>(&self, text: &Value<'_>, apply: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        if let Some(fixed) = &self.fixed {
            return apply(fixed);
        }
        let known = lock(&self.last).as_ref().filter(|(last, _)| last == text.text()).map(|(_, known)| known.clone());
        if let Some(known) = known {
            return apply(&known);
        }
        let compiled = Arc::new((self.compile)(text.text())?);
        *lock(&self.last) = Some((text.text().into(), compiled.clone()));
        apply(&compiled)
    }
}
