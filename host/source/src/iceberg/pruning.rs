//! From a query's conditions to the files and pages that can be skipped.

use std::sync::Arc;

use serac_lake::scan::{Bounds, BoundsTest, Filter, KeyColumn, Zones};
use serac_lake::spec::NestedFieldRef;
use serac_spark::expr::{RangeTest, Restriction};

/// The restriction's columns are `fields`. What it says of those that are not `usable` is left out.
pub fn filter(restriction: &Restriction, fields: &[NestedFieldRef], usable: &[NestedFieldRef]) -> Filter {
    let each = |parts: &[Restriction]| parts.iter().map(|part| filter(part, fields, usable)).collect();
    let field = |column: &usize| usable.iter().find(|field| field.id == fields[*column].id).cloned();
    let by_bounds = |column, test| field(column).map(|field| Filter::Bounds(Arc::new(ColumnTest { field, test })));
    let own = match restriction {
        Restriction::All(parts) => Some(Filter::All(each(parts))),
        Restriction::Any(parts) => Some(Filter::Any(each(parts))),
        Restriction::Among { column, values, null_matches } => field(column)
            .map(|field| Filter::among(&KeyColumn { field, values: values.clone(), null_matches: *null_matches })),
        Restriction::Null { column, is_null: true } => by_bounds(column, Test::IsNull),
        Restriction::Null { column, is_null: false } => by_bounds(column, Test::IsNotNull),
        Restriction::Later(_) | Restriction::Sieve { .. } => None,
        Restriction::Range { column, test } => by_bounds(column, Test::Range(test.clone())),
    };
    own.unwrap_or(Filter::EVERYTHING)
}

#[derive(Debug)]
struct ColumnTest {
    field: NestedFieldRef,
    test: Test,
}

#[derive(Debug)]
enum Test {
    IsNull,
    IsNotNull,
    Range(RangeTest),
}

impl BoundsTest for ColumnTest {
    fn fields(&self) -> Vec<NestedFieldRef> {
        vec![self.field.clone()]
    }

    fn keep(&self, zones: &dyn Zones) -> Vec<bool> {
        let Some(Bounds { lower, upper, may_hold_null, may_hold_value }) = zones.bounds(&self.field) else {
            return vec![true; zones.count()];
        };
        match &self.test {
            Test::IsNull => may_hold_null,
            Test::IsNotNull => may_hold_value,
            Test::Range(test) => {
                let may_pass = test.may_hold(&lower, &upper);
                may_pass.iter().zip(may_hold_value).map(|(passes, has_value)| passes && has_value).collect()
            }
        }
    }
}
