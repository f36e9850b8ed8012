use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, new_empty_array, new_null_array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::kernels::{cmp, zip::zip};
use arrow::compute::{and_kleene, interleave, is_null, not, or_kleene};
use recursive::recursive;

use super::function::{Kernel, row_by_row};
use super::{Comparison, Constants, Datum, Expr, Function, Kind, Nulls, Rows, normalised};
use crate::types::Type;
use crate::value::{Reader, Value};
use crate::{Error, Result};

impl Expr {
    pub fn evaluate(&self, rows: &Rows<'_>) -> Result<ArrayRef> {
        self.datum(rows)?.to_array(rows.len)
    }

    /// The value of an expression that reads no column.
    pub fn constant(&self) -> Result<Value<'static>> {
        match self.as_literal() {
            Some(value) => Ok(value.clone()),
            None => Ok(Reader::new(&self.evaluate(&Rows::new(1, []))?)?.get(0).owned()),
        }
    }

    /// Where a condition is true. A term of an `AND` is spared the rows for which an earlier one is not.
    pub fn holds(&self, rows: &Rows<'_>) -> Result<BooleanBuffer> {
        let mut holds = BooleanBuffer::new_set(rows.len);
        for term in self.conjuncts() {
            holds = &holds & &truths(term.evaluate_where(&holds, rows)?.as_boolean());
        }
        Ok(holds)
    }

    #[recursive]
    pub fn datum(&self, rows: &Rows<'_>) -> Result<Datum> {
        if rows.len == 0 {
            return Ok(Datum { array: new_empty_array(&self.data_type().arrow()), is_scalar: false });
        }
        if !self.is_constant() {
            return Ok(Datum { array: self.compute(rows)?, is_scalar: false });
        }
        let array = match self.0.constant.get() {
            Some(known) => known.clone(),
            None => self.compute(&Rows::new(1, []))?,
        };
        _ = self.0.constant.set(array.clone());
        Ok(Datum { array, is_scalar: true })
    }

    /// The other rows get any value.
    fn evaluate_where(&self, wanted: &BooleanBuffer, rows: &Rows<'_>) -> Result<ArrayRef> {
        if !self.can_fail() || wanted.count_set_bits() == rows.len {
            return self.evaluate(rows);
        }
        let indexes: Vec<_> = wanted.set_indices_u32().collect();
        let mut gathered = Gathered::new(self.data_type(), rows.len);
        gathered.add(self.datum(&rows.only(&indexes))?, indexes.iter().copied().enumerate());
        gathered.finish()
    }

    fn compute(&self, rows: &Rows<'_>) -> Result<ArrayRef> {
        let children = self.children();
        let first = || children[0].evaluate(rows);
        Ok(match self.kind() {
            Kind::Column(column) => rows.get(column)?,
            Kind::Literal(value) => value.to_array(self.data_type())?,
            Kind::Cast(cast) => {
                cast.apply(&first()?, children[0].data_type(), self.data_type()).map_err(|error| self.blamed(error))?
            }
            Kind::Compare(comparison) => {
                compare(*comparison, &self.arguments(*comparison != Comparison::Same, rows)?, rows.len)?
            }
            Kind::And | Kind::Or => Arc::new(self.connect(rows)?),
            Kind::Not => Arc::new(not(first()?.as_boolean())?),
            Kind::IsNull => Arc::new(is_null(&first()?)?),
            Kind::In(constants) => Arc::new(is_among(&first()?, constants)?),
            Kind::Case => self.choose(rows)?,
            Kind::Coalesce => self.coalesce(rows)?,
            Kind::Let(column) => children[1].evaluate(&rows.with([(column.clone(), first()?)]))?,
            Kind::Lambda(_) => return Err(Error::internal("a lambda was evaluated by itself")),
            Kind::Call(Function { kernel: Kernel::Lazy(kernel), .. }) => kernel(children, rows)?,
            Kind::Call(Function { kernel: Kernel::Eager(kernel), is_strict, .. }) => {
                kernel(&self.arguments(*is_strict, rows)?, rows.len).map_err(|error| self.blamed(error))?
            }
        })
    }

    fn blamed(&self, error: Error) -> Error {
        // No user has written such a call.
        let is_internal = matches!(self.kind(), Kind::Call(function) if function.name.starts_with("__"));
        if error.is_of_a_row() && !self.columns().is_empty() && !is_internal {
            return error.context(format!("`{}`", self.abridged()));
        }
        error
    }

    fn arguments(&self, is_strict: bool, rows: &Rows<'_>) -> Result<Vec<Datum>> {
        // Spark folds such a call to NULL before it computes the other constants, which may fail.
        if is_strict && self.is_constant() && self.children().iter().any(Self::is_written_null) {
            return self.children().iter().map(|child| Self::null(child.data_type().clone()).datum(rows)).collect();
        }
        let mut arguments: Vec<Datum> = Vec::new();
        let mut nulls: Option<NullBuffer> = None;
        for child in self.children() {
            let argument = match &nulls {
                Some(nulls) if child.can_fail() && !child.is_constant() => {
                    Datum { array: child.evaluate_where(nulls.inner(), rows)?, is_scalar: false }
                }
                Some(nulls) if nulls.null_count() == rows.len => Expr::null(child.data_type().clone()).datum(rows)?,
                _ => child.datum(rows)?,
            };
            if is_strict && argument.array.logical_null_count() > 0 {
                nulls = NullBuffer::union(nulls.as_ref(), argument.to_array(rows.len)?.logical_nulls().as_ref());
            }
            arguments.push(argument);
        }
        Ok(arguments)
    }

    pub(crate) fn is_written_null(&self) -> bool {
        let mut inner = self;
        while let Kind::Cast(_) = inner.kind() {
            inner = &inner.children()[0];
        }
        inner.as_literal().is_some_and(Value::is_null)
    }

    fn connect(&self, rows: &Rows<'_>) -> Result<BooleanArray> {
        let is_and = *self.kind() == Kind::And;
        let mut whole = self.children()[0].evaluate(rows)?.as_boolean().clone();
        for term in &self.children()[1..] {
            let decided = if is_and { truths(&not(&whole)?) } else { truths(&whole) };
            let values = term.evaluate_where(&!&decided, rows)?;
            whole =
                if is_and { and_kleene(&whole, values.as_boolean())? } else { or_kleene(&whole, values.as_boolean())? };
        }
        Ok(whole)
    }

    fn choose(&self, rows: &Rows<'_>) -> Result<ArrayRef> {
        if let [condition, then, otherwise] = self.children()
            && !then.can_fail()
            && !otherwise.can_fail()
            && self.data_type().is_atomic()
        {
            let holds = BooleanArray::new(condition.holds(rows)?, None);
            return Ok(zip(&holds, &then.datum(rows)?, &otherwise.datum(rows)?)?);
        }
        let mut gathered = Gathered::new(self.data_type(), rows.len);
        let mut open: Vec<u32> = (0..rows.len as u32).collect();
        for branch in self.children().chunks(2) {
            let (taken, result) = match branch {
                [condition, result] => (take_out(&condition.holds(&rows.only(&open))?, &mut open), result),
                _ => (std::mem::take(&mut open), &branch[0]),
            };
            gathered.add(result.datum(&rows.only(&taken))?, taken.iter().copied().enumerate());
        }
        gathered.finish()
    }

    fn coalesce(&self, rows: &Rows<'_>) -> Result<ArrayRef> {
        let mut gathered = Gathered::new(self.data_type(), rows.len);
        let mut open: Vec<u32> = (0..rows.len as u32).collect();
        for choice in self.children() {
            let values = choice.evaluate(&rows.only(&open))?;
            let nulls = values.logical_nulls().filter(|nulls| nulls.null_count() > 0);
            if nulls.is_none() && open.len() == rows.len {
                return Ok(values);
            }
            let is_valid = nulls.map_or_else(|| BooleanBuffer::new_set(open.len()), NullBuffer::into_inner);
            let taken = take_out(&is_valid, &mut open);
            gathered.add(Datum { array: values, is_scalar: false }, is_valid.set_indices().zip(taken));
        }
        gathered.finish()
    }
}

