use std::ops::Range;

use crate::{Array, ArrayBuf, Field, Result, raw};

/// The arguments of many calls of a [`BatchFunction`](crate::BatchFunction): a column for each parameter.
#[derive(Debug)]
pub struct Arguments {
    length: usize,
    pub(crate) columns: Vec<ArrayBuf>,
}

impl Arguments {
    pub(super) fn from_raw(arguments: raw::Arguments, parameters: &[Field]) -> Result<Self> {
        let mut flat = arguments.values.into_iter();
        let columns = parameters.iter().map(|parameter| ArrayBuf::from_raw(parameter, &mut flat));
        Ok(Self { length: arguments.length as usize, columns: columns.collect::<Result<_>>()? })
    }

    pub fn rows(&self) -> Range<usize> {
        0..self.length
    }

    /// The values of a parameter, by its index. As with a slice, one past the end panics.
    pub fn column(&self, index: usize) -> Array<'_> {
        self.columns[index].as_array()
    }
}
