//! Calls of window functions.

use crate::aggregates::{Aggregate, Order};
use crate::expr::Expr;
use crate::types::Type;

#[derive(Clone, Debug, PartialEq)]
pub struct WindowCall {
    pub function: WindowFunction,
    /// The first and the last row of its frame.
    pub frame: [Bound; 2],
}

#[derive(Clone, Debug, PartialEq)]
pub enum WindowFunction {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    Ntile(i64),
    /// The value so many rows ahead.
    Shift {
        value: Expr,
        default: Expr,
        rows: i64,
        ignores_nulls: bool,
    },
    /// The frame's value at a position, which counts from 1, or from -1 at the end.
    Nth {
        value: Expr,
        position: i64,
        ignores_nulls: bool,
    },
    Aggregate(Aggregate),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Bound {
    Unbounded,
    /// So many rows ahead.
    Rows(i64),
    /// The rows that tie with this one.
    Peers,
    /// Where the rows' `key` passes this row's `limit`.
    Value {
        key: Expr,
        limit: Expr,
    },
}

impl WindowCall {
    /// For a function that has no frame.
    pub fn new(function: WindowFunction) -> Self {
        Self { function, frame: [Bound::Unbounded, Bound::Unbounded] }
    }

    pub fn data_type(&self) -> Type {
        match &self.function {
            WindowFunction::PercentRank | WindowFunction::CumeDist => Type::Double,
            WindowFunction::Shift { value, .. } | WindowFunction::Nth { value, .. } => value.data_type().clone(),
            WindowFunction::Aggregate(aggregate) => aggregate.fold.result.clone(),
            _ => Type::Int,
        }
    }

    pub fn mapped(&self, change: &mut dyn FnMut(&Expr) -> Expr) -> Self {
        let mut call = self.clone();
        match &mut call.function {
            WindowFunction::Shift { value, default, .. } => {
                [value, default].into_iter().for_each(|expr| *expr = change(expr))
            }
            WindowFunction::Nth { value, .. } => *value = change(value),
            WindowFunction::Aggregate(aggregate) => *aggregate = aggregate.mapped(change),
            _ => {}
        }
        for bound in &mut call.frame {
            if let Bound::Value { key, limit } = bound {
                [key, limit].into_iter().for_each(|expr| *expr = change(expr));
            }
        }
        call
    }

    pub(super) fn depends_on_order(&self) -> bool {
        use WindowFunction::*;
        let counts_rows = self.frame.iter().any(|bound| matches!(bound, Bound::Rows(_)));
        match &self.function {
            Rank | DenseRank | PercentRank | CumeDist => false,
            Aggregate(aggregate) => counts_rows || aggregate.fold.order != Order::NotAtAll,
            _ => true,
        }
    }
}