pub fn truths(condition: &BooleanArray) -> BooleanBuffer {
    condition.nulls().map_or_else(|| condition.values().clone(), |nulls| condition.values() & nulls.inner())
}

/// Removes the marked rows from `open`, and returns them.
fn take_out(marks: &BooleanBuffer, open: &mut Vec<u32>) -> Vec<u32> {
    let taken = marks.set_indices().map(|index| open[index]).collect();
    let mut marks = marks.iter();
    open.retain(|_| marks.next() == Some(false));
    taken
}

/// One array, from several that each hold some of its rows. The other rows are NULL.
struct Gathered {
    arrays: Vec<ArrayRef>,
    places: Vec<(usize, usize)>,
}

impl Gathered {
    fn new(data_type: &Type, rows: usize) -> Self {
        Self { arrays: vec![new_null_array(&data_type.arrow(), 1)], places: vec![(0, 0); rows] }
    }

    /// `rows` are indexes in `values`, each with the row that it is for.
    fn add(&mut self, values: Datum, rows: impl Iterator<Item = (usize, u32)>) {
        for (index, row) in rows {
            self.places[row as usize] = (self.arrays.len(), values.index(index));
        }
        self.arrays.push(values.array);
    }

    fn finish(self) -> Result<ArrayRef> {
        Ok(interleave(&self.arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &self.places)?)
    }
}

pub(super) fn compare(comparison: Comparison, operands: &[Datum], rows: usize) -> Result<ArrayRef> {
    let data_type = operands[0].array.data_type();
    if data_type.is_nested() || data_type.is_null() {
        let nulls = if comparison == Comparison::Same { Nulls::Seen } else { Nulls::Strict };
        return row_by_row(operands, rows, &Type::Boolean, nulls, &|row| {
            let order = row[0].cmp(&row[1]);
            Ok(Value::Boolean(match comparison {
                Comparison::Equal | Comparison::Same => order.is_eq(),
                Comparison::Less => order.is_lt(),
                Comparison::LessOrEqual => order.is_le(),
                Comparison::Greater => order.is_gt(),
                Comparison::GreaterOrEqual => order.is_ge(),
            }))
        });
    }
    let kernel = match comparison {
        Comparison::Equal => cmp::eq,
        Comparison::Same => cmp::not_distinct,
        Comparison::Less => cmp::lt,
        Comparison::LessOrEqual => cmp::lt_eq,
        Comparison::Greater => cmp::gt,
        Comparison::GreaterOrEqual => cmp::gt_eq,
    };
    let [left, right] = [0, 1].map(|side| Datum { array: normalised(&operands[side].array), ..operands[side] });
    let result = Datum { array: Arc::new(kernel(&left, &right)?), is_scalar: left.is_scalar && right.is_scalar };
    result.to_array(rows)
}

fn is_among(values: &ArrayRef, Constants(set): &Constants) -> Result<BooleanArray> {
    let reader = Reader::new(values)?;
    let otherwise = (!set.contains(&Value::Null)).then_some(false);
    let test = |row| if set.contains(reader.get(row).present()?) { Some(true) } else { otherwise };
    Ok((0..values.len()).map(test).collect())
}
