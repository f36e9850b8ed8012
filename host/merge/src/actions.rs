//! What a decider asks for.

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::FieldRef;

use crate::pairs::Pairs;

/// Which rows of a join are meant.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Side {
    Matched,
    SourceOnly,
    TargetOnly,
}

/// One action on each of some rows.
pub enum RowActions {
    Insert(usize, Vec<Value>),
    /// Columns that are given no value keep their own.
    Update(Pairs, Vec<Value>),
    Delete(Pairs),
    Reject {
        rows: RecordBatch,
        reasons: Vec<String>,
        stage: RejectStage,
    },
}

/// What a rejected row is, and so where a retry takes it up.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum RejectStage {
    /// A line of a file that is no row.
    Line,
    /// A row of the task's source, before any of its logic.
    Source,
    /// A row of a component's `source` query.
    Component,
}

impl RejectStage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Line => "line",
            Self::Source => "source",
            Self::Component => "component",
        }
    }
}

/// Values for a column, or for a member of a struct column.
pub struct Value {
    /// A column's number, and then those of the struct members that lead to the one to set.
    pub path: Vec<usize>,
    pub values: ArrayRef,
    pub field: FieldRef,
}
